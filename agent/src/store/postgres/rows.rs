//! [`Store`] in the table `adcp_rows`.
//!
//! The driver sends a request when its future is first polled, and a join polls in order. So each
//! operation sends all of its statements at once, and waits for one round trip.

use std::collections::{BTreeSet, HashSet};

use futures_util::future::{join4, try_join};
use ring::digest::{SHA256, digest};
use tokio_postgres::Client;
use tokio_postgres::types::{FromSql, ToSql, Type};

use super::layout::Layout;
use super::{Failure, PostgresStore, TIMEOUT};
use crate::store::{Change, Key, Row, Store, StoreError};

const LAYOUT: Layout = Layout {
    table: "adcp_rows",
    migrations: &[r#"
    CREATE TABLE adcp_rows_version (version integer NOT NULL);
    INSERT INTO adcp_rows_version VALUES (0);
    CREATE TABLE adcp_rows (
        table_name text COLLATE "C" NOT NULL,
        partition text COLLATE "C" NOT NULL,
        name text COLLATE "C" NOT NULL,
        value text NOT NULL,
        expires_at bigint,
        due_at bigint,
        PRIMARY KEY (table_name, partition, name)
    );
    CREATE INDEX adcp_rows_expiry ON adcp_rows (expires_at) WHERE expires_at IS NOT NULL;
    CREATE INDEX adcp_rows_due ON adcp_rows (table_name, due_at) WHERE due_at IS NOT NULL"#],
};

/// "AdCR", which keeps the locks on rows apart from those on accounts.
const LOCK_CLASS: i32 = 0x4164_4352;

/// The limit keeps the planner from joining by a scan of the whole table.
const FETCH: &str = "
    SELECT value, expires_at, due_at
    FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (table_name, partition, name, place)
    LEFT JOIN LATERAL (
        SELECT value, expires_at, due_at FROM adcp_rows
        WHERE (table_name, partition, name) = (asked.table_name, asked.partition, asked.name) LIMIT 1
    ) AS found ON true
    ORDER BY place";

const PAGE: &str = "
    SELECT value, expires_at, due_at, table_name, partition, name FROM adcp_rows
    WHERE table_name = $1 AND partition = $2 AND name > $3 ORDER BY name LIMIT $4";

const DUE: &str = "
    SELECT value, expires_at, due_at, table_name, partition, name FROM adcp_rows
    WHERE table_name = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3";

// The statements that write are committed before the client has seen the version, so they test it
// themselves. Each gives a row if it succeeds.
const CREATE: &str = "
    INSERT INTO adcp_rows (table_name, partition, name, value, expires_at, due_at)
    SELECT $1, $2, $3, $5, $6, $7 WHERE ARRAY(SELECT version FROM adcp_rows_version) = '{1}'
    ON CONFLICT DO NOTHING RETURNING 1";

const REPLACE: &str = "
    UPDATE adcp_rows SET value = $5, expires_at = $6, due_at = $7
    WHERE (table_name, partition, name, value) = ($1, $2, $3, $4)
    AND ARRAY(SELECT version FROM adcp_rows_version) = '{1}' RETURNING 1";

const REMOVE: &str = "
    DELETE FROM adcp_rows WHERE (table_name, partition, name, value) = ($1, $2, $3, $4)
    AND ARRAY(SELECT version FROM adcp_rows_version) = '{1}' RETURNING 1";

/// As many of `CREATE` and `REPLACE`, which gives the keys of those that succeed.
const PUT_EACH: &str = "
    WITH changes AS (
        SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7)
        AS change (table_name, partition, name, expected, value, expires_at, due_at)
        WHERE ARRAY(SELECT version FROM adcp_rows_version) = '{1}'
    )
    INSERT INTO adcp_rows (table_name, partition, name, value, expires_at, due_at)
    SELECT table_name, partition, name, value, expires_at, due_at FROM changes
    WHERE expected IS NOT DISTINCT FROM (
        SELECT value FROM adcp_rows
        WHERE (table_name, partition, name) = (changes.table_name, changes.partition, changes.name)
    )
    ON CONFLICT (table_name, partition, name) DO UPDATE
    SET value = excluded.value, expires_at = excluded.expires_at, due_at = excluded.due_at
    RETURNING table_name, partition, name";

/// It could do the work of the first three, but the server takes several times as long to plan it.
const CHANGE_ALL: &str = "
    WITH changes AS (
        SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7)
        AS change (table_name, partition, name, expected, value, expires_at, due_at)
    ), verdict AS (
        SELECT ARRAY(SELECT version FROM adcp_rows_version) = '{1}' AND NOT EXISTS (
            SELECT FROM changes WHERE expected IS DISTINCT FROM (
                SELECT value FROM adcp_rows
                WHERE (table_name, partition, name)
                    = (changes.table_name, changes.partition, changes.name)
            )
        ) AS holds
    ), removed AS (
        DELETE FROM adcp_rows
        WHERE (SELECT holds FROM verdict) AND (table_name, partition, name) IN (
            SELECT table_name, partition, name FROM changes WHERE value IS NULL
        )
    ), written AS (
        INSERT INTO adcp_rows (table_name, partition, name, value, expires_at, due_at)
        SELECT table_name, partition, name, value, expires_at, due_at FROM changes
        WHERE (SELECT holds FROM verdict) AND value IS NOT NULL
        ON CONFLICT (table_name, partition, name) DO UPDATE
        SET value = excluded.value, expires_at = excluded.expires_at, due_at = excluded.due_at
    )
    SELECT FROM verdict WHERE holds";

