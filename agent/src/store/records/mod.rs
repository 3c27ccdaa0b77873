//! Typed records that expire, over any [`Store`].

mod scans;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Change, Key, Pending, Row, Store, StoreError};

const VERSION: u64 = 1;
/// How many rows are written between two purges.
const PURGE_INTERVAL: usize = 128;
/// How many rows a purge may remove for each one written. More than one, so that a backlog shrinks.
const PURGE_RATIO: usize = 2;

/// A store whose type is erased, and whose errors name it. Clones share it.
#[derive(Clone)]
pub(crate) struct Records(Arc<Shared<dyn Erased>>);

struct Shared<S: ?Sized> {
    /// Rows written since the last purge.
    written: AtomicUsize,
    watchers: RwLock<Vec<scans::Watcher>>,
    store: S,
}

/// A record as it was loaded. Its changes commit only if nobody has written it since.
pub(crate) struct Slot<T> {
    /// `None` if the record is absent or has expired.
    pub value: Option<T>,
    key: Key,
    stored: Option<String>,
    records: Records,
}

#[derive(Serialize, Deserialize)]
struct Envelope<R> {
    version: u64,
    record: R,
}

impl Records {
    pub fn new(store: impl Store) -> Self {
        // The first commit purges, or processes that write little and end would never do so.
        let written = AtomicUsize::new(PURGE_INTERVAL);
        Self(Arc::new(Shared {
            written,
            watchers: RwLock::default(),
            store,
        }))
    }

    pub async fn load<T: DeserializeOwned>(&self, key: Key) -> Result<Slot<T>, StoreError> {
        let mut rows = self.fetch(std::slice::from_ref(&key)).await?;
        self.slot(key, rows.pop().flatten())
    }

    /// The records under several keys, as of one moment.
    pub async fn load_all<T: DeserializeOwned>(
        &self,
        keys: Vec<Key>,
    ) -> Result<Vec<Slot<T>>, StoreError> {
        let rows = self.fetch(&keys).await?;
        (keys.into_iter().zip(rows))
            .map(|(key, row)| self.slot(key, row))
            .collect()
    }

    /// As [`Self::load_all`], for two records of different types.
    pub async fn load_pair<T: DeserializeOwned, U: DeserializeOwned>(
        &self,
        keys: [Key; 2],
    ) -> Result<(Slot<T>, Slot<U>), StoreError> {
        let mut rows = self.fetch(&keys).await?.into_iter();
        let [first, second] = keys;
        let first = self.slot(first, rows.next().flatten())?;
        Ok((first, self.slot(second, rows.next().flatten())?))
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        let rows = self.0.store.boxed_fetch(keys).await;
        let rows = rows.map_err(|error| self.named(error))?;
        if rows.len() != keys.len() {
            let cause = "it did not give one answer for one key";
            return Err(self.named(StoreError::damaged(cause)));
        }
        Ok(rows)
    }

    fn slot<T: DeserializeOwned>(&self, key: Key, row: Option<Row>) -> Result<Slot<T>, StoreError> {
        match row {
            Some(row) => self.slot_of(key, row),
            None => Ok(self.vacant(key)),
        }
    }

    /// Makes all of the changes or none. `false` means that a race was lost, so load again.
    pub async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        let outcome = self.0.store.boxed_commit(changes).await;
        let is_committed = outcome.map_err(|error| self.named(error))?;
        if is_committed {
            self.wake_watchers(changes);
            self.purge_after(changes.len()).await;
        }
        Ok(is_committed)
    }

    /// Writers pay for purging in step with what they write, so no rate of writes outruns it.
    async fn purge_after(&self, count: usize) {
        let Shared { written, store, .. } = &*self.0;
        written.fetch_add(count, Ordering::Relaxed);
        let reset = |written| (written >= PURGE_INTERVAL).then_some(0);
        let Ok(owed) = written.fetch_update(Ordering::Relaxed, Ordering::Relaxed, reset) else {
            return;
        };
        let limit = owed.saturating_mul(PURGE_RATIO);
        match store
            .boxed_purge(milliseconds(SystemTime::now()), limit)
            .await
        {
            // More may be left, so the next commit goes on.
            Ok(removed) if removed >= limit => {
                written.fetch_add(PURGE_INTERVAL, Ordering::Relaxed);
            }
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(target: "adcp::store", "expired records were not removed: {}", self.named(error))
            }
        }
    }

    fn named(&self, error: StoreError) -> StoreError {
        error.in_rows_of(&self.0.store.erased_label())
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Records")
            .field(&self.0.store.erased_label())
            .finish()
    }
}

