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
        let rows = self.0.store.boxed_fetch(std::slice::from_ref(&key)).await;
        let Ok([row]) = <[_; 1]>::try_from(rows.map_err(|error| self.named(error))?) else {
            return Err(self.named(StoreError::damaged(
                "it did not give one answer for one key",
            )));
        };
        let now = milliseconds(SystemTime::now());
        let live = (row.as_ref()).filter(|row| row.expires_at.is_none_or(|time| now < time));
        let value = live.map(|row| decode(&key, &row.value)).transpose();
        Ok(Slot {
            value: value.map_err(|error| self.named(error))?,
            key,
            stored: row.map(|row| row.value),
            records: self.clone(),
        })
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
            Err(error) => tracing::warn!("expired records were not removed: {}", self.named(error)),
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
