//! Edits that make the engine read a query as the guard did, and see only what the policy allows.

use crate::Sentence;
use crate::sentence;
use std::collections::HashSet;

use sqlmend_catalog::{Dialect, TableId};

use super::{Guard, aliases, seasons, stand_in};
use crate::ids::{Slot, SourceId};
use crate::node::{Binding, Op};
use crate::syntax::Tokens;
use crate::tree::{Origin, Source, StarChanges, Tree};
use crate::{Edit, Severity, Span, Violation};

#[derive(Default)]
pub(super) struct Rewrite {
    pub edits: Vec<Edit>,
    pub notes: Vec<Violation>,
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

/// Keeps the name that the query knows a replaced table by.
fn keep_name(tree: &Tree, source: &Source, sql: &str) -> String {
    let in_from = tree.select(source.select).spans.from.is_some();
    let unnamed = if source.alias.is_none() && in_from { source.path.last() } else { None };
    unnamed.map(|name| format!(" AS {}", name.span.of(sql))).unwrap_or_default()
}

/// Renames each CTE that shares a name with a restricted table. If the engine scoped that name differently than we
/// did, it now reports an unknown table instead of reading the real one.
fn rename_lookalike_ctes(guard: &Guard, tree: &Tree, sql: &str, edits: &mut Vec<Edit>) {
    for (index, cte) in tree.ctes.iter().enumerate() {
        let is_restricted = |table: &TableId| guard.access.restricts(*table) || guard.access.guards_columns_of(*table);
        if guard.catalog.namesakes(&cte.name.text).iter().any(is_restricted) {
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

/// A stand-in lacks the hidden columns already, and to exclude one that is not there is an error.
fn exclusions_without_hidden_columns(guard: &Guard, tree: &Tree, sql: &str) -> Vec<Edit> {
    let is_hidden = |slot: &Slot| tree.field(*slot).base.is_some_and(|column| !guard.access.allows_column(column));
    let mut edits = Vec::new();
    for item in tree.selects.iter().flat_map(|select| &select.items) {
        let Some(StarChanges { excluded, exclusion: Some(span), .. }) = &item.star_changes else { continue };
        if !excluded.iter().any(is_hidden) {
            continue;
        }
        let mut kept = Vec::new();
        for slot in excluded.iter().filter(|slot| !is_hidden(slot)) {
            let owner = tree.source(slot.source).handle().map(|handle| format!("{}.", handle.span.of(sql)));
            let name = guard.dialect().quote(tree.field(*slot).name.as_deref().unwrap_or_default());
            kept.push(format!("{}{name}", owner.unwrap_or_default()));
        }
        edits.push(Edit::replace(
            *span,
            if kept.is_empty() { String::new() } else { format!("EXCLUDE ({})", kept.join(", ")) },
        ));
    }
    edits
}

/// A key that only names suggest may be wrong, and then rows are missing.
fn note_on_suggested_key(guard: &Guard, table: TableId, span: Span) -> Option<Violation> {
    let link = guard.access.parent_keys(table).iter().find(|link| !link.is_declared)?;
    let child = guard.catalog.table(table);
    let message = crate::sentence!(
        "{} takes the row filter of the table that the name of its column {} points to",
        child.name,
        child.columns[link.key.columns[0]].name
    );
    Some(Violation::new(crate::RuleId::ROW_FILTER, Severity::Note, message).at(span))
}

/// A row with no parent belongs to no caller, so a total over this table may be short.
fn note_on_orphans(guard: &Guard, table: TableId, span: Span) -> Option<Violation> {
    let keys = guard.access.parent_keys(table);
    let child = guard.catalog.table(table);
    let mut optional_columns = Vec::new();
    for link in keys {
        let optional = link.key.columns.iter().find(|&&position| child.columns[position].nullable)?;
        optional_columns.push(child.columns[*optional].name.as_str());
    }
    if keys.is_empty() || !guard.access.row_filters(table).is_empty() {
        return None;
    }
    let message = crate::sentence!(
        "rows of {} with no {} have no parent to take a row filter from, and are left out; \
         to show them, give the table a row filter of its own",
        child.name,
        Sentence::joined(optional_columns.into_iter().map(Sentence::verbatim), sentence!(" and no "))
    );
    Some(Violation::new(crate::RuleId::ROW_FILTER, Severity::Note, message).at(span))
}

pub(super) fn enforce(guard: &Guard, tree: &Tree, tokens: &Tokens) -> Result<Rewrite, Box<Violation>> {
    let sql = tokens.sql;
    let mut rewrite = Rewrite { edits: double_quotes(tree, sql, guard.dialect()), notes: Vec::new() };
    if !guard.access.restricts_anything() && guard.catalog.seasons.is_none() {
        return Ok(rewrite);
    }
    rename_lookalike_ctes(guard, tree, sql, &mut rewrite.edits);
    aliases::refuse_use(tokens)?;
    rewrite.edits.extend(exclusions_without_hidden_columns(guard, tree, sql));
    let query_may_fail = !super::pushdown::query_cannot_fail(&guard.catalog, tree);
    let stars: Vec<(Span, &Vec<SourceId>)> = tree
        .nodes()
        .filter_map(|node| if let Op::Star(_, sources) = &node.op { Some((node.span, sources)) } else { None })
        .collect();
    let mut replaced = HashSet::new();
    for (id, source) in tree.all_sources() {
        let Some(table) = source.table() else { continue };
        let Some(span) = source.path_span() else { continue };
        let filter = guard.row_filters.condition(table, span)?;
        let hides = guard.access.hides_columns_of(table);
        let star = stars.iter().find(|(_, sources)| hides && sources.contains(&id));
        if let Some((span, _)) = star {
            if is_item(tree, *span) && guard.access.columns(&guard.catalog, table).next().is_none() {
                let message = super::closed_tables::wholly_hidden(guard, table);
                return Err(super::refusal(crate::RuleId::HIDDEN_COLUMN, message, source.span).into());
            }
            let message = crate::sentence!(
                "* leaves out the columns of {} that the policy hides",
                guard.catalog.table(table).name
            );
            rewrite.notes.push(Violation::new(crate::RuleId::HIDDEN_COLUMN, Severity::Note, message).at(*span));
        }
        rewrite.notes.extend(note_on_suggested_key(guard, table, span));
        rewrite.notes.extend(note_on_orphans(guard, table, span));
        if filter.is_some() || guard.access.guards_columns_of(table) || needs_seasons(guard, tree, id) {
            let stand_in = stand_in::subquery(guard, tree, tokens, id, table, filter, query_may_fail);
            rewrite.edits.push(Edit::replace(span, stand_in + &keep_name(tree, source, sql)));
            rewrite.edits.extend(stand_in::dependent_keys(
                guard,
                tree,
                id,
                stars.iter().any(|(_, sources)| sources.contains(&id)),
                sql,
            ));
            replaced.insert(id);
            let before = tokens.at(source.span.start);
            let after = tokens.at(source.span.end);
            if tokens.follows(before, "only") || tokens.is_any(after, "tablesample force use ignore indexed partition")
            {
                let message = sentence!(
                    "the policy restricts this table, so it cannot take ONLY, a sample, a partition or an index hint; remove that"
                );
                return Err(super::refusal(crate::RuleId::ROW_FILTER, message, source.span).into());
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
            let message = sentence!(
                "the query converts Unix times too often for a server without zone tables; load them, or simplify it"
            );
            return Err(super::refusal(crate::RuleId::SIZE_LIMIT, message, Span::default()).into());
        }
        seasons::correct_conversions(tree, sql, zone, &mut rewrite.edits);
    }
    Ok(rewrite)
}
