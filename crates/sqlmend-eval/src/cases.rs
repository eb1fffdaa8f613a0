//! A regression set: our own format, and Spider's, BIRD's and defog's files.

use std::collections::HashSet;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sqlmend_core::Status;

/// Each `{a, b}` in one of defog's queries doubles the number of right answers.
const MAX_ALTERNATIVES: usize = 64;
const FIELDS: &str = "question evidence rows status ordered tags today choice";
/// For each field, what the public sets call it.
const ALIASES: [(&str, &str); 5] = [
    ("id", "question_id"),
    ("sql", "query gold reference"),
    ("db", "db_id db_name"),
    ("evidence", "instructions"),
    ("tags", "tag difficulty query_category"),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    pub id: String,
    pub question: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    /// Reference queries, of which any one's result is right.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sql: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<Vec<Value>>>,
    /// By default, `answered`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// Whether the order of the rows counts. By default, if the reference query sorts them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordered: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub today: Option<Date>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub db: Option<String>,
}

/// The queries that one of defog's stands for: any of `{a, b}`'s non-empty subsets, which a later `{}` repeats.
fn alternatives(sql: &str) -> Vec<String> {
    let expand = |sql: &str| {
        let Some((before, (listed, after))) = sql
            .split_once('{')
            .filter(|(before, _)| before.matches('\'').count() % 2 == 0)
            .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        else {
            return vec![sql.to_owned()];
        };
        let columns: Vec<&str> = listed.split(',').map(str::trim).take(MAX_ALTERNATIVES.ilog2() as usize).collect();
        let with = |subset: usize| {
            let chosen = columns
                .iter()
                .enumerate()
                .filter(|(index, _)| subset >> index & 1 == 1)
                .map(|(_, column)| *column)
                .collect::<Vec<_>>()
                .join(", ");
            format!("{before}{chosen}{}", after.replace("{}", &chosen))
        };
        (1..1 << columns.len()).map(with).collect()
    };
    let statements = sqlmend_sql::split_script(sql, sqlmend_catalog::Dialect::Sqlite);
    statements.into_iter().flat_map(|span| expand(span.of(sql))).take(MAX_ALTERNATIVES).collect()
}

fn case(number: usize, given: Value, is_table: bool) -> Result<Case, String> {
    let Value::Object(given) = given else { return Err("it is not an object with a `question`".into()) };
    let mut fields = Map::new();
    for (key, value) in given
        .into_iter()
        .filter(|(_, value)| !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty()))
    {
        let key = key.trim().to_lowercase();
        let name = ALIASES
            .iter()
            .find(|(_, others)| others.split(' ').any(|other| other == key))
            .map_or(key.as_str(), |(name, _)| name);
        // The public sets have fields of their own, so only a near miss is an error.
        if let Some(meant) = FIELDS.split(' ').find(|field| field.len() > 3 && strsim::osa_distance(field, name) == 1) {
            return Err(format!("it has `{name}`; is `{meant}` meant?"));
        }
        let value = value.as_str().map(|text| text.trim().into()).unwrap_or(value);
        let value = match (name, value) {
            // Spider's `sql` is a parse tree; its text is under `query`.
            ("sql", Value::Object(_)) => continue,
            ("sql", Value::String(sql)) if is_table => alternatives(&sql).into(),
            ("sql", Value::String(sql)) => vec![sql].into(),
            ("tags", Value::String(tags)) => tags.split([',', ';']).map(str::trim).collect::<Vec<_>>().into(),
            ("id" | "choice", Value::Number(number)) => number.to_string().into(),
            ("status", Value::String(status)) => status.trim().to_lowercase().replace(' ', "_").into(),
            ("today", Value::String(day)) => {
                sqlmend_sql::read_date(day.trim()).map_err(|cause| format!("`today`: {cause}"))?.to_string().into()
            }
            ("rows" | "ordered", Value::String(json)) => {
                serde_json::from_str(&json.replace("TRUE", "true").replace("FALSE", "false"))
                    .map_err(|cause| format!("`{name}`: {cause}"))?
            }
            (_, value) => value,
        };
        fields.insert(name.to_owned(), value);
    }
    let mut case: Case = serde_json::from_value(fields.into()).map_err(|cause| cause.to_string())?;
    // defog marks a question that the data cannot answer by a fixed apology, which its instructions dictate.
    if case.sql.iter().any(|sql| {
        sql.trim_end().ends_with("AS answer")
            && sql.starts_with("SELECT '")
            && case.evidence.as_ref().is_some_and(|text| text.contains("AS answer"))
    }) {
        case = Case { sql: Vec::new(), evidence: None, status: Some(Status::Unanswerable), ..case };
    }
    if case.id.is_empty() {
        case.id = number.to_string();
    }
    match case.status.unwrap_or(Status::Answered) {
        _ if case.question.is_empty() => Err("it has no `question`".into()),
        Status::Answered if case.sql.is_empty() && case.rows.is_none() => {
            Err("it needs `sql`, `rows` or a `status`".into())
        }
        _ => Ok(case),
    }
}

