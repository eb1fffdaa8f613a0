//! What a column holds, judged from all of its cells.

use jiff::civil::Time;
use jiff::tz::Offset;
use sqlmend_catalog::{Sentence, sentence};
use sqlmend_sql::words;

use super::clocks::Clock;
use super::formats::Cell;
use super::kinds::Kind;
use super::moments::{self, Moment};
use super::notes::{Lines, Notes, doubt, note, place, quoted};
use super::numbers::{self, Number};
use super::{Ambiguity, DateOrder, DecimalMark, Fallible, Fault, ImportOptions};

const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::Dmy, DateOrder::Mdy];
const MISSING: [&str; 11] = ["-", "--", "—", "–", "n/a", "na", "#n/a", "null", "nan", "none", "\\n"];
const ERRORS: [&str; 8] = ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"];
/// What people type where a figure is not known yet.
const PLACEHOLDERS: &str = "tbd tba tbc unknown pending ? 待定 暂无 无 未知 不详 面议";
const KEY_WORDS: &str = "id no nr number code phone mobile tel zip postcode sku ean isbn 号 码 电话 手机";
/// Under these, `1.10` comes after `1.9`, and `2:10` is no time.
const NUMBERING_WORDS: &str = "version release section chapter clause wbs 版本 章节 条款";
const RATIO_WORDS: &str = "score ratio odds scale verse 比分 比例";
const DATE_WORDS: &str = "date day time timestamp at on created updated datum 日期 时间";
/// With one of these, a heading that ends like a date's is about an amount.
const AMOUNT_WORDS: &str = "per to days count total amount revenue sales cost avg average lead response wait load run cpu elapsed \
    processing 每 均 累计 响应 等待 处理 停留 耗";
/// A shorter id is safe as a number, and joins with others of its kind.
const LEAST_LONG_ID: usize = 11;

pub(super) fn is_missing(text: &str) -> bool {
    text.len() <= 7 && (MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(text)) || is_error(text))
}

pub(super) fn is_error(text: &str) -> bool {
    text.starts_with('#') && ERRORS.iter().any(|error| error.eq_ignore_ascii_case(text))
}

