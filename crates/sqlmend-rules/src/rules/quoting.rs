use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;
use sqlmend_sql::syntax::{Fault, Kind};
use sqlmend_sql::{Edit, Remedy, Span, Violation};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A name or a string is quoted wrongly, or not at all.
    ///
    /// This covers a table or column named by a reserved word or with spaces, another engine's quotes, curly quotes, and
    /// an apostrophe inside a string, as in `'O'Neil'`.
    name: "quoting", when: Unreadable, check: check
};

type Finder = fn(&Inspection) -> Vec<Edit>;

fn apostrophes(inspection: &Inspection) -> Vec<Edit> {
    let tokens = inspection.tokens();
    // Only the first can be trusted: after it, strings and code have changed places.
    let broken = (0..tokens.len()).find_map(|at| {
        let text = tokens.text(at);
        let end = tokens.span(at).end;
        let runs_on = tokens.kind(at) == Some(Kind::Text) && inspection.sql[end..].contains('\'');
        let inside_word = text.trim_end_matches('\'').ends_with(char::is_alphanumeric)
            && tokens.span(at + 1).start == end
            && tokens.kind(at + 1) == Some(Kind::Word)
            && !tokens.is_any(at + 1, "and or then else end from order group limit");
        match runs_on {
            true if text.ends_with("\\'") && !inspection.dialect.escapes_with_backslash() => {
                Some(Edit::replace(Span::new(end - 2, end - 1), "'"))
            }
            true if inside_word => Some(Edit::insert(end, "'")),
            _ => None,
        }
    });
    broken.into_iter().collect()
}

/// Whether this is a table's name, or that of a column which needs quotes.
fn is_stored_name(inspection: &Inspection, name: &str) -> bool {
    let mut tables = inspection.guard.access().tables(inspection.catalog);
    let is_column = tables.any(|(_, table)| table.position(name).is_some());
    !inspection.catalog.namesakes(name).is_empty() || (is_column && inspection.dialect.identifier(name) != name)
}

fn foreign_quotes(inspection: &Inspection) -> Vec<Edit> {
    let tokens = inspection.tokens();
    let mut edits = Vec::<Edit>::new();
    let mut resume = 0;
    for at in 0..tokens.len() {
        let text = tokens.text(at);
        let start = tokens.span(at).start;
        let is_string = matches!(tokens.kind(at), Some(Kind::Text | Kind::QuotedName));
        let close = match text.chars().next() {
            _ if start < resume || is_string => continue,
            Some('`')
                if tokens.kind(at) == Some(Kind::Invalid(Fault::StrayCharacter))
                    && !inspection.sql[start..].starts_with("``") =>
            {
                '`'
            }
            Some('[')
                if inspection.dialect.facts().grammar == sqlmend_catalog::Grammar::MySql
                    || tokens.follows(at, "select from join by where and or on , . ( as") =>
            {
                ']'
            }
            Some('‘') => '’',
            Some('“') => '”',
            _ => continue,
        };
        let inner_start = start + text.chars().next().map_or(0, char::len_utf8);
        let Some(length) = inspection.sql[inner_start..].chars().take(200).position(|found| found == close) else {
            continue;
        };
        let inner: String = inspection.sql[inner_start..].chars().take(length).collect();
        resume = inner_start + inner.len() + close.len_utf8();
        let is_list = close == ']' && inspection.dialect.facts().has_braces && !is_stored_name(inspection, &inner);
        if !inner.is_empty() && !inner.contains('\n') && !is_list {
            let requoted =
                if close.is_ascii() { inspection.dialect.quote(&inner) } else { inspection.dialect.string(&inner) };
            edits.push(Edit::replace(Span::new(start, resume), requoted));
        }
    }
    edits
}

/// Where double quotes make a string, one that stands where only a name can.
fn strings_as_names(inspection: &Inspection) -> Vec<Edit> {
    let tokens = inspection.tokens();
    let mut edits = Vec::new();
    for at in 0..tokens.len() {
        let is_string = tokens.kind(at) == Some(Kind::Text) && tokens.text(at).starts_with('"');
        let is_table =
            tokens.follows(at, "from join , with") && !inspection.catalog.namesakes(&tokens.value(at)).is_empty();
        if is_string && (is_table || tokens.follows(at, ". with") || tokens.is(at + 1, ".")) {
            edits.push(Edit::replace(tokens.span(at), inspection.dialect.quote(&tokens.value(at))));
        }
    }
    edits
}

