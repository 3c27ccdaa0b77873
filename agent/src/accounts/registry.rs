//! One buyer's records at one seller.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use futures_util::lock::Mutex;
use serde::Serialize;

use super::entries::{Entries, record_name};
use super::key::AccountKey;
use crate::store::{AccountStore, AnyStore, StoreError, partition_of};

/// Each lost race means that another process has finished a change.
const MAX_ATTEMPTS: usize = 200;

/// One buyer's accounts at one seller. A client fills it in and consults it on every call that
/// names an account. Clones share everything.
///
/// ```
/// use adcp_agent::accounts::{AccountRegistry, StoreError};
///
/// async fn print_pending_migrations(registry: &AccountRegistry) -> Result<(), StoreError> {
///     for record in registry.records().await? {
///         if record.wire_key.is_some() {
///             let sharers = registry.keys_sharing(&record.key).await?;
///             println!("{} is one of {} keys on its account", record.key, sharers.len());
///         }
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct AccountRegistry {
    store: Arc<AnyStore>,
    partition: Arc<str>,
    /// Calls that have lost a race queue here, so that a burst of them takes linear time.
    turn: Arc<Mutex<()>>,
}

/// What is known of the account behind a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AccountRecord {
    /// The key in full, as the application writes it.
    pub key: AccountKey,
    /// The seller's id for the account, if `sync_accounts` gave one.
    pub account_id: Option<String>,
    /// The status that `sync_accounts` last gave, such as `active`.
    pub status: Option<String>,
    /// The reduced key that the seller knows the account by. Calls send it in place of `key`.
    pub wire_key: Option<AccountKey>,
    /// The release that `wire_key` was first sent in.
    pub wire_version: Option<String>,
}

impl AccountRecord {
    pub(super) fn new(key: &AccountKey) -> Self {
        Self {
            key: key.clone(),
            account_id: None,
            status: None,
            wire_key: None,
            wire_version: None,
        }
    }

    /// What a 3.2 seller is sent.
    pub(super) fn address(&self) -> &AccountKey {
        self.wire_key.as_ref().unwrap_or(&self.key)
    }
}

impl AccountRegistry {
    /// The records that `store` holds for a buyer at a seller. Give it to a client, or use it
    /// alone to look after the records.
    ///
    /// `buyer` is a stable name for whoever authenticates to the seller, and never a credential.
    /// `seller` is the seller's URL, or a name of your own. The spelling of a URL's host and port,
    /// its credentials, its fragment and a closing `/` make no difference.
    pub fn new(store: impl AccountStore, buyer: &str, seller: &str) -> Self {
        Self {
            store: Arc::new(AnyStore::new(store)),
            partition: partition_of(buyer, seller).into(),
            turn: Arc::default(),
        }
    }

    /// The record of a key.
    ///
    /// # Errors
    ///
    /// The store cannot be read.
    pub async fn record(&self, key: &AccountKey) -> Result<Option<AccountRecord>, StoreError> {
        let entries = self.read(vec![record_name(key)]).await?;
        Ok(entries.record(key).cloned())
    }

    /// Every record, in the order of the keys.
    ///
    /// # Errors
    ///
    /// The store cannot be read.
    pub async fn records(&self) -> Result<Vec<AccountRecord>, StoreError> {
        Ok(self.read_all().await?.records().cloned().collect())
    }

    /// The known keys that reach the same seller account as `key`, itself included if it is known.
    /// They are those that are sent as the same reduced key, and those that the seller gave the
    /// same `account_id`. For an unknown key, they are those that it would join at an older seller.
    ///
    /// # Errors
    ///
    /// The store cannot be read.
    pub async fn keys_sharing(&self, key: &AccountKey) -> Result<Vec<AccountKey>, StoreError> {
        let entries = self.read_all().await?;
        let (record, reduced) = (entries.record(key), key.reduced());
        let address = record.map_or(&reduced, AccountRecord::address);
        let account_id = record.and_then(|record| record.account_id.as_deref());
        let account_id = account_id.or(key.account_id());
        let recorded = entries.records().filter(|other| {
            other.key == *key || account_id.is_some() && other.account_id.as_deref() == account_id
        });
        let keys: BTreeSet<_> = recorded
            .map(|record| &record.key)
            .chain(entries.holders(address))
            .collect();
        Ok(keys.into_iter().cloned().collect())
    }

