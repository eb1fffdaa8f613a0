//! A dashboard's filter covers the whole of a query and keeps its meaning, or is not applied.

use sqlmend_catalog::{ColumnId, Dialect, TableId};
use sqlmend_core::Request;
use sqlmend_metrics::restriction;
use sqlmend_sql::{Guard, RowCondition};

use crate::support::{builder, rows, shops};

const FROM_FEBRUARY: (&str, &str, &str) = ("orders", "ordered_at", ">= '2024-02-01'");
const IN_BEIJING: (&str, &str, &str) = ("customers", "city", "= 'Beijing'");
const LARGE_REFUNDS: (&str, &str, &str) = ("refunds", "repaid", ">= 10");
const FIRST_ORDERS: &str = "SELECT COUNT(*) FROM (SELECT customer_id, MIN(ordered_at) AS first_at FROM orders GROUP BY customer_id) f WHERE first_at < '2024-02-01'";
const NET: &str = "SELECT (SELECT SUM(amount) FROM orders) - (SELECT SUM(repaid) FROM refunds)";

fn narrowed(guard: &Guard, sql: &str, (table, column, test): (&str, &str, &str)) -> Option<String> {
    let table = guard.catalog().find(None, table).unwrap();
    let column = ColumnId { table, position: guard.catalog().table(table).position(column).unwrap() };
    let on_table =
        |table: TableId, handle: &str| restriction(guard, table, handle, column, |name| format!("{name} {test}"));
    let narrowed = guard.admit(sql).unwrap().narrowed(guard, &[RowCondition { column, on_table: &on_table }]);
    assert!(narrowed.applied[0] || narrowed.sql == sql);
    narrowed.applied[0].then(|| guard.with_typed_literals(narrowed.sql))
}

#[tokio::test]
async fn each_tile_gives_the_filtered_number_or_is_left_alone() {
    for shop in shops().await {
        let engine = builder(&shop).open().await.unwrap();
        for (sql, filter, wanted) in [
            ("SELECT SUM(amount) FROM orders WHERE id = 1 OR id > 2", FROM_FEBRUARY, Some("336.25")),
            ("SELECT SUM(quantity) FROM items", IN_BEIJING, Some("8")),
            ("SELECT MAX(amount) FROM orders", IN_BEIJING, Some("100.5")),
            ("WITH o AS (SELECT amount FROM orders) SELECT SUM(amount) FROM o", IN_BEIJING, Some("156.25")),
            (NET, IN_BEIJING, Some("140.25")),
            (NET, FROM_FEBRUARY, Some("306.25")),
            (NET, LARGE_REFUNDS, None),
            ("SELECT city, COUNT(*) FROM customers GROUP BY city", IN_BEIJING, Some("Beijing, 2")),
            ("SELECT city, 100.0 * COUNT(*) / SUM(COUNT(*)) OVER () FROM customers GROUP BY city", IN_BEIJING, None),
            ("SELECT city, RANK() OVER (ORDER BY COUNT(*)) FROM customers GROUP BY city", IN_BEIJING, None),
            (
                "SELECT city, 1.0 * COUNT(*) / (SELECT COUNT(*) FROM customers) FROM customers GROUP BY city",
                IN_BEIJING,
                None,
            ),
            (FIRST_ORDERS, IN_BEIJING, Some("1")),
            (FIRST_ORDERS, FROM_FEBRUARY, None),
            (
                "SELECT c.id, COUNT(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE c.id < 3 GROUP BY c.id ORDER BY 1",
                FROM_FEBRUARY,
                // With no key declared, the number might be one that the tile measures.
                Some("1, 0; 2, 1").filter(|_| shop.dialect != Dialect::Trino),
            ),
            ("SELECT COUNT(*) FROM orders WHERE ordered_at < '2024-02-01'", FROM_FEBRUARY, None),
            (
                "SELECT COUNT(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.id IS NULL",
                FROM_FEBRUARY,
                None,
            ),
            (
                "SELECT COUNT(*) FROM customers WHERE id NOT IN (SELECT customer_id FROM orders WHERE id < 5)",
                FROM_FEBRUARY,
                None,
            ),
            ("SELECT SUM(amount) OVER (ORDER BY ordered_at) FROM orders", FROM_FEBRUARY, None),
            ("SELECT COUNT(*) FROM orders WHERE amount > (SELECT AVG(amount) FROM orders)", IN_BEIJING, None),
            ("SELECT AVG(CASE WHEN city = 'Beijing' THEN 1.0 ELSE 0 END) FROM customers", IN_BEIJING, None),
            ("SELECT amount FROM orders UNION ALL SELECT price FROM products", IN_BEIJING, None),
        ] {
            let shown = match engine.with_guard(|guard, _| narrowed(guard, sql, filter)).await.unwrap() {
                Some(filtered) => Some(rows(&engine.answer(Request::run(filtered)).await)),
                None => None,
            };
            assert_eq!(shown.as_deref(), wanted, "{sql} under {filter:?} on {:?}", shop.dialect);
        }
    }
}
