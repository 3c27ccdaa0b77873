//! The SQLite store: its file, its connection and its transactions.

mod accounts;
mod rows;

use std::fmt;
use std::path::{self, Path};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::group::Queue;
use super::{Change, StoreError};

/// "AdCP", which marks the file as ours.
const APPLICATION_ID: i64 = 0x4164_4350;
/// For all the waits of one operation together.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Each step leads to the next version. Never edit one that has been released.
const MIGRATIONS: [&str; 1] = ["CREATE TABLE adcp_accounts (
    partition TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    checksum TEXT NOT NULL,
    PRIMARY KEY (partition, name)
) STRICT"];

/// Keeps records in a SQLite file, which processes on one machine can share. It needs the feature
/// `sqlite`, and runs on Tokio. Clones share a connection, and an operation fails
/// once it has waited ten seconds.
///
/// ```no_run
/// # async fn open() -> Result<(), adcp_agent::accounts::StoreError> {
/// let store = adcp_agent::accounts::SqliteStore::open("accounts.db").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct SqliteStore {
    name: Arc<str>,
    connection: Arc<Mutex<Connection>>,
    /// Whether the tables of `Store` are known to have been made.
    has_rows: Arc<AtomicBool>,
    commits: Queue<Vec<Change>, bool>,
}

impl SqliteStore {
    /// Opens the file at `path`, and checks all of it. A missing or empty file becomes a new store,
    /// and an older one is migrated. The tables of [`Store`](super::Store) wait for its first use.
    ///
    /// # Errors
    ///
    /// The file cannot be opened or written, is damaged, is some other database, or was written by
    /// a newer release. It is then left as it was.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref().to_owned();
        let name = format!("sqlite:{}", path.display());
        let connection = blocking(move || connect(&path)).await;
        Ok(Self {
            connection: Arc::new(Mutex::new(
                connection.map_err(|error| error.in_store(&name))?,
            )),
            name: name.into(),
            has_rows: Arc::default(),
            commits: Queue::default(),
        })
    }

    async fn transact<T: Send + 'static>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, StoreError> {
        let mut turn = self.turn().await;
        let outcome = blocking(move || turn.transact(behavior, work));
        outcome.await.map_err(|error| error.in_store(&self.name))
    }

    async fn turn(&self) -> Turn {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        // The queue is fair, and those ahead have earlier deadlines, so this needs no timer.
        let connection = Arc::clone(&self.connection).lock_owned().await;
        Turn {
            connection,
            deadline,
        }
    }
}

/// One operation's hold on the connection.
struct Turn {
    connection: OwnedMutexGuard<Connection>,
    deadline: Instant,
}

impl Turn {
    fn transact<T>(
        &mut self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        limit_wait(&self.connection, self.deadline)?;
        let transaction = self.connection.transaction_with_behavior(behavior)?;
        // A newer process may have migrated the file since this one opened it.
        if version(&transaction)? != MIGRATIONS.len() {
            return Err(StoreError::damaged("it has been emptied or replaced").into());
        }
        let outcome = work(&transaction)?;
        limit_wait(&transaction, self.deadline)?;
        transaction.commit()?;
        Ok(outcome)
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteStore").field(&self.name).finish()
    }
}

fn connect(path: &Path) -> Result<Connection, Failure> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    // SQLite gives "", ":memory:" and "file:…" meanings of their own, which keep nothing.
    let path = path::absolute(path).map_err(StoreError::unavailable)?;
    if let Ok(file) = path.metadata() {
        // SQLite takes a file of one byte for an empty one, and would overwrite it.
        if file.len() == 1 {
            return Err(StoreError::damaged("the file is not a database").into());
        }
        // Root could write it all the same, against the wish of whoever marked it.
        if file.permissions().readonly() {
            return Err(StoreError::unavailable("the file is read-only").into());
        }
    }
    let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI);
    let mut connection = Connection::open_with_flags(path, flags)?;
    limit_wait(&connection, deadline)?;
    // The default rollback journal keeps the store in one file. With it, only `EXTRA` makes a
    // commit survive a loss of power.
    connection.pragma_update(None, "synchronous", "EXTRA")?;
    // A large transaction would otherwise wait for readers before its commit too.
    connection.pragma_update(None, "cache_spill", false)?;

    limit_wait(&connection, deadline)?;
    let reading = connection.transaction()?;
    let found = version(&reading)?;
    if found == MIGRATIONS.len() {
        verify(&reading)?;
    }
    reading.commit()?;
    limit_wait(&connection, deadline)?;
    if found < MIGRATIONS.len() {
        migrate(&mut connection, deadline)?;
    } else {
        try_writing(&mut connection)?;
    }
    Ok(connection)
}

/// SQLite's limit starts anew with each statement, so set it before each one that takes a lock.
fn limit_wait(connection: &Connection, deadline: Instant) -> Result<(), Failure> {
    Ok(connection.busy_timeout(deadline.saturating_duration_since(Instant::now()))?)
}

/// SQLite opens a file that it can only read, and makes its journal only at the first write. A
/// record would then be lost after the seller had acted, and its key would open a second account.
fn try_writing(connection: &mut Connection) -> Result<(), Failure> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    Ok(transaction.rollback()?)
}

fn migrate(connection: &mut Connection, deadline: Instant) -> Result<(), Failure> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have done it while this one waited for the lock.
    for (step, reached) in MIGRATIONS.iter().zip(1..).skip(version(&transaction)?) {
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", reached)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    verify(&transaction)?;
    limit_wait(&transaction, deadline)?;
    Ok(transaction.commit()?)
}

/// How many migrations the file has had.
fn version(connection: &Connection) -> Result<usize, Failure> {
    let number = |query| connection.query_row(query, [], |row| row.get::<_, i64>(0));
    let known = MIGRATIONS.len();
    let found = usize::try_from(number("PRAGMA user_version")?);
    match (number("PRAGMA application_id")?, found) {
        (0, Ok(0)) if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(0),
        (APPLICATION_ID, Ok(found)) if found > known => {
            Err(StoreError::newer_tables(found, known).into())
        }
        (APPLICATION_ID, Ok(found @ 1..)) => Ok(found),
        _ => Err(StoreError::damaged("it is a SQLite database, but not an account store").into()),
    }
}

/// A record that damage had hidden would read as absent, and its key would open a second account.
fn verify(connection: &Connection) -> Result<(), Failure> {
    let verdict: String =
        connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(StoreError::damaged(verdict).into());
    }
    accounts::verify(connection)
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, StoreError> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome
        .map_err(StoreError::unavailable)?
        .map_err(|Failure(error)| error)
}

/// Lets `?` sort the driver's errors, while keeping the driver out of the public API.
struct Failure(StoreError);

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self(error)
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        let error = match error {
            rusqlite::Error::SqlInputError { error, msg, .. } => {
                rusqlite::Error::SqliteFailure(error, Some(msg))
            }
            other => other,
        };
        Self(match error.sqlite_error_code() {
            // Our statements are fixed, so a plain SQL error means that a table or column has gone.
            None
            | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
                StoreError::damaged(error)
            }
            Some(_) => StoreError::unavailable(error),
        })
    }
}
