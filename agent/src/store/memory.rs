use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{AccountStore, StoreError, Swap};

type Partitions = HashMap<String, HashMap<String, String>>;

/// Keeps records until the process ends. It is a client's default. Clones share their records.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Partitions>>);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn partitions(&self) -> MutexGuard<'_, Partitions> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}
