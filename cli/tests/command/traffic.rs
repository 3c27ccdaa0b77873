//! What our own client and server say to each other, recorded on 127.0.0.1.

use std::future::pending;
use std::sync::{Arc, LazyLock, Mutex};

use adcp::v3_2::{CreateMediaBuyRequest, CreateMediaBuyResponse};
use adcp::{Json, Model, RELEASES, Release};
use adcp_agent::signing::{Algorithm, SigningKey};
use adcp_agent::store::MemoryStore;
use adcp_agent::{
    AdcpError, CallOptions, Client, Context, Ledger, Listener, Seller, Server, Transport,
    WebhookWorker, Webhooks, idempotency_key,
};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use serde_json::{Value, json};

/// Once for each link and release.
pub static SESSIONS: LazyLock<Vec<Session>> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let links = [Link::Mcp, Link::A2a0_3, Link::A2a1_0].into_iter();
    let each = links.flat_map(|link| RELEASES.iter().map(move |release| (link, release)));
    each.map(|(link, release)| runtime.block_on(record(link, release)))
        .collect()
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Mcp,
    A2a0_3,
    A2a1_0,
}

#[derive(Clone)]
pub struct Exchange {
    pub call: String,
    pub reply: String,
}

pub struct Session {
    pub link: Link,
    pub release: Release,
    /// Every body in order, one a line: the handshake, discovery and the webhooks too.
    pub log: String,
    pub discovery: Exchange,
    pub bought: Exchange,
    pub refused: Exchange,
    pub paused: Exchange,
    pub submitted: Exchange,
    /// For the task of `submitted`, once it has completed.
    pub polled: Exchange,
    pub webhook: String,
    pub report: String,
}

pub fn session(link: Link, release: Release) -> &'static Session {
    let mut sessions = SESSIONS.iter();
    sessions
        .find(|it| (it.link, it.release) == (link, release))
        .unwrap()
}

impl Session {
    /// The pointer to a call's arguments.
    pub fn arguments(&self) -> &'static str {
        match self.link {
            Link::Mcp => "/params/arguments",
            Link::A2a0_3 => "/params/message/parts/0/data/parameters",
            Link::A2a1_0 => "/params/message/parts/0/data/input",
        }
    }

    /// The pointer to a final reply's payload.
    pub fn payload(&self) -> &'static str {
        match self.link {
            Link::Mcp => "/result/structuredContent",
            Link::A2a0_3 => "/result/artifacts/0/parts/0/data",
            Link::A2a1_0 => "/result/task/artifacts/0/parts/0/data",
        }
    }
}

type Tape = Arc<Mutex<Vec<Exchange>>>;

async fn record(link: Link, release: Release) -> Session {
    let key = SigningKey::generate(Algorithm::Ed25519, "k1").unwrap();
    let ledger =
        Ledger::builder(MemoryStore::new()).webhooks(Webhooks::new().key(key).allow_loopback());
    let ledger = ledger.anonymous_callers_as_one().build().unwrap();
    let mut server = Server::new(seller(&ledger));
    if link == Link::A2a0_3 {
        let none = Json::Array(Vec::new());
        server = server
            .card_member("supportedInterfaces", none)
            .card_member("capabilities", json!({}));
    }
    let tape = Tape::default();
    let origin = serve(server.into_router(), &tape).await;
    let hook = serve(Router::new().fallback(async || ""), &tape).await;
    let client = match link {
        Link::Mcp => Client::builder(Transport::Mcp, &format!("{origin}/mcp")),
        _ => Client::builder(Transport::A2a, &origin),
    };
    let client = client.ceiling(release).build().unwrap();

    let last = || tape.lock().unwrap().last().unwrap().clone();
    let call = async |tool: &str, request: Value| {
        let result = client
            .call_json(tool, request.to_string(), CallOptions::new())
            .await;
        (result, last())
    };
    client.capabilities().await.unwrap();
    let discovery = last();
    let reporting = json!({"reporting_webhook": {
        "url": hook, "reporting_frequency": "daily",
        "authentication": {"schemes": ["Bearer"], "credentials": "0123456789abcdef0123456789abcdef"},
    }});
    let (_, bought) = call("create_media_buy", buy("now", reporting)).await;
    let (_, refused) = call("create_media_buy", buy("never", json!({}))).await;
    let (_, paused) = call("create_media_buy", buy("ask", json!({}))).await;
    let push = json!({"push_notification_config": {"url": hook, "operation_id": "op-1"}});
    let (pending, submitted) = call("create_media_buy", buy("later", push)).await;

    let worker = WebhookWorker::new(&ledger).unwrap();
    let id = pending.metadata.task_id.clone().expect(&submitted.reply);
    let task = ledger.task(None, &id).await.unwrap().unwrap();
    task.complete(&confirmation()).await.unwrap();
    worker.run_until_idle().await.unwrap();
    let webhook = last().call;
    client.poll(pending).await.into_data().unwrap();
    let polled = last();
    ledger
        .report_delivery(None, "buy-1", &delivery())
        .await
        .unwrap()
        .unwrap();
    worker.run_until_idle().await.unwrap();
    let report = last().call;

    let exchanges = tape.lock().unwrap().clone().into_iter();
    let bodies = exchanges
        .flat_map(|it| [it.call, it.reply])
        .filter(|body| !body.is_empty());
    let log = bodies.map(|body| body + "\n").collect();
    Session {
        link,
        release,
        log,
        discovery,
        bought,
        refused,
        paused,
        submitted,
        polled,
        webhook,
        report,
    }
}

