//! Copies a SQLite store into PostgreSQL: all of it or nothing, as it was at one moment.

use std::path::Path;

use sqlmend_db::Location;

use crate::StoreError;
use crate::backend::{Backend, Datum, Fallible, values};
use crate::postgres::{self, Postgres, reason};
use crate::sqlite::Sqlite;

/// Parents first, each with the rows that one statement carries. Leases belong to running processes, and stay behind.
const TABLES: [(&str, usize); 3] = [("records", 200), ("entries", 200), ("documents", 8)];

async fn copy_all(source: &Sqlite, target: &Postgres) -> Fallible<Vec<(&'static str, usize)>> {
    let mut client = target.connection().await?;
    let transaction = client.transaction().await?;
    transaction.batch_execute("LOCK records, entries, documents IN EXCLUSIVE MODE").await.map_err(reason)?;
    source.run("BEGIN".into(), values![]).await?;
    let mut counts = Vec::new();
    for (table, page_size) in TABLES {
        if !postgres::run(&transaction, &format!("SELECT 1::bigint FROM {table} LIMIT 1"), values![])
            .await?
            .rows
            .is_empty()
        {
            return Err(
                "it is not empty; copy into a database that no server has used, or drop its schema sqlmend_store"
                    .into(),
            );
        }
        let select = format!("SELECT rowid, * FROM {table} WHERE rowid > ?1 ORDER BY rowid LIMIT {page_size}");
        let mut last = 0;
        let mut count = 0;
        loop {
            let mut tuples = Vec::new();
            let mut data = Vec::<Datum>::new();
            for mut row in source.run(select.clone(), values![last]).await?.rows {
                last = row.integer()?;
                let places: Vec<String> = (1..=row.0.len()).map(|column| format!("?{}", data.len() + column)).collect();
                tuples.push(format!("({})", places.join(", ")));
                data.extend(row.0);
            }
            if tuples.is_empty() {
                break;
            }
            count += postgres::run(&transaction, &format!("INSERT INTO {table} VALUES {}", tuples.join(", ")), data)
                .await?
                .changed;
        }
        counts.push((table, count));
    }
    for table in ["records", "entries"] {
        let go_on = format!("SELECT setval(pg_get_serial_sequence('{table}', 'number'), max(number)) FROM {table}");
        transaction.batch_execute(&go_on).await.map_err(reason)?;
    }
    transaction.commit().await.map_err(reason)?;
    Ok(counts)
}

/// Gives each table's name, and how many rows were copied.
pub async fn copy(file: &Path, target: &Location) -> Result<Vec<(&'static str, usize)>, StoreError> {
    if !file.is_file() {
        return Err(StoreError(format!("there is no store at {}; SQLMEND_HOME sets its folder", file.display())));
    }
    let copied = async { copy_all(&Sqlite::new(file.into()), &Postgres::new(target)?).await };
    copied.await.map_err(|cause| StoreError(format!("nothing was copied to {target}: {cause}")))
}
