//! Each row of the loop's table, and each invariant, with scripted replies.

use std::time::Duration;

use sqlmend_core::{Completion, Ending, Engine, ErrorClass, Event, Origin, Request, Status};
use sqlmend_store::{EntryKind, Store};
use sqlmend_testing::{Dialect, Script, TestDatabase, servers};

use crate::support::{ask_with, builder, class, rows, settings, shops, warnings};

const UNKNOWN_COLUMN: &str = "SELECT SUM(net_value) FROM orders WHERE status = 'paid'";
const RIGHT: &str = "SELECT SUM(amount) FROM orders WHERE status = 'paid'";
const DOUBTED: &str = "SELECT COUNT(*) FROM orders WHERE tenant_id = 1 AND status = 'paid' AND status = 'cancelled'";

/// Billions of rows, with a condition that no rule objects to and no planner can skip.
pub fn endless() -> String {
    let sources: Vec<String> = (0..14).map(|n| format!("(SELECT quantity FROM items) AS i{n}")).collect();
    let terms: Vec<String> = (0..14).map(|n| format!("i{n}.quantity")).collect();
    format!("SELECT COUNT(*) AS endless FROM {} WHERE {} < 0", sources.join(", "), terms.join(" + "))
}

#[tokio::test]
async fn a_sound_query_takes_one_call_and_exact_numbers_come_back() {
    for shop in shops().await {
        let (answer, script) = ask_with(builder(&shop), &[&format!("Here it is:\n```sql\n{RIGHT};\n```")]).await;
        assert_eq!((answer.status, rows(&answer).as_str(), script.prompts().len()), (Status::Answered, "421.5", 1));
        assert_eq!((answer.sql.as_deref(), answer.model.as_deref()), (Some(RIGHT), Some("script")));
        let exact = if shop.dialect == Dialect::Sqlite { "421.5" } else { "\"421.50\"" };
        assert_eq!(serde_json::to_string(&answer.rows[0][0]).unwrap(), exact);
    }
}

#[tokio::test]
async fn a_fault_of_the_sql_goes_back_with_the_engines_own_words() {
    for shop in shops().await {
        let (answer, script) =
            ask_with(builder(&shop), &[UNKNOWN_COLUMN, &format!("```sql\n{RIGHT}\n```\nReason: the column is amount")])
                .await;
        assert_eq!((rows(&answer).as_str(), warnings(&answer)), ("421.5", vec![]));
        assert_eq!(answer.attempts[1].reason.as_deref(), Some("the column is amount"));
        let error = answer.attempts[0].error.as_ref().unwrap();
        let repair = &script.prompts()[1];
        assert_eq!(error.class, ErrorClass::UnknownColumn);
        for part in [
            "请回答",
            "CREATE TABLE orders",
            UNKNOWN_COLUMN,
            &error.message,
            error.code.as_ref().unwrap(),
            "the nearest columns",
        ] {
            assert!(repair.contains(part), "{part} is not in {repair}");
        }
    }
}

#[tokio::test]
async fn rules_repair_before_the_model_is_asked() {
    for shop in shops().await {
        let (answer, _) =
            ask_with(builder(&shop), &["SELECT SUM(total_amount) FROM order_ o JOIN items i ON i.order_id = o.id"])
                .await;
        assert_eq!((rows(&answer).as_str(), answer.usage.model_calls), ("421.5", 1));
        assert!(answer.attempts[1..].iter().all(|attempt| attempt.origin == Origin::Rule));
    }
}

#[tokio::test]
async fn a_write_is_refused_and_never_repaired() {
    for shop in shops().await {
        for replies in [
            &["DELETE FROM orders"][..],
            &["SELECT 1; DROP TABLE refunds"],
            &[UNKNOWN_COLUMN, "```sql\nUPDATE orders SET amount = 0\n```"],
        ] {
            let (answer, script) = ask_with(builder(&shop), replies).await;
            assert_eq!((answer.status, script.prompts().len()), (Status::Refused, replies.len()), "{replies:?}");
        }
        assert_eq!(shop.value("SELECT COUNT(*) FROM orders WHERE amount > 0").await, "4");
    }
}

