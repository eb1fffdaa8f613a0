//! Runs a file for each rule: those in `cases/` on the shop, and those in `ferries/` on a warehouse with no semantic
//! file. A case starts with `error`, `warning`, `note`, `offers` or `passes` and its SQL.
//!
//! - `on`: the engines that it is for. By default, all.
//! - `asked`: the question.
//! - `after`: the query that the question comes after.
//! - `says`: text in the finding.
//! - `gives`: the rows after the fix, which must leave no warning unless `doubt` gives its text. If the query as written
//!   gave other rows, the answer must say so.
//! - `instead`: the summary of the alternative that the rule offers.
//! - `hints`: text in the hint. The query must stay as it is.
//!
//! `passes` fails on a warning from any rule. Without `gives`, the query must stay as it is. Rows are written `1, a; 2, b`.
//!
//! Each case is a test on each engine, named like `fan-out::12::sqlite` after its line. `snapshots/` holds each rule's words.

#[allow(dead_code)]
#[path = "../engine/support.rs"]
mod support;
mod transcript;

use std::collections::HashMap;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use sqlmend_core::{Answer, Builder, Engine, Finding, Request, Status};
use sqlmend_testing::{Dialect, TestDatabase, engines};
use tokio::runtime::Runtime;
use tokio::sync::OnceCell;

use crate::support::{informed, rows, warnings};

#[derive(Clone)]
struct Case {
    rule: String,
    line: usize,
    expected: &'static str,
    sql: String,
    fields: HashMap<&'static str, &'static str>,
}

/// A database on one engine, which is made when a case first needs it.
struct Shop {
    dialect: Dialect,
    is_ferries: bool,
    home: tempfile::TempDir,
    opened: OnceCell<(TestDatabase, Engine)>,
}

impl Shop {
    fn builder(&self, database: &TestDatabase) -> Builder {
        if self.is_ferries { support::builder(database) } else { informed(database, &self.home) }
    }

    async fn open(&self) -> &(TestDatabase, Engine) {
        let open = async || {
            let script = if self.is_ferries { include_str!("ferries.sql") } else { sqlmend_testing::SHOP };
            let database = TestDatabase::new(self.dialect, script).await;
            if self.is_ferries && self.dialect == Dialect::Postgres {
                database.run("COMMENT ON COLUMN claims.stage IS '1 = open, 2 = settled'").await;
            }
            let engine = self.builder(&database).open().await.unwrap();
            (database, engine)
        };
        self.opened.get_or_init(open).await
    }
}

/// Without ORDER BY, DuckDB gives rows in another order each time.
fn sorted_rows(answer: &Answer) -> Vec<String> {
    let mut each: Vec<String> = rows(answer).split("; ").map(str::to_owned).collect();
    each.sort();
    each
}

impl Case {
    /// As this engine runs it, if it is for this engine.
    fn on(&self, dialect: Dialect) -> Option<Self> {
        let name = dialect.name().to_lowercase();
        match self.fields.get("on") {
            Some(names) => names.split(' ').any(|wanted| name.starts_with(wanted)).then(|| self.clone()),
            None if dialect.facts().needs_typed_literals => {
                Some(Self { sql: with_typed_days(&self.sql), ..self.clone() })
            }
            None => Some(self.clone()),
        }
    }

    async fn answer(&self, engine: &Engine, request: Request) -> Answer {
        let mut request = request.question(self.fields.get("asked").copied().unwrap_or_default());
        if let Some(earlier) = self.fields.get("after") {
            request = request.after(engine.answer(Request::fix(*earlier)).await.record.unwrap());
        }
        engine.answer(request).await
    }
}

