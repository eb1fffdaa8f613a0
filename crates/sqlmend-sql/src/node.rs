//! Expressions of a resolved query. All have one shape, so a rule can walk them without knowing every kind.

use sqlmend_catalog::Type;

use crate::Span;
use crate::ids::{QueryId, SelectId, Slot, SourceId};

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub children: Vec<Node>,
    pub span: Span,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Column(Reference),
    /// `*` or `name.*`, with the sources that it covers: none if the name is unknown.
    Star(Option<Name>, Vec<SourceId>),
    /// `ORDER BY 2`, with the item that it counts to.
    Position(SelectId, usize),
    Text(String),
    Number(String),
    Boolean(bool),
    Null,
    Parentheses,
    And,
    Or,
    Not,
    Negate,
    Compare(Comparison),
    Arithmetic(Arithmetic),
    /// `||`, which the MySQL family reads as OR.
    Pipes,
    IsNull {
        negated: bool,
    },
    /// The value, then the lower and upper bound.
    Between {
        negated: bool,
    },
    /// The value, then the list.
    InList {
        negated: bool,
    },
    InQuery {
        negated: bool,
        query: QueryId,
    },
    Like {
        negated: bool,
        ignores_case: bool,
    },
    /// The arguments come first among the children; what FILTER, OVER and ORDER BY hold follows.
    Call(Call),
    Cast {
        postfix: bool,
        target: String,
    },
    /// The operand if there is one, each condition with its result, then the ELSE if there is one.
    Case {
        operand: bool,
    },
    Subquery(QueryId),
    Exists(QueryId),
    /// `INTERVAL 3 DAY`, with its unit if that stands outside the value.
    Interval(Option<String>),
    Extract(String),
    /// `(value).name`, which on PostgreSQL may call a function.
    Fields(Vec<Name>),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub quote: Option<char>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// The table, and before it perhaps the schema.
    pub qualifier: Vec<Name>,
    pub name: Name,
    pub binding: Binding,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Binding {
    Slot(Slot),
    /// An alias from the select list.
    Item(SelectId, usize),
    WholeRow(SourceId),
    Ambiguous(Vec<Slot>),
    Missing,
    /// It may belong to a source whose columns are unknown. Rules stay quiet; the guard does not assume that it is safe.
    Opaque,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// In lower case.
    pub name: String,
    pub schema: Option<String>,
    pub name_span: Span,
    pub arguments: usize,
    pub distinct: bool,
    pub filtered: bool,
    pub windowed: bool,
    /// IGNORE NULLS.
    pub skips_nulls: bool,
    /// `None` too for a window that is given by name.
    pub window: Option<Window>,
    /// It folds a group's rows. A window function does not.
    pub aggregate: bool,
}

/// What OVER holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// Which of the call's children it is sorted by.
    pub order: std::ops::Range<usize>,
    pub has_frame: bool,
}

impl Comparison {
    /// The comparison that says the same with its sides exchanged.
    pub fn flipped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }

    pub fn is_ordering(self) -> bool {
        !matches!(self, Self::Equal | Self::NotEqual)
    }
}

impl Node {
    /// This node and all beneath it, parents first. Subqueries are not entered.
    pub fn walk(&self) -> impl Iterator<Item = &Node> {
        self.walk_while(|_| true)
    }

    /// Like `walk`, but only beneath the nodes that `enter` accepts.
    pub fn walk_while(&self, enter: impl Fn(&Node) -> bool) -> impl Iterator<Item = &Node> {
        let mut next = Some(self);
        let mut pending = Vec::new();
        std::iter::from_fn(move || {
            let node = next.take().or_else(|| pending.pop())?;
            if let [first, rest @ ..] = node.children.as_slice()
                && enter(node)
            {
                next = Some(first);
                pending.extend(rest.iter().rev());
            }
            Some(node)
        })
    }

    /// Without the parentheses around it.
    pub fn bare(&self) -> &Node {
        match (&self.op, self.children.as_slice()) {
            (Op::Parentheses, [inner]) => inner.bare(),
            _ => self,
        }
    }

    pub fn conjuncts(&self) -> Vec<&Node> {
        match self.bare().op {
            Op::And => self.bare().children.iter().flat_map(Node::conjuncts).collect(),
            _ => vec![self],
        }
    }

    pub fn reference(&self) -> Option<&Reference> {
        match &self.op {
            Op::Column(reference) => Some(reference),
            _ => None,
        }
    }

    pub fn slot(&self) -> Option<Slot> {
        match self.bare().reference()?.binding {
            Binding::Slot(slot) => Some(slot),
            _ => None,
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.walk().filter(|node| node.reference().is_some()).filter_map(Node::slot)
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.op {
            Op::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn calls(&self, names: &[&str]) -> bool {
        self.call().is_some_and(|call| names.contains(&call.name.as_str()))
    }

    pub fn arguments(&self) -> &[Node] {
        &self.children[..self.call().map_or(0, |call| call.arguments)]
    }

    pub fn window(&self) -> Option<&Window> {
        self.call()?.window.as_ref()
    }

    /// What a window function's rows are sorted by.
    pub fn window_order(&self) -> &[Node] {
        self.window().and_then(|window| self.children.get(window.order.clone())).unwrap_or_default()
    }

    pub fn is_aggregate(&self) -> bool {
        self.call().is_some_and(|call| call.aggregate)
    }

    pub fn has_aggregate(&self) -> bool {
        self.walk().any(Node::is_aggregate)
    }

    pub fn subquery(&self) -> Option<QueryId> {
        match self.op {
            Op::Subquery(query) | Op::Exists(query) | Op::InQuery { query, .. } => Some(query),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.bare().op {
            Op::Text(text) => Some(text),
            // `DATE '2026-03-01'` is as much a literal as the text alone.
            Op::Cast { .. } if self.bare().ty.is_dated() => self.bare().children.first()?.text(),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match (&self.bare().op, self.bare().children.as_slice()) {
            (Op::Number(digits), _) => digits.parse().ok(),
            (Op::Negate, [inner]) => inner.number().map(|number| -number),
            _ => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        self.text().is_some() || self.number().is_some()
    }

    pub fn comparison(&self) -> Option<(&Node, Comparison, &Node)> {
        match (&self.bare().op, self.bare().children.as_slice()) {
            (Op::Compare(comparison), [left, right]) => Some((left, *comparison, right)),
            _ => None,
        }
    }

    /// The two columns of `a = b`.
    pub fn equated_slots(&self) -> Option<(Slot, Slot)> {
        match self.comparison()? {
            (left, Comparison::Equal, right) => left.slot().zip(right.slot()),
            _ => None,
        }
    }

    /// Whether the two compute the same thing, however their names are spelt.
    pub fn same_as(&self, other: &Node, sql: &str) -> bool {
        let a = self.bare();
        let b = other.bare();
        let same_op = match (&a.op, &b.op) {
            (Op::Column(x), Op::Column(y)) => x.binding == y.binding && x.name.text.eq_ignore_ascii_case(&y.name.text),
            (Op::Call(x), Op::Call(y)) => (&x.name, x.distinct, x.windowed) == (&y.name, y.distinct, y.windowed),
            (Op::Other | Op::Subquery(_), _) => return a.span.of(sql).eq_ignore_ascii_case(b.span.of(sql)),
            (x, y) => x == y,
        };
        same_op
            && a.children.len() == b.children.len()
            && a.children.iter().zip(&b.children).all(|(x, y)| x.same_as(y, sql))
    }
}
