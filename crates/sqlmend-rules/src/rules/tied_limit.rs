use sqlmend_catalog::LimitForm;
use sqlmend_sql::sentence;
use sqlmend_sql::{Edit, Span, Violation};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A LIMIT may cut between rows that tie.
    ///
    /// Where a query sorts by one key and keeps its first rows, the rows that tie with the last of them are offered too.
    /// It is always a choice.
    name: "tied-limit", when: Choosing, check: check
};

fn reading(inspection: &Inspection) -> Option<Violation> {
    let main = inspection.tree.main()?;
    let select = inspection.tree.select(main);
    let [ordering] = &select.order_by[..] else { return None };
    let limit = select.limit?;
    let tokens = inspection.tokens();
    let last = tokens.at(select.spans.whole.end - 1);
    let key = inspection.tree.unaliased(&ordering.node);
    let is_windowed = inspection.tree.nodes_of(main).any(|(_, node)| node.call().is_some_and(|call| call.windowed));
    let is_full = limit > 0 && inspection.rows?.rows.len() as u64 == limit;
    // With an OFFSET, LIMIT is not the last word but one, or the OFFSET stands just before it.
    if !is_full
        || is_windowed
        || select.distinct
        || select.spans.qualify.is_some()
        || key.is_literal()
        || !tokens.is(last.checked_sub(1)?, "limit")
        || (last.saturating_sub(4)..last).any(|at| tokens.is(at, "offset"))
    {
        return None;
    }
    // An alias in GROUP BY or HAVING needs its item, so the items stay, and the key is read from beside them.
    let items = select.spans.items;
    let key_sql = inspection.editor().operand(key);
    let limit_span = Span::new(tokens.span(last - 1).start, select.spans.whole.end);
    let rest = select.spans.after_items(inspection.sql, limit_span.start);
    let uses_items = select.groups_by_all
        || inspection.tree.nodes_of(main).any(|(_, node)| inspection.tree.unaliased(node).span != node.span);
    let own_items = if uses_items { format!("{}, ", items.of(inspection.sql)) } else { String::new() };
    let last_row = match inspection.dialect.facts().limit_offset_form {
        LimitForm::OffsetFirst => format!("OFFSET {} LIMIT 1", limit - 1),
        _ => format!("LIMIT 1 OFFSET {}", limit - 1),
    };
    let last_key =
        format!("(SELECT last_key FROM (SELECT {own_items}{key_sql} AS last_key{rest}{last_row}) AS last_row)");
    let has_nulls_first =
        ordering.nulls_first.unwrap_or(inspection.dialect.facts().sorts_nulls_low != ordering.descending);
    // NULLs that sort first are always among the rows. If they sort last, they are only when the last row is one.
    let null_side = if has_nulls_first { &key_sql } else { &last_key };
    let operator = if ordering.descending { ">=" } else { "<=" };
    let condition = format!("({key_sql} {operator} {last_key} OR {null_side} IS NULL)");
    let mut edits = if inspection.tree.is_aggregated(main) {
        inspection.editor().add_having(main, &condition)
    } else {
        inspection.editor().add_condition(main, &condition)
    };
    edits.push(Edit::delete(limit_span));
    Some(inspection.choice(limit_span, sentence!("include the rows that tie with the last one"), edits))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    Vec::from_iter(reading(inspection))
}
