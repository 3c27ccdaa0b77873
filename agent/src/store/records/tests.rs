use adcp::{Json, Model};

use super::*;
use crate::protocol::exact::Exact;
use crate::store::MemoryStore;
use crate::store::StoreErrorKind::{Damaged, NewerFormat};

fn key(name: impl ToString) -> Key {
    Key::new("notes", "partition", name.to_string())
}

fn tomorrow() -> SystemTime {
    SystemTime::now() + Duration::from_secs(86_400)
}

async fn put(records: &Records, name: impl ToString, expires_at: SystemTime) -> Change {
    let slot = records.load(key(name)).await.unwrap();
    slot.put(&1, expires_at).unwrap()
}

async fn size(store: &MemoryStore) -> usize {
    store.page(&key(""), usize::MAX).await.unwrap().len()
}

/// A store that cannot purge.
struct Hoard(MemoryStore);

impl Store for Hoard {
    fn label(&self) -> String {
        "hoard".to_owned()
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        self.0.fetch(keys).await
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        self.0.commit(changes).await
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.0.page(after, limit).await
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.0.due(table, by, limit).await
    }

    async fn purge(&self, _: i64, _: usize) -> Result<usize, StoreError> {
        Err(StoreError::unavailable("it keeps everything"))
    }
}

#[tokio::test]
async fn a_record_is_stored_with_its_version_and_its_digits() {
    let store = MemoryStore::new();
    let records = Records::new(store.clone());
    let text = "[10.50,1e999,123456789012345678901234567890]";
    let record = Exact(Json::from_json(text).unwrap());
    let change = records
        .load(key("a"))
        .await
        .unwrap()
        .put(&record, tomorrow());
    assert!(records.commit(&[change.unwrap()]).await.unwrap());
    let row = store.fetch(&[key("a")]).await.unwrap().remove(0).unwrap();
    assert_eq!(row.value, format!(r#"{{"version":1,"record":{text}}}"#));

    let slot = records.load::<Exact<Json>>(key("a")).await.unwrap();
    assert_eq!(slot.value.as_ref().unwrap().0.to_json().unwrap(), text);
    assert!(records.commit(&[slot.remove()]).await.unwrap());
    assert_eq!(size(&store).await, 0);
}

#[tokio::test]
async fn an_expired_record_is_absent_and_only_one_caller_renews_it() {
    let records = Records::new(Hoard(MemoryStore::new()));
    let value = async || records.load::<i32>(key("a")).await.unwrap().value;
    assert!(
        records
            .commit(&[put(&records, "a", UNIX_EPOCH).await])
            .await
            .unwrap()
    );
    assert_eq!(value().await, None);

    let first = put(&records, "a", tomorrow()).await;
    let second = put(&records, "a", tomorrow()).await;
    assert!(records.commit(&[first]).await.unwrap());
    assert!(!records.commit(&[second]).await.unwrap());
    assert_eq!(value().await, Some(1));
}

#[tokio::test]
async fn a_newer_or_damaged_record_is_refused_and_not_quoted() {
    for (text, kind) in [
        (r#"{"version":2,"record":"secret"}"#, NewerFormat),
        (r#"{"version":2,"unheard_of":"secret"}"#, NewerFormat),
        (r#"{"version":1,"record":"secret"}"#, Damaged),
        (r#"{"version":0,"record":1}"#, Damaged),
        (r#"{"version":1}"#, Damaged),
        (r#"{"record":1}"#, Damaged),
        ("secret", Damaged),
    ] {
        let records = Records::new(MemoryStore::new());
        let change = Change::new(key("a"), None, Some(Row::new(text)));
        assert!(records.commit(&[change]).await.unwrap());
        let error = records.load::<i32>(key("a")).await.err().unwrap();
        assert_eq!(error.kind(), kind, "{text}");
        let message = error.to_string();
        assert!(
            message.starts_with("the store in memory ") && !message.contains("secret"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn purges_keep_up_with_commits_of_any_size() {
    for batch in [1, 7, 1_000] {
        let store = MemoryStore::new();
        let records = Records::new(store.clone());
        assert!(
            records
                .commit(&[put(&records, "live", tomorrow()).await])
                .await
                .unwrap()
        );
        for first in (0..2_000).step_by(batch) {
            let mut changes = Vec::new();
            for name in first..first + batch {
                changes.push(put(&records, name, UNIX_EPOCH).await);
            }
            assert!(records.commit(&changes).await.unwrap());
            assert!(size(&store).await <= PURGE_INTERVAL, "batches of {batch}");
        }
        assert_eq!(records.load(key("live")).await.unwrap().value, Some(1));
    }
}

#[tokio::test]
async fn a_backlog_goes_in_bounded_batches_from_the_first_commit() {
    let store = MemoryStore::new();
    let expired = |name| Change::new(key(name), None, Some(Row::new("1").with_expires_at(0)));
    assert!(
        store
            .commit(&(0..600).map(expired).collect::<Vec<_>>())
            .await
            .unwrap()
    );
    let records = Records::new(store.clone());
    for left in [344, 88, 0] {
        assert!(records.commit(&[]).await.unwrap());
        assert_eq!(size(&store).await, left);
    }
}
