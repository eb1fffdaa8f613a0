//! What a column holds, judged from all of its cells, and how each cell is then stored.

use std::fmt::Write;

use jiff::civil::Time;
use jiff::tz::Offset;
use sqlmend_sql::words;

use super::formats::Cell;
use super::moments::{self, Moment};
use super::notes::quoted;
use super::numbers::{self, Number};
use super::{DateOrder, DecimalMark, Fallible, Fault, ImportOptions};

const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::Dmy, DateOrder::Mdy];
const MISSING: [&str; 14] =
    ["-", "--", "—", "–", "n/a", "na", "#n/a", "null", "nan", "none", "#div/0!", "#value!", "#ref!", "\\n"];
const KEY_WORDS: &str = "id no nr number code phone mobile tel zip postcode sku ean isbn 号 码 电话 手机";
const DATE_WORDS: &str = "date day time timestamp at on created updated datum 日期 时间";
/// A shorter id is safe as a number, and joins with others of its kind.
const LEAST_LONG_ID: usize = 11;

pub(super) fn is_missing(text: &str) -> bool {
    text.len() <= 7 && MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(text))
}

fn is_called(name: &str, kinds: &str) -> bool {
    let last = words(name).pop().unwrap_or_default();
    kinds.split(' ').any(|kind| if kind.is_ascii() { last == kind } else { name.ends_with(kind) })
}

pub(super) fn is_key(name: &str) -> bool {
    is_called(name, KEY_WORDS)
}

fn truth(text: &str) -> Option<bool> {
    [false, true].into_iter().find(|truth| text.eq_ignore_ascii_case(if *truth { "true" } else { "false" }))
}

impl Cell<'_> {
    pub fn number(self, mark: DecimalMark) -> Option<Number> {
        numbers::read(self.text, if self.is_number { DecimalMark::Point } else { mark })
    }

    /// Whether it is a number or a date, however it is read.
    pub fn is_value(self) -> bool {
        MARKS.iter().any(|&mark| self.number(mark).is_some())
            || ORDERS.iter().any(|&order| moments::read(self.text, order).is_some())
    }
}

/// How a column's cells fare under two rival readings.
#[derive(Clone, Default)]
struct Readings {
    /// For each reading, the first cell that it cannot read.
    unfit: [Option<String>; 2],
    /// The first cell that both can read, to different ends.
    contested: Option<String>,
    fitting: u64,
}

impl Readings {
    fn add<T: PartialEq>(&mut self, read: [Option<T>; 2], place: &impl Fn() -> String) {
        for (unfit, _) in self.unfit.iter_mut().zip(&read).filter(|(_, read)| read.is_none()) {
            unfit.get_or_insert_with(place);
        }
        self.fitting += u64::from(read.iter().any(Option::is_some));
        if matches!(&read, [Some(a), Some(b)] if a != b) {
            self.contested.get_or_insert_with(place);
        }
    }

    fn fits(&self) -> bool {
        self.fitting > 0 && self.unfit.iter().any(Option::is_none)
    }

    /// The only reading that fits.
    fn proven(&self) -> Option<usize> {
        self.unfit
            .iter()
            .position(Option::is_none)
            .filter(|fitting| self.fitting > 0 && self.unfit[1 - fitting].is_some())
    }
}

