//! Metric requests, questions that are read whole, and house rules on free SQL.

use jiff::civil::date;
use serde_json::{Value, json};
use sqlmend_catalog::Dialect;
use sqlmend_core::{Answer, Basis, Builder, Engine, Inquiry, Request, Status};
use sqlmend_testing::{Script, TestDatabase, engines};
use tempfile::TempDir;

use crate::support::{builder, policy, rows, settings, warnings};

const FILE: &str = include_str!("club.yaml");

async fn club(dialect: Dialect) -> TestDatabase {
    TestDatabase::new(dialect, include_str!("club.sql")).await
}

fn informed(database: &TestDatabase, file: &str) -> Builder {
    builder(database)
        .settings(settings(|settings| settings.today = Some(date(2024, 3, 20))))
        .semantic("club.yaml", file)
}

async fn query(engine: &Engine, request: &Value) -> Answer {
    engine.answer(Request::query(serde_json::from_value(request.clone()).unwrap())).await
}

#[tokio::test]
async fn each_key_of_a_request_gives_the_number_worked_out_by_hand() {
    let february = |mut request: Value| {
        request["period"] = "last month".into();
        request
    };
    let is = |field: &str, op: &str, value: Value| json!({"metrics": ["takings"], "where": [{"field": field, "op": op, "value": value}]});
    for dialect in engines() {
        let database = club(dialect).await;
        let engine = informed(&database, FILE).open().await.unwrap();
        for (request, expected) in [
            (json!({"metrics": ["takings", "members", "rating"]}), "172, 2, 4"),
            (json!({"metrics": ["takings", "members"], "include": ["试用会员", "former members"]}), "672, 4"),
            (json!({"metrics": ["takings"], "by": ["town"]}), "Leeds, 35; St Ives, 37; NULL, 100"),
            (json!({"metrics": ["takings"], "by": ["initial"]}), "A, 35; B, 30; D, 7; NULL, 100"),
            (json!({"metrics": ["takings"], "by": ["tier"], "from": "2024-01-01"}), "basic, 40; gold, 20; NULL, 107"),
            (json!({"metrics": ["charged"]}), "EUR, 142; GBP, 15"),
            (json!({"metrics": ["payments a member"], "by": ["town"]}), "Leeds, 3; St Ives, 2; NULL, NULL"),
            (
                json!({"metrics": ["kept"], "grain": "month", "period": "this year"}),
                "2024-01-01, 10; 2024-02-01, 53; 2024-03-01, 100",
            ),
            (
                json!({"metrics": ["takings to date"], "grain": "month", "period": "this year"}),
                "2024-01-01, 10; 2024-02-01, 67; 2024-03-01, 167",
            ),
            (february(json!({"metrics": ["recent payers", "payers"]})), "3, 3"),
            (json!({"metrics": ["recent payers"], "period": "this month"}), "0"),
            (
                february(json!({"metrics": ["lockers used", "first lockers", "mean lockers", "opening lockers"]})),
                "10, 8, 9, 5",
            ),
            (
                february(json!({"metrics": ["lockers used", "mean lockers"], "by": ["lockers.hall"]})),
                "a, 10, 8; b, 0, 1",
            ),
            (json!({"metrics": ["lockers used"]}), "11"),
            (json!({"metrics": ["lockers used"], "period": "2020"}), "NULL"),
            (
                json!({"metrics": ["opening lockers"], "grain": "month", "from": "2024-03-01", "to": "2024-03-15"}),
                "2024-03-01, 10",
            ),
            (february(json!({"metrics": ["takings"], "compare": "previous"})), "57, 10, 47, 4.7"),
            (february(json!({"metrics": ["takings"], "compare": "year"})), "57, 5, 52, 10.4"),
            (
                json!({"metrics": ["takings"], "by": ["town"], "order": ["-takings"], "limit": 2}),
                "NULL, 100; St Ives, 37",
            ),
            (
                json!({"metrics": ["takings"], "by": ["town"], "where": [{"field": "payments", "op": ">", "value": 2}]}),
                "Leeds, 35",
            ),
            (json!({"metrics": ["payments"], "where": [{"term": "big payment"}]}), "3"),
            (
                json!({"metrics": ["takings"], "period": "month to date", "compare": "previous"}),
                "100, 57, 43, 0.7543859649122807",
            ),
            (json!({"metrics": ["takings"], "period": "March 1 to March 10", "compare": "month"}), "100, 50, 50, 1"),
            (json!({"metrics": ["members"], "where": [{"field": "members.quit", "op": "is not null"}]}), "1"),
            (
                json!({"metrics": ["takings"], "by": ["town"], "where": [{"field": "takings", "op": ">", "value": "3600%"}]}),
                "St Ives, 37; NULL, 100",
            ),
            (is("members.on_trial", "=", json!(true)), "500"),
            (is("method", "!=", json!("card")), "137"),
            (is("method", "=", json!("Direct Debit")), "30"),
            (is("method", "in", json!(["cash", "'); DROP TABLE dues; --"])), "100"),
            (is("method", "contains", json!("T_D")), "30"),
            (is("level", "=", json!("青少年")), "42"),
            (is("dues.rating", "is null", json!(null)), "135"),
            (is("dues.rating", "=", json!(-1)), "30"),
            (is("dues.paid", "=", json!("2024-01-31")), "10"),
            (is("dues.paid", "<", json!("2024-01-31")), "5"),
            (is("dues.paid", "<=", json!("2024-01-31")), "15"),
            (is("dues.paid", ">=", json!("2024-01-31")), "167"),
            (is("dues.paid", ">", json!("2024-01-31")), "157"),
            (is("dues.paid", "<=", json!("2024-01-31 00:00")), "5"),
        ] {
            let answer = query(&engine, &request).await;
            assert_eq!(
                (rows(&answer).as_str(), answer.basis),
                (expected, Some(Basis::Defined)),
                "{request} on {dialect:?}: {answer:#?}"
            );
            assert_eq!(rows(&query(&engine, &json!(answer.request)).await), expected, "its own request, {request}");
        }
    }
}

