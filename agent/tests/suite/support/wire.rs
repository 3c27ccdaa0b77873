//! HTTP by hand, for requests that no client would make.

use adcp::{Release, V3_0};
use adcp_agent::Transport;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::with;

pub const JSON: &str = "content-type: application/json";
pub const A2A_1_0: &str = "a2a-version: 1.0";
pub const PROFILE: &str = "a2a-extensions: https://adcontextprotocol.org/extensions/adcp/v3";

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub head: String,
    pub text: String,
    pub json: Value,
}

impl Response {
    /// The HTTP status, the JSON-RPC code and the AdCP code.
    #[track_caller]
    pub fn refusal(&self) -> (u16, i64, &str) {
        let error = &self.json["error"];
        let codes = error["code"]
            .as_i64()
            .zip(error["data"]["adcp_error"]["code"].as_str());
        let (rpc, adcp) = codes.unwrap_or_else(|| panic!("no structured error in {self:?}"));
        (self.status, rpc, adcp)
    }
}

/// Connects and writes a request's head, whose `line` is such as `POST /mcp`.
pub async fn begin(origin: &str, line: &str, headers: &[&str]) -> TcpStream {
    let host = origin.trim_start_matches("http://");
    let mut stream = TcpStream::connect(host).await.unwrap();
    let headers: String = headers
        .iter()
        .map(|header| format!("{header}\r\n"))
        .collect();
    let head = format!("{line} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n{headers}\r\n");
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

pub async fn write(origin: &str, line: &str, headers: &[&str], body: &[u8]) -> TcpStream {
    let length = format!("content-length: {}", body.len());
    let mut stream = begin(origin, line, &[headers, &[&length]].concat()).await;
    stream.write_all(body).await.unwrap();
    stream
}

pub async fn finish(mut stream: TcpStream) -> Response {
    let mut whole = String::new();
    stream.read_to_string(&mut whole).await.unwrap();
    let (head, text) = whole.split_once("\r\n\r\n").unwrap();
    Response {
        status: head[9..12].parse().unwrap(),
        head: head.to_owned(),
        text: text.to_owned(),
        json: serde_json::from_str(text).unwrap_or_default(),
    }
}

pub async fn send(origin: &str, line: &str, headers: &[&str], body: impl AsRef<[u8]>) -> Response {
    finish(write(origin, line, headers, body.as_ref()).await).await
}

pub async fn post(origin: &str, path: &str, headers: &[&str], body: &Value) -> Response {
    send(
        origin,
        &format!("POST {path}"),
        &[headers, &[JSON]].concat(),
        body.to_string(),
    )
    .await
}

pub fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})
}

pub fn tool_call(tool: &str, arguments: Value) -> Value {
    rpc("tools/call", json!({"name": tool, "arguments": arguments}))
}

pub fn message(method: &str, parts: Value) -> Value {
    rpc(
        method,
        json!({"message": {"messageId": "m-1", "role": "user", "parts": parts}}),
    )
}

/// Sends a request as it is, with its release's version and an `x-caller`, and gives the reply's payload.
pub async fn call_as(
    origin: &str,
    transport: Transport,
    release: Release,
    caller: &str,
    tool: &str,
    request: Value,
) -> Value {
    let request = if release == V3_0 {
        with(request, json!({"adcp_major_version": 3}))
    } else {
        with(request, json!({"adcp_version": release.name()}))
    };
    let caller = format!("x-caller: {}", caller);
    if transport == Transport::Mcp {
        let headers = [&*caller, "accept: application/json, text/event-stream"];
        let mut reply = post(origin, "/mcp", &headers, &tool_call(tool, request)).await;
        return reply.json["result"]["structuredContent"].take();
    }
    let parts = json!([{"data": {"skill": tool, "parameters": request}}]);
    let message = json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": parts}});
    let reply = post(
        origin,
        "/",
        &[&caller, A2A_1_0],
        &rpc("SendMessage", message),
    )
    .await;
    let task = &reply.json["result"]["task"];
    let parts =
        [&task["artifacts"][0], &task["status"]["message"]].map(|it| it["parts"].as_array());
    let mut parts = parts.into_iter().flatten().flatten();
    parts.find_map(|part| part.get("data")).unwrap().clone()
}
