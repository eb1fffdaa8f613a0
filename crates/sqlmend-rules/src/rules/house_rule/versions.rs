//! Tables that hold one thing several times: rows that arrived twice, and versions.

use sqlmend_catalog::{ColumnId, Type};
use sqlmend_metrics::latest_rows;
use sqlmend_metrics::profile::Versions;
use sqlmend_sql::ids::Slot;
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::{Edit, Violation, sentence, stems};

use super::Reading;

const ABOUT_REPEATS: &str =
    "duplicate|duplicates|duplicated|twice|repeated|delivered|deliveries|redelivered|raw|rows|重复";
const ABOUT_VERSIONS: &str = "ever|version|versions|history|changes|changed|at any time|at some point|曾经|历史|变更";
const CURRENT_WORDS: [&str; 3] = ["current", "latest", "active"];

/// What a condition holds below (`Less`) or above (`Greater`) a bound, whichever way round it is written.
fn bounded_by(condition: &Node, is_bound: impl Fn(&Node) -> bool, wanted: Comparison) -> Option<&Node> {
    let (left, comparison, right) = condition.comparison()?;
    let is_wanted = |comparison| match comparison {
        Comparison::Less | Comparison::LessOrEqual => wanted == Comparison::Less,
        Comparison::Greater | Comparison::GreaterOrEqual => wanted == Comparison::Greater,
        _ => false,
    };
    if is_bound(right) && is_wanted(comparison) {
        return Some(left);
    }
    (is_bound(left) && is_wanted(comparison.flipped())).then_some(right)
}

impl Reading<'_, '_> {
    pub fn repeated_rows(self, key: &[ColumnId], by: ColumnId) -> Option<Violation> {
        let inspection = self.inspection;
        let groups_by_key = inspection.borrower().groups_by_any(&key.iter().copied().collect());
        if self.names(by) || groups_by_key || inspection.question.or_background_says(ABOUT_REPEATS) {
            return None;
        }
        let name = |column: ColumnId| inspection.data().column_sql(column).into_owned();
        let shown: Vec<ColumnId> = inspection.guard.access().columns(inspection.catalog, self.table).collect();
        if !key.iter().chain([&by]).all(|column| shown.contains(column)) {
            return None;
        }

        let columns: Vec<String> = shown.into_iter().map(name).collect();
        let key_names: Vec<String> = key.iter().map(|&column| name(column)).collect();
        let latest = latest_rows(self.source.path_span()?.of(inspection.sql), &columns, &key_names, &name(by), " ");
        let key_names = key_names.join(", ");
        let message =
            sentence!("one {} can arrive in {} twice, and this query counts every arrival", key_names, self.name());
        self.broken(
            self.source.span,
            message,
            sentence!("count each {} once", key_names),
            vec![self.replaced_by(&format!("({latest})"))?],
        )
    }

    /// The usual time of the one other table in its FROM clause that is not the thing that has these versions.
    fn measured_time(self) -> Option<Slot> {
        let inspection = self.inspection;
        let is_versioned_thing = |table| {
            inspection
                .guard
                .links()
                .touching(self.table)
                .any(|link| link.child() == self.table && link.parent() == table)
        };
        let mut times = Vec::new();
        for &source in &inspection.tree.select(self.select).sources {
            let Some(table) =
                inspection.tree.source(source).table().filter(|&table| source != self.id && !is_versioned_thing(table))
            else {
                continue;
            };
            let time = inspection.intent.usual_times.iter().find(|time| time.table == table);
            let dated: Vec<Slot> =
                inspection.slots_of(source).filter(|&slot| inspection.tree.field(slot).ty.is_dated()).collect();
            let only_time = if dated.len() == 1 { dated.first().copied() } else { None };
            let is_measured =
                |(_, node): (_, &Node)| node.is_aggregate() && node.slots().any(|slot| slot.source == source);
            let measured_time = only_time.filter(|_| inspection.tree.nodes_of(self.select).any(is_measured));
            times.extend(time.map(|time| Slot { source, position: time.position }).or(measured_time));
        }
        if times.len() == 1 { times.pop() } else { None }
    }