#[tokio::test]
async fn a_comparison_names_its_earlier_days_and_warns_if_its_own_are_not_over() {
    let database = club(Dialect::Sqlite).await;
    let engine = informed(&database, FILE).open().await.unwrap();
    for (question, warned, expected) in [
        ("本月至今收入环比", vec![], "is for 2024-02-01 to 2024-02-20"),
        ("Takings this month vs last month", vec!["metric-query"], "the whole of 2024-02-01 to 2024-02-29"),
    ] {
        let answer = engine.answer(Request::ask(question)).await;
        assert_eq!(warnings(&answer), warned, "{question}");
        assert!(answer.findings[0].message.contains(expected), "{answer:#?}");
    }
}

#[tokio::test]
async fn a_bad_request_names_what_would_work() {
    let database = club(Dialect::Sqlite).await;
    let engine = informed(&database, FILE).open().await.unwrap();
    for (request, expected) in [
        (
            json!({"metrics": ["charged"], "by": ["town"], "order": ["-charged"], "limit": 1}),
            "cannot be ranked together",
        ),
        (json!({"metrics": ["takngs"]}), "the nearest are `takings`"),
        (json!({"metrics": ["takings"], "by": ["twon"]}), "the nearest is `town`"),
        (
            json!({"metrics": ["members"], "by": ["method"]}),
            "would count for each. It takes town, tier, level, initial",
        ),
        (json!({"metrics": ["members"], "by": ["towns.name"]}), "`via: members.home` or `via: members.work`"),
        (
            json!({"metrics": ["takings"], "where": [{"field": "town", "value": "Leds"}]}),
            "the nearest values are `Leeds`",
        ),
        (
            json!({"metrics": ["takings"], "where": [{"field": "town", "op": "not in", "value": ["Leeds", "St Iwes"]}]}),
            "`St Ives`",
        ),
        (json!({"metrics": ["takings"], "where": [{"field": "level", "value": "1 OR 1"}]}), "`junior`"),
        (json!({"metrics": ["takings"], "include": ["trials"]}), "`trial members`"),
        (json!({"metrics": ["opening lockers"]}), "needs a period"),
        (json!({"metrics": ["takings"], "from": "2024-02-01", "to": "2024-02-01"}), "first day that is left out"),
    ] {
        let message = query(&engine, &request).await.message.unwrap_or_default();
        assert!(message.contains(expected), "{request}: {message}");
    }
}

