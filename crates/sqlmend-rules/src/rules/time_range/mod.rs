mod coverage;

use sqlmend_catalog::ColumnId;
use sqlmend_sql::Sentence;
use sqlmend_sql::dates::TIME_WORDS;
use sqlmend_sql::ids::Slot;
use sqlmend_sql::node::{Comparison, Op};
use sqlmend_sql::spelling::stems;
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Fit, Period, Remedy, Span, Violation, dates, is_snapshot_date, sentence};

use self::coverage::{Range, witnesses};
use super::Rule;
use crate::inspect::{Inspection, Observed};

pub(super) const RULE: Rule = rule! {
    /// The question names a period, such as "last month" or "上季度", and the query's range is another one, or is missing.
    ///
    /// The engine evaluates the query's conditions at the period's edges, so any correct spelling passes. A lone wrong range
    /// is replaced, unless it lies within the period. A missing one is added if the semantic file says which column dates the rows.
    /// A snapshot table may be read on any date within the period.
    ///
    /// It is probable, because a question may name more dates than the one that was read.
    name: "time-range", when: Prepared, permits: Everything, check: check
};

/// With these, a query may rightly read more than the period that is named.
const COMPARES: &str = "compare|compared|comparison|versus|vs|than|growth|grow|grew|change|changed|increase|decrease|rise|rose|\
    fall|fell|share|percent|percentage|not|no|never|first|比|增长|变化|下降|上升|占|没|未|首";

/// With these, the period's edges may rightly be some hours off.
const NAMES_A_ZONE: &str = "utc|gmt|time zone|timezone|时区";

fn ranges<'a>(inspection: &Inspection<'a>) -> Vec<Range<'a>> {
    let mut ranges: Vec<Range> = Vec::new();
    for (select, _) in inspection.tree.all_selects() {
        for (_, node) in
            inspection.tree.conditions(select).filter(|(_, node)| !matches!(node.bare().op, Op::IsNull { .. }))
        {
            let Some(slot) = node.slots().next().filter(|&first| node.slots().all(|slot| slot == first)) else {
                continue;
            };
            let Some(column) = inspection
                .tree
                .field(slot)
                .base
                .filter(|&column| sqlmend_sql::dates::may_hold_dates(inspection.catalog.column(column)))
            else {
                continue;
            };
            match ranges.iter_mut().find(|range| (range.select, range.slot) == (select, slot)) {
                Some(range) => range.conditions.push(node),
                None => ranges.push(Range { select, slot, column, conditions: vec![node] }),
            }
        }
    }
    ranges
}

fn told(period: &Period) -> Sentence {
    sentence!("\"{}\" is from {} up to, but not including, {}", period.phrase, period.start, period.end)
}

/// What the range gets wrong about the period, under every accepted reading of it.
fn mistake(
    inspection: &Inspection,
    range: &Range,
    period: &Period,
    fit: Fit,
    may_be_wider: bool,
) -> Observed<Option<(String, bool)>> {
    let may_be_narrower = is_snapshot_date(inspection.catalog, range.column);
    let test = |start, end, slack| {
        let mut moments = witnesses(start, end, slack, inspection.intent.today);
        moments.retain(|(_, belongs)| if *belongs { !may_be_narrower } else { !may_be_wider });
        if moments.is_empty() {
            return Observed::Known(None);
        }
        range.mistake(inspection, &moments)
    };
    match fit {
        Fit::Rolling(start, end) => {
            let rolling = test(period.start, period.end, 1);
            let whole = test(start, end, 0);
            whole.and_then(|whole| rolling.map(|rolling| whole.and(rolling)))
        }
        _ => test(period.start, period.end, inspection.question.says(NAMES_A_ZONE).into()),
    }
}

fn mistake_outside(inspection: &Inspection, range: &Range, period: &Period) -> Observed<Option<(String, bool)>> {
    let mut moments = witnesses(period.start, period.end, 0, inspection.intent.today);
    moments.retain(|(_, belongs)| !belongs);
    range.mistake(inspection, &moments)
}

