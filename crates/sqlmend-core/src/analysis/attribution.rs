//! Says in words what the steps of a breakdown show.

use super::change::Change;
use super::{Claim, Step};
use crate::{Period, Value};

const VALUES_NAMED: usize = 3;

/// One row of a step: a value of a dimension, or the total.
struct Movement {
    label: String,
    earlier: f64,
    later: f64,
    difference: f64,
}

/// With its thousands grouped, and no more decimals than it needs, up to four.
fn amount(number: f64) -> String {
    let digits = format!("{:.4}", number.abs());
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(5));
    let groups: Vec<&str> = whole.as_bytes().rchunks(3).rev().filter_map(|group| str::from_utf8(group).ok()).collect();
    format!(
        "{}{}{}",
        if number < -5e-5 { "-" } else { "" },
        groups.join(","),
        fraction.trim_end_matches('0').trim_end_matches('.')
    )
}

fn signed(number: f64) -> String {
    format!("{}{}", if number > 0.0 { "+" } else { "" }, amount(number))
}

/// `None` if the step has no rows of the shape that was planned, as after an edit.
fn movements(step: &Step) -> Option<Vec<Movement>> {
    let movement = |row: &Vec<Value>| {
        let [label @ .., earlier, later, difference] = &row[..] else { return None };
        let label = label
            .first()
            .map(|label| if label.is_null() { "(none)".into() } else { sqlmend_context::one_line(&label.to_string()) })
            .unwrap_or_default();
        Some(Movement { label, earlier: earlier.as_f64()?, later: later.as_f64()?, difference: difference.as_f64()? })
    };
    // An average has no value, and so no change, where one of the periods has no rows.
    let has_both = |row: &&Vec<Value>| !row.last().is_some_and(Value::is_null);
    if !step.has_rows() {
        return None;
    }
    step.answer.rows.iter().filter(has_both).map(movement).collect()
}

impl Change {
    fn say(&self, english: String, chinese: String, steps: &[usize]) -> Claim {
        let mut text = if self.in_chinese { chinese } else { english };
        text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        Claim { text, steps: steps.to_vec() }
    }

    fn overall(&self, total: &Movement) -> Claim {
        let days = |period: &Period| match period.end.yesterday().unwrap_or(period.end) {
            last if period.start.day() == 1 && last == period.start.last_of_month() => {
                period.start.strftime(if self.in_chinese { "%Y年%-m月" } else { "%B %Y" }).to_string()
            }
            last => format!("{} – {last}", period.start),
        };
        let [before, after] = self.periods.each_ref().map(days);
        let metric = &self.metric;
        let from = amount(total.earlier);
        let to = amount(total.later);
        let by = amount(total.difference.abs());
        let unit = self.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
        let percent = if total.earlier == 0.0 {
            String::new()
        } else {
            format!(" ({:+.1}%)", 100.0 * total.difference / total.earlier.abs())
        };
        let (moved, in_chinese) = if total.difference < 0.0 { ("fell", "下降") } else { ("rose", "上升") };
        let (open, open_in_chinese) = if self.is_unfinished {
            (" The later period is not over yet.", "后一期间尚未结束。")
        } else {
            ("", "")
        };
        match total.difference == 0.0 {
 true if total.later == 0.0 => self.say(format!("{metric} is 0, or has no rows, in both {before} and {after}."), format!("{metric}在 {before} 和 {after} 均为 0，或没有数据。"), &[1]),
            true => self.say(format!("{metric} was {to}{unit} in both {before} and {after}.{open}"), format!("{metric}在 {before} 和 {after} 均为 {to}{unit}。{open_in_chinese}"), &[1]),
            false => self.say(
                format!("{metric} {moved} by {by}{unit}{percent}: from {from} in {before} to {to} in {after}.{open}"),
                format!("{metric}{in_chinese}了 {by}{unit}{percent}：从 {before} 的 {from} 变为 {after} 的 {to}。{open_in_chinese}"),
                &[1],
            ),
        }
    }

