//! The conditions of a query that a table's stand-in can repeat, so that the table's indexes still serve them.

use sqlmend_catalog::{Catalog, ColumnId, Dialect, TableKind, Type};

use crate::dates::{GIVE_THE_DAY, GIVE_THE_MOMENT};
use crate::ids::{Slot, SourceId};
use crate::node::{Comparison, Node, Op};
use crate::syntax::Tokens;
use crate::tree::{JoinKind, Origin, Tree};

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
    let mut conditions = Vec::new();
    let mut equalities = Vec::new();
    if !tree.has_outer_join(source.select) {
        for &neighbour in tree.select(source.select).sources.iter().filter(|&&neighbour| neighbour != id) {
            clauses.extend(&tree.source(neighbour).join.on);
            equalities.extend(tree.source(neighbour).join.using.iter().filter_map(Node::equated_slots));
        }
        equalities.extend(source.join.using.iter().filter_map(Node::equated_slots));
    }
    for clause in clauses {
        // Our parser binds these more or less tightly than an engine may, so its conjuncts might not be the engine's.
        let is_misread = |at: usize| {
            tokens.is_any(at, "xor symmetric binary ! collate")
                || (catalog.dialect.pipes_mean_or() && tokens.is(at, "||"))
        };
        if !(tokens.at(clause.span.start).saturating_sub(1)..tokens.at(clause.span.end)).any(is_misread) {
            conditions.extend(clause.conjuncts());
        }
    }
    equalities.extend(conditions.iter().filter_map(|condition| condition.equated_slots()));
    let mut pushed: Vec<Pushed> = conditions.iter().flat_map(|condition| tests_of(tree, id, condition)).collect();
    for (one, other) in equalities {
        for (own, theirs) in [(one, other), (other, one)] {
            if own.source == id && theirs.source != id {
                pushed.extend(carried_over(catalog, tree, &conditions, own, theirs));
            }
        }
    }
    pushed
}

/// With `line.bill = bill.id AND bill.id = 5`, the line's bill is 5 too. Only integers are equal in just one way.
fn carried_over<'a>(
    catalog: &Catalog,
    tree: &Tree,
    conditions: &[&'a Node],
    own: Slot,
    theirs: Slot,
) -> Vec<Pushed<'a>> {
    let Some(own_column) = tree.stored(own) else { return Vec::new() };
    let Some(their_column) = tree.stored(theirs) else { return Vec::new() };
    if [own_column, their_column].iter().any(|&column| catalog.column(column).ty != Type::Integer) {
        return Vec::new();
    }
    let mut carried = Vec::new();
    for test in conditions.iter().flat_map(|condition| tests_of(tree, theirs.source, condition)) {
        if test.column == their_column {
            carried.push(Pushed { column: own_column, ..test });
        }
    }
    carried
}

/// Whether the engine converts the constant to the column's type. The other way round, a row's value could fail.
fn takes_type_of_column(constant: &Node, column: Type) -> bool {
    match (&constant.op, &constant.children[..]) {
        (Op::Text(_), _) => true,
        (Op::Number(_), _) => column.is_number(),
        (Op::Boolean(_), _) => column == Type::Boolean,
        (Op::Negate, [number]) => matches!(number.op, Op::Number(_)) && column.is_number(),
        (Op::Cast { .. }, [text]) => text.text().is_some() && column.is_dated() && constant.ty.is_dated(),
        _ => false,
    }
}

impl Pushed<'_> {
    /// Only such a test may run on the rows of other tenants, because an error could quote one.
    pub fn cannot_fail(&self, catalog: &Catalog) -> bool {
        let column = catalog.column(self.column).ty;
        self.constants.iter().all(|constant| takes_type_of_column(constant, column))
    }

    pub fn written(&self, column: &str, sql: &str, dialect: Dialect) -> String {
        let mut constants = Vec::new();
        for constant in &self.constants {
            let written = constant.span.of(sql);
            constants.push(match constant.text() {
                Some(text) if written.starts_with('"') => dialect.string(text),
                _ => written.to_owned(),
            });
        }
        let operator = match self.comparison {
            Comparison::Equal if constants.len() > 1 => return format!("{column} IN ({})", constants.join(", ")),
            Comparison::Equal => "=",
            Comparison::NotEqual => "<>",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
        };
        format!("{column} {operator} {}", constants[0])
    }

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

/// Whether no part of the query can raise an error or a warning on any row, so that the planner may order it freely.
pub(super) fn query_cannot_fail(catalog: &Catalog, tree: &Tree) -> bool {
    let stored_type = |node: &Node| {
        let column = tree.base(node)?;
        // A view's column may be an expression.
        (catalog.table(column.table).kind == TableKind::Table).then(|| catalog.column(column).ty)
    };
    let compares_safely = |subject: &Node, other: &Node| {
        let Some(ty) = stored_type(subject) else { return false };
        let is_same_plain_type = stored_type(other) == Some(ty) && matches!(ty, Type::Integer | Type::Text);
        is_same_plain_type || (other.is_literal() && takes_type_of_column(other, ty))
    };
    let is_safe = |node: &Node| match (&node.op, &node.children[..]) {
        (Op::Column(_), _) => stored_type(node).is_some(),
        (Op::Star(..) | Op::Position(..) | Op::Text(_) | Op::Number(_) | Op::Boolean(_) | Op::Null, _) => true,
        (Op::Parentheses | Op::IsNull { .. }, _) => true,
        // A bare column is converted to a truth value.
        (Op::And | Op::Or | Op::Not, parts) => parts.iter().all(|part| part.bare().reference().is_none()),
        (Op::Compare(_), [left, right]) => compares_safely(left, right) || compares_safely(right, left),
        (Op::Between { .. } | Op::InList { .. }, [value, others @ ..]) => {
            others.iter().all(|other| compares_safely(value, other))
        }
        _ => false,
    };
    let joins_safely = tree.sources.iter().all(|source| {
        let is_plain = match source.origin {
            Origin::Table(table) => catalog.table(table).kind == TableKind::Table,
            Origin::Function | Origin::Missing => false,
            _ => true,
        };
        is_plain
            && source.join.using.iter().all(is_safe)
            && source.join.on.iter().all(|on| on.bare().reference().is_none())
    });
    let filters_safely =
        tree.selects.iter().flat_map(|select| &select.filter).all(|filter| filter.bare().reference().is_none());
    joins_safely && filters_safely && tree.queries.iter().all(|query| !query.compound) && tree.nodes().all(is_safe)
}
