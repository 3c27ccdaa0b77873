//! Buyers in processes of their own, which exit, are killed, and race, over one durable store.

use std::collections::BTreeMap;
use std::thread;
use std::time::Instant;

use adcp::{AccountKeys, V3_1};
use adcp_agent::accounts::{AccountRegistry, MemoryStore, PostgresStore, SqliteStore};
use adcp_agent::{CallOptions, Client, Transport};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use tokio::runtime::Runtime;

use super::buyer::{full, paying, provisioning, with};
use super::stores::key;
use super::upgrading::UpgradingSeller;
use crate::support::processes::{Backend, Buyer, calls, job, say};
use crate::support::{buy, value};

/// The test that becomes a buyer when it is given a job.
const ENTRY: &str = "accounts::processes::a_new_process_reaches_the_same_account_on_sqlite";

#[test]
fn a_new_process_reaches_the_same_account_on_sqlite() {
    match job() {
        Some(job) => be_a_buyer(&job),
        None => restart(&Stage::new(Backend::Sqlite)),
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_new_process_reaches_the_same_account_on_postgres() {
    restart(&Stage::new(Backend::Postgres));
}

#[test]
fn a_hundred_kills_lose_no_reported_record_on_sqlite() {
    kill(&Stage::new(Backend::Sqlite));
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_hundred_kills_lose_no_reported_record_on_postgres() {
    kill(&Stage::new(Backend::Postgres));
}

#[test]
fn one_of_eight_processes_wins_an_exclusive_key_on_sqlite() {
    race(&Stage::new(Backend::Sqlite));
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn one_of_eight_processes_wins_an_exclusive_key_on_postgres() {
    race(&Stage::new(Backend::Postgres));
}

fn restart(stage: &Stage) {
    let store = stage.store("restart");
    let mut first = stage.buyer(&store).ready();
    let opened = first.call("sync_accounts", &provisioning(&[full()]));
    assert_eq!(report(&opened)["wire_version"], "3.1", "{opened}");
    let bought = first.call("create_media_buy", &with(value(&buy()), "account", full()));
    let buy_id = bought["data"]["media_buy_id"].as_str().unwrap();
    first.exit();

    stage.seller.upgrade();
    let question = json!({"account": full()});
    let mut second = stage.buyer(&store).ready();
    let found = second.call("get_media_buys", &question);
    assert_eq!(
        found["data"]["media_buys"][0]["media_buy_id"], buy_id,
        "{found}"
    );
    assert_eq!(
        report(&found)["account_identity_migration_pending"],
        json!([{"pointer": "/account", "provisioned_wire_version": "3.1", "wire_version": "3.2"}])
    );
    let again = second.call("sync_accounts", &request_for(full(), "again"));
    assert_eq!(row(&again)["action"], "unchanged");
    assert_eq!(row(&again)["account_id"], row(&opened)["account_id"]);

    // The store is what makes the difference.
    let forgetful = stage
        .buyer("memory")
        .ready()
        .call("get_media_buys", &question);
    assert_eq!(forgetful["data"]["media_buys"], json!([]));

    let (registry, full) = (stage.registry(&store), key(&full()));
    assert!(
        stage
            .runtime
            .block_on(registry.complete_migration(&full))
            .unwrap()
    );
    let migrated = second.call("get_media_buys", &question);
    assert_eq!(migrated["data"]["media_buys"], json!([]));
    assert_eq!(
        report(&migrated),
        &json!({"wire_version": "3.2", "losses": [], "creative_dialect": "canonical"})
    );
}

/// Ten stores have ten kills each. The first comes while the store is being made, and the others
/// anywhere in a run of calls, each of which writes a claim and then a record.
fn kill(stage: &Stage) {
    let mut pilot = stage.buyer(&stage.store("pilot"));
    let start = Instant::now();
    pilot.hear();
    let opening = start.elapsed();
    pilot.call("sync_accounts", &request_for(brand("warm"), "warm"));
    let start = Instant::now();
    pilot.call("sync_accounts", &request_for(brand("timed"), "timed"));
    let calling = start.elapsed();
    pilot.exit();

    let mut random = fastrand::Rng::with_seed(7);
    let (mut records, mut half_done) = (0, 0);
    for store_number in 0..10 {
        let store = stage.store(&format!("kills_{store_number}"));
        let mut reported = BTreeMap::new();
        for round in 0..10 {
            let names: Vec<_> = (0..20)
                .map(|call| format!("{store_number}-{round}-{call}"))
                .collect();
            let mut buyer = stage.buyer(&store);
            for name in &names {
                buyer.ask("sync_accounts", &request_for(brand(name), name));
            }
            let (awaited, span) = if round == 0 {
                (0, opening)
            } else {
                (2, 2 * calling)
            };
            let mut lines: Vec<_> = (0..awaited).map(|_| buyer.hear()).collect();
            thread::sleep(span.mul_f64(random.f64()));
            lines.extend(buyer.kill());

            let results = lines.get(1..).unwrap_or_default();
            for (name, result) in names.iter().zip(results) {
                assert_eq!(result["metadata"].get("account_store_error"), None);
                let account_id = row(result)["account_id"].as_str().unwrap();
                reported.insert(key(&brand(name)), account_id.to_owned());
            }
            let registry = stage.registry(&store);
            let kept = stage.runtime.block_on(registry.records()).unwrap();
            for (key, account_id) in &reported {
                let record = kept.iter().find(|record| record.key == *key);
                let record = record.unwrap_or_else(|| panic!("{key} was lost"));
                assert_eq!(record.account_id.as_ref(), Some(account_id));
                assert_eq!(record.wire_key, Some(key.reduced()));
            }
            if let Some(cut) = names.get(results.len()) {
                let cut = key(&brand(cut));
                half_done += stage
                    .runtime
                    .block_on(registry.keys_sharing(&cut))
                    .unwrap()
                    .len();
            }
        }
        records += reported.len();
    }
    println!("100 kills kept {records} reported records; {half_done} cut a call that had written");
    assert!(records >= 90 && half_done > 0);
}

fn race(stage: &Stage) {
    let store = stage.store("race");
    // They race to make the store, too.
    let starting: Vec<_> = (0..8).map(|_| stage.buyer(&store)).collect();
    let mut buyers: Vec<_> = starting.into_iter().map(Buyer::ready).collect();
    let registry = stage.registry(&store);
    for round in 0..10 {
        let keys = ["AUD", "CAD", "CHF", "EUR", "GBP", "JPY", "NOK", "USD"]
            .map(|currency| with(brand(&round.to_string()), "currency", currency));
        for (index, (buyer, key)) in buyers.iter_mut().zip(&keys).enumerate() {
            buyer.ask(
                "sync_accounts",
                &request_for(key.clone(), &format!("{round}-{index}")),
            );
        }
        let mut winners = Vec::new();
        for (buyer, reference) in buyers.iter_mut().zip(&keys) {
            let result = buyer.hear();
            if result["metadata"]["delivery"] == "not_sent" {
                let reason = result["adcp_error"]["details"]["reason"].as_str();
                assert!(
                    reason.is_some_and(|reason| reason.contains("exclusive")),
                    "{result}"
                );
            } else {
                assert_eq!(row(&result)["action"], "created", "{result}");
                winners.push(key(reference));
            }
        }
        assert_eq!(winners.len(), 1, "round {round}");
        let holders = stage.runtime.block_on(registry.keys_sharing(&winners[0]));
        assert_eq!(holders.unwrap(), winners);
    }
}

fn brand(name: &str) -> Value {
    with(
        paying("EUR"),
        "brand",
        json!({"domain": format!("b{name}.example")}),
    )
}

fn request_for(key: Value, name: &str) -> Value {
    with(
        provisioning(&[key]),
        "idempotency_key",
        format!("{name:_>16}"),
    )
}

fn report(result: &Value) -> &Value {
    &result["metadata"]["adcp_version_conversion"]
}

fn row(result: &Value) -> &Value {
    &result["data"]["accounts"][0]
}

/// A seller that starts on 3.1, and the stores of its buyers.
struct Stage {
    runtime: Runtime,
    seller: UpgradingSeller,
    backend: Backend,
    folder: TempDir,
}

impl Stage {
    fn new(backend: Backend) -> Self {
        let runtime = Runtime::new().unwrap();
        Self {
            seller: runtime.block_on(UpgradingSeller::start(V3_1)),
            runtime,
            backend,
            folder: tempdir().unwrap(),
        }
    }

    /// The address of a store that does not exist yet.
    fn store(&self, name: &str) -> String {
        (self.runtime).block_on(self.backend.address(&self.folder, name))
    }

    fn registry(&self, store: &str) -> AccountRegistry {
        self.runtime.block_on(open(store, &self.seller.origin))
    }

    /// A buyer that is about to open its store.
    fn buyer(&self, store: &str) -> Buyer {
        let mut buyer = Buyer::start(ENTRY, &json!([store, self.seller.origin]));
        assert_eq!(buyer.hear(), "opening");
        buyer
    }
}

async fn open(store: &str, seller: &str) -> AccountRegistry {
    if store == "memory" {
        AccountRegistry::new(MemoryStore::new(), "agency", seller)
    } else if store.starts_with("postgres://") {
        AccountRegistry::new(
            PostgresStore::connect(store).await.unwrap(),
            "agency",
            seller,
        )
    } else {
        AccountRegistry::new(SqliteStore::open(store).await.unwrap(), "agency", seller)
    }
}

fn be_a_buyer(job: &str) {
    let (store, origin): (String, String) = serde_json::from_str(job).unwrap();
    let runtime = Runtime::new().unwrap();
    say(json!("opening"));
    let client = Client::builder(Transport::Mcp, &format!("{origin}/mcp"))
        .accounts(runtime.block_on(open(&store, &origin)))
        .account_keys(AccountKeys::Exclusive);
    let client = client.build().unwrap();
    say(json!("open"));
    for (tool, request) in calls() {
        let result = runtime.block_on(client.call_json(&tool, request, CallOptions::new()));
        say(result.to_json().unwrap());
    }
}