/// The header is the first line with a `question` column, whatever separates them.
fn table(text: &str) -> Result<Vec<Value>, String> {
    let is_header = |record: &csv::StringRecord| {
        record.len() > 1 && record.iter().any(|name| name.trim().eq_ignore_ascii_case("question"))
    };
    for separator in *b",;\t|" {
        let mut records = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(text.as_bytes())
            .into_records();
        let Some(header) = records.by_ref().take(20).flatten().find(is_header) else { continue };
        let records = records
            .filter(|record| !record.as_ref().is_ok_and(|record| record.iter().all(|field| field.trim().is_empty())));
        let object = |record: csv::StringRecord| {
            Value::Object(header.iter().zip(&record).map(|(name, field)| (name.into(), field.into())).collect())
        };
        return records.map(|record| record.map(object).map_err(|cause| cause.to_string())).collect();
    }
    Err("no line is a header with a `question` column and another, such as `sql`".into())
}

/// `name` is the file's, whose ending says whether it is a table, JSON, JSON Lines or YAML.
pub fn read_cases(name: &str, text: &str) -> Result<Vec<Case>, String> {
    let ending = name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_table = ["csv", "tsv"].contains(&ending.as_str());
    let given = match ending.as_str() {
        _ if is_table => table(text),
        "yaml" | "yml" => serde_saphyr::from_str::<Option<Vec<Value>>>(text)
            .map(Option::unwrap_or_default)
            .map_err(|cause| cause.without_snippet().to_string()),
        _ => serde_json::Deserializer::from_str(text)
            .into_iter()
            .collect::<Result<Vec<Value>, _>>()
            .map_err(|cause| cause.to_string()),
    };
    let given = given.map_err(|cause| format!("{name} cannot be read: {cause}"))?;
    let mut cases = Vec::new();
    let mut ids = HashSet::new();
    for (number, given) in
        (1..).zip(given.into_iter().flat_map(|value| if let Value::Array(list) = value { list } else { vec![value] }))
    {
        let mut case = case(number, given, is_table).map_err(|cause| format!("{name}, case {number}: {cause}"))?;
        while !ids.insert(case.id.clone()) {
            case.id += &format!("-{number}");
        }
        cases.push(case);
    }
    if cases.is_empty() {
        Err(format!("{name} holds no cases; each needs a `question`, and `sql`, `rows` or a `status`"))
    } else {
        Ok(cases)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_the_same_case() {
        let wanted = Case {
            id: "1".into(),
            question: "Who?".into(),
            sql: vec!["SELECT a".into()],
            db: Some("d".into()),
            ..Case::default()
        };
        for (name, text) in [
            ("own.yaml", "- question: Who?\n  sql: SELECT a\n  db: d\n"),
            ("own.jsonl", "\n{\"question\": \"Who?\", \"sql\": \"SELECT a\", \"db\": \"d\"}\r\n"),
            (
                "spider.json",
                r#"[{"db_id": "d", "query": "SELECT a", "question": "Who?", "sql": {"from": 1}, "query_toks": []}]"#,
            ),
            (
                "bird.json",
                r#"[{"question_id": 1, "db_id": "d", "question": "Who?", "evidence": "", "SQL": "SELECT a"}]"#,
            ),
            ("defog.CSV", "My cases\n\nDB_name; Question ;query\n;;\nd; Who? ;\"SELECT a;\"\n"),
        ] {
            assert_eq!(read_cases(name, text).unwrap(), std::slice::from_ref(&wanted), "{name}");
        }
        assert!(read_cases("a.yaml", "- {question: a, sql: b, todya: c}").unwrap_err().contains("`today` meant"));
        assert!(read_cases("a.yaml", "- question: Who?\n  sqll: x").unwrap_err().contains("case 1: it needs `sql`"));
    }

    #[test]
    fn defogs_alternatives_are_expanded() {
        assert_eq!(
            alternatives("SELECT {a, b} GROUP BY {};SELECT ';{'"),
            ["SELECT a GROUP BY a", "SELECT b GROUP BY b", "SELECT a, b GROUP BY a, b", "SELECT ';{'"]
        );
    }
}
