//! A seller's webhooks, from their registration to a buyer on loopback.

mod payloads;
mod registrations;
mod reports;
mod retries;
mod workers;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use adcp::v3_2::{CreateMediaBuyRequest, CreateMediaBuyResponse};
use adcp::{Json, RELEASES, Release, V3_0, V3_1, V3_2};
use adcp_agent::signing::{Algorithm, SigningKey};
use adcp_agent::store::{Change, MemoryStore, Store};
use adcp_agent::{
    Context, Identity, Invocation, Ledger, Seller, SellerBuilder, Task, Transport, WebhookWorker,
    Webhooks, idempotency_key,
};
use axum::Router;
use axum::response::IntoResponse;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};

use crate::support::{bare_seller, buy, confirmation, model, serve_router, value, with};

pub const SECRET: &str = "0123456789abcdef0123456789abcdef";
pub const TOKEN: &str = "token-0123456789abcdef";

pub fn key() -> SigningKey {
    SigningKey::generate(Algorithm::Ed25519, "k1").unwrap()
}

pub fn local() -> Webhooks {
    Webhooks::new().key(key()).allow_loopback()
}

/// A seller whose buys become tasks, unless their `po_number` is `now`.
pub struct Desk {
    pub seller: Seller,
    pub ledger: Ledger,
}

impl Desk {
    pub fn new(store: impl Store, settings: Webhooks) -> Self {
        Self::of(bare_seller(), store, settings)
    }

    fn of(seller: SellerBuilder, store: impl Store, settings: Webhooks) -> Self {
        let ledger = Ledger::builder(store).webhooks(settings);
        let ledger = ledger.rate_limit(1000, 1000).anonymous_callers_as_one();
        let ledger = ledger.build().unwrap();
        let identity = json!({"brand_json_url": "https://trails.example/.well-known/brand.json"});
        let seller = (seller.ledger(ledger.clone()))
            .capabilities(move |all| model(with(value(&all), json!({"identity": identity}))))
            .handle(async |request: CreateMediaBuyRequest, context: Context| {
                match request.po_number.as_deref() {
                    Some("now") => Ok(bought()),
                    _ => context.start_task()?.submitted(),
                }
            });
        let seller = seller.build().unwrap();
        Self { seller, ledger }
    }

    async fn buy_as(&self, caller: &str, release: Release, members: Value) -> Value {
        let mut request = with(value(&buy()), json!({"idempotency_key": idempotency_key()}));
        if release != V3_0 {
            request["adcp_version"] = release.name().into();
        }
        let request = with(request, members).to_string();
        let call = Invocation::new(Transport::Mcp, "create_media_buy", request);
        let reply = self.seller.dispatch(call.identity(Identity::new(caller)));
        serde_json::from_str(&reply.await.json).unwrap()
    }

    async fn start_as(&self, caller: &str, release: Release, members: Value) -> Task {
        let answer = self.buy_as(caller, release, members).await;
        let id = answer["task_id"].as_str();
        let id = id.unwrap_or_else(|| panic!("{answer}"));
        self.ledger.task(Some(caller), id).await.unwrap().unwrap()
    }

    pub async fn start(&self, release: Release, config: Value) -> Task {
        let members = json!({"push_notification_config": config});
        self.start_as("ann", release, members).await
    }

    pub async fn deliver(&self) {
        let worker = WebhookWorker::new(&self.ledger).unwrap();
        worker.run_until_idle().await.unwrap();
    }
}

pub fn bought() -> CreateMediaBuyResponse {
    model(confirmation())
}

pub fn progress() -> Json {
    model(json!({"percentage": 40}))
}

type Scripted = (u16, [(&'static str, String); 1]);

/// A buyer's endpoint that keeps what it is sent.
#[derive(Clone)]
pub struct Inbox {
    pub url: String,
    posts: watch::Sender<Vec<(HeaderMap, String)>>,
    /// The next statuses, each with a header. After them it answers 200.
    script: Arc<Mutex<VecDeque<Scripted>>>,
    /// Each answer takes a permit.
    gate: Arc<Semaphore>,
}

impl Inbox {
    pub async fn new() -> Self {
        let inbox = Self::stalled().await;
        inbox.open();
        inbox
    }

    async fn stalled() -> Self {
        let mut inbox = Self {
            url: String::new(),
            posts: watch::Sender::default(),
            script: Arc::default(),
            gate: Arc::new(Semaphore::new(0)),
        };
        let own = inbox.clone();
        let answer = async move |headers: HeaderMap, body: String| {
            own.posts.send_modify(|posts| posts.push((headers, body)));
            own.gate.acquire().await.unwrap().forget();
            match own.script.lock().unwrap().pop_front() {
                Some((status, header)) => {
                    (StatusCode::from_u16(status).unwrap(), header).into_response()
                }
                None => StatusCode::OK.into_response(),
            }
        };
        inbox.url = serve_router(Router::new().fallback(answer)).await + "/hook?key=hidden";
        inbox
    }

    fn open(&self) {
        self.gate.add_permits(10_000);
    }

    /// The retry is an hour away, so that only [`hasten`] brings it on.
    fn fails(&self, status: u16) {
        self.answers(status, "retry-after", "3600");
    }

    fn answers(&self, status: u16, name: &'static str, value: &str) {
        let answer = (status, [(name, value.to_owned())]);
        self.script.lock().unwrap().push_back(answer);
    }

    pub fn config(&self) -> Value {
        json!({"url": self.url, "operation_id": "op-1"})
    }

    fn posts(&self) -> Vec<(HeaderMap, String)> {
        self.posts.borrow().clone()
    }

    pub fn bodies(&self) -> Vec<Value> {
        let posts = self.posts().into_iter();
        Vec::from_iter(posts.map(|(_, body)| serde_json::from_str(&body).unwrap()))
    }

    fn statuses(&self) -> Value {
        Value::from_iter(self.bodies().iter().map(|body| body["status"].clone()))
    }

    async fn has(&self, count: usize) {
        let mut posts = self.posts.subscribe();
        posts.wait_for(|posts| posts.len() >= count).await.unwrap();
    }
}

async fn pending(store: &impl Store) -> Vec<Value> {
    let rows = store.due("outbox", i64::MAX, 1000).await.unwrap();
    let record = |text: &str| serde_json::from_str::<Value>(text).unwrap()["record"].take();
    Vec::from_iter(rows.iter().map(|(_, row)| record(&row.value)))
}

/// Makes the outbox as it would be `seconds` later, with all of it due.
async fn hasten(store: &impl Store, seconds: u64) {
    for (key, row) in store.due("outbox", i64::MAX, 1000).await.unwrap() {
        let mut stored: Value = serde_json::from_str(&row.value).unwrap();
        stored["record"]["not_before"] = Value::Null;
        for name in ["created_at", "first_attempt_at"] {
            if let Some(time) = stored["record"][name].get_mut("secs_since_epoch") {
                *time = (time.as_u64().unwrap() - seconds).into();
            }
        }
        let mut later = row.clone().with_due_at(0);
        later.value = stored.to_string();
        let change = Change::new(key, Some(row.value), Some(later));
        assert!(store.commit(&[change]).await.unwrap());
    }
}

async fn scene() -> (Arc<MemoryStore>, Desk, Inbox) {
    let store = Arc::new(MemoryStore::new());
    (store.clone(), Desk::new(store, local()), Inbox::new().await)
}
