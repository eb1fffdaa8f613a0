use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::pairings::Pairing;
use crate::inspect::{Observed, Scene};

pub(super) const RULE: Rule = rule! {
    /// Two columns are matched that have no value in common.
    ///
    /// The condition is replaced by the keys that link the two tables. Where the columns are the right ones and their values
    /// differ only in case or padding, the finding says so.
    name: "empty-join", when: Prepared, check: check
};

fn finding(scene: &Scene, pairing: &Pairing) -> Option<Violation> {
    let [a, b] = pairing.columns;
    let catalog = scene.catalog;
    let related = scene.guard.links().relates(a, b);
    if scene.result_proves(pairing.select, pairing.node)
        && !matches!(pairing.node.op, sqlmend_sql::node::Op::InQuery { negated: true, .. })
        || (related && !scene.found_nothing())
    {
        return None;
    }
    let overlaps = |own: &str, theirs: &str| {
        scene.any_row_in_table(a, &format!("{own} IN (SELECT {theirs} FROM {})", catalog.sql_name(b.table)))
    };
    if !overlaps(&scene.column_sql(a), &scene.column_sql(b)).is_false() {
        return None;
    }
    let own = scene.values(a).known()?;
    let theirs = scene.values(b).known()?;
    if own.list.is_empty() || theirs.list.is_empty() {
        return None;
    }
    let first = catalog.label(a);
    let second = catalog.label(b);
    let message = sentence!("no value of {} occurs in {}, so this matches nothing", first, second);
    let evidence = sentence!(
        "{} holds {}; {} holds {}",
        first,
        scene.examples(&own.list, 3),
        second,
        scene.examples(&theirs.list, 3)
    );
    let folded = |text: &str| format!("LOWER(TRIM({text}))");
    let finding = match overlaps(&folded(&scene.text_sql(a)), &folded(&scene.text_sql(b))) {
        Observed::Known(true) => {
            let edits = pairing.sides.map(|side| Edit::replace(side.span, folded(scene.text(side))));
            let hint = sentence!(
                "the values differ only in case or padding; compare {} with {}",
                edits[0].text,
                edits[1].text
            );
            scene.note(pairing.node.span, message).with_remedy(Remedy::hint(hint))
        }
        _ if related => return None,
        _ => {
            let fix = scene.repair(pairing);
            // Without keys that say otherwise, two like columns that happen not to overlap are a true answer.
            let alike = catalog.column(a).name.eq_ignore_ascii_case(&catalog.column(b).name)
                && catalog.column(a).ty == catalog.column(b).ty;
            if fix.is_none() && (alike || catalog.column(a).ty.is_dated()) {
                scene.note(pairing.node.span, message)
            } else {
                scene.warning(pairing.node.span, message).with_remedy(fix)
            }
        }
    };
    Some(finding.with_evidence(evidence))
}

fn check(scene: &Scene) -> Vec<Violation> {
    scene.pairings().iter().filter_map(|pairing| finding(scene, pairing)).collect()
}
