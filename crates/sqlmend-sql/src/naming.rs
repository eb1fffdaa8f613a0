//! Checks the names in a query that is still being written, so that a model can be kept to those that exist.

use sqlmend_catalog::{Dialect, TableId};

use crate::Guard;
use crate::spelling::{likeness, stems};
use crate::syntax::{Kind, Tokens};

/// The words that can stand in a query without being a name or a function.
const GRAMMAR: &str = "all and any array as asc at between both by case collate cross current current_date current_time \
    current_timestamp desc distinct div else end escape except exists false fetch filter first following for from full glob \
    group having ilike in inner intersect interval is join last lateral leading left like limit localtime localtimestamp mod \
    natural next nocase not now null nulls offset on only or order outer over partition preceding range recursive regexp \
    right rlike rollup row rows rowid select separator similar some then ties time to trailing true unbounded union using \
    values when where window with within zone";
const ENDS_FROM: &str = "select where group having order limit union intersect except on using";

/// The tables and columns that a query may name.
#[derive(Clone, Debug, PartialEq)]
pub struct Names {
    dialect: Dialect,
    tables: Vec<(String, Vec<String>)>,
    /// A column must belong to a table that the query reads, once that is known. Otherwise to any that it could join.
    pub is_strict: bool,
    /// Each metric's name and its measure, which is written where the name is taken for a column.
    pub measures: Vec<(String, String)>,
}

/// A name that cannot stand where it does.
#[derive(Clone, Debug, PartialEq)]
pub struct Stray {
    pub start: usize,
    pub wanted: String,
    /// What can stand there, as it must be spelt.
    pub allowed: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Table,
    Column,
    /// It makes a name: an alias, a CTE or one of its columns.
    Definition,
    Other,
}

fn roles(tokens: &Tokens) -> Vec<Role> {
    // For each open parenthesis: whether a FROM clause is open in it, and whether it holds a query.
    let mut levels = vec![(false, true)];
    let mut roles = Vec::<Role>::new();
    let mut in_with = tokens.is(0, "with");
    for index in 0..tokens.len() {
        let after = |words: &str| index > 0 && tokens.is_any(index - 1, words);
        let (in_from, in_query) = levels.last().copied().unwrap_or_default();
        let is_word = tokens.kind(index) == Some(Kind::Word);
        let is_name = (is_word && !tokens.is_any(index, GRAMMAR)) || tokens.text(index).starts_with('`');
        let follows_operand = index > 0
            && (roles[index - 1] != Role::Other
                || after(") end")
                || matches!(tokens.kind(index - 1), Some(Kind::Number | Kind::Text | Kind::QuotedName)));
        let depth = levels.len();
        in_with &= !(depth == 1 && tokens.is(index, "select"));
        let names_cte = in_with && (depth == 1 || (depth == 2 && !in_query));
        roles.push(match () {
            _ if !is_name || tokens.is(index + 1, ".") => Role::Other,
            _ if after("as with recursive window over") || follows_operand || names_cte => Role::Definition,
            _ if tokens.is(index + 1, "(") || tokens.kind(index + 1) == Some(Kind::Text) || after(":: collate") => {
                Role::Other
            }
            _ if index > 1 && tokens.is(index - 2, "extract") => Role::Other,
            _ if in_from && after("from join ,") => Role::Table,
            _ if in_from && after(".") && index > 2 && tokens.is_any(index - 3, "from join ,") => Role::Table,
            _ => Role::Column,
        });
        match (tokens.text(index), levels.last_mut()) {
            ("(", _) => levels.push((false, false)),
            (")", _) if depth > 1 => _ = levels.pop(),
            (_, Some(level)) if is_word && tokens.is_any(index, "from join") && in_query && !after("distinct") => {
                level.0 = true
            }
            (_, Some(level)) if is_word && tokens.is_any(index, ENDS_FROM) => {
                *level = (false, in_query || tokens.is(index, "select"))
            }
            _ => {}
        }
    }
    roles
}

