//! How one result differs from another, in a few words.

use sqlmend_catalog::{Rows, Value};
use sqlmend_sql::Sentence;
use sqlmend_sql::StoredText;
use sqlmend_sql::sentence;

const VALUES_SHOWN: usize = 6;
const CHARACTERS_SHOWN: usize = 60;
/// Sums of floating-point numbers differ by this much with the order in which they are added.
const FLOAT_NOISE: f64 = 1e-12;

/// The same part of each result.
pub(super) struct Difference {
    pub before: Sentence,
    pub after: Sentence,
}

fn is_same_value(a: &Value, b: &Value) -> bool {
    match (a.as_f64(), b.as_f64()) {
        (Some(x), Some(y)) if x.fract() == 0.0 && y.fract() == 0.0 && x.abs() > 9e15 => a == b,
        (Some(x), Some(y)) => (x - y).abs() <= FLOAT_NOISE * x.abs().max(y.abs()),
        _ => a == b,
    }
}

fn is_same_row(a: &[Value], b: &[Value]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_value(a, b))
}

fn shown_row(row: &[Value]) -> Sentence {
    let shown = |value: &Value| value.to_string().chars().take(CHARACTERS_SHOWN).collect::<String>();
    let values: Vec<String> = row.iter().take(VALUES_SHOWN).map(shown).collect();
    let more = if row.len() > VALUES_SHOWN { ", …" } else { "" };
    let text = if row.len() == 1 { values.concat() } else { format!("({}{more})", values.join(", ")) };
    sentence!("{}", StoredText::new(text))
}

pub(super) fn summary(result: &Rows) -> Sentence {
    match &result.rows[..] {
        rows if result.truncated => sentence!("more than {} rows", rows.len()),
        [] => sentence!("no rows"),
        [only] => shown_row(only),
        rows => sentence!("{} rows", rows.len()),
    }
}

fn in_comparable_order(result: &Rows, is_ordered: bool) -> Vec<&Vec<Value>> {
    let mut rows: Vec<&Vec<Value>> = result.rows.iter().collect();
    if !is_ordered {
        let key = |value: &Value| value.as_f64().map_or_else(|| value.to_string(), |number| format!("{number:.9e}"));
        rows.sort_by_cached_key(|row| row.iter().map(key).collect::<Vec<_>>());
    }
    rows
}

/// `None` if the two are the same, as far as they were read.
pub(super) fn difference(before: &Rows, after: &Rows, is_ordered: bool) -> Option<Difference> {
    if before.rows.len() != after.rows.len() || before.truncated != after.truncated {
        // Beside a count of rows, a lone value would read as another count.
        let is_list = before.rows.len().max(after.rows.len()) > 1;
        let size = |result: &Rows| if is_list && result.rows.len() == 1 { sentence!("1 row") } else { summary(result) };
        return Some(Difference { before: size(before), after: size(after) });
    }
    let mut pairs = in_comparable_order(before, is_ordered).into_iter().zip(in_comparable_order(after, is_ordered));
    let (old, new) = pairs.find(|(old, new)| !is_same_row(old, new))?;
    let old =
        if before.rows.len() == 1 { shown_row(old) } else { sentence!("{} among {}", shown_row(old), summary(before)) };
    Some(Difference { before: old, after: shown_row(new) })
}