#[tokio::test]
async fn a_denial_stops_but_a_typo_under_the_same_account_is_repaired() {
    for dialect in servers() {
        let shop = TestDatabase::shop(dialect).await;
        let url = shop.account(&["SELECT ON orders", "SELECT (id, name) ON customers"]).await;
        for denied in ["SELECT repaid FROM refunds", "SELECT phone FROM customers"] {
            let (answer, _) = ask_with(Engine::builder(&url).settings(settings(|_| {})), &[denied]).await;
            assert_eq!(
                (answer.status, class(&answer)),
                (Status::Failed, Some(ErrorClass::Permission)),
                "{denied} on {dialect:?}"
            );
            assert!(answer.message.unwrap().contains("Grant"));
        }
        for (typo, wanted) in [
            ("SELECT COUNT(*) FROM ordres", "5"),
            ("SELECT customer_name FROM customers WHERE id = 2", "Bo Li"),
            ("SELECT NVL(amount, 0) FROM orders WHERE id = 5", "0"),
        ] {
            assert_eq!(rows(&ask_with(Engine::builder(&url), &[typo]).await.0), wanted, "{typo} on {dialect:?}");
        }
    }
}

#[tokio::test]
async fn limits_of_time_and_cost_stop_without_a_model_call() {
    for shop in shops().await {
        let (answer, _) =
            ask_with(builder(&shop).settings(settings(|limits| limits.max_cost = 1e5)), &[&endless()]).await;
        assert_eq!((answer.status, class(&answer)), (Status::Failed, Some(ErrorClass::Cost)), "{:?}", shop.dialect);
        let limits =
            settings(|limits| (limits.max_cost, limits.query_timeout) = (f64::MAX, Duration::from_millis(700)));
        let (answer, _) = ask_with(builder(&shop).settings(limits), &[&endless()]).await;
        assert_eq!(class(&answer), Some(ErrorClass::Timeout), "{:?}", shop.dialect);
        assert!(answer.message.unwrap().contains("--query-timeout"));
        wait_until_running(&shop, 0).await;
    }
}

#[tokio::test]
async fn a_cost_that_a_finding_explains_is_repaired() {
    for shop in shops().await {
        let runaway = "SELECT COUNT(*) FROM items a, items b, items c, items d, items e, items f";
        let (answer, script) = ask_with(
            builder(&shop).settings(settings(|limits| limits.max_cost = 5_000.0)),
            &[runaway, "SELECT COUNT(*) FROM items"],
        )
        .await;
        assert_eq!(rows(&answer), "6", "{:?}", shop.dialect);
        assert!(script.prompts()[1].contains("nothing links"));
    }
}

