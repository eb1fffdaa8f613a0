//! House rules as they are told to a model, and as conditions on a query that someone else wrote.

use sqlmend_catalog::{ColumnId, Dating, Dialect, TableId};
use sqlmend_sql::Guard;

use crate::expression::{Expression, Piece};
use crate::{Exclusion, Hop, Semantics};

/// `condition` must be safe beside any operator.
pub(crate) fn is_not_true(dialect: Dialect, condition: &str) -> String {
    if dialect.facts().has_truth_tests {
        format!("{condition} IS NOT TRUE")
    } else {
        format!("NOT COALESCE({condition}, FALSE)")
    }
}

/// The condition that keeps the rows for which `when`, spelt as `sql`, is not true.
pub(crate) fn keeping(dialect: Dialect, when: &Expression, sql: String) -> String {
    const IS_SET: &str = " IS NOT NULL";
    match &when.pieces[..] {
        [Piece::Column(_), Piece::Text(test)] if test.eq_ignore_ascii_case(IS_SET) => {
            format!("{} IS NULL", &sql[..sql.len() - IS_SET.len()])
        }
        _ => is_not_true(dialect, &when.as_operand(sql)),
    }
}

/// A query for the latest row of each key. Rows with no key are not repeats of each other.
pub fn latest_rows(table: &str, columns: &[String], key: &[String], by: &str, line_break: &str) -> String {
    let columns = columns.join(", ");
    let keyless: Vec<String> = key.iter().map(|part| format!(" OR {part} IS NULL")).collect();
    let order = format!("PARTITION BY {} ORDER BY {by} IS NULL, {by} DESC", key.join(", "));
    let indent = if line_break == " " { "" } else { "  " };
    format!(
        "SELECT {columns}{line_break}FROM ({line_break}{indent}SELECT {columns}, ROW_NUMBER() OVER ({order}) AS arrival_rank\
         {line_break}{indent}FROM {table}{line_break}) AS arrivals{line_break}WHERE arrival_rank = 1{}",
        keyless.concat()
    )
}

fn is_visible(guard: &Guard, path: &[Hop], rule: &Exclusion) -> bool {
    let keys = path.iter().flat_map(|hop| &hop.pairs).flat_map(|&(own, theirs)| [own, theirs]);
    keys.chain(rule.when.columns()).all(|column| guard.access().allows_column(column))
}

/// The condition that keeps the rows of the table called `handle` to a rule. `None` if the policy hides a part of it, or
/// it needs tables beside those on its path.
pub fn keeping_condition(
    semantics: &Semantics,
    guard: &Guard,
    table: TableId,
    handle: &str,
    path: &[Hop],
    rule: &Exclusion,
) -> Option<String> {
    let catalog = guard.catalog();
    let owner = path.last().map_or(table, Hop::enters);
    let has_versions = path.iter().any(|hop| semantics.validity_of(hop.enters()).is_some());
    let is_plain = rule.when.names().next().is_none() && rule.when.columns().all(|column| column.table == owner);
    if !is_visible(guard, path, rule) || has_versions || !is_plain {
        return None;
    }
    let alias = |depth: usize| if depth == 0 { handle.to_owned() } else { format!("excluded_{depth}") };
    let spelt = |depth: usize, column: ColumnId| {
        format!("{}.{}", alias(depth), catalog.dialect.identifier(&catalog.column(column).name))
    };
    let when = rule.when.spelt(|column| spelt(path.len(), column));
    if path.is_empty() {
        return Some(keeping(catalog.dialect, &rule.when, when));
    }
    let mut from = Vec::new();
    let mut conditions = Vec::new();
    for (depth, hop) in (1..).zip(path) {
        let matches: Vec<String> = hop
            .pairs
            .iter()
            .map(|&(own, theirs)| format!("{} = {}", spelt(depth, theirs), spelt(depth - 1, own)))
            .collect();
        let entry = format!("{} AS {}", catalog.sql_name(hop.enters()), alias(depth));
        if depth == 1 {
            from.push(entry);
            conditions.extend(matches);
        } else {
            from.push(format!("JOIN {entry} ON {}", matches.join(" AND ")));
        }
    }
    conditions.push(rule.when.as_conjunct(when));
    Some(format!("NOT EXISTS (SELECT 1 FROM {} WHERE {})", from.join(" "), conditions.join(" AND ")))
}

/// One sentence for each thing that a query of this table must keep to.
pub fn house_rule_lines(semantics: &Semantics, guard: &Guard, id: TableId) -> Vec<String> {
    let catalog = guard.catalog();
    let access = guard.access();
    let table = catalog.sql_name(id);
    let name = |column: ColumnId| {
        access.allows_column(column).then(|| catalog.dialect.identifier(&catalog.column(column).name))
    };
    let mut lines = Vec::new();
    let mut told = Vec::new();
    for (path, rule) in semantics.exclusions_for(catalog, id).unwrap_or_default() {
        if !is_visible(guard, &path, rule) || told.contains(&&rule.name) {
            continue;
        }
        told.push(&rule.name);
        let when = rule.when.spelt(|column| catalog.sql_column(column));
        let keys: Vec<String> = path.iter().map(|hop| catalog.sql_column(hop.pairs[0].0)).collect();
        lines.push(match path.is_empty() {
            true => format!("{table}: leave out {} (where {when} is true; NULL stays).", rule.name),
            false => format!(
                "{table}: leave out rows that refer to {} ({when}, by {}); rows that refer to none stay.",
                rule.name,
                keys.join(", then ")
            ),
        });
    }
    if let Dating::Snapshot(position) = catalog.table(id).dating
        && let Some(date) = name(ColumnId { table: id, position })
    {
        lines.push(format!("{table}: each {date} holds a whole copy. Never add dates together; take a period's last."));
    }
    let Some(rules) = semantics.rules_of(id) else { return lines };
    if let Some(newer) = rules.replaced_by.filter(|&newer| access.allows_table(newer)) {
        lines.push(format!("{table}: it is stale. Read {} instead.", catalog.sql_name(newer)));
    }
    if let Some((key, by)) = &rules.repeats
        && let Some(key) = key.iter().map(|&column| name(column)).collect::<Option<Vec<_>>>()
        && let Some(by) = name(*by)
    {
        lines.push(format!(
            "{table}: one {} can arrive twice. Count only its row with the latest {by}.",
            key.join(", ")
        ));
    }
    if let Some([Some(from), Some(to)]) = rules.valid.map(|valid| valid.map(name)) {
        lines.push(format!(
            "{table}: it has a row for each version. Join the one where {from} <= t AND ({to} IS NULL OR t < {to})."
        ));
    }
    let mut currencies: Vec<ColumnId> = rules.currencies.iter().map(|(_, currency)| *currency).collect();
    currencies.dedup();
    for currency in currencies {
        let amounts: Vec<_> = rules
            .currencies
            .iter()
            .filter(|(_, own)| *own == currency)
            .filter_map(|(amount, _)| name(*amount))
            .collect();
        lines.extend(name(currency).map(|currency| {
            format!("{table}: add {} only within one {currency}, or convert first.", amounts.join(", "))
        }));
    }
    for (column, value) in &rules.missing {
        lines.extend(name(*column).map(|column| format!("{table}: {value} in {column} means NULL.")));
    }
    lines
}
