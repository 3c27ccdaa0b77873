//! A scripted seller of one release, on one transport, with a client of it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use adcp_agent::fallback::OperationLog;
use adcp_agent::store::{Key, MemoryStore, Row, Store};
use adcp_agent::{Client, Transport};
use axum::response::{IntoResponse, Response};
use http::StatusCode;

use super::*;
use crate::support::scripted::{Heard, Scripted};
use crate::support::{TRANSPORTS, builder};

/// Of the buyer `buyer` at the seller `seller`.
pub const PARTITION: &str = "2d5fed170be88bc1d84bc0bf844b3d343b9d5659273d702c9066433d877f3e45";

pub enum Reply {
    Payload(Value),
    Error(&'static str),
    /// A gateway's failure, after which nobody knows what the seller did.
    Lost,
    /// An A2A task that waits for input.
    Question,
}

pub struct Script {
    pub release: &'static str,
    pub tools: Vec<&'static str>,
    pub idempotency: Value,
    pub media_buy: Value,
    /// By tool. Once they run out, the seller gives an ordinary success.
    replies: HashMap<&'static str, VecDeque<Reply>>,
}

pub struct Stage {
    pub release: &'static str,
    pub transport: Transport,
    pub store: MemoryStore,
    pub client: Client,
    seller: Scripted,
    script: Arc<Mutex<Script>>,
}

impl Stage {
    /// One for each of these releases on each transport.
    pub async fn each(releases: &[&'static str]) -> Vec<Self> {
        let mut stages = Vec::new();
        for release in releases {
            for transport in TRANSPORTS {
                stages.push(Self::new(release, transport).await);
            }
        }
        stages
    }

    async fn new(release: &'static str, transport: Transport) -> Self {
        let script = Arc::new(Mutex::new(Script {
            release,
            tools: vec![GET_PRODUCTS, CREATE, UPDATE],
            idempotency: json!({"supported": true, "replay_ttl_seconds": 3600}),
            media_buy: json!({}),
            replies: HashMap::new(),
        }));
        let shared = script.clone();
        let seller = Scripted::start(move |heard| shared.lock().unwrap().answer(heard)).await;
        let store = MemoryStore::new();
        Self {
            client: client(transport, &seller, &store, "buyer"),
            release,
            transport,
            store,
            seller,
            script,
        }
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    pub fn queue(&self, tool: &'static str, reply: Reply) {
        self.script()
            .replies
            .entry(tool)
            .or_default()
            .push_back(reply);
    }

    pub fn reply(&self, tool: &'static str, payload: Value) {
        self.queue(tool, Reply::Payload(payload));
    }

    /// Queues a page of the feed, with more members.
    pub fn page(&self, products: Value, members: Value) {
        self.reply(GET_PRODUCTS, with(page(self.release, products), members));
    }

    /// Queues a task, and its end.
    pub fn task(&self, tool: &'static str, result: Value) {
        self.reply(tool, json!({"status": "submitted", "task_id": "task-1"}));
        let task = crate::polling::task(
            "completed",
            json!({"task_id": "task-1", "task_type": tool, "result": result}),
        );
        self.reply("get_task_status", task);
    }

    /// The client of a new process, which has only the store.
    pub fn restart(&mut self) {
        self.restart_as("buyer");
    }

    pub fn restart_as(&mut self, buyer: &str) {
        self.client = client(self.transport, &self.seller, &self.store, buyer);
    }

    /// The seller gains 3.2, and the new tool.
    pub fn upgrade(&self, tool: &'static str) {
        let mut script = self.script();
        script.release = "3.2";
        script.tools.push(tool);
        script.media_buy = json!({"lifecycle_tools": [tool]});
    }

    pub async fn call(&self, tool: &str, request: Value) -> Outcome {
        self.call_with(tool, request, consent()).await
    }

    pub async fn call_with(&self, tool: &str, request: Value, options: FallbackOptions) -> Outcome {
        println!("{tool} at {} over {:?}", self.release, self.transport);
        (self
            .client
            .call_json_or_fall_back(tool, request.to_string(), options))
        .await
    }

    pub async fn wait(&self, pending: Outcome) -> Outcome {
        self.client.wait(pending, Duration::from_secs(60)).await
    }

    /// The requests that a tool got, as they were on the wire.
    pub fn wire(&self, tool: &str) -> Vec<Value> {
        self.seller.calls(tool).iter().map(arguments).collect()
    }

    /// Likewise, without their versions.
    pub fn sent(&self, tool: &str) -> Vec<Value> {
        let requests = self.wire(tool).into_iter();
        (requests.map(|it| without(it, &["adcp_version", "adcp_major_version"]))).collect()
    }

    pub async fn rows(&self, table: &str) -> Vec<(Key, Row)> {
        self.store
            .page(&Key::new(table, PARTITION, ""), 9)
            .await
            .unwrap()
    }

    pub fn has_sent_nothing(&self) -> bool {
        [GET_PRODUCTS, CREATE, UPDATE]
            .iter()
            .all(|tool| self.wire(tool).is_empty())
    }
}

fn client(transport: Transport, seller: &Scripted, store: &MemoryStore, buyer: &str) -> Client {
    let log = OperationLog::new(store.clone(), buyer, "seller");
    let client = builder(transport, &seller.origin).poll_interval(Duration::from_millis(1));
    client.operations(log).build().unwrap()
}

fn arguments(heard: &Heard) -> Value {
    match heard.method() {
        "SendMessage" => heard.body["params"]["message"]["parts"][0]["data"]["parameters"].clone(),
        _ => heard.arguments().clone(),
    }
}

impl Script {
    fn answer(&mut self, heard: &Heard) -> Response {
        if let Some(handshake) = heard.handshake() {
            return handshake;
        }
        let named = |key: &str| Vec::from_iter(self.tools.iter().map(|tool| json!({key: tool})));
        let reply = match heard.tool() {
            "" => {
                let interfaces = json!([{"url": "/", "protocolVersion": "1.0"}]);
                let card = json!({"supportedInterfaces": interfaces, "skills": named("id")});
                return card.to_string().into_response();
            }
            "tools/list" => return heard.result(json!({"tools": named("name")})),
            tool => (self.replies.get_mut(tool).and_then(VecDeque::pop_front))
                .unwrap_or_else(|| self.ordinary(tool, &arguments(heard))),
        };
        let (state, data) = match reply {
            Reply::Lost => return StatusCode::BAD_GATEWAY.into_response(),
            Reply::Question => ("INPUT_REQUIRED", json!({"reason": "APPROVAL_REQUIRED"})),
            Reply::Payload(payload) => ("COMPLETED", payload),
            Reply::Error(code) => (
                "FAILED",
                json!({"adcp_error": {"code": code, "message": "No"}}),
            ),
        };
        if heard.method() != "SendMessage" {
            return heard.result(json!({"isError": state == "FAILED", "structuredContent": data}));
        }
        heard.result(json!({"task": {
            "id": "a-1", "contextId": "c-1", "status": {"state": format!("TASK_STATE_{state}")},
            "artifacts": [{"parts": [{"data": data}]}],
        }}))
    }

    fn ordinary(&self, tool: &str, request: &Value) -> Reply {
        let release = request["adcp_version"].as_str().unwrap_or("3.0");
        Reply::Payload(match tool {
            "get_adcp_capabilities" => json!({
                "status": "completed", "supported_protocols": ["media_buy"], "media_buy": self.media_buy,
                "adcp": {
                    "major_versions": [3], "idempotency": self.idempotency,
                    "supported_versions": ALL.iter().filter(|it| **it <= self.release).collect::<Vec<_>>(),
                },
            }),
            GET_PRODUCTS => page(release, json!([product("river")])),
            CREATE | UPDATE => without(
                confirmation(release),
                if tool == UPDATE {
                    &["confirmed_at", "packages"]
                } else {
                    &[]
                },
            ),
            "control_media_buy" => {
                json!({"status": "completed", "media_buy_id": "buy-1", "revision": 2})
            }
            _ => return Reply::Error("UNSUPPORTED_FEATURE"),
        })
    }
}