async fn wait_until_running(shop: &TestDatabase, wanted: usize) {
    let sql = match shop.dialect {
        Dialect::Sqlite => return,
        // The file can be written only when no query is reading it.
        Dialect::DuckDb if wanted == 0 => return drop(shop.run("CHECKPOINT").await),
        Dialect::DuckDb => return,
        Dialect::Trino => String::new(),
        Dialect::Postgres => format!(
            "SELECT pid FROM pg_stat_activity WHERE datname = '{}' AND state = 'active' AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND query ILIKE '%AS endless%'",
            shop.name
        ),
        _ => format!(
            "SELECT id FROM information_schema.processlist WHERE db = '{}' AND info LIKE 'SELECT COUNT(*) AS endless%'",
            shop.name
        ),
    };
    for _ in 0..200 {
        let running = if sql.is_empty() {
            shop.running_on_trino("SELECT COUNT(*) AS endless").await
        } else {
            shop.run(&sql).await.len()
        };
        if running == wanted {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("{:?} does not have {wanted} queries running", shop.dialect);
}

#[tokio::test]
async fn cancelling_or_going_away_stops_the_query_on_the_server() {
    for shop in shops().await {
        let engine = builder(&shop).settings(settings(|limits| limits.max_cost = f64::MAX)).open().await.unwrap();
        for goes_away in [false, true] {
            let mut run = engine.start(Request::fix(endless()));
            tokio::select! {
                () = async { while run.next().await.is_some() {} } => panic!("the query ended"),
                () = async { tokio::time::sleep(Duration::from_millis(200)).await; wait_until_running(&shop, 1).await } => {}
            }
            if !goes_away {
                run.cancel();
                while let Some(event) = run.next().await {
                    if let Event::Answer(answer) = event {
                        assert_eq!(class(&answer), Some(ErrorClass::Cancelled));
                    }
                }
            }
            drop(run);
            engine.close().await;
            wait_until_running(&shop, 0).await;
        }
    }
}

#[tokio::test]
async fn a_reply_is_in_the_history_while_its_query_still_runs() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let store = Store::in_file(shop.folder.path().join("history"));
    let unlimited = builder(&shop).settings(settings(|limits| limits.max_cost = f64::MAX));
    let engine = unlimited.store(store.clone()).model(Script::new(&[&endless()])).open().await.unwrap();
    let mut run = engine.start(Request::ask("How many?"));
    let record = loop {
        if let Event::Recorded(record) = run.next().await.unwrap() {
            break record;
        }
    };
    let kinds = async || Vec::from_iter(store.entries(&record).await.unwrap().into_iter().map(|entry| entry.kind));
    tokio::select! {
        () = async { while run.next().await.is_some() {} } => panic!("the query ended"),
        () = async { while kinds().await.is_empty() { tokio::time::sleep(Duration::from_millis(20)).await } } => {}
    }
    assert_eq!(kinds().await, [EntryKind::ModelCall]);
    run.cancel();
    while run.next().await.is_some() {}
    assert_eq!(kinds().await, [EntryKind::ModelCall, EntryKind::Attempt, EntryKind::Outcome]);
}

#[tokio::test]
async fn a_lost_connection_is_retried_and_is_no_attempt() {
    for dialect in servers() {
        let shop = TestDatabase::shop(dialect).await;
        let engine = builder(&shop).open().await.unwrap();
        assert_eq!(rows(&engine.answer(Request::fix(RIGHT)).await), "421.5");
        if dialect == Dialect::Postgres {
            shop.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()").await;
        } else {
            let others = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID() AND command = 'Sleep'";
            let ids = shop.run(others).await;
            shop.run(&format!("KILL {}", ids.iter().map(|id| id[0].parse::<u64>().unwrap()).max().unwrap())).await;
        }
        let answer = engine.answer(Request::fix(RIGHT)).await;
        assert_eq!((rows(&answer).as_str(), answer.attempts.len()), ("421.5", 1));
    }
}

#[tokio::test]
async fn a_stale_catalog_refreshes_itself() {
    for shop in shops().await {
        let engine = builder(&shop).open().await.unwrap();
        shop.run("CREATE TABLE item (n INTEGER); INSERT INTO item VALUES (7)").await;
        assert_eq!(rows(&engine.answer(Request::fix("SELECT n FROM item")).await), "7");
        shop.run("ALTER TABLE dim_stores RENAME COLUMN town TO store_town").await;
        assert_eq!(
            rows(&engine.answer(Request::fix("SELECT town FROM dim_stores WHERE store_id = 1")).await),
            "吉林市"
        );
    }
}

#[tokio::test]
async fn evidence_of_a_wrong_result_goes_back_and_a_better_query_wins() {
    for shop in shops().await {
        let better = "SELECT COUNT(*) FROM orders WHERE tenant_id = 1 AND status IN ('paid', 'cancelled')";
        let (answer, script) = ask_with(builder(&shop), &[DOUBTED, better]).await;
        assert_eq!((rows(&answer).as_str(), warnings(&answer)), ("3", vec!["changed-result"]));
        assert!(script.prompts()[1].contains("no row can have both"));
    }
}

#[tokio::test]
async fn a_query_that_ran_is_not_replaced_by_a_worse_one() {
    for shop in shops().await {
        let drops_a_filter = "SELECT COUNT(*) FROM orders WHERE status IN ('paid', 'cancelled')";
        let (answer, _) = ask_with(builder(&shop), &[DOUBTED, drops_a_filter, UNKNOWN_COLUMN]).await;
        assert_eq!(
            (answer.sql.as_deref(), rows(&answer).as_str(), warnings(&answer)),
            (Some(DOUBTED), "0", vec!["contradiction"])
        );
        assert!(answer.attempts[1].findings[0].message.contains("dropped the filter tenant_id = 1"));
        assert_eq!((answer.final_attempt, answer.attempts.len()), (Some(0), 3));
    }
}

#[tokio::test]
async fn a_repair_that_changes_the_meaning_is_never_silent() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let failed =
        "SELECT status, SUM(net_value) FROM orders WHERE ordered_at >= '2024-02-01' AND tenant_id = 1 GROUP BY status";
    for (from, to, told) in [
        ("", "", None),
        (" AND tenant_id = 1", "", Some("dropped the filter")),
        ("2024-02-01", "2024-01-01", Some("changed the filter")),
        ("tenant_id = 1", "tenant_id = 1 AND amount > 1", Some("added the filter")),
        ("SUM(amount)", "AVG(amount)", Some("the measure")),
        ("SUM(amount)", "SUM(fee_cents)", Some("in cents")),
        ("GROUP BY status", "GROUP BY status, customer_id", Some("added a grouping")),
        ("GROUP BY status", "GROUP BY status LIMIT 1", Some("LIMIT")),
    ] {
        let repair = failed.replace("net_value", "amount").replacen(from, to, 1);
        let (answer, _) =
            ask_with(builder(&shop).settings(settings(|limits| limits.max_attempts = 2)), &[failed, &repair]).await;
        let change = answer.findings.iter().find(|finding| finding.rule == "meaning-changed");
        assert!(
            change.is_some() == told.is_some()
                && change.zip(told).is_none_or(|(change, told)| change.message.contains(told)),
            "{repair}: {change:?}"
        );
    }
}

