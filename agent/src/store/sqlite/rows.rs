//! [`Store`] in the table `adcp_rows`.

use std::sync::atomic::Ordering;

use rusqlite::{Connection, Params, TransactionBehavior, params};

use super::{Failure, SqliteStore, Turn, blocking};
use crate::store::group::Outcome;
use crate::store::{Change, Key, Row, Store, StoreError, StoreErrorKind, digest};

/// Each step leads to the next version. Never edit one that has been released.
///
/// The version has a table of its own, since a release that knows only accounts refuses a file
/// whose `user_version` has grown.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE adcp_rows_version (version INTEGER NOT NULL) STRICT;
    INSERT INTO adcp_rows_version VALUES (0);
    CREATE TABLE adcp_rows (
        table_name TEXT NOT NULL,
        partition TEXT NOT NULL,
        name TEXT NOT NULL,
        value TEXT NOT NULL,
        expires_at INTEGER,
        due_at INTEGER,
        checksum TEXT NOT NULL,
        PRIMARY KEY (table_name, partition, name)
    ) STRICT;
    CREATE INDEX adcp_rows_expiry ON adcp_rows (expires_at) WHERE expires_at IS NOT NULL;
    CREATE INDEX adcp_rows_due ON adcp_rows (table_name, due_at) WHERE due_at IS NOT NULL"];

const COLUMNS: &str = "table_name, partition, name, value, expires_at, due_at, checksum";
const AT_KEY: &str = "table_name = ?1 AND partition = ?2 AND name = ?3";

impl Store for SqliteStore {
    fn label(&self) -> String {
        self.name.to_string()
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        let keys = keys.to_vec();
        self.with_rows(TransactionBehavior::Deferred, move |connection| {
            fetch(connection, keys.iter())
        })
        .await
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        let serve = |mut turn| {
            let store = self.clone();
            blocking(move || store.commit_waiting(&mut turn))
        };
        let verdict = (self.commits.ask(changes.to_vec(), || self.turn(), serve)).await;
        verdict.map_err(|error| error.in_rows_of(&self.name))
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        let Key {
            table,
            partition,
            name,
        } = after.clone();
        self.with_rows(TransactionBehavior::Deferred, move |connection| {
            let page = "table_name = ?1 AND partition = ?2 AND name > ?3 ORDER BY name LIMIT ?4";
            select(connection, page, (table, partition, name, signed(limit)))
        })
        .await
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        let table = table.to_owned();
        self.with_rows(TransactionBehavior::Deferred, move |connection| {
            let due = "table_name = ?1 AND due_at <= ?2 ORDER BY due_at LIMIT ?3";
            select(connection, due, (table, by, signed(limit)))
        })
        .await
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        self.with_rows(TransactionBehavior::Immediate, move |connection| {
            let purge = "DELETE FROM adcp_rows WHERE rowid IN (
                SELECT rowid FROM adcp_rows WHERE expires_at <= ?1 ORDER BY expires_at LIMIT ?2
            )";
            Ok(connection.execute(purge, [by, signed(limit)])?)
        })
        .await
    }
}

impl SqliteStore {
    async fn with_rows<T: Send + 'static>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (store, mut turn) = (self.clone(), self.turn().await);
        let outcome = blocking(move || store.transact_on_rows(&mut turn, behavior, work));
        outcome.await.map_err(|error| error.in_rows_of(&self.name))
    }

    /// The first use makes the tables, so that a file which holds only accounts stays as it is.
    fn transact_on_rows<T>(
        &self,
        turn: &mut Turn,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let has_rows = self.has_rows.load(Ordering::Relaxed);
        // A transaction that began by reading could not wait for the lock to make the tables.
        let behavior = match behavior {
            TransactionBehavior::Deferred if !has_rows => TransactionBehavior::Immediate,
            _ => behavior,
        };
        let outcome = turn.transact(behavior, |transaction| {
            if !has_rows {
                migrate(transaction)?;
            }
            // A newer process may have migrated the tables since.
            version(transaction)?;
            work(transaction)
        })?;
        self.has_rows.store(true, Ordering::Relaxed);
        Ok(outcome)
    }

    /// Makes the commits that wait in one transaction, and so with one sync.
    fn commit_waiting(&self, turn: &mut Turn) -> Result<(), Failure> {
        let mut taken = None;
        let verdicts = self.transact_on_rows(turn, TransactionBehavior::Exclusive, |connection| {
            // Not before all others have left the file, so each waits until its own deadline.
            let group = taken.insert(self.commits.take(|_| true));
            let each = group.requests().map(|changes| commit(connection, changes));
            each.collect::<Result<Vec<_>, _>>()
        });
        match (taken, verdicts) {
            (Some(group), Ok(verdicts)) => group.answer(verdicts),
            (Some(group), Err(Failure(error))) => group.fail(&error),
            (None, verdicts) => return verdicts.map(drop),
        }
        Ok(())
    }
}

