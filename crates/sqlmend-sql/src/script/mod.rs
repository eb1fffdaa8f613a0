//! SQL as a team keeps it in files: several statements, queries inside definitions, parameters, and comments for sqlmend.

mod parameters;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use sqlmend_catalog::Dialect;

use crate::syntax::Tokens;
use crate::tree::Origin;
use crate::{Edit, Guard, Span, text};

/// One statement of a script, as it is checked.
#[derive(Clone, Debug, PartialEq)]
pub struct ScriptQuery {
    /// In the script.
    pub statement: Span,
    /// The query alone, with its parameters bound. A statement that holds no query is left whole, for the guard to refuse.
    pub sql: String,
    /// The statement with the comments above it, and any on its last line.
    pub commented: Span,
    /// The parameters that have no value, each with where its stand-in is in `sql`.
    pub unbound: Vec<(String, Span)>,
    /// The names of the parameters that have one.
    pub bound: Vec<String>,
    /// A table that it reads and an earlier statement creates. The database has no such table, or another of that name.
    pub created_table: Option<String>,
    /// What makes `sql` of the statement.
    edits: Vec<Edit>,
}

impl ScriptQuery {
    /// Where a part of `sql` stands in the script.
    pub fn place_of(&self, span: Span) -> Span {
        let start = text::offset_before(&self.edits, span.start);
        let last = text::offset_before(&self.edits, span.end.saturating_sub(1).max(span.start));
        let replaced = self.edits.iter().find(|edit| edit.span.start == last && !edit.text.is_empty());
        let end = if span.start == span.end { start } else { replaced.map_or(last + 1, |edit| edit.span.end) };
        Span::new(self.statement.start + start, self.statement.start + end)
    }
}

/// The tokens that only say where a query's rows go: those before it, and those after it.
fn wrapping(tokens: &Tokens) -> Option<[Range<usize>; 2]> {
    let level: Vec<usize> = tokens.level(0).collect();
    let opens_query = |at: usize| {
        let first = (at..tokens.len()).find(|&inner| !tokens.is(inner, "(")).unwrap_or(at);
        // `WITH (…)` gives a table's options.
        let is_from_first = tokens.dialect.facts().has_from_first && tokens.is(first, "from");
        is_from_first || tokens.is(first, "select") || (tokens.is(first, "with") && !tokens.is(first + 1, "("))
    };
    let (verb, query) = if tokens.is(0, "create") {
        let noun =
            level.iter().position(|&at| tokens.is_any(at, "view table function procedure trigger rule event"))?;
        let is_relation = tokens.is_any(level[noun], "view table");
        (0, level[noun..].iter().copied().find(|&at| is_relation && opens_query(at))?)
    } else {
        // `WITH … INSERT INTO t SELECT …` keeps its WITH.
        let insert = level.iter().position(|&at| tokens.is(at, "insert"))?;
        let is_verb = insert == 0 || (tokens.is(0, "with") && tokens.follows(level[insert], ")"));
        let mut rest = level[insert..].iter().copied().take_while(|&at| !tokens.is_any(at, "values value set"));
        (level[insert], rest.find(|&at| is_verb && opens_query(at))?)
    };
    let ends_query = |at: usize| {
        (tokens.is(at, "with") && tokens.is_any(at + 1, "no data check cascaded local"))
            || (tokens.is(at, "on") && tokens.is(at + 1, "conflict") && tokens.is_any(at + 2, "( do on"))
            || (tokens.is(at, "on") && tokens.is(at + 1, "duplicate") && tokens.is(at + 2, "key"))
            || (tokens.is(at, "returning") && !tokens.follows(at, ". as"))
    };
    let end = level.iter().copied().find(|&at| at > query && ends_query(at)).unwrap_or(tokens.len());
    // SQLite takes no query that is all in parentheses.
    let is_enclosed = usize::from(tokens.is(query, "(") && tokens.partner(query) + 1 == end);
    Some([verb..query + is_enclosed, end - is_enclosed..tokens.len()])
}

