//! What a MySQL or MariaDB account can really do, by its grants.

use std::collections::BTreeSet;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Result};
use sqlmend_catalog::Dialect;

use crate::connector::Privileges;

const HARMLESS: [&str; 4] = ["USAGE", "SELECT", "SHOW VIEW", "SHOW DATABASES"];
const RIGHTS_SHOWN: usize = 6;

/// The rights beyond reading in one line of SHOW GRANTS. The rest of the line can hold a password's hash.
fn excess(grant: &str) -> Option<String> {
    let (rights, rest) = grant.strip_prefix("GRANT ")?.split_once(" ON ")?;
    let without_columns: String = rights.split(['(', ')']).step_by(2).collect();
    let beyond: Vec<&str> =
        without_columns.split(',').map(str::trim).filter(|right| !HARMLESS.contains(right)).collect();
    let more = if beyond.len() > RIGHTS_SHOWN { " and more" } else { "" };
    let shown = beyond[..beyond.len().min(RIGHTS_SHOWN)].join(", ");
    (!beyond.is_empty()).then(|| format!("it has {shown}{more} on {}", rest.split(" TO ").next().unwrap_or_default()))
}

pub(super) async fn of(connection: &mut Conn) -> Result<Privileges> {
    let (account, database): (String, Option<String>) =
        connection.query_first("SELECT current_user(), database()").await?.unwrap_or_default();
    let grants: Vec<String> = connection.query("SHOW GRANTS").await?;
    let reader_sql = format!(
        "CREATE USER 'sqlmend_reader'@'%' IDENTIFIED BY 'choose-a-password';\nGRANT SELECT ON {}.* TO 'sqlmend_reader'@'%';",
        Dialect::MYSQL.identifier(database.as_deref().unwrap_or("your_database"))
    );
    let excess: BTreeSet<String> = grants.iter().filter_map(|grant| excess(grant)).collect();
    Ok(Privileges { account, excess: excess.into_iter().collect(), reader_sql: Some(reader_sql) })
}
