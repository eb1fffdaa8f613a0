//! A database in memory, for trying queries on invented rows. It is the only one that sqlmend writes to.

use std::cell::RefCell;
use std::time::Instant;

use rusqlite::types::Value as Stored;
use rusqlite::{Connection, params_from_iter};
use sqlmend_catalog::{Catalog, Dialect, EngineError, ErrorClass, Rows, Table, Type, Value};
use sqlmend_sql::Runnable;

use super::{STEPS_BETWEEN_CHECKS, introspect, read};
use crate::connector::{Limits, Outcome};

pub struct Scratch {
    connection: RefCell<Connection>,
    pub catalog: Catalog,
}

fn failed(cause: rusqlite::Error) -> EngineError {
    EngineError::new(ErrorClass::Other, cause.to_string())
}

fn stored(value: &Value) -> Stored {
    match value {
        Value::Null => Stored::Null,
        Value::Integer(number) => Stored::Integer(*number),
        Value::Float(number) => Stored::Real(*number),
        other => Stored::Text(other.to_string()),
    }
}

impl Scratch {
    /// Empty tables with these names and column types. Keys are left to the caller, so that rows keep their order.
    pub fn new<'a>(tables: impl IntoIterator<Item = &'a Table>) -> Outcome<Self> {
        let connection = Connection::open_in_memory().map_err(failed)?;
        super::mathematics::register(&connection).map_err(failed)?;
        for table in tables {
            let affinity = |ty: Type| match ty {
                Type::Integer | Type::Boolean => "INTEGER",
                Type::Decimal => "NUMERIC",
                Type::Float => "REAL",
                Type::Date | Type::Timestamp => "DATETIME",
                Type::Unknown => "",
                _ => "TEXT",
            };
            let columns: Vec<String> = table
                .columns
                .iter()
                .map(|column| format!("{} {}", Dialect::Sqlite.quote(&column.name), affinity(column.ty)))
                .collect();
            connection
                .execute(&format!("CREATE TABLE {} ({})", Dialect::Sqlite.quote(&table.name), columns.join(", ")), [])
                .map_err(failed)?;
        }
        Ok(Self { catalog: introspect::catalog(&connection).map_err(failed)?, connection: connection.into() })
    }

    /// Replaces a table's rows.
    pub fn fill<'a>(&self, table: &Table, mut rows: impl Iterator<Item = &'a Vec<Value>>) -> Outcome<()> {
        let name = Dialect::Sqlite.quote(&table.name);
        let mut connection = self.connection.borrow_mut();
        connection.progress_handler(0, None::<fn() -> bool>).map_err(failed)?;
        let run = |sql: &str, row: &[Value]| {
            connection.prepare_cached(sql)?.execute(params_from_iter(row.iter().map(stored))).map(drop)
        };
        let insert = format!("INSERT INTO {name} VALUES ({})", vec!["?"; table.columns.len()].join(", "));
        run(&format!("DELETE FROM {name}"), &[])
            .and_then(|()| rows.try_for_each(|row| run(&insert, row)))
            .map_err(failed)
    }

    pub fn fetch(&self, query: Runnable<'_>, limits: Limits) -> Outcome<Rows> {
        let deadline = Instant::now() + limits.time;
        let mut connection = self.connection.borrow_mut();
        connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || Instant::now() > deadline)).map_err(failed)?;
        read(&connection, query.admitted().executable(), limits).map_err(failed)
    }
}