impl Names {
    pub fn of(guard: &Guard, tables: impl IntoIterator<Item = TableId>) -> Self {
        let catalog = guard.catalog();
        let columns =
            |table| guard.access().columns(catalog, table).map(|column| catalog.column(column).name.clone()).collect();
        let tables = tables.into_iter().map(|table| (catalog.table(table).name.clone(), columns(table))).collect();
        Self { dialect: catalog.dialect, tables, is_strict: false, measures: Vec::new() }
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn table(&self, name: &str) -> Option<&Vec<String>> {
        self.tables.iter().find(|(table, _)| table.eq_ignore_ascii_case(name)).map(|(_, columns)| columns)
    }

    /// The stored columns among those known; only the likest, if any is like the wanted name. Left to itself, a model
    /// that wanted `singer_name` would go on from `singer_` to `singer_id`.
    fn columns_for<'a>(&self, wanted: &str, known: Vec<&'a String>) -> Vec<&'a String> {
        let rank = |name: &String| {
            let owners = self.tables.iter().filter(|(_, columns)| columns.contains(name));
            owners
                .map(|(owner, _)| {
                    likeness(wanted, name, owner).map_or((true, None), |likeness| (false, Some(likeness)))
                })
                .min()
        };
        let best = known.iter().filter_map(|name| rank(name)).min();
        known.into_iter().filter(|name| best.is_some() && rank(name) == best).collect()
    }

    /// The first stray name from byte `from` on. Unless the text `is_whole`, its last token may be unfinished, and waits.
    pub fn stray(&self, text: &str, from: usize, is_whole: bool) -> Option<Stray> {
        let tokens = Tokens::new(text, self.dialect);
        let roles = roles(&tokens);
        let with_role = |role: Role| {
            (0..tokens.len()).filter({
                let roles = &roles;
                move |&index| roles[index] == role
            })
        };
        let defined: Vec<String> = with_role(Role::Definition).map(|index| tokens.value(index)).collect();
        // A qualifier is a table's name, or the alias that last followed one.
        let columns_behind = |qualifier: &str, before: usize| {
            let is_called = |&table: &usize| {
                let alias = table + 1 + usize::from(tokens.is(table + 1, "as"));
                table < before && alias < tokens.len() && tokens.value(alias).eq_ignore_ascii_case(qualifier)
            };
            let starts = (0..before)
                .rev()
                .find(|&index| tokens.is_any(index, "select from"))
                .filter(|&index| tokens.is(index, "from"));
            let aliased = if starts.is_some() { with_role(Role::Table).rfind(is_called) } else { None };
            self.table(&aliased.map_or(qualifier.to_owned(), |table| tokens.value(table)))
        };
        let check = |index: usize| {
            let qualifier = (index > 1 && tokens.is(index - 1, ".")).then(|| tokens.value(index - 2));
            let own =
                if self.is_strict { qualifier.and_then(|qualifier| columns_behind(&qualifier, index)) } else { None };
            let known: Vec<&String> = match (roles[index], own) {
                (Role::Table, _) => self
                    .tables
                    .iter()
                    .map(|(name, _)| name)
                    .chain(defined.iter().filter(|_| tokens.is(0, "with")))
                    .collect(),
                (Role::Column, Some(columns)) => columns.iter().collect(),
                (Role::Column, None) => self.tables.iter().flat_map(|(_, columns)| columns).chain(&defined).collect(),
                _ => return None,
            };
            let wanted = tokens.value(index);
            let spelt = |name: &&String| self.dialect.identifier(name).into_owned();
            let is_stray = !known.iter().any(|name| name.eq_ignore_ascii_case(&wanted));
            is_stray.then(|| {
                let allowed = if roles[index] == Role::Table { known } else { self.columns_for(&wanted, known) };
                let is_bare = roles[index] == Role::Column && !(index > 0 && tokens.is_any(index - 1, ". ("));
                let measure = self.measures.iter().find(|(name, _)| is_bare && stems(name) == stems(&wanted));
                let allowed = measure.map_or_else(|| allowed.iter().map(spelt).collect(), |(_, sql)| vec![sql.clone()]);
                Stray { start: tokens.span(index).start, allowed, wanted }
            })
        };
        (0..tokens.len().saturating_sub(usize::from(!is_whole)))
            .filter(|&index| tokens.span(index).start >= from)
            .find_map(check)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stray(sql: &str, is_strict: bool) -> Option<String> {
        let table = |name: &str, columns: &str| (name.into(), columns.split(' ').map(String::from).collect());
        let names = Names {
            dialect: Dialect::Sqlite,
            tables: vec![table("pets", "id kind born"), table("owners", "id town")],
            is_strict,
            measures: Vec::new(),
        };
        names.stray(sql, 0, true).map(|stray| stray.wanted)
    }

    #[test]
    fn a_metric_that_is_taken_for_a_column_becomes_its_measure() {
        let tables = vec![("pets".into(), vec!["id".into()])];
        let measures = vec![("pet count".into(), "COUNT(*)".into())];
        let names = Names { dialect: Dialect::Sqlite, tables, is_strict: false, measures };
        assert_eq!(names.stray("SELECT pet_count FROM", 0, false).unwrap().allowed, ["COUNT(*)"]);
    }

    #[test]
    fn only_names_that_exist_or_that_the_query_makes_may_be_used() {
        for sql in [
            "SELECT count(*) n, p.kind AS k FROM pets p, owners AS o WHERE born > DATE '2020-01-01' ORDER BY n DESC, k",
            "WITH a(x) AS (SELECT id FROM pets), b AS (SELECT 1 y) SELECT x, y FROM a JOIN b ON x IS DISTINCT FROM y",
            "SELECT EXTRACT(YEAR FROM born), CAST(id AS DOUBLE PRECISION), born + INTERVAL 1 DAY, \"Cat\" FROM main.pets",
        ] {
            assert_eq!(stray(sql, true), None, "{sql}");
        }
        assert_eq!(stray("SELECT id FROM pets JOIN animals", false).as_deref(), Some("animals"));
        assert_eq!(stray("SELECT max(name) FROM pets", false).as_deref(), Some("name"));
        let misplaced = "SELECT id FROM pets AS p WHERE p.town = 'x'";
        assert_eq!((stray(misplaced, false), stray(misplaced, true).as_deref()), (None, Some("town")));
    }
}
