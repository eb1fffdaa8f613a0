//! `stats`.

use sqlmend_core::Value;
use sqlmend_eval::{Stats, Tally, trails};
use sqlmend_store::Selection;

use crate::exit::{Exit, Outcome};
use crate::options::Format;
use crate::output::{self, text};
use crate::setup::Setup;

const ADVICE_SHOWN: usize = 3;

fn row(by: &str, key: &str, tally: &Tally) -> Vec<Value> {
    let count = |count: usize| Value::Integer(count as i64);
    let percent = |share: f64| Value::Decimal(format!("{share:.1}"));
    let success = tally.success_rate().map_or(Value::Text(String::new()), percent);
    vec![
        Value::Text(by.into()),
        Value::Text(key.into()),
        count(tally.requests),
        count(tally.triggered),
        percent(tally.trigger_rate()),
        success,
        count(tally.marked_wrong),
        count(tally.unanswerable),
        count(tally.unclear),
    ]
}

pub async fn run(setup: &Setup, since: &str) -> Outcome {
    let source =
        if setup.options.db.is_some() || setup.options.demo { Some(setup.target()?.source_name()?) } else { None };
    let mut stats = Stats::default();
    trails(&setup.store(), Selection { source, ..Selection::default() }, super::history::cutoff(since)?, |trail| {
        (stats.add(trail), true).1
    })
    .await?;
    let groups =
        [("day", &stats.by_day), ("class", &stats.by_class), ("rule", &stats.by_rule), ("table", &stats.by_table)];
    let mut rows = vec![row("all", "", &stats.total)];
    rows.extend(groups.into_iter().flat_map(|(by, group)| group.iter().map(move |(key, tally)| row(by, key, tally))));
    match setup.format() {
        Format::Json => return Ok(output::print_json(&stats).map(|()| Exit::Success)?),
        Format::Table if stats.total.requests == 0 => output::print("The history has no questions in that time.\n")?,
        format => output::print_rows(
            format,
            &["by", "", "requests", "needed repair", "% needed", "% mended", "marked wrong", "unanswerable", "unclear"],
            &rows,
        )?,
    }
    for (advice, count) in stats.ranked_advice().into_iter().take(ADVICE_SHOWN) {
        text::tell(text::STRONG, &format!("behind {count} of {}", stats.total.triggered), advice);
    }
    Ok(Exit::Success)
}
