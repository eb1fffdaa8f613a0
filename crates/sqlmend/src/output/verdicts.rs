//! What `check` found, in each format.

use std::io;

use sqlmend_core::{Answer, Status, Value};
use sqlmend_sql::Span;

use super::annotations::{self, Annotation};
use super::text::{CAUTION, GOOD, markdown, plain, tell};
use super::trail::{self, Place};
use super::{cautions, listed_in_markdown, print, print_json, print_rows, tell_why_not, word};
use crate::options::Format;

const COLUMNS: [&str; 6] = ["place", "severity", "rule", "message", "evidence", "fix"];

/// A part of a file. Lines and columns count from 1, in characters, and the end's column is the one after it.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    /// The whole lines that it is on, and its bytes in them.
    pub lines: &'a str,
    pub span: Span,
}

/// Where a statement and each of its findings stand.
pub struct Located<'a> {
    pub path: &'a str,
    pub statement: Region<'a>,
    pub findings: Vec<Option<Region<'a>>>,
}

pub struct Verdicts {
    format: Format,
    /// Standard output is taken by a patch.
    is_aside: bool,
    rows: Vec<Vec<Value>>,
    annotations: Vec<Annotation>,
}

fn marked_findings(answer: &Answer, located: Option<&Located>) -> String {
    let Some(located) = located else {
        return trail::findings(&answer.findings, answer.sql.as_deref().unwrap_or_default(), None, answer.language());
    };
    let mut text = String::new();
    for (finding, region) in answer.findings.iter().zip(&located.findings) {
        let mut finding = finding.clone();
        finding.span = region.map(|region| region.span);
        let region = region.unwrap_or(located.statement);
        let place = Place { path: located.path, line: region.line, column: region.column };
        text += &trail::findings(&[finding], region.lines, Some(place), answer.language());
    }
    text
}

impl Verdicts {
    pub fn new(format: Format, is_aside: bool) -> Self {
        Self { format, is_aside, rows: Vec::new(), annotations: Vec::new() }
    }

    pub fn add(&mut self, answer: &Answer, located: Option<Located>) -> io::Result<()> {
        let at = located.as_ref().map(|at| format!("{}:{}", at.path, at.statement.line)).unwrap_or_default();
        let is_clean = answer.status == Status::Answered && !answer.is_doubted();
        match self.format {
            Format::Json => print_json(answer)?,
            Format::Markdown if answer.findings.is_empty() && is_clean && answer.unchecked.is_empty() => {
                print(format!("{} No findings.\n", markdown(&at)).trim_start())?
            }
            Format::Markdown => print(format!("{}\n\n{}\n", markdown(&at), listed_in_markdown(answer)).trim_start())?,
            Format::Table => {
                let mut text = marked_findings(answer, located.as_ref());
                for (label, caution) in cautions(answer) {
                    text += &format!("{CAUTION}{label}:{CAUTION:#} {}\n", plain(&caution));
                }
                if is_clean {
                    let place = if at.is_empty() { String::new() } else { format!(" in {}", plain(&at)) };
                    text += &format!("{GOOD}ok{GOOD:#}: no errors or warnings{place}\n");
                }
                if self.is_aside { anstream::eprint!("{text}") } else { print(&text)? }
            }
            Format::Csv => {
                cautions(answer).iter().for_each(|(label, caution)| tell(CAUTION, label, caution));
                for finding in &answer.findings {
                    let evidence = finding.evidence.clone().unwrap_or_default();
                    let fix = finding.fix.as_ref().map(|fix| fix.description.clone()).unwrap_or_default();
                    let cells = [
                        at.clone(),
                        word(finding.severity),
                        finding.rule.clone(),
                        finding.message.clone(),
                        evidence,
                        fix,
                    ];
                    self.rows.push(cells.map(Value::Text).to_vec());
                }
            }
            Format::Sarif => self.annotations.extend(annotations::of(answer, located.as_ref())),
            Format::Github => {
                for annotation in annotations::of(answer, located.as_ref()) {
                    print(&annotation.for_github())?;
                }
            }
        }
        if !answer.findings.iter().any(|finding| finding.restates_error() && answer.attempts.len() == 1) {
            tell_why_not(answer);
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        match self.format {
            Format::Csv => print_rows(Format::Csv, &COLUMNS, &self.rows),
            Format::Sarif => print_json(&annotations::sarif(&self.annotations)),
            _ => Ok(()),
        }
    }
}
