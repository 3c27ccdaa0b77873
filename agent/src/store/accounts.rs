//! The trait for a buyer's account records.

use std::sync::Arc;

use super::{Pending, StoreError};

/// A table of text with an atomic compare-and-swap, which is all that the registry needs.
///
/// An entry has a partition, a name and a value. Partitions and names are 64 hexadecimal digits. A
/// value is JSON of any length, to be given back byte for byte. The registry owns its format and
/// version, so a store does not change when records do.
///
/// Run [`check_store`](crate::accounts::check_store) on a store of your own. This one passes:
///
/// ```
/// use std::collections::BTreeMap;
/// use std::sync::Mutex;
///
/// use adcp_agent::accounts::{AccountStore, StoreError, Swap, check_store};
///
/// #[derive(Default)]
/// struct Table(Mutex<BTreeMap<String, BTreeMap<String, String>>>);
///
/// impl AccountStore for Table {
///     fn name(&self) -> String {
///         "my table".into()
///     }
///
///     async fn read(&self, partition: &str, names: &[String]) -> Result<Vec<Option<String>>, StoreError> {
///         let table = self.0.lock().unwrap();
///         Ok(names.iter().map(|name| table.get(partition)?.get(name).cloned()).collect())
///     }
///
///     async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
///         Ok(self.0.lock().unwrap().get(partition).cloned().into_iter().flatten().collect())
///     }
///
///     async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
///         let mut table = self.0.lock().unwrap();
///         let entries = table.entry(partition.into()).or_default();
///         if swaps.iter().any(|swap| entries.get(&swap.name) != swap.expected.as_ref()) {
///             return Ok(false);
///         }
///         for swap in swaps {
///             entries.remove(&swap.name);
///             entries.extend(swap.replacement.clone().map(|value| (swap.name.clone(), value)));
///         }
///         Ok(true)
///     }
/// }
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let table = Table::default();
/// check_store(&table, &table).await.unwrap();
/// # });
/// ```
pub trait AccountStore: Send + Sync + 'static {
    /// What errors call this store, such as `sqlite:accounts.db`. It must hold no credential.
    fn name(&self) -> String;

    /// The value under each name, in the order of `names`, all as of one moment. It must reflect
    /// every swap that has returned, so do not answer from a cache or a lagging replica.
    fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> impl Future<Output = Result<Vec<Option<String>>, StoreError>> + Send;

    /// Every name and value in a partition, in any order.
    fn list(
        &self,
        partition: &str,
    ) -> impl Future<Output = Result<Vec<(String, String)>, StoreError>> + Send;

    /// If every entry is as expected, replaces them all and gives `true`. Otherwise changes nothing
    /// and gives `false`. This must be atomic across processes, and durable once it returns. No
    /// name comes twice.
    fn swap(
        &self,
        partition: &str,
        swaps: &[Swap],
    ) -> impl Future<Output = Result<bool, StoreError>> + Send;
}

/// One entry's part in [`AccountStore::swap`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Swap {
    /// The entry's name.
    pub name: String,
    /// The value that it must have now, or `None` if it must be absent.
    pub expected: Option<String>,
    /// The value that it is to have, or `None` to delete it. It may equal `expected`.
    pub replacement: Option<String>,
}

impl Swap {
    /// A swap of the entry `name`, for testing a store or copying one into another.
    pub fn new(
        name: impl Into<String>,
        expected: Option<String>,
        replacement: Option<String>,
    ) -> Self {
        Self {
            name: name.into(),
            expected,
            replacement,
        }
    }
}

/// Lets several clients share a store.
impl<S: AccountStore> AccountStore for Arc<S> {
    fn name(&self) -> String {
        AccountStore::name(&**self)
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        AccountStore::read(&**self, partition, names).await
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        AccountStore::list(&**self, partition).await
    }

    async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
        AccountStore::swap(&**self, partition, swaps).await
    }
}

/// A store whose type is erased, and whose errors name it.
pub(crate) struct AnyStore(Box<dyn Erased>);

trait Erased: Send + Sync {
    fn label(&self) -> String;
    fn boxed_read<'a>(
        &'a self,
        partition: &'a str,
        names: &'a [String],
    ) -> Pending<'a, Vec<Option<String>>>;
    fn boxed_list<'a>(&'a self, partition: &'a str) -> Pending<'a, Vec<(String, String)>>;
    fn boxed_swap<'a>(&'a self, partition: &'a str, swaps: &'a [Swap]) -> Pending<'a, bool>;
}

impl<S: AccountStore> Erased for S {
    fn label(&self) -> String {
        self.name()
    }

    fn boxed_read<'a>(
        &'a self,
        partition: &'a str,
        names: &'a [String],
    ) -> Pending<'a, Vec<Option<String>>> {
        Box::pin(self.read(partition, names))
    }

    fn boxed_list<'a>(&'a self, partition: &'a str) -> Pending<'a, Vec<(String, String)>> {
        Box::pin(self.list(partition))
    }

    fn boxed_swap<'a>(&'a self, partition: &'a str, swaps: &'a [Swap]) -> Pending<'a, bool> {
        Box::pin(self.swap(partition, swaps))
    }
}

impl AnyStore {
    pub fn new(store: impl AccountStore) -> Self {
        Self(Box::new(store))
    }

    pub fn named(&self, error: StoreError) -> StoreError {
        error.in_store(&self.name())
    }
}

impl AccountStore for AnyStore {
    fn name(&self) -> String {
        self.0.label()
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        let values = self.0.boxed_read(partition, names).await;
        values.map_err(|error| self.named(error))
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        let entries = self.0.boxed_list(partition).await;
        entries.map_err(|error| self.named(error))
    }

    async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
        let is_swapped = self.0.boxed_swap(partition, swaps).await;
        is_swapped.map_err(|error| self.named(error))
    }
}
