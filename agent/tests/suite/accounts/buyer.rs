//! A buyer whose seller is played by the test, and the messages that pass between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use adcp::{AccountKeys, Model, Release};
use adcp_agent::accounts::{
    AccountRecord, AccountRegistry, AccountStore, MemoryStore, StoreError, Swap,
};
use adcp_agent::{AdcpError, Answer, Call, CallOptions, Delivery};
use futures_util::FutureExt;
use serde_json::{Value, json};

use super::stores::key;

/// A store whose reads and writes can be switched off.
#[derive(Default)]
pub struct Faulty {
    store: MemoryStore,
    pub fails_reads: AtomicBool,
    pub fails_writes: AtomicBool,
}

fn unless(fails: &AtomicBool) -> Result<(), StoreError> {
    if fails.load(Ordering::Relaxed) {
        return Err(StoreError::unavailable("the disk is gone"));
    }
    Ok(())
}

impl AccountStore for Faulty {
    fn name(&self) -> String {
        "faulty".into()
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        unless(&self.fails_reads)?;
        self.store.read(partition, names).await
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.store.list(partition).await
    }

    async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
        unless(&self.fails_writes)?;
        self.store.swap(partition, swaps).await
    }
}

pub struct Buyer {
    pub store: Arc<Faulty>,
    pub registry: AccountRegistry,
    pub options: CallOptions,
}

/// What the seller does with a request.
pub enum Reply {
    Data(Value),
    Error(Value),
    None(Delivery),
}

pub struct Called {
    /// It is null if nothing was sent.
    pub wire: Value,
    pub result: Value,
}

impl Buyer {
    pub fn new(policy: AccountKeys) -> Self {
        let store = Arc::new(Faulty::default());
        Self {
            registry: AccountRegistry::new(Arc::clone(&store), "agency", "trails"),
            store,
            options: CallOptions::new().account_keys(policy),
        }
    }

    pub fn call(&self, release: Release, tool: &str, request: &Value, reply: Reply) -> Called {
        let call = Call::new(tool, request.to_string(), self.options.clone()).unwrap();
        let payload = |payload: Value| Model::from_json(payload.to_string()).unwrap();
        let (wire, result) = match now(self.registry.prepare(&call, release.into())) {
            Err(refused) => (Value::Null, refused),
            Ok(outgoing) => {
                let mut result = match reply {
                    Reply::Data(data) => outgoing.finish(Answer::success(payload(data))),
                    Reply::Error(error) => {
                        outgoing.finish(Answer::failure(payload(json!({"adcp_error": error}))))
                    }
                    Reply::None(delivery) => {
                        outgoing.fail(AdcpError::new("SERVICE_UNAVAILABLE", "gone"), delivery)
                    }
                };
                now(self.registry.settle(&outgoing, &mut result));
                (serde_json::from_str(outgoing.json()).unwrap(), result)
            }
        };
        let result = serde_json::from_str(&result.to_json().unwrap()).unwrap();
        Called { wire, result }
    }

    pub fn sync(&self, release: Release, keys: &[Value], rows: &[Value]) -> Called {
        self.call(release, "sync_accounts", &provisioning(keys), synced(rows))
    }

    pub fn provision(&self, release: Release, key: Value) -> Called {
        self.sync(release, &[key], &[row(plain(), "acct-1")])
    }

    pub fn read(&self, release: Release, account: Value) -> Called {
        let buys = Reply::Data(json!({"status": "completed", "media_buys": []}));
        self.call(
            release,
            "get_media_buys",
            &json!({"account": account}),
            buys,
        )
    }

    pub fn record(&self, reference: &Value) -> Option<AccountRecord> {
        now(self.registry.record(&key(reference))).unwrap()
    }

    pub fn account_id(&self, reference: &Value) -> Option<String> {
        self.record(reference)?.account_id
    }
}

/// The memory store never waits.
pub fn now<T>(future: impl Future<Output = T>) -> T {
    future.now_or_never().unwrap()
}

pub fn with(mut object: Value, name: &str, value: impl Into<Value>) -> Value {
    object[name] = value.into();
    object
}

pub fn plain() -> Value {
    json!({"brand": {"domain": "boots.example"}, "operator": "agency.example"})
}

pub fn paying(currency: &str) -> Value {
    with(plain(), "currency", currency)
}

pub fn full() -> Value {
    json!({
        "brand": {"domain": "boots.example", "countries": ["SE", "NO"]}, "operator": "agency.example",
        "operator_unit": {"id": "emea", "name": "Europe"}, "currency": "EUR", "timezone": "Europe/Oslo",
    })
}

pub fn mutation(name: &str, value: impl Into<Value>) -> Value {
    with(json!({"idempotency_key": "0123456789abcdef"}), name, value)
}

pub fn provisioning(keys: &[Value]) -> Value {
    let entries = keys
        .iter()
        .map(|key| with(key.clone(), "billing", "operator"));
    mutation("accounts", entries.collect::<Value>())
}

pub fn row(echo: Value, account_id: &str) -> Value {
    with(
        with(with(echo, "account_id", account_id), "action", "created"),
        "status",
        "active",
    )
}

pub fn failed_row(code: &str) -> Value {
    let row = with(with(plain(), "action", "failed"), "status", "rejected");
    with(row, "errors", json!([{"code": code, "message": "no"}]))
}

pub fn synced(rows: &[Value]) -> Reply {
    Reply::Data(json!({"status": "completed", "accounts": rows}))
}

pub fn error(code: &str) -> Reply {
    Reply::Error(json!({"code": code, "message": "no"}))
}

impl Called {
    fn report(&self) -> &Value {
        &self.result["metadata"]["adcp_version_conversion"]
    }

    /// The pointers of the losses that have this reason, sorted.
    pub fn lost(&self, reason: &str) -> Vec<&str> {
        let losses = self.report()["losses"].as_array().unwrap().iter();
        let losses = losses.filter(|loss| loss["reason"] == reason);
        let mut pointers: Vec<_> = losses
            .map(|loss| loss["pointer"].as_str().unwrap())
            .collect();
        pointers.sort_unstable();
        pointers
    }

    pub fn migrations(&self) -> &Value {
        &self.report()["account_identity_migration_pending"]
    }
}
