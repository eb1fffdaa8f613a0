use sqlmend_catalog::{Rows, Value};
use sqlmend_sql::{DefinedAnswer, Edit, Remedy, Span, StoredText, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The question asks for defined metrics and nothing else, and the query gives other numbers than the definitions do.
    ///
    /// Both queries are run. The difference is proved, because every word of the question was accounted for, so the defined
    /// query is the fix. Rounding, percentages, the order and names of columns, and groups with no rows make no difference.
    /// A rolling period such as "the last 30 days" has no agreed first day, so there the defined query is only offered.
    ///
    /// A question that adds other words, such as "including tax", is not that metric, and this rule leaves it alone.
    name: "metric-definition", when: Answered, permits: Everything, check: check
};

const NOISE: f64 = 1e-9;
/// A number with fewer than two decimals counts as rounded only if it is this near.
const COARSE_ROUNDING: f64 = 0.02;
/// Engines that round quotients keep at least four places.
const MOST_DECIMALS: i32 = 10;

#[derive(PartialEq)]
pub(crate) enum Agreement {
    /// A column for each metric holds its numbers, and no others.
    Same,
    /// The numbers are there, but laid out in another way.
    Shown,
    /// A metric, its defined number, and what the query has in its place.
    Differs(String, Option<f64>, Option<f64>),
}

fn is_rounding_of(shown: f64, exact: f64) -> bool {
    let gap = (shown - exact).abs();
    let is_rounded_to = |decimals: i32| {
        let scale = 10_f64.powi(decimals);
        let has_no_more_digits = ((shown * scale).round() - shown * scale).abs() <= NOISE * (shown * scale).abs();
        has_no_more_digits && gap * scale <= 0.5 + 1e-6 && (decimals >= 2 || gap <= COARSE_ROUNDING * exact.abs())
    };
    gap <= NOISE * exact.abs() || (0..=MOST_DECIMALS).any(is_rounded_to)
}

/// In order, without the zeros that an empty group may or may not have.
fn numbers<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<f64> {
    let mut numbers: Vec<f64> = values.filter_map(Value::as_f64).filter(|number| *number != 0.0).collect();
    numbers.sort_by(f64::total_cmp);
    numbers
}

/// The first defined number that is not among those shown.
fn first_absent(defined: &[f64], shown: &[f64], scale: f64) -> Option<f64> {
    let mut rest = shown.iter();
    // One that is rounded to 0 is left out with the zeros.
    let mut wanted =
        defined.iter().copied().filter(|exact| (exact * scale).abs() >= 0.005 || defined.len() <= shown.len());
    wanted.find(|exact| !rest.any(|&number| is_rounding_of(number, exact * scale)))
}

fn agreement_on(name: &str, columns: &[usize], defined: &Rows, rows: &Rows) -> Agreement {
    let own_columns: Vec<Vec<f64>> = (0..rows.columns.len()).map(|column| numbers(rows.column(column))).collect();
    let all_cells = numbers(rows.rows.iter().flatten());
    let mut is_shown = false;
    for &column in columns {
        let wanted = numbers(defined.column(column));
        let is_fraction = defined.columns[column].unit.as_deref() == Some("percent")
            || wanted.iter().all(|number| number.abs() <= 1.0);
        let is_among = |shown: &[f64]| {
            first_absent(&wanted, shown, 1.0).is_none()
                || (is_fraction && first_absent(&wanted, shown, 100.0).is_none())
        };
        if wanted.is_empty() && column != columns[0] {
            continue;
        }
        let holds_only_numbers =
            |index: usize| rows.column(index).all(|value| value.is_null() || value.as_f64().is_some());
        if own_columns
            .iter()
            .enumerate()
            .any(|(index, own)| own.len() <= wanted.len() && is_among(own) && holds_only_numbers(index))
        {
            return Agreement::Same;
        }
        is_shown |= !wanted.is_empty() && is_among(&all_cells) && rows.rows.len() <= defined.rows.len() + 1;
    }
    if is_shown {
        return Agreement::Shown;
    }
    let wanted = numbers(defined.column(columns[0]));
    let absent = first_absent(&wanted, &all_cells, 1.0);
    let distance = |number: &f64| (number - absent.unwrap_or_default()).abs();
    let strays = own_columns
        .last()
        .into_iter()
        .flatten()
        .copied()
        .filter(|&number| wanted.iter().all(|&exact| !is_rounding_of(number, exact)));
    Agreement::Differs(name.to_owned(), absent, strays.min_by(|a, b| distance(a).total_cmp(&distance(b))))
}

/// `None` if there is nothing to compare, or either result is capped.
pub(crate) fn agreement(defined: Option<&DefinedAnswer>, rows: Option<&Rows>) -> Option<Agreement> {
    let (defined, rows) = defined.zip(rows)?;
    if defined.rows.truncated || rows.truncated {
        return None;
    }
    let mut overall = Agreement::Same;
    for (name, columns) in &defined.metrics {
        match agreement_on(name, columns, &defined.rows, rows) {
            Agreement::Same => {}
            Agreement::Shown => overall = Agreement::Shown,
            differs => return Some(differs),
        }
    }
    Some(overall)
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let Some((defined, rows)) = inspection.intent.defined.as_ref().zip(inspection.rows) else { return Vec::new() };
    let Some(Agreement::Differs(name, wanted, shown)) = agreement(Some(defined), Some(rows)) else { return Vec::new() };
    let told = |number: Option<f64>| {
        let rounded =
            number.map(|number| format!("{number:.6}").trim_end_matches('0').trim_end_matches('.').to_owned());
        StoredText::new(rounded.unwrap_or("nothing".into()))
    };
    let evidence = if rows.rows.len() == defined.rows.rows.len() {
        sentence!("the definition gives {}, and this query {}", told(wanted), told(shown))
    } else {
        sentence!("the definition gives {} rows, and this query {}", defined.rows.rows.len(), rows.rows.len())
    };
    let whole = Edit::replace(Span::new(0, inspection.sql.len()), &defined.sql);
    let finding = inspection
        .warning(Span::default(), sentence!("this is not {} as the business defines it", name))
        .with_evidence(evidence)
        .with_remedy(Remedy::certain(sentence!("compute {} as defined", name), [whole]).restructuring());
    vec![finding.into_choice_if(defined.has_loose_period)]
}
