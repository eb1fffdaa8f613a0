//! Edits that make the engine read a query as the guard did, and see only what the policy allows.

use std::collections::HashSet;

use sqlmend_catalog::{ColumnId, Dialect, TableId};

use super::{Guard, pushdown, seasons};
use crate::node::{Binding, Op};
use crate::syntax::{Kind, Tokens};
use crate::tree::{Origin, Slot, Source, SourceId, Tree};
use crate::{Edit, Finding, Severity, Span};

#[derive(Default)]
pub(super) struct Rewrite {
    pub edits: Vec<Edit>,
    pub notes: Vec<Finding>,
}

/// Spells out what each double-quoted token was taken for, so that a misspelt column is an error and never a string.
pub(super) fn double_quotes(tree: &Tree, sql: &str, dialect: Dialect) -> Vec<Edit> {
    if dialect.double_quotes_make_strings() {
        return Vec::new();
    }
    let edits = tree.nodes().filter_map(|node| match &node.op {
        Op::Text(text) if node.span.of(sql).starts_with('"') => Some(Edit::replace(node.span, dialect.string(text))),
        Op::Column(reference) if reference.binding == Binding::Missing && reference.name.quote == Some('"') => {
            Some(Edit::replace(reference.name.span, dialect.quote(&reference.name.text)))
        }
        _ => None,
    });
    let mut edits: Vec<Edit> = edits.collect();
    // USING names one token from both sides.
    edits.dedup();
    edits
}

/// Whether anything in the query could reach a hidden column, even if the parser misread it.
fn could_reach_hidden(guard: &Guard, tree: &Tree, source: &Source, table: TableId, words: &HashSet<String>) -> bool {
    let columns = guard.catalog.table(table).columns.iter().enumerate();
    let mut hidden = columns.filter(|&(position, _)| !guard.access.allows_column(ColumnId { table, position }));
    let sources = &tree.select(source.select).sources;
    hidden.any(|(_, column)| words.contains(&column.name.to_lowercase()))
        || ["rowid", "oid", "_rowid_", "_rowid"].iter().any(|alias| words.contains(*alias))
        || sources.iter().any(|&neighbour| tree.source(neighbour).join.natural)
        // The MySQL family may match names without regard to accents.
        || (guard.dialect().is_mysql_family() && words.iter().any(|word| word.chars().any(|c| ('\u{c0}'..'\u{2b0}').contains(&c))))
}

/// Whether the query reads a column of this source that the session would show at the wrong offset.
fn needs_seasons(guard: &Guard, tree: &Tree, id: SourceId) -> bool {
    let holds_moments = |position: usize| {
        tree.stored(Slot { source: id, position })
            .is_some_and(|column| seasons::holds_moments(guard.catalog.column(column)))
    };
    guard.catalog.seasons.is_some()
        && tree.nodes().any(|node| match &node.op {
            Op::Star(_, sources) => {
                sources.contains(&id)
                    && (0..tree.source(id).fields.len()).any(holds_moments)
                    && is_item(tree, node.span)
            }
            _ => node.slot().is_some_and(|slot| slot.source == id && holds_moments(slot.position)),
        })
}

/// As opposed to the star of `COUNT(*)`.
fn is_item(tree: &Tree, span: Span) -> bool {
    tree.selects.iter().flat_map(|select| &select.items).any(|item| item.node.span == span)
}

/// A subquery that stands in for a table and shows only its allowed rows and columns.
fn stand_in(guard: &Guard, tree: &Tree, tokens: &Tokens, id: SourceId, table: TableId, filter: Option<&str>) -> String {
    let (catalog, dialect) = (&guard.catalog, guard.dialect());
    let mut columns = Vec::new();
    for column in guard.access.columns(catalog, table).map(|column| catalog.column(column)) {
        let name = dialect.quote(&column.name);
        columns.push(match &catalog.seasons {
            Some(zone) if seasons::holds_moments(column) => format!("{} AS {name}", seasons::local_time(&name, zone)),
            _ => name,
        });
    }
    let mut conditions = Vec::from_iter(filter.map(str::to_owned));
    for pushed in pushdown::conditions_on(catalog, tree, tokens, id) {
        let column = catalog.column(pushed.column);
        if catalog.seasons.is_some() && seasons::holds_moments(column) {
            conditions.extend(pushed.widened(&dialect.quote(&column.name), tokens.sql));
        }
    }
    let condition = if conditions.is_empty() { String::new() } else { format!(" WHERE {}", conditions.join(" AND ")) };
    // Without the fence, the caller's conditions could run first, and their errors would quote other tenants' values.
    let fence = if filter.is_some() { dialect.planner_fence() } else { "" };
    format!("(SELECT {} FROM {}{condition} {fence})", columns.join(", "), catalog.qualified_sql_name(table))
}

/// Keeps the name that the query knows a replaced table by.
fn keep_name(tree: &Tree, source: &Source, sql: &str) -> String {
    let in_from = tree.select(source.select).spans.from.is_some();
    let unnamed = source.path.last().filter(|_| source.alias.is_none() && in_from);
    unnamed.map(|name| format!(" AS {}", name.span.of(sql))).unwrap_or_default()
}

