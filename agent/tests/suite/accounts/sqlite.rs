//! The SQLite store: its promises, and the files that it refuses.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use adcp_agent::accounts::{AccountStore, SqliteStore, StoreErrorKind, Swap, check_store};
use futures_util::future::{join_all, try_join_all};
use rusqlite::Connection;
use tempfile::{TempDir, tempdir};
use tokio::time::sleep;

use super::stores::{FIRST_FORMAT, assert_holds_first_format};

async fn filled() -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("accounts.db");
    let entry = |index| {
        Swap::new(
            format!("name-{index:03}"),
            None,
            Some(format!("value-{index:03}")),
        )
    };
    let swaps: Vec<_> = (0..200).map(entry).collect();
    let store = SqliteStore::open(&path).await.unwrap();
    assert!(store.swap("partition", &swaps).await.unwrap());
    (folder, path)
}

pub fn execute(path: &Path, statements: &str) {
    Connection::open(path)
        .unwrap()
        .execute_batch(statements)
        .unwrap();
}

async fn assert_refused(path: &Path, kind: StoreErrorKind) {
    let before = fs::read(path).unwrap();
    let error = SqliteStore::open(path).await.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(
        error.to_string().contains(path.to_str().unwrap()),
        "{error}"
    );
    assert!(fs::read(path).unwrap() == before, "the file was changed");
}

#[tokio::test]
async fn passes_the_suite() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a file; with 'odd' ?name.db");
    let store = SqliteStore::open(&path).await.unwrap();
    check_store(&store, &SqliteStore::open(&path).await.unwrap())
        .await
        .unwrap();
}

#[tokio::test]
async fn a_new_file_can_be_opened_by_many_at_once() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("accounts.db");
    let stores = try_join_all((0..8).map(|_| SqliteStore::open(&path)))
        .await
        .unwrap();
    check_store(&stores[0], &stores[7]).await.unwrap();
}

/// Every later release must open this as it stands.
pub fn first_version() -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("accounts.db");
    execute(
        &path,
        "PRAGMA application_id = 1097089872; PRAGMA user_version = 1;
         CREATE TABLE adcp_accounts (
             partition TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, checksum TEXT NOT NULL,
             PRIMARY KEY (partition, name)
         ) STRICT",
    );
    for line in FIRST_FORMAT.lines() {
        let columns = rusqlite::params_from_iter(line.split('\t'));
        let insert = "INSERT INTO adcp_accounts VALUES (?, ?, ?, ?)";
        Connection::open(&path)
            .unwrap()
            .execute(insert, columns)
            .unwrap();
    }
    (folder, path)
}

#[tokio::test]
async fn a_file_of_the_first_version_opens_whole() {
    let (_folder, path) = first_version();
    assert_holds_first_format(SqliteStore::open(&path).await.unwrap()).await;
}

#[tokio::test]
async fn a_newer_version_is_refused_even_by_a_store_that_is_open() {
    let (_folder, path) = filled().await;
    let open = SqliteStore::open(&path).await.unwrap();
    execute(&path, "PRAGMA user_version = 2");
    assert_refused(&path, StoreErrorKind::NewerFormat).await;
    let error = open
        .swap("partition", &[Swap::new("new", None, Some("1".into()))])
        .await
        .unwrap_err();
    assert_eq!(error.kind(), StoreErrorKind::NewerFormat);
}

#[tokio::test]
async fn edited_and_foreign_databases_are_refused() {
    for edit in [
        "DROP TABLE adcp_accounts",
        "ALTER TABLE adcp_accounts DROP COLUMN checksum",
        "UPDATE adcp_accounts SET value = 'other' WHERE name = 'name-150'",
        "UPDATE adcp_accounts SET name = 'other' WHERE name = 'name-150'",
        "PRAGMA user_version = 0",
        "PRAGMA user_version = -1",
        "PRAGMA application_id = 0; PRAGMA user_version = 0",
    ] {
        let (_folder, path) = filled().await;
        execute(&path, edit);
        assert_refused(&path, StoreErrorKind::Damaged).await;
    }
}

#[tokio::test]
async fn a_cut_or_overwritten_file_is_refused() {
    let (_folder, path) = filled().await;
    let whole = fs::read(&path).unwrap();
    let text = b"account,currency\n".repeat(40);
    for bytes in [
        &whole[..1],
        &whole[..50],
        &whole[..4096],
        &whole[..whole.len() - 100],
        &text,
    ] {
        fs::write(&path, bytes).unwrap();
        assert_refused(&path, StoreErrorKind::Damaged).await;
    }
}

