use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::pairings::Pairing;
use crate::inspect::{Inspection, Observed};

pub(super) const RULE: Rule = rule! {
    /// Two columns are matched that have no value in common.
    ///
    /// The condition is replaced by the keys that link the two tables. Where the columns are the right ones and their values
    /// differ only in case or padding, the finding says so.
    ///
    /// It is probable, because two lists may truly have nothing in common.
    name: "empty-join", when: Prepared, check: check
};

fn finding(inspection: &Inspection, pairing: &Pairing) -> Option<Violation> {
    let [a, b] = pairing.columns;
    let catalog = inspection.catalog;
    let related = inspection.guard.links().relates(a, b);
    if inspection.result_proves(pairing.select, pairing.node)
        && !matches!(pairing.node.op, sqlmend_sql::node::Op::InQuery { negated: true, .. })
        || (related && !inspection.found_nothing())
    {
        return None;
    }
    let overlaps = |own: &str, theirs: &str| {
        inspection.data().any_row_in_table(a, &format!("{own} IN (SELECT {theirs} FROM {})", catalog.sql_name(b.table)))
    };
    if !overlaps(&inspection.data().column_sql(a), &inspection.data().column_sql(b)).is_false() {
        return None;
    }
    let own = inspection.data().values(a).known()?;
    let theirs = inspection.data().values(b).known()?;
    if own.list.is_empty() || theirs.list.is_empty() {
        return None;
    }
    let first = catalog.label(a);
    let second = catalog.label(b);
    let message = sentence!("no value of {} occurs in {}, so this matches nothing", first, second);
    let evidence = sentence!(
        "{} holds {}; {} holds {}",
        first,
        inspection.data().examples(&own.list, 3),
        second,
        inspection.data().examples(&theirs.list, 3)
    );
    let folded = |text: &str| format!("LOWER(TRIM({text}))");
    let finding = match overlaps(&folded(&inspection.data().text_sql(a)), &folded(&inspection.data().text_sql(b))) {
        Observed::Known(true) => {
            let edits = pairing.sides.map(|side| Edit::replace(side.span, folded(inspection.text(side))));
            let hint = sentence!(
                "the values differ only in case or padding; compare {} with {}",
                edits[0].text,
                edits[1].text
            );
            inspection.note(pairing.node.span, message).with_remedy(Remedy::hint(hint))
        }
        _ if related => return None,
        _ => {
            let fix = inspection.joins().repair(pairing);
            // Without keys that say otherwise, two like columns that happen not to overlap are a true answer.
            let alike = catalog.column(a).name.eq_ignore_ascii_case(&catalog.column(b).name)
                && catalog.column(a).ty == catalog.column(b).ty;
            if fix.is_none() && (alike || catalog.column(a).ty.is_dated()) {
                inspection.note(pairing.node.span, message)
            } else {
                // Looking for what is in one list and not in a like one may well find no overlap.
                let excludes = matches!(pairing.node.op, sqlmend_sql::node::Op::InQuery { negated: true, .. });
                inspection.warning(pairing.node.span, message).with_remedy(fix).into_choice_if(alike && excludes)
            }
        }
    };
    Some(finding.with_evidence(evidence))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.joins().pairings().iter().filter_map(|pairing| finding(inspection, pairing)).collect()
}