/// What has been seen of a column.
#[derive(Clone, Default)]
pub(super) struct Profile {
    pub name: String,
    is_key: bool,
    is_dated: bool,
    pub filled: u64,
    missing: u64,
    truths: u64,
    numbers: Readings,
    dates: Readings,
    code: Option<String>,
    units: Vec<&'static str>,
    has_fraction: [bool; 2],
    dressed: Option<String>,
    respelt: Option<String>,
    offsets: Vec<Option<Offset>>,
    has_time: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// Nothing has been seen in it.
    Empty,
    Text,
    Boolean,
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

fn moment(cell: Cell, order: DateOrder, is_counted: bool) -> Option<Moment> {
    moments::read(cell.text, order)
        .or_else(|| if is_counted { moments::counted(cell.number(DecimalMark::Point)?.value) } else { None })
}

fn is_id(cell: Cell, is_key: bool) -> bool {
    numbers::is_code(cell.text)
        || (is_key && cell.text.len() >= LEAST_LONG_ID && cell.text.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Profile {
    pub fn new(name: String) -> Self {
        Self {
            is_key: is_key(&name),
            is_dated: is_called(&name, DATE_WORDS) || words(&name).contains(&"date".into()),
            name,
            ..Self::default()
        }
    }

    pub fn add(&mut self, cell: Cell, line: u64) {
        if cell.text.is_empty() || is_missing(cell.text) {
            return self.missing += u64::from(!cell.text.is_empty());
        }
        let place = || format!("{} in row {line}", quoted(cell.text));
        self.filled += 1;
        self.truths += u64::from(truth(cell.text).is_some());
        // Once a column is plainly text, the rest of it need not be parsed.
        let is_worth = |readings: &Readings| readings.fitting * 2 + 50 > self.filled;
        if is_worth(&self.dates) {
            let read = ORDERS.map(|order| moment(cell, order, self.is_dated));
            if let Some(found) = read[0].or(read[1]) {
                self.has_time |= found.at.time() != Time::midnight();
                self.offsets.extend((!self.offsets.contains(&found.offset)).then_some(found.offset));
                self.respelt = self.respelt.take().or_else(|| (!moments::is_standard(cell.text)).then(place));
            }
            self.dates.add(read, &place);
        }
        if is_id(cell, self.is_key) {
            self.code.get_or_insert_with(place);
        } else if is_worth(&self.numbers) {
            let read = MARKS.map(|mark| cell.number(mark));
            if let Some(found) = read[0].or(read[1]) {
                self.units.extend((!self.units.contains(&found.unit) && found.value != 0.0).then_some(found.unit));
                self.dressed = self.dressed.take().or_else(|| (found.is_dressed || !found.unit.is_empty()).then(place));
            }
            (0..2).for_each(|index| self.has_fraction[index] |= read[index].is_some_and(|number| number.has_fraction));
            self.numbers.add(read.map(|number| number.map(|number| number.value)), &place);
        }
    }

    fn as_moments(&self, habits: &Habits, notes: &mut Vec<String>) -> Fallible<Kind> {
        let order = match (self.dates.proven().map(|index| ORDERS[index]).or(habits.order), &self.dates.contested) {
            (Some(order), _) => order,
            (None, None) => DateOrder::Dmy,
            (None, Some(cell)) => {
                return Err(Fault::Refused(format!(
                    "the dates in column {} could be day first or month first, such as {cell}; give --date-order dmy or --date-order mdy",
                    quoted(&self.name)
                )));
            }
        };
        let how = match order {
            _ if self.dates.contested.is_none() => "",
            DateOrder::Dmy => ", day first",
            DateOrder::Mdy => ", month first",
        };
        notes.extend(self.respelt.iter().map(|cell| format!("is read as dates{how}, such as {cell}")));
        let offset = if let [only] = self.offsets[..] { Some(only) } else { None };
        match offset {
            Some(Some(offset)) => notes.push(format!("keeps its times as written, at UTC{offset}")),
            None => notes.push("has times in several zones, which are now all in UTC".into()),
            Some(None) => {}
        }
        Ok(Kind::Moment { order, has_time: self.has_time || offset.is_none(), is_counted: self.is_dated, offset })
    }

    fn as_numbers(&self, habits: &Habits, notes: &mut Vec<String>) -> Fallible<Kind> {
        let units: Vec<&str> =
            self.units.iter().copied().filter(|unit| !unit.is_empty() || self.units.contains(&"%")).collect();
        if units.len() > 1 {
            notes.push(format!(
                "stays text, because it mixes units: {}",
                units.iter().map(|unit| quoted(unit)).collect::<Vec<_>>().join(", ")
            ));
            return Ok(Kind::Text);
        }
        let mark = match (self.numbers.proven().map(|index| MARKS[index]).or(habits.mark), &self.numbers.contested) {
            (Some(mark), _) => mark,
            (None, Some(cell)) if habits.may_use_comma && !matches!(units[..], ["$" | "¥" | "£"]) => {
                return Err(Fault::Refused(format!(
                    "the numbers in column {} could have a decimal point or a decimal comma, such as {cell}; give --decimal point or --decimal comma",
                    quoted(&self.name)
                )));
            }
            (None, _) => DecimalMark::Point,
        };
        let unit = units.first().copied().unwrap_or_default();
        let is_point = mark == DecimalMark::Point;
        let example = self.dressed.as_ref().or(if !is_point { self.numbers.contested.as_ref() } else { None });
        notes.extend(example.map(|cell| match unit {
            "%" => format!("is read as fractions, so 12% is 0.12, such as {cell}"),
            _ => format!(
                "is read as numbers with a decimal {}, such as {cell}",
                if is_point { "point" } else { "comma" }
            ),
        }));
        Ok(Kind::Number { mark, has_fraction: self.has_fraction[usize::from(!is_point)], unit, is_key: self.is_key })
    }

    /// Also gives what a reader should know of the choice, each to follow the column's name.
    pub fn decide(&self, habits: &Habits) -> Fallible<(Kind, Vec<String>)> {
        let mut notes = Vec::new();
        let is_all = |readings: &Readings| readings.fits() && readings.fitting == self.filled;
        let kind = match &self.code {
            _ if self.filled + self.missing == 0 => Kind::Empty,
            _ if self.filled > 0 && self.truths == self.filled => Kind::Boolean,
            _ if is_all(&self.dates) => self.as_moments(habits, &mut notes)?,
            None if is_all(&self.numbers) => self.as_numbers(habits, &mut notes)?,
            Some(cell) => {
                notes.push(format!("stays text, because it holds codes, such as {cell}"));
                Kind::Text
            }
            None => {
                for (readings, what) in [(&self.numbers, "numbers"), (&self.dates, "dates")] {
                    let mut unfit: Vec<&str> = readings.unfit.iter().flatten().map(String::as_str).collect();
                    unfit.dedup();
                    let is_mostly = readings.fitting * 2 > self.filled && notes.is_empty();
                    notes.extend(is_mostly.then(|| {
                        format!("stays text although it is mostly {what}, because of {}", unfit.join(" and "))
                    }));
                }
                Kind::Text
            }
        };
        if self.missing > 0 && kind != Kind::Text {
            notes.push("has cells such as N/A or -, which are read as empty".into());
        }
        Ok((kind, notes))
    }
}

/// How a sheet writes its dates and numbers, for the columns that do not show it themselves.
pub(super) struct Habits {
    order: Option<DateOrder>,
    mark: Option<DecimalMark>,
    may_use_comma: bool,
}

impl Habits {
    pub fn of(profiles: &[Profile], options: &ImportOptions, may_use_comma: bool) -> Self {
        let agreed = |readings: fn(&Profile) -> &Readings| {
            let mut proven = profiles.iter().map(readings).filter_map(Readings::proven);
            proven.next().filter(|first| proven.all(|other| other == *first))
        };
        Self {
            order: options.date_order.or(agreed(|profile| &profile.dates).map(|index| ORDERS[index])),
            mark: options.decimal.or(agreed(|profile| &profile.numbers).map(|index| MARKS[index])),
            may_use_comma,
        }
    }
}

impl Kind {
    /// The column's type, and a comment for the model if its values need one.
    pub fn declaration(&self) -> (&'static str, Option<String>) {
        match self {
            Self::Empty | Self::Text => ("TEXT", None),
            Self::Boolean => ("BOOLEAN", None),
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
            Self::Empty => return None,
            Self::Text => buffer.push_str(cell.text),
            Self::Boolean => return Some(Stored::Integer(truth(cell.text)?.into())),
            Self::Number { mark, has_fraction, unit, is_key } => {
                let is_alike = |number: &Number| {
                    number.unit == unit || number.value == 0.0 || (number.unit.is_empty() && unit != "%")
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
                let at = found.at.checked_sub(jiff::SignedDuration::from_secs(shift.into())).ok()?;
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
