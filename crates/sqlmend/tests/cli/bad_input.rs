use serde_json::json;
use wiremock::ResponseTemplate;

use crate::support::{Desk, finish, service};

#[test]
fn each_mistake_names_its_cause_and_has_its_exit_code() {
    let desk = Desk::new();
    desk.write("notes.db", "These are notes, and not a database at all.");
    desk.write("empty.db", "");
    desk.write("typo.toml", "[limits]\nmax_row = 5\n");
    desk.write("secret.toml", "[sources]\nshop = 'postgres://ann:hunter2@localhost/shop'\n");
    desk.write("latin.sql", b"SELECT '\xe9'");
    for (words, text, code, cause) in [
        ("fix --no-model --db missing.db", "SELECT 1", 2, "missing.db"),
        ("fix --no-model --db notes.db", "SELECT 1", 2, "not a SQLite or DuckDB database"),
        ("fix --no-model --db empty.db", "SELECT 1", 2, "empty"),
        ("fix --no-model --db .", "SELECT 1", 2, "holds no CSV"),
        ("fix --no-model", "SELECT 1", 2, "--demo"),
        ("fix --no-model --db postgres://ann:hunter2@127.0.0.1:1/shop", "SELECT 1", 3, "127.0.0.1:1"),
        ("ask --demo --model openai:m --base-url http://127.0.0.1:1", " ", 2, "question is empty"),
        ("ask --demo --model openai:m --base-url http://127.0.0.1:1", "Why?", 3, "127.0.0.1:1"),
        ("ask --demo --model openai:m", "Why?", 2, "OPENAI_API_KEY"),
        ("ask --demo --model gpt", "Why?", 2, "PROVIDER:NAME"),
        ("ask --demo --no-model", "Why?", 2, "needs a model"),
        ("check --demo --config typo.toml", "SELECT 1", 2, "line 2: unknown field `max_row`"),
        ("check --config secret.toml", "SELECT 1", 2, "line 2"),
        ("check --demo --config absent.toml", "SELECT 1", 2, "absent.toml"),
        ("check --demo --timezone Mars/Base", "SELECT 1", 2, "not a time zone"),
        ("check --demo --query-timeout soon", "SELECT 1", 2, "500ms"),
        ("check --demo --attr t=1 --attr t=2", "SELECT 1", 2, "two values"),
        ("check --demo", "absent.sql", 2, "absent.sql"),
        ("check --demo", "latin.sql", 2, "UTF-8"),
        ("history show", "f00", 2, "no record"),
    ] {
        let ran = desk.run(words, &[text]);
        assert!(ran.code == code && ran.err.contains(cause) && !ran.err.contains("hunter2"), "{words}: {ran:?}");
    }
    assert!(!desk.0.path().join("missing.db").exists());
}

#[tokio::test]
async fn a_wrong_key_and_a_nonsensical_service_differ() {
    let rejected = ResponseTemplate::new(401).set_body_json(json!({"error": {"message": "bad key sk-hunter2-0000"}}));
    for (response, code) in [(rejected, 2), (ResponseTemplate::new(200).set_body_string("<html>"), 3)] {
        let desk = Desk::new();
        let (_server, model) = service(vec![response; 4]).await;
        let ran = finish(
            desk.command(&format!("ask --demo {model}"), &["Why?"]).env("OPENAI_API_KEY", "sk-hunter2-0000"),
            b"",
        );
        assert_eq!(ran.code, code, "{ran:?}");
        assert!(!(ran.err + &desk.run("history export", &[]).out).contains("hunter2"));
    }
}