impl<T> Slot<T> {
    pub fn put(&self, value: &T, expires_at: SystemTime) -> Result<Change, StoreError>
    where
        T: Serialize,
    {
        let envelope = Envelope {
            version: VERSION,
            record: value,
        };
        let mut text = serde_json::to_string(&envelope).map_err(|error| {
            let cause = format!("a record of {} cannot be written: {error}", self.key.table);
            self.records.named(StoreError::unavailable(cause))
        })?;
        // Only values are compared. If the text stayed the same, two callers could both renew one
        // expired record, and each would take it for its own.
        if self.stored.as_ref() == Some(&text) {
            text.push(' ');
        }
        let row = Row::new(text).with_expires_at(milliseconds(expires_at));
        Ok(Change::new(
            self.key.clone(),
            self.stored.clone(),
            Some(row),
        ))
    }

    /// As [`Self::put`], for a record that may have no expiry, and may fall due.
    pub fn put_timed(
        &self,
        value: &T,
        expires_at: Option<SystemTime>,
        due_at: Option<SystemTime>,
    ) -> Result<Change, StoreError>
    where
        T: Serialize,
    {
        let mut change = self.put(value, UNIX_EPOCH)?;
        if let Some(row) = &mut change.replacement {
            (row.expires_at, row.due_at) = (expires_at.map(milliseconds), due_at.map(milliseconds));
        }
        Ok(change)
    }

    pub fn remove(&self) -> Change {
        Change::new(self.key.clone(), self.stored.clone(), None)
    }
}

fn decode<T: DeserializeOwned>(key: &Key, text: &str) -> Result<T, StoreError> {
    // The parser's own complaint may quote the record.
    let damaged = || StoreError::damaged(format!("a record of {} cannot be read", key.table));
    let envelope: Envelope<Option<&RawValue>> =
        serde_json::from_str(text).map_err(|_| damaged())?;
    match envelope.version {
        VERSION => {
            let record = envelope.record.map_or("null", RawValue::get);
            serde_json::from_str(record).map_err(|_| damaged())
        }
        0 => Err(damaged()),
        found => Err(StoreError::newer_format(format!(
            "a record of {} has version {found}, and this release reads up to {VERSION}",
            key.table
        ))),
    }
}

pub(crate) fn milliseconds(time: SystemTime) -> i64 {
    let whole = |span: Duration| i64::try_from(span.as_millis()).unwrap_or(i64::MAX);
    (time.duration_since(UNIX_EPOCH)).map_or_else(|before| -whole(before.duration()), whole)
}

/// The inverse of [`milliseconds`], for times since the Unix epoch.
pub(crate) fn time_of(milliseconds: i64) -> SystemTime {
    let span = Duration::from_millis(milliseconds.try_into().unwrap_or_default());
    UNIX_EPOCH.checked_add(span).unwrap_or(UNIX_EPOCH)
}

trait Erased: Send + Sync {
    fn erased_label(&self) -> String;
    fn boxed_fetch<'a>(&'a self, keys: &'a [Key]) -> Pending<'a, Vec<Option<Row>>>;
    fn boxed_commit<'a>(&'a self, changes: &'a [Change]) -> Pending<'a, bool>;
    fn boxed_page<'a>(&'a self, after: &'a Key, limit: usize) -> Pending<'a, Vec<(Key, Row)>>;
    fn boxed_due<'a>(
        &'a self,
        table: &'a str,
        by: i64,
        limit: usize,
    ) -> Pending<'a, Vec<(Key, Row)>>;
    fn boxed_purge(&self, by: i64, limit: usize) -> Pending<'_, usize>;
}

impl<S: Store> Erased for S {
    fn erased_label(&self) -> String {
        self.label()
    }

    fn boxed_fetch<'a>(&'a self, keys: &'a [Key]) -> Pending<'a, Vec<Option<Row>>> {
        Box::pin(self.fetch(keys))
    }

    fn boxed_commit<'a>(&'a self, changes: &'a [Change]) -> Pending<'a, bool> {
        Box::pin(self.commit(changes))
    }

    fn boxed_page<'a>(&'a self, after: &'a Key, limit: usize) -> Pending<'a, Vec<(Key, Row)>> {
        Box::pin(self.page(after, limit))
    }

    fn boxed_due<'a>(
        &'a self,
        table: &'a str,
        by: i64,
        limit: usize,
    ) -> Pending<'a, Vec<(Key, Row)>> {
        Box::pin(self.due(table, by, limit))
    }

    fn boxed_purge(&self, by: i64, limit: usize) -> Pending<'_, usize> {
        Box::pin(self.purge(by, limit))
    }
}
