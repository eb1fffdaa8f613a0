use sqlmend_catalog::ErrorClass;
use sqlmend_sql::Sentence;
use sqlmend_sql::syntax::{Fault, Kind};
use sqlmend_sql::{Edit, Remedy, Span, StatementKind, Violation, find_statements, fingerprint, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Text that is not part of the query stands in or around it.
    ///
    /// Code fences, prose, Markdown escapes, full-width punctuation, a comma before FROM and a second read-only statement
    /// are removed. A write anywhere in the text refuses all of it.
    ///
    /// Removing what is no SQL is proved, since the query cannot run with it. Which of two statements was meant is a
    /// guess, and leaves a warning.
    name: "stray-text", when: Always, check: check
};

const WIDE: [(char, &str); 8] = [
    ('，', ", "),
    ('（', "("),
    ('）', ")"),
    ('；', ";"),
    ('＝', "="),
    ('\u{a0}', " "),
    ('\u{3000}', " "),
    ('\u{200b}', ""),
];

fn first_only(edits: impl IntoIterator<Item = Edit>) -> Remedy {
    let doubt = sentence!("only the first of several queries was run, so the answer may be incomplete");
    Remedy::likely(sentence!("keep only the first of several queries"), edits).doubted(doubt).restructuring()
}

fn around_the_query(inspection: &Inspection) -> Option<Violation> {
    let statements = find_statements(inspection.sql, inspection.dialect);
    let queries: Vec<_> = statements.iter().filter(|found| found.kind == StatementKind::Query).collect();
    let first = queries.iter().find(|found| found.fenced).or(queries.first())?;
    let before = Span::new(0, first.span.start);
    let after = Span::new(first.span.end, inspection.sql.len());
    let is_stray = |span: &Span| !fingerprint(span.of(inspection.sql), inspection.dialect).is_empty();
    let stray = [before, after].into_iter().find(is_stray)?;
    // In `SELECT a FROM (SELECT …`, what precedes a statement may be a broken part of it.
    if before.of(inspection.sql).trim_end().ends_with('(') {
        return None;
    }
    let edits = [Edit::delete(before), Edit::delete(after)];
    let same = |other: Span| {
        fingerprint(other.of(inspection.sql), inspection.dialect)
            == fingerprint(first.span.of(inspection.sql), inspection.dialect)
    };
    Some(if queries.iter().all(|other| same(other.span)) {
        inspection
            .error(stray, sentence!("this text is not part of the query"))
            .with_remedy(Remedy::certain(sentence!("remove the text around the query"), edits).restructuring())
    } else {
        inspection
            .error(stray, sentence!("only one statement can run, but there are several"))
            .with_remedy(first_only(edits))
    })
}

/// A second query that follows the first with no semicolon.
fn run_on(inspection: &Inspection) -> Option<Violation> {
    let tokens = inspection.tokens();
    let second = tokens
        .level(0)
        .filter(|&at| tokens.is(at, "select"))
        .skip(1)
        .find(|&at| !tokens.follows(at, "union intersect except minus all distinct"))?;
    let rest = Span::new(tokens.span(second - 1).end, inspection.sql.len());
    let fix = first_only([Edit::delete(rest)]);
    inspection
        .guard
        .admit(&inspection.sql[..rest.start])
        .is_ok()
        .then(|| inspection.error(tokens.span(second), sentence!("a second query starts here")).with_remedy(fix))
}

fn inside_the_query(inspection: &Inspection) -> Vec<Violation> {
    let tokens = inspection.tokens();
    let mut findings = Vec::new();
    let mut report = |message: Sentence, description: Sentence, edits: Vec<Edit>| {
        findings.extend(edits.first().map(|edit| edit.span).map(|span| {
            inspection.error(span, message).with_remedy(Remedy::certain(description, edits).restructuring())
        }));
    };
    let is_escape = |&at: &usize| tokens.kind(at) == Some(Kind::Invalid(Fault::StrayCharacter)) && tokens.is(at, "\\");
    let escapes_markdown =
        (0..tokens.len()).filter(is_escape).any(|at| inspection.sql[tokens.span(at).end..].starts_with(['_', '*']));
    // Whoever escaped the names escaped the strings too.
    let escapes =
        ["\\_", "\\*"].into_iter().flat_map(|escape| inspection.sql.match_indices(escape)).filter(|_| escapes_markdown);
    report(
        sentence!("a backslash from Markdown is not SQL"),
        sentence!("remove the Markdown escapes"),
        escapes.map(|(at, _)| Edit::delete(Span::new(at, at + 1))).collect(),
    );

    let words = (0..tokens.len()).filter(|&at| {
        matches!(tokens.kind(at), Some(Kind::Word | Kind::Invalid(Fault::MalformedNumber | Fault::UnusualSpace)))
    });
    let wide = words.flat_map(|at| {
        let start = tokens.span(at).start;
        tokens.text(at).char_indices().filter_map(move |(offset, found)| {
            let (_, narrow) = WIDE.iter().find(|(wide, _)| *wide == found)?;
            Some(Edit::replace(Span::new(start + offset, start + offset + found.len_utf8()), *narrow))
        })
    });
    report(
        sentence!("full-width punctuation and unusual spaces are letters to the database"),
        sentence!("use plain punctuation"),
        wide.collect(),
    );

    let ends_list =
        |at: usize| at == tokens.len() || tokens.is_any(at, "from where having ) ;") || tokens.is(at + 1, "by");
    let commas = (0..tokens.len())
        .filter(|&at| tokens.is(at, ",") && at + 1 < tokens.len() && ends_list(at + 1) && !tokens.is(at + 2, ","));
    report(
        sentence!("a comma stands at the end of a list"),
        sentence!("remove the comma"),
        commas.map(|at| Edit::delete(tokens.span(at))).collect(),
    );

    let last = (0..tokens.len()).rfind(|&at| !tokens.is(at, ";"));
    let unopened = last.filter(|&at| tokens.is(at, ")") && tokens.partner(at) == at);
    report(
        sentence!("this parenthesis was never opened"),
        sentence!("remove the last parenthesis"),
        unopened.map(|at| Edit::delete(tokens.span(at))).into_iter().collect(),
    );
    findings
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if inspection.failed_with(ErrorClass::Syntax) {
        around_the_query(inspection)
            .or_else(|| run_on(inspection))
            .into_iter()
            .chain(inside_the_query(inspection))
            .collect()
    } else if inspection.failed_with(ErrorClass::UnknownColumn) || inspection.failed_with(ErrorClass::UnknownTable) {
        // `a，b` parses, as one name.
        inside_the_query(inspection)
    } else {
        Vec::new()
    }
}
