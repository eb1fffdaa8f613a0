//! What a PostgreSQL role can really do, inherited rights included.

use sqlmend_catalog::Dialect;
use tokio_postgres::{Client, Error};

use crate::connector::Privileges;

const RIGHTS: &str = "WITH schemas AS (
        SELECT oid, nspname FROM pg_namespace WHERE nspname <> 'information_schema' AND nspname !~ '^pg_')
    SELECT current_user::text, current_database()::text, ARRAY(SELECT nspname::text FROM schemas ORDER BY 1),
        array_remove(ARRAY[
            CASE WHEN rolsuper THEN 'it is a superuser' END,
            CASE WHEN rolcreaterole THEN 'it can create roles' END,
            CASE WHEN rolcreatedb THEN 'it can create databases' END,
            (SELECT 'it can change the rows of ' || count(*) || ' table(s), such as ' || min(c.relname::text)
             FROM pg_class c JOIN schemas s ON s.oid = c.relnamespace
             WHERE c.relkind IN ('r', 'p', 'v', 'f') AND (has_table_privilege(c.oid, 'DELETE, TRUNCATE')
                 OR has_any_column_privilege(c.oid, 'INSERT, UPDATE')) HAVING count(*) > 0),
            (SELECT 'it can create objects in ' || string_agg(nspname, ', ') FROM schemas WHERE has_schema_privilege(oid, 'CREATE')),
            CASE WHEN pg_has_role('pg_read_server_files', 'MEMBER') OR pg_has_role('pg_write_server_files', 'MEMBER')
                OR pg_has_role('pg_execute_server_program', 'MEMBER') THEN 'it can reach the server''s files' END
        ], NULL)
    FROM pg_roles WHERE rolname = current_user";

pub(super) async fn of(client: &Client) -> Result<Privileges, Error> {
    let row = client.query_one(RIGHTS, &[]).await?;
    let name = |name: &str| Dialect::Postgres.identifier(name).into_owned();
    let schemas = row.try_get::<_, Vec<&str>>(2)?.into_iter().map(name).collect::<Vec<_>>().join(", ");
    let reader_sql = format!(
        "CREATE ROLE sqlmend_reader LOGIN PASSWORD 'choose-a-password';\n\
         GRANT CONNECT ON DATABASE {} TO sqlmend_reader;\n\
         GRANT USAGE ON SCHEMA {schemas} TO sqlmend_reader;\n\
         GRANT SELECT ON ALL TABLES IN SCHEMA {schemas} TO sqlmend_reader;\n\
         ALTER DEFAULT PRIVILEGES IN SCHEMA {schemas} GRANT SELECT ON TABLES TO sqlmend_reader;",
        name(row.try_get(1)?)
    );
    Ok(Privileges { account: row.try_get(0)?, excess: row.try_get(3)?, reader_sql: Some(reader_sql) })
}
