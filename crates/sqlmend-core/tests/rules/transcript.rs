//! What a case comes out as, in words and in full.

use std::path::Path;

use serde_json::{Value, json};
use sqlmend_core::Request;
use sqlmend_testing::Script;

use crate::{Case, Shop};

/// What a person is told of each case.
pub async fn words(shop: &Shop, cases: &[Case]) -> String {
    let (_, engine) = shop.open().await;
    let mut text = String::new();
    for case in cases {
        text += &format!("{}\n", case.sql);
        for finding in case.answer(engine, Request::check(&case.sql)).await.findings {
            text += &format!("  {:?} {}: {}\n", finding.severity, finding.rule, finding.message);
            text.extend(finding.evidence.map(|evidence| format!("    evidence: {evidence}\n")));
            text.extend(finding.fix.map(|fix| format!("    {:?}: {}\n", fix.grade, fix.description)));
        }
    }
    // The database's clock moves on. Its day is in this system's zone, or in UTC.
    let now = jiff::Timestamp::now();
    for zone in [jiff::tz::TimeZone::system(), jiff::tz::TimeZone::UTC] {
        text = text.replace(&now.to_zoned_datetime(zone).date().to_string(), "TODAY");
    }
    text
}

fn drop_what_varies(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_what_varies),
        Value::Object(fields) => {
            fields
                .retain(|name, _| !name.ends_with("_ms") && !["timing", "record", "estimate"].contains(&name.as_str()));
            fields.values_mut().for_each(drop_what_varies);
        }
        _ => {}
    }
}

/// With `SQLMEND_TEST_TRANSCRIPTS=FOLDER`, writes each case's JSON and prompts, to compare before and after a change.
pub async fn write_if_wanted(shop: &Shop, case: &Case) {
    let Some(folder) = std::env::var_os("SQLMEND_TEST_TRANSCRIPTS") else { return };
    let (database, engine) = shop.open().await;
    let mut answers = Vec::new();
    for request in [Request::check(&case.sql), Request::fix(&case.sql)] {
        answers.push(json!(case.answer(engine, request).await));
    }
    let script = Script::new(&[&case.sql, "SELECT COUNT(*) FROM orders", "SELECT COUNT(*) FROM customers"]);
    let with_model = shop.builder(database).model(script.clone()).open().await.unwrap();
    answers.push(json!(case.answer(&with_model, Request::fix(&case.sql)).await));
    with_model.close().await;
    let mut answers = json!(answers);
    drop_what_varies(&mut answers);
    let text = format!("{answers:#}\n{}", script.prompts().join("\n----\n")).replace(&database.name, "shop");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(Path::new(&folder).join(format!("{}-{}-{}", case.rule, case.line, shop.dialect.name())), text)
        .unwrap();
}

/// Every decision must come out the same when each sentence is turned to nonsense.
pub async fn decisions_ignore_words(shop: &Shop, cases: &[Case]) -> Result<(), String> {
    let (database, _) = shop.open().await;
    let scramblings: [fn(String) -> String; 2] = [|text| text, |text| text.chars().map(|_| 'x').collect()];
    for case in cases {
        let mut decisions = Vec::new();
        for scrambling in scramblings {
            let script = Script::new(&[&case.sql, "SELECT COUNT(*) FROM orders", "SELECT COUNT(*) FROM customers"]);
            let builder = shop.builder(database).rewording(scrambling).model(script.clone());
            let answer = case.answer(&builder.open().await.unwrap(), Request::fix(&case.sql)).await;
            let queries: Vec<String> = answer.attempts.into_iter().map(|attempt| attempt.sql).collect();
            let prompts = script.prompts().concat();
            let tables: Vec<String> =
                prompts.lines().filter(|line| line.starts_with("CREATE")).map(str::to_owned).collect();
            let alternatives: Vec<String> = answer.alternatives.into_iter().map(|other| other.sql).collect();
            decisions.push((answer.status, answer.sql, queries, tables, alternatives));
        }
        if decisions[0] != decisions[1] {
            return Err(format!("{}: {decisions:#?}", case.sql));
        }
    }
    Ok(())
}
