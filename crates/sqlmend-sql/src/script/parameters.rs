//! Puts values in place of `:start`, `$1` and their kin. A value only ever becomes one literal.

use std::collections::BTreeMap;

use sqlmend_catalog::{Dialect, Type};

use crate::syntax::{Kind, Tokens};
use crate::{Edit, Guard, Span, comparisons, text};

/// After one of these, `?` and `%s` stand for a value, and are no operators.
const BEFORE_A_VALUE: &str =
    "select where and or not on having between like ilike when then else limit offset interval by from in";

struct Parameter {
    span: Span,
    name: String,
    /// What can stand there when it has no value.
    stand_in: &'static str,
    /// It stands for a list, as in `IN :ids`.
    is_list: bool,
}

#[derive(Default)]
pub(super) struct Binding {
    pub edits: Vec<Edit>,
    pub bound: Vec<String>,
    pub unbound: Vec<(String, Span)>,
}

fn word_at(text: &str) -> &str {
    &text[..text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len())]
}

/// The length and the name of the parameter that a text begins with. One that goes by its position has no name.
fn parameter_at(text: &str) -> Option<(usize, &str)> {
    let enclosed = |open: &str, close: &str| {
        let inner = text.strip_prefix(open)?;
        let name = word_at(inner);
        (!name.is_empty() && inner[name.len()..].starts_with(close))
            .then(|| (open.len() + name.len() + close.len(), name))
    };
    let marked = [":", "$", "@", "?"].into_iter().find_map(|mark| enclosed(mark, ""));
    let positional =
        ["?", "%s"].into_iter().find(|mark| text.starts_with(mark) && word_at(&text[mark.len()..]).is_empty());
    enclosed("%(", ")s")
        .or(enclosed(":'", "'"))
        .or(enclosed("${", "}"))
        .or(marked)
        .or(positional.map(|mark| (mark.len(), "")))
}

fn parameters(tokens: &Tokens) -> Vec<Parameter> {
    let mut found: Vec<Parameter> = Vec::new();
    let mut positions = 0;
    for (index, token) in tokens.list.iter().enumerate() {
        if !matches!(token.kind, Kind::Symbol | Kind::Attribute | Kind::Invalid(_)) {
            continue;
        }
        // PostgreSQL reads `>=?` as one operator.
        let own = tokens.text(index);
        let start = token.span.end - own.trim_start_matches(['<', '>', '=', '!']).len();
        let is_after_operator =
            index > 0 && tokens.kind(index - 1) == Some(Kind::Symbol) && !tokens.follows(index, ") ]");
        let takes_value = start > token.span.start || is_after_operator || tokens.follows(index, BEFORE_A_VALUE);
        let is_taken = start == token.span.end || found.last().is_some_and(|last| last.span.end > start);
        let is_system_variable = tokens.sql[..start].ends_with('@');
        let Some((length, name)) = parameter_at(&tokens.sql[start..]) else { continue };
        // In `list[1:n]` a colon is no parameter, though it is in `list[:n]`.
        let is_marked_clearly = own.starts_with('$') || (token.kind == Kind::Attribute && !is_in_slice(tokens, index));
        if is_taken || is_system_variable || !(takes_value || is_marked_clearly) {
            continue;
        }
        positions += usize::from(name.is_empty());
        let name = if name.is_empty() { positions.to_string() } else { name.to_owned() };
        let has_unit = tokens.is_any(tokens.at(start + length), "second minute hour day week month quarter year");
        let stand_in = match tokens.follows(index, "interval") {
            true if has_unit => "'1'",
            true => "'1 day'",
            false if tokens.follows(index, "limit offset first next") => "1",
            false => "NULL",
        };
        found.push(Parameter {
            span: Span::new(start, start + length),
            name,
            stand_in,
            is_list: tokens.follows(index, "in"),
        });
    }
    found
}

fn is_in_slice(tokens: &Tokens, index: usize) -> bool {
    index >= 2 && tokens.is(index - 2, "[")
}

/// `007` and `1e3` are text, since a number would not keep them as they are.
fn is_plain_number(value: &str) -> bool {
    let unsigned = value.strip_prefix('-').unwrap_or(value);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'))
}

fn literal(dialect: Dialect, value: &str) -> String {
    match value.strip_prefix('-') {
        _ if !is_plain_number(value) => dialect.string(value),
        // After a minus, it would begin a comment.
        Some(_) => format!("({value})"),
        None => value.to_owned(),
    }
}

/// Where an edit's text is, once they have all been applied.
fn span_after(edits: &[Edit], edit: &Edit) -> Span {
    let mut start = edit.span.start;
    for earlier in edits.iter().filter(|other| other.span.start < edit.span.start) {
        start = start + earlier.text.len() - (earlier.span.end - earlier.span.start);
    }
    Span::new(start, start + edit.text.len())
}

/// Where the query compares something with a text.
fn compared_with_text(guard: &Guard, sql: &str) -> Vec<Span> {
    let Ok(query) = guard.admit(sql) else { return Vec::new() };
    let tests = query.tree.nodes().flat_map(comparisons::tests);
    tests.filter(|(subject, ..)| subject.ty == Type::Text).map(|(.., other)| other.span).collect()
}

/// `cuts` are what is taken out of the statement.
pub(super) fn bind(guard: &Guard, tokens: &Tokens, cuts: Vec<Edit>, values: &BTreeMap<String, String>) -> Binding {
    let dialect = guard.dialect();
    let mut found = parameters(tokens);
    found.retain(|parameter| cuts.iter().all(|cut| !cut.span.overlaps(parameter.span)));
    let replacement = |parameter: &Parameter, literal: String| {
        let literal = if parameter.is_list { format!("({literal})") } else { literal };
        // `LIMIT:n` must not become one word.
        let touches_word =
            tokens.sql[..parameter.span.start].ends_with(|letter: char| letter.is_alphanumeric() || letter == '\'');
        Edit::replace(parameter.span, if touches_word { format!(" {literal}") } else { literal })
    };
    let mut edits: Vec<Edit> = Vec::new();
    for parameter in &found {
        edits.push(replacement(
            parameter,
            values.get(&parameter.name).map_or(parameter.stand_in.into(), |value| literal(dialect, value)),
        ));
    }
    edits.extend(cuts);
    if found.iter().any(|parameter| values.get(&parameter.name).is_some_and(|value| is_plain_number(value))) {
        let beside_text = compared_with_text(guard, &text::apply(tokens.sql, &edits));
        let places: Vec<Span> = edits.iter().map(|edit| span_after(&edits, edit)).collect();
        for (index, parameter) in found.iter().enumerate() {
            if let Some(value) = values.get(&parameter.name)
                && beside_text.iter().any(|span| places[index].contains(*span))
            {
                edits[index] = replacement(parameter, dialect.string(value));
            }
        }
    }
    let mut binding = Binding::default();
    for (parameter, edit) in found.into_iter().zip(&edits) {
        if values.contains_key(&parameter.name) {
            binding.bound.push(parameter.name);
        } else {
            binding.unbound.push((parameter.name, span_after(&edits, edit)));
        }
    }
    Binding { edits, ..binding }
}
