//! Rows that sum up other rows, which would be counted twice if they were kept.

use std::collections::VecDeque;

use sqlmend_catalog::sentence;

use super::columns::is_missing;
use super::formats::Row;
use super::kinds::{Kind, Stored};
use super::notes::{Lines, Notes};
use super::{Ambiguity, Fallible, Fault, TotalRows};

const WORDS: [&str; 17] = [
    "累计",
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
const STATISTICS: [&str; 12] =
    ["average", "avg", "mean", "median", "min", "max", "count", "平均", "平均值", "均值", "最大值", "最小值"];
/// With these, a row is a total only if its figures are.
const WHOLES: [&str; 9] = ["all", "overall", "combined", "全部", "所有", "全国", "全体", "整体", "总体"];
/// The same, but only by themselves, since many names begin with them.
const LONE_WHOLES: [&str; 5] = ["ytd", "world", "worldwide", "global", "全球"];
/// What an account held, which is none of its movements.
const BALANCES: [&str; 8] = [
    "opening balance",
    "closing balance",
    "balance brought forward",
    "balance carried forward",
    "期初余额",
    "期末余额",
    "上期结余",
    "本期结余",
];
/// A label may follow this many other cells, such as a month and a product.
const LABEL_COLUMNS: usize = 3;
/// A row that is this near the sum of the others may be a total that has gone stale.
const NEAR: f64 = 0.25;
/// Among fewer rows, one is often the sum of the others by chance.
const LEAST_ROWS_FOR_NAMELESS_TOTAL: u64 = 4;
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
    is_statistic: bool,
    is_whole: bool,
    is_balance: bool,
    /// All its other cells are numbers, or empty.
    pub is_bare: bool,
}

pub(super) fn is_total_word(text: &str) -> bool {
    let text = text.trim_end_matches([':', '：', ' ']);
    if text.is_ascii() {
        return WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    }
    let mut candidates = WORDS.iter().filter(|word| text.as_bytes().starts_with(&word.as_bytes()[..3]));
    candidates.any(|word| word.chars().eq(text.chars().filter(|c| !c.is_whitespace())))
}

fn holds_word(text: &str) -> bool {
    let ends = [text.split_once(' ').map(|(first, _)| first), text.rsplit_once(' ').map(|(_, last)| last)];
    ends.into_iter().flatten().any(is_total_word)
        || (!text.is_ascii()
            && WORDS.iter().any(|word| !word.is_ascii() && (text.starts_with(word) || text.ends_with(word))))
}

fn is_statistic(text: &str) -> bool {
    let first = text.split([' ', ':', '：']).next().unwrap_or_default();
    STATISTICS.iter().any(|word| word.eq_ignore_ascii_case(first))
}

fn names_whole(text: &str) -> bool {
    if LONE_WHOLES.iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return true;
    }
    if text.starts_with(|letter: char| !letter.is_ascii()) {
        return text.starts_with(['全', '所', '整', '总']) && WHOLES.iter().any(|word| text.starts_with(word));
    }
    let first = text.split(' ').next().unwrap_or_default();
    WHOLES.iter().any(|word| word.eq_ignore_ascii_case(first))
}

impl Label {
    /// Its words alone make it a candidate.
    pub fn says_total(self) -> bool {
        self.is_plain || self.is_statistic || self.is_whole
    }

    pub fn of(row: &Row) -> Option<Self> {
        let could_be =
            |text: &str| (3..=LONGEST_LABEL).contains(&text.len()) && !text.as_bytes()[text.len() - 1].is_ascii_digit();
        let plain = row.cells().position(|cell| {
            could_be(cell.text) && b"tTgGsS\xe5\xe6".contains(&cell.text.as_bytes()[0]) && is_total_word(cell.text)
        });
        let (first, cell) = row.cells().enumerate().find(|(_, cell)| !cell.text.is_empty())?;
        let has_words = cell.text.len() <= LONGEST_LABEL && !cell.text.bytes().all(|byte| byte.is_ascii_digit());
        let is_statistic = has_words && plain.is_none() && is_statistic(cell.text);
        let column =
            plain.or((has_words && (is_statistic || holds_word(cell.text) || names_whole(cell.text))).then_some(first));
        let is_balance = |text: &str| BALANCES.iter().any(|words| words.eq_ignore_ascii_case(text));
        let further = || {
            row.cells()
                .take(LABEL_COLUMNS)
                .position(|cell| could_be(cell.text) && (names_whole(cell.text) || is_balance(cell.text)))
        };
        let column = column.or_else(further);
        if column.is_none() && first == 0 {
            return None;
        }
        let is_bare = row.cells().enumerate().all(|(index, cell)| {
            Some(index) == column || cell.text.is_empty() || is_missing(cell.text) || cell.is_figure()
        });
        let text = column.map_or("", |column| row.cell(column).text);
        let label = Self {
            column,
            is_plain: plain.is_some(),
            is_statistic,
            is_whole: names_whole(text),
            is_balance: is_balance(text),
            is_bare,
        };
        (column.is_some() || is_bare).then_some(label)
    }
}

