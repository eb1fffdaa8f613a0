use sqlmend_sql::Sentence;
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::spelling::squeezed;
use sqlmend_sql::{Edit, Remedy, Severity, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A column's name stands in single quotes, so it is a constant.
    ///
    /// `ORDER BY 'total'` sorts nothing, `SUM('price')` is 0, and `'city' = 'Paris'` is never true. The quotes are removed.
    ///
    /// This is probable: a constant that spells a column's name is almost never meant as one.
    name: "quoted-name", when: Prepared, check: check
};

fn named(inspection: &Inspection, select: SelectId, text: &str) -> Option<String> {
    let select = inspection.tree.select(select);
    let is_it = |name: &String| squeezed(name) == squeezed(text) && !squeezed(text).is_empty();
    let item = select.items.iter().find(|item| item.alias.as_ref().is_some_and(is_it) && item.node.text().is_none());
    let mut slots = select.sources.iter().flat_map(|&source| inspection.slots_of(source));
    let column = || {
        slots
            .find(|&slot| inspection.tree.field(slot).name.as_ref().is_some_and(is_it))
            .map(|slot| inspection.spelt(slot))
    };
    item.map(|item| inspection.editor().operand(&item.node)).or_else(column)
}

fn unquoted(inspection: &Inspection, select: SelectId, node: &Node, consequence: Sentence) -> Option<Violation> {
    let name = named(inspection, select, node.text()?)?;
    let fix = Remedy::likely(sentence!("use {} for {}", name, inspection.text(node)), [Edit::replace(node.span, name)]);
    let severity =
        if inspection.data().would_change(&fix.edits).is_false() { Severity::Note } else { Severity::Warning };
    let message = sentence!("{} is a string, not a column, so {}", inspection.quote(node.span), consequence);
    Some(inspection.finding(severity, node.span, message).with_remedy(fix))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings = Vec::new();
    for (id, select) in inspection.tree.all_selects() {
        for key in select.order_by.iter().map(|ordering| &ordering.node).filter(|key| key.text().is_some()) {
            findings.push(
                unquoted(inspection, id, key, sentence!("it sorts nothing"))
                    .unwrap_or_else(|| inspection.warning(key.span, sentence!("sorting by a string sorts nothing"))),
            );
        }
        findings.extend(
            select
                .group_by
                .iter()
                .filter_map(|key| unquoted(inspection, id, key, sentence!("all rows fall into one group"))),
        );
        // With an alias, or in a UNION, such a string is a label.
        let items = select.items.iter().filter(|item| item.alias.is_none() && inspection.tree.main() == Some(id));
        findings.extend(
            items.filter_map(|item| unquoted(inspection, id, &item.node, sentence!("every row shows the same word"))),
        );
    }
    for &(select, _, node) in &inspection.nodes {
        match (&node.op, &node.children[..]) {
            (Op::Call(call), [only]) if call.aggregate && (call.name != "count" || call.distinct) => {
                findings.extend(unquoted(inspection, select, only, sentence!("no data is aggregated")))
            }
            (Op::Compare(_) | Op::Like { .. }, [left, right]) if right.is_literal() => {
                findings.extend(unquoted(inspection, select, left, sentence!("the condition ignores the data")))
            }
            _ => {}
        }
    }
    findings
}