#[tokio::test]
async fn a_premise_that_the_data_denies_is_an_error_and_no_number() {
    let database = club(Dialect::Sqlite).await;
    database.run("CREATE TABLE stock_snapshots (snapshot_date DATE, units INT); CREATE TABLE calls (made TEXT, town_id INT); INSERT INTO calls VALUES ('03/04/2024', 77)").await;
    let file = "relationships: [{from: dues.member_id, to: tiers.member_id}]
metrics:
  paid: {table: dues, sql: SUM(amount)}
  stock: {table: stock_snapshots, sql: SUM(units)}
  calls: {table: calls, sql: COUNT(*), time: made}";
    let engine = informed(&database, file).open().await.unwrap();
    for (request, expected) in [
        (json!({"metrics": ["paid"], "by": ["tiers.tier"]}), "tiers has several rows for one member_id"),
        (json!({"metrics": ["stock"]}), "`snapshot: snapshot_date`"),
        (json!({"metrics": ["calls"], "period": "2024"}), "does not hold dates"),
        (json!({"metrics": ["calls"], "by": ["towns.name"]}), "only its name says"),
    ] {
        let message = query(&engine, &request).await.message.unwrap_or_default();
        assert!(message.contains(expected), "{request}: {message}");
    }
}

#[tokio::test]
async fn the_policy_narrows_a_metric_or_hides_it_and_never_lifts_its_rules() {
    let database = club(Dialect::Sqlite).await;
    let open = async |text: &str| informed(&database, FILE).policy(policy(text)).open().await.unwrap();
    let filtered = open("tables = ['*']\nrow_filters = {members = 'home = 1'}").await;
    assert_eq!(rows(&query(&filtered, &json!({"metrics": ["takings"]})).await), "35");
    let hiding = open("hidden_columns = ['members.on_trial']").await;
    let message = query(&hiding, &json!({"metrics": ["takings"]})).await.message.unwrap();
    assert!(message.starts_with("there is no metric") && !message.contains("on_trial"), "{message}");
}

const READ_WHOLE: [(&str, &str); 12] = [
    ("What were our takings last month?", "57"),
    ("Takings by town in February", "Leeds, 20; St Ives, 37"),
    ("上月各城市的收入", "Leeds, 20; St Ives, 37"),
    ("How many payments did we have this year, including trial members?", "6"),
    ("How many junior members do we have?", "1"),
    ("Monthly takings this year excluding card", "2024-02-01, 37; 2024-03-01, 100"),
    ("Which town had the highest takings last month?", "St Ives, 37"),
    ("上月收入最高的1个城市", "St Ives, 37"),
    ("Takings last month, month over month", "57, 10, 47, 4.7"),
    ("Lockers used at the end of last month", "10"),
    ("Takings from St Ives from February 1 to February 10, 2024", "30"),
    ("Takings and payments by method where takings is above 50", "cash, 100, 1"),
];

#[tokio::test]
async fn a_question_is_read_whole_until_one_word_changes_its_meaning() {
    let database = club(Dialect::Sqlite).await;
    let engine = informed(&database, FILE).open().await.unwrap();
    let changing = "median average lost net gross forecast tax refunded before after until not never bounced new share rate percent \
        half double unpaid minus US 含税 平均 中位数 预计 损失 占比 之前 未";
    let mut random = fastrand::Rng::with_seed(7);
    for (question, expected) in READ_WHOLE {
        let answer = engine.answer(Request::ask(question)).await;
        assert_eq!(
            (rows(&answer).as_str(), answer.basis),
            (expected, Some(Basis::Defined)),
            "{question}: {:?}",
            answer.message
        );
        let mut places: Vec<usize> =
            question.char_indices().filter(|(_, c)| *c == ' ' || !c.is_ascii()).map(|(at, _)| at).collect();
        places.extend([0, question.len()]);
        for word in changing.split_whitespace() {
            let at = places[random.usize(..places.len())];
            let changed = format!("{} {word} {}", &question[..at], &question[at..]);
            let other = engine.answer(Request::ask(&changed)).await;
            // A word such as "not" may make another question that can be read.
            assert!(
                other.status == Status::Failed || other.request != answer.request && word == "not",
                "{changed}: {:?}",
                other.request
            );
        }
    }
}

