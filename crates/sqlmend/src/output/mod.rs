//! Answers, in each format. Results go to standard output, and what the format cannot hold to standard error.

pub mod reading;
pub mod table;
pub mod text;
pub mod trail;

use std::io::{self, Write};

use serde::Serialize;
use sqlmend_core::{Answer, Caveat, Status, Value};

use self::text::{BAD, CAUTION, FAINT, GOOD, fenced, markdown, plain, tell};
use self::trail::Place;
use crate::options::Format;

pub fn print(text: &str) -> io::Result<()> {
    anstream::stdout().write_all(text.as_bytes())
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

pub fn print_rows(format: Format, header: &[&str], rows: &[Vec<Value>]) -> io::Result<()> {
    match format {
        Format::Csv => table::write_csv(header, rows),
        Format::Markdown => print(&table::in_markdown(header, rows)),
        _ => print(&table::aligned(header, rows)),
    }
}

/// A status or a severity, as the JSON spells it.
fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|json| json.as_str().map(str::to_owned)).unwrap_or_default()
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// What is incomplete about an answer.
fn cautions(answer: &Answer) -> Vec<(&'static str, String)> {
    let mut cautions = Vec::new();
    for caveat in answer.caveats() {
        let text = match caveat {
            Caveat::Capped { rows } => format!(
                "only the first {} are shown; more exist. Raise --max-rows, or narrow the question",
                counted(rows, "row")
            ),
            Caveat::Unchecked(_) => caveat.text(),
            // The findings are shown whole, beside the query.
            Caveat::Warning(_) => continue,
        };
        cautions.push((caveat.label(), text));
    }
    cautions
}

fn why_not(answer: &Answer) -> Option<String> {
    let message = answer.message.as_ref()?;
    Some(match (answer.status, &answer.record) {
        (Status::AwaitingApproval, Some(record)) => format!("{message}. To run it: sqlmend history approve {record}"),
        (Status::NeedsClarification, Some(record)) => {
            format!("{message}. To choose: sqlmend history clarify {record} NUMBER")
        }
        _ => message.clone(),
    })
}

fn tell_why_not(answer: &Answer) {
    if let Some(message) = why_not(answer) {
        tell(BAD, &word(answer.status).replace('_', " "), &message);
    }
}

fn summary(answer: &Answer) -> String {
    let mut parts = vec![counted(answer.rows.len(), "row"), format!("{:.2} s", answer.elapsed_ms / 1_000.0)];
    parts.extend(
        answer.model.iter().map(|model| format!("{model}, {}", counted(answer.usage.model_calls as usize, "call"))),
    );
    if let Some(estimate) = &answer.estimate {
        parts.extend(estimate.cost.map(|cost| format!("estimated cost {cost:.0}")));
        parts.extend(
            (!estimate.full_scans.is_empty()).then(|| format!("full scan of {}", estimate.full_scans.join(", "))),
        );
    }
    parts.extend(answer.record.iter().map(|record| format!("record {record}")));
    parts.join(" · ")
}

fn header(answer: &Answer) -> Vec<&str> {
    answer.columns.iter().map(|column| column.name.as_str()).collect()
}

/// For a person to read: each metric with its own decimals, and a fraction as a percentage.
fn shown_rows(answer: &Answer) -> Vec<Vec<Value>> {
    let shown_row =
        |row: &Vec<Value>| row.iter().zip(&answer.columns).map(|(value, column)| column.shown(value)).collect();
    answer.rows.iter().map(shown_row).collect()
}

fn in_terminal(answer: &Answer) -> String {
    let sql = answer.sql.as_deref().unwrap_or_default();
    let mut text = String::new();
    if answer.attempts.len() > 1 {
        text += &trail::attempts(&answer.attempts, answer.final_attempt);
    }
    if !sql.is_empty() && (answer.status == Status::Answered || answer.attempts.len() == 1) {
        let label = if answer.attempts.len() > 1 {
            answer.final_attempt.map(|index| format!("{GOOD}Answer, from attempt {}{GOOD:#}\n", index + 1))
        } else {
            None
        };
        text += &format!("{}{}\n\n", label.unwrap_or_default(), plain(sql.trim()));
    }
    if answer.status == Status::Answered {
        text += &table::aligned(&header(answer), &shown_rows(answer));
    }
    text.extend(
        reading::lines(answer).iter().map(|(label, line)| format!("{FAINT}{label}:{FAINT:#} {}\n", plain(line))),
    );
    text += &trail::findings(&answer.findings, sql, None);
    text.extend(
        cautions(answer).iter().map(|(label, caution)| format!("{CAUTION}{label}:{CAUTION:#} {}\n", plain(caution))),
    );
    if answer.status == Status::Answered {
        text += &format!("{FAINT}{}{FAINT:#}\n", plain(&summary(answer)));
    }
    text
}

