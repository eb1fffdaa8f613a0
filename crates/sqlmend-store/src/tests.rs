use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use sqlmend_db::Location;
use sqlmend_testing::{Dialect, TestDatabase, engines};

use super::*;

const AWKWARD: &str = "It's \0 \u{ffff}0 100% ?1 $1 \\u0000 TEXT 销售";
const LONG: Duration = Duration::from_secs(600);

fn open(database: &TestDatabase) -> Store {
    match database.dialect {
        Dialect::Sqlite => Store::in_file(database.url()),
        _ => Store::in_postgres(&Location::parse(&database.url()).unwrap()).unwrap(),
    }
}

async fn databases() -> Vec<TestDatabase> {
    let kinds = engines().into_iter().filter(|kind| matches!(kind, Dialect::Sqlite | Dialect::Postgres));
    futures_util::future::join_all(kinds.map(|kind| TestDatabase::new(kind, ""))).await
}

fn record(id: &str, owner: &str, millisecond: i64) -> Record {
    Record {
        id: id.into(),
        created_at: Timestamp::from_millisecond(millisecond).unwrap(),
        owner: owner.into(),
        source: "shop".into(),
        attributes: [("tenant".into(), owner.into())].into(),
        task: "ask".into(),
        question: Some(format!("{AWKWARD} {id}")),
        evidence: None,
        sql: None,
    }
}

fn document(id: &str, owner: &str) -> Document {
    Document { id: id.into(), owner: owner.into(), body: json!({"text": AWKWARD}), ..Document::default() }
}

async fn fill(store: &Store) {
    for (id, owner, at) in [("aa1", "ann", 1_000), ("aa2", "bo", 2_000), ("b3", "ann", 3_000)] {
        store.create(record(id, owner, at)).await.unwrap();
    }
    store.append("aa1", EntryKind::Attempt, json!({"sql": AWKWARD})).await.unwrap();
    let outcome = |status| NewEntry::new(EntryKind::Outcome, &json!({"message": AWKWARD, "status": status}));
    store.append_all("aa1", vec![outcome("awaiting_approval"), outcome("answered")]).await.unwrap();
    store.save(DocumentKind::Token, document("t", "ann")).await.unwrap();
}