/// It never waits for a row, so it cannot deadlock with a commit.
const PURGE: &str = "
    DELETE FROM adcp_rows WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM adcp_rows WHERE expires_at <= $1
        ORDER BY expires_at LIMIT $2 FOR UPDATE SKIP LOCKED
    ))
    AND ARRAY(SELECT version FROM adcp_rows_version) = '{1}' RETURNING 1";

type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

impl Store for PostgresStore {
    fn label(&self) -> String {
        self.name.to_string()
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        let rows = self.fetch_in_group(keys).await;
        rows.map_err(|error| error.in_rows_of(&self.name))
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        let verdict = match changes {
            [change] => self.change_in_group(change).await,
            _ => self.change_all(changes).await,
        };
        verdict.map_err(|error| error.in_rows_of(&self.name))
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let parameters: Parameters = &[
            (&after.table, Type::TEXT),
            (&after.partition, Type::TEXT),
            (&after.name, Type::TEXT),
            (&limit, Type::INT8),
        ];
        self.select(PAGE, parameters, keyed_row).await
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let parameters: Parameters = &[
            (&table, Type::TEXT),
            (&by, Type::INT8),
            (&limit, Type::INT8),
        ];
        self.select(DUE, parameters, keyed_row).await
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        let most = i64::try_from(limit).unwrap_or(i64::MAX);
        let parameters: Parameters = &[(&by, Type::INT8), (&most, Type::INT8)];
        Ok(self.write(&BTreeSet::new(), PURGE, parameters).await?.len())
    }
}

impl PostgresStore {
    pub(super) async fn fetch_alone(
        &self,
        keys: impl Iterator<Item = &Key>,
    ) -> Result<Vec<Option<Row>>, StoreError> {
        let [tables, partitions, names] = key_columns(keys);
        let parameters: Parameters = &[
            (&tables, Type::TEXT_ARRAY),
            (&partitions, Type::TEXT_ARRAY),
            (&names, Type::TEXT_ARRAY),
        ];
        let row_if_any = |found: &tokio_postgres::Row| {
            column::<Option<&str>>(found, 0)?
                .map(|_| row(found))
                .transpose()
        };
        self.select(FETCH, parameters, row_if_any).await
    }

    pub(super) async fn change_one(&self, change: &Change) -> Result<bool, StoreError> {
        let (key, row) = (&change.key, change.replacement.as_ref());
        let statement = match (&change.expected, row) {
            (None, Some(_)) => CREATE,
            (Some(_), Some(_)) => REPLACE,
            (Some(_), None) => REMOVE,
            (None, None) => return self.change_all(std::slice::from_ref(change)).await,
        };
        let parameters: Parameters = &[
            (&key.table, Type::TEXT),
            (&key.partition, Type::TEXT),
            (&key.name, Type::TEXT),
            (&change.expected, Type::TEXT),
            (&row.map(|row| &row.value), Type::TEXT),
            (&row.and_then(|row| row.expires_at), Type::INT8),
            (&row.and_then(|row| row.due_at), Type::INT8),
        ];
        let locks = [lock(key)].into();
        Ok(self.write(&locks, statement, parameters).await?.len() == 1)
    }

    async fn change_all(&self, changes: &[Change]) -> Result<bool, StoreError> {
        let changes = Vec::from_iter(changes);
        Ok(self.write_columns(CHANGE_ALL, &changes).await?.len() == 1)
    }

    /// Gives a verdict on each change. Each has a replacement, and a key of its own.
    pub(super) async fn put_each(&self, changes: &[&Change]) -> Result<Vec<bool>, StoreError> {
        if let [change] = changes {
            return Ok(vec![self.change_one(change).await?]);
        }
        let written = self.write_columns(PUT_EACH, changes).await?;
        let written: Result<HashSet<_>, _> = written.iter().map(|row| key_at(row, 0)).collect();
        let written = written.map_err(|Failure(error)| error)?;
        Ok(Vec::from_iter(
            changes.iter().map(|it| written.contains(&it.key)),
        ))
    }

