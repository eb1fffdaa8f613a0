use sqlmend_sql::{Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// MySQL or MariaDB ran the query, but warned about it.
    ///
    /// A value that was cut or converted makes it a warning. Any other remark, such as a division by zero, is a note.
    ///
    /// The warning is probable, since the engine may have converted a value just as was meant. Nothing is changed.
    name: "engine-warning", when: Answered, permits: LeavingOutBadRows, check: check
};

/// Truncated, incorrect or out-of-range values, and a GROUP_CONCAT that was cut.
const ALTER_VALUES: [&str; 7] = ["1292", "1366", "1411", "1264", "1265", "1260", "1525"];

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut warnings: Vec<_> = inspection.rows.iter().flat_map(|rows| &rows.warnings).collect();
    warnings.sort_by_key(|warning| &warning.code);
    warnings.dedup_by_key(|warning| &warning.code);
    let finding = |warning: &sqlmend_catalog::EngineError| {
        let code = warning.code.as_deref().unwrap_or_default();
        let engine = inspection.dialect.name();
        let finding = match ALTER_VALUES.contains(&code) {
            true => inspection.warning(
                Span::default(),
                sentence!("{} had to cut or convert a value to run this query (warning {})", engine, code),
            ),
            false => {
                inspection.note(Span::default(), sentence!("{} remarked on this query (warning {})", engine, code))
            }
        };
        finding.with_evidence(sentence!("{}", sqlmend_sql::StoredText::new(warning.message.clone())))
    };
    warnings.into_iter().map(finding).collect()
}