#[derive(Default)]
pub(super) struct Totals {
    wanted: Option<TotalRows>,
    sums: Vec<f64>,
    rows: u64,
    /// The sums and the count of rows at each of the last totals.
    earlier: VecDeque<(Vec<f64>, u64)>,
    dropped: Lines,
    kept: Lines,
    /// Left out, or kept, on evidence that could be chance.
    dropped_in_doubt: Lines,
    kept_in_doubt: Lines,
    /// The figures of the first and the latest row that was kept.
    ends: [Vec<f64>; 2],
    /// Rows that say "Total" and may be anything: the first row, with its figures, and the latest.
    first: Option<(u64, Vec<Option<f64>>, Label)>,
    latest: Option<(u64, u64)>,
    /// The latest row that may sum up the others and could not be shown to, with its place. Max is a name too.
    possible_summary: Option<(u64, u64)>,
    /// The least and the most of each column.
    extremes: Vec<(f64, f64)>,
    /// A row that may be the total of those below it.
    heading: Option<Heading>,
    /// The places among the kept rows of those that turned out to be.
    headings: Vec<u64>,
    /// The line of a row that was left out on its figures alone, and how many rows came before it.
    on_figures: Option<(u64, u64)>,
    /// This line is data, whatever it looks like.
    spared: Option<u64>,
}

struct Heading {
    line: u64,
    place: u64,
    figures: Vec<Option<f64>>,
    sums_before: Vec<f64>,
    is_plain: bool,
}

pub(super) enum Ending {
    /// The places of the rows that were kept, and are totals after all.
    Done(Vec<u64>),
    /// The only total stands amid the data, so it is data too. The table is to be written again with this line.
    Spare(u64),
}

fn agree(figure: f64, sum: f64) -> bool {
    // A total may have been rounded, or summed before its parts were.
    figure != 0.0 && (figure - sum).abs() <= (sum.abs() * 1e-4).max(0.011)
}

impl Totals {
    pub fn new(columns: usize, wanted: Option<TotalRows>, spared: Option<u64>) -> Self {
        Self {
            wanted,
            spared,
            extremes: vec![(f64::INFINITY, f64::NEG_INFINITY); columns],
            sums: vec![0.0; columns],
            ends: [vec![0.0; columns], vec![0.0; columns]],
            ..Self::default()
        }
    }

    pub fn add(&mut self, values: &[Stored]) {
        self.rows += 1;
        for ((sum, latest), value) in self.sums.iter_mut().zip(&mut self.ends[1]).zip(values) {
            *latest = match value {
                Stored::Integer(number) => *number as f64,
                Stored::Real(number) => *number,
                _ => 0.0,
            };
            *sum += *latest;
        }
        for ((least, most), latest) in self.extremes.iter_mut().zip(&self.ends[1]) {
            *least = least.min(*latest);
            *most = most.max(*latest);
        }
        if self.rows == 1 {
            self.ends[0] = self.ends[1].clone();
        }
    }

    /// Whether some figure passes a test against its column's sum so far.
    fn any_figure(&self, figures: &[Option<f64>], test: impl Fn(f64, f64) -> bool) -> bool {
        self.rows > 1
            && figures.iter().zip(&self.sums).any(|(figure, sum)| figure.is_some_and(|figure| test(figure, *sum)))
    }

    fn follows_total(&self) -> bool {
        self.earlier.front().is_some_and(|(_, rows)| *rows == self.rows)
    }

