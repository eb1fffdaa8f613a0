use sqlmend_catalog::{ColumnId, Type, Value};
use sqlmend_sql::comparisons::Test;
use sqlmend_sql::dates::{self, ISO, Spelt};
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::{Edit, Remedy, Sentence, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;
use crate::inspect::filters::Filter;

pub(super) const RULE: Rule = rule! {
    /// A date is spelt differently from how the column stores dates.
    ///
    /// Dates kept as text compare as text, so `'2024-3-5'` neither equals nor sorts with `'2024-03-05'`. The literal is
    /// respelt, unless day and month could be either way round. This also covers a day that the calendar lacks, and SQLite's
    /// date functions, which give text, and give NULL for anything but year-month-day.
    ///
    /// Only the same day in the stored spelling is proved. A date that has two readings is not.
    name: "date-format", when: Parsed, check: check
};

/// One stored value, with how it spells its date.
fn stored<'a>(inspection: &Inspection<'a>, column: ColumnId) -> Option<(&'a Value, Option<Spelt<'a>>)> {
    let name = inspection.data().column_sql(column);
    let rows = inspection.data().search_column(column, &name, &format!("WHERE {name} IS NOT NULL LIMIT 20")).known()?;
    let spelt =
        |value: &'a Value| Some((value, dates::read(value.as_text()?).filter(|spelt| !spelt.readings.is_empty())?));
    let dated: Vec<_> = rows.column(0).filter_map(spelt).collect();
    // A format sorts only if every value keeps to it.
    let odd_one = dated.iter().find(|(_, spelt)| spelt.sortable.is_none()).or(dated.first());
    odd_one.map(|(value, spelt)| (*value, Some(spelt.clone()))).or_else(|| Some((rows.first()?, None)))
}

fn respelt(inspection: &Inspection, filter: &Filter, message: Sentence, text: &str) -> Violation {
    let literal = inspection.dialect.string(text);
    let fix = Remedy::certain(
        sentence!("write {} for {}", literal, inspection.text(filter.literal)),
        [Edit::replace(filter.literal.span, literal)],
    );
    inspection.fault(filter.literal.span, message).with_remedy(fix)
}

fn literal(inspection: &Inspection, filter: &Filter) -> Option<Violation> {
    let text = filter.literal.text()?;
    let span = filter.literal.span;
    let subject = filter.subject;
    let written = dates::read(if filter.is_like() { text.trim_end_matches('%') } else { text })?;
    let as_text =
        if inspection.dialect.facts().stores_dates_as_text || subject.ty == Type::Text { filter.column } else { None };
    let (example, pattern, stored_time) = match as_text.map(|column| stored(inspection, column)) {
        Some(Some((example, Some(spelt)))) => (Some(example), spelt.sortable, spelt.time),
        Some(Some((example @ Value::Integer(10_000_101..=29_991_231), None))) if written.sortable != Some("%Y%m%d") => {
            if written.readings.len() != 1 {
                return None;
            }
            let own = written.readings.first()?.strftime("%Y%m%d").to_string();
            let finding = inspection.warning(
                span,
                sentence!(
                    "{} holds dates as numbers, so comparing it with text ignores the date",
                    inspection.quote(subject.span)
                ),
            );
            return Some(
                finding
                    .with_evidence(sentence!("it holds {}", example))
                    .with_remedy(Remedy::certain(sentence!("write {} for {}", own, text), [Edit::replace(span, own)])),
            );
        }
        Some(Some((example @ Value::Integer(number), None))) if *number > 100_000_000 => {
            let finding = inspection.warning(
                span,
                sentence!(
                    "{} holds numbers, not dates as text, so this comparison ignores the date",
                    inspection.quote(subject.span)
                ),
            );
            return Some(
                finding
                    .with_evidence(sentence!("it holds {}", example))
                    .with_hint(sentence!("convert the date to Unix time")),
            );
        }
        None if subject.ty.is_dated() => (None, Some(ISO), written.time),
        _ => return None,
    };
    let message = sentence!(
        "{} is not how {} spells dates, so they do not compare as dates",
        inspection.text(filter.literal),
        inspection.quote(subject.span)
    );
    let finding = match (&written.readings[..], pattern) {
        ([], _) => {
            inspection.fault(span, sentence!("{} is not a day of the calendar", inspection.text(filter.literal)))
        }
        (_, None) if filter.is_ordering() || written.sortable.is_some() => {
            let message = sentence!(
                "{} holds dates as text in a form that does not sort, so this comparison is not by date",
                inspection.quote(subject.span)
            );
            inspection
                .warning(span, message)
                .with_hint(sentence!("rebuild the stored text as year-month-day before comparing"))
        }
        // These engines read a literal that starts with the year as a date, however it is punctuated.
        (_, None) => return None,
        _ if example.is_none()
            && !inspection.dialect.facts().stores_dates_as_text
            && text.starts_with(|c: char| c.is_ascii_digit())
            && text.get(..4)?.parse::<u16>().is_ok()
            && text.is_ascii() =>
        {
            return None;
        }
        ([date], Some(pattern)) => {
            let is_midnight = written.time.chars().skip(1).all(|c| "0:.".contains(c));
            let time = match (written.time.get(1..), stored_time.get(..1)) {
                (Some(time), Some(separator)) => format!("{separator}{time}"),
                (Some(_), None) if is_midnight && filter.test != Test::Compare(Comparison::LessOrEqual) => {
                    String::new()
                }
                _ => written.time.to_owned(),
            };
            let wildcards = &text[text.trim_end_matches('%').len()..];
            let own = format!("{}{time}{wildcards}", date.strftime(pattern));
            if own == text {
                return None;
            }
            respelt(inspection, filter, message, &own)
        }
        ([first, second, ..], _) => inspection.fault(span, message).with_hint(sentence!(
            "it could be {} or {}; write the one that is meant, year first",
            first,
            second
        )),
    };
    Some(Violation {
        evidence: example.map(|value| sentence!("it holds {}", inspection.data().examples(&[value], 1))),
        ..finding
    })
}

