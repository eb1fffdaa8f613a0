//! Finds the answer in a model's reply: in fences, prose or JSON, among drafts and alternatives.

mod asking;
mod choice;
mod json;

use sqlmend_catalog::Dialect;
use sqlmend_sql::{Statement, find_statements};

pub use self::asking::{QuestionBack, stated_assumption};

const REASONING_TAGS: [&str; 5] = ["think", "thinking", "reasoning", "thought", "scratchpad"];
const UNANSWERABLE: &str = "UNANSWERABLE";
const REASON_CHARACTERS: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// The statement that the reply offers. It has not been guarded, and may be a write.
    Sql {
        sql: String,
        reason: Option<String>,
    },
    /// A metric request, as JSON. It has not been checked.
    Request(String),
    /// The model says that the data cannot answer, and why.
    Unanswerable(String),
    /// The model needs to know more from the person.
    Question(QuestionBack),
    /// It stops in the middle.
    CutOff,
    Nothing,
}

pub struct ReplyContext<'a> {
    pub dialect: Dialect,
    /// Queries that already failed. A reply that quotes one is not offering it, unless it has nothing else.
    pub earlier: &'a [&'a str],
    /// Tells DDL that repeats the schema from DDL that would change it.
    pub table_exists: &'a dyn Fn(&str) -> bool,
}

/// Whether this place is inside a string of a statement on the same line.
fn inside_literal(text: &str, at: usize) -> bool {
    let line = text[..at].rsplit('\n').next().unwrap_or_default();
    line.matches('\'').count() % 2 == 1
        && ["'", "'%"].iter().any(|opening| line.ends_with(opening) || line.contains("= '"))
        && text[at..].lines().next().is_some_and(|rest| rest.contains('\''))
}

/// What follows the model's reasoning, or `None` if the reasoning never ends. The opening tag may be missing.
pub fn without_reasoning(reply: &str) -> Option<&str> {
    if !reply.contains('<') {
        return Some(reply.trim());
    }
    let lowercase = reply.to_ascii_lowercase();
    let last = |pattern: &dyn Fn(&str) -> String| {
        let ends = REASONING_TAGS.iter().filter_map(|tag| {
            let pattern = pattern(tag);
            let mut places = lowercase.rmatch_indices(&pattern).take(16);
            places.find(|(at, _)| !inside_literal(reply, *at)).map(|(at, _)| at + pattern.len())
        });
        ends.max().unwrap_or(0)
    };
    let opened = last(&|tag| format!("<{tag}>"));
    let closed = last(&|tag| format!("</{tag}>"));
    (opened <= closed).then(|| reply[closed..].trim())
}

fn shortened(text: &str) -> Option<String> {
    let words: Vec<&str> = text.split_whitespace().collect();
    (!words.is_empty()).then(|| words.join(" ").chars().take(REASON_CHARACTERS).collect())
}

/// The line labelled as the reason, or else the prose around the statements.
fn reason(text: &str, statements: &[Statement]) -> Option<String> {
    let mut prose = String::new();
    let mut copied = 0;
    for statement in statements.iter().filter(|statement| !statement.inline) {
        prose += &text[copied..statement.span.start];
        prose.push('\n');
        copied = statement.span.end;
    }
    prose += &text[copied..];
    let lines = prose
        .lines()
        .map(|line| line.trim_matches([' ', ';', '；', '*', '-', '\r']))
        .filter(|line| !line.starts_with("```"));
    let prose = lines.collect::<Vec<_>>().join("\n");
    let labelled = ["Reason:", "Reason**:", "reason:", "原因：", "原因:"]
        .iter()
        .find_map(|label| Some(prose.split_once(label)?.1));
    shortened(
        labelled.map_or(&prose, |rest| rest.trim_start_matches(['*', ' ', '\n']).lines().next().unwrap_or_default()),
    )
}

fn read_text(text: &str, statements: &[Statement], context: &ReplyContext) -> Reading {
    let declined =
        text.lines().find_map(|line| line.trim_start_matches([' ', '*', '-', '`']).strip_prefix(UNANSWERABLE));
    if let Some(why) = declined
        && !statements.iter().any(|statement| statement.fenced)
    {
        return Reading::Unanswerable(shortened(why.trim_start_matches([':', '：', '*'])).unwrap_or_default());
    }
    // Its choices may quote pieces of SQL.
    if text.trim_start_matches([' ', '*']).starts_with("CLARIFY")
        && !statements.iter().any(|statement| statement.fenced)
        && let Some(asked) = asking::question_back(text)
    {
        return Reading::Question(asked);
    }
    match choice::answer_among(text, statements, context) {
        choice::Choice::Span(span) => Reading::Sql { sql: span.of(text).to_owned(), reason: reason(text, statements) },
        choice::Choice::CutOff => Reading::CutOff,
        choice::Choice::None => asking::question_back(text).map_or(Reading::Nothing, Reading::Question),
    }
}

pub fn read_reply(reply: &str, context: &ReplyContext) -> Reading {
    let Some(text) = without_reasoning(reply) else { return Reading::CutOff };
    let statements = find_statements(text, context.dialect);
    let from_value = |value: &str| read_text(value, &find_statements(value, context.dialect), context);
    json::read(text, &statements, &from_value).unwrap_or_else(|| read_text(text, &statements, context))
}
