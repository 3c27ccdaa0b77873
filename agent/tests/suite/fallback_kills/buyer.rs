//! The buyer's process, which tells the gate of each use of its store.

use std::sync::Arc;
use std::time::Duration;

use adcp_agent::accounts::{AccountRegistry, AccountStore, Swap};
use adcp_agent::fallback::{FallbackLoss, FallbackOptions, OperationLog};
use adcp_agent::store::{Change, Key, PostgresStore, Row, SqliteStore, Store, StoreError};
use adcp_agent::{CallOptions, Client};
use tokio::runtime::Runtime;

use crate::support::processes::{calls, say};
use crate::support::{TRANSPORTS, builder, wire};

/// The address that stands for a buyer with no durable store.
pub const MEMORY: &str = "memory";
/// It is so long that no held call ends by itself.
const LIMIT: Duration = Duration::from_secs(600);

pub fn run(job: &str) {
    let (store, origin, transport): (String, String, usize) = serde_json::from_str(job).unwrap();
    let runtime = Runtime::new().unwrap();
    let start =
        || (builder(TRANSPORTS[transport], &origin).timeout(LIMIT)).poll_interval(Duration::ZERO);
    if store == MEMORY {
        serve(&runtime, || start().build().unwrap());
    } else if store.starts_with("postgres://") {
        let store = runtime.block_on(PostgresStore::connect(&store)).unwrap();
        let store = Arc::new(Stepped::new(store, &origin));
        serve(&runtime, || store.client(start()));
    } else {
        let store = runtime.block_on(SqliteStore::open(&store)).unwrap();
        let store = Arc::new(Stepped::new(store, &origin));
        serve(&runtime, || store.client(start()));
    }
}

/// Each call has a client and a task of its own, so that it goes through discovery, and holds up no
/// later call.
fn serve(runtime: &Runtime, new_client: impl Fn() -> Client) {
    for (tool, request) in calls() {
        let call = runtime.spawn(call(new_client(), tool, request));
        runtime.spawn(async {
            // The test is waiting for a line, and would hang.
            say(call.await.unwrap_or_else(|_| std::process::exit(1)));
        });
    }
}

async fn call(client: Client, tool: String, request: String) -> String {
    let consent = FallbackOptions::new().accept([
        FallbackLoss::FeedVersionNotAtomic,
        FallbackLoss::PricingVersionNotAtomic,
        FallbackLoss::MutationIdempotencyNotGuaranteed,
    ]);
    let result = match tool.as_str() {
        "redeem" => client.redeem_json(request, CallOptions::new()).await,
        tool => client.call_json_or_fall_back(tool, request, consent).await,
    };
    client.wait(result, LIMIT).await.to_json().unwrap()
}

struct Stepped<S> {
    store: S,
    origin: String,
}

impl<S: Store + AccountStore> Stepped<S> {
    fn new(store: S, origin: &str) -> Self {
        let origin = origin.to_owned();
        Self { store, origin }
    }

    fn client(self: &Arc<Self>, builder: adcp_agent::ClientBuilder) -> Client {
        let accounts = AccountRegistry::new(self.clone(), "agency", &self.origin);
        let operations = OperationLog::new(self.clone(), "agency", &self.origin);
        (builder.accounts(accounts).operations(operations).build()).unwrap()
    }
}

impl<S> Stepped<S> {
    async fn around<T>(&self, name: &str, work: impl Future<Output = T>) -> T {
        wire::send(&self.origin, "POST /step", &[], format!("before {name}")).await;
        let outcome = work.await;
        wire::send(&self.origin, "POST /step", &[], format!("after {name}")).await;
        outcome
    }
}

impl<S: Store> Store for Stepped<S> {
    fn label(&self) -> String {
        self.store.label()
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        self.around("fetch", self.store.fetch(keys)).await
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        self.around("commit", self.store.commit(changes)).await
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.store.page(after, limit).await
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.store.due(table, by, limit).await
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        self.store.purge(by, limit).await
    }
}

impl<S: AccountStore> AccountStore for Stepped<S> {
    fn name(&self) -> String {
        self.store.name()
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        (self.around("account read", self.store.read(partition, names))).await
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.store.list(partition).await
    }

    async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
        (self.around("account swap", self.store.swap(partition, swaps))).await
    }
}
