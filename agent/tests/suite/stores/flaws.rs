//! Stores that are broken on purpose, which the check must find out.

use std::collections::BTreeMap;
use std::sync::Mutex;

use adcp_agent::store::{Change, Key, MemoryStore, Row, Store, StoreError, verify_store};
use tokio::task::yield_now;

use self::Flaw::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    Sound,
    IgnoresExpectations,
    IgnoresTables,
    IgnoresCase,
    CommitsOneByOne,
    IgnoresTrailingSpaces,
    SkipsUnchangedValues,
    KeepsSeconds,
    SortsKeys,
    RepeatsTheCursor,
    PagesPastThePartition,
    IsDueLate,
    SortsDueRowsByKey,
    HidesExpiredRows,
    PurgesWithoutLimit,
    PurgesLastingRows,
    ChecksAndThenWrites,
    DoesNotLockOneRow,
    LocksOnlyWhatItWrites,
    FetchesOneByOne,
    SelectsAndThenPurges,
    CannotScan,
}

struct Flawed(Mutex<BTreeMap<Key, Row>>, Flaw);

impl Flawed {
    fn place(&self, key: &Key) -> Key {
        match self.1 {
            IgnoresTables => Key::new("", &key.partition, &key.name),
            IgnoresCase => Key::new(&key.table, &key.partition, key.name.to_lowercase()),
            _ => key.clone(),
        }
    }

    fn row(&self, key: &Key) -> Option<Row> {
        self.0.lock().unwrap().get(&self.place(key)).cloned()
    }

    fn select(&self, is_wanted: impl Fn(&Key, &Row) -> bool) -> Vec<(Key, Row)> {
        let rows = self.0.lock().unwrap().clone();
        rows.into_iter()
            .filter(|(key, row)| is_wanted(key, row))
            .collect()
    }

    fn holds(&self, change: &Change) -> bool {
        let value = self.row(&change.key).map(|row| row.value);
        let (value, expected) = (value.as_deref(), change.expected.as_deref());
        match self.1 {
            IgnoresExpectations => true,
            IgnoresTrailingSpaces => value.map(str::trim_end) == expected.map(str::trim_end),
            _ => value == expected,
        }
    }

    fn write(&self, change: &Change) {
        let (mut rows, key) = (self.0.lock().unwrap(), self.place(&change.key));
        match (change.replacement.clone(), self.1) {
            (Some(row), SkipsUnchangedValues) if change.expected.as_ref() == Some(&row.value) => {
                None
            }
            (Some(row), KeepsSeconds) => {
                let rounded = row.due_at.map(|time| time / 1000 * 1000);
                rows.insert(key, row.with_due_at(rounded))
            }
            (Some(row), _) => rows.insert(key, row),
            (None, LocksOnlyWhatItWrites) if change.expected.is_none() => None,
            (None, _) => rows.remove(&key),
        };
    }
}

/// On one thread, a method is atomic unless it yields.
impl Store for Flawed {
    fn label(&self) -> String {
        format!("{:?}", self.1)
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        let (mut keys, mut rows) = (keys.to_vec(), Vec::new());
        if self.1 == SortsKeys && keys.len() > 100 {
            keys.sort();
        }
        for key in &keys {
            let is_hidden = |row: &Row| row.expires_at.is_some_and(|time| time < 60_000);
            rows.push(
                self.row(key)
                    .filter(|row| self.1 != HidesExpiredRows || !is_hidden(row)),
            );
            if self.1 == FetchesOneByOne {
                yield_now().await;
            }
        }
        Ok(rows)
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        for change in changes {
            if !self.holds(change) {
                return Ok(false);
            }
            if self.1 == CommitsOneByOne {
                self.write(change);
            }
        }
        if matches!(self.1, ChecksAndThenWrites | LocksOnlyWhatItWrites)
            || self.1 == DoesNotLockOneRow && changes.len() == 1
        {
            yield_now().await;
        }
        let mut writes = changes.iter().filter(|change| change.replacement.is_some());
        if self.1 == LocksOnlyWhatItWrites && !writes.all(|change| self.holds(change)) {
            return Ok(false);
        }
        changes.iter().for_each(|change| self.write(change));
        Ok(true)
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        let mut rows = self.select(|key, _| {
            key.table == after.table
                && (key.partition == after.partition || self.1 == PagesPastThePartition)
                && (key > after || key == after && self.1 == RepeatsTheCursor)
        });
        rows.truncate(limit);
        Ok(rows)
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        if self.1 == CannotScan {
            return Err(StoreError::unavailable("it has no index"));
        }
        let by = by - i64::from(self.1 == IsDueLate);
        let mut rows =
            self.select(|key, row| key.table == table && row.due_at.is_some_and(|time| time <= by));
        if self.1 != SortsDueRowsByKey {
            rows.sort_by_key(|(_, row)| row.due_at);
        }
        rows.truncate(limit);
        Ok(rows)
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        let mut expired = self.select(|_, row| {
            (row.expires_at).map_or(self.1 == PurgesLastingRows, |time| time <= by)
        });
        if self.1 != PurgesWithoutLimit {
            expired.truncate(limit);
        }
        if self.1 == SelectsAndThenPurges {
            yield_now().await;
        }
        for (key, _) in &expired {
            self.0.lock().unwrap().remove(key);
        }
        Ok(expired.len())
    }
}

#[tokio::test]
async fn a_store_without_a_flaw_passes_and_is_left_empty() {
    let store = Flawed(Mutex::default(), Sound);
    verify_store(&store, &store).await.unwrap();
    assert_eq!(store.select(|_, _| true), []);
}

#[tokio::test]
async fn the_check_finds_each_flaw() {
    for (flaw, finding) in [
        (IgnoresExpectations, "fails if there is none"),
        (IgnoresTables, "differ in any part"),
        (IgnoresCase, "differ in any part"),
        (CommitsOneByOne, "stops a whole commit"),
        (IgnoresTrailingSpaces, "compared byte for byte"),
        (SkipsUnchangedValues, "even if the value stays"),
        (KeepsSeconds, "to the millisecond"),
        (SortsKeys, "in their order"),
        (RepeatsTheCursor, "starts after the name"),
        (PagesPastThePartition, "holds one partition"),
        (IsDueLate, "from its due time on"),
        (SortsDueRowsByKey, "earliest first"),
        (HidesExpiredRows, "until it is purged"),
        (PurgesWithoutLimit, "a purge stops at its limit"),
        (PurgesLastingRows, "and no others"),
        (ChecksAndThenWrites, "exactly one succeeds"),
        (DoesNotLockOneRow, "race for one row"),
        (LocksOnlyWhatItWrites, "stays absent"),
        (FetchesOneByOne, "all of a commit or none"),
        (SelectsAndThenPurges, "has just renewed"),
        (
            CannotScan,
            "the store CannotScan is unavailable: it has no index",
        ),
    ] {
        let store = Flawed(Mutex::default(), flaw);
        let fault = verify_store(&store, &store).await.unwrap_err().to_string();
        assert!(fault.contains(finding), "{flaw:?}: {fault}");
    }
}

#[tokio::test]
async fn the_check_finds_handles_that_share_nothing() {
    let fault = verify_store(&MemoryStore::new(), &MemoryStore::new())
        .await
        .unwrap_err();
    assert!(fault.to_string().contains("creates a row"), "{fault}");
}
