//! How a question was read: its definitions, its periods, and what a follow-up changed.

use sqlmend_core::{Answer, Definition, Period};

pub type Line = (&'static str, String);

pub fn definitions(definitions: &[Definition], periods: &[Period]) -> Vec<Line> {
    let defined = |found: &Definition| {
        let unit = found.unit.as_ref().map(|unit| format!(", in {unit}")).unwrap_or_default();
        let time = found.time.as_ref().map(|time| format!(", dated by {time}")).unwrap_or_default();
        ("definition", format!("{} = {}{unit}{time}", found.name, found.sql))
    };
    let dated = |period: &Period| {
        ("period", format!("\"{}\" is from {} up to, but not including, {}", period.phrase, period.start, period.end))
    };
    definitions.iter().map(defined).chain(periods.iter().map(dated)).collect()
}

pub fn lines(answer: &Answer) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(read) = &answer.follow_up {
        lines.push(("read as", format!("a follow-up to \"{}\"", read.questions.join(" "))));
        let changes = [("kept", &read.kept), ("added", &read.added), ("dropped", &read.dropped)];
        lines.extend(
            changes.into_iter().filter(|(_, parts)| !parts.is_empty()).map(|(label, parts)| (label, parts.join("; "))),
        );
    }
    lines.extend(answer.example.iter().map(|id| ("verified", format!("from example {id}"))));
    lines.extend(answer.request.iter().map(|request| ("defined", request.to_string())));
    let mut told = answer.definitions.clone();
    // A compiled query shows each definition's SQL already.
    for definition in &mut told {
        if let Some(description) = &definition.description
            && answer.request.is_some()
        {
            definition.sql = description.clone();
        }
    }
    lines.extend(definitions(&told, &answer.periods));
    if !answer.house_rules.is_empty() {
        lines.push(("left out", answer.house_rules.join(", ")));
    }
    for other in answer.candidates.iter().filter(|candidate| !candidate.agrees) {
        lines.push((
            "disagrees",
            format!(
                "attempt {} gave {} rows, the first being ({})",
                other.attempt + 1,
                other.row_count,
                other.first_row.join(", ")
            ),
        ));
    }
    for (number, other) in (1..).zip(&answer.alternatives) {
        let command = match &answer.record {
            Some(record) => format!("sqlmend history take {record} {number}"),
            None => other.sql.clone(),
        };
        lines.push(("alternative", format!("{} gives {}: {command}", other.label, other.summary)));
    }
    for choice in &answer.choices {
        let about: Vec<String> = definitions(&choice.definitions[..1.min(choice.definitions.len())], &[])
            .into_iter()
            .map(|(_, line)| line)
            .collect();
        lines.push(("choice", format!("{}. {} ({})", choice.id, choice.label, about.concat())));
    }
    lines
}
