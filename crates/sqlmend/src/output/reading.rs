//! How a question was read: its basis, its definitions, its periods, and what a follow-up changed.

use sqlmend_core::{Answer, Choice, Definition, Language, Period};
use sqlmend_sql::{Sentence, sentence};

/// A label, and its text.
pub type Line = (String, String);

fn definition_words(found: &Definition) -> Sentence {
    let mut parts = vec![Sentence::verbatim(format!("{} = {}", found.name, found.sql))];
    parts.extend(found.unit.iter().map(|unit| sentence!("in {}", unit)));
    parts.extend(found.time.iter().map(|time| sentence!("dated by {}", time)));
    Sentence::joined(parts, sentence!(", "))
}

pub fn definitions(definitions: &[Definition], periods: &[Period], language: Language) -> Vec<Line> {
    let mut lines = Vec::from_iter(definitions.iter().map(|found| (sentence!("definition"), definition_words(found))));
    for period in periods {
        let days = sentence!("\"{}\" is from {} up to, but not including, {}", period.phrase, period.start, period.end);
        lines.push((sentence!("period"), days));
    }
    lines.iter().map(|(label, text)| (label.in_language(language), text.in_language(language))).collect()
}

pub fn choices(answer: &Answer) -> Vec<String> {
    let line = |choice: &Choice| match choice.definitions.first() {
        Some(first) => {
            format!("{}. {} ({})", choice.id, choice.label, definition_words(first).in_language(answer.language()))
        }
        None => format!("{}. {}", choice.id, choice.label),
    };
    answer.choices.iter().map(line).collect()
}

pub fn lines(answer: &Answer) -> Vec<Line> {
    let language = answer.language();
    let line = |label: Sentence, text: Sentence| (label.in_language(language), text.in_language(language));
    let plain_line = |label: Sentence, text: String| line(label, Sentence::verbatim(text));
    let mut lines = Vec::new();
    if let Some(basis) = answer.basis.filter(|_| answer.status == sqlmend_core::Status::Answered) {
        lines.push(plain_line(sentence!("basis"), basis.meaning(language)));
    }
    if let Some(read) = &answer.follow_up {
        lines.push(line(sentence!("read as"), sentence!("a follow-up to \"{}\"", read.questions.join(" "))));
        let changes =
            [(sentence!("kept"), &read.kept), (sentence!("added"), &read.added), (sentence!("dropped"), &read.dropped)];
        for (label, parts) in changes.into_iter().filter(|(_, parts)| !parts.is_empty()) {
            lines.push(plain_line(label, parts.join("; ")));
        }
    }
    lines.extend(answer.example.iter().map(|id| line(sentence!("verified"), sentence!("from example {}", id))));
    lines.extend(answer.request.iter().map(|request| line(sentence!("request"), request.words())));
    let mut told = answer.definitions.clone();
    // A compiled query shows each definition's SQL already.
    for definition in &mut told {
        if let Some(description) = &definition.description
            && answer.request.is_some()
        {
            definition.sql = description.clone();
        }
    }
    lines.extend(definitions(&told, &answer.periods, language));
    if !answer.house_rules.is_empty() {
        lines.push(plain_line(sentence!("left out"), answer.house_rules.join(", ")));
    }
    for other in answer.candidates.iter().filter(|candidate| !candidate.agrees) {
        let first_row = other.first_row.join(", ");
        let text =
            sentence!("attempt {} gave {} rows, the first being ({})", other.attempt + 1, other.row_count, first_row);
        lines.push(line(sentence!("disagrees"), text));
    }
    for (number, other) in (1..).zip(&answer.alternatives) {
        let command = match &answer.record {
            Some(record) => format!("sqlmend history take {record} {number}"),
            None => other.sql.clone(),
        };
        lines.push(line(sentence!("alternative"), sentence!("{} gives {}: {}", other.label, other.summary, command)));
    }
    lines.extend(choices(answer).into_iter().map(|choice| plain_line(sentence!("choice"), choice)));
    lines
}

/// The summary, then each step after its count.
pub fn explanation(answer: &Answer) -> Vec<String> {
    let Some(explanation) = &answer.explanation else { return Vec::new() };
    let counts: Vec<String> =
        explanation.steps.iter().map(|step| step.rows.map_or("?".into(), |rows| rows.to_string())).collect();
    let width = counts.iter().map(String::len).max().unwrap_or_default();
    let steps = explanation.steps.iter().zip(&counts).map(|(step, count)| format!("  {count:>width$}  {}", step.text));
    [explanation.summary.clone()].into_iter().chain(steps).collect()
}
