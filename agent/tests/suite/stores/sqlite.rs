//! Rows in SQLite.

use std::fs;
use std::path::Path;

use adcp_agent::accounts::AccountStore;
use adcp_agent::store::{SqliteStore, Store, StoreErrorKind, verify_store};
use futures_util::FutureExt;
use futures_util::future::{join_all, try_join_all};
use rusqlite::{Connection, params_from_iter};
use tempfile::tempdir;

use super::{EDITS, assert_holds_first_rows, assert_refused, creation, first_format, key};
use crate::accounts::sqlite::{execute, first_version};
use crate::accounts::stores::assert_holds_first_format;

async fn open(path: &Path) -> SqliteStore {
    SqliteStore::open(path).await.unwrap()
}

fn number(path: &Path, query: &str) -> i64 {
    let connection = Connection::open(path).unwrap();
    connection.query_row(query, [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn passes_the_check_when_many_create_the_tables_at_once() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("adcp.db");
    let stores = try_join_all((0..8).map(|_| SqliteStore::open(&path)))
        .await
        .unwrap();
    try_join_all(stores.iter().map(|store| store.due("table", 0, 1)))
        .await
        .unwrap();
    verify_store(&stores[0], &stores[7]).await.unwrap();
    assert_eq!(number(&path, "SELECT count(*) FROM adcp_rows"), 0);
}

#[tokio::test]
async fn a_file_of_accounts_gains_the_tables_on_their_first_use() {
    let (_folder, path) = first_version();
    let before = fs::read(&path).unwrap();
    let store = open(&path).await;
    store.list("partition").await.unwrap();
    assert!(fs::read(&path).unwrap() == before, "the file was changed");

    assert!(store.commit(&creation("one")).await.unwrap());
    // A release that knows only accounts goes by these two.
    assert_eq!(number(&path, "PRAGMA user_version"), 1);
    assert_eq!(number(&path, "PRAGMA application_id"), 1_097_089_872);
    let reopened = open(&path).await;
    assert!(!reopened.commit(&creation("one")).await.unwrap());
    assert_holds_first_format(reopened).await;
}

/// Every later release must pass this as it stands.
#[tokio::test]
async fn tables_of_the_first_version_open_whole() {
    let (_folder, path) = first_version();
    execute(
        &path,
        "CREATE TABLE adcp_rows_version (version INTEGER NOT NULL) STRICT;
         INSERT INTO adcp_rows_version VALUES (1);
         CREATE TABLE adcp_rows (
             table_name TEXT NOT NULL, partition TEXT NOT NULL, name TEXT NOT NULL,
             value TEXT NOT NULL, expires_at INTEGER, due_at INTEGER, checksum TEXT NOT NULL,
             PRIMARY KEY (table_name, partition, name)
         ) STRICT;
         CREATE INDEX adcp_rows_expiry ON adcp_rows (expires_at) WHERE expires_at IS NOT NULL;
         CREATE INDEX adcp_rows_due ON adcp_rows (table_name, due_at) WHERE due_at IS NOT NULL",
    );
    let connection = Connection::open(&path).unwrap();
    for columns in first_format() {
        let insert = "INSERT INTO adcp_rows VALUES (?, ?, ?, ?, ?, ?, ?)";
        connection
            .execute(insert, params_from_iter(columns))
            .unwrap();
    }
    assert_holds_first_rows(&open(&path).await).await;
}

#[tokio::test]
async fn newer_and_damaged_tables_are_refused_and_spare_the_accounts() {
    for (edit, kind) in EDITS {
        let (_folder, path) = first_version();
        let in_use = open(&path).await;
        assert!(in_use.commit(&creation("one")).await.unwrap());
        execute(&path, edit);
        let before = fs::read(&path).unwrap();
        assert_refused(&in_use, kind, edit).await;
        let reopened = open(&path).await;
        assert_refused(&reopened, kind, edit).await;
        assert!(
            fs::read(&path).unwrap() == before,
            "{edit}: the file was changed"
        );
        assert_holds_first_format(reopened).await;
    }
}

#[tokio::test]
async fn an_edited_row_is_damage() {
    for edit in [
        "value = '2'",
        "expires_at = NULL",
        "due_at = 1",
        "name = 'two'",
    ] {
        let (_folder, path) = first_version();
        let store = open(&path).await;
        assert!(store.commit(&creation("one")).await.unwrap());
        execute(&path, &format!("UPDATE adcp_rows SET {edit}"));
        let error = store.fetch(&[key("one"), key("two")]).await.unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::Damaged, "{edit}: {error}");
    }
}

/// How many transactions have changed the file, by its header.
fn transactions(path: &Path) -> u32 {
    u32::from_be_bytes(fs::read(path).unwrap()[24..28].try_into().unwrap())
}

#[tokio::test]
async fn commits_that_wait_share_a_transaction_and_keep_their_own_verdicts() {
    let (_folder, path) = first_version();
    let store = open(&path).await;
    assert!(store.commit(&creation("edited")).await.unwrap());
    execute(&path, "UPDATE adcp_rows SET value = '2'");
    let before = transactions(&path);

    // Another process holds the file until all are waiting.
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let changes = ["first", "one", "edited", "one", "two", "dropped"].map(creation);
    let mut commits = Vec::from_iter(changes.iter().map(|it| Box::pin(store.commit(it))));
    for commit in &mut commits {
        assert!(commit.now_or_never().is_none());
    }
    // The first has the turn, which must outlive it.
    drop((commits.remove(0), commits.pop(), other));

    let verdicts = join_all(commits).await.into_iter();
    assert_eq!(
        Vec::from_iter(verdicts.map(|verdict| verdict.map_err(|error| error.kind()))),
        [Ok(true), Err(StoreErrorKind::Damaged), Ok(false), Ok(true)]
    );
    assert_eq!(transactions(&path), before + 1);
    let rows = store.fetch(&["one", "two", "dropped"].map(key)).await;
    assert_eq!(
        Vec::from_iter(rows.unwrap().iter().map(Option::is_some)),
        [true, true, false]
    );
}

#[tokio::test]
async fn a_shared_transaction_that_fails_fails_each_of_its_commits() {
    let (_folder, path) = first_version();
    let store = open(&path).await;
    store.fetch(&[]).await.unwrap();
    let other = Connection::open(&path).unwrap();
    let refusal = "BEGIN IMMEDIATE; CREATE TRIGGER full BEFORE INSERT ON adcp_rows
        WHEN NEW.name = 'last' BEGIN SELECT RAISE(FAIL, 'no room'); END";
    other.execute_batch(refusal).unwrap();
    let changes = ["first", "second", "last"].map(creation);
    let mut all = Box::pin(join_all(changes.iter().map(|it| store.commit(it))));
    assert!((&mut all).now_or_never().is_none());
    other.execute_batch("COMMIT").unwrap();

    for verdict in all.await {
        let error = verdict.unwrap_err().to_string();
        assert!(
            error.contains("no room") && error.contains("sqlite:"),
            "{error}"
        );
    }
    assert_eq!(number(&path, "SELECT count(*) FROM adcp_rows"), 0);
}
