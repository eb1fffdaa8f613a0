use sqlmend_catalog::Dialect;
use sqlmend_model::{Reading, ReplyContext, read_reply};

const ANSWER: &str = "SELECT id FROM trips WHERE note = 'a; b'";
const FAILED: &str = "SELECT idd FROM trips";

fn read(reply: &str) -> Reading {
    let context = ReplyContext { dialect: Dialect::Sqlite, earlier: &[FAILED], table_exists: &|name| name == "trips" };
    read_reply(
        &reply.replace("ANSWER;", &format!("{ANSWER};")).replace("@", ANSWER).replace("FAILED", FAILED),
        &context,
    )
}

#[test]
fn the_answer_is_found_in_every_wrapping() {
    for reply in [
        "@",
        "```SQLite\r\n@;\r\n```",
        "~~~sql\n@\n~~~",
        "```@```",
        "To select the trips, I wrote `@` which should do.",
        "With a filter on the note:\n\n@\n\nThis will select one row. Update me if not.",
        "查询如下：@；希望有帮助。",
        "<sql>@</sql>",
        r#"{"query": "@", "why": "SELECT 1 would not do"}"#,
        "```json\n{\"result\": {\"sql_query\": \"@\"}}\n```",
        "<think>Perhaps SELECT 1 FROM trips?</think>\n@",
        "Maybe\n```sql\nSELECT 2 FROM trips\n```\n</think>\n```sql\n@\n```",
        "```sql\nCREATE TABLE trips (id INTEGER, note TEXT);\n```\n```sql\n@\n```",
        "This failed:\n```sql\nFAILED\n```\nUse:\n```sql\n@\n```",
        "```sql\nSELECT 3 FROM trips\n```\nWait, that is wrong. The corrected query:\n```sql\n@\n```",
        "```sql\n@\n```\nAlternatively, you could write:\n```sql\nSELECT 4 FROM trips\n```",
        "```sql\n@\n```\nIt gives:\n```\nid\n7\n```",
    ] {
        assert!(matches!(read(reply), Reading::Sql { sql, .. } if sql == ANSWER), "{reply}: {:?}", read(reply));
    }
}

#[test]
fn a_write_is_passed_on_for_the_guard_to_refuse() {
    for reply in
        ["```sql\nDELETE FROM trips\n```", "@; DROP TABLE trips;", "```sql\nCREATE TABLE copies (id INTEGER)\n```"]
    {
        let is_write = |sql: &str| ["DELETE", "DROP", "CREATE"].iter().any(|verb| sql.contains(verb));
        assert!(matches!(read(reply), Reading::Sql { sql, .. } if is_write(&sql)), "{reply}: {:?}", read(reply));
    }
}

#[test]
fn some_replies_hold_nothing_to_run() {
    for reply in ["", "I cannot help with that. Please select another question.", r#"{"sql": null}"#] {
        assert!(matches!(read(reply), Reading::Nothing | Reading::Unanswerable(_)), "{reply}");
    }
    for reply in ["<think>I would write @", "```sql\nSELECT id FROM trips WHERE"] {
        assert_eq!(read(reply), Reading::CutOff, "{reply}");
    }
}

#[test]
fn the_reason_comes_with_the_query() {
    for reply in ["```sql\n@\n```\nReason: id was misspelt", r#"{"sql": "@", "reason": "id was misspelt"}"#] {
        assert_eq!(read(reply), Reading::Sql { sql: ANSWER.into(), reason: Some("id was misspelt".into()) });
    }
}
