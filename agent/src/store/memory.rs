use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::ops::Bound;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{AccountStore, Change, Key, Row, Store, StoreError, Swap};

type Partitions = HashMap<String, HashMap<String, String>>;

/// Keeps records until the process ends. It is a client's default. Clones share their records.
#[derive(Clone, Default)]
pub struct MemoryStore {
    accounts: Arc<Mutex<Partitions>>,
    rows: Arc<Mutex<Rows>>,
}

/// The rows, and an index for each of their times.
#[derive(Default)]
struct Rows {
    by_key: BTreeMap<Key, Row>,
    by_expiry: BTreeSet<(i64, Key)>,
    by_due_time: HashMap<String, BTreeSet<(i64, Key)>>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn partitions(&self) -> MutexGuard<'_, Partitions> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.rows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AccountStore for MemoryStore {
    fn name(&self) -> String {
        "in memory".to_owned()
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        let partitions = self.partitions();
        let value = |name| partitions.get(partition)?.get(name).cloned();
        Ok(names.iter().map(value).collect())
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        let entries = self.partitions().get(partition).cloned();
        Ok(entries.into_iter().flatten().collect())
    }

    async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
        let mut partitions = self.partitions();
        let entries = partitions.entry(partition.to_owned()).or_default();
        let is_as_expected = |swap: &Swap| entries.get(&swap.name) == swap.expected.as_ref();
        if !swaps.iter().all(is_as_expected) {
            return Ok(false);
        }
        for swap in swaps {
            match &swap.replacement {
                Some(value) => entries.insert(swap.name.clone(), value.clone()),
                None => entries.remove(&swap.name),
            };
        }
        Ok(true)
    }
}

impl Store for MemoryStore {
    fn label(&self) -> String {
        self.name()
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        let rows = self.rows();
        Ok(keys
            .iter()
            .map(|key| rows.by_key.get(key).cloned())
            .collect())
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        let mut rows = self.rows();
        let is_as_expected = |change: &Change| {
            rows.by_key.get(&change.key).map(|row| &row.value) == change.expected.as_ref()
        };
        if !changes.iter().all(is_as_expected) {
            return Ok(false);
        }
        for change in changes {
            rows.remove(&change.key);
            if let Some(row) = &change.replacement {
                rows.insert(&change.key, row);
            }
        }
        Ok(true)
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        let rows = self.rows();
        let page = (rows
            .by_key
            .range((Bound::Excluded(after), Bound::Unbounded)))
        .take_while(|(key, _)| key.table == after.table && key.partition == after.partition)
        .take(limit);
        Ok(page.map(|(key, row)| (key.clone(), row.clone())).collect())
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        let rows = self.rows();
        let index = rows.by_due_time.get(table).into_iter();
        let keys = index.flat_map(|index| earliest(index, by, limit));
        Ok(keys
            .filter_map(|key| Some((key.clone(), rows.by_key.get(key)?.clone())))
            .collect())
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        let mut rows = self.rows();
        let expired: Vec<_> = earliest(&rows.by_expiry, by, limit).cloned().collect();
        for key in &expired {
            rows.remove(key);
        }
        Ok(expired.len())
    }
}

impl Rows {
    fn insert(&mut self, key: &Key, row: &Row) {
        if let Some(time) = row.expires_at {
            self.by_expiry.insert((time, key.clone()));
        }
        if let Some(time) = row.due_at {
            let index = self.by_due_time.entry(key.table.clone()).or_default();
            index.insert((time, key.clone()));
        }
        self.by_key.insert(key.clone(), row.clone());
    }

    fn remove(&mut self, key: &Key) {
        let Some(row) = self.by_key.remove(key) else {
            return;
        };
        if let Some(time) = row.expires_at {
            self.by_expiry.remove(&(time, key.clone()));
        }
        if let (Some(time), Some(index)) = (row.due_at, self.by_due_time.get_mut(&key.table)) {
            index.remove(&(time, key.clone()));
        }
    }
}

fn earliest(index: &BTreeSet<(i64, Key)>, by: i64, limit: usize) -> impl Iterator<Item = &Key> {
    let reached = index.iter().take_while(move |(time, _)| *time <= by);
    reached.take(limit).map(|(_, key)| key)
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}
