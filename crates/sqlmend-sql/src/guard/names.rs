//! Checks every table, column and function that a query names against the policy and the allow-list.

use sqlmend_catalog::{ColumnId, Dialect, TableId};

use super::{Guard, closed_tables, refusal};
use crate::ids::Slot;
use crate::node::{Binding, Name, Node, Op, Reference};
use crate::tree::{Origin, Source, Tree};
use crate::{Span, Violation, functions};

/// `Err` refuses now. `Ok(Some)` is a name that we do not know: a typo if the engine rejects it, else a refusal.
type Verdict = Result<Option<Violation>, Box<Violation>>;

fn is_system(path: &[Name], dialect: Dialect) -> bool {
    let facts = dialect.facts();
    let lowercase: Vec<String> = path.iter().map(|name| name.text.to_lowercase()).collect();
    let Some((name, qualifiers)) = lowercase.split_last() else { return false };
    let has_system_name = facts.system_tables.contains(&name.as_str())
        || facts.system_table_prefixes.iter().any(|prefix| name.starts_with(prefix));
    if has_system_name && (qualifiers.is_empty() || facts.system_prefixes_apply_in_any_schema) {
        return true;
    }
    let in_system_schema = qualifiers.last().is_some_and(|schema| facts.system_schemas.contains(&schema.as_str()));
    let in_system_catalog = qualifiers.len() == 2 && facts.system_catalog == Some(qualifiers[0].as_str());
    in_system_schema || in_system_catalog
}

fn system_catalog(name: &str, span: Span) -> Box<Violation> {
    let message =
        crate::sentence!("{} is a system catalog; set `system_catalogs = true` in the policy to allow it", name);
    refusal(crate::RuleId::SYSTEM_CATALOG, message, span).into()
}

fn function(guard: &Guard, schema: Option<&str>, name: &str, span: Span) -> Verdict {
    let foreign_schema = schema.filter(|schema| guard.dialect().facts().schema_of_built_in_functions != Some(*schema));
    let full_name = foreign_schema.map_or(name.to_owned(), |schema| format!("{}.{name}", schema.to_lowercase()));
    if functions::is_allowed(guard.dialect(), &full_name) || guard.access.allows_function(&full_name) {
        return Ok(None);
    }
    let message = crate::sentence!(
        "the function {} is not on the allow-list; if it only reads, add it to `functions` in the policy",
        full_name
    );
    let finding = refusal(crate::RuleId::FUNCTION_NOT_ALLOWED, message, span);
    if functions::is_harmful(name) || guard.catalog.functions.contains(name) {
        Err(finding.into())
    } else {
        Ok(Some(finding))
    }
}

/// A harmless function's namesake in FROM may read files or any table, as `glob` and `histogram` do.
fn listed_table_function(guard: &Guard, name: &Name, span: Span) -> Verdict {
    let name = name.text.to_lowercase();
    let is_listed = guard.dialect().facts().table_functions.iter().any(|(listed, _)| *listed == name);
    if is_listed || guard.access.allows_function(&name) {
        return Ok(None);
    }
    let message = crate::sentence!(
        "the table function {} may read files, or tables that the query does not name; query the tables themselves",
        name
    );
    Err(refusal(crate::RuleId::FUNCTION_NOT_ALLOWED, message, span).into())
}

/// A stand-in leaves out what the account cannot read, which moves the columns after it.
fn loses_columns(guard: &Guard, table: TableId) -> bool {
    let has_stand_in = guard.access.filters_rows_of(table) || guard.access.guards_columns_of(table);
    has_stand_in && guard.catalog.table(table).columns.iter().any(|column| column.unreadable)
}

fn source(guard: &Guard, source: &Source) -> Verdict {
    let Some(span) = source.path_span() else { return Ok(None) };
    let Some(name) = source.path.last() else { return Ok(None) };
    if !matches!(source.origin, Origin::Cte(_)) && is_system(&source.path, guard.dialect()) {
        return if guard.access.system_catalogs { Ok(None) } else { Err(system_catalog(&name.text, span)) };
    }
    let not_allowed = || {
        refusal(
            crate::RuleId::TABLE_NOT_ALLOWED,
            crate::sentence!("the policy does not allow reading {}", name.text),
            span,
        )
    };
    match source.origin {
        Origin::Table(table) if !guard.access.allows_table(table) => {
            let mut finding = not_allowed();
            finding.message = crate::sentence!("{}{}", finding.message, closed_tables::way_out(guard, table));
            Err(finding.into())
        }
        // A stand-in would read the whole table.
        Origin::Table(table)
            if source.is_partition && (guard.access.restricts(table) || guard.access.guards_columns_of(table)) =>
        {
            let message = crate::sentence!(
                "{} is a partition of a table that the policy restricts; read {} instead",
                name.text,
                guard.catalog.plain_name(table)
            );
            Err(refusal(crate::RuleId::TABLE_NOT_ALLOWED, message, span).into())
        }
        Origin::Table(table) if source.renames_columns && guard.access.hides_columns_of(table) => {
            let message =
                crate::sentence!("{} has hidden columns, so its columns cannot be renamed by position", name.text);
            Err(refusal(crate::RuleId::HIDDEN_COLUMN, message, source.span).into())
        }
        Origin::Table(table) if source.renames_columns && loses_columns(guard, table) => {
            let message = crate::sentence!(
                "the account cannot read all of {}, so its columns cannot be renamed by position",
                name.text
            );
            Err(refusal(crate::RuleId::HIDDEN_COLUMN, message, source.span).into())
        }
        Origin::Missing => {
            let namesakes = guard.catalog.namesakes(&name.text);
            let only_denied = !namesakes.is_empty() && namesakes.iter().all(|&table| !guard.access.allows_table(table));
            if only_denied { Err(not_allowed().into()) } else { Ok(Some(not_allowed())) }
        }
        Origin::Function if guard.dialect().facts().reads_files_as_tables => listed_table_function(guard, name, span),
        Origin::Function => {
            let schema = source.path.iter().rev().nth(1).map(|schema| schema.text.as_str());
            function(guard, schema, &name.text.to_lowercase(), span)
        }
        _ => Ok(None),
    }
}

