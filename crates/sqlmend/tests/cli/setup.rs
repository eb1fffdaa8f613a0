use serde_json::json;
use sqlmend_testing::{Dialect, TestDatabase, servers};

use crate::support::{Desk, finish, saying, service};

#[tokio::test]
async fn flags_beat_the_environment_which_beats_the_file() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let desk = Desk::new();
    let config = shop.folder.path().join("team.toml");
    let text = "[sources.shop]\nurl = 'test.sqlite'\n[sources.shop.policy]\nrow_filters = { items = 'id > :first' }\n[limits]\nmax_rows = 1";
    std::fs::write(&config, text).unwrap();
    let rows = |flags: &str, variable: Option<&str>| {
        let mut command = desk.command(
            &format!("fix --no-model --format json --attr first=2 {flags}--config"),
            &[config.to_str().unwrap(), "SELECT id FROM items"],
        );
        finish(command.envs(variable.map(|count| ("SQLMEND_MAX_ROWS", count))), b"").json()["rows"].clone()
    };
    assert_eq!(
        [rows("", None), rows("", Some("2")), rows("--max-rows 3 ", Some("2"))],
        [json!([[3]]), json!([[3], [4]]), json!([[3], [4], [5]])]
    );
}

#[test]
fn init_writes_a_file_whose_every_setting_is_real() {
    let desk = Desk::new();
    let read = || std::fs::read_to_string(desk.0.path().join("sqlmend.toml")).unwrap();
    assert_eq!(desk.run("init --db postgres://ann:hunter2@localhost/shop?sslmode=require", &[]).code, 0);
    assert!(
        read().contains("\nurl = \"postgres://ann@localhost:5432/shop?sslmode=require\"")
            && !read().contains("hunter2")
    );
    assert_eq!(desk.run("init", &[]).code, 2);
    let all_set =
        read().lines().skip(1).map(|line| line.strip_prefix("# ").unwrap_or(line)).collect::<Vec<_>>().join("\n");
    desk.write("sqlmend.toml", all_set);
    desk.write("repair.j2", "{{ failed.sql }}");
    let ran = desk.run("check --demo --store postgres://nobody@/none?host=/nowhere", &["SELECT 1"]);
    assert!(ran.code == 0 && ran.err.contains("not recorded"), "{ran:?}");
}

#[tokio::test]
async fn doctor_warns_of_a_powerful_account_and_its_sql_makes_a_safe_one() {
    for dialect in servers() {
        let shop = TestDatabase::shop(dialect).await;
        let desk = Desk::new();
        let (_server, model) = service([saying("OK"), saying("OK")]).await;
        let states = |url: &str| {
            let report = desk.run(&format!("doctor --format json {model} --db"), &[url]).json();
            (
                report["checks"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|check| check["state"].as_str().unwrap().to_owned())
                    .collect::<Vec<_>>()
                    .join(" "),
                report,
            )
        };
        let (found, report) = states(&shop.url());
        assert_eq!(found, "ok ok warning ok ok");
        let sql = report["reader_sql"].as_str().unwrap().replace("sqlmend_reader", &shop.name);
        shop.run(&sql).await;
        let password = sql.split('\'').rfind(|part| part.contains("password")).unwrap();
        let url = shop.url().replace("root@", "postgres@").replace("postgres@", &format!("{}:{password}@", shop.name));
        assert_eq!(states(&url).0, "ok ok ok ok ok", "{dialect:?}");
    }
}

#[test]
fn the_rules_page_is_what_the_binary_prints() {
    let printed = Desk::new().run("rules --format markdown", &[]).out;
    assert!(
        printed == include_str!("../../../../docs/rules.md"),
        "run `sqlmend rules --format markdown > docs/rules.md`"
    );
}