/// Each part of a metric such as `{revenue} - {refunds}` must keep to the period by its own time column.
fn unlimited_parts(inspection: &Inspection, ranges: &[Range], period: &Period) -> Vec<Violation> {
    let times = &inspection.intent.metric_times;
    let is_derived = inspection.intent.names_derived_metric;
    let is_unlimited = |time: &&ColumnId| {
        inspection.tree.sources.iter().any(|source| source.table() == Some(time.table))
            && !inspection.nodes.iter().any(|(_, _, node)| {
                inspection.tree.base(node).is_some_and(|column| {
                    column.table == time.table && sqlmend_sql::dates::may_hold_dates(inspection.catalog.column(column))
                })
            })
    };
    let finding = |time: &ColumnId| {
        let message =
            sentence!("{} is read for all time, but {}", inspection.catalog.table(time.table).name, told(period));
        inspection
            .warning(Span::default(), message)
            .with_hint(sentence!(
                "total it by itself, with {}",
                period.condition(&inspection.catalog.sql_column(*time))
            ))
            .leaving_period(true)
    };
    times
        .iter()
        .filter(|_| is_derived && ranges.iter().any(|range| times.contains(&range.column)))
        .filter(is_unlimited)
        .map(finding)
        .collect()
}

/// The column that the metric is dated by, if the range is on another of the same table.
fn proper_slot(inspection: &Inspection, range: &Range) -> Option<Slot> {
    if inspection.intent.metric_times.is_empty() || !inspection.intent.is_read_whole {
        return None;
    }
    // "Orders paid last month" has chosen `paid_at`.
    let is_asked = |word: &String| !TIME_WORDS.contains(&word.as_str()) && inspection.question.stems().contains(word);
    let times = Some(&inspection.intent.metric_times)?;
    if stems(&inspection.catalog.column(range.column).name).iter().any(is_asked) {
        return None;
    }
    let proper = times.iter().find(|time| time.table == range.column.table && !times.contains(&range.column))?;
    inspection.tree.stored(range.slot).map(|_| Slot { position: proper.position, ..range.slot })
}

fn replacement(inspection: &Inspection, range: &Range, period: &Period) -> Option<Remedy> {
    let condition = period.condition(&inspection.spelt(proper_slot(inspection, range).unwrap_or(range.slot)));
    let clause =
        inspection.tree.select(range.select).filter.as_ref().filter(|clause| clause.span.contains(range.span()))?;
    let kept = clause.conjuncts().into_iter().filter(|part| range.conditions.iter().all(|old| old.span != part.span));
    let mut parts: Vec<String> = kept.map(|part| inspection.editor().conjunction(&[part])).collect();
    parts.push(condition.clone());
    Some(Remedy::likely(
        sentence!("read \"{}\" as {}", period.phrase, condition),
        [Edit::replace(clause.span, parts.join(" AND "))],
    ))
}

fn missing(inspection: &Inspection, period: &Period) -> Option<Violation> {
    let tests_time = inspection.nodes.iter().any(|&(_, clause, node)| {
        let is_condition = matches!(clause, Clause::Where | Clause::Having | Clause::On)
            || node.comparison().is_some()
            || matches!(node.op, Op::Between { .. });
        let is_timely = |column: &ColumnId| {
            let name = &inspection.catalog.column(*column).name;
            (is_condition && sqlmend_sql::dates::may_hold_dates(inspection.catalog.column(*column)))
                || stems(name).iter().any(|word| ["last", "previous", "ytd", "current"].contains(&word.as_str()))
        };
        inspection.tree.lineage(node).iter().any(is_timely)
    });
    let slots = inspection.tree.all_sources().flat_map(|(source, _)| inspection.slots_of(source));
    let columns: Vec<(Slot, ColumnId)> = slots.filter_map(|slot| Some((slot, inspection.tree.stored(slot)?))).collect();
    let among =
        |wanted: &[ColumnId]| columns.iter().copied().filter(|(_, column)| wanted.contains(column)).collect::<Vec<_>>();
    let mut defined = among(&inspection.intent.metric_times);
    // "How many customers do we have today?" asks for the present state.
    let is_present = period.start == inspection.intent.today && defined.is_empty();
    if defined.is_empty() {
        defined = among(&inspection.intent.usual_times);
    }
    let holds_dates = |&(_, column): &(Slot, ColumnId)| {
        inspection.catalog.column(column).ty.is_dated()
            || (sqlmend_sql::dates::may_hold_dates(inspection.catalog.column(column))
                && Range::pattern(inspection, column).known().is_some())
    };
    if tests_time || is_present || (defined.is_empty() && !columns.iter().any(holds_dates)) {
        return None;
    }
    let fix = match defined[..] {
        [(_, column)] if is_snapshot_date(inspection.catalog, column) => {
            Remedy::hint(sentence!("keep the last date that is >= '{}' and < '{}'", period.start, period.end))
        }
        [(slot, column)]
            if !inspection.question.says(COMPARES) && Range::pattern(inspection, column).known().is_some() =>
        {
            let condition = period.condition(&inspection.spelt(slot));
            let edits = inspection.editor().add_condition(inspection.tree.source(slot.source).select, &condition);
            Remedy::likely(sentence!("read \"{}\" as {}", period.phrase, condition), edits)
        }
        _ => Remedy::hint(sentence!("keep the rows' time column >= '{}' and < '{}'", period.start, period.end)),
    };
    let message = sentence!("the query covers all time, but {}", told(period));
    Some(inspection.warning(Span::default(), message).with_remedy(fix).leaving_period(true))
}