    fn adds_up(&self, figures: &[Option<f64>], label: Label) -> bool {
        let start = (vec![0.0; self.sums.len()], 0);
        self.earlier.iter().chain([&start]).any(|(before, rows)| {
            let agreements: Vec<bool> =
                (0..figures.len()).filter_map(|at| Some(agree(figures[at]?, self.sums[at] - before[at]))).collect();
            let agreeing = agreements.iter().filter(|agrees| **agrees).count();
            let is_named = label.is_bare && label.column.is_some();
            // One row that repeats the row before it proves little.
            let is_enough = self.rows - rows > u64::from(!is_named);
            // A total row may hold a rate or an average among its sums.
            let is_most = label.is_bare && 2 * agreeing > agreements.len();
            is_enough && agreeing > 0 && (is_named || is_most || agreeing == agreements.len())
        })
    }

    /// Decides on the row that may head a group, now that the group has ended.
    fn end_group(&mut self) {
        let Some(heading) = self.heading.take() else { return };
        let below = |at: usize, figure: f64| self.sums[at] - heading.sums_before[at] - figure;
        let agreements: Vec<bool> = (0..self.sums.len())
            .filter_map(|at| heading.figures[at].map(|figure| agree(figure, below(at, figure))))
            .collect();
        if self.rows > heading.place + 1 && 2 * agreements.iter().filter(|agrees| **agrees).count() > agreements.len() {
            self.headings.push(heading.place);
            self.dropped.add(heading.line);
        } else if heading.is_plain {
            self.kept_in_doubt.add(heading.line);
        }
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
        let is_near =
            label.column.is_some() && self.any_figure(&figures, |figure, sum| (figure - sum).abs() <= NEAR * sum.abs());
        let text = label.column.map_or("", |column| row.cell(column).text).to_lowercase();
        let any_extreme = |test: fn(f64, (f64, f64)) -> bool| {
            self.rows > 1
                && figures
                    .iter()
                    .zip(&self.extremes)
                    .any(|(figure, ends)| figure.is_some_and(|figure| test(figure, *ends)))
        };
        let is_extreme = ["min", "max", "最大值", "最小值"].contains(&text.as_str())
            && any_extreme(|figure, (least, most)| figure == least || figure == most);
        // A count of different people in all regions is less than the regions' sum, and no less than any of them.
        let may_cover_all = label.is_whole && any_extreme(|figure, (_, most)| figure >= most);
        let is_average = label.is_statistic && !["min", "max", "count"].contains(&text.as_str());
        let is_total = match self.wanted {
            Some(TotalRows::Keep) => false,
            _ if self.spared == Some(row.line) => false,
            _ if label.is_balance => lacks_description || self.wanted == Some(TotalRows::Drop),
            Some(TotalRows::Drop) if label.is_plain => true,
            Some(TotalRows::Drop) if label.is_bare && (label.is_statistic || is_near || may_cover_all) => true,
            _ if label.is_statistic => {
                let is_mean = |figure: f64, sum: f64| {
                    (figure - sum / self.rows as f64).abs() <= 0.5f64.min(figure.abs() * 0.01).max(0.011)
                };
                label.is_bare
                    && (is_out_of_place || self.follows_total() || (is_average && self.any_figure(&figures, is_mean)))
            }
            _ if label.column.is_none() => lacks_description && self.adds_up(&figures, label),
            _ => {
                is_out_of_place
                    || (label.is_plain && label.is_bare && lacks_description)
                    || self.adds_up(&figures, label)
            }
        };
        let is_open = label.is_bare && self.wanted.is_none() && figures.iter().any(Option::is_some);
        if label.is_plain || label.is_whole {
            self.end_group();
        }
        if is_total {
            let is_thin = label.column.is_none() && figures.iter().flatten().count() == 1 && self.rows < 3;
            let is_part = ["sub", "小计"].iter().any(|word| text.contains(word));
            if label.column.is_some()
                && label.is_bare
                && !is_out_of_place
                && !lacks_description
                && !is_part
                && self.wanted.is_none()
            {
                self.on_figures = Some((row.line, self.rows));
            }
            if is_thin { &mut self.dropped_in_doubt } else { &mut self.dropped }.add(row.line);
            self.earlier.truncate(REMEMBERED_TOTALS - 1);
            self.earlier.push_front((self.sums.clone(), self.rows));
        } else if self.wanted.is_some() || figures.iter().all(Option::is_none) {
            if label.is_plain {
                self.kept.add(row.line);
            }
        } else if label.is_balance {
            self.kept_in_doubt.add(row.line);
        } else if is_open && label.column.is_some() && self.rows == 0 {
            self.first = Some((row.line, figures, label));
        } else if is_open && !label.is_statistic && (label.is_plain || is_near) {
            self.latest = Some((row.line, self.rows + 1));
            if !label.is_whole {
                self.kept_in_doubt.add(row.line);
            }
        } else if is_open && (is_average || is_extreme || may_cover_all) && self.spared != Some(row.line) {
            self.possible_summary = Some((row.line, self.rows + 1));
        } else if label.is_plain || label.is_whole {
            let sums_before = self.sums.clone();
            self.heading =
                Some(Heading { line: row.line, place: self.rows + 1, figures, sums_before, is_plain: label.is_plain });
        }
        is_total
    }

