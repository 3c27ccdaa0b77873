//! The store suite itself, and the format of the entries that every store holds.

use adcp_agent::accounts::{
    AccountKey, AccountRegistry, AccountStore, MemoryStore, StoreError, StoreErrorKind, Swap,
    check_store,
};
use serde_json::{Value, json};

/// A partition, a name, a value and SQLite's checksum on each line. Never edit it.
pub const FIRST_FORMAT: &str = include_str!("first-format.tsv");
const SELLER: &str = "https://seller.example/mcp";

pub fn key(reference: &Value) -> AccountKey {
    serde_json::from_value(reference.clone()).unwrap()
}

fn full_key() -> AccountKey {
    key(&json!({
        "brand": {"domain": "boots.example", "brand_id": "trail", "countries": ["SE", "NO"]},
        "operator": "agency.example", "operator_unit": {"id": "emea"},
        "currency": "EUR", "timezone": "Europe/Oslo", "sandbox": true,
    }))
}

pub async fn assert_holds_first_format(store: impl AccountStore) {
    let registry = AccountRegistry::new(store, "buyer-1", SELLER);
    let full = full_key();
    let record = registry.record(&full).await.unwrap().unwrap();
    assert_eq!(
        (record.account_id.as_deref(), record.status.as_deref()),
        (Some("acct-1"), Some("active"))
    );
    assert_eq!(
        (record.wire_key, record.wire_version.as_deref()),
        (Some(full.reduced()), Some("3.1"))
    );
    assert!(
        registry
            .record(&key(&json!({"account_id": "acct-2"})))
            .await
            .unwrap()
            .is_some()
    );
    // The other one has only a claim.
    assert_eq!(
        registry.keys_sharing(&full).await.unwrap(),
        [full.reduced(), full.clone()]
    );
    assert!(registry.complete_migration(&full).await.unwrap());
    assert_eq!(
        registry.keys_sharing(&full.reduced()).await.unwrap(),
        [full.reduced()]
    );
}

async fn first_format(edit: impl Fn(&str) -> String) -> MemoryStore {
    let store = MemoryStore::new();
    for line in FIRST_FORMAT.lines() {
        let columns: Vec<_> = line.split('\t').collect();
        let entry = Swap::new(columns[1], None, Some(edit(columns[2])));
        assert!(store.swap(columns[0], &[entry]).await.unwrap());
    }
    store
}

#[tokio::test]
async fn the_memory_store_passes_the_suite() {
    let store = first_format(str::to_owned).await;
    check_store(&store, &store.clone()).await.unwrap();
    assert_holds_first_format(store).await;
}

#[tokio::test]
async fn records_belong_to_one_buyer_at_one_seller() {
    let store = first_format(str::to_owned).await;
    for (buyer, seller, count) in [
        (
            "buyer-1",
            "HTTPS://user:token@Seller.example:443/mcp/#top",
            2,
        ),
        ("buyer-1", "https://seller.example/mcp?tenant=2", 0),
        ("buyer-1", "https://seller.example/", 0),
        ("buyer-2", SELLER, 0),
    ] {
        let records = AccountRegistry::new(store.clone(), buyer, seller)
            .records()
            .await
            .unwrap();
        assert_eq!(records.len(), count, "{buyer} at {seller}");
    }
}

#[tokio::test]
async fn a_newer_or_damaged_entry_is_refused_and_kept() {
    use StoreErrorKind::{Damaged, NewerFormat};
    for (from, to, kind) in [
        (
            r#""format":1,"entry""#,
            r#""format":2,"unheard_of""#,
            NewerFormat,
        ),
        (r#""format":1"#, r#""format":0"#, Damaged),
        ("}}", "", Damaged),
        ("EUR", "USD", Damaged),
        (r#""wire_version":"3.1""#, r#""wire_version":null"#, Damaged),
        (r#""wire_key""#, r#""wire_kay""#, Damaged),
    ] {
        let store = first_format(|value| value.replace(from, to)).await;
        let registry = AccountRegistry::new(store, "buyer-1", SELLER);
        let error = registry.forget(&full_key()).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{to}");
        assert!(
            error.to_string().contains("in memory") && !error.to_string().contains("boots"),
            "{error}"
        );
        assert_eq!(
            registry.record(&full_key()).await.unwrap_err().kind(),
            kind,
            "{to}"
        );
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    IgnoresExpectations,
    SwapsOneByOne,
    SkipsUnchangedEntries,
    ChecksAndThenWrites,
    MixesPartitions,
    CutsLongValues,
    SortsNames,
}

struct Flawed(MemoryStore, Flaw);

impl Flawed {
    fn partition<'a>(&self, partition: &'a str) -> &'a str {
        if self.1 == Flaw::MixesPartitions {
            ""
        } else {
            partition
        }
    }
}

impl AccountStore for Flawed {
    fn name(&self) -> String {
        format!("{:?}", self.1)
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        let mut names = names.to_vec();
        if self.1 == Flaw::SortsNames {
            names.sort();
        }
        let mut values = self.0.read(self.partition(partition), &names).await?;
        if self.1 == Flaw::CutsLongValues {
            values
                .iter_mut()
                .flatten()
                .for_each(|value| value.truncate(65_535));
        }
        Ok(values)
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.0.list(self.partition(partition)).await
    }

    async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
        let (partition, mut swaps) = (self.partition(partition), swaps.to_vec());
        let names: Vec<_> = swaps.iter().map(|swap| swap.name.clone()).collect();
        match self.1 {
            Flaw::SwapsOneByOne => {
                for swap in swaps {
                    if !self.0.swap(partition, &[swap]).await? {
                        return Ok(false);
                    }
                }
                return Ok(true);
            }
            Flaw::SkipsUnchangedEntries => swaps.retain(|swap| swap.expected != swap.replacement),
            Flaw::ChecksAndThenWrites => {
                if !(self.0.read(partition, &names).await?.iter())
                    .eq(swaps.iter().map(|swap| &swap.expected))
                {
                    return Ok(false);
                }
                tokio::task::yield_now().await;
            }
            _ => {}
        }
        if matches!(
            self.1,
            Flaw::IgnoresExpectations | Flaw::ChecksAndThenWrites
        ) {
            for (swap, current) in swaps.iter_mut().zip(self.0.read(partition, &names).await?) {
                swap.expected = current;
            }
        }
        self.0.swap(partition, &swaps).await
    }
}

#[tokio::test]
async fn the_suite_finds_each_flaw() {
    for (flaw, finding) in [
        (Flaw::IgnoresExpectations, "fails if there is none"),
        (Flaw::SwapsOneByOne, "stops a whole swap"),
        (Flaw::SkipsUnchangedEntries, "stops a whole swap"),
        (Flaw::ChecksAndThenWrites, "exactly one succeeds"),
        (Flaw::MixesPartitions, "apart"),
        (Flaw::CutsLongValues, "byte for byte"),
        (Flaw::SortsNames, "promise"),
    ] {
        let store = Flawed(MemoryStore::new(), flaw);
        let fault = check_store(&store, &store).await.unwrap_err().to_string();
        assert!(fault.contains(finding), "{flaw:?}: {fault}");
    }
    let unshared = check_store(&MemoryStore::new(), &MemoryStore::new()).await;
    assert!(
        unshared
            .unwrap_err()
            .to_string()
            .contains("creates an entry")
    );
}
