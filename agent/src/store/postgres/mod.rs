//! The PostgreSQL store: its connections, its time limit and its errors.

mod accounts;
mod groups;
mod layout;
mod pool;
mod rows;

use std::error::Error as _;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Object, Pool, PoolError};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, IsolationLevel, Transaction};

use self::groups::Groups;
use super::StoreError;

const TIMEOUT: Duration = Duration::from_secs(10);
/// More than a server takes. The pool makes room for as many as it may open.
const MOST_CONNECTIONS: usize = 1 << 18;
/// "AdCP", which keeps our advisory locks apart from the application's.
const LOCK_CLASS: i32 = 0x4164_4350;

/// Keeps records in PostgreSQL, for an agent with many replicas. It needs the feature `postgres`,
/// and runs on Tokio. Clones share a pool of connections, and an operation fails after ten seconds.
///
/// ```no_run
/// # async fn open() -> Result<(), adcp_agent::accounts::StoreError> {
/// let url = "postgres://buyer:secret@db.example/adcp?sslmode=verify-full";
/// let store = adcp_agent::accounts::PostgresStore::connect(url).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct PostgresStore {
    name: Arc<str>,
    pool: Pool,
    /// Set once the tables of `Store` are known to have been made.
    has_rows: Arc<OnceCell<()>>,
    groups: Groups,
}

impl PostgresStore {
    /// Connects, and creates or migrates the tables `adcp_accounts` and `adcp_accounts_version`.
    /// Those of [`Store`](super::Store) wait for its first use.
    ///
    /// With `sslmode=require`, `verify-ca` or `verify-full`, the server's certificate and name are
    /// verified, against the system's roots or the file in `sslrootcert`. The default, `prefer`,
    /// uses TLS if the server offers it, and verifies nothing. `allow` first tries without TLS.
    ///
    /// # Errors
    ///
    /// The URL is malformed, the server cannot be reached, or the tables cannot be written, are
    /// damaged or were written by a newer release. They are then left as they were.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let (pool, name) = pool::open(url)?;
        let store = Self {
            name: name.into(),
            pool,
            has_rows: Arc::default(),
            groups: Groups::default(),
        };
        store.with_client(accounts::migrate).await?;
        Ok(store)
    }

    /// Lets this store and its clones open up to `count` connections, and not four. Small reads
    /// and one-row commits share four, so more help with tasks and webhooks. Zero counts as one.
    #[must_use]
    pub fn max_connections(self, count: usize) -> Self {
        self.pool.resize(count.clamp(1, MOST_CONNECTIONS));
        self
    }

    async fn with_client<T>(
        &self,
        work: impl AsyncFnOnce(&mut Client) -> Result<T, Failure>,
    ) -> Result<T, StoreError> {
        let deadline = Instant::now() + TIMEOUT;
        let outcome = async {
            let mut client = timeout_at(deadline, self.pool.get())
                .await
                .map_err(|_| late())??;
            let outcome = timeout_at(deadline, work(&mut client)).await;
            outcome.unwrap_or_else(|_| {
                // Closing the connection ends its transaction, and keeps it from the next caller.
                drop(Object::take(client));
                Err(late().into())
            })
        };
        outcome
            .await
            .map_err(|Failure(error)| error.in_store(&self.name))
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(&self.name).finish()
    }
}

fn late() -> StoreError {
    StoreError::unavailable(format!("it did not answer within {TIMEOUT:?}"))
}

/// Begins a transaction once no other holds `subject`. Row locks would not cover absent entries.
async fn begin_alone<'a>(
    client: &'a mut Client,
    subject: &str,
) -> Result<Transaction<'a>, Failure> {
    // At a stricter level, reads would see the database as it was before the wait for the lock.
    let builder = client
        .build_transaction()
        .isolation_level(IsolationLevel::ReadCommitted);
    let transaction = builder.start().await?;
    // The time limit frees the lock if this replica freezes while it holds it.
    let lock = "SELECT set_config('idle_in_transaction_session_timeout', $1, true), \
                pg_advisory_xact_lock($2, hashtext($3))";
    let limit = TIMEOUT.as_millis().to_string();
    transaction
        .query_typed(
            lock,
            &[
                (&limit, Type::TEXT),
                (&LOCK_CLASS, Type::INT4),
                (&subject, Type::TEXT),
            ],
        )
        .await?;
    Ok(transaction)
}

/// Lets `?` sort the driver's errors, while keeping the driver out of the public API.
struct Failure(StoreError);

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self(error)
    }
}

impl From<PoolError> for Failure {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => error.into(),
            other => Self(StoreError::unavailable(other.to_string())),
        }
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        const DAMAGE: [SqlState; 4] = [
            SqlState::UNDEFINED_TABLE,
            SqlState::UNDEFINED_COLUMN,
            SqlState::DATA_CORRUPTED,
            SqlState::INDEX_CORRUPTED,
        ];
        // A server error's detail may quote a row, so only its message is kept.
        let cause = match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().to_owned(),
            (None, Some(source)) => format!("{error}: {source}"),
            (None, None) => error.to_string(),
        };
        Self(match error.code() {
            Some(code) if DAMAGE.contains(code) => StoreError::damaged(cause),
            _ => StoreError::unavailable(cause),
        })
    }
}