#[tokio::test]
async fn known_words_in_a_doubtful_order_are_declined() {
    let database = club(Dialect::Sqlite).await;
    let engine = informed(&database, FILE).open().await.unwrap();
    for question in [
        "How many takings last month?",
        "Takings last month and members",
        "Takings per member",
        "Takings in Leeds and St Ives",
        "Takings in GBP",
        "Takings above 20",
        "Takings by February",
        "Takings at the end of last month",
        "Highest takings by town",
        "Top 1 town by takings by month",
        "Takings last month and last year",
        "Takings from trial members",
        "Takings last quarter, month over month",
        "Payers now",
        "前三个月的收入",
        "去年前三个月的收入",
        "How many gold members?",
        "Members by tier",
        "How many members last month?",
    ] {
        let answer = engine.answer(Request::ask(question)).await;
        assert!(
            answer.message.is_some_and(|message| message.contains("needs a model")),
            "{question}: {:?}",
            answer.request
        );
    }
}

#[tokio::test]
async fn a_follow_up_edits_the_request() {
    let database = club(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let engine = informed(&database, FILE).history(home.path().join("history")).open().await.unwrap();
    let mut answer = engine.answer(Request::ask("Takings this year")).await;
    for (question, expected) in [
        ("only junior", "37"),
        ("by month", "2024-01-01, 10; 2024-02-01, 27"),
        ("那去年呢", "2023-02-01, 5"),
        ("what about payments?", "2023-02-01, 1"),
    ] {
        answer = engine.answer(Request::ask(question).after(answer.record.unwrap())).await;
        assert_eq!(
            (rows(&answer).as_str(), answer.basis),
            (expected, Some(Basis::Defined)),
            "{question}: {:?}",
            answer.message
        );
    }
    assert_eq!(answer.follow_up.unwrap().kept, ["by month", "level = 1", "from 2023-01-01 up to 2024-01-01"]);
}

#[tokio::test]
async fn a_model_may_reply_with_a_request_and_a_bad_one_is_repaired() {
    let database = club(Dialect::Sqlite).await;
    let script = Script::new(&[
        r#"```json
{"metrics": ["takings"], "by": ["city"]}
```"#,
        r#"{"metrics": ["takings"], "by": ["town"]}"#,
    ]);
    let engine = informed(&database, FILE).model(script.clone()).open().await.unwrap();
    let answer = engine.answer(Request::ask("Where does our money come from?")).await;
    assert_eq!((rows(&answer).as_str(), answer.basis), ("Leeds, 35; St Ives, 37; NULL, 100", Some(Basis::Defined)));
    let prompts = script.prompts();
    assert!(
        prompts[0].contains("- takings (收入)") && prompts[0].contains("dues: -1 in rating means NULL."),
        "{}",
        prompts[0]
    );
    assert!(prompts[1].contains("has no field `city`"), "{}", prompts[1]);
}

#[tokio::test]
async fn free_sql_keeps_to_the_house_rules_unless_it_is_about_those_rows() {
    let once = "(SELECT * FROM dues WHERE amount <> 99) AS d";
    let real = "member_id NOT IN (3)";
    let payers = "(SELECT 1 AS member_id UNION SELECT 2 UNION SELECT 4) AS p";
    for dialect in engines() {
        let database = club(dialect).await;
        let engine = informed(&database, FILE).open().await.unwrap();
        for (question, sql, mended) in [
            ("", "SELECT COUNT(*) FROM members".to_owned(), Some("2")),
            ("", "SELECT COUNT(*) FROM members WHERE NOT on_trial AND quit IS NULL".into(), Some("2")),
            ("", "SELECT SUM(amount * rate) FROM dues WHERE state = 'ok'".into(), Some("172")),
            ("", "SELECT AVG(rating) FROM dues".into(), Some("4")),
            ("Headcount, not counting trial or former members", "SELECT COUNT(*) FROM members".into(), Some("2")),
            ("", "select count(*) from dues".into(), Some("7")),
            ("", "SELECT COUNT(*) FROM old_dues".into(), Some("7")),
            (
                "",
                "SELECT COUNT(*) FROM dues d JOIN tiers t ON t.member_id = d.member_id WHERE t.tier = 'gold'".into(),
                Some("2"),
            ),
            ("How many members are on trial or have quit?", "SELECT COUNT(*) FROM members".into(), None),
            ("", "SELECT COUNT(*) FROM members WHERE on_trial OR quit IS NOT NULL".into(), None),
            ("", format!("SELECT COUNT(DISTINCT id) FROM dues WHERE {real}"), None),
            ("", "SELECT COUNT(*) FROM dues WHERE rating = -1".into(), None),
            (
                "",
                format!(
                    "SELECT COUNT(*) FROM {once} JOIN members m ON m.id = d.member_id WHERE m.id <> 3 AND NOT COALESCE(m.on_trial, FALSE)"
                ),
                None,
            ),
            ("", format!("SELECT SUM(m.level) FROM members m JOIN {payers} ON p.member_id = m.id"), Some("3")),
            (
                "",
                format!(
                    "SELECT MAX(m.level), COUNT(m.name) FROM {payers} JOIN members m ON p.member_id = m.id WHERE m.id <> 3"
                ),
                None,
            ),
            ("What is in the old table?", "SELECT COUNT(*) FROM old_dues".into(), None),
        ] {
            let answer = engine.answer(Request::fix(&sql).question(question)).await;
            match mended {
                Some(expected) => assert_eq!(
                    (rows(&answer).as_str(), warnings(&answer)),
                    (expected, vec!["changed-result"]),
                    "{sql} on {dialect:?}: {answer:#?}"
                ),
                None => assert_eq!((answer.sql.as_ref(), warnings(&answer)), (Some(&sql), vec![]), "on {dialect:?}"),
            }
        }
        let mixed =
            engine.answer(Request::check(format!("SELECT SUM(amount) FROM dues WHERE id <> 2 AND {real}"))).await;
        assert!(mixed.findings[0].message.contains("different currencies"), "{mixed:?}");
    }
}

#[tokio::test]
async fn the_parts_of_a_change_add_up_with_their_signs() {
    let database = club(Dialect::Sqlite).await;
    let engine = informed(&database, FILE).open().await.unwrap();
    let analysis =
        engine.analyze(Inquiry::new("Why did kept rise last month?"), std::future::pending(), drop).await.unwrap();
    assert!(
        analysis.report.contains("Its parts contributed: takings +47, bounced -4; together +43."),
        "{}",
        analysis.report
    );
    assert!(analysis.steps.iter().all(|step| step.answer.basis == Some(Basis::Defined)));
}

#[tokio::test]
async fn a_partition_is_read_with_its_parents_rules_and_never_past_the_policy() {
    for dialect in engines().into_iter().filter(|dialect| *dialect == Dialect::Postgres) {
        let script = "CREATE TABLE taps (litres INT, spilt BOOLEAN) PARTITION BY RANGE (litres);
            CREATE TABLE small_taps PARTITION OF taps FOR VALUES FROM (0) TO (10); CREATE TABLE large_taps PARTITION OF taps DEFAULT;
            INSERT INTO taps VALUES (1, FALSE), (2, TRUE), (50, FALSE)";
        let database = TestDatabase::new(dialect, script).await;
        let sum = async |builder: Builder| {
            builder.open().await.unwrap().answer(Request::fix("SELECT SUM(litres) FROM small_taps")).await
        };
        assert_eq!(rows(&sum(builder(&database)).await), "3");
        assert_eq!(rows(&sum(informed(&database, "tables: {taps: {exclude: {spills: {when: spilt}}}}")).await), "1");
        assert_eq!(
            sum(builder(&database).policy(policy("row_filters = {taps = 'spilt'}"))).await.status,
            Status::Refused
        );
    }
}
