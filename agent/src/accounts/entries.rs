//! What the registry writes into a store, and the changes that keep it consistent.
//!
//! Users keep these entries for years. A change to their names or their shape needs a new `FORMAT`,
//! and a reader for every older one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::key::AccountKey;
use super::registry::AccountRecord;
use crate::store::{StoreError, Swap, digest};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: u64,
    entry: Entry,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Entry {
    Record {
        key: AccountKey,
        account_id: Option<String>,
        status: Option<String>,
        wire_key: Option<AccountKey>,
        wire_version: Option<String>,
    },
    /// The keys that reach a seller account through one reduced key.
    Holders {
        wire_key: AccountKey,
        keys: Vec<(AccountKey, Hold)>,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Hold {
    /// The seller has accepted a call with the key.
    Confirmed,
    /// This many calls have claimed the account and have not been refused.
    Calls(u64),
}

/// The entries that concern some keys, as they were read and as they are to become.
pub(super) struct Entries {
    read: BTreeMap<String, Option<String>>,
    records: BTreeMap<AccountKey, Option<AccountRecord>>,
    holders: BTreeMap<AccountKey, BTreeMap<AccountKey, Hold>>,
}

impl Entries {
    /// The names of the entries that a change to these keys can touch.
    pub fn names<'a>(keys: impl Iterator<Item = &'a AccountKey>) -> Vec<String> {
        let names = keys.flat_map(|key| [record_name(key), holders_name(&key.reduced())]);
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn parse(read: BTreeMap<String, Option<String>>) -> Result<Self, StoreError> {
        let (mut records, mut holders) = (BTreeMap::new(), BTreeMap::new());
        for (name, value) in &read {
            match value
                .as_deref()
                .map(|value| parse(name, value))
                .transpose()?
            {
                None => {}
                Some(Entry::Holders { wire_key, keys }) => {
                    holders.insert(wire_key, keys.into_iter().collect());
                }
                Some(Entry::Record {
                    key,
                    account_id,
                    status,
                    wire_key,
                    wire_version,
                }) => {
                    let record = AccountRecord {
                        key: key.clone(),
                        account_id,
                        status,
                        wire_key,
                        wire_version,
                    };
                    records.insert(key, Some(record));
                }
            }
        }
        Ok(Self {
            read,
            records,
            holders,
        })
    }

    pub fn record(&self, key: &AccountKey) -> Option<&AccountRecord> {
        self.records.get(key)?.as_ref()
    }

    pub fn records(&self) -> impl Iterator<Item = &AccountRecord> {
        self.records.values().flatten()
    }

    /// The keys that are recorded or claimed under a reduced key.
    pub fn holders(&self, wire_key: &AccountKey) -> impl Iterator<Item = &AccountKey> {
        self.holders
            .get(wire_key)
            .into_iter()
            .flat_map(BTreeMap::keys)
    }

    pub fn put(&mut self, record: AccountRecord) {
        let key = record.key.clone();
        if record.address().can_be_shared() {
            self.confirm(&key);
        }
        self.records.insert(key, Some(record));
    }

    /// Deletes a key's record and its claim.
    pub fn delete(&mut self, key: &AccountKey) {
        self.holders_beside(key).remove(key);
        self.records.insert(key.clone(), None);
    }

    /// Claims the reduced key for one more call. It fails if any other key holds it.
    pub fn claim(&mut self, key: &AccountKey) -> bool {
        let holders = self.holders_beside(key);
        if holders.keys().any(|holder| holder != key) {
            return false;
        }
        if let Hold::Calls(calls) = holders.entry(key.clone()).or_insert(Hold::Calls(0)) {
            *calls = calls.saturating_add(1);
        }
        true
    }

    pub fn confirm(&mut self, key: &AccountKey) {
        self.holders_beside(key)
            .insert(key.clone(), Hold::Confirmed);
    }

    /// Confirms a claim, unless it was given up meanwhile.
    pub fn confirm_claim(&mut self, key: &AccountKey) {
        if let Some(hold) = self.holders_beside(key).get_mut(key) {
            *hold = Hold::Confirmed;
        }
    }

    /// Takes back one call's claim. It stands while another call, here or elsewhere, relies on it.
    pub fn withdraw_claim(&mut self, key: &AccountKey) {
        let holders = self.holders_beside(key);
        match holders.get_mut(key) {
            Some(Hold::Calls(calls @ 2..)) => *calls -= 1,
            Some(Hold::Calls(_)) => drop(holders.remove(key)),
            Some(Hold::Confirmed) | None => {}
        }
    }

    /// What to write, or nothing if nothing changed. Unchanged entries are included, so that the
    /// write fails if anything that it was based on has moved.
    pub fn into_swaps(self) -> Result<Vec<Swap>, StoreError> {
        let mut written = self.read.clone();
        for (key, record) in self.records {
            let entry = record.map(|record| Entry::Record {
                key: record.key,
                account_id: record.account_id,
                status: record.status,
                wire_key: record.wire_key,
                wire_version: record.wire_version,
            });
            written.insert(record_name(&key), entry.map(print).transpose()?);
        }
        for (wire_key, holders) in self.holders {
            let (name, keys) = (holders_name(&wire_key), Vec::from_iter(holders));
            let entry = (!keys.is_empty()).then_some(Entry::Holders { wire_key, keys });
            written.insert(name, entry.map(print).transpose()?);
        }
        if written == self.read {
            return Ok(Vec::new());
        }
        let mut read = self.read;
        let swaps = written.into_iter().map(|(name, replacement)| Swap {
            expected: read.remove(&name).flatten(),
            name,
            replacement,
        });
        Ok(swaps.collect())
    }

    fn holders_beside(&mut self, key: &AccountKey) -> &mut BTreeMap<AccountKey, Hold> {
        self.holders.entry(key.reduced()).or_default()
    }
}

pub(super) fn record_name(key: &AccountKey) -> String {
    digest(&["record", &key.to_string()])
}

fn holders_name(wire_key: &AccountKey) -> String {
    digest(&["holders", &wire_key.to_string()])
}

fn print(entry: Entry) -> Result<String, StoreError> {
    serde_json::to_string(&Stored {
        format: FORMAT,
        entry,
    })
    .map_err(StoreError::unavailable)
}

fn parse(name: &str, value: &str) -> Result<Entry, StoreError> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }

    // The parser's own message would quote the entry.
    let damaged = || StoreError::damaged(format!("the entry {name} is not one that was written"));
    match serde_json::from_str(value).map_err(|_| damaged())? {
        Header { format: FORMAT } => {}
        Header { format: 0 } => return Err(damaged()),
        Header { format } => {
            return Err(StoreError::newer_format(format!(
                "the entry {name} has format {format}, and this release reads up to {FORMAT}"
            )));
        }
    }
    let Stored { entry, .. } = serde_json::from_str(value).map_err(|_| damaged())?;
    let is_sound = match &entry {
        Entry::Holders { wire_key, .. } => holders_name(wire_key) == name,
        Entry::Record {
            key,
            wire_key,
            wire_version,
            ..
        } => {
            record_name(key) == name
                && wire_key.is_some() == wire_version.is_some()
                && wire_key.as_ref().is_none_or(|wire| *wire == key.reduced())
        }
    };
    is_sound.then_some(entry).ok_or_else(damaged)
}