fn has_only_an_end(range: &Range) -> bool {
    range.conditions.iter().all(|condition| match condition.bare().comparison() {
        Some((left, Comparison::Less | Comparison::LessOrEqual, _)) => left.slots().next().is_some(),
        Some((_, Comparison::Greater | Comparison::GreaterOrEqual, right)) => right.slots().next().is_some(),
        _ => false,
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let all = &inspection.intent.periods;
    let periods: Vec<&(Period, Fit)> = all.iter().filter(|(_, fit)| *fit != Fit::Landmark).collect();
    let Some((first, _)) = periods.first() else { return Vec::new() };
    let ranges = ranges(inspection);
    if ranges.is_empty() {
        return Vec::from_iter(missing(inspection, first));
    }
    let may_be_wider = all.len() > 1 || inspection.question.says(COMPARES);
    let finding = |(period, fit): &(Period, Fit)| {
        let mut faults = Vec::new();
        let outcomes: Vec<_> =
            ranges.iter().map(|range| (range, mistake(inspection, range, period, *fit, may_be_wider))).collect();
        for (range, outcome) in outcomes {
            let wrong_moment = outcome.known()?;
            let leaves_period = wrong_moment.is_some();
            let leaves_out = matches!(wrong_moment, Some((_, true)));
            let what = match (wrong_moment, proper_slot(inspection, range)) {
                (Some((moment, true)), _) => sentence!("leaves out {}, but {}", moment, told(period)),
                (Some((moment, false)), _) => sentence!("takes in {}, but {}", moment, told(period)),
                (None, Some(proper)) => {
                    sentence!(
                        "is on {}, but the metric is dated by {}",
                        inspection.spelt(range.slot),
                        inspection.spelt(proper)
                    )
                }
                (None, None) => return None,
            };
            faults.push((range, what, leaves_period, leaves_out));
        }
        let (range, what, leaves_period, leaves_out) = faults.first()?;
        // Another date in the question may be what this range is for.
        let has_other_date = inspection
            .question
            .text
            .replace(&period.phrase, "")
            .split(|c: char| !c.is_ascii_digit())
            .any(|digits| digits.len() == 4);
        // A range within the period may be a part of it that the question names in words that we cannot read.
        let literals = range
            .conditions
            .iter()
            .flat_map(|node| node.walk())
            .filter_map(|node| dates::read(node.text()?)?.readings.pop());
        let is_within = *leaves_out
            && { literals }.any(|day| period.start < day && day < period.end)
            && mistake_outside(inspection, range, period).known().is_none_or(|mistake| mistake.is_none());
        let is_snapshot = is_snapshot_date(inspection.catalog, range.column);
        // "Overdue last month" may rightly be about everything up to some date.
        if !is_snapshot && has_only_an_end(range) && !inspection.intent.is_read_whole {
            let message = sentence!("this range has no start, so it {}", what);
            let offered = replacement(inspection, range, period).map(Remedy::only_offered);
            return Some(
                Violation { remedy: offered, ..inspection.note(range.span(), message) }.leaving_period(*leaves_period),
            );
        }
        if inspection.question.says("not including|excluding|exclusive of|except|apart from|不含|不包括") {
            // What the question leaves out may be a part of the period.
            return Some(
                inspection.note(range.span(), sentence!("this range {}", what)).leaving_period(*leaves_period),
            );
        }
        let is_lone = faults.len() == 1 && !may_be_wider && !has_other_date && !is_within && !is_snapshot;
        let hint = || {
            if is_snapshot {
                return Remedy::hint(sentence!(
                    "keep the last date that is >= '{}' and < '{}'",
                    period.start,
                    period.end
                ));
            }
            Remedy::hint(sentence!(
                "use {}",
                period.condition(&inspection.spelt(proper_slot(inspection, range).unwrap_or(range.slot)))
            ))
        };
        let fix = if is_lone { replacement(inspection, range, period).unwrap_or_else(hint) } else { hint() };
        Some(
            inspection
                .warning(range.span(), sentence!("this range {}", what))
                .with_remedy(fix)
                .leaving_period(*leaves_period),
        )
    };
    periods.iter().copied().filter_map(finding).chain(unlimited_parts(inspection, &ranges, first)).collect()
}