#[tokio::test]
async fn a_true_empty_answer_stays_and_names_its_condition() {
    for shop in shops().await {
        let (answer, _) =
            ask_with(builder(&shop), &["SELECT id FROM orders WHERE tenant_id = 1 AND status = 'unpaid'"]).await;
        assert_eq!(
            (answer.status, answer.rows.len(), answer.attempts.len(), warnings(&answer)),
            (Status::Answered, 0, 1, vec![])
        );
        assert!(answer.findings.iter().any(|finding| finding.message.contains("no row has status = 'unpaid'")));
    }
}

#[tokio::test]
async fn the_loop_is_bounded_and_fails_with_the_whole_trail() {
    for shop in shops().await {
        let [a, b, c] = ["aaa", "bbb", "ccc"].map(|name| format!("SELECT {name} FROM orders"));
        let (answer, script) = ask_with(builder(&shop), &[&a, &b, &c]).await;
        assert_eq!((answer.status, answer.attempts.len()), (Status::Failed, 3));
        assert!(script.prompts()[2].contains(&a) && answer.attempts.iter().all(|attempt| attempt.error.is_some()));
        let many = builder(&shop).settings(settings(|limits| limits.max_attempts = 9));
        assert_eq!(ask_with(many, &[&a, &b, "select  aaa from orders;"]).await.0.usage.model_calls, 3);
        let few_tokens = builder(&shop).settings(settings(|limits| limits.max_tokens = 10));
        assert_eq!(ask_with(few_tokens, &[&a]).await.0.status, Status::Failed);
        let late = builder(&shop)
            .settings(settings(|limits| (limits.max_cost, limits.deadline) = (f64::MAX, Duration::from_millis(300))));
        assert!(ask_with(late, &[&endless()]).await.0.message.unwrap().contains("deadline"));
    }
}

