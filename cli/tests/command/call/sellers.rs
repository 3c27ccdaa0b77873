//! Sellers on 127.0.0.1 that answer as a test tells them to, and keep what they were sent.

use std::collections::HashMap;
use std::future::{pending, ready};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use adcp::v3_2::{
    CreateMediaBuyRequest, GetProductsRequest, GetTaskStatusRequest, ListAccountsRequest,
    SiTerminateSessionRequest, SyncAccountsRequest,
};
use adcp::{App3_2, Model, Release, Speaks};
use adcp_agent::{AdcpError, Context, Listener, Seller, SellerBuilder, Server};
use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

#[derive(Clone)]
pub enum Reply {
    Data(Value),
    Error(AdcpError),
    Never,
}

pub struct Shop {
    pub origin: String,
    books: Arc<Books>,
    _runtime: Runtime,
}

#[derive(Default)]
struct Books {
    replies: Mutex<HashMap<&'static str, Reply>>,
    calls: Mutex<Vec<(&'static str, Value)>>,
    called: Condvar,
    /// The `Authorization` of every HTTP request.
    requests: Mutex<Vec<Option<String>>>,
}

impl Shop {
    /// It replays keys, so far as its capabilities go.
    pub fn of(releases: &[Release]) -> Self {
        Self::with(|seller| {
            seller
                .releases(releases.to_vec())
                .idempotency(Duration::from_secs(86_400))
        })
    }

    pub fn with(configure: impl FnOnce(SellerBuilder) -> SellerBuilder) -> Self {
        let books = Arc::<Books>::default();
        let mut seller = Seller::builder("Trails").protocol("signals");
        seller = handle::<ListAccountsRequest>(seller, &books);
        seller = handle::<SyncAccountsRequest>(seller, &books);
        seller = handle::<GetProductsRequest>(seller, &books);
        seller = handle::<CreateMediaBuyRequest>(seller, &books);
        seller = handle::<GetTaskStatusRequest>(seller, &books);
        seller = handle::<SiTerminateSessionRequest>(seller, &books);
        let kept = books.clone();
        let server =
            Server::new(configure(seller).build().unwrap()).authenticate_headers(move |request| {
                kept.requests
                    .lock()
                    .unwrap()
                    .push(authorization(request.headers()));
                ready(Ok(None))
            });
        let shop = Self::serve(books, || server.into_router());
        shop.answers(
            "list_accounts",
            json!({"status": "completed", "accounts": []}),
        );
        shop.answers("create_media_buy", confirmation());
        shop
    }

    /// An MCP seller of 3.2 that no SDK holds to the protocol. `answer` gets the `Authorization` of
    /// each call but discovery, and gives an HTTP status with the payload, or with the whole body.
    pub fn careless(answer: fn(&str) -> (u16, Value)) -> Self {
        let respond = async move |headers: HeaderMap, body: String| {
            let rpc: Value = serde_json::from_str(&body).unwrap_or_default();
            let result = match (rpc["method"].as_str(), rpc["params"]["name"].as_str()) {
                (Some("initialize"), _) => json!({"protocolVersion": "2025-11-25"}),
                (Some("tools/list"), _) => {
                    json!({"tools": [{"name": "list_accounts"}, {"name": "\u{1b}[2Jx"}]})
                }
                (_, Some("get_adcp_capabilities")) => json!({"structuredContent": {
                    "status": "completed",
                    "adcp": {"major_versions": [3], "supported_versions": ["3.2"], "idempotency": {"supported": false}},
                    "supported_protocols": ["signals", "\u{9b}2J"],
                }}),
                (Some("tools/call"), _) => {
                    match answer(&authorization(&headers).unwrap_or_default()) {
                        (200, payload) => json!({"structuredContent": payload}),
                        (status, body) => {
                            return (StatusCode::from_u16(status).unwrap(), body.to_string());
                        }
                    }
                }
                (Some(_), _) => return (StatusCode::ACCEPTED, String::new()),
                (None, _) => return (StatusCode::NOT_FOUND, String::new()),
            };
            (
                StatusCode::OK,
                json!({"jsonrpc": "2.0", "id": rpc["id"], "result": result}).to_string(),
            )
        };
        Self::routed(Router::new().route("/mcp", axum::routing::post(respond)))
    }

