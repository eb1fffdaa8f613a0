//! Rows that sum up other rows, which would be counted twice if they were kept.

use std::collections::VecDeque;

use super::columns::{Kind, Stored, is_missing};
use super::formats::Row;
use super::notes::{Lines, Notes};
use super::{Fallible, Fault, TotalRows};

const WORDS: [&str; 16] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sub-total",
    "sub total",
    "sum",
    "summe",
    "gesamt",
    "合计",
    "总计",
    "小计",
    "共计",
    "总和",
    "汇总",
    "合計",
];
const LONGEST_LABEL: usize = 60;
/// How far back a total may reach over the subtotals before it.
const REMEMBERED_TOTALS: usize = 64;

/// What makes a row look like a total.
#[derive(Clone, Copy)]
pub(super) struct Label {
    /// With none, the row has only numbers.
    pub column: Option<usize>,
    /// The cell says "Total", and not just "Total Care Ltd" or "East Total".
    is_plain: bool,
    /// All its other cells are numbers, or empty.
    pub is_bare: bool,
}

fn is_word(text: &str) -> bool {
    let text = text.trim_end_matches([':', '：', ' ']);
    WORDS.iter().any(|word| {
        word.eq_ignore_ascii_case(text)
            || (!word.is_ascii() && !text.is_ascii() && word.chars().eq(text.chars().filter(|c| !c.is_whitespace())))
    })
}

fn holds_word(text: &str) -> bool {
    let ends = [text.split_once(' ').map(|(first, _)| first), text.rsplit_once(' ').map(|(_, last)| last)];
    ends.into_iter().flatten().any(is_word)
        || (!text.is_ascii()
            && WORDS.iter().any(|word| !word.is_ascii() && (text.starts_with(word) || text.ends_with(word))))
}

impl Label {
    pub fn of(row: &Row) -> Option<Self> {
        let could_be =
            |text: &str| (3..=LONGEST_LABEL).contains(&text.len()) && !text.as_bytes()[text.len() - 1].is_ascii_digit();
        let plain = row.cells().position(|cell| {
            could_be(cell.text) && b"tTgGsS\xe5\xe6".contains(&cell.text.as_bytes()[0]) && is_word(cell.text)
        });
        let (first, cell) = row.cells().enumerate().find(|(_, cell)| !cell.text.is_empty())?;
        let column = plain.or((cell.text.len() <= LONGEST_LABEL && holds_word(cell.text)).then_some(first));
        if column.is_none() && first == 0 {
            return None;
        }
        let is_bare = row.cells().enumerate().all(|(index, cell)| {
            Some(index) == column || cell.text.is_empty() || is_missing(cell.text) || cell.is_figure()
        });
        (column.is_some() || is_bare).then_some(Self { column, is_plain: plain.is_some(), is_bare })
    }
}

pub(super) struct Totals {
    wanted: Option<TotalRows>,
    sums: Vec<f64>,
    rows: u64,
    /// The sums and the count of rows at each of the last totals.
    earlier: VecDeque<(Vec<f64>, u64)>,
    dropped: Lines,
    kept: Lines,
    /// Rows that say "Total" and may be anything: the first row, with its figures, and the latest.
    first: Option<(u64, Vec<Option<f64>>)>,
    latest: Option<(u64, u64)>,
}

fn agree(figure: f64, sum: f64) -> bool {
    // A total may have been rounded, or summed before its parts were.
    figure != 0.0 && (figure - sum).abs() <= (sum.abs() * 1e-4).max(0.011)
}

impl Totals {
    pub fn new(columns: usize, wanted: Option<TotalRows>) -> Self {
        let (dropped, kept, earlier) = Default::default();
        Self { wanted, sums: vec![0.0; columns], rows: 0, earlier, dropped, kept, first: None, latest: None }
    }

    pub fn add(&mut self, values: &[Stored]) {
        self.rows += 1;
        for (sum, value) in self.sums.iter_mut().zip(values) {
            match value {
                Stored::Integer(number) => *sum += *number as f64,
                Stored::Real(number) => *sum += number,
                _ => {}
            }
        }
    }

