//! Nonces on a store.

use std::sync::Arc;

use adcp_agent::store::{Change, Key, Row, SqliteStore, Store, StoreError};
use futures_util::future::join_all;

use super::*;
use crate::accounts::postgres::Database;

const REPLAYED: &str = "request_signature_replayed";
const OVER_CAP: &str = "request_signature_rate_abuse";

fn replica(store: impl Store, key: &SigningKey, cap: u64, now: u64) -> Verifier {
    let verifier = Verifier::new(store)
        .max_nonces_per_key(cap)
        .clock(move || at(now));
    verifier.register(signer("buyer", key));
    verifier
}

async fn race(stores: [impl Store; 2]) {
    let key = key("k");
    let replicas = stores.map(|store| replica(store, &key, 10, NOW));
    let fresh = || Sample::plain().signed(&key, Profile::Request, at(NOW));
    for (samples, accepted, refusal) in [
        (vec![fresh(); 16], 1, REPLAYED),
        (Vec::from_iter((0..16).map(|_| fresh())), 9, OVER_CAP),
    ] {
        let turns = samples.iter().zip(replicas.iter().cycle());
        let mut found =
            join_all(turns.map(|(it, replica)| verdict(replica, Profile::Request, it))).await;
        found.sort();
        assert_eq!(
            found,
            [vec!["buyer"; accepted], vec![refusal; 16 - accepted]].concat()
        );
    }
}

#[tokio::test]
async fn replicas_on_sqlite_share_nonces_and_the_cap() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        SqliteStore::open(folder.path().join("nonces.db"))
            .await
            .unwrap()
    };
    race([open().await, open().await]).await;
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn replicas_on_postgres_share_nonces_and_the_cap() {
    let database = Database::new("nonces").await;
    race([database.store().await, database.store().await]).await;
}

#[tokio::test]
async fn the_cap_lifts_when_its_nonces_can_no_longer_be_replayed() {
    let (store, key) = (Arc::new(MemoryStore::new()), key("k"));
    for (now, expected) in [(NOW, "buyer"), (NOW + 360, OVER_CAP), (NOW + 361, "buyer")] {
        let sample = Sample::plain().signed(&key, Profile::Request, at(now));
        let verifier = replica(store.clone(), &key, 1, now);
        assert_eq!(
            verdict(&verifier, Profile::Request, &sample).await,
            expected
        );
    }
    let other = super::key("k");
    let sample = Sample::plain().signed(&other, Profile::Request, at(NOW));
    assert_eq!(
        verdict(&replica(store, &other, 1, NOW), Profile::Request, &sample).await,
        "buyer"
    );
}

/// Keeps what is committed, and can fail.
#[derive(Default)]
struct Watched {
    inner: MemoryStore,
    rows: std::sync::Mutex<Vec<Row>>,
    is_down: bool,
}

impl Store for Watched {
    fn label(&self) -> String {
        "watched".into()
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        self.inner.fetch(keys).await
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        if self.is_down {
            return Err(StoreError::unavailable("it is down"));
        }
        (self.rows.lock().unwrap()).extend(changes.iter().filter_map(|it| it.replacement.clone()));
        self.inner.commit(changes).await
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.inner.page(after, limit).await
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.inner.due(table, by, limit).await
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        self.inner.purge(by, limit).await
    }
}

#[tokio::test]
async fn records_keep_their_first_form_and_expire() {
    let (store, key) = (Arc::new(Watched::default()), key("k"));
    let sample = Sample::plain().signed(&key, Profile::Request, at(NOW));
    verdict(
        &replica(store.clone(), &key, 1, NOW),
        Profile::Request,
        &sample,
    )
    .await;
    let rows = store.rows.lock().unwrap();
    let values = Vec::from_iter(rows.iter().map(|row| row.value.as_str()));
    assert_eq!(
        values,
        [
            r#"{"version":1,"record":{}}"#,
            r#"{"version":1,"record":{"ending":{"1800000360":1}}}"#
        ]
    );
    assert!(rows.iter().all(|row| row.expires_at.is_some()));
}

#[tokio::test]
async fn nothing_is_accepted_while_the_store_is_down() {
    let (store, key) = (
        Watched {
            is_down: true,
            ..Watched::default()
        },
        key("k"),
    );
    let sample = Sample::plain().signed(&key, Profile::Webhook, at(NOW));
    let outcome = replica(store, &key, 1, NOW)
        .verify(Profile::Webhook, sample.message())
        .await;
    assert_eq!(outcome.unwrap_err().status(), 503);
}