    /// Whether the first or the last row is the sum of all the others in every column of amounts, whatever it is called.
    fn has_nameless_total(&self, kinds: &[Kind]) -> bool {
        let amounts: Vec<usize> =
            (0..kinds.len()).filter(|&at| matches!(kinds[at], Kind::Number { is_key: false, .. })).collect();
        let sums_rest = |row: &Vec<f64>| amounts.iter().all(|&at| agree(row[at], self.sums[at] - row[at]));
        self.wanted.is_none()
            && self.rows >= LEAST_ROWS_FOR_NAMELESS_TOTAL
            && !amounts.is_empty()
            && self.ends.iter().any(sums_rest)
    }

    pub fn finish(mut self, kinds: &[Kind], notes: &mut Notes) -> Fallible<Ending> {
        self.end_group();
        if let Some((line, _)) = self
            .on_figures
            .filter(|(_, before)| self.spared.is_none() && self.dropped.count == 1 && *before < self.rows)
        {
            return Ok(Ending::Spare(line));
        }
        if let Some((line, _)) = self.possible_summary.filter(|(_, place)| *place == self.rows) {
            self.kept_in_doubt.add(line);
        }
        let sums_rest = |figures: &[Option<f64>]| {
            figures.iter().zip(&self.sums).any(|(figure, sum)| figure.is_some_and(|figure| agree(figure, sum - figure)))
        };
        let leads = self
            .first
            .as_ref()
            .is_some_and(|(_, figures, label)| sums_rest(figures) && (label.is_plain || self.rows > 2));
        let first = self.first.as_ref().filter(|(.., label)| label.is_plain || leads).map(|(line, ..)| *line);
        let last = self.latest.filter(|(_, position)| *position == self.rows).map(|(line, _)| line);
        let suspect = if leads { last } else { first.or(last) };
        if self.rows > 1
            && let Some(line) = suspect
        {
            let question = sentence!("row {} is called a total, but is not the sum of the other rows", line);
            return Err(Fault::Ambiguous(Ambiguity { question, option: "total_rows", values: ["drop", "keep"] }));
        }
        // A named total that agrees with all the other rows shows that none of them is one.
        if !leads && self.dropped.count == 0 && self.has_nameless_total(kinds) {
            let text = sentence!(
                "its first or last row is the sum of all the others, so it may be a total that is counted twice"
            );
            notes.push(super::notes::doubt(text));
        }
        let is_named = self.first.as_ref().is_some_and(|(.., label)| label.says_total())
            || self.rows > LEAST_ROWS_FOR_NAMELESS_TOTAL;
        match (first, leads) {
            (Some(line), true) if is_named => self.dropped.add(line),
            (Some(line), true) => self.dropped_in_doubt.add(line),
            (Some(line), false) => self.kept.add(line),
            (None, _) => {}
        }
        notes
            .extend(self.dropped.note(sentence!(
                "left out as totals, so that nothing is counted twice (--total-rows keep keeps them)"
            )));
        notes.extend(
            self.dropped_in_doubt.doubt(sentence!(
                "left out as totals, though their names do not say so (--total-rows keep keeps them)"
            )),
        );
        let kept = sentence!("called a total, but kept as data (--total-rows drop leaves them out)");
        notes.extend(self.kept.note(kept.clone()));
        notes.extend(self.kept_in_doubt.doubt(kept));
        self.headings.extend(leads.then_some(1));
        Ok(Ending::Done(self.headings))
    }
}
