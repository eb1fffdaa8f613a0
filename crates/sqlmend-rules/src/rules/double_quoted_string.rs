use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A double-quoted word was read as a string.
    ///
    /// On MySQL and MariaDB it always is, unless the server's `sql_mode` has `ANSI_QUOTES`. Where it names a column and
    /// stands where a string makes no sense, as in `SUM("price")`, that is a warning, and the column is used instead. On
    /// SQLite, `city = "Paris"` compares with text if no column is called Paris, and anywhere else such a word is an unknown
    /// column. Otherwise this is a note.
    ///
    /// The warning is probable: nobody adds up or sorts by a constant that spells a column's name, though a query may.
    name: "double-quoted-string", when: Parsed, check: check
};

/// Any of their arguments may be text.
const JOIN_TEXTS: [&str; 8] =
    ["concat", "concat_ws", "field", "find_in_set", "locate", "json_object", "json_array", "position"];

fn column_named(inspection: &Inspection, select: SelectId, name: &str) -> bool {
    let select = inspection.tree.select(select);
    let is_it = |own: &String| own.eq_ignore_ascii_case(name);
    let mut slots = select.sources.iter().flat_map(|&source| inspection.slots_of(source));
    slots.any(|slot| inspection.tree.field(slot).name.as_ref().is_some_and(is_it))
        || select.items.iter().any(|item| item.alias.as_ref().is_some_and(is_it) && item.node.text().is_none())
}

/// Whether a constant would be pointless here.
fn stands_as_column(inspection: &Inspection, select: SelectId, clause: Clause, string: &Node) -> bool {
    let is_string = |node: &Node| node.span == string.span;
    let parent =
        inspection.tree.nodes_of(select).map(|(_, node)| node).find(|node| node.children.iter().any(is_string));
    let Some(parent) = parent else {
        // In a UNION, or with an alias, it is a label.
        let is_label =
            inspection.tree.select(select).items.iter().any(|item| is_string(&item.node) && item.alias.is_some());
        return clause != Clause::Items || (inspection.tree.main() == Some(select) && !is_label);
    };
    let is_first = is_string(&parent.children[0]);
    match &parent.op {
        Op::Arithmetic(_) | Op::Negate | Op::IsNull { .. } | Op::Cast { .. } | Op::Extract(_) => true,
        Op::InQuery { .. } | Op::Case { operand: true } => is_first,
        Op::Compare(_) | Op::Between { .. } | Op::InList { .. } | Op::Like { .. } => {
            let names_column = |node: &Node| node.text().is_some_and(|text| column_named(inspection, select, text));
            let is_constant = parent.children.iter().all(Node::is_literal);
            is_constant && (is_first || !names_column(&parent.children[0]))
        }
        Op::Call(_) => is_first && !parent.calls(&JOIN_TEXTS),
        _ => false,
    }
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings = Vec::new();
    for &(select, clause, node) in &inspection.nodes {
        let Op::Text(text) = &node.op else { continue };
        if !inspection.text(node).starts_with('"') {
            continue;
        }
        let quoted = inspection.quote(node.span);
        let is_column = inspection.dialect.double_quotes_make_strings() && column_named(inspection, select, text);
        findings.push(if is_column && stands_as_column(inspection, select, clause, node) {
            let name = inspection.dialect.quote(text);
            let fix = Remedy::likely(sentence!("use the column {}", name), [Edit::replace(node.span, name)]);
            inspection
                .fault(node.span, sentence!("{} is a string on this server, and not the column", quoted))
                .with_remedy(fix)
        } else if is_column {
            inspection
                .note(node.span, sentence!("{} is a string on this server, although a column has that name", quoted))
        } else {
            inspection.note(
                node.span,
                sentence!("{} names no column, so it was read as a string; single quotes say so plainly", quoted),
            )
        });
    }
    findings
}
