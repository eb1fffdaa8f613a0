//! Whether two results say the same: columns in any order, duplicates counted, and numbers within a tolerance.

use std::cmp::Ordering;

use crate::Value;

/// Relative, and only for numbers with a fraction: whole numbers must be equal.
const TOLERANCE: f64 = 1e-6;
/// Many columns with the same values could otherwise be matched in endless ways.
const MAX_MATCHINGS: usize = 2_000;

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Boolean(truth) => Some(f64::from(u8::from(*truth))),
        other => other.as_f64(),
    }
}

fn order(a: &Value, b: &Value) -> Ordering {
    match (number(a), number(b)) {
        (Some(x), Some(y)) if x.fract() == 0.0 && y.fract() == 0.0 && x == y && x.abs() > 9e15 => {
            a.to_string().cmp(&b.to_string())
        }
        (Some(x), Some(y)) if x == y => Ordering::Equal,
        (Some(x), Some(y))
            if (x.fract() != 0.0 || y.fract() != 0.0)
                && (x - y).abs() <= TOLERANCE * x.abs().max(y.abs()).max(1e-3) =>
        {
            Ordering::Equal
        }
        (Some(x), Some(y)) => x.total_cmp(&y),
        (x, y) => (x.is_some(), a.is_null()).cmp(&(y.is_some(), b.is_null())).then_with(|| match (a, b) {
            (Value::Text(a), Value::Text(b)) => a.cmp(b),
            _ => a.to_string().cmp(&b.to_string()),
        }),
    }
}

/// A total order, which sorting needs, that keeps nearly equal numbers together.
fn sort_key(value: &Value) -> (bool, i64, String) {
    match number(value) {
        Some(number) if number.fract() == 0.0 && number.abs() > 9e15 => (true, 0, value.to_string()),
        Some(number) => (
            true,
            format!("{number:.9e}").parse::<f64>().map_or(0, |rounded| {
                let bits = (rounded + 0.0).to_bits() as i64;
                bits ^ (((bits >> 63) as u64) >> 1) as i64
            }),
            String::new(),
        ),
        None => (false, value.is_null().into(), value.to_string()),
    }
}

/// The rows, cut to some columns.
fn projected<'a>(rows: &'a [Vec<Value>], columns: &[usize], is_ordered: bool) -> Vec<Vec<&'a Value>> {
    let mut rows: Vec<Vec<&Value>> =
        rows.iter().map(|row| columns.iter().map(|&column| &row[column]).collect()).collect();
    if !is_ordered {
        rows.sort_by_cached_key(|row| row.iter().map(|value| sort_key(value)).collect::<Vec<_>>());
    }
    rows
}

fn agree(a: &[Vec<&Value>], b: &[Vec<&Value>]) -> bool {
    a.iter().flatten().zip(b.iter().flatten()).all(|(a, b)| order(a, b).is_eq())
}

/// Two results without rows are the same.
pub fn same_result(a: &[Vec<Value>], b: &[Vec<Value>], is_ordered: bool) -> bool {
    let width = a.first().map_or(0, Vec::len);
    if a.len() != b.len() || a.iter().chain(b).any(|row| row.len() != width) {
        return false;
    }
    let [own, theirs] =
        [a, b].map(|rows| (0..width).map(|column| projected(rows, &[column], is_ordered)).collect::<Vec<_>>());
    let wanted = projected(a, &(0..width).collect::<Vec<_>>(), is_ordered);
    let mut pending = vec![Vec::new()];
    for _ in 0..MAX_MATCHINGS + width {
        let Some(matched) = pending.pop() else { break };
        if matched.len() == width && agree(&wanted, &projected(b, &matched, is_ordered)) {
            return true;
        }
        let fits = |column: &usize| {
            !matched.contains(column) && own.get(matched.len()).is_some_and(|own| agree(own, &theirs[*column]))
        };
        pending.extend((0..width).rev().filter(fits).map(|column| [&matched[..], &[column]].concat()));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str) -> Vec<Vec<Value>> {
        let cell = |cell: &str| match (cell.parse(), cell.parse()) {
            (Ok(whole), _) => Value::Integer(whole),
            (_, Ok(real)) => Value::Float(real),
            _ if cell == "-" => Value::Null,
            _ => Value::Text(cell.trim_matches('"').into()),
        };
        text.split(';').map(|row| row.split(' ').map(cell).collect()).collect()
    }

    #[test]
    fn results_are_compared_by_what_they_say() {
        for (a, b, unordered, ordered) in [
            ("1 a;2 b", "a 1;b 2", true, true),
            ("1 a;2 b", "2 b;1 a", true, false),
            ("1 a;2 b", "1 b;2 a", false, false),
            ("1 2 x;2 1 y", "2 1 x;1 2 y", true, true),
            ("1;1;2", "1;2;2", false, false),
            ("0.3;2", "0.30000001;2.0", true, true),
            ("100000001", "100000002", false, false),
            ("9007199254740993", "9007199254740992", false, false),
            ("-", "NULL", false, false),
            ("1", "\"1\"", false, false),
            ("1", "1 1", false, false),
        ] {
            assert_eq!(
                [false, true].map(|order| same_result(&rows(a), &rows(b), order)),
                [unordered, ordered],
                "{a} and {b}"
            );
        }
    }
}