    fn adds_up(&self, figures: &[Option<f64>], label: Label) -> bool {
        let start = (vec![0.0; self.sums.len()], 0);
        self.earlier.iter().chain([&start]).any(|(before, rows)| {
            let mut agreements =
                (0..figures.len()).filter_map(|at| Some(agree(figures[at]?, self.sums[at] - before[at]))).peekable();
            // One row that repeats the row before it proves little.
            let is_enough = self.rows - rows > u64::from(!(label.is_bare && label.column.is_some()));
            is_enough
                && agreements.peek().is_some()
                && if label.is_bare { agreements.any(|agrees| agrees) } else { agreements.all(|agrees| agrees) }
        })
    }

    /// Whether the row is to be left out.
    pub fn drops(&mut self, row: &Row, label: Label, kinds: &[Kind]) -> bool {
        let figure = |(index, kind): (usize, &Kind)| match kind {
            Kind::Number { mark, is_key: false, .. } => row.cell(index).number(*mark).map(|number| number.value),
            _ => None,
        };
        let figures: Vec<Option<f64>> = kinds.iter().enumerate().map(figure).collect();
        let describes =
            |kind: &Kind| matches!(kind, Kind::Text | Kind::Moment { .. } | Kind::Number { is_key: true, .. });
        let lacks_description =
            kinds.iter().enumerate().any(|(index, kind)| describes(kind) && row.cell(index).text.is_empty());
        let is_out_of_place = label.column.is_some_and(|column| {
            matches!(kinds.get(column), Some(Kind::Number { .. } | Kind::Moment { .. } | Kind::Boolean))
        });
        let is_total = match self.wanted {
            Some(TotalRows::Keep) => false,
            Some(TotalRows::Drop) if label.is_plain => true,
            _ if label.column.is_none() => lacks_description && self.adds_up(&figures, label),
            _ => {
                is_out_of_place
                    || (label.is_plain && label.is_bare && lacks_description)
                    || self.adds_up(&figures, label)
            }
        };
        if is_total {
            self.dropped.add(row.line);
            self.earlier.truncate(REMEMBERED_TOTALS - 1);
            self.earlier.push_front((self.sums.clone(), self.rows));
        } else if label.is_plain && label.is_bare && self.wanted.is_none() && figures.iter().any(Option::is_some) {
            self.latest = Some((row.line, self.rows + 1));
            if self.rows == 0 { self.first = Some((row.line, figures)) } else { self.kept.add(row.line) }
        } else if label.is_plain {
            self.kept.add(row.line);
        }
        is_total
    }

    /// Says whether the first row that was kept has turned out to be the total of the rest.
    pub fn finish(mut self, notes: &mut Notes) -> Fallible<bool> {
        let sums_rest = |figures: &[Option<f64>]| {
            figures.iter().zip(&self.sums).any(|(figure, sum)| figure.is_some_and(|figure| agree(figure, sum - figure)))
        };
        let leads = self.first.as_ref().is_some_and(|(_, figures)| sums_rest(figures));
        let first = self.first.map(|(line, _)| line);
        let last = self.latest.filter(|(_, position)| *position == self.rows).map(|(line, _)| line);
        let suspect = if leads { last } else { first.or(last) };
        if self.rows > 1
            && let Some(line) = suspect
        {
            return Err(Fault::Refused(format!(
                "row {line} is called a total, but is not the sum of the other rows; give --total-rows drop to leave it out, or --total-rows keep if it is data"
            )));
        }
        first.into_iter().for_each(|line| if leads { self.dropped.add(line) } else { self.kept.add(line) });
        notes.extend(
            self.dropped.note("left out as totals, so that nothing is counted twice (--total-rows keep keeps them)"),
        );
        notes.extend(self.kept.note("called a total, but kept as data (--total-rows drop leaves them out)"));
        Ok(leads)
    }
}
