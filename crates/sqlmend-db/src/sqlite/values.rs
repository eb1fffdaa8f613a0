//! Reads a statement's rows, and types them.

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use sqlmend_catalog::{ResultColumn, Rows, Type, Value};

use crate::connector::{Collector, Limits};

fn value(stored: ValueRef<'_>, ty: Type) -> Value {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) if ty == Type::Decimal => Value::Decimal(number.to_string()),
        ValueRef::Real(number) if ty == Type::Decimal => Value::Decimal(number.to_string()),
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Float(number),
        ValueRef::Text(bytes) => Value::Text(String::from_utf8_lossy(bytes).into_owned()),
        ValueRef::Blob(bytes) => Value::Binary(bytes.to_vec()),
    }
}

/// A computed column has no declared type, so its values tell.
fn type_of<'a>(values: impl Iterator<Item = &'a Value>) -> Type {
    let types = values.filter_map(|value| match value {
        Value::Integer(_) => Some(Type::Integer),
        Value::Float(_) => Some(Type::Float),
        Value::Text(_) => Some(Type::Text),
        Value::Binary(_) => Some(Type::Binary),
        _ => None,
    });
    let widen = |a: Type, b: Type| {
        if a == b {
            a
        } else if a.is_number() && b.is_number() {
            Type::Float
        } else {
            Type::Unknown
        }
    };
    types.reduce(widen).unwrap_or_default()
}

pub(super) fn read(connection: &Connection, sql: &str, limits: Limits) -> rusqlite::Result<Rows> {
    let mut statement = connection.prepare(sql)?;
    let described = |column: rusqlite::Column| {
        ResultColumn::new(column.name(), Type::from_declared(column.decl_type().unwrap_or_default()))
    };
    let columns: Vec<ResultColumn> = statement.columns().map(described).collect();
    let mut collector = Collector::new(limits);
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        let values = columns.iter().enumerate().map(|(index, column)| Ok(value(row.get_ref(index)?, column.ty)));
        if !collector.push(values.collect::<rusqlite::Result<_>>()?) {
            break;
        }
    }
    let mut result = collector.rows;
    for (index, mut column) in columns.into_iter().enumerate() {
        if column.ty == Type::Unknown {
            column.ty = type_of(result.column(index));
        }
        result.columns.push(column);
    }
    Ok(result)
}