    /// The largest contributions, then the rest, so that what is listed adds up to the whole.
    fn listing(&self, dimension: &str, step: usize, rows: &[Movement], total: &Movement, is_capped: bool) -> Claim {
        let named: Vec<String> =
            rows.iter().take(VALUES_NAMED).map(|row| format!("{} {}", row.label, signed(row.difference))).collect();
        let sum = |rows: &[Movement]| rows.iter().map(|row| row.difference).sum::<f64>();
        let gap = Some(total.difference - sum(rows)).filter(|gap| gap.abs() > 1e-4 + 1e-9 * total.earlier.abs());
        let unlisted = if is_capped { gap.unwrap_or(0.0) } else { 0.0 };
        let others = if rows.len() > VALUES_NAMED { Some(sum(&rows[VALUES_NAMED..]) + unlisted) } else { None };
        let [rest, rest_in_chinese] = [", all others", "，其余合计"]
            .map(|label| others.map(|rest| format!("{label} {}", signed(rest))).unwrap_or_default());
        let whole = signed(total.difference);
        let listed = named.join(", ");
        let listed_in_chinese = named.join("，");
        match if !is_capped { gap } else { None } {
            None => self.say(format!("By {dimension}: {listed}{rest}; together {whole}."), format!("按{dimension}：{listed_in_chinese}{rest_in_chinese}；总计 {whole}。"), &[step, 1]),
            Some(_) => self.say(
                format!("By {dimension}, each one's own change is: {listed}. These are not parts of the {whole}, because this metric does not add up across {dimension}."),
                format!("按{dimension}，各自的变化为：{listed_in_chinese}。该指标不能按{dimension}相加，因此它们不是 {whole} 的组成部分。"),
                &[step, 1],
            ),
        }
    }

    pub(super) fn claims(&self, steps: &[Step]) -> Vec<Claim> {
        let Some(total) = steps.first().and_then(movements).and_then(|mut rows| rows.pop()) else { return Vec::new() };
        let mut claims = vec![self.overall(&total)];
        let mut causes = Vec::new();
        if self.has_parts
            && let Some(parts) = steps.get(1).and_then(movements)
        {
            let listed: Vec<String> =
                parts.iter().map(|part| format!("{} {}", part.label, signed(part.difference))).collect();
            let english = listed.join(", ");
            let chinese = listed.join("，");
            let whole = signed(total.difference);
            claims.push(if self.parts_add_up {
                self.say(
                    format!("Its parts contributed: {english}; together {whole}."),
                    format!("各组成部分的贡献：{chinese}；总计 {whole}。"),
                    &[2, 1],
                )
            } else {
                self.say(format!("Its parts changed by: {english}."), format!("各组成部分的变化：{chinese}。"), &[2])
            });
        }
        for (dimension, (number, step)) in
            self.dimensions.iter().zip((1..).zip(steps).skip(1 + usize::from(self.has_parts)))
        {
            let Some(rows) = movements(step).filter(|rows| !rows.is_empty()) else { continue };
            claims.push(self.listing(dimension, number, &rows, &total, step.answer.truncated));
            let adds_up = step.answer.truncated
                || (rows.iter().map(|row| row.difference).sum::<f64>() - total.difference).abs()
                    <= 1e-4 + 1e-9 * total.earlier.abs();
            // A value stands out if it has more of the change than its size would give it.
            let excess = |row: &Movement| {
                let size = if total.earlier == 0.0 { 0.0 } else { (row.earlier / total.earlier).abs() };
                (row.difference / total.difference).min(1.0) - size
            };
            let best = rows
                .into_iter()
                .filter(|row| adds_up && row.difference / total.difference >= 0.3)
                .map(|row| (excess(&row), row));
            causes
                .extend(best.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(excess, row)| (excess, dimension, number, row)));
        }
        let cause = causes
            .into_iter()
            .filter(|(excess, ..)| total.difference != 0.0 && *excess > 0.1)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, dimension, number, Movement { label, earlier, later, difference })) = cause {
            let share = 100.0 * difference / total.difference;
            let from = amount(earlier);
            let to = amount(later);
            let by = signed(difference);
            let english = format!(
                "The {dimension} {label} moved most for its size: it went from {from} to {to}, which is {by}, or {share:.0}% of the change."
            );
            claims.insert(
                1,
                self.say(
                    english,
                    format!("相对其规模变化最大的是{dimension}“{label}”：从 {from} 变为 {to}，变化 {by}，占总变化的 {share:.0}%。"),
                    &[number, 1],
                ),
            );
        }
        claims
    }
}