#[tokio::test]
async fn a_cut_off_reply_never_runs_and_an_unanswerable_question_says_why() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let script = Script::of([
        Completion::new("SELECT SUM(amount) FROM orders", Ending::CutOff),
        Completion::new(RIGHT, Ending::Complete),
    ]);
    let answer = builder(&shop).model(script).open().await.unwrap().answer(Request::ask("请回答")).await;
    assert_eq!((rows(&answer).as_str(), answer.attempts[0].row_count), ("421.5", None));
    let (answer, _) = ask_with(builder(&shop), &["UNANSWERABLE: there is no weather data"]).await;
    assert_eq!(answer.status, Status::Unanswerable);
    assert!(answer.message.unwrap().contains("no weather data"));
}

#[tokio::test]
async fn a_capped_result_keeps_its_order_and_says_so() {
    for shop in shops().await {
        let sql =
            "SELECT o.id, c.id FROM orders o JOIN customers c ON c.id = o.customer_id ORDER BY o.id DESC -- newest";
        for (cap, wanted, truncated) in [(2, "4, 3; 3, 2", true), (4, "4, 3; 3, 2; 2, 1; 1, 1", false)] {
            let (answer, _) = ask_with(builder(&shop).settings(settings(|limits| limits.max_rows = cap)), &[sql]).await;
            assert_eq!((rows(&answer).as_str(), answer.truncated), (wanted, truncated));
        }
    }
}

#[tokio::test]
async fn a_probe_that_cannot_finish_is_listed_and_known_fan_out_still_warns() {
    for shop in shops().await {
        let engine =
            builder(&shop).settings(settings(|limits| limits.probe_budget = Duration::ZERO)).open().await.unwrap();
        let answer =
            engine.answer(Request::check("SELECT SUM(o.amount) FROM orders o JOIN items i ON i.order_id = o.id")).await;
        assert!(answer.unchecked.iter().any(|check| check.starts_with("fan-out")), "{:?}", answer.unchecked);
        // Trino has no keys from which fan-out could be known without a probe.
        if shop.dialect != Dialect::Trino {
            assert_eq!((warnings(&answer), &answer.findings[0].evidence), (vec!["fan-out"], &None));
        }
    }
}

#[tokio::test]
async fn a_disabled_rule_is_silent() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let without = |name: &str| builder(&shop).settings(settings(|limits| limits.disabled_rules = vec![name.into()]));
    assert!(!ask_with(without("contradiction"), &[DOUBTED]).await.0.is_doubted());
    assert!(without("read-only").open().await.is_err());
}

#[tokio::test]
async fn approval_is_asked_for_each_query_and_an_edit_is_guarded() {
    for shop in shops().await {
        let engine = builder(&shop)
            .settings(settings(|limits| limits.confirm = true))
            .history(shop.folder.path().join("history"))
            .open()
            .await
            .unwrap();
        let mut run = engine.start(Request::fix(DOUBTED));
        let mut offered = Vec::new();
        let mut edits = ["SELECT id FROM customers WHERE city = NULL"].into_iter();
        while let Some(event) = run.next().await {
            match event {
                Event::Approval(approval) => {
                    offered.push(approval.sql.clone());
                    match edits.next() {
                        Some(sql) => approval.edit(sql),
                        None => approval.edit("DELETE FROM refunds"),
                    }
                }
                Event::Answer(answer) => {
                    assert_eq!(answer.attempts.last().unwrap().error.as_ref().unwrap().class, ErrorClass::Refused)
                }
                _ => {}
            }
        }
        assert_eq!(offered, [DOUBTED, "SELECT id FROM customers WHERE city = NULL"]);

        let waiting = engine.answer(Request::fix(RIGHT)).await;
        assert_eq!((waiting.status, waiting.rows.len()), (Status::AwaitingApproval, 0));
        let record = waiting.record.unwrap();
        let approved = engine.answer(Request::approve(&record)).await;
        assert_eq!((rows(&approved).as_str(), approved.record), ("421.5", Some(record.clone())));
        assert_eq!(class(&engine.answer(Request::approve(record)).await), Some(ErrorClass::Input));
    }
}