/// Renames each CTE that shares a name with a restricted table. If the engine scoped that name differently than we
/// did, it now reports an unknown table instead of reading the real one.
fn rename_lookalike_ctes(guard: &Guard, tree: &Tree, sql: &str, edits: &mut Vec<Edit>) {
    for (index, cte) in tree.ctes.iter().enumerate() {
        if guard.catalog.namesakes(&cte.name.text).iter().any(|&table| guard.access.restricts(table)) {
            let name = format!("sqlmend_cte_{index}");
            for source in tree.sources.iter().filter(|source| source.origin == Origin::Cte(index)) {
                edits.extend(
                    source
                        .path_span()
                        .map(|span| Edit::replace(span, format!("{name}{}", keep_name(tree, source, sql)))),
                );
            }
            edits.push(Edit::replace(cte.name.span, name));
        }
    }
}

/// Grouping by a table's key lets a query show its other columns. A stand-in has no key, so they join the grouping.
fn dependent_keys(guard: &Guard, tree: &Tree, id: SourceId, all: bool, sql: &str) -> Option<Edit> {
    let source = tree.source(id);
    let (select, table) = (tree.select(source.select), source.table()?);
    let keys = select.group_by.iter().filter_map(|key| tree.unaliased(key).slot());
    let grouped: Vec<usize> = keys.filter(|slot| slot.source == id).map(|slot| slot.position).collect();
    let grouping = select.spans.group_by.filter(|span| !span.of(sql).to_lowercase().contains("rollup"))?;
    let is_used = |position| all || tree.nodes().any(|node| node.slot() == Some(Slot { source: id, position }));
    let handle = source.handle()?.span.of(sql);
    let columns = guard
        .access
        .columns(&guard.catalog, table)
        .filter(|column| !grouped.contains(&column.position) && is_used(column.position));
    // PostgreSQL's `json` has no equality, so it cannot be grouped by.
    let names = columns.map(|column| guard.catalog.column(column)).filter(|column| column.declared_type != "json");
    let added = names.map(|column| format!(", {handle}.{}", guard.dialect().quote(&column.name)));
    let key = &guard.catalog.table(table).primary_key;
    (!key.is_empty() && key.iter().all(|part| grouped.contains(part)) && !guard.dialect().accepts_bare_columns())
        .then(|| Edit::insert(grouping.end, added.collect::<String>()))
}

pub(super) fn enforce(guard: &Guard, tree: &Tree, tokens: &Tokens) -> Result<Rewrite, Box<Finding>> {
    let sql = tokens.sql;
    let mut rewrite = Rewrite { edits: double_quotes(tree, sql, guard.dialect()), notes: Vec::new() };
    if !guard.access.restricts_anything() && guard.catalog.seasons.is_none() {
        return Ok(rewrite);
    }
    rename_lookalike_ctes(guard, tree, sql, &mut rewrite.edits);
    let nameable = |&at: &usize| matches!(tokens.kind(at), Some(Kind::Word | Kind::QuotedName | Kind::Text));
    let words: HashSet<String> = (0..tokens.len()).filter(nameable).map(|at| tokens.value(at).to_lowercase()).collect();
    let stars: Vec<(Span, &Vec<SourceId>)> = tree
        .nodes()
        .filter_map(|node| if let Op::Star(_, sources) = &node.op { Some((node.span, sources)) } else { None })
        .collect();
    let mut replaced = HashSet::new();
    for (id, source) in tree.all_sources() {
        let (Some(table), Some(span)) = (source.table(), source.path_span()) else { continue };
        let filter = guard.row_filters.condition(table, span)?;
        let hides = guard.access.hides_columns_of(table);
        let star = stars.iter().find(|(_, sources)| hides && sources.contains(&id));
        if let Some((span, _)) = star {
            let message =
                format!("* leaves out the columns of {} that the policy hides", guard.catalog.table(table).name);
            rewrite.notes.push(Finding::new("hidden-column", Severity::Note, message).at(*span));
        }
        let could_reach_hidden = hides && could_reach_hidden(guard, tree, source, table, &words);
        if filter.is_some() || star.is_some() || could_reach_hidden || needs_seasons(guard, tree, id) {
            let stand_in = stand_in(guard, tree, tokens, id, table, filter);
            rewrite.edits.push(Edit::replace(span, stand_in + &keep_name(tree, source, sql)));
            rewrite.edits.extend(dependent_keys(
                guard,
                tree,
                id,
                stars.iter().any(|(_, sources)| sources.contains(&id)),
                sql,
            ));
            replaced.insert(id);
            let (before, after) = (tokens.at(source.span.start), tokens.at(source.span.end));
            if tokens.follows(before, "only") || tokens.is_any(after, "tablesample force use ignore indexed partition")
            {
                let message = "the policy restricts this table, so it cannot take ONLY, a sample, a partition or an index hint; remove that";
                return Err(super::refusal("row-filter", message, source.span).into());
            }
        }
    }
    // A subquery belongs to no schema, so `public.orders.id` must become `orders.id`.
    for reference in tree.nodes().filter_map(|node| node.reference()) {
        if let ([schema, .., table], Binding::Slot(slot)) = (&reference.qualifier[..], &reference.binding)
            && replaced.contains(&slot.source)
        {
            rewrite.edits.push(Edit::delete(Span::new(schema.span.start, table.span.start)));
        }
    }
    if let Some(zone) = &guard.catalog.seasons {
        if seasons::is_nested_too_deeply(tree) {
            let message =
                "the query converts Unix times too often for a server without zone tables; load them, or simplify it";
            return Err(super::refusal("size-limit", message, Span::default()).into());
        }
        seasons::correct_conversions(tree, sql, zone, &mut rewrite.edits);
    }
    Ok(rewrite)
}