fn seller(ledger: &Ledger) -> Seller {
    let handler =
        async |request: CreateMediaBuyRequest, context: Context| match request.po_number.as_deref()
        {
            Some("now") => Ok(confirmation()),
            Some("ask") => Ok(model(
                json!({"status": "input-required", "reason": "APPROVAL_REQUIRED"}),
            )),
            Some("later") => context.start_task()?.submitted(),
            _ => Err(AdcpError::new("BUDGET_TOO_LOW", "too little")),
        };
    let seller = Seller::builder("Trails")
        .protocol("signals")
        .ledger(ledger.clone());
    let seller = seller.identity(
        "https://trails.example/.well-known/brand.json",
        "https://trails.example",
    );
    seller.handle(handler).build().unwrap()
}

/// Serves a router, and puts each of its POSTs on the tape.
async fn serve(router: Router, tape: &Tape) -> String {
    let tape = tape.clone();
    let recorder = move |request: Request, next: Next| {
        let tape = tape.clone();
        async move {
            let (head, body) = request.into_parts();
            let call = text(body).await;
            let response = next
                .run(Request::from_parts(head, call.clone().into()))
                .await;
            let (head, body) = response.into_parts();
            let reply = text(body).await;
            if !call.is_empty() {
                tape.lock().unwrap().push(Exchange {
                    call,
                    reply: reply.clone(),
                });
            }
            Response::from_parts(head, Body::from(reply))
        }
    };
    let listener = Listener::loopback(0).await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(listener.serve(router.layer(from_fn(recorder)), pending()));
    origin
}

async fn text(body: Body) -> String {
    String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().to_vec()).unwrap()
}

fn buy(po_number: &str, mut request: Value) -> Value {
    request["po_number"] = json!(po_number);
    request["idempotency_key"] = json!(idempotency_key());
    request["account"] = json!({"account_id": "a"});
    request["brand"] = json!({"domain": "boots.example"});
    request["start_time"] = json!("asap");
    request["end_time"] = json!("2035-07-01T00:00:00Z");
    request["packages"] = json!([{"product_id": "p", "pricing_option_id": "cpm", "budget": 2500}]);
    request
}

fn confirmation() -> CreateMediaBuyResponse {
    model(json!({
        "status": "completed", "media_buy_status": "active", "media_buy_id": "buy-1",
        "confirmed_at": "2030-01-01T00:00:00Z", "revision": 1, "packages": [],
    }))
}

fn delivery() -> Json {
    let totals = json!({"impressions": 10, "spend": 5});
    model(json!({
        "status": "completed", "currency": "USD",
        "reporting_period": {"start": "2030-01-01T00:00:00Z", "end": "2030-01-02T00:00:00Z"},
        "media_buy_deliveries": [{"media_buy_id": "buy-1", "status": "active", "totals": totals, "by_package": []}],
    }))
}

fn model<T: Model>(value: Value) -> T {
    T::from_json(value.to_string()).unwrap()
}

/// A frame after a change to its tree.
pub fn edited(frame: &str, edit: impl FnOnce(&mut Value)) -> String {
    let mut frame = parsed(frame);
    edit(&mut frame);
    frame.to_string()
}

#[track_caller]
pub fn parsed(json: &str) -> Value {
    serde_json::from_str(json).expect(json)
}

#[track_caller]
pub fn part(frame: &str, pointer: &str) -> Value {
    parsed(frame).pointer(pointer).expect(frame).clone()
}

/// A frame with a member of the object at `pointer` set.
pub fn with(frame: &str, pointer: &str, name: &str, value: Value) -> String {
    edited(frame, |frame| {
        frame.pointer_mut(pointer).unwrap()[name] = value
    })
}

/// A frame without a member of the object at `pointer`.
pub fn without(frame: &str, pointer: &str, name: &str) -> String {
    edited(frame, |frame| {
        let object = frame.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
        object.remove(name).unwrap();
    })
}
