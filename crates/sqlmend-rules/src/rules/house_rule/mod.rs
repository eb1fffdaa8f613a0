mod amounts;
mod exclusions;
mod versions;

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_metrics::TableRules;
use sqlmend_metrics::profile::Versions;
use sqlmend_sql::ids::{SelectId, SourceId};
use sqlmend_sql::tree::Source;
use sqlmend_sql::{Edit, Remedy, Sentence, Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The query breaks a house rule of the semantic file, and that changes its result.
    ///
    /// It counts rows that are excluded, or leaves out rows that are not. It reads a replaced table, counts a row that arrived
    /// twice, joins every version of a row, adds currencies together, or takes a value that means NULL for a number.
    ///
    /// This is probable, since the question may be an exception. So a fix leaves a warning with both results. A question or a
    /// condition that is about the rows in doubt, such as "how many were deleted?" or `csat = -1`, lifts the rule.
    name: "house-rule", when: Answered, permits: Everything, check: check
};

/// One entry of a FROM clause that reads a stored table.
#[derive(Clone, Copy)]
pub(super) struct Reading<'s, 'a> {
    pub inspection: &'s Inspection<'a>,
    pub id: SourceId,
    pub source: &'a Source,
    pub table: TableId,
    pub select: SelectId,
}

pub(super) fn readings<'s, 'a>(inspection: &'s Inspection<'a>) -> impl Iterator<Item = Reading<'s, 'a>> {
    let reading = |(id, source): (SourceId, &'a Source)| {
        Some(Reading { inspection, id, source, table: source.table()?, select: source.select })
    };
    inspection.tree.all_sources().filter_map(reading)
}

impl<'a> Reading<'_, 'a> {
    pub fn rules(self) -> Option<&'a TableRules> {
        self.inspection.semantics.rules_of(self.table)
    }

    pub fn name(self) -> &'a str {
        &self.inspection.catalog.table(self.table).name
    }

    pub fn spelt(self, column: ColumnId) -> String {
        format!("{}.{}", self.inspection.handle(self.id), self.inspection.data().column_sql(column))
    }

    /// Whether this SELECT names the column, or another names it through a subquery.
    pub fn names(self, column: ColumnId) -> bool {
        let tree = self.inspection.tree;
        self.inspection.nodes.iter().any(|&(select, _, node)| {
            node.reference().is_some()
                && tree.base(node) == Some(column)
                && (select == self.select
                    || node.slot().is_some_and(|slot| slot.source == self.id || tree.stored(slot).is_none()))
        })
    }

    /// Puts other SQL in place of the table's name, under the name that the query knows it by.
    fn replaced_by(self, sql: &str) -> Option<Edit> {
        let alias = if self.source.alias.is_none() {
            format!(" AS {}", self.inspection.handle(self.id))
        } else {
            String::new()
        };
        Some(Edit::replace(self.source.path_span()?, format!("{sql}{alias}")))
    }

    /// A warning, if the edits change the result.
    fn broken(self, span: Span, message: Sentence, fix: Sentence, edits: Vec<Edit>) -> Option<Violation> {
        self.inspection.warning_if_it_matters(span, message, Remedy::likely(fix, edits))
    }

    pub fn stale_table(self, newer: TableId) -> Option<Violation> {
        let inspection = self.inspection;
        if !inspection.guard.access().allows_table(newer) {
            return None;
        }
        let newer_words = sqlmend_sql::stems(&inspection.catalog.table(newer).name);
        let mut own_words = sqlmend_sql::stems(self.name()).into_iter().filter(|word| !newer_words.contains(word));
        let compares_them = inspection.tree.sources.iter().any(|source| source.table() == Some(newer));
        if compares_them || own_words.any(|word| inspection.question.or_background_says(&word)) {
            return None;
        }
        let newer_name = inspection.catalog.sql_name(newer);
        let message = sentence!("{} is stale, and has been replaced by {}", self.name(), newer_name);
        let edits = vec![self.replaced_by(&newer_name)?];
        let mut finding = inspection.warning(self.source.span, message).about([newer]);
        finding.evidence = inspection.data().other_rows(&edits);
        let fix = sentence!("read {} instead", newer_name);
        let has_same_columns = inspection.tree.nodes().filter_map(|node| inspection.tree.base(node)).all(|column| {
            column.table != self.table
                || inspection.catalog.table(newer).position(&inspection.catalog.column(column).name).is_some()
        });
        Some(finding.with_remedy(if has_same_columns {
            Remedy::likely(fix, edits).restructuring()
        } else {
            Remedy::hint(fix)
        }))
    }
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings = Vec::new();
    for reading in readings(inspection) {
        let rules = reading.rules();
        findings.extend(rules.and_then(|rules| reading.stale_table(rules.replaced_by?)));
        findings.extend(reading.excluded_rows());
        let Some(rules) = rules else { continue };
        findings.extend(reading.wrongly_excluded_rows());
        findings.extend(rules.repeats.as_ref().and_then(|(key, by)| reading.repeated_rows(key, *by)));
        findings.extend(rules.valid.and_then(|[from, to]| {
            reading.every_version(&Versions { from, to, includes_end: false, may_be_things: false })
        }));
        let semantics = inspection.semantics;
        findings.extend(
            rules
                .missing
                .iter()
                .find_map(|&(column, _)| reading.missing_values(column, &semantics.missing_values_of(column))),
        );
        if !rules.currencies.is_empty() {
            findings.extend(reading.mixed_currencies(&|amount| semantics.currency_of(amount)));
        }
    }
    findings
}
