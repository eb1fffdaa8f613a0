//! Attempts and findings, for a person: each fault marked on its words, and each repair as a diff.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use similar::{ChangeTag, DiffTag, TextDiff};
use sqlmend_core::{Attempt, Finding, Language, Origin, Severity};
use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;

use super::text::{BAD, FAINT, GOOD, STRONG, plain, plain_in_place};

/// Longer SQL is not echoed under each finding, nor compared word by word.
const LONGEST_SHOWN: usize = 20_000;

/// Where a query stands in a file.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub path: &'a str,
    pub line: usize,
    pub column: usize,
}

pub fn findings(findings: &[Finding], sql: &str, place: Option<Place>, language: Language) -> String {
    let word = |word: Sentence| word.in_language(language);
    let source = plain_in_place(sql);
    let render = |finding: &Finding| {
        let level = match finding.severity {
            Severity::Error => Level::ERROR.with_name(word(sentence!("error"))),
            Severity::Warning => Level::WARNING.with_name(word(sentence!("warning"))),
            _ => Level::NOTE.with_name(word(sentence!("note"))),
        };
        let mut group = Group::with_title(level.primary_title(plain(&finding.message)).id(finding.rule.as_str()));
        let span = finding
            .span
            .map(|span| span.start..span.end)
            .filter(|span| source.get(span.clone()).is_some() && sql.len() <= LONGEST_SHOWN);
        if let Some(span) = span {
            let snippet = Snippet::source(&source)
                .path(place.map(|place| plain(place.path)))
                .line_start(place.map_or(1, |place| place.line));
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
        } else if let Some(place) = place {
            group = group
                .element(annotate_snippets::Origin::path(plain(place.path)).line(place.line).char_column(place.column));
        }
        let evidence = finding
            .evidence
            .iter()
            .map(|evidence| Level::NOTE.with_name(word(sentence!("evidence"))).message(plain(evidence)));
        let fix = finding
            .fix
            .iter()
            .map(|fix| Level::HELP.with_name(word(sentence!("help"))).message(plain(&fix.description)));
        Renderer::styled().render(&[group.elements(evidence.chain(fix))]) + "\n"
    };
    findings.iter().map(render).collect()
}

/// One side of a change: each line after its sign, with the words that are its own in bold.
fn side(before: &str, after: &str, own: ChangeTag) -> String {
    let (sign, colour) = if own == ChangeTag::Delete { ('-', BAD) } else { ('+', GOOD) };
    let words = TextDiff::from_words(before, after);
    let mut text = String::new();
    for change in words.iter_all_changes().filter(|change| [own, ChangeTag::Equal].contains(&change.tag())) {
        let style = if change.tag() == own { colour.bold() } else { colour };
        for part in change.value().split_inclusive('\n') {
            if text.is_empty() || text.ends_with('\n') {
                text += &format!("{colour}{sign}{colour:#} ");
            }
            text += &format!("{style}{}{style:#}", part.trim_end_matches('\n'));
            text.extend(part.ends_with('\n').then_some('\n'));
        }
    }
    text
}

/// The changed lines, with `-` and `+`.
pub fn diff(before: &str, after: &str) -> String {
    let before = plain(before.trim()) + "\n";
    let after = plain(after.trim()) + "\n";
    if before.len().max(after.len()) > LONGEST_SHOWN {
        return String::new();
    }
    let [old, new] = [&before, &after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let lines = TextDiff::from_slices(&old, &new);
    let changes = lines.ops().iter().filter(|change| change.tag() != DiffTag::Equal);
    let parts = changes.map(|change| (old[change.old_range()].concat(), new[change.new_range()].concat()));
    parts.map(|(old, new)| side(&old, &new, ChangeTag::Delete) + &side(&old, &new, ChangeTag::Insert)).collect()
}

pub fn heading(index: usize, attempt: &Attempt, language: Language) -> String {
    let author = match attempt.origin {
        Origin::Model => sentence!("by the model"),
        Origin::Rule => sentence!("by a rule"),
        Origin::Example => sentence!("from an example"),
        Origin::Definition => sentence!("from the definitions"),
        _ => sentence!("as given"),
    };
    let heading = match &attempt.reason {
        Some(reason) => sentence!("Attempt {}, {}: {}", index + 1, author, reason),
        None => sentence!("Attempt {}, {}", index + 1, author),
    };
    heading.in_language(language)
}

/// The engine's own words, unless a finding already shows them.
pub fn engine_error(attempt: &Attempt) -> Option<String> {
    let error = attempt.error.as_ref()?;
    let is_shown = error.hint.is_none() && attempt.findings.iter().any(Finding::restates_error);
    (!is_shown).then(|| error.to_string())
}

/// Every attempt. The findings of `chosen` are left for the answer to show.
pub fn attempts(attempts: &[Attempt], chosen: Option<usize>, language: Language) -> String {
    let mut text = String::new();
    for (index, attempt) in attempts.iter().enumerate() {
        text += &format!("{STRONG}{}{STRONG:#}\n", plain(&heading(index, attempt, language)));
        text += &match attempts[..index].iter().rfind(|earlier| !earlier.sql.is_empty()) {
            _ if attempt.sql.is_empty() => String::new(),
            Some(earlier) if earlier.sql == attempt.sql => String::new(),
            Some(earlier) => diff(&earlier.sql, &attempt.sql),
            None => plain(attempt.sql.trim()) + "\n",
        };
        if Some(index) != chosen {
            text.extend(engine_error(attempt).map(|error| format!("{FAINT}failed: {}{FAINT:#}\n", plain(&error))));
            let doubts: Vec<Finding> =
                attempt.findings.iter().filter(|finding| finding.severity > Severity::Note).cloned().collect();
            text += &findings(&doubts, &attempt.sql, None, language);
        }
        text.push('\n');
    }
    text
}