fn read_statement(guard: &Guard, script: &str, statement: Span, values: &BTreeMap<String, String>) -> ScriptQuery {
    let written = statement.of(script);
    let tokens = Tokens::new(written, guard.dialect());
    let mut cuts = Vec::new();
    if let Some([before, after]) = wrapping(&tokens) {
        cuts.push(Edit::delete(Span::new(tokens.span(before.start).start, tokens.span(before.end).start)));
        cuts.push(Edit::delete(Span::new(tokens.span(after.start - 1).end, written.len())));
    }
    let binding = parameters::bind(guard, &tokens, cuts, values);
    ScriptQuery {
        statement,
        sql: text::apply(written, &binding.edits),
        commented: statement,
        unbound: binding.unbound,
        bound: binding.bound,
        created_table: None,
        edits: binding.edits,
    }
}

/// The name of the table or view that a statement creates, in lower case, and whether it is temporary.
fn created_by(tokens: &Tokens) -> Option<(String, bool)> {
    let noun = (1..tokens.len().min(8)).find(|&at| tokens.is(0, "create") && tokens.is_any(at, "table view"))?;
    let mut name = noun + if tokens.is(noun + 1, "if") { 4 } else { 1 };
    while tokens.is(name + 1, ".") {
        name += 2;
    }
    tokens.is_name(name).then(|| (tokens.value(name).to_lowercase(), tokens.follows(noun, "temp temporary")))
}

fn created_table_of(guard: &Guard, sql: &str, created: &HashMap<String, bool>) -> Option<String> {
    let query = guard.admit(sql).ok()?;
    query.tree.sources.iter().find_map(|source| {
        let name = &source.path.last()?.text;
        let &is_temporary = created.get(&name.to_lowercase())?;
        let is_shadowed = is_temporary && source.table().is_some() && source.path.len() == 1;
        (source.origin == Origin::Missing || is_shadowed).then(|| name.clone())
    })
}

/// Every statement of a script. `values` are its parameters', by name or by number.
pub fn read_script(guard: &Guard, script: &str, values: &BTreeMap<String, String>) -> Vec<ScriptQuery> {
    let statements = crate::split_script(script, guard.dialect());
    let mut queries = Vec::new();
    let mut taken = 0;
    let mut created = HashMap::new();
    for (index, &statement) in statements.iter().enumerate() {
        let next = statements.get(index + 1).map_or(script.len(), |next| next.start);
        let after = Span::new(statement.end, next).of(script);
        let semicolon = Tokens::new(after, guard.dialect()).list.first().map(|token| token.span.end);
        let line_end = semicolon.and_then(|end| Some(end + after[end..].find('\n')?)).unwrap_or(after.len());
        let commented = Span::new(taken, statement.end + line_end);
        taken = commented.end;
        let query = read_statement(guard, script, statement, values);
        let created_table = if created.is_empty() { None } else { created_table_of(guard, &query.sql, &created) };
        created.extend(created_by(&Tokens::new(statement.of(script), guard.dialect())));
        queries.push(ScriptQuery { commented, created_table, ..query });
    }
    queries
}

/// The names in each comment such as `-- sqlmend: ignore fan-out, soft-delete`. What follows them is for people.
pub fn ignored_rules(sql: &str, dialect: Dialect) -> Vec<String> {
    let tokens = Tokens::new(sql, dialect);
    let mut names = Vec::new();
    let mut gap_start = 0;
    for index in 0..=tokens.len() {
        let gap = Span::new(gap_start, tokens.span(index).start).of(sql).to_lowercase();
        gap_start = tokens.span(index).end;
        for line in gap.lines() {
            let directive = line.split_once("sqlmend:").and_then(|(_, rest)| rest.trim_start().strip_prefix("ignore "));
            for item in directive.unwrap_or_default().split(',') {
                let item = item.trim();
                let length =
                    item.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-').unwrap_or(item.len());
                names.extend((length > 0).then(|| item[..length].to_owned()));
                if length < item.len() {
                    break;
                }
            }
        }
    }
    names
}