async fn ids(store: &Store, selection: Selection) -> String {
    let found = store.list(Selection { limit: 10, ..selection }).await.unwrap();
    found.into_iter().map(|summary| summary.record.id).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn records_come_back_as_they_were_given_and_can_be_selected() {
    for database in databases().await {
        let store = open(&database);
        let all = Selection::default;
        fill(&store).await;
        let first = store.list(Selection { id_prefix: Some("aa1".into()), limit: 2, ..all() }).await.unwrap();
        let whole = Summary {
            record: record("aa1", "ann", 1_000),
            status: Some("answered".into()),
            attempts: 1,
            is_running: false,
        };
        assert_eq!(first, [whole]);
        assert_eq!(store.entries("aa1").await.unwrap()[0].body, json!({"sql": AWKWARD}));
        assert_eq!(ids(&store, all()).await, "b3 aa2 aa1");
        assert_eq!(ids(&store, Selection { id_prefix: Some("aa".into()), ..all() }).await, "aa2 aa1");
        assert_eq!(
            ids(&store, Selection { owner: Some("ann".into()), older_than_id: Some("b3".into()), ..all() }).await,
            "aa1"
        );
        assert_eq!(ids(&store, Selection { attributes: Some(record("", "bo", 0).attributes), ..all() }).await, "aa2");
        assert!(store.append("absent", EntryKind::Attempt, json!({})).await.is_err());
        for table in ["records", "entries"] {
            let refused = store.change(format!("UPDATE {table} SET number = number"), Vec::new()).await.unwrap_err();
            assert!(refused.0.contains("append-only"), "{refused}");
        }
        assert_eq!(store.prune(Timestamp::from_millisecond(2_500).unwrap()).await.unwrap(), 2);
        assert_eq!((ids(&store, all()).await, store.entries("aa1").await.unwrap()), ("b3".into(), vec![]));
    }
}

#[tokio::test]
async fn a_write_waits_for_another_writer_and_lets_other_work_go_on() {
    let database = TestDatabase::new(Dialect::Sqlite, "").await;
    let store = open(&database);
    store.create(record("a", "ann", 1)).await.unwrap();
    let other = rusqlite::Connection::open(database.url()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let release = async { other.execute_batch("COMMIT").unwrap() };
    futures_util::future::join(store.create(record("b", "ann", 2)), release).await.0.unwrap();
    assert_eq!(store.list(Selection { limit: 9, ..Selection::default() }).await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_document_is_replaced_whole_within_its_kind() {
    for database in databases().await {
        let store = open(&database);
        for (kind, owner) in
            [(DocumentKind::Example, "ann"), (DocumentKind::Share, "ann"), (DocumentKind::Example, "bo")]
        {
            store.save(kind, document("one", owner)).await.unwrap();
        }
        assert_eq!(store.documents(DocumentKind::Example, Scope::default()).await.unwrap(), [document("one", "bo")]);
        let anns = Scope { owner: Some("ann".into()), ..Scope::default() };
        assert_eq!(store.remove(DocumentKind::Example, anns.clone()).await.unwrap(), 0);
        assert_eq!(store.remove(DocumentKind::Share, anns).await.unwrap(), 1);
        assert_eq!(store.document(DocumentKind::Share, "one").await.unwrap(), None);
    }
}

#[tokio::test]
async fn of_servers_that_start_together_on_an_empty_store_one_gets_a_lease() {
    for database in databases().await {
        let claim = async |holder: &str| open(&database).claim("work", holder, LONG).await.unwrap();
        let won = futures_util::future::join_all(["a", "b", "c", "d"].map(claim)).await;
        assert_eq!(won.iter().filter(|won| **won).count(), 1);
    }
}

#[tokio::test]
async fn a_record_runs_while_its_lease_lasts_and_anyone_can_cancel_it() {
    for database in databases().await {
        let own = open(&database);
        let other = open(&database);
        fill(&own).await;
        let is_running =
            async || other.list(Selection { limit: 1, ..Selection::default() }).await.unwrap()[0].is_running;
        assert!(own.claim("b3", "own", LONG).await.unwrap() && is_running().await);
        other.release("b3", "other").await.unwrap();
        assert!(other.cancel("b3").await.unwrap());
        assert_eq!(own.renew("own", Duration::ZERO).await.unwrap(), [Lease { key: "b3".into(), is_cancelled: true }]);
        assert!(!is_running().await && !other.cancel("b3").await.unwrap());
        assert!(other.claim("b3", "other", LONG).await.unwrap());
        assert_eq!(other.renew("other", LONG).await.unwrap(), [Lease { key: "b3".into(), is_cancelled: false }]);
        other.release("b3", "other").await.unwrap();
        assert!(!is_running().await);
    }
}

#[tokio::test]
async fn a_newer_format_is_left_alone() {
    for database in databases().await {
        fill(&open(&database)).await;
        let is_file = database.dialect == Dialect::Sqlite;
        database
            .run(if is_file { "PRAGMA user_version = 99" } else { "UPDATE sqlmend_store.format SET version = 99" })
            .await;
        assert!(open(&database).entries("aa1").await.unwrap_err().0.contains("upgrade sqlmend"));
    }
}

#[tokio::test]
async fn a_copy_is_whole_goes_on_and_needs_an_empty_target() {
    let [file, server] = &databases().await[..] else { return };
    let source = open(file);
    let target = open(server);
    let location = Location::parse(&server.url()).unwrap();
    fill(&source).await;
    for number in 0..450 {
        source.append("b3", EntryKind::ModelCall, json!(number)).await.unwrap();
    }
    let copied = copy(file.url().as_ref(), &location).await.unwrap();
    assert_eq!(copied, [("records", 3), ("entries", 453), ("documents", 1)]);
    let contents = async |store: &Store| {
        let records = store.list(Selection { limit: 9, ..Selection::default() }).await.unwrap();
        (records, store.entries("b3").await.unwrap(), store.document(DocumentKind::Token, "t").await.unwrap())
    };
    assert_eq!(contents(&source).await, contents(&target).await);
    target.create(record("c4", "ann", 0)).await.unwrap();
    target.append("c4", EntryKind::Attempt, json!({})).await.unwrap();
    assert!(copy(file.url().as_ref(), &location).await.unwrap_err().0.contains("not empty"));
    assert_eq!(ids(&target, Selection::default()).await, "c4 b3 aa2 aa1");
}