    /// Commits a statement that takes the changes as seven arrays.
    async fn write_columns(
        &self,
        statement: &str,
        changes: &[&Change],
    ) -> Result<Vec<tokio_postgres::Row>, StoreError> {
        let keys = changes.iter().map(|change| &change.key);
        let [tables, partitions, names] = key_columns(keys.clone());
        let expected: Vec<_> = changes.iter().map(|change| &change.expected).collect();
        let rows = changes.iter().map(|change| change.replacement.as_ref());
        let values: Vec<_> = rows.clone().map(|row| Some(&row?.value)).collect();
        let expiries: Vec<_> = rows.clone().map(|row| row?.expires_at).collect();
        let due_times: Vec<_> = rows.map(|row| row?.due_at).collect();
        let parameters: Parameters = &[
            (&tables, Type::TEXT_ARRAY),
            (&partitions, Type::TEXT_ARRAY),
            (&names, Type::TEXT_ARRAY),
            (&expected, Type::TEXT_ARRAY),
            (&values, Type::TEXT_ARRAY),
            (&expiries, Type::INT8_ARRAY),
            (&due_times, Type::INT8_ARRAY),
        ];
        let locks = keys.map(lock).collect();
        self.write(&locks, statement, parameters).await
    }

    async fn select<T>(
        &self,
        statement: &str,
        parameters: Parameters<'_>,
        read: fn(&tokio_postgres::Row) -> Result<T, Failure>,
    ) -> Result<Vec<T>, StoreError> {
        let outcome = self.with_client(async |client| {
            self.make_tables(client).await?;
            let found = async { Ok(client.query_typed(statement, parameters).await) };
            // A newer replica may have migrated the tables, which would explain any other error.
            let (_, found) = try_join(LAYOUT.version(client), found).await?;
            found?.iter().map(read).collect()
        });
        outcome.await.map_err(|error| error.in_rows_of(&self.name))
    }

    /// Commits a statement, and gives its rows. The commit is sent along with it, so a
    /// future that is dropped leaves no transaction open.
    async fn write(
        &self,
        locks: &BTreeSet<u8>,
        statement: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<tokio_postgres::Row>, StoreError> {
        let begin = begin(locks);
        let outcome = self.with_client(async |client| {
            self.make_tables(client).await?;
            let (begun, version, rows, committed) = join4(
                client.batch_execute(&begin),
                LAYOUT.version(client),
                client.query_typed(statement, parameters),
                client.batch_execute("COMMIT"),
            )
            .await;
            // The first error is the cause of those after it.
            begun?;
            version?;
            let rows = rows?;
            committed?;
            Ok(rows)
        });
        outcome.await.map_err(|error| error.in_rows_of(&self.name))
    }

    /// This waits for the first use, since a role that keeps only accounts may not create tables.
    async fn make_tables(&self, client: &mut Client) -> Result<(), Failure> {
        let make = async { Ok::<_, Failure>(LAYOUT.migrate(client).await?.commit().await?) };
        self.has_rows.get_or_try_init(|| make).await.copied()
    }
}

/// Begins a transaction, and takes the locks in ascending order, so that no two can deadlock.
fn begin(locks: &BTreeSet<u8>) -> String {
    let limit = TIMEOUT.as_millis();
    // At a stricter level, reads would see the database as it was before the wait for the locks.
    // The time limits end a transaction whose client has frozen or given up.
    let settings = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {limit}; \
         SET LOCAL idle_in_transaction_session_timeout = {limit}"
    );
    let locks = Vec::from_iter(locks.iter().map(u8::to_string)).join(",");
    format!(
        "{settings}; SELECT count(pg_advisory_xact_lock({LOCK_CLASS}, lock)) \
         FROM unnest('{{{locks}}}'::integer[]) AS lock"
    )
}

/// The advisory lock that guards a key. Row locks would not cover absent rows, and a lock for each
/// key could fill the server's table of locks. All replicas must agree, so never change this.
fn lock(key: &Key) -> u8 {
    let text = [&*key.table, &key.partition, &key.name].join("\n");
    let hash = digest(&SHA256, text.as_bytes());
    hash.as_ref().first().copied().unwrap_or_default()
}

fn key_columns<'a>(keys: impl Iterator<Item = &'a Key>) -> [Vec<&'a String>; 3] {
    let parts = keys.map(|key| (&key.table, &key.partition, &key.name));
    parts.collect::<(Vec<_>, Vec<_>, Vec<_>)>().into()
}

fn keyed_row(found: &tokio_postgres::Row) -> Result<(Key, Row), Failure> {
    Ok((key_at(found, 3)?, row(found)?))
}

fn key_at(found: &tokio_postgres::Row, first: usize) -> Result<Key, Failure> {
    let text = |offset| column::<&str>(found, first + offset);
    Ok(Key::new(text(0)?, text(1)?, text(2)?))
}

fn row(found: &tokio_postgres::Row) -> Result<Row, Failure> {
    Ok(Row {
        value: column(found, 0)?,
        expires_at: column(found, 1)?,
        due_at: column(found, 2)?,
    })
}

fn column<'a, T: FromSql<'a>>(found: &'a tokio_postgres::Row, index: usize) -> Result<T, Failure> {
    let mistyped = |_| StoreError::damaged("a column of adcp_rows has another type").into();
    found.try_get(index).map_err(mistyped)
}