    pub fn routed(router: Router) -> Self {
        Self::serve(Arc::default(), || router)
    }

    fn serve(books: Arc<Books>, router: impl FnOnce() -> Router) -> Self {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let origin = runtime.block_on(async {
            let listener = Listener::loopback(0).await.unwrap();
            let origin = format!("http://{}", listener.local_addr().unwrap());
            tokio::spawn(listener.serve(router(), pending()));
            origin
        });
        Self {
            origin,
            books,
            _runtime: runtime,
        }
    }

    /// The start of a command line, over MCP.
    pub fn call(&self) -> String {
        format!("call {}/mcp", self.origin)
    }

    pub fn on_both_transports(&self) -> [String; 2] {
        [self.call(), format!("call --transport a2a {}", self.origin)]
    }

    pub fn replies(&self, tool: &'static str, reply: Reply) {
        self.books.replies.lock().unwrap().insert(tool, reply);
    }

    pub fn answers(&self, tool: &'static str, data: Value) {
        self.replies(tool, Reply::Data(data));
    }

    /// The requests to a tool since this was last asked, as they were on the wire.
    pub fn take(&self, tool: &str) -> Vec<Value> {
        let mut calls = self.books.calls.lock().unwrap();
        let taken = calls.extract_if(.., |(name, _)| *name == tool);
        taken.map(|(_, request)| request).collect()
    }

    /// The `Authorization` of each HTTP request since this was last asked.
    pub fn take_authorizations(&self) -> Vec<Option<String>> {
        std::mem::take(&mut self.books.requests.lock().unwrap())
    }

    #[cfg(unix)]
    pub fn await_call(&self, tool: &str) {
        let calls = self.books.calls.lock().unwrap();
        let is_absent =
            |calls: &mut Vec<(&str, Value)>| calls.iter().all(|(name, _)| *name != tool);
        let waited =
            self.books
                .called
                .wait_timeout_while(calls, Duration::from_secs(300), is_absent);
        assert!(!waited.unwrap().1.timed_out(), "{tool} was never called");
    }
}

fn handle<R: Model>(seller: SellerBuilder, books: &Arc<Books>) -> SellerBuilder
where
    App3_2: Speaks<R>,
{
    let (tool, books) = (<App3_2 as Speaks<R>>::TOOL, books.clone());
    seller.handle(move |_: R, context: Context| {
        let reply = books.replies.lock().unwrap().get(tool).cloned();
        let request = serde_json::from_slice(context.wire_request()).unwrap();
        books.calls.lock().unwrap().push((tool, request));
        books.called.notify_all();
        async move {
            match reply.unwrap() {
                Reply::Data(data) => Ok(Model::from_json(data.to_string()).unwrap()),
                Reply::Error(error) => Err(error),
                Reply::Never => pending().await,
            }
        }
    })
}

fn authorization(headers: &HeaderMap) -> Option<String> {
    Some(headers.get("authorization")?.to_str().unwrap().to_owned())
}

pub fn confirmation() -> Value {
    json!({
        "status": "completed", "media_buy_status": "active", "media_buy_id": "buy-1",
        "confirmed_at": "2030-01-01T00:00:00Z", "revision": 1, "packages": [],
    })
}

pub fn submitted() -> Value {
    json!({"status": "submitted", "task_id": "task-7"})
}

/// What a poll of that task gives.
pub fn task(status: &str) -> Value {
    let mut task = json!({
        "task_id": "task-7", "task_type": "create_media_buy", "protocol": "media-buy", "status": status,
        "created_at": "2030-01-01T00:00:00Z", "updated_at": "2030-01-01T00:00:00Z",
    });
    if status == "completed" {
        task["result"] = confirmation();
    }
    task
}
