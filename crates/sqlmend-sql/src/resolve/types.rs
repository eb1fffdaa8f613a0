//! The type of an expression, where that is certain. `Unknown` keeps the rules quiet.

use sqlmend_catalog::Type;

use crate::node::{Call, Node, Op};

/// The type that values of all these types share.
pub(super) fn common(types: impl IntoIterator<Item = Type>) -> Type {
    let widen = |a: Type, b: Type| match (a, b) {
        _ if a == b => a,
        (Type::Float, other) | (other, Type::Float) if other.is_number() => Type::Float,
        _ if a.is_number() && b.is_number() => Type::Decimal,
        _ => Type::Unknown,
    };
    types.into_iter().reduce(widen).unwrap_or_default()
}

fn of_values<'a>(values: impl IntoIterator<Item = &'a Node>) -> Type {
    common(values.into_iter().filter(|value| value.op != Op::Null).map(|value| value.ty))
}

fn of_call(call: &Call, arguments: &[Node]) -> Type {
    let first = arguments.first().map_or(Type::Unknown, |argument| argument.ty);
    match call.name.as_str() {
        "count" | "count_if" | "length" | "char_length" | "instr" | "row_number" | "rank" | "dense_rank" | "ntile" => {
            Type::Integer
        }
        "sum" if first == Type::Boolean => Type::Integer,
        "sum" | "abs" if first.is_number() => first,
        "avg" | "total" | "julianday" | "sqrt" => Type::Float,
        "round" => Type::Decimal,
        "min" | "max" | "nullif" | "lag" | "lead" | "first_value" | "last_value" => first,
        "coalesce" | "ifnull" | "greatest" | "least" => of_values(arguments),
        "if" | "iif" => of_values(arguments.iter().skip(1)),
        "lower" | "upper" | "ltrim" | "rtrim" | "replace" | "concat" | "strftime" | "to_char" | "date_format" => {
            Type::Text
        }
        "date" | "current_date" | "curdate" => Type::Date,
        "datetime" | "now" | "current_timestamp" | "date_trunc" => Type::Timestamp,
        _ => Type::Unknown,
    }
}

pub(super) fn of(op: &Op, children: &[Node]) -> Type {
    match op {
        Op::Text(_) => Type::Text,
        Op::Number(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => Type::Integer,
        Op::Number(_) => Type::Decimal,
        Op::Parentheses | Op::Negate => of_values(children),
        Op::Arithmetic(_) => Some(of_values(children)).filter(|ty| ty.is_number()).unwrap_or_default(),
        Op::Cast { target, .. } => Type::from_declared(target),
        Op::Call(call) => of_call(call, &children[..call.arguments]),
        Op::Case { operand } => {
            let branches = children[usize::from(*operand)..].chunks(2);
            of_values(branches.filter_map(<[Node]>::last))
        }
        Op::Boolean(_)
        | Op::And
        | Op::Or
        | Op::Not
        | Op::Compare(_)
        | Op::IsNull { .. }
        | Op::Between { .. }
        | Op::InList { .. }
        | Op::InQuery { .. }
        | Op::Like { .. }
        | Op::Exists(_) => Type::Boolean,
        _ => Type::Unknown,
    }
}