/// On PostgreSQL, `row.f` calls `f(row)` when the row has no such column.
fn field_call(guard: &Guard, name: &Name) -> Option<Violation> {
    let lowercase = name.text.to_lowercase();
    // `name` is a harmless cast, and a common column.
    if !guard.dialect().facts().calls_functions_as_fields
        || lowercase == "name"
        || !guard.catalog.functions.contains(&lowercase)
    {
        return None;
    }
    function(guard, None, &lowercase, name.span).unwrap_or_else(|finding| Some(*finding))
}

fn column(guard: &Guard, tree: &Tree, reference: &Reference, span: Span) -> Verdict {
    let hidden = |slot: &Slot| tree.field(*slot).base.filter(|&column| !guard.access.allows_column(column));
    let refuse = |column: ColumnId| {
        Err(refusal(
            crate::RuleId::HIDDEN_COLUMN,
            crate::sentence!("the policy hides {}", guard.catalog.label(column)),
            span,
        )
        .into())
    };
    match &reference.binding {
        Binding::Slot(slot) => hidden(slot).map_or(Ok(None), refuse),
        Binding::Ambiguous(slots) if slots.iter().all(|slot| hidden(slot).is_some()) => {
            slots.iter().find_map(hidden).map_or(Ok(None), refuse)
        }
        Binding::WholeRow(source)
            if tree.source(*source).table().is_some_and(|table| guard.access.hides_columns_of(table)) =>
        {
            let message = crate::sentence!(
                "the whole row of {} holds hidden columns; name the columns instead",
                reference.name.text
            );
            Err(refusal(crate::RuleId::HIDDEN_COLUMN, message, span).into())
        }
        Binding::Missing => {
            // Asking for a hidden column under the wrong table is still asking for it, and no repair may supply it.
            let tables = tree.sources.iter().filter_map(Source::table);
            let namesakes = tables.filter_map(|table| {
                Some(ColumnId { table, position: guard.catalog.table(table).position(&reference.name.text)? })
            });
            let (allowed, withheld): (Vec<_>, Vec<_>) =
                namesakes.partition(|&column| guard.access.allows_column(column));
            if let ([], [column, ..]) = (&allowed[..], &withheld[..]) {
                return refuse(*column);
            }
            let may_be_call = guard.dialect().facts().calls_functions_as_fields && !reference.qualifier.is_empty();
            let message = crate::sentence!("{} is not a column that the policy allows", reference.name.text);
            let unknown = || {
                field_call(guard, &reference.name)
                    .unwrap_or_else(|| refusal(crate::RuleId::HIDDEN_COLUMN, message, span))
            };
            Ok((may_be_call || guard.access.restricts_anything()).then(unknown))
        }
        Binding::Opaque if !reference.qualifier.is_empty() => Ok(field_call(guard, &reference.name)),
        _ => Ok(None),
    }
}

fn node(guard: &Guard, tree: &Tree, node: &Node) -> Verdict {
    match &node.op {
        Op::Column(reference) => column(guard, tree, reference, node.span),
        Op::Call(call) => function(guard, call.schema.as_deref(), &call.name, call.name_span),
        Op::Fields(names) => Ok(names.iter().find_map(|name| field_call(guard, name))),
        Op::Cast { target, .. }
            if guard.dialect().facts().has_casts_that_read_the_catalog && !guard.access.system_catalogs =>
        {
            let lookups = ["regclass", "regproc", "regtype", "regrole", "regnamespace", "regoper", "regcollation"];
            if lookups.iter().any(|lookup| target.contains(lookup)) {
                Err(system_catalog(target, node.span))
            } else {
                Ok(None)
            }
        }
        _ => Ok(None),
    }
}

pub(super) fn check(guard: &Guard, tree: &Tree) -> Verdict {
    let sources = tree.sources.iter().map(|entry| source(guard, entry));
    let mut verdicts = sources.chain(tree.nodes().map(|entry| node(guard, tree, entry)));
    verdicts.try_fold(None, |unverified: Option<Violation>, verdict| Ok(unverified.or(verdict?)))
}