fn read_cases(file: &Path) -> Vec<Case> {
    let rule = file.file_stem().unwrap().to_str().unwrap();
    let mut cases = Vec::<Case>::new();
    for (index, line) in std::fs::read_to_string(file).unwrap().leak().lines().enumerate() {
        match line.split_once(' ').map_or((line, ""), |(key, value)| (key, value.trim())) {
            ("", _) => {}
            (expected @ ("error" | "warning" | "note" | "offers" | "passes"), sql) => {
                let sql = sql.replace("\\n", "\n");
                cases.push(Case { rule: rule.into(), line: index + 1, expected, sql, fields: HashMap::new() });
            }
            (key @ ("on" | "asked" | "after" | "says" | "gives" | "doubt" | "hints" | "instead"), value) => {
                assert!(cases.last_mut().unwrap().fields.insert(key, value).is_none(), "{rule} repeats {line}");
            }
            _ => panic!("cannot read {line}"),
        }
    }
    cases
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
    let answer = |request: Request| case.answer(engine, request);
    let offered = answer(Request::fix(&case.sql)).await.alternatives.into_iter().find(|other| other.rule == case.rule);
    let summary = offered.as_ref().map(|other| other.summary.clone());
    if (field("instead").is_some() || case.expected == "passes") && summary.as_deref() != field("instead") {
        return Err(format!("it offered {offered:?}"));
    }
    let checked = answer(Request::check(&case.sql)).await;
    let finding = checked.findings.iter().find(|finding| finding.rule == case.rule);
    let is_as_expected = match finding {
        None => {
            ["passes", "offers"].contains(&case.expected) && checked.status == Status::Answered && !checked.is_doubted()
        }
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
    let has_other_rows = as_written.status == Status::Answered && sorted_rows(&as_written) != sorted_rows(&fixed);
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

/// `imported` needs files, so the command's tests have it. `house-rule` is tested in `engine/metrics`.
fn every_rule_has_a_flagged_case_and_a_look_alike(cases: &[Case]) -> Result<(), Failed> {
    for rule in sqlmend_rules::rules() {
        if !rule.can_be_disabled() || ["imported", "house-rule"].contains(&rule.name) {
            continue;
        }
        for passes in [true, false] {
            if !cases.iter().any(|case| case.rule == rule.name && (case.expected == "passes") == passes) {
                return Err(format!("cases/{}.txt needs a flagged case and one that passes", rule.name).into());
            }
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let runtime: &'static Runtime = Box::leak(Box::new(Runtime::new().unwrap()));
    let read_folder = |name: &str| -> Vec<Vec<Case>> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rules").join(name);
        folder.read_dir().unwrap().map(|entry| read_cases(&entry.unwrap().path())).collect()
    };
    let shop_files = read_folder("cases");
    let ferry_files = read_folder("ferries");
    let mut tests = Vec::new();
    for (dialect, is_ferries) in engines().into_iter().flat_map(|dialect| [(dialect, false), (dialect, true)]) {
        let home = tempfile::TempDir::new().unwrap();
        let shop = std::sync::Arc::new(Shop { dialect, is_ferries, home, opened: OnceCell::new() });
        for file in if is_ferries { &ferry_files } else { &shop_files } {
            let cases: Vec<Case> = file.iter().filter_map(|case| case.on(dialect)).collect();
            for case in cases.clone() {
                let name = format!("{}::{}::{}", case.rule, case.line, dialect.name().to_lowercase());
                let shop = shop.clone();
                tests.push(Trial::test(name, move || {
                    runtime.block_on(async {
                        transcript::write_if_wanted(&shop, &case).await;
                        judge(&shop.open().await.1, &case).await.map_err(|why| format!("{}\n{why}", case.sql).into())
                    })
                }));
            }
            if dialect == Dialect::Sqlite && !cases.is_empty() {
                let scrambled = cases.clone();
                let own_shop = shop.clone();
                tests.push(Trial::test(format!("{}::scrambled", cases[0].rule), move || {
                    Ok(runtime.block_on(transcript::decisions_ignore_words(&own_shop, &scrambled))?)
                }));
                let shop = shop.clone();
                tests.push(Trial::test(format!("{}::words", cases[0].rule), move || {
                    let words = runtime.block_on(transcript::words(&shop, &cases));
                    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
                        insta::assert_snapshot!(cases[0].rule.as_str(), words);
                    });
                    Ok(())
                }));
            }
        }
    }
    tests.push(Trial::test("every_rule_has_a_flagged_case_and_a_look_alike", move || {
        every_rule_has_a_flagged_case_and_a_look_alike(&[shop_files, ferry_files].concat().concat())
    }));
    let arguments = Arguments::from_args();
    libtest_mimic::run(&arguments, tests).exit_code()
}
