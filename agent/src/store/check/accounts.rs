//! The promises of [`AccountStore`].

use std::hash::{BuildHasher, RandomState};

use futures_util::future::try_join_all;

use super::{Checked, RACERS, RACES, StoreFault, require};
use crate::store::{AccountStore, StoreError, Swap, digest};

/// A `sync_accounts` request holds up to 1,000 keys, and each has two entries.
const LARGEST_BATCH: usize = 2_000;

/// Tests a store against the promises of [`AccountStore`]. The built-in stores pass it.
///
/// `store` and `twin` are two handles on the same data. Open them separately, as two processes
/// would, so that a cache or a lock inside one of them cannot hide a fault. The test works in
/// partitions of its own, and empties them afterwards. It cannot see whether a write would survive
/// a loss of power.
///
/// # Errors
///
/// The store broke a promise, or gave an error.
pub async fn check_store<S: AccountStore>(store: &S, twin: &S) -> Result<(), StoreFault> {
    let seed = RandomState::new().hash_one("check_store").to_string();
    let bench = Bench {
        store,
        twin,
        partition: digest(&[&seed, "main"]),
        neighbour: digest(&[&seed, "neighbour"]),
    };
    let outcome = async {
        bench.swaps_one_entry().await?;
        bench.swaps_all_or_nothing().await?;
        bench.keeps_partitions_apart().await?;
        bench.keeps_values_exactly().await?;
        bench.takes_the_largest_batch().await?;
        bench.lets_one_racer_win().await
    };
    let outcome = outcome.await;
    outcome.and(bench.empty().await)
}

struct Bench<'a, S> {
    store: &'a S,
    twin: &'a S,
    partition: String,
    neighbour: String,
}

