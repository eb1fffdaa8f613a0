//! Answers, in each format. Results go to standard output, and what the format cannot hold to standard error.

mod annotations;
pub mod reading;
pub mod table;
pub mod text;
pub mod trail;
pub mod verdicts;

use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;
use std::io::{self, Write};

use serde::Serialize;
use sqlmend_core::{Answer, Caveat, Status, Value};

use self::text::{BAD, CAUTION, FAINT, GOOD, fenced, markdown, plain, tell};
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

/// What is incomplete about an answer.
fn cautions(answer: &Answer) -> Vec<(String, String)> {
    let language = answer.language();
    let mut cautions = Vec::new();
    for caveat in answer.caveats() {
        let text = match caveat {
            Caveat::Capped { rows } => sentence!(
                "only the first {} are shown; more exist. Raise --max-rows, or narrow the question",
                row_count(rows)
            )
            .in_language(language),
            Caveat::Unchecked(_) => caveat.text(language),
            // The findings are shown whole, beside the query.
            Caveat::Warning(_) => continue,
        };
        cautions.push((caveat.label(language), text));
    }
    cautions
}

fn row_count(count: usize) -> Sentence {
    if count == 1 { sentence!("1 row") } else { sentence!("{} rows", count) }
}

fn why_not(answer: &Answer) -> Option<String> {
    let message = answer.message.as_ref()?;
    let told = match (answer.status, &answer.record) {
        (Status::AwaitingApproval, Some(record)) => {
            sentence!("{}. To run it: sqlmend history approve {}", message, record)
        }
        (_, Some(record)) if answer.takes_free_answer() => {
            sentence!("{} To answer: sqlmend history clarify {} ANSWER", message, record)
        }
        (Status::NeedsClarification, Some(record)) => {
            sentence!("{}. To choose: sqlmend history clarify {} NUMBER", message, record)
        }
        _ => return Some(message.clone()),
    };
    Some(told.in_language(answer.language()))
}

fn tell_why_not(answer: &Answer) {
    if let Some(message) = why_not(answer) {
        let status = match answer.status {
            Status::Refused => sentence!("refused"),
            Status::NeedsClarification => sentence!("needs clarification"),
            Status::Unanswerable => sentence!("unanswerable"),
            Status::AwaitingApproval => sentence!("awaiting approval"),
            _ => sentence!("failed"),
        };
        tell(BAD, &status.in_language(answer.language()), &message);
    }
}

fn summary(answer: &Answer) -> String {
    let mut parts =
        vec![row_count(answer.rows.len()), sentence!("{} s", format!("{:.2}", answer.elapsed_ms / 1_000.0))];
    let calls = answer.usage.model_calls;
    if let Some(model) = &answer.model {
        parts.push(if calls == 1 { sentence!("{}, 1 call", model) } else { sentence!("{}, {} calls", model, calls) });
    }
    if let Some(estimate) = &answer.estimate {
        parts.extend(estimate.cost.map(|cost| sentence!("estimated cost {}", format!("{cost:.0}"))));
        parts.extend(
            (!estimate.full_scans.is_empty()).then(|| sentence!("full scan of {}", estimate.full_scans.join(", "))),
        );
    }
    parts.extend(answer.record.iter().map(|record| sentence!("record {}", record)));
    Sentence::joined(parts, Sentence::verbatim(" · ")).in_language(answer.language())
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
        text += &trail::attempts(&answer.attempts, answer.final_attempt, answer.language());
    }
    if !sql.is_empty() && (answer.status == Status::Answered || answer.attempts.len() == 1) {
        let label = if answer.attempts.len() > 1 {
            answer.final_attempt.map(|index| {
                format!(
                    "{GOOD}{}{GOOD:#}\n",
                    sentence!("Answer, from attempt {}", index + 1).in_language(answer.language())
                )
            })
        } else {
            None
        };
        text += &format!("{}{}\n\n", label.unwrap_or_default(), plain(sql.trim()));
    }
    if answer.status == Status::Answered {
        text += &table::aligned(&header(answer), &shown_rows(answer));
    }
    text.extend(reading::explanation(answer).iter().map(|line| plain(line) + "\n"));
    text.extend(
        reading::lines(answer).iter().map(|(label, line)| format!("{FAINT}{label}:{FAINT:#} {}\n", plain(line))),
    );
    text += &trail::findings(&answer.findings, sql, None, answer.language());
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
        .chain(why_not(answer).map(|why| (word(answer.status), why)));
    findings.chain(others.map(|(label, text)| format!("- **{label}**: {}\n", markdown(&text)))).collect()
}

fn in_markdown(answer: &Answer) -> String {
    let mut text = answer.sql.as_deref().map(|sql| fenced("sql", sql)).unwrap_or_default();
    if answer.status == Status::Answered {
        text += &(table::in_markdown(&header(answer), &shown_rows(answer)) + "\n");
    }
    if answer.explanation.is_some() {
        text += &fenced("text", &reading::explanation(answer).join("\n"));
    }
    text += &listed_in_markdown(answer);
    if answer.attempts.len() > 1 {
        for (index, attempt) in answer.attempts.iter().enumerate() {
            text += &format!("\n{}\n\n", markdown(&trail::heading(index, attempt, answer.language())));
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
        Format::Table | Format::Sarif | Format::Github => print(&in_terminal(answer))?,
        Format::Markdown => print(&in_markdown(answer))?,
        Format::Csv => {
            if answer.status == Status::Answered {
                table::write_csv(&header(answer), &answer.rows)?;
            }
            reading::explanation(answer).iter().for_each(|line| anstream::eprintln!("{}", plain(line)));
            reading::lines(answer).iter().for_each(|(label, line)| tell(FAINT, label, line));
            anstream::eprint!(
                "{}",
                trail::findings(&answer.findings, answer.sql.as_deref().unwrap_or_default(), None, answer.language())
            );
            cautions(answer).iter().for_each(|(label, caution)| tell(CAUTION, label, caution));
        }
    }
    tell_why_not(answer);
    Ok(())
}
