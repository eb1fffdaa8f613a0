//! Runs a query, and has the engine spell each value, so that every type comes back exact.

use sqlmend_catalog::{EngineError, ErrorClass, ResultColumn, Rows, Type, Value};

use super::errors::classify;
use super::handles::Connection;
use crate::connector::{Collector, Limits, Outcome};

/// Once this has passed, the text is one whole query, and can stand inside another.
pub(super) fn prepare(connection: &Connection, sql: &str) -> Outcome<()> {
    if connection.prepare(sql).map_err(|text| classify(&text, Some(sql)))?.is_query() {
        return Ok(());
    }
    Err(EngineError::new(ErrorClass::Refused, "only a query can run"))
}

fn value(cell: Option<&[u8]>, ty: Type) -> Value {
    let Some(bytes) = cell else { return Value::Null };
    if ty == Type::Binary {
        return Value::Binary(bytes.to_vec());
    }
    let text = String::from_utf8_lossy(bytes);
    // A DECIMAL that has only places is spelt `.50`.
    if ty == Type::Decimal && text.trim_start_matches('-').starts_with('.') {
        return Value::Decimal(text.replacen('.', "0.", 1));
    }
    Value::from_text(&text, ty)
}

pub(super) fn read(connection: &Connection, sql: &str, limits: Limits) -> Outcome<Rows> {
    prepare(connection, sql)?;
    let failed = |text: String| classify(&text, None);
    let mut columns = Vec::new();
    let mut items = Vec::new();
    for described in connection.texts(&format!("DESCRIBE {sql}")).map_err(failed)? {
        let ty = Type::from_declared(&described[1]);
        columns.push(ResultColumn::new(&described[0], ty));
        items.push(format!("CAST(#{} AS {})", columns.len(), if ty == Type::Binary { "BLOB" } else { "VARCHAR" }));
    }
    // DuckDB keeps a subquery's order.
    let most = limits.rows.saturating_add(1).min(1 << 60);
    let spelt = format!("SELECT {} FROM ({sql}\n) LIMIT {most}", items.join(", "));
    let mut collector = Collector::new(limits);
    let take = |row: &[Option<&[u8]>]| {
        collector.push(row.iter().zip(&columns).map(|(cell, column)| value(*cell, column.ty)).collect())
    };
    connection.prepare(&spelt).and_then(|statement| statement.read(take)).map_err(failed)?;
    Ok(Rows { columns, ..collector.rows })
}