#[tokio::test]
async fn a_query_that_the_embedded_model_found_unlikely_is_warned_of_and_not_rewritten() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    for (likelihood, expected) in [(-1.0, vec![]), (-9.0, vec!["unsure"])] {
        let mut reply = Completion::new(RIGHT, Ending::Complete);
        reply.likelihood = Some(likelihood);
        let engine = builder(&shop).model(Script::embedded(reply)).open().await.unwrap();
        let answer = engine.answer(Request::ask("请回答")).await;
        assert_eq!((answer.status, warnings(&answer), answer.usage.model_calls), (Status::Answered, expected, 1));
    }
}

/// Behind a pooler, each run may meet a server connection that another client has prepared its type lookups on.
#[tokio::test]
async fn an_enum_is_read_on_every_run() {
    if !sqlmend_testing::servers().contains(&Dialect::Postgres) {
        return;
    }
    let script =
        "CREATE TYPE mood AS ENUM ('glad', 'sad'); CREATE TABLE days (mood mood); INSERT INTO days VALUES ('glad')";
    let database = TestDatabase::new(Dialect::Postgres, script).await;
    for _ in 0..3 {
        let engine = builder(&database).open().await.unwrap();
        for _ in 0..2 {
            assert_eq!(rows(&engine.answer(Request::run("SELECT mood FROM days; -- all of them")).await), "glad");
        }
    }
}

#[tokio::test]
async fn a_model_may_keep_its_query_and_its_reason_is_shown() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let kept = format!("```sql\n{DOUBTED}\n```\nReason: no order can be both, and none is the answer.");
    let (answer, script) = ask_with(builder(&shop), &[DOUBTED, &kept]).await;
    assert!(script.prompts()[1].contains("keep the query"), "{}", script.prompts()[1]);
    assert!(answer.is_doubted() && answer.sql.as_deref() == Some(DOUBTED));
    let note = answer.findings.iter().find(|finding| finding.rule == "query-kept").unwrap();
    assert!(note.message.contains("none is the answer"), "{}", note.message);
}

#[tokio::test]
async fn a_token_in_another_case_is_never_changed_without_a_warning() {
    let script = "CREATE TABLE links (token TEXT, state TEXT); INSERT INTO links VALUES ('aB3x9', 'OPEN')";
    let database = TestDatabase::new(Dialect::Sqlite, script).await;
    let engine = builder(&database).open().await.unwrap();
    assert!(engine.answer(Request::fix("SELECT COUNT(*) FROM links WHERE token = 'Ab3X9'")).await.is_doubted());
    let word = engine.answer(Request::fix("SELECT COUNT(*) FROM links WHERE state = 'open'")).await;
    assert!(rows(&word) == "1" && !word.is_doubted());
}

#[tokio::test]
async fn a_view_or_a_model_joins_the_children_of_the_table_that_it_is_made_from() {
    for shop in shops().await {
        let paid = "AS SELECT id, customer_id FROM orders WHERE status = 'paid'";
        shop.run(&format!("CREATE VIEW paid_orders {paid}; CREATE TABLE fct_sales {paid}")).await;
        let engine = builder(&shop).open().await.unwrap();
        for made in ["paid_orders", "fct_sales"] {
            for (other, wanted) in [("items i ON i.order_id = m.id", "6"), ("orders o ON o.id = m.id", "3")] {
                let answer = engine.answer(Request::fix(format!("SELECT COUNT(*) FROM {made} m JOIN {other}"))).await;
                assert_eq!(
                    (rows(&answer).as_str(), answer.attempts.len()),
                    (wanted, 1),
                    "{made} {other} {:?}",
                    shop.dialect
                );
            }
        }
    }
}