fn listed_in_markdown(answer: &Answer) -> String {
    let findings = answer.findings.iter().map(|finding| {
        let evidence = finding.evidence.as_ref().map(|evidence| format!(" ({evidence})")).unwrap_or_default();
        format!(
            "- **{}** `{}`: {}\n",
            word(finding.severity),
            finding.rule,
            markdown(&format!("{}{evidence}", finding.message))
        )
    });
    let others = reading::lines(answer)
        .into_iter()
        .chain(cautions(answer))
        .map(|(label, text)| (label.to_owned(), text))
        .chain(why_not(answer).map(|why| (word(answer.status), why)));
    findings.chain(others.map(|(label, text)| format!("- **{label}**: {}\n", markdown(&text)))).collect()
}

fn in_markdown(answer: &Answer) -> String {
    let mut text = answer.sql.as_deref().map(|sql| fenced("sql", sql)).unwrap_or_default();
    if answer.status == Status::Answered {
        text += &(table::in_markdown(&header(answer), &shown_rows(answer)) + "\n");
    }
    text += &listed_in_markdown(answer);
    if answer.attempts.len() > 1 {
        for (index, attempt) in answer.attempts.iter().enumerate() {
            text += &format!("\n{}\n\n", markdown(&trail::heading(index, attempt)));
            text += &match index.checked_sub(1) {
                Some(earlier) => fenced(
                    "diff",
                    &anstream::adapter::strip_str(&trail::diff(&answer.attempts[earlier].sql, &attempt.sql))
                        .to_string(),
                ),
                None => fenced("sql", &attempt.sql),
            };
            text.extend(attempt.error.iter().map(|error| format!("Failed: {}\n", markdown(&error.to_string()))));
        }
    }
    text
}

pub fn answer(answer: &Answer, format: Format) -> io::Result<()> {
    match format {
        Format::Json => print_json(answer)?,
        Format::Table => print(&in_terminal(answer))?,
        Format::Markdown => print(&in_markdown(answer))?,
        Format::Csv => {
            if answer.status == Status::Answered {
                table::write_csv(&header(answer), &answer.rows)?;
            }
            reading::lines(answer).iter().for_each(|(label, line)| tell(FAINT, label, line));
            anstream::eprint!("{}", trail::findings(&answer.findings, answer.sql.as_deref().unwrap_or_default(), None));
            cautions(answer).iter().for_each(|(label, caution)| tell(CAUTION, label, caution));
        }
    }
    tell_why_not(answer);
    Ok(())
}

/// What `check` found in one query. In CSV, the findings are the rows, which are given back to be printed together.
pub fn verdict(answer: &Answer, format: Format, place: Option<Place>) -> io::Result<Vec<Vec<Value>>> {
    let at = place.map(|place| format!("{}:{}", place.path, place.line)).unwrap_or_default();
    let is_clean = answer.status == Status::Answered && !answer.is_doubted();
    match format {
        Format::Json => print_json(answer)?,
        Format::Markdown if answer.findings.is_empty() && is_clean && answer.unchecked.is_empty() => {
            print(format!("{} No findings.\n", markdown(&at)).trim_start())?
        }
        Format::Markdown => print(format!("{}\n\n{}\n", markdown(&at), listed_in_markdown(answer)).trim_start())?,
        Format::Table => {
            print(&trail::findings(&answer.findings, answer.sql.as_deref().unwrap_or_default(), place))?;
            cautions(answer).iter().try_for_each(|(label, caution)| {
                print(&format!("{CAUTION}{label}:{CAUTION:#} {}\n", plain(caution)))
            })?;
            if is_clean {
                print(&format!(
                    "{GOOD}ok{GOOD:#}: no errors or warnings{}\n",
                    if at.is_empty() { at.clone() } else { format!(" in {}", plain(&at)) }
                ))?;
            }
        }
        Format::Csv => cautions(answer).iter().for_each(|(label, caution)| tell(CAUTION, label, caution)),
    }
    if !answer.findings.iter().any(|finding| finding.restates_error() && answer.attempts.len() == 1) {
        tell_why_not(answer);
    }
    let row = |finding: &sqlmend_core::Finding| {
        let fix = finding.fix.as_ref().map(|fix| fix.description.clone());
        [
            at.clone(),
            word(finding.severity),
            finding.rule.clone(),
            finding.message.clone(),
            finding.evidence.clone().unwrap_or_default(),
            fix.unwrap_or_default(),
        ]
        .map(Value::Text)
        .to_vec()
    };
    Ok(answer.findings.iter().map(row).collect())
}

pub const FINDING_COLUMNS: [&str; 6] = ["place", "severity", "rule", "message", "evidence", "fix"];
