//! Edits that several rules make to a query's clauses.

use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::{Edit, Span};

use super::Inspection;

/// Writes edits that add to a query, or take from it.
#[derive(Clone, Copy)]
pub(crate) struct Editor<'s, 'a> {
    pub(super) inspection: &'s Inspection<'a>,
}

impl<'a> Inspection<'a> {
    pub fn editor(&self) -> Editor<'_, 'a> {
        Editor { inspection: self }
    }
}

impl Editor<'_, '_> {
    /// An expression that is safe to put beside any operator.
    pub fn operand(self, node: &Node) -> String {
        let closed = node.children.is_empty()
            || matches!(node.op, Op::Call(_) | Op::Parentheses | Op::Case { .. } | Op::Cast { .. });
        if closed { self.inspection.text(node).to_owned() } else { format!("({})", self.inspection.text(node)) }
    }

    pub fn conjunction(self, conditions: &[&Node]) -> String {
        let term =
            |part: &&Node| if part.op == Op::Or { self.operand(part) } else { self.inspection.text(part).to_owned() };
        conditions.iter().map(term).collect::<Vec<_>>().join(" AND ")
    }

    /// Adds a condition to the end of WHERE or HAVING, or starts the clause at `place`.
    fn extend_clause(self, existing: Option<&Node>, keyword: &str, place: usize, condition: &str) -> Vec<Edit> {
        match existing {
            Some(node) if node.op == Op::Or => {
                vec![Edit::insert(node.span.start, "("), Edit::insert(node.span.end, format!(") AND {condition}"))]
            }
            Some(node) => vec![Edit::insert(node.span.end, format!(" AND {condition}"))],
            None => vec![Edit::insert(place, format!(" {keyword} {condition}"))],
        }
    }

    pub fn add_condition(self, select: SelectId, condition: &str) -> Vec<Edit> {
        let select = self.inspection.tree.select(select);
        self.extend_clause(select.filter.as_ref(), "WHERE", select.spans.before_filter(), condition)
    }

    pub fn add_having(self, select: SelectId, condition: &str) -> Vec<Edit> {
        let select = self.inspection.tree.select(select);
        self.extend_clause(select.having.as_ref(), "HAVING", select.spans.before_having(), condition)
    }

    pub fn add_to_on(self, on: &Node, condition: &str) -> Vec<Edit> {
        self.extend_clause(Some(on), "ON", on.span.end, condition)
    }

    /// Takes some of its conjuncts out of a clause, and the keyword before it too if none are left.
    pub fn remove_conditions(self, clause: &Node, removed: &[&Node]) -> Option<Edit> {
        let conjuncts = clause.conjuncts();
        let kept: Vec<&str> = conjuncts
            .iter()
            .filter(|part| removed.iter().all(|gone| gone.span != part.span))
            .map(|part| self.inspection.text(part))
            .collect();
        if kept.len() == conjuncts.len() {
            return None;
        }
        let before_keyword =
            self.inspection.tokens().span(self.inspection.tokens().at(clause.span.start).checked_sub(2)?).end;
        Some(if kept.is_empty() {
            Edit::delete(Span::new(before_keyword, clause.span.end))
        } else {
            Edit::replace(clause.span, kept.join(" AND "))
        })
    }

    pub fn add_grouping(self, select: SelectId, keys: &str) -> Edit {
        let select = self.inspection.tree.select(select);
        match select.spans.group_by {
            Some(all) if select.groups_by_all => {
                let mut written: Vec<&str> = Vec::new();
                for key in &select.group_by {
                    written.push(self.inspection.text(self.inspection.tree.unaliased(key)));
                }
                written.push(keys);
                Edit::replace(all, written.join(", "))
            }
            Some(existing) => Edit::insert(existing.end, format!(", {keys}")),
            None => Edit::insert(select.spans.before_grouping(), format!(" GROUP BY {keys}")),
        }
    }

    /// The text between two operands: their operator.
    pub fn between(self, left: &Node, right: &Node) -> Span {
        Span::new(left.span.end, right.span.start)
    }
}
