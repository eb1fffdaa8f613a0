//! SQLite's mathematical functions, which the `sqlite3` shell has and the bundled library is built without.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};

type OfOne = fn(f64) -> f64;
type OfTwo = fn(f64, f64) -> f64;

const OF_ONE: [(&str, OfOne); 20] = [
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log", f64::log10),
    ("log10", f64::log10),
    ("log2", f64::log2),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("sinh", f64::sinh),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
    ("asinh", f64::asinh),
    ("acosh", f64::acosh),
    ("atanh", f64::atanh),
    ("degrees", f64::to_degrees),
    ("radians", f64::to_radians),
];
/// These give an integer back as it is.
const ROUNDINGS: [(&str, OfOne); 4] =
    [("floor", f64::floor), ("ceil", f64::ceil), ("ceiling", f64::ceil), ("trunc", f64::trunc)];
const OF_TWO: [(&str, OfTwo); 5] = [
    ("pow", f64::powf),
    ("power", f64::powf),
    ("atan2", f64::atan2),
    ("mod", |dividend, divisor| dividend % divisor),
    ("log", |base, number| if base > 1.0 && number > 0.0 { number.ln() / base.ln() } else { f64::NAN }),
];

/// Text counts only if all of it is a number.
fn argument(context: &Context, index: usize) -> Option<Value> {
    match context.get_raw(index) {
        ValueRef::Integer(number) => Some(Value::Integer(number)),
        ValueRef::Real(number) => Some(Value::Real(number)),
        ValueRef::Text(bytes) => {
            let text = str::from_utf8(bytes).ok()?.trim();
            let real = text.parse().ok().filter(|number: &f64| number.is_finite());
            text.parse().ok().map(Value::Integer).or(real.map(Value::Real))
        }
        ValueRef::Null | ValueRef::Blob(_) => None,
    }
}

fn real(context: &Context, index: usize) -> Option<f64> {
    match argument(context, index)? {
        Value::Integer(number) => Some(number as f64),
        Value::Real(number) => Some(number),
        _ => None,
    }
}

/// SQLite turns a result that is not a number into NULL.
pub(super) fn register(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_scalar_function("pi", 0, flags, |_| Ok(std::f64::consts::PI))?;
    for (name, function) in OF_ONE {
        let is_logarithm = name.starts_with('l');
        connection.create_scalar_function(name, 1, flags, move |context| {
            Ok(real(context, 0).filter(|number| !is_logarithm || *number > 0.0).map(function))
        })?;
    }
    for (name, function) in ROUNDINGS {
        connection.create_scalar_function(name, 1, flags, move |context| match argument(context, 0) {
            Some(Value::Real(number)) => Ok(Some(Value::Real(function(number)))),
            other => Ok(other),
        })?;
    }
    for (name, function) in OF_TWO {
        connection.create_scalar_function(name, 2, flags, move |context| {
            Ok(real(context, 0).zip(real(context, 1)).map(|(first, second)| function(first, second)))
        })?;
    }
    Ok(())
}
