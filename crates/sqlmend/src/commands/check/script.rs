//! A text of SQL, and where each part of it stands in the file that a person edits.

use std::cell::OnceCell;
use std::time::Duration;

use similar::{DiffTag, TextDiff};
use sqlmend_catalog::Dialect;
use sqlmend_core::Answer;
use sqlmend_sql::Span;
use sqlmend_sql::script::ScriptQuery;
use sqlmend_sql::syntax::Tokens;

use crate::output::verdicts::{Located, Region};

pub struct Script {
    /// `None` for SQL that was given as an argument.
    pub path: Option<String>,
    /// The command line names it, so it is expected to hold SQL.
    pub is_named: bool,
    /// As the file has it.
    pub text: String,
    /// What a template in `text` came to.
    pub compiled: Option<String>,
    line_starts: Vec<usize>,
    /// Each part of the compiled text, with the part of `text` that it came from and whether they are the same.
    origins: OnceCell<Vec<(Span, Span, bool)>>,
}

pub fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

fn origins(compiled: &str, template: &str) -> Vec<(Span, Span, bool)> {
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_words(compiled, template);
    let mut found = Vec::new();
    let mut old = 0;
    let mut new = 0;
    for operation in diff.ops() {
        let old_length: usize =
            operation.old_range().filter_map(|at| diff.old_slices().get(at).copied()).map(str::len).sum();
        let new_length: usize =
            operation.new_range().filter_map(|at| diff.new_slices().get(at).copied()).map(str::len).sum();
        found.push((
            Span::new(old, old + old_length),
            Span::new(new, new + new_length),
            operation.tag() == DiffTag::Equal,
        ));
        old += old_length;
        new += new_length;
    }
    found
}

impl Script {
    pub fn new(path: Option<String>, is_named: bool, text: String, compiled: Option<String>) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { path, is_named, text, compiled, line_starts, origins: OnceCell::new() }
    }

    pub fn sql(&self) -> &str {
        self.compiled.as_deref().unwrap_or(&self.text)
    }

    /// The part of `text` that a part of the SQL came from.
    pub fn origin_of(&self, span: Span) -> Span {
        let Some(compiled) = &self.compiled else { return span };
        let origins = self.origins.get_or_init(|| origins(compiled, &self.text));
        let around = |byte: usize| {
            let found = origins.iter().find(|(own, ..)| own.start <= byte && byte < own.end);
            match found {
                Some((own, origin, true)) => {
                    Span::new(origin.start + byte - own.start, origin.start + byte - own.start + 1)
                }
                Some((_, origin, false)) => *origin,
                None => Span::new(self.text.trim_end().len(), self.text.trim_end().len()),
            }
        };
        let start = around(span.start).start;
        Span::new(start, if span.start == span.end { start } else { around(span.end - 1).end.max(start) })
    }

    /// dbt copies such a model into each that reads it, as a CTE that stands before all of that model's own.
    pub fn is_in_ephemeral_model(&self, span: Span) -> bool {
        let Some(compiled) = &self.compiled else { return false };
        let tokens = Tokens::new(compiled, Dialect::Postgres);
        (0..tokens.len()).any(|at| {
            let is_definition =
                tokens.text(at).starts_with("__dbt__cte__") && tokens.is(at + 1, "as") && tokens.is(at + 2, "(");
            is_definition && tokens.span_between(at + 2, tokens.group_end(at + 2)).contains(span)
        })
    }

    /// `span` is of the SQL.
    pub fn region(&self, span: Span) -> Region<'_> {
        let span = self.origin_of(span);
        let line_of = |byte: usize| self.line_starts.partition_point(|&start| start <= byte);
        let line = line_of(span.start);
        let end_line = line_of(span.end.saturating_sub(1).max(span.start));
        let first = self.line_starts[line - 1];
        let last = self.line_starts.get(end_line).map_or(self.text.len(), |next| next - 1);
        let column_of =
            |line: usize, byte: usize| 1 + Span::new(self.line_starts[line - 1], byte).of(&self.text).chars().count();
        Region {
            line,
            column: column_of(line, span.start),
            end_line,
            end_column: column_of(end_line, span.end),
            lines: Span::new(first, last).of(&self.text).trim_end_matches('\r'),
            span: Span::new(span.start - first, span.end.min(last) - first),
        }
    }

    pub fn locate(&self, query: &ScriptQuery, answer: &Answer) -> Option<Located<'_>> {
        let opening = Span::new(query.statement.start, query.statement.start);
        let regions = answer.findings.iter().map(|finding| finding.span.map(|span| self.region(query.place_of(span))));
        Some(Located { path: self.path.as_deref()?, statement: self.region(opening), findings: regions.collect() })
    }
}
