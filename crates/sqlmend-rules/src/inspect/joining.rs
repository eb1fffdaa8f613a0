//! Finds the keys that lead from one table to another, and writes the joins.

use sqlmend_sql::Sentence;
use std::collections::HashSet;

use sqlmend_catalog::TableId;
use sqlmend_sql::ids::{SelectId, SourceId};
use sqlmend_sql::node::{Binding, Node, Op};
use sqlmend_sql::routes::{Direction, Route, Step};
use sqlmend_sql::tree::JoinKind;
use sqlmend_sql::{Edit, Remedy, sentence};

use super::Inspection;

const MAX_STEPS: usize = 4;
/// Bounds the search in a schema where everything links to everything.
const MAX_ROUTES: usize = 2_000;

/// How tables are joined, and how they could be.
#[derive(Clone, Copy)]
pub(crate) struct Joins<'s, 'a> {
    pub(super) inspection: &'s Inspection<'a>,
}

impl<'a> Inspection<'a> {
    pub fn joins(&self) -> Joins<'_, 'a> {
        Joins { inspection: self }
    }
}

impl<'a> Joins<'_, 'a> {
    /// The shortest confirmed routes from any of the tables to one that is wanted, best first.
    pub fn routes(self, from: &[TableId], wanted: &dyn Fn(TableId) -> bool) -> Vec<Route<'a>> {
        let links = self.inspection.guard.links();
        let onward = |table: TableId| links.steps_from(table, Direction::Either);
        let starts: Vec<TableId> = from
            .iter()
            .enumerate()
            .filter(|(at, table)| !from[..*at].contains(table))
            .map(|(_, table)| *table)
            .collect();
        let mut frontier: Vec<Route> =
            starts.iter().flat_map(|&table| onward(table)).map(|step| Route { steps: vec![step] }).collect();
        for _ in 0..MAX_STEPS {
            let arrived = frontier.iter().filter(|route| wanted(route.end())).take(12);
            let mut found: Vec<Route> = arrived
                .filter(|route| route.steps.iter().all(|step| self.inspection.data().confirms(step.link)))
                .cloned()
                .collect();
            if let Some(fewest) = found.iter().map(Route::detours).min() {
                found.retain(|route| route.detours() == fewest);
                return found;
            }
            let longer = frontier.iter().filter(|route| !starts.contains(&route.end())).flat_map(|route| {
                let unvisited = |step: &Step| route.steps.iter().all(|earlier| earlier.leaves() != step.enters());
                onward(route.end()).filter(unvisited).map(|step| Route { steps: [&route.steps[..], &[step]].concat() })
            });
            frontier = longer.take(MAX_ROUTES).collect();
        }
        Vec::new()
    }

    pub fn route_text(self, route: &Route) -> String {
        let pairs = route.steps.iter().flat_map(Step::pairs);
        pairs
            .map(|(a, b)| format!("{} = {}", self.inspection.catalog.label(a), self.inspection.catalog.label(b)))
            .collect::<Vec<_>>()
            .join(" and ")
    }

    /// A fix that follows the first route, and says so if another would do as well.
    pub fn along(self, routes: &[Route], action: Sentence, edits: Vec<Edit>) -> Remedy {
        let taken = self.route_text(&routes[0]);
        let doubt = match routes {
            [_, other, ..] => {
                Some(sentence!("the tables were matched on {}, but {} would fit too", taken, self.route_text(other)))
            }
            [only] if only.detours() > 0 => {
                Some(sentence!("the tables were matched on {}, which pairs all rows that share a parent", taken))
            }
            // The query ran, and now reads tables that its author never named.
            [only] if only.steps.len() > 1 && self.inspection.error.is_none() => Some(sentence!(
                "further tables were brought in to match on {}; check that this is the link that was meant",
                taken
            )),
            _ => None,
        };
        Remedy::likely(sentence!("{} on {}", action, taken), edits).doubted(doubt).restructuring()
    }

    fn step_condition(self, step: &Step, leaves: &str, enters: &str) -> String {
        let pair = |(own, theirs)| {
            format!(
                "{leaves}.{} = {enters}.{}",
                self.inspection.data().column_sql(own),
                self.inspection.data().column_sql(theirs)
            )
        };
        step.pairs().map(pair).collect::<Vec<_>>().join(" AND ")
    }

    /// The name that a newly joined table goes by, unless the query uses it for something else.
    fn free_name(self, select: SelectId, table: TableId) -> Option<String> {
        let name = &self.inspection.catalog.table(table).name;
        let mut labels = self
            .inspection
            .tree
            .select(select)
            .sources
            .iter()
            .filter_map(|&source| self.inspection.tree.source(source).label.as_ref());
        let taken = labels.any(|label| label.eq_ignore_ascii_case(name))
            || self.inspection.tree.ctes.iter().any(|cte| cte.name.text.eq_ignore_ascii_case(name));
        (!taken).then(|| self.inspection.dialect.identifier(name).into_owned())
    }

    /// Qualifies the names and stars whose meaning the new tables would change.
    fn shield(self, select: SelectId, added: &[TableId], except: &Node) -> Vec<Edit> {
        let clashes =
            |name: &str| added.iter().any(|&table| self.inspection.catalog.table(table).position(name).is_some());
        let mut shielded = HashSet::new();
        let own =
            self.inspection.nodes.iter().filter(|(id, _, node)| *id == select && !except.span.contains(node.span));
        own.filter_map(|(_, _, node)| match &node.op {
            Op::Column(reference) if reference.qualifier.is_empty() && clashes(&reference.name.text) => {
                match reference.binding {
                    Binding::Slot(slot)
                        if !self
                            .inspection
                            .tokens()
                            .follows(self.inspection.tokens().at(node.span.start).saturating_sub(1), "using") =>
                    {
                        shielded.insert(node.span).then(|| Edit::replace(node.span, self.inspection.spelt(slot)))
                    }
                    _ => None,
                }
            }
            Op::Star(None, sources) if !added.is_empty() => {
                let stars: Vec<String> =
                    sources.iter().map(|&source| format!("{}.*", self.inspection.handle(source))).collect();
                let stars = stars.join(", ");
                let is_implied = node.span.start == node.span.end;
                Some(Edit::replace(node.span, if is_implied { format!("SELECT {stars} ") } else { stars }))
            }
            _ => None,
        })
        .collect()
    }

    pub fn tables_of(self, sources: &[SourceId]) -> Vec<TableId> {
        sources.iter().filter_map(|&source| self.inspection.tree.source(source).table()).collect()
    }

    pub fn source_of(self, sources: &[SourceId], table: TableId) -> Option<SourceId> {
        sources.iter().copied().find(|&source| self.inspection.tree.source(source).table() == Some(table))
    }

    /// Joins the tables of a route to a SELECT. Also gives the name that the last one goes by.
    pub fn extend(
        self,
        select: SelectId,
        route: &Route,
        alias: Option<&str>,
        except: &Node,
    ) -> Option<(Vec<Edit>, String)> {
        let entry = self.inspection.tree.select(select);
        let start = self.source_of(&entry.sources, route.start())?;
        let has_commas =
            entry.sources.iter().any(|&source| self.inspection.tree.source(source).join.kind == JoinKind::Comma);
        // A JOIN after a comma cannot see the tables before that comma.
        if has_commas
            && self.inspection.dialect.facts().comma_binds_looser_than_join
            && entry.sources.last() != Some(&start)
        {
            return None;
        }
        let keyword = if self.inspection.tree.source(start).join.kind == JoinKind::Left { "LEFT JOIN" } else { "JOIN" };
        let mut joins = String::new();
        let mut previous = self.inspection.handle(start).to_owned();
        for step in &route.steps {
            let alias = if step.enters() == route.end() { alias } else { None };
            let name = alias.map(str::to_owned).or_else(|| self.free_name(select, step.enters()))?;
            let renamed = alias.map(|alias| format!(" AS {alias}")).unwrap_or_default();
            let condition = self.step_condition(step, &previous, &name);
            joins += &format!(" {keyword} {}{renamed} ON {condition}", self.inspection.catalog.sql_name(step.enters()));
            previous = name;
        }
        let mut edits = self.shield(select, &route.steps.iter().map(Step::enters).collect::<Vec<_>>(), except);
        edits.push(Edit::insert(entry.spans.from?.end, joins));
        Some((edits, previous))
    }

    /// The routes from the sources before `joined` to it. Those from `preferred` win a tie.
    pub fn routes_to(self, joined: SourceId, preferred: Option<SourceId>) -> Vec<Route<'a>> {
        let sources = &self.inspection.tree.select(self.inspection.tree.source(joined).select).sources;
        let earlier: Vec<SourceId> = sources.iter().copied().filter(|&source| source < joined).collect();
        let Some(target) = self.inspection.tree.source(joined).table() else { return Vec::new() };
        let mut routes = self.routes(&self.tables_of(&earlier), &|table| table == target);
        let preferred = preferred.and_then(|source| self.inspection.tree.source(source).table());
        if routes.iter().any(|route| Some(route.start()) == preferred) {
            routes.retain(|route| Some(route.start()) == preferred);
        }
        routes
    }

    /// Puts the tables that a route passes through before `joined`, and gives the condition that is still to be placed.
    pub fn bridge(
        self,
        joined: SourceId,
        route: &Route,
        preferred: Option<SourceId>,
        except: &Node,
    ) -> Option<(Vec<Edit>, String)> {
        let source = self.inspection.tree.source(joined);
        let select = self.inspection.tree.source(joined).select;
        let candidates: Vec<SourceId> =
            preferred.into_iter().chain(self.inspection.tree.select(select).sources.iter().copied()).collect();
        let mut previous = self.inspection.handle(self.source_of(&candidates, route.start())?).to_owned();
        let (last, bridges) = route.steps.split_last()?;
        let mut inserted = String::new();
        let mut conditions = Vec::new();
        for step in bridges {
            let name = self.free_name(select, step.enters())?;
            let table = self.inspection.catalog.sql_name(step.enters());
            let condition = self.step_condition(step, &previous, &name);
            match source.join.kind {
                JoinKind::Comma => {
                    inserted += &format!("{table}, ");
                    conditions.push(condition);
                }
                JoinKind::Inner => inserted += &format!("{table} ON {condition} JOIN "),
                JoinKind::Left => inserted += &format!("{table} ON {condition} LEFT JOIN "),
                _ => return None,
            }
            previous = name;
        }
        conditions.push(self.step_condition(last, &previous, self.inspection.handle(joined)));
        let mut edits = self.shield(select, &bridges.iter().map(Step::enters).collect::<Vec<_>>(), except);
        edits.extend((!inserted.is_empty()).then(|| Edit::insert(source.span.start, inserted)));
        Some((edits, conditions.join(" AND ")))
    }

    /// Replaces a condition between two sources by the keys that link them.
    pub fn rejoin(self, select: SelectId, condition: &Node, sources: [SourceId; 2]) -> Option<Remedy> {
        let earlier = sources[0].min(sources[1]);
        let joined = sources[0].max(sources[1]);
        let is_using = condition.children.iter().all(|side| side.span == condition.span);
        if is_using || sources.iter().any(|&source| self.inspection.tree.source(source).select != select) {
            return None;
        }
        let routes = self.routes_to(joined, Some(earlier));
        let (mut edits, keys) = self.bridge(joined, routes.first()?, Some(earlier), condition)?;
        edits.push(Edit::replace(condition.span, keys));
        Some(self.along(&routes, sentence!("join"), edits))
    }
}
