//! Rows in SQLite.

use std::fs;
use std::path::Path;

use adcp_agent::accounts::AccountStore;
use adcp_agent::store::{SqliteStore, Store, StoreErrorKind, verify_store};
use futures_util::future::try_join_all;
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
