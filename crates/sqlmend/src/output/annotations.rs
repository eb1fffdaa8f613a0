//! Findings for a CI service: SARIF 2.1.0, and GitHub's workflow commands.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sqlmend_core::{Answer, Severity, Status};

use super::text::plain;
use super::verdicts::{Located, Region};

/// These stand for a rule where a statement could not be checked, or not in full.
const FAILED: &str = "failed";
const UNCHECKED: &str = "unchecked";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

struct Place {
    path: String,
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
    excerpt: String,
}

pub struct Annotation {
    rule: String,
    severity: Severity,
    text: String,
    place: Option<Place>,
}

fn place(path: &str, region: Region) -> Place {
    let Region { line, column, end_line, end_column, lines, span } = region;
    let path = path.replace(std::path::MAIN_SEPARATOR, "/");
    Place { path, line, column, end_line, end_column, excerpt: span.of(lines).to_owned() }
}

pub fn of(answer: &Answer, located: Option<&Located>) -> Vec<Annotation> {
    let at = |index: Option<usize>| {
        let located = located?;
        Some(place(located.path, index.and_then(|index| located.findings[index]).unwrap_or(located.statement)))
    };
    let mut annotations = Vec::new();
    for (index, finding) in answer.findings.iter().enumerate() {
        let fix = finding.fix.as_ref().map(|fix| &fix.description);
        let lines: Vec<&str> = [Some(&finding.message), finding.evidence.as_ref(), fix]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .collect();
        annotations.push(Annotation {
            rule: finding.rule.clone(),
            severity: finding.severity,
            text: lines.join("\n"),
            place: at(Some(index)),
        });
    }
    if answer.status != Status::Answered && answer.findings.iter().all(|finding| finding.severity != Severity::Error) {
        let text = answer.message.clone().unwrap_or_default();
        annotations.push(Annotation { rule: FAILED.into(), severity: Severity::Error, text, place: at(None) });
    }
    for item in &answer.unchecked {
        annotations.push(Annotation {
            rule: UNCHECKED.into(),
            severity: Severity::Note,
            text: item.clone(),
            place: at(None),
        });
    }
    annotations
}

impl Annotation {
    fn level(&self, lowest: &'static str) -> &'static str {
        match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            _ => lowest,
        }
    }

    /// One line, so that no text of a query or of the data can become a command of its own.
    pub fn for_github(&self) -> String {
        let data = |text: &str| plain(text).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let mut properties = Vec::new();
        if let Some(place) = &self.place {
            properties.push(format!("file={},line={},endLine={}", property(&place.path), place.line, place.end_line));
            // GitHub takes columns only within one line.
            if place.line == place.end_line {
                properties.push(format!("col={},endColumn={}", place.column, place.end_column));
            }
        }
        properties.push(format!("title=sqlmend {}", property(&self.rule)));
        format!("::{} {}::{}\n", self.level("notice"), properties.join(","), data(&self.text))
    }

    fn for_sarif(&self, rules: &[&str]) -> Value {
        let location = |place: &Place| {
            let scheme = if Path::new(&place.path).is_absolute() { "file://" } else { "" };
            let region = json!({
                "startLine": place.line, "startColumn": place.column, "endLine": place.end_line, "endColumn": place.end_column,
                "snippet": {"text": place.excerpt},
            });
            let uri = format!("{scheme}{}", utf8_percent_encode(&place.path, ESCAPED_IN_PATHS));
            json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
        };
        // In a message, braces make a placeholder, and brackets a link.
        let text = self.text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]");
        json!({
            "ruleId": self.rule, "ruleIndex": rules.iter().position(|rule| *rule == self.rule), "level": self.level("note"),
            "message": {"text": text}, "locations": Vec::from_iter(self.place.iter().map(location)),
        })
    }
}

pub fn sarif(annotations: &[Annotation]) -> Value {
    let names = Vec::from_iter(BTreeSet::from_iter(annotations.iter().map(|annotation| annotation.rule.as_str())));
    let described = |name: &&str| match sqlmend_rules::rules().find(|rule| rule.name == *name) {
        Some(rule) => {
            json!({"id": name, "shortDescription": {"text": rule.summary()}, "help": {"text": rule.explanation()}})
        }
        None => json!({"id": name}),
    };
    let driver = json!({"name": "sqlmend", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(names.iter().map(described))});
    let results = Vec::from_iter(annotations.iter().map(|annotation| annotation.for_sarif(&names)));
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    })
}
