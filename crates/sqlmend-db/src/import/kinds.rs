//! The kinds of column, and how a cell of each is stored.

use std::fmt::Write;

use jiff::civil::Time;
use jiff::tz::Offset;

use super::clocks::Clock;
use super::columns::{is_id, moment, truth};
use super::formats::Cell;
use super::moments;
use super::numbers::Number;
use super::{DateOrder, DecimalMark};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// Nothing has been seen in it.
    Empty,
    Text,
    Boolean,
    Clock {
        hour_digits: usize,
        has_seconds: bool,
    },
    Number {
        mark: DecimalMark,
        has_fraction: bool,
        unit: &'static str,
        is_key: bool,
    },
    Moment {
        order: DateOrder,
        has_time: bool,
        is_counted: bool,
        offset: Option<Option<Offset>>,
    },
}

/// A value to insert. Text is a range of its batch's buffer.
#[derive(Clone, Copy)]
pub(super) enum Stored {
    Null,
    Integer(i64),
    Real(f64),
    Text(usize, usize),
}

impl Kind {
    /// The column's type, and a comment for the model if its values need one.
    pub fn declaration(&self) -> (&'static str, Option<String>) {
        match self {
            Self::Empty | Self::Text => ("TEXT", None),
            Self::Boolean => ("BOOLEAN", None),
            Self::Clock { has_seconds, .. } => {
                ("TEXT", Some(if *has_seconds { "such as 06:15:00" } else { "such as 06:15" }.into()))
            }
            Self::Number { unit: "%", .. } => ("REAL", Some("a fraction: 0.12 is 12%".into())),
            Self::Number { has_fraction, unit, .. } => {
                (if *has_fraction { "REAL" } else { "INTEGER" }, (!unit.is_empty()).then(|| format!("in {unit}")))
            }
            Self::Moment { has_time, .. } => (if *has_time { "DATETIME" } else { "DATE" }, None),
        }
    }

    /// `None` if the cell is not of this kind.
    pub fn store(&self, cell: Cell, buffer: &mut String) -> Option<Stored> {
        let start = buffer.len();
        match *self {
            _ if cell.text.is_empty() => return Some(Stored::Null),
            Self::Text if super::columns::is_error(cell.text) => return Some(Stored::Null),
            Self::Empty => return None,
            Self::Text => buffer.push_str(cell.text),
            Self::Clock { hour_digits, has_seconds } => {
                let fits =
                    |clock: &Clock| clock.hour_digits() <= hour_digits && (has_seconds || clock.seconds.is_none());
                buffer.push_str(&Clock::read(cell.text).filter(fits)?.spelt(hour_digits, has_seconds));
            }
            Self::Boolean => return Some(Stored::Integer(truth(cell.text)?.into())),
            Self::Number { mark, has_fraction, unit, is_key } => {
                let is_alike = |number: &Number| {
                    // Comparing two empty texts is slow on some processors, and nearly every number has no unit.
                    let has_fitting_unit = if number.unit.is_empty() { unit != "%" } else { number.unit == unit };
                    has_fitting_unit || number.value == 0.0
                };
                let number = cell.number(mark).filter(|number| is_alike(number) && !(is_key && is_id(cell, true)))?;
                return match has_fraction {
                    true => Some(Stored::Real(number.value)),
                    false => (!number.has_fraction).then_some(Stored::Integer(number.value as i64)),
                };
            }
            Self::Moment { order, has_time, is_counted, offset } => {
                let found =
                    moment(cell, order, is_counted).filter(|found| offset.is_none_or(|usual| usual == found.offset))?;
                let shift = match (found.offset, offset) {
                    (Some(own), None) => own.seconds(),
                    _ => 0,
                };
                let at = if shift == 0 {
                    found.at
                } else {
                    found.at.checked_sub(jiff::SignedDuration::from_secs(shift.into())).ok()?
                };
                match has_time {
                    true => write!(buffer, "{} {}", at.date(), at.time()).ok()?,
                    false if at.time() != Time::midnight() => return None,
                    false if moments::is_standard(cell.text) => buffer.push_str(&cell.text[..10]),
                    false => write!(buffer, "{}", at.date()).ok()?,
                }
            }
        }
        Some(Stored::Text(start, buffer.len()))
    }
}
