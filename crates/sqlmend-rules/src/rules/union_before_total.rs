use sqlmend_sql::ids::SelectId;
use sqlmend_sql::links::key_position;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// UNION drops equal rows, and what is left is then added up.
    ///
    /// Two payments of the same amount become one. UNION ALL is put in. Where the rows carry their keys, UNION drops only true
    /// repeats, and is left alone.
    ///
    /// This is probable, since the tables may hold the same rows.
    name: "union-before-total", when: Answered, check: check
};

fn finding(inspection: &Inspection, node: &Node) -> Option<Violation> {
    if !node.is_aggregate() || !node.calls(&["sum", "avg", "total"]) {
        return None;
    }
    let tree = inspection.tree;
    let query = &tree.queries[tree.query_behind(node.slots().next()?.source)?.0];
    let shows_key = |arm: &SelectId| {
        tree.select(*arm).items.iter().any(|item| match tree.base(&item.node) {
            Some(column) => key_position(inspection.catalog.table(column.table)) == Some(column.position),
            None => matches!(item.node.op, Op::Star(..)),
        })
    };
    if query.arms.iter().any(shows_key) {
        return None;
    }
    let tokens = inspection.tokens();
    let mut edits = Vec::new();
    for arms in query.arms.windows(2) {
        let between =
            tokens.at(tree.select(arms[0]).spans.whole.end)..tokens.at(tree.select(arms[1]).spans.whole.start);
        for index in between.filter(|&index| tokens.is(index, "union") && !tokens.is_any(index + 1, "all distinct")) {
            edits.push(Edit::insert(tokens.span(index).end, " ALL"));
        }
    }
    edits.first()?;
    let message = sentence!("UNION drops equal rows before {} takes them", inspection.quote(node.span));
    inspection.warning_if_it_matters(
        node.span,
        message,
        Remedy::likely(sentence!("keep every row, with UNION ALL"), edits),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(_, _, node)| finding(inspection, node)).collect()
}