    /// A window on the versions that is there, and loses or doubles some.
    fn broken_window(self, versions: &Versions) -> Option<Violation> {
        let inspection = self.inspection;
        let is_own =
            |node: &Node, column: ColumnId| node.slot() == Some(Slot { source: self.id, position: column.position });
        let conditions: Vec<&Node> = inspection.tree.conditions(self.select).map(|(_, node)| node).collect();
        let to = self.spelt(versions.to);
        for condition in &conditions {
            if let (Op::Between { negated: false }, [time, start, end]) =
                (&condition.bare().op, &condition.bare().children[..])
                && is_own(start, versions.from)
                && is_own(end, versions.to)
            {
                let message = sentence!(
                    "BETWEEN loses each version of {} whose {} is still NULL, and takes two where one ends as the next begins",
                    self.name(),
                    to
                );
                let holds = versions.holding_at(&inspection.editor().operand(time), &self.spelt(versions.from), &to);
                let edits = vec![Edit::replace(condition.span, holds)];
                return self.broken(
                    condition.span,
                    message,
                    sentence!("take the version that held at that time"),
                    edits,
                );
            }
            let Some(time) = bounded_by(condition, |side| is_own(side, versions.to), Comparison::Less) else {
                continue;
            };
            let is_start = |side: &Node| is_own(side, versions.from);
            let mut starts = conditions.iter().filter_map(|other| bounded_by(other, is_start, Comparison::Greater));
            if starts.any(|other| other.same_as(time, inspection.sql)) {
                let message = sentence!("the current version of {} has no {}, so this loses it", self.name(), to);
                let edits =
                    vec![Edit::replace(condition.span, format!("({} OR {to} IS NULL)", inspection.text(condition)))];
                return self.broken(condition.span, message, sentence!("keep the version that has not ended"), edits);
            }
        }
        None
    }

    pub fn every_version(self, versions: &Versions) -> Option<Violation> {
        let inspection = self.inspection;
        let Versions { from, to, .. } = *versions;
        if let Some(finding) = self.broken_window(versions) {
            return Some(finding);
        }
        let marks_current = |column: &ColumnId| {
            let stored = inspection.catalog.column(*column);
            stored.ty != Type::Timestamp
                && stems(&stored.name).iter().any(|word| CURRENT_WORDS.contains(&word.as_str()))
        };
        let flags = inspection.guard.access().columns(inspection.catalog, self.table).filter(marks_current);
        let version_key = inspection
            .catalog
            .table(self.table)
            .keys()
            .filter(|key| key.len() == 1)
            .map(|key| ColumnId { position: key[0], ..from });
        let picks_version = flags.chain([from, to]).chain(version_key).any(|column| self.names(column));
        let is_asked_about = versions.may_be_things
            && stems(self.name()).last().is_some_and(|thing| inspection.question.stems().contains(thing));
        if picks_version || is_asked_about || inspection.question.or_background_says(ABOUT_VERSIONS) {
            return None;
        }
        let (condition, remedy) = match self.measured_time() {
            Some(time) => (
                versions.holding_at(&inspection.spelt(time), &self.spelt(from), &self.spelt(to)),
                sentence!("take the version that held at each row's time"),
            ),
            None if self.multiplies_measured_rows() && !versions.may_be_things => {
                (format!("{} IS NULL", self.spelt(to)), sentence!("take the current version"))
            }
            None => return None,
        };
        let edits = match &self.source.join.on {
            Some(on) if self.source.join.kind.is_outer() => inspection.editor().add_to_on(on, &condition),
            _ => inspection.editor().add_condition(self.select, &condition),
        };
        let message = sentence!("{} has a row for each version, and this join takes them all", self.name());
        let finding = self.broken(self.source.span, message, remedy, edits)?;
        Some(if self.measured_time().is_some() { finding } else { finding.only_offering() })
    }

    /// Whether it is joined only to group or filter another table's totals.
    fn multiplies_measured_rows(self) -> bool {
        let nodes = self.inspection.tree.nodes_of(self.select).map(|(_, node)| node);
        let mut totals = nodes.filter(|node| node.is_aggregate() && node.calls(&["sum", "count", "avg"]));
        let is_joined = self.source.join.on.is_some() || !self.source.join.using.is_empty();
        is_joined && totals.any(|total| total.slots().all(|slot| slot.source != self.id))
    }
}
