//! A seller that says what a test tells it to, and records what it hears.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::{Value, json};

use super::{serve_router, with};

#[derive(Clone, Debug)]
pub struct Heard {
    pub verb: Method,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Heard {
    pub fn method(&self) -> &str {
        self.body["method"].as_str().unwrap_or_default()
    }

    /// The tool of an MCP or A2A call, or else the JSON-RPC method.
    pub fn tool(&self) -> &str {
        let params = &self.body["params"];
        let skill = params["message"]["parts"][0]["data"]["skill"].as_str();
        params["name"].as_str().or(skill).unwrap_or(self.method())
    }

    pub fn arguments(&self) -> &Value {
        &self.body["params"]["arguments"]
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn frame(&self, result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.body["id"], "result": result})
    }

    pub fn result(&self, result: Value) -> Response {
        self.frame(result).to_string().into_response()
    }

    pub fn payload(&self, payload: Value) -> Response {
        self.result(json!({"content": [], "structuredContent": payload}))
    }

    pub fn failure(&self, error: Value) -> Response {
        self.result(json!({"isError": true, "structuredContent": {"adcp_error": error}}))
    }

    pub fn rpc_error(&self, code: i32) -> Response {
        let error = json!({"code": code, "message": "Refused"});
        let frame = json!({"jsonrpc": "2.0", "id": self.body["id"], "error": error});
        frame.to_string().into_response()
    }

    /// The answer to either step of MCP's handshake.
    pub fn handshake(&self) -> Option<Response> {
        match self.method() {
            "initialize" => Some(self.result(json!({"protocolVersion": "2025-06-18"}))),
            "notifications/initialized" => Some(StatusCode::ACCEPTED.into_response()),
            _ => None,
        }
    }
}

pub struct Scripted {
    pub origin: String,
    heard: Arc<Mutex<Vec<Heard>>>,
}

impl Scripted {
    pub async fn start(script: impl Fn(&Heard) -> Response + Send + Sync + 'static) -> Self {
        let heard = Arc::<Mutex<Vec<Heard>>>::default();
        let (log, script) = (heard.clone(), Arc::new(script));
        let answer = move |verb, uri: Uri, headers, body: Bytes| async move {
            let body = serde_json::from_slice(&body).unwrap_or_default();
            let heard = Heard {
                verb,
                path: uri.path().to_owned(),
                headers,
                body,
            };
            log.lock().unwrap().push(heard.clone());
            script(&heard)
        };
        let origin = serve_router(Router::new().fallback(answer)).await;
        Self { origin, heard }
    }

    /// An MCP seller of these versions. The script answers what follows discovery.
    pub async fn mcp(
        versions: &'static [&str],
        script: impl Fn(&Heard) -> Response + Send + Sync + 'static,
    ) -> Self {
        Self::start(move |heard| {
            heard.handshake().unwrap_or_else(|| match heard.tool() {
                "get_adcp_capabilities" => heard.payload(capabilities(versions)),
                _ => script(heard),
            })
        })
        .await
    }

    pub fn heard(&self) -> Vec<Heard> {
        self.heard.lock().unwrap().clone()
    }

    pub fn calls(&self, tool: &str) -> Vec<Heard> {
        self.heard()
            .into_iter()
            .filter(|heard| heard.tool() == tool)
            .collect()
    }
}

/// The payload that answers a buy, or else `list_accounts`.
pub fn answer_to(tool: &str) -> Value {
    match tool {
        "create_media_buy" => super::confirmation(),
        _ => super::value(&super::no_accounts()),
    }
}

/// With no versions, they are those of a 3.0 seller that came through protobuf.
pub fn capabilities(versions: &[&str]) -> Value {
    let mut adcp = json!({"major_versions": [3.0], "idempotency": {"supported": false}});
    if !versions.is_empty() {
        adcp = with(adcp, json!({"supported_versions": versions}));
    }
    json!({"status": "completed", "adcp": adcp, "supported_protocols": ["media_buy"]})
}
