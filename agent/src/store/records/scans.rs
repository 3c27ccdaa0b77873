//! Records by partition and by due time.

use std::sync::{PoisonError, Weak};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Records, Slot, decode, milliseconds};
use crate::store::{Change, Key, Row, StoreError};

#[cfg_attr(not(feature = "client"), allow(dead_code))]
pub(super) struct Watcher {
    table: &'static str,
    wake: Weak<dyn Fn() + Send + Sync>,
}

impl Records {
    /// The slot of a record that is taken to be absent. If it is not, its changes do not commit.
    pub fn vacant<T>(&self, key: Key) -> Slot<T> {
        Slot {
            value: None,
            key,
            stored: None,
            records: self.clone(),
        }
    }

    /// As [`Store::page`](crate::store::Store::page). An expired record has a slot with no value.
    pub async fn page<T: DeserializeOwned>(
        &self,
        after: &Key,
        limit: usize,
    ) -> Result<Vec<Slot<T>>, StoreError> {
        let rows = self.0.store.boxed_page(after, limit).await;
        let rows = rows.map_err(|error| self.named(error))?;
        (rows.into_iter().map(|(key, row)| self.slot_of(key, row))).collect()
    }

    /// The records of `table` that are due by `by`, earliest first. One that has expired or cannot
    /// be read has no value, and comes with its row, so that it can be moved out of the way.
    #[expect(clippy::result_large_err, reason = "a slot is as large")]
    pub async fn due<T: DeserializeOwned>(
        &self,
        table: &str,
        by: SystemTime,
        limit: usize,
    ) -> Result<Vec<Result<Slot<T>, (Key, Row)>>, StoreError> {
        let rows = self.0.store.boxed_due(table, milliseconds(by), limit).await;
        let read = |(key, row): (Key, Row)| match self.slot_of(key.clone(), row.clone()) {
            Ok(slot) if slot.value.is_some() => Ok(slot),
            Ok(_) => Err((key, row)),
            Err(error) => {
                tracing::warn!(target: "adcp::store", "a record that is due was passed over: {error}");
                Err((key, row))
            }
        };
        let rows = rows.map_err(|error| self.named(error))?;
        Ok(rows.into_iter().map(read).collect())
    }

    /// Calls `wake`, for as long as it lives, when a commit through these records makes one of
    /// `table` due at once. It must not block.
    #[cfg(feature = "client")]
    pub fn watch(&self, table: &'static str, wake: &std::sync::Arc<dyn Fn() + Send + Sync>) {
        let mut watchers = (self.0.watchers.write()).unwrap_or_else(PoisonError::into_inner);
        watchers.retain(|watcher| watcher.wake.strong_count() > 0);
        let wake = std::sync::Arc::downgrade(wake);
        watchers.push(Watcher { table, wake });
    }

    pub(super) fn wake_watchers(&self, changes: &[Change]) {
        let watchers = (self.0.watchers.read()).unwrap_or_else(PoisonError::into_inner);
        for Watcher { table, wake } in watchers.iter() {
            let mut times = (changes.iter().filter(|change| change.key.table == *table))
                .filter_map(|change| change.replacement.as_ref()?.due_at);
            if times.any(|time| time <= milliseconds(SystemTime::now()))
                && let Some(wake) = wake.upgrade()
            {
                wake();
            }
        }
    }

    pub(super) fn slot_of<T: DeserializeOwned>(
        &self,
        key: Key,
        row: Row,
    ) -> Result<Slot<T>, StoreError> {
        let now = milliseconds(SystemTime::now());
        let is_live = row.expires_at.is_none_or(|time| now < time);
        let value = is_live.then(|| decode(&key, &row.value)).transpose();
        Ok(Slot {
            value: value.map_err(|error| self.named(error))?,
            key,
            stored: Some(row.value),
            records: self.clone(),
        })
    }
}

impl<T> Slot<T> {
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// As [`Self::put`], for a record that [`Records::due`] gives from `due_at` on.
    pub fn put_due(
        &self,
        value: &T,
        expires_at: SystemTime,
        due_at: SystemTime,
    ) -> Result<Change, StoreError>
    where
        T: Serialize,
    {
        let mut change = self.put(value, expires_at)?;
        change.replacement = (change.replacement).map(|row| row.with_due_at(milliseconds(due_at)));
        Ok(change)
    }

    /// The slot as it is once `change` has committed, which saves loading it again.
    pub fn after(self, change: Change, value: T) -> Self {
        Self {
            value: Some(value),
            stored: change.replacement.map(|row| row.value),
            ..self
        }
    }
}
