//! Exact sums for imported files, whose amounts SQLite holds as floats: 0.1 + 0.2 is 0.3.

use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, Result};

/// Decimals are added as whole numbers of this many to one.
const UNIT: i128 = 1_000_000_000;

#[derive(Default)]
struct Tally {
    exact: i128,
    /// Of the terms that are no short decimal, such as thirds.
    rest: f64,
    count: i64,
    fractional: i64,
}

#[derive(Clone, Copy)]
enum Folding {
    Sum,
    Total,
    Average,
}

/// The decimal that a float stands for, allowing for the error of a multiplication or two.
fn decimal(number: f64) -> Option<i128> {
    [100, 10_000, 1_000_000, UNIT].into_iter().find_map(|scale| {
        let scaled = number * scale as f64;
        let whole = (number * scale as f64).round();
        (whole.abs() < 1e15 && (scaled - whole).abs() <= whole.abs() * 4.0 * f64::EPSILON)
            .then_some(whole as i128 * (UNIT / scale))
    })
}

impl Tally {
    fn add(&mut self, term: ValueRef, sign: i8) {
        let number = match term {
            ValueRef::Null => return,
            ValueRef::Integer(number) => {
                self.exact += i128::from(sign) * i128::from(number) * UNIT;
                self.count += i64::from(sign);
                return;
            }
            ValueRef::Real(number) => number,
            // As SQLite does, text counts for the number that it starts with.
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                let text = String::from_utf8_lossy(bytes.trim_ascii_start());
                (1..=text.len().min(32))
                    .rev()
                    .find_map(|end| text.get(..end)?.parse().ok().filter(|number: &f64| number.is_finite()))
                    .unwrap_or(0.0)
            }
        };
        match decimal(number) {
            Some(exact) => self.exact += i128::from(sign) * exact,
            None => self.rest += f64::from(sign) * number,
        }
        self.count += i64::from(sign);
        self.fractional += i64::from(sign);
    }

    fn result(&self, folding: Folding) -> Result<Value> {
        let sum = || format!("{}e-9", self.exact).parse::<f64>().unwrap_or_default() + self.rest;
        Ok(match folding {
            Folding::Total => Value::Real(sum()),
            _ if self.count == 0 => Value::Null,
            Folding::Average if self.rest == 0.0 && self.exact % i128::from(self.count) == 0 => {
                Self { exact: self.exact / i128::from(self.count), ..Self::default() }.result(Folding::Total)?
            }
            Folding::Average => Value::Real(sum() / self.count as f64),
            Folding::Sum if self.fractional > 0 => Value::Real(sum()),
            Folding::Sum => Value::Integer(
                (self.exact / UNIT).try_into().map_err(|_| Error::UserFunctionError("integer overflow".into()))?,
            ),
        })
    }
}

impl Aggregate<Tally, Value> for Folding {
    fn init(&self, _: &mut Context) -> Result<Tally> {
        Ok(Tally::default())
    }

    fn step(&self, context: &mut Context, tally: &mut Tally) -> Result<()> {
        tally.add(context.get_raw(0), 1);
        Ok(())
    }

    fn finalize(&self, _: &mut Context, tally: Option<Tally>) -> Result<Value> {
        tally.unwrap_or_default().result(*self)
    }
}

impl WindowAggregate<Tally, Value> for Folding {
    fn value(&self, tally: Option<&mut Tally>) -> Result<Value> {
        tally.map_or_else(|| Tally::default().result(*self), |tally| tally.result(*self))
    }

    fn inverse(&self, context: &mut Context, tally: &mut Tally) -> Result<()> {
        tally.add(context.get_raw(0), -1);
        Ok(())
    }
}

pub(super) fn install(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    let foldings = [("sum", Folding::Sum), ("total", Folding::Total), ("avg", Folding::Average)];
    foldings.into_iter().try_for_each(|(name, folding)| connection.create_window_function(name, 1, flags, folding))
}
