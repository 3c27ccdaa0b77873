//! The PostgreSQL store.

use std::collections::HashMap;
use std::error::Error as _;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Object, Pool, PoolError};
use futures_util::future::try_join;
use tokio::time::{Instant, timeout_at};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, GenericClient, IsolationLevel, Transaction};

use super::{AccountStore, StoreError, Swap, postgres_pool};

const TIMEOUT: Duration = Duration::from_secs(10);
/// "AdCP", which keeps our advisory locks apart from the application's.
const LOCK_CLASS: i32 = 0x4164_4350;

/// Each step leads to the next version. Never edit one that has been released.
const MIGRATIONS: [&str; 1] = [r#"
    CREATE TABLE adcp_accounts_version (version integer NOT NULL);
    INSERT INTO adcp_accounts_version VALUES (0);
    CREATE TABLE adcp_accounts (
        partition text COLLATE "C" NOT NULL,
        name text COLLATE "C" NOT NULL,
        value text NOT NULL,
        PRIMARY KEY (partition, name)
    )"#];

/// Keeps records in PostgreSQL, for a buyer with many replicas. It needs the feature `postgres`,
/// and runs on Tokio. Clones share a pool of up to four connections, and an operation fails after
/// ten seconds.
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
}

impl PostgresStore {
    /// Connects, and creates or migrates the tables `adcp_accounts` and `adcp_accounts_version`.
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
        let (pool, name) = postgres_pool::open(url)?;
        let store = Self {
            name: name.into(),
            pool,
        };
        store.with_client(migrate).await?;
        Ok(store)
    }

    async fn with_client<T>(
        &self,
        work: impl AsyncFnOnce(&mut Client) -> Result<T, Failure>,
    ) -> Result<T, StoreError> {
        let deadline = Instant::now() + TIMEOUT;
        let late = || StoreError::unavailable(format!("it did not answer within {TIMEOUT:?}"));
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

impl AccountStore for PostgresStore {
    fn name(&self) -> String {
        self.name.to_string()
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        self.with_client(async |client| values(client, partition, names).await)
            .await
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.with_client(async |client| entries(client, partition, None).await)
            .await
    }

    async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
        self.with_client(async |client| swap(client, partition, swaps).await)
            .await
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(&self.name).finish()
    }
}

async fn migrate(client: &mut Client) -> Result<(), Failure> {
    let transaction = begin_alone(client, "migration").await?;
    let tables = "SELECT to_regclass('adcp_accounts') IS NOT NULL \
                  OR to_regclass('adcp_accounts_version') IS NOT NULL";
    let mut found = 0;
    if transaction.query_typed_one(tables, &[]).await?.try_get(0)? {
        found = version(&transaction).await?;
    }
    for (step, reached) in MIGRATIONS.iter().zip(1_i32..).skip(found) {
        transaction.batch_execute(step).await?;
        let advance = "UPDATE adcp_accounts_version SET version = $1";
        transaction
            .query_typed(advance, &[(&reached, Type::INT4)])
            .await?;
    }
    // This finds a missing table or column now, and not on the first call.
    values(&transaction, "", &[]).await?;
    // Likewise a standby or a missing privilege, which would lose a record after the seller acted.
    write(&transaction, "", &[]).await?;
    Ok(transaction.commit().await?)
}

async fn swap(client: &mut Client, partition: &str, swaps: &[Swap]) -> Result<bool, Failure> {
    let transaction = begin_alone(client, partition).await?;
    let names: Vec<_> = swaps.iter().map(|swap| swap.name.clone()).collect();
    let current = values(&transaction, partition, &names).await?;
    if !current.iter().eq(swaps.iter().map(|swap| &swap.expected)) {
        transaction.rollback().await?;
        return Ok(false);
    }
    write(&transaction, partition, swaps).await?;
    transaction.commit().await?;
    Ok(true)
}

async fn write(
    transaction: &Transaction<'_>,
    partition: &str,
    swaps: &[Swap],
) -> Result<(), Failure> {
    let changes = swaps
        .iter()
        .filter(|swap| swap.replacement != swap.expected);
    let (names, values): (Vec<_>, Vec<_>) =
        changes.map(|swap| (&swap.name, &swap.replacement)).unzip();
    let write = "
        WITH changes AS (SELECT * FROM unnest($2, $3) AS change (name, value)),
        deletions AS (
            DELETE FROM adcp_accounts
            WHERE partition = $1 AND name IN (SELECT name FROM changes WHERE value IS NULL)
        )
        INSERT INTO adcp_accounts (partition, name, value)
        SELECT $1, name, value FROM changes WHERE value IS NOT NULL
        ON CONFLICT (partition, name) DO UPDATE SET value = excluded.value";
    transaction
        .query_typed(
            write,
            &[
                (&partition, Type::TEXT),
                (&names, Type::TEXT_ARRAY),
                (&values, Type::TEXT_ARRAY),
            ],
        )
        .await?;
    Ok(())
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

async fn values(
    client: &(impl GenericClient + Sync),
    partition: &str,
    names: &[String],
) -> Result<Vec<Option<String>>, Failure> {
    let found: HashMap<_, _> = entries(client, partition, Some(names))
        .await?
        .into_iter()
        .collect();
    Ok(names.iter().map(|name| found.get(name).cloned()).collect())
}

/// Those of a partition's entries that have one of `names`, or all of them.
async fn entries(
    client: &(impl GenericClient + Sync),
    partition: &str,
    names: Option<&[String]>,
) -> Result<Vec<(String, String)>, Failure> {
    let select = "SELECT name, value FROM adcp_accounts \
                  WHERE partition = $1 AND ($2 IS NULL OR name = ANY ($2))";
    let rows = async {
        let parameters = [
            (&partition as _, Type::TEXT),
            (&names as _, Type::TEXT_ARRAY),
        ];
        Ok(client.query_typed(select, &parameters).await?)
    };
    // A newer replica may have migrated the tables since this one connected.
    let (_, rows) = try_join(version(client), rows).await?;
    let entry = |row: tokio_postgres::Row| Some((row.try_get(0).ok()?, row.try_get(1).ok()?));
    let entries: Option<_> = rows.into_iter().map(entry).collect();
    Ok(entries.ok_or_else(|| StoreError::damaged("an entry is not text"))?)
}

/// How many migrations the tables have had.
async fn version(client: &(impl GenericClient + Sync)) -> Result<usize, Failure> {
    let rows = client
        .query_typed("SELECT version FROM adcp_accounts_version", &[])
        .await?;
    let found = match &rows[..] {
        [row] => row
            .try_get::<_, i32>(0)
            .ok()
            .and_then(|found| usize::try_from(found).ok()),
        _ => None,
    };
    let known = MIGRATIONS.len();
    match found {
        Some(found) if found > known => Err(StoreError::newer_format(format!(
            "its tables have version {found}, and this release reads up to {known}"
        ))
        .into()),
        Some(found @ 1..) => Ok(found),
        _ => Err(StoreError::damaged("adcp_accounts_version does not hold one version").into()),
    }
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