    /// Sends `key` in full from now on, and says whether it had been reduced.
    ///
    /// This changes nothing at the seller. Call it once the seller knows the account by the full
    /// key, or once you mean to leave the old account and open a new one.
    ///
    /// # Errors
    ///
    /// The store cannot be read or written.
    pub async fn complete_migration(&self, key: &AccountKey) -> Result<bool, StoreError> {
        self.change(&[key], |entries| {
            let retained = entries.record(key).filter(|old| old.wire_key.is_some());
            let Some(record) = retained.cloned() else {
                return false;
            };
            entries.delete(key);
            entries.put(AccountRecord {
                wire_key: None,
                wire_version: None,
                ..record
            });
            true
        })
        .await
    }

    /// Deletes a key's record, its reduced key and its claim, and says whether there was any.
    ///
    /// # Errors
    ///
    /// The store cannot be read or written.
    pub async fn forget(&self, key: &AccountKey) -> Result<bool, StoreError> {
        self.change(&[key], |entries| {
            let is_claimed = entries.holders(&key.reduced()).any(|holder| holder == key);
            let is_known = is_claimed || entries.record(key).is_some();
            entries.delete(key);
            is_known
        })
        .await
    }

    pub(super) async fn read(&self, names: Vec<String>) -> Result<Entries, StoreError> {
        let values = self.store.read(&self.partition, &names).await?;
        if values.len() != names.len() {
            return Err(self.store.named(StoreError::damaged(format!(
                "it gave {} values for {} names",
                values.len(),
                names.len()
            ))));
        }
        Entries::parse(names.into_iter().zip(values).collect())
            .map_err(|error| self.store.named(error))
    }

    /// Applies `edit` to the entries of `keys` atomically, running it again if they move meanwhile.
    pub(super) async fn change<T>(
        &self,
        keys: &[&AccountKey],
        edit: impl Fn(&mut Entries) -> T,
    ) -> Result<T, StoreError> {
        self.try_change(keys, |entries| Ok::<_, StoreError>(edit(entries)))
            .await
    }

    /// As [`Self::change`], but nothing is written if `edit` fails.
    pub(super) async fn try_change<T, E: From<StoreError>>(
        &self,
        keys: &[&AccountKey],
        edit: impl Fn(&mut Entries) -> Result<T, E>,
    ) -> Result<T, E> {
        let names = Entries::names(keys.iter().copied());
        let mut turn = None;
        for _ in 0..MAX_ATTEMPTS {
            let mut entries = self.read(names.clone()).await?;
            let outcome = edit(&mut entries)?;
            let swaps = entries.into_swaps()?;
            if swaps.is_empty() || self.store.swap(&self.partition, &swaps).await? {
                return Ok(outcome);
            }
            if turn.is_none() {
                turn = Some(self.turn.lock().await);
            }
        }
        let cause = format!("other writers came first {MAX_ATTEMPTS} times in a row");
        Err(self.store.named(StoreError::unavailable(cause)).into())
    }

    async fn read_all(&self) -> Result<Entries, StoreError> {
        let listed = self.store.list(&self.partition).await?.into_iter();
        Entries::parse(listed.map(|(name, value)| (name, Some(value))).collect())
            .map_err(|error| self.store.named(error))
    }
}

impl fmt::Debug for AccountRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AccountRegistry")
            .field("store", &self.store.name())
            .field("partition", &self.partition)
            .finish()
    }
}
