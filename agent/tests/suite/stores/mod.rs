//! The `Store` trait, its three stores and its check.

mod flaws;
mod postgres;
mod processes;
mod sqlite;

use adcp::Json;
use adcp_agent::AdcpError;
use adcp_agent::store::{Change, Key, MemoryStore, Row, Store, StoreErrorKind, verify_store};

/// A row's six columns and SQLite's checksum on each line. Never edit it.
const FIRST_FORMAT: &str = include_str!("first-format.tsv");

fn first_format() -> impl Iterator<Item = Vec<Option<&'static str>>> {
    let column = |text: &'static str| (!text.is_empty()).then_some(text);
    (FIRST_FORMAT.lines()).map(move |line| line.split('\t').map(column).collect())
}

async fn assert_holds_first_rows(store: &impl Store) {
    let entry = |partition, name, record: &str, expires_at, due_at| {
        let row = Row::new(format!(r#"{{"version":1,"record":{record}}}"#));
        let key = Key::new("samples", partition, name);
        (key, row.with_expires_at(expires_at).with_due_at(due_at))
    };
    assert_eq!(
        store.page(&Key::new("samples", "p", ""), 9).await.unwrap(),
        [
            entry(
                "p",
                "expiring",
                r#"{"price":10.50}"#,
                Some(4_102_444_800_001),
                None
            ),
            entry("p", "lasting", r#""Zürich""#, None, None),
        ]
    );
    assert_eq!(
        store.due("samples", i64::MAX, 9).await.unwrap(),
        [entry(
            "q",
            "waiting",
            "[]",
            Some(4_102_444_800_002),
            Some(1_798_761_600_003)
        )]
    );
    assert_eq!(store.purge(i64::MAX, 9).await.unwrap(), 2);
}

fn key(name: &str) -> Key {
    Key::new("table", "partition", name)
}

fn creation(name: &str) -> [Change; 1] {
    [Change::new(
        key(name),
        None,
        Some(Row::new("1").with_expires_at(1)),
    )]
}

/// Every operation fails, and with an error that does not speak of accounts.
async fn assert_refused(store: &impl Store, kind: StoreErrorKind, case: &str) {
    let overwrite = |row| [Change::new(key("one"), Some("1".into()), row)];
    for error in [
        store.commit(&overwrite(None)).await.unwrap_err(),
        store
            .commit(&overwrite(Some(Row::new("2"))))
            .await
            .unwrap_err(),
        store
            .commit(&["a", "b"].map(creation).concat())
            .await
            .unwrap_err(),
        store.fetch(&[key("one")]).await.unwrap_err(),
        store.commit(&creation("refused")).await.unwrap_err(),
        store.page(&key(""), 9).await.unwrap_err(),
        store.due("table", 9, 9).await.unwrap_err(),
        store.purge(9, 9).await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), kind, "{case}: {error}");
        let start = format!("the store {} ", store.label());
        assert!(error.to_string().starts_with(&start), "{case}: {error}");
        let error = AdcpError::from(error);
        assert!(matches!(error.detail("store"), Some(Json::String(_))));
        assert_eq!(error.detail("account_store"), None);
    }
}

/// Edits that spoil the tables in either database.
const EDITS: [(&str, StoreErrorKind); 8] = {
    use StoreErrorKind::{Damaged, NewerFormat};
    [
        ("UPDATE adcp_rows_version SET version = 2", NewerFormat),
        (
            "UPDATE adcp_rows_version SET version = 2; ALTER TABLE adcp_rows RENAME TO other",
            NewerFormat,
        ),
        ("UPDATE adcp_rows_version SET version = 0", Damaged),
        ("DELETE FROM adcp_rows_version", Damaged),
        ("INSERT INTO adcp_rows_version VALUES (1)", Damaged),
        ("DROP TABLE adcp_rows_version", Damaged),
        ("DROP TABLE adcp_rows", Damaged),
        (
            "ALTER TABLE adcp_rows RENAME value TO a; ALTER TABLE adcp_rows RENAME expires_at TO b",
            Damaged,
        ),
    ]
};

#[tokio::test]
async fn the_memory_store_passes_the_check_and_keeps_other_rows() {
    let store = std::sync::Arc::new(MemoryStore::new());
    let row = Some(Row::new("1").with_expires_at(60_000));
    let change = Change::new(key("one"), None, row.clone());
    assert!(store.commit(&[change]).await.unwrap());
    // A task can be spawned only if its future is `Send`.
    let twin = store.clone();
    let check = tokio::spawn(async move { verify_store(&twin, &twin).await });
    check.await.unwrap().unwrap();
    assert_eq!(store.fetch(&[key("one")]).await.unwrap(), [row]);
}