impl<S: AccountStore> Bench<'_, S> {
    async fn swaps_one_entry(&self) -> Checked {
        let steps = [
            (
                Some("1"),
                Some("2"),
                None,
                "a swap that expects a value fails if there is none",
            ),
            (None, None, None, "an absent entry can be left absent"),
            (None, Some("1"), Some("1"), "a swap creates an entry"),
            (
                None,
                Some("2"),
                Some("1"),
                "a swap that expects no entry fails if there is one",
            ),
            (
                Some("3"),
                Some("2"),
                Some("1"),
                "a swap fails if the value is another",
            ),
            (
                Some("3"),
                None,
                Some("1"),
                "a deletion fails if the value is another",
            ),
            (
                Some("1"),
                Some("1"),
                Some("1"),
                "an entry can be left as it is",
            ),
            (Some("1"), Some("2"), Some("2"), "a swap replaces a value"),
            (Some("2"), None, None, "a swap deletes an entry"),
        ];
        let mut before = None;
        for (expected, replacement, after, promise) in steps {
            let is_swapped = self.swap(&[swap("one", expected, replacement)]).await?;
            let value = self.read_from_twin(&["one"]).await?;
            let is_kept = is_swapped == (expected == before) && value == [after.map(str::to_owned)];
            require(is_kept, promise)?;
            before = after;
        }
        Ok(())
    }

    async fn swaps_all_or_nothing(&self) -> Checked {
        self.swap(&[swap("held", None, Some("1"))]).await?;
        for stale in [
            swap("held", Some("0"), Some("2")),
            swap("held", Some("0"), Some("0")),
            swap("held", None, None),
        ] {
            let batch = [
                swap("a", None, Some("1")),
                stale,
                swap("z", None, Some("1")),
            ];
            let is_swapped = self.swap(&batch).await?;
            let values = self.read_from_twin(&["a", "held", "z"]).await?;
            require(
                !is_swapped && values == [None, Some("1".to_owned()), None],
                "one unexpected value stops a whole swap, even where that entry would not change",
            )?;
        }
        self.empty().await
    }

    async fn keeps_partitions_apart(&self) -> Checked {
        self.swap(&[swap("both", None, Some("1"))]).await?;
        let other = [swap("both", None, Some("2"))];
        let is_swapped = self.twin.swap(&self.neighbour, &other).await?;
        let listed = self.twin.list(&self.partition).await?;
        require(
            is_swapped && listed == [(name("both"), "1".to_owned())],
            "partitions are written and listed apart",
        )?;
        self.swap(&[swap("both", Some("1"), None)]).await?;
        let values = self.store.read(&self.neighbour, &[name("both")]).await?;
        require(
            values == [Some("2".to_owned())] && self.read_from_twin(&["both"]).await? == [None],
            "partitions are read and deleted from apart",
        )?;
        self.empty().await
    }

    async fn keeps_values_exactly(&self) -> Checked {
        let long = format!("\"{}\"", "long ".repeat(200_000));
        let values = [
            r#"{"z":1.50, "a":"'); DROP TABLE x; -- %s $1 ? \\ \u0000"}"#,
            "\"Zürich 東京 🥾\"",
            &long,
        ];
        for value in values {
            self.swap(&[swap("text", None, Some(value))]).await?;
            let read = self.read_from_twin(&["text"]).await?;
            require(
                read == [Some(value.to_owned())],
                "a value comes back byte for byte",
            )?;
            let near_miss = value.to_uppercase();
            let is_swapped = self.swap(&[swap("text", Some(&near_miss), None)]).await?;
            require(!is_swapped, "values are compared byte for byte")?;
            self.empty().await?;
        }
        Ok(())
    }

    async fn takes_the_largest_batch(&self) -> Checked {
        let labels: Vec<_> = (0..LARGEST_BATCH).map(|index| index.to_string()).collect();
        let swaps = labels.iter().map(|label| swap(label, None, Some(label)));
        let is_swapped = self.swap(&swaps.collect::<Vec<_>>()).await?;
        let listed = self.twin.list(&self.partition).await?;
        require(
            is_swapped && listed.len() == LARGEST_BATCH,
            "2,000 entries can be written at once, and listed",
        )?;
        let mut asked = vec!["absent"];
        asked.extend(labels.iter().rev().map(String::as_str));
        let values = self.read_from_twin(&asked).await?;
        let expected = labels.iter().rev().cloned().map(Some);
        require(
            values.into_iter().eq([None].into_iter().chain(expected)),
            "values come in the order of their names",
        )?;
        self.empty().await
    }

    /// The first round races to create two entries, and the others to replace them.
    async fn lets_one_racer_win(&self) -> Checked {
        let mut current = None::<String>;
        for round in 0..RACES {
            let bids: Vec<_> = (0..RACERS)
                .map(|racer| format!("[{round},{racer}]"))
                .collect();
            let race = bids.iter().enumerate().map(|(racer, bid)| {
                let mut swaps =
                    ["left", "right"].map(|label| swap(label, current.as_deref(), Some(bid)));
                // Opposite orders bring out a store that deadlocks.
                swaps.rotate_left(racer / 2 % 2);
                let handle = [self.store, self.twin][racer % 2];
                async move {
                    Ok::<_, StoreError>(handle.swap(&self.partition, &swaps).await?.then_some(bid))
                }
            });
            let winners: Vec<_> = try_join_all(race).await?.into_iter().flatten().collect();
            require(
                winners.len() == 1,
                "of several swaps that race, exactly one succeeds",
            )?;
            current = winners.first().map(|bid| (*bid).clone());
            let values = self.read_from_twin(&["left", "right"]).await?;
            require(
                values == [current.clone(), current.clone()],
                "the winner of a race writes all of its entries",
            )?;
        }
        Ok(())
    }

    async fn empty(&self) -> Checked {
        for partition in [&self.partition, &self.neighbour] {
            let entries = self.store.list(partition).await?.into_iter();
            let swaps = entries.map(|(name, value)| Swap::new(name, Some(value), None));
            self.store
                .swap(partition, &swaps.collect::<Vec<_>>())
                .await?;
            let left = self.twin.list(partition).await?;
            require(left.is_empty(), "every listed entry can be deleted")?;
        }
        Ok(())
    }

    async fn swap(&self, swaps: &[Swap]) -> Result<bool, StoreError> {
        self.store.swap(&self.partition, swaps).await
    }

    async fn read_from_twin(&self, labels: &[&str]) -> Result<Vec<Option<String>>, StoreError> {
        let names: Vec<_> = labels.iter().map(|label| name(label)).collect();
        self.twin.read(&self.partition, &names).await
    }
}

fn name(label: &str) -> String {
    digest(&[label])
}

fn swap(label: &str, expected: Option<&str>, replacement: Option<&str>) -> Swap {
    Swap::new(
        name(label),
        expected.map(str::to_owned),
        replacement.map(str::to_owned),
    )
}