fn migrate(connection: &Connection) -> Result<(), Failure> {
    let tables =
        "SELECT count(*) > 0 FROM sqlite_schema WHERE name IN ('adcp_rows', 'adcp_rows_version')";
    let mut found = 0;
    if connection.query_row(tables, [], |row| row.get(0))? {
        found = version(connection)?;
    }
    for (step, reached) in MIGRATIONS.iter().zip(1_i64..).skip(found) {
        connection.execute_batch(step)?;
        connection.execute("UPDATE adcp_rows_version SET version = ?1", [reached])?;
    }
    Ok(())
}

/// How many migrations the tables have had.
fn version(connection: &Connection) -> Result<usize, Failure> {
    let select = "SELECT iif(count(*) = 1, max(version), 0) FROM adcp_rows_version";
    let found: i64 = connection.query_row(select, [], |row| row.get(0))?;
    let known = MIGRATIONS.len();
    match usize::try_from(found) {
        Ok(found) if found > known => Err(StoreError::newer_tables(found, known).into()),
        Ok(found @ 1..) => Ok(found),
        _ => Err(StoreError::damaged("adcp_rows_version does not hold one version").into()),
    }
}

/// The outer error ends the transaction. The inner is for this commit alone, which has written nothing.
fn commit(connection: &Connection, changes: &[Change]) -> Result<Outcome<bool>, Failure> {
    let current = match fetch(connection, changes.iter().map(|change| &change.key)) {
        Err(Failure(error))
            if error.kind() == StoreErrorKind::Damaged && !connection.is_autocommit() =>
        {
            return Ok(Err(error));
        }
        current => current?,
    };
    let values = current.iter().map(|row| Some(&row.as_ref()?.value));
    if !values.eq(changes.iter().map(|change| change.expected.as_ref())) {
        return Ok(Ok(false));
    }
    let mut put = connection.prepare(&format!(
        "REPLACE INTO adcp_rows ({COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
    ))?;
    let mut delete = connection.prepare(&format!("DELETE FROM adcp_rows WHERE {AT_KEY}"))?;
    for change in changes {
        let Key {
            table,
            partition,
            name,
        } = &change.key;
        match &change.replacement {
            Some(row) => {
                let sum = checksum(&change.key, row);
                put.execute(params![
                    table,
                    partition,
                    name,
                    row.value,
                    row.expires_at,
                    row.due_at,
                    sum
                ])
            }
            None => delete.execute([table, partition, name]),
        }?;
    }
    Ok(Ok(true))
}

fn fetch<'a>(
    connection: &Connection,
    keys: impl Iterator<Item = &'a Key>,
) -> Result<Vec<Option<Row>>, Failure> {
    let mut select =
        connection.prepare(&format!("SELECT {COLUMNS} FROM adcp_rows WHERE {AT_KEY}"))?;
    let row = |key: &Key| {
        let mut found = select.query_and_then([&key.table, &key.partition, &key.name], checked)?;
        Ok(found.next().transpose()?.map(|(_, row)| row))
    };
    keys.map(row).collect()
}

fn select(
    connection: &Connection,
    condition: &str,
    parameters: impl Params,
) -> Result<Vec<(Key, Row)>, Failure> {
    let mut select = connection.prepare(&format!(
        "SELECT {COLUMNS} FROM adcp_rows WHERE {condition}"
    ))?;
    select.query_and_then(parameters, checked)?.collect()
}

/// SQLite itself does not notice when the bytes of a value change.
fn checked(found: &rusqlite::Row) -> Result<(Key, Row), Failure> {
    let text = |index: usize| found.get::<_, String>(index);
    let key = Key::new(text(0)?, text(1)?, text(2)?);
    let row = Row {
        value: text(3)?,
        expires_at: found.get(4)?,
        due_at: found.get(5)?,
    };
    if text(6)? != checksum(&key, &row) {
        return Err(StoreError::damaged("a row does not match its checksum").into());
    }
    Ok((key, row))
}

fn checksum(key: &Key, row: &Row) -> String {
    let [expires_at, due_at] = [row.expires_at, row.due_at]
        .map(|time| time.map(|time| time.to_string()).unwrap_or_default());
    digest(&[
        &key.table,
        &key.partition,
        &key.name,
        &row.value,
        &expires_at,
        &due_at,
    ])
}

fn signed(limit: usize) -> i64 {
    i64::try_from(limit).unwrap_or(i64::MAX)
}
