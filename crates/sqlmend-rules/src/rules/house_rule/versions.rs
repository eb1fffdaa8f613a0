//! Tables that hold one thing several times: rows that arrived twice, and versions.

use sqlmend_catalog::{ColumnId, Type};
use sqlmend_metrics::latest_rows;
use sqlmend_sql::ids::Slot;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::{Edit, Violation, sentence, stems};

use super::Reading;

const ABOUT_REPEATS: &str =
    "duplicate|duplicates|duplicated|twice|repeated|delivered|deliveries|redelivered|raw|rows|重复";
const ABOUT_VERSIONS: &str = "ever|version|versions|history|changes|changed|at any time|at some point|曾经|历史|变更";
const CURRENT_WORDS: [&str; 3] = ["current", "latest", "active"];

impl Reading<'_, '_> {
    pub(super) fn repeated_rows(self) -> Option<Violation> {
        let inspection = self.inspection;
        let (key, by) = self.rules()?.repeats.as_ref()?;
        let groups_by_key = inspection.borrower().groups_by_any(&key.iter().copied().collect());
        if self.names(*by) || groups_by_key || inspection.question.or_background_says(ABOUT_REPEATS) {
            return None;
        }
        let name = |column: ColumnId| inspection.data().column_sql(column).into_owned();
        let shown: Vec<ColumnId> = inspection.guard.access().columns(inspection.catalog, self.table).collect();
        if !key.iter().chain([by]).all(|column| shown.contains(column)) {
            return None;
        }

        let columns: Vec<String> = shown.into_iter().map(name).collect();
        let key_names: Vec<String> = key.iter().map(|&column| name(column)).collect();
        let latest = latest_rows(self.source.path_span()?.of(inspection.sql), &columns, &key_names, &name(*by), " ");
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
            times.extend(time.map(|time| Slot { source, position: time.position }));
        }
        if times.len() == 1 { times.pop() } else { None }
    }

    pub(super) fn every_version(self) -> Option<Violation> {
        let inspection = self.inspection;
        let [from, to] = self.rules()?.valid?;
        let holds_at =
            |time: &str| format!("{} <= {time} AND ({1} IS NULL OR {time} < {1})", self.spelt(from), self.spelt(to));
        let is_own =
            |node: &Node, column: ColumnId| node.slot() == Some(Slot { source: self.id, position: column.position });
        for (_, condition) in inspection.tree.conditions(self.select) {
            if let (Op::Between { negated: false }, [time, start, end]) =
                (&condition.bare().op, &condition.bare().children[..])
                && is_own(start, from)
                && is_own(end, to)
            {
                let message = sentence!(
                    "a version of {} ends before its {}, which is NULL while it lasts; BETWEEN says otherwise",
                    self.name(),
                    inspection.text(end)
                );
                let edits = vec![Edit::replace(condition.span, holds_at(&inspection.editor().operand(time)))];
                return self.broken(condition.span, message, "take the version that held at that time".into(), edits);
            }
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
        if picks_version || inspection.question.or_background_says(ABOUT_VERSIONS) {
            return None;
        }
        let condition = holds_at(&inspection.spelt(self.measured_time()?));
        let edits = match &self.source.join.on {
            Some(on) if self.source.join.kind.is_outer() => inspection.editor().add_to_on(on, &condition),
            _ => inspection.editor().add_condition(self.select, &condition),
        };
        let message = sentence!("{} has a row for each version, and this join takes them all", self.name());
        self.broken(self.source.span, message, "take the version that held at each row's time".into(), edits)
    }
}