pub(super) fn is_placeholder(text: &str) -> bool {
    PLACEHOLDERS.split(' ').any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether a plain number under this heading may be a spreadsheet's count of days.
fn is_called_date(name: &str) -> bool {
    (is_called(name, DATE_WORDS) || says_any(name, "date")) && !says_any(name, AMOUNT_WORDS)
}

fn says_any(name: &str, wanted: &str) -> bool {
    let own_words = words(name);
    let says = |word: &str| if word.is_ascii() { own_words.iter().any(|own| own == word) } else { name.contains(word) };
    wanted.split_whitespace().any(says)
}

pub(super) fn names_amount(name: &str) -> bool {
    says_any(name, AMOUNT_WORDS) || says_any(name, "price fee qty quantity budget value weight 额 费 价 量 数")
}

fn is_called(name: &str, kinds: &str) -> bool {
    let last = words(name).pop().unwrap_or_default();
    kinds.split(' ').any(|kind| if kind.is_ascii() { last == kind } else { name.ends_with(kind) })
}

pub(super) fn is_key(name: &str) -> bool {
    is_called(name, KEY_WORDS)
}

pub(super) fn truth(text: &str) -> Option<bool> {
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
    unfit: [Option<Sentence>; 2],
    /// The first cell that both can read, to different ends.
    contested: Option<Sentence>,
    /// The first cell that neither can read.
    stray: Option<Sentence>,
    fitting: u64,
}

impl Readings {
    fn add<T: PartialEq>(&mut self, read: [Option<T>; 2], place: &impl Fn() -> Sentence) {
        if read.iter().all(Option::is_none) {
            self.stray.get_or_insert_with(place);
            return;
        }
        for (unfit, _) in self.unfit.iter_mut().zip(&read).filter(|(_, read)| read.is_none()) {
            unfit.get_or_insert_with(place);
        }
        self.fitting += 1;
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
    is_numbering: bool,
    is_ratio: bool,
    placeholders: u64,
    /// Cells such as `3M`, which may be millions, metres or a name.
    abbreviated: u64,
    pub filled: u64,
    missing: u64,
    truths: u64,
    numbers: Readings,
    dates: Readings,
    code: Option<Sentence>,
    units: Vec<&'static str>,
    has_fraction: [bool; 2],
    dressed: Option<Sentence>,
    respelt: Option<Sentence>,
    offsets: Vec<Option<Offset>>,
    has_time: bool,
    has_typed_date: bool,
    clocks: u64,
    hour_digits: usize,
    has_seconds: bool,
    has_negative_clock: bool,
    errors: Lines,
}

/// What was made of a column.
pub(super) struct Decision {
    pub kind: Kind,
    /// A few of its cells are words. They count as empty, and are kept in a column of their own.
    pub has_strays: bool,
    /// Each is to follow the column's name.
    pub notes: Notes,
}

pub(super) fn moment(cell: Cell, order: DateOrder, is_counted: bool) -> Option<Moment> {
    moments::read(cell.text, order)
        .or_else(|| if is_counted { moments::counted(cell.number(DecimalMark::Point)?.value) } else { None })
}

pub(super) fn is_id(cell: Cell, is_key: bool) -> bool {
    numbers::is_code(cell.text)
        || (is_key && cell.text.len() >= LEAST_LONG_ID && cell.text.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Profile {
    pub fn new(name: String) -> Self {
        Self {
            is_key: is_key(&name),
            is_dated: is_called_date(&name),
            is_numbering: is_called(&name, NUMBERING_WORDS),
            is_ratio: is_called(&name, RATIO_WORDS),
            name,
            ..Self::default()
        }
    }

    pub fn add(&mut self, cell: Cell, line: u64) {
        if cell.text.is_empty() || is_missing(cell.text) {
            if is_error(cell.text) {
                self.errors.add(line);
            }
            return self.missing += u64::from(!cell.text.is_empty());
        }
        let place = || place(cell.text, line);
        self.filled += 1;
        self.truths += u64::from(truth(cell.text).is_some());
        self.placeholders += u64::from(is_placeholder(cell.text));
        self.abbreviated +=
            u64::from(cell.text.strip_suffix(['K', 'k', 'M', 'B']).is_some_and(|figure| figure.parse::<f64>().is_ok()));
        if self.clocks + 1 == self.filled
            && !self.is_ratio
            && let Some(clock) = Clock::read(cell.text)
        {
            self.clocks += 1;
            self.hour_digits = self.hour_digits.max(clock.hour_digits());
            self.has_seconds |= clock.seconds.is_some();
            self.has_negative_clock |= clock.is_negative;
        }
        // Once a column is plainly text, the rest of it need not be parsed.
        let is_worth = |readings: &Readings| readings.fitting * 2 + 50 > self.filled;
        if is_worth(&self.dates) {
            let read = ORDERS.map(|order| moment(cell, order, self.is_dated));
            if let Some(found) = read[0].or(read[1]) {
                self.has_typed_date |= !cell.text.parse::<f64>().is_ok_and(|count| count < 1e7);
                self.has_time |= found.at.time() != Time::midnight();
                self.offsets.extend((!self.offsets.contains(&found.offset)).then_some(found.offset));
                self.respelt = self.respelt.take().or_else(|| (!moments::is_standard(cell.text)).then(place));
            }
            self.dates.add(read, &place);
        }
        if is_id(cell, self.is_key)
            || (self.is_numbering && !cell.is_number && cell.text.contains('.') && cell.is_figure())
        {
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

    fn as_moments(&self, habits: &Habits, notes: &mut Notes) -> Fallible<Kind> {
        let order = match (self.dates.proven().map(|index| ORDERS[index]).or(habits.order), &self.dates.contested) {
            (Some(order), _) => order,
            (None, None) => DateOrder::Dmy,
            (None, Some(cell)) => {
                let question = sentence!(
                    "the dates in column {} could be day first or month first, such as {}",
                    quoted(&self.name),
                    cell
                );
                return Err(Fault::Ambiguous(Ambiguity { question, option: "date_order", values: ["dmy", "mdy"] }));
            }
        };
        notes.extend(self.respelt.iter().map(|cell| match order {
            _ if self.dates.contested.is_none() => note(sentence!("is read as dates, such as {}", cell)),
            DateOrder::Dmy => note(sentence!("is read as dates, day first, such as {}", cell)),
            DateOrder::Mdy => note(sentence!("is read as dates, month first, such as {}", cell)),
        }));
        if !self.has_typed_date && !is_called(&self.name, "date datum at on 日期") && words(&self.name).len() > 1 {
            notes.push(doubt(sentence!(
                "holds only numbers, which are taken for a spreadsheet's dates because of its heading"
            )));
        }
        let offset = if let [only] = self.offsets[..] { Some(only) } else { None };
        match offset {
            Some(Some(offset)) => notes.push(note(sentence!("keeps its times as written, at UTC{}", offset))),
            None => notes.push(note(sentence!("has times in several zones, which are now all in UTC"))),
            Some(None) => {}
        }
        Ok(Kind::Moment { order, has_time: self.has_time || offset.is_none(), is_counted: self.is_dated, offset })
    }

    fn as_numbers(&self, habits: &Habits, notes: &mut Notes) -> Fallible<Kind> {
        let units: Vec<&str> =
            self.units.iter().copied().filter(|unit| !unit.is_empty() || self.units.contains(&"%")).collect();
        if units.len() > 1 {
            notes.push(doubt(sentence!(
                "stays text, because it mixes units: {}",
                units.iter().map(|unit| quoted(unit)).collect::<Vec<_>>().join(", ")
            )));
            return Ok(Kind::Text);
        }
        let mark = match (self.numbers.proven().map(|index| MARKS[index]).or(habits.mark), &self.numbers.contested) {
            (Some(mark), _) => mark,
            (None, Some(cell)) if habits.may_use_comma && !matches!(units[..], ["$" | "¥" | "£"]) => {
                let question = sentence!(
                    "the numbers in column {} could have a decimal point or a decimal comma, such as {}",
                    quoted(&self.name),
                    cell
                );
                return Err(Fault::Ambiguous(Ambiguity { question, option: "decimal", values: ["point", "comma"] }));
            }
            (None, _) => DecimalMark::Point,
        };
        let unit = units.first().copied().unwrap_or_default();
        let is_point = mark == DecimalMark::Point;
        let example = self.dressed.as_ref().or(if !is_point { self.numbers.contested.as_ref() } else { None });
        notes.extend(example.map(|cell| match unit {
            "%" => note(sentence!("is read as fractions, so 12% is 0.12, such as {}", cell)),
            _ if is_point => note(sentence!("is read as numbers with a decimal point, such as {}", cell)),
            _ => note(sentence!("is read as numbers with a decimal comma, such as {}", cell)),
        }));
        Ok(Kind::Number { mark, has_fraction: self.has_fraction[usize::from(!is_point)], unit, is_key: self.is_key })
    }

    /// All but one cell in five, or but one cell.
    fn is_nearly_all(&self, readings: &Readings) -> bool {
        let strays = (self.filled - readings.fitting).saturating_sub(self.placeholders);
        readings.fits()
            && !self.is_key
            && self.abbreviated == 0
            && readings.fitting > strays
            && (strays <= 1 || strays * 5 <= self.filled)
    }

    fn as_text(&self, notes: &mut Notes) -> Kind {
        let kinds = [(&self.numbers, self.abbreviated, sentence!("numbers")), (&self.dates, 0, sentence!("dates"))];
        for (readings, near, what) in kinds {
            if (readings.fitting + near) * 2 >= self.filled && readings.fitting > 0 && notes.is_empty() {
                let cells =
                    Sentence::all_of(readings.stray.iter().chain(readings.unfit.iter().flatten()).take(2).cloned());
                let text = sentence!("stays text although it is mostly {}, because of {}", what, cells);
                notes.push(if self.is_key { note(text) } else { doubt(text) });
            }
        }
        Kind::Text
    }

    pub fn decide(&self, habits: &Habits) -> Fallible<Decision> {
        let mut notes = Notes::new();
        let is_all = |readings: &Readings| readings.fits() && readings.fitting == self.filled;
        let mut stray = None;
        let kind = match &self.code {
            _ if self.filled + self.missing == 0 => Kind::Empty,
            _ if self.filled > 0 && self.truths == self.filled => Kind::Boolean,
            _ if self.filled > 0 && self.clocks == self.filled => {
                notes.extend(
                    self.has_negative_clock
                        .then(|| doubt(sentence!("has lengths of time below zero, which do not sort as text"))),
                );
                Kind::Clock { hour_digits: self.hour_digits, has_seconds: self.has_seconds }
            }
            _ if is_all(&self.dates) => self.as_moments(habits, &mut notes)?,
            None if is_all(&self.numbers) => self.as_numbers(habits, &mut notes)?,
            Some(cell) => {
                notes.push(note(sentence!("stays text, because it holds codes, such as {}", cell)));
                Kind::Text
            }
            None if self.is_nearly_all(&self.dates) && self.dates.fitting >= self.numbers.fitting => {
                stray = self.dates.stray.as_ref();
                self.as_moments(habits, &mut notes)?
            }
            None if self.is_nearly_all(&self.numbers) => {
                stray = self.numbers.stray.as_ref();
                self.as_numbers(habits, &mut notes)?
            }
            None => self.as_text(&mut notes),
        };
        stray.take_if(|_| kind == Kind::Text);
        notes.extend(
            stray.map(|cell| {
                doubt(sentence!("has cells such as {} that are not like the rest, and count as empty", cell))
            }),
        );
        notes.extend(self.errors.doubt(sentence!("has a formula's error in place of a value")));
        if self.missing > self.errors.count && kind != Kind::Text {
            notes.push(note(sentence!("has cells such as N/A or -, which are read as empty")));
        }
        Ok(Decision { kind, has_strays: stray.is_some(), notes })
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
            let mut proven = profiles
                .iter()
                .filter(|profile| readings(profile).fitting * 2 > profile.filled)
                .map(readings)
                .filter_map(Readings::proven);
            proven.next().filter(|first| proven.all(|other| other == *first))
        };
        Self {
            order: options.date_order.or(agreed(|profile| &profile.dates).map(|index| ORDERS[index])),
            mark: options.decimal.or(agreed(|profile| &profile.numbers).map(|index| MARKS[index])),
            may_use_comma,
        }
    }
}
