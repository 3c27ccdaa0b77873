//! The trait for everything that is kept, other than accounts.

use std::sync::Arc;

use super::StoreError;

/// Rows of text, with an atomic compare-and-swap across all of them.
///
/// The library owns the format and version of each value, so a store does not change when records
/// do. A store has no clock: a row that has expired is like any other until [`purge`](Self::purge)
/// removes it. Times are milliseconds since the Unix epoch.
///
/// Every method must reflect every commit that has returned, so do not answer from a cache or a
/// lagging replica. Run [`verify_store`](super::verify_store) on a store of your own.
pub trait Store: Send + Sync + 'static {
    /// What errors call this store, such as `sqlite:adcp.db`. It must hold no credential.
    fn label(&self) -> String;

    /// The row under each key, in the order of `keys`, all as of one moment.
    fn fetch(
        &self,
        keys: &[Key],
    ) -> impl Future<Output = Result<Vec<Option<Row>>, StoreError>> + Send;

    /// If every row has the value that is expected, replaces them all and gives `true`. Otherwise
    /// changes nothing and gives `false`. This must be atomic across processes, and durable once it
    /// returns. No key comes twice. After an error, either all of the changes are made or none is.
    fn commit(&self, changes: &[Change]) -> impl Future<Output = Result<bool, StoreError>> + Send;

    /// The first `limit` rows of `after`'s table and partition whose names follow its name, in the
    /// order of their bytes. An empty name asks for the first page.
    fn page(
        &self,
        after: &Key,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<(Key, Row)>, StoreError>> + Send;

    /// The first `limit` rows of `table` that are due at `by` or before, from all partitions,
    /// earliest first.
    fn due(
        &self,
        table: &str,
        by: i64,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<(Key, Row)>, StoreError>> + Send;

    /// Removes up to `limit` rows that expire at `by` or before, from all tables, and gives their
    /// number. It may pass over a row that is being written, and must never remove one that a
    /// commit has just given a later expiry.
    fn purge(
        &self,
        by: i64,
        limit: usize,
    ) -> impl Future<Output = Result<usize, StoreError>> + Send;
}

/// Where a [`Row`] is. The library's keys have 1 to 128 printable ASCII characters in each part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Key {
    /// The kind of record. A store takes any table, without being told of it first.
    pub table: String,
    /// The rows that are listed together, such as those of one caller.
    pub partition: String,
    /// The row's name in its partition.
    pub name: String,
}

impl Key {
    /// The key with these parts.
    pub fn new(
        table: impl Into<String>,
        partition: impl Into<String>,
        name: impl Into<String>,
    ) -> Self {
        Self {
            table: table.into(),
            partition: partition.into(),
            name: name.into(),
        }
    }
}

/// What a [`Store`] holds under a [`Key`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// JSON of any length, to be given back and compared byte for byte.
    pub value: String,
    /// From when [`Store::purge`] removes the row. Without it, the row stays.
    pub expires_at: Option<i64>,
    /// From when [`Store::due`] gives the row. Without it, the row is never due.
    pub due_at: Option<i64>,
}

impl Row {
    /// A row that neither expires nor falls due.
    pub fn new(value: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            expires_at: None,
            due_at: None,
        }
    }

    /// Sets [`expires_at`](Self::expires_at), to a time or an `Option` of one.
    #[must_use]
    pub fn with_expires_at(mut self, time: impl Into<Option<i64>>) -> Self {
        self.expires_at = time.into();
        self
    }

    /// Sets [`due_at`](Self::due_at), to a time or an `Option` of one.
    #[must_use]
    pub fn with_due_at(mut self, time: impl Into<Option<i64>>) -> Self {
        self.due_at = time.into();
        self
    }
}

/// One row's part in [`Store::commit`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The row's key.
    pub key: Key,
    /// The value that it must have now, or `None` if it must be absent. Times are not compared.
    pub expected: Option<String>,
    /// What it is to be, with its times, or `None` to remove it. The value may equal `expected`.
    pub replacement: Option<Row>,
}

impl Change {
    /// A change to the row under `key`.
    pub fn new(key: Key, expected: Option<String>, replacement: Option<Row>) -> Self {
        Self {
            key,
            expected,
            replacement,
        }
    }
}

/// Lets several clients and sellers share a store.
impl<S: Store> Store for Arc<S> {
    fn label(&self) -> String {
        S::label(self)
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        S::fetch(self, keys).await
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        S::commit(self, changes).await
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        S::page(self, after, limit).await
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        S::due(self, table, by, limit).await
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        S::purge(self, by, limit).await
    }
}