/// `strftime('%m', day) = 3` compares the text '03' with a number.
fn formatted_part(inspection: &Inspection, filter: &Filter) -> Option<Violation> {
    if !filter.subject.calls(&["strftime"]) || filter.is_like() {
        return None;
    }
    let format = filter.subject.arguments().first()?.text()?;
    let width = [("%Y", 4), ("%m", 2), ("%d", 2), ("%H", 2), ("%w", 1), ("%Y%m", 6)]
        .iter()
        .find(|(known, _)| *known == format)?
        .1;
    let number: u32 = filter.literal.text().unwrap_or(inspection.text(filter.literal)).parse().ok()?;
    let own = format!("{number:0width$}");
    let message =
        sentence!("strftime gives text such as '{}', which never equals {}", own, inspection.text(filter.literal));
    (filter.literal.text() != Some(&own)).then(|| respelt(inspection, filter, message, &own))
}

fn unreadable_argument(inspection: &Inspection, call: &Node) -> Option<Violation> {
    let position = usize::from(call.calls(&["strftime"]));
    let argument = call.arguments().get(position)?;
    if !call.calls(&["strftime", "date", "datetime", "julianday"]) {
        return None;
    }
    let (example, spelt) = stored(inspection, inspection.tree.base(argument)?)?;
    let is_unix_time = example.as_f64().is_some_and(|number| number > 1e8);
    let readable = match (example, spelt) {
        (Value::Text(_), Some(spelt)) => spelt.sortable == Some(ISO),
        (Value::Text(text), None) => text.contains(':') || text.is_empty(),
        _ => {
            call.arguments().len() > position + 1 || example.as_f64().is_some_and(|number| (1e6..1e7).contains(&number))
        }
    };
    let message = sentence!(
        "SQLite's date functions read only year-month-day, which {} does not hold",
        inspection.quote(argument.span)
    );
    let fix = is_unix_time.then(|| {
        Remedy::likely(sentence!("read the numbers as Unix time"), [Edit::insert(argument.span.end, ", 'unixepoch'")])
    });
    (!readable).then(|| {
        inspection
            .warning(call.span, message)
            .with_evidence(sentence!("it holds {}", inspection.data().examples(&[example], 1)))
            .with_remedy(fix)
    })
}

/// `datetime()` puts a space before the time, and as text that sorts before the `T` of a stored one.
fn other_separator(inspection: &Inspection, node: &Node) -> Option<Violation> {
    let gives_moment = |side: &Node| {
        side.bare().calls(&["datetime"]) || inspection.text(side).eq_ignore_ascii_case("current_timestamp")
    };
    if !matches!(node.op, Op::Compare(_) | Op::Between { .. }) || !node.children.iter().any(gives_moment) {
        return None;
    }
    let (subject, column) = node.children.iter().find_map(|side| Some((side, inspection.tree.base(side)?)))?;
    let (example, spelt) = stored(inspection, column)?;
    if !spelt?.time.starts_with('T') {
        return None;
    }
    let message = sentence!(
        "{} has a T before the time and datetime() a space, so they do not compare as times",
        inspection.quote(subject.span)
    );
    let edit = Edit::replace(subject.span, format!("datetime({})", inspection.text(subject)));
    let finding = inspection.warning_if_it_matters(
        node.span,
        message,
        Remedy::likely(sentence!("read both with datetime()"), [edit]),
    )?;
    Some(finding.with_evidence(sentence!("it holds {}", inspection.data().examples(&[example], 1))))
}

/// Sorting `12/31/2024` as text puts it after `01/02/2025`.
fn unsortable(inspection: &Inspection, node: &Node) -> Option<Violation> {
    let values = inspection
        .data()
        .values(if node.ty == Type::Text && inspection.rows.is_some() {
            inspection.tree.base(node)?
        } else {
            return None;
        })
        .known()?
        .list;
    let spelt: Vec<Spelt> = values
        .iter()
        .map(|value| dates::read(value.as_text()?).filter(|spelt| !spelt.readings.is_empty()))
        .collect::<Option<_>>()?;
    let message = sentence!(
        "{} holds dates as text in a form that does not sort, so this order is not by date",
        inspection.quote(node.span)
    );
    let finding = inspection
        .warning(node.span, message)
        .with_hint(sentence!("rebuild the stored text as year-month-day before sorting"));
    spelt
        .iter()
        .any(|spelt| spelt.sortable.is_none())
        .then(|| finding.with_evidence(sentence!("it holds {}", inspection.data().examples(&values, 2))))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings: Vec<Violation> =
        inspection.filters().iter().filter_map(|filter| literal(inspection, filter)).collect();
    findings.extend(inspection.ordered_values().filter_map(|node| unsortable(inspection, node)));
    if inspection.dialect.facts().stores_dates_as_text {
        findings.extend(inspection.filters().iter().filter_map(|filter| formatted_part(inspection, filter)));
        findings.extend(inspection.nodes.iter().filter_map(|(_, _, node)| unreadable_argument(inspection, node)));
        findings.extend(inspection.nodes.iter().filter_map(|(_, _, node)| other_separator(inspection, node)));
    }
    findings
}
