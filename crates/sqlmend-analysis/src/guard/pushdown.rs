//! The conditions of a query that a table's stand-in can repeat, so that the table's indexes still serve them.

use sqlmend_catalog::{Catalog, ColumnId};

use crate::dates::{GIVE_THE_DAY, GIVE_THE_MOMENT};
use crate::node::{Comparison, Node, Op};
use crate::syntax::Tokens;
use crate::tree::{JoinKind, SourceId, Tree};

/// A column of one source against constants. It is never true of NULL, so it may pass an outer join.
pub(super) struct Pushed<'a> {
    pub column: ColumnId,
    pub comparison: Comparison,
    /// Several only for `IN`.
    pub constants: Vec<&'a Node>,
}

/// A literal, or the clock moved by literals.
fn is_constant(node: &Node) -> bool {
    node.walk().all(|part| match &part.op {
        Op::Text(_) | Op::Number(_) | Op::Boolean(_) | Op::Parentheses | Op::Negate => true,
        Op::Cast { .. } | Op::Interval(_) | Op::Arithmetic(_) => true,
        Op::Call(_) => {
            part.calls(&GIVE_THE_DAY)
                || part.calls(&GIVE_THE_MOMENT[..3])
                || part.calls(&["date_add", "date_sub", "date_trunc"])
        }
        _ => false,
    })
}

fn tests_of<'a>(tree: &Tree, source: SourceId, condition: &'a Node) -> Vec<Pushed<'a>> {
    let condition = condition.bare();
    let tests: Vec<(&Node, Comparison, Vec<&Node>)> = match (&condition.op, &condition.children[..]) {
        (Op::Compare(comparison), [left, right]) => {
            vec![(left, *comparison, vec![right]), (right, comparison.flipped(), vec![left])]
        }
        (Op::Between { negated: false }, [value, low, high]) => {
            vec![(value, Comparison::GreaterOrEqual, vec![low]), (value, Comparison::LessOrEqual, vec![high])]
        }
        (Op::InList { negated: false }, [value, list @ ..]) => vec![(value, Comparison::Equal, list.iter().collect())],
        _ => Vec::new(),
    };
    let mut pushed = Vec::new();
    for (subject, comparison, constants) in tests {
        let column = subject.slot().filter(|slot| slot.source == source).and_then(|slot| tree.stored(slot));
        if let Some(column) = column
            && !constants.is_empty()
            && constants.iter().all(|constant| is_constant(constant))
        {
            pushed.push(Pushed { column, comparison, constants });
        }
    }
    pushed
}

pub(super) fn conditions_on<'a>(catalog: &Catalog, tree: &'a Tree, tokens: &Tokens, id: SourceId) -> Vec<Pushed<'a>> {
    let source = tree.source(id);
    let mut clauses = Vec::from_iter(&tree.select(source.select).filter);
    if matches!(source.join.kind, JoinKind::Inner | JoinKind::Left) && !source.join.nested {
        clauses.extend(&source.join.on);
    }
    let mut pushed = Vec::new();
    for clause in clauses {
        // Our parser binds these more or less tightly than an engine may, so its conjuncts might not be the engine's.
        let is_misread = |at: usize| {
            tokens.is_any(at, "xor symmetric binary ! collate")
                || (catalog.dialect.pipes_mean_or() && tokens.is(at, "||"))
        };
        if !(tokens.at(clause.span.start).saturating_sub(1)..tokens.at(clause.span.end)).any(is_misread) {
            pushed.extend(clause.conjuncts().into_iter().flat_map(|condition| tests_of(tree, id, condition)));
        }
    }
    pushed
}

impl Pushed<'_> {
    /// The same bound a day further out, which holds at any offset.
    pub fn widened(&self, column: &str, sql: &str) -> Option<String> {
        let [constant] = self.constants[..] else { return None };
        let constant = constant.span.of(sql);
        let lower = format!("{column} >= TIMESTAMPADD(DAY, -1, {constant})");
        let upper = format!("{column} <= TIMESTAMPADD(DAY, 1, {constant})");
        // The arithmetic gives NULL for what is not a whole date, though the comparison may take it.
        let is_whole_date = |text: &str| crate::dates::read(text).is_some_and(|spelt| spelt.readings.len() == 1);
        let is_sure = self.constants[0]
            .text()
            .map_or(self.constants[0].number().is_none(), |text| is_whole_date(text) && !text.starts_with("9999"));
        match self.comparison {
            _ if !is_sure => None,
            Comparison::Equal => Some(format!("{lower} AND {upper}")),
            Comparison::Greater | Comparison::GreaterOrEqual => Some(lower),
            Comparison::Less | Comparison::LessOrEqual => Some(upper),
            Comparison::NotEqual => None,
        }
    }
}
