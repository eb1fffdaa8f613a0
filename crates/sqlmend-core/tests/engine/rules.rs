//! Runs the files in `cases/`. Under a `[rule]`, a case starts with `error`, `warning`, `note` or `passes` and its SQL.
//!
//! - `on`: the engines that it is for. By default, all.
//! - `asked`: the question.
//! - `after`: the query that the question comes after.
//! - `says`: text in the finding.
//! - `gives`: the rows after the fix, which must leave no warning unless `doubt` gives its text. If the query as written
//!   gave other rows, the answer must say so.
//! - `hints`: text in the hint. The query must stay as it is.
//!
//! `SQLMEND_TEST_RULES=fan-out,quoting` runs only those rules' cases.

use std::collections::HashMap;

use sqlmend_core::{Engine, Finding, Request, Status};

use crate::support::{informed, rows, shops, warnings};

const FILES: [&str; 6] = [
    include_str!("cases/meaning.txt"),
    include_str!("cases/errors.txt"),
    include_str!("cases/values.txt"),
    include_str!("cases/joins.txt"),
    include_str!("cases/logic.txt"),
    include_str!("cases/results.txt"),
];

struct Case {
    rule: &'static str,
    expected: &'static str,
    sql: String,
    fields: HashMap<&'static str, &'static str>,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::<Case>::new();
    let mut rule = "";
    for line in FILES.iter().flat_map(|file| file.lines()).filter(|line| !line.is_empty()) {
        match line.split_once(' ').map_or((line, ""), |(key, value)| (key, value.trim())) {
            (heading, _) if heading.starts_with('[') => rule = heading.trim_matches(['[', ']']),
            (expected @ ("error" | "warning" | "note" | "passes"), sql) => {
                cases.push(Case { rule, expected, sql: sql.replace("\\n", "\n"), fields: HashMap::new() });
            }
            (key @ ("on" | "asked" | "after" | "says" | "gives" | "doubt" | "hints"), value) => {
                cases.last_mut().unwrap().fields.insert(key, value);
            }
            _ => panic!("cannot read {line}"),
        }
    }
    cases
}

fn is_chosen(case: &Case) -> bool {
    std::env::var("SQLMEND_TEST_RULES").ok().is_none_or(|names| names.split(',').any(|name| name == case.rule))
}

/// Writes `DATE` before each ISO day that `ordered_at` is compared with.
fn with_typed_days(sql: &str) -> String {
    let words: Vec<&str> = sql.split(' ').collect();
    let typed = words.iter().enumerate().map(|(at, word)| {
        let day = word.trim_matches('\'');
        let is_day = day.len() == 10 && day.parse::<jiff::civil::Date>().is_ok();
        let is_compared = at > 0 && ["=", "<", ">", "<=", ">=", "BETWEEN", "AND"].contains(&words[at - 1]);
        if is_day && is_compared && sql.contains("ordered_at") { format!("DATE {word}") } else { (*word).to_owned() }
    });
    typed.collect::<Vec<_>>().join(" ")
}

fn told(finding: &Finding) -> String {
    format!("{} {:?} {:?}", finding.message, finding.evidence, finding.fix.as_ref().map(|fix| &fix.description))
}

async fn judge(engine: &Engine, case: &Case) -> Result<(), String> {
    let field = |key: &str| case.fields.get(key).copied();
    let question = field("asked").unwrap_or_default();
    let earlier = match field("after") {
        Some(sql) => engine.answer(Request::fix(sql)).await.record,
        None => None,
    };
    let answer = |request: Request| engine.answer(earlier.iter().fold(request.question(question), Request::after));
    let checked = answer(Request::check(&case.sql)).await;
    let finding = checked.findings.iter().find(|finding| finding.rule == case.rule);
    let is_as_expected = match finding {
        None => case.expected == "passes" && checked.status == Status::Answered && !checked.is_doubted(),
        Some(finding) => {
            format!("{:?}", finding.severity).eq_ignore_ascii_case(case.expected)
                && [field("says"), field("hints")].iter().flatten().all(|text| told(finding).contains(text))
        }
    };
    if !is_as_expected || !checked.unchecked.is_empty() {
        return Err(format!(
            "check gave {:?} {:?} {:?}",
            checked.message,
            checked.findings.iter().map(|found| (&found.rule, found.severity, told(found))).collect::<Vec<_>>(),
            checked.unchecked
        ));
    }
    let fixed = answer(Request::fix(&case.sql)).await;
    let sql = fixed.sql.clone().unwrap_or_default();
    let as_written = answer(Request::run(&case.sql)).await;
    let has_other_rows = as_written.status == Status::Answered && rows(&as_written) != rows(&fixed);
    if has_other_rows && fixed.findings.iter().all(|finding| finding.rule != "changed-result") {
        return Err(format!("fix changed {} to {} without saying so", rows(&as_written), rows(&fixed)));
    }
    let mut doubts = warnings(&fixed);
    doubts.retain(|rule| *rule != "changed-result");
    let is_right = match (field("gives"), field("doubt")) {
        (None, _) => sql == case.sql && (case.expected != "note" || !fixed.is_doubted()),
        (Some(wanted), None) => rows(&fixed) == wanted && doubts.is_empty(),
        (Some(wanted), Some(doubt)) => {
            rows(&fixed) == wanted
                && doubts == ["assumption"]
                && fixed.findings.iter().any(|found| told(found).contains(doubt))
        }
    };
    if !is_right {
        return Err(format!(
            "fix gave {sql} => {} {:?} {:?}",
            rows(&fixed),
            fixed.message,
            fixed.findings.iter().map(told).collect::<Vec<_>>()
        ));
    }
    let again = answer(Request::fix(&sql)).await;
    if again.attempts.len() == 1 { Ok(()) } else { Err(format!("{sql} is no fixed point: {:?}", again.sql)) }
}

#[tokio::test]
async fn every_case_holds_on_every_engine() {
    let mut failures = Vec::new();
    for shop in shops().await {
        let home = tempfile::TempDir::new().unwrap();
        let engine = informed(&shop, &home).open().await.unwrap();
        let name = shop.dialect.name().to_lowercase();
        let is_for_engine = |case: &Case| {
            case.fields.get("on").is_none_or(|names| names.split(' ').any(|wanted| name.starts_with(wanted)))
        };
        for mut case in cases().into_iter().filter(is_for_engine).filter(is_chosen) {
            if shop.dialect.facts().needs_typed_literals && !case.fields.contains_key("on") {
                case.sql = with_typed_days(&case.sql);
            }
            failures.extend(
                judge(&engine, &case)
                    .await
                    .err()
                    .map(|why| format!("[{}] on {name}: {}\n    {why}", case.rule, case.sql)),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// `imported` needs files, so the command's tests have it. `snapshot-total` has its own database, in `subjects`.
#[test]
fn every_rule_has_a_flagged_case_and_a_look_alike() {
    let cases = cases();
    for rule in sqlmend_analysis::rules()
        .filter(|rule| rule.can_be_disabled() && !["imported", "snapshot-total"].contains(&rule.name))
    {
        for passes in [true, false] {
            assert!(
                cases.iter().any(|case| case.rule == rule.name && (case.expected == "passes") == passes),
                "{}",
                rule.name
            );
        }
    }
}