/// Whether a reserved word stands where only a name can.
fn stands_as_name(inspection: &Inspection, at: usize) -> bool {
    let tokens = inspection.tokens();
    let opens = tokens.follows(at, "select distinct from join by where and or on having , ( . as = < > <= >= <> + - /");
    let closes = at + 1 == tokens.len()
        || tokens.is_any(
            at + 1,
            "from as asc desc where join on group order limit is in like between , ) . = < > <= >= <> != + - / ;",
        );
    let is_keyword = tokens.is(at + 1, "by")
        || tokens.is_any(at, "null true false not case end select current_date current_time current_timestamp");
    let is_table = tokens.follows(at, "from join") && !tokens.is(at + 1, "(") && !tokens.is_any(at, "lateral only");
    let after_dot_is_fine = tokens.follows(at, ".") && inspection.dialect.facts().takes_keywords_after_dots;
    ((opens && closes) || is_table)
        && !is_keyword
        && !after_dot_is_fine
        && !(tokens.is(at, "from") && tokens.follows(at, ",") && !tokens.is_any(at + 1, ", from"))
}

fn bare_names(inspection: &Inspection) -> Vec<Edit> {
    let tokens = inspection.tokens();
    let lowercase = inspection.sql.to_ascii_lowercase();
    let access = inspection.guard.access();
    let tables =
        access.tables(inspection.catalog).filter(|(_, table)| lowercase.contains(&table.name.to_ascii_lowercase()));
    let mut names: Vec<&str> = tables
        .flat_map(|(id, table)| {
            access
                .columns(inspection.catalog, id)
                .map(|column| inspection.catalog.column(column).name.as_str())
                .chain([table.name.as_str()])
        })
        .filter(|name| !name.is_empty() && inspection.dialect.identifier(&name.to_lowercase()) != name.to_lowercase())
        .collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    let mut edits = Vec::new();
    let mut resume = 0;
    for at in
        (0..tokens.len()).filter(|&at| !matches!(tokens.kind(at), Some(Kind::Text | Kind::QuotedName | Kind::Symbol)))
    {
        let start = tokens.span(at).start;
        let is_here = |name: &&&str| {
            let rest = lowercase[start..].strip_prefix(&name.to_ascii_lowercase());
            rest.is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
                && (!inspection.dialect.reserves(name) || stands_as_name(inspection, at))
        };
        let is_alias = || {
            tokens.follows(at, "as") && inspection.dialect.reserves(tokens.text(at)) && tokens.is_any(at + 1, ", from")
        };
        // `FROM order` may mean `orders`, which the rule for unknown tables can say once this parses.
        let is_table = || {
            tokens.follows(at, "from join")
                && tokens.is_any(at, "order group user")
                && inspection.dialect.reserves(tokens.text(at))
                && !tokens.is(at + 1, "by")
        };
        let is_foreign_word = !inspection.dialect.facts().takes_unquoted_non_ascii_names
            && tokens.kind(at) == Some(Kind::Word)
            && !tokens.text(at).is_ascii();
        let known = names.iter().find(is_here).copied();
        let name = known.or_else(|| (is_alias() || is_table() || is_foreign_word).then(|| tokens.text(at)));
        if let Some(name) = name
            && start >= resume
        {
            resume = start + name.len();
            edits.push(Edit::replace(Span::new(start, resume), inspection.dialect.quote(name)));
        }
    }
    edits
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let faults: [(Finder, Sentence, Sentence); 4] = [
        (apostrophes, sentence!("this apostrophe ends the string early"), sentence!("double the apostrophe")),
        (
            foreign_quotes,
            sentence!("this database does not read these quotes"),
            sentence!("use this database's quotes"),
        ),
        (
            strings_as_names,
            sentence!("this server reads double quotes as a string, so they cannot hold a name"),
            sentence!("use backticks"),
        ),
        (
            bare_names,
            sentence!("this name is a reserved word or holds special characters, so it must be quoted"),
            sentence!("quote the name"),
        ),
    ];
    let finding = faults.into_iter().find_map(|(find, message, description)| {
        let edits = find(inspection);
        Some(inspection.error(edits.first()?.span, message).with_remedy(Remedy::certain(description, edits)))
    });
    finding.into_iter().collect()
}
