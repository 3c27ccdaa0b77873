//! The promises of [`Store`].

mod commits;
mod races;
mod scans;

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use uuid::Uuid;

use super::{Checked, StoreFault, require};
use crate::store::{Change, Key, Row, Store, StoreError};

/// Tests a store against the promises of [`Store`]. The built-in stores pass it.
///
/// `store` and `twin` are two handles on the same data. Open them separately, as two processes
/// would, so that a cache or a lock inside one of them cannot hide a fault. The test works in
/// tables of its own, empties them afterwards, and purges only what expired in the first minute of
/// 1970. Nothing else may purge the store meanwhile. It cannot see whether a write would survive a
/// loss of power.
///
/// ```
/// use adcp_agent::store::{MemoryStore, verify_store};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let store = MemoryStore::new();
/// verify_store(&store, &store.clone()).await.unwrap();
/// # });
/// ```
///
/// # Errors
///
/// The store broke a promise, or gave an error.
pub async fn verify_store<S: Store>(store: &S, twin: &S) -> Result<(), StoreFault> {
    let bench = Bench {
        store,
        twin,
        prefix: format!("check_{}_", Uuid::new_v4().simple()),
        used: Mutex::default(),
    };
    let outcome = async {
        bench.changes_one_row().await?;
        bench.keeps_keys_apart().await?;
        bench.commits_all_or_nothing().await?;
        bench.keeps_values_exactly().await?;
        bench.keeps_times_exactly().await?;
        bench.takes_a_large_batch().await?;
        bench.gives_pages().await?;
        bench.gives_what_is_due().await?;
        bench.purges_what_has_expired().await?;
        bench.lets_one_racer_win().await?;
        bench.lets_one_racer_win_one_row().await?;
        bench.guards_absent_rows().await?;
        bench.fetches_as_of_one_moment().await?;
        bench.spares_a_renewed_row().await
    };
    let outcome = outcome.await;
    outcome.and(bench.empty().await)
}

struct Bench<'a, S> {
    store: &'a S,
    twin: &'a S,
    /// What the names of this run's tables start with.
    prefix: String,
    /// Every key that may have a row. A broken store could not be trusted to list them.
    used: Mutex<BTreeSet<Key>>,
}

impl<S: Store> Bench<'_, S> {
    fn key(&self, table: &str, partition: &str, name: &str) -> Key {
        Key::new(format!("{}{table}", self.prefix), partition, name)
    }

    fn used(&self) -> MutexGuard<'_, BTreeSet<Key>> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn commit_at(&self, handle: &S, changes: &[Change]) -> Result<bool, StoreError> {
        (self.used()).extend(changes.iter().map(|change| change.key.clone()));
        (handle.commit(changes).await).map_err(|error| error.in_rows_of(&handle.label()))
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        self.commit_at(self.store, changes).await
    }

    async fn create(&self, rows: &[(Key, Row)]) -> Checked {
        let creation = |(key, row): &(Key, Row)| Change::new(key.clone(), None, Some(row.clone()));
        let changes: Vec<_> = rows.iter().map(creation).collect();
        require(self.commit(&changes).await?, "a commit creates rows")
    }

    /// Reads go to the twin, which must see what the store has written.
    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        self.twin
            .fetch(keys)
            .await
            .map_err(|error| self.named(error))
    }

    async fn row(&self, key: &Key) -> Result<Option<Row>, StoreError> {
        Ok(self.fetch(std::slice::from_ref(key)).await?.pop().flatten())
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.twin
            .page(after, limit)
            .await
            .map_err(|error| self.named(error))
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        let table = self.key(table, "", "").table;
        self.twin
            .due(&table, by, limit)
            .await
            .map_err(|error| self.named(error))
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        self.twin
            .purge(by, limit)
            .await
            .map_err(|error| self.named(error))
    }

    fn named(&self, error: StoreError) -> StoreError {
        error.in_rows_of(&self.twin.label())
    }

    async fn empty(&self) -> Checked {
        let keys: Vec<_> = self.used().iter().cloned().collect();
        let removals = (keys.iter().zip(self.fetch(&keys).await?))
            .filter_map(|(key, row)| Some(change(key, Some(&row?.value), None)));
        let removals: Vec<_> = removals.collect();
        self.commit(&removals).await?;
        let is_empty = self.fetch(&keys).await?.iter().all(Option::is_none);
        self.used().clear();
        require(is_empty, "every row can be removed")
    }
}

fn change(key: &Key, expected: Option<&str>, replacement: Option<&str>) -> Change {
    Change::new(
        key.clone(),
        expected.map(str::to_owned),
        replacement.map(Row::new),
    )
}