#[tokio::test]
async fn a_flipped_bit_is_refused_or_harmless() {
    let (_folder, path) = filled().await;
    let whole = fs::read(&path).unwrap();
    let names: Vec<_> = (0..200).map(|index| format!("name-{index:03}")).collect();
    let values: Vec<_> = (0..200)
        .map(|index| Some(format!("value-{index:03}")))
        .collect();
    let (mut random, mut refusals) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..100 {
        let mut bytes = whole.clone();
        let at = random.usize(..bytes.len());
        bytes[at] ^= 1 << random.u8(..8);
        fs::write(&path, bytes).unwrap();
        match SqliteStore::open(&path).await {
            Ok(store) => assert_eq!(
                store.read("partition", &names).await.unwrap(),
                values,
                "byte {at}"
            ),
            Err(_) => refusals += 1,
        }
    }
    assert!(refusals > 30, "only {refusals} flips hit anything");
}

#[tokio::test]
async fn a_path_that_is_no_file_is_unavailable() {
    let folder = tempdir().unwrap();
    for path in [
        folder.path(),
        &folder.path().join("no\n\x1b[2Jfolder/accounts.db"),
        Path::new(""),
    ] {
        let error = SqliteStore::open(path).await.unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::Unavailable, "{error}");
        assert!(!error.to_string().contains(char::is_control));
    }
}

#[tokio::test]
async fn a_file_that_is_marked_read_only_is_refused() {
    let (_folder, path) = filled().await;
    let writable = path.metadata().unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    fs::set_permissions(&path, read_only).unwrap();
    assert_refused(&path, StoreErrorKind::Unavailable).await;

    fs::set_permissions(&path, writable).unwrap();
    let before = fs::read(&path).unwrap();
    SqliteStore::open(&path).await.unwrap();
    assert!(fs::read(&path).unwrap() == before, "the file was changed");
}

/// Permissions do not stop root, so this uses the header's write version, which stops everyone.
#[tokio::test]
async fn a_file_that_sqlite_can_only_read_is_refused() {
    let (_folder, path) = filled().await;
    let mut bytes = fs::read(&path).unwrap();
    bytes[18] = 3;
    fs::write(&path, bytes).unwrap();
    execute(&path, "SELECT * FROM adcp_accounts WHERE name = 'absent'");
    assert_refused(&path, StoreErrorKind::Unavailable).await;
}

/// A link to nowhere does what a read-only folder does, and to root too.
#[cfg(unix)]
#[tokio::test]
async fn a_file_that_can_have_no_journal_is_refused() {
    let (folder, path) = filled().await;
    let journal = folder.path().join("accounts.db-journal");
    std::os::unix::fs::symlink("no-folder/journal", journal).unwrap();
    execute(&path, "SELECT * FROM adcp_accounts WHERE name = 'absent'");
    assert_refused(&path, StoreErrorKind::Unavailable).await;
}

/// A swap that gave each of its waits ten seconds would outlast these locks, and succeed.
#[tokio::test]
async fn all_the_waits_of_an_operation_share_ten_seconds() {
    let (_folder, path) = filled().await;
    let store = SqliteStore::open(&path).await.unwrap();
    let hold = |statements, seconds| {
        let connection = Connection::open(&path).unwrap();
        connection.execute_batch(statements).unwrap();
        async move {
            sleep(Duration::from_secs(seconds)).await;
            drop(connection);
        }
    };
    // The writer holds up the start of a transaction, and the reader its commit.
    let writer = hold("BEGIN IMMEDIATE", 7);
    let reader = hold(
        "BEGIN; SELECT * FROM adcp_accounts WHERE name = 'absent'",
        14,
    );
    let create = async |name: &str| {
        let swaps = [Swap::new(name, None, Some("1".into()))];
        store.swap("new", &swaps).await
    };
    let (outcomes, (), ()) = tokio::join!(join_all(["a", "b", "c"].map(&create)), writer, reader);
    for outcome in outcomes {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::Unavailable, "{error}");
        assert!(error.to_string().contains("accounts.db"), "{error}");
    }
    assert!(store.list("new").await.unwrap().is_empty());
    assert!(create("a").await.unwrap());
}
