//! Polls of sellers that use older names, leave things out, or answer for another task.

mod a2a;
mod limits;
mod names;
mod results;

use std::time::Duration;

use adcp::v3_2::CreateMediaBuyResponse;
use adcp_agent::{TaskResult, Transport};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::polling::{eager, task};
use crate::support::scripted::{Heard, Scripted, capabilities};
use crate::support::*;

const NAMES: [&str; 3] = ["get_task_status", "tasks_get", "tasks/get"];
const BUY: &str = "create_media_buy";
/// Far longer than any of these tasks takes.
const LIMIT: Duration = Duration::from_secs(60);

fn a2a_task(state: Value, data: Value) -> Value {
    json!({"id": "a-1", "contextId": "c-1", "status": state, "artifacts": [{"parts": [{"data": data}]}]})
}

fn state(name: &str) -> Value {
    json!({"state": format!("TASK_STATE_{name}")})
}

/// A payload, on whichever transport asked.
fn answer(heard: &Heard, payload: Value) -> Response {
    match heard.method() {
        "SendMessage" => heard.result(json!({"task": a2a_task(state("COMPLETED"), payload)})),
        _ => heard.payload(payload),
    }
}

fn rpc_error(heard: &Heard, error: Value) -> String {
    json!({"jsonrpc": "2.0", "id": heard.body["id"], "error": error}).to_string()
}

fn unknown_tool(heard: &Heard) -> Response {
    let message = format!("No tool {}", heard.tool());
    rpc_error(heard, json!({"code": -32601, "message": message})).into_response()
}

/// A seller on both transports. The script answers what follows discovery.
async fn seller(
    versions: &'static [&str],
    listed: &'static str,
    script: impl Fn(&Heard) -> Response + Send + Sync + 'static,
) -> Scripted {
    Scripted::start(move |heard| {
        heard.handshake().unwrap_or_else(|| match heard.tool() {
            "" => {
                let interfaces = json!([{"url": "/", "protocolVersion": "1.0"}]);
                let card = json!({"supportedInterfaces": interfaces, "skills": [{"id": listed}]});
                card.to_string().into_response()
            }
            "tools/list" => heard.result(json!({"tools": [{"name": BUY}, {"name": listed}]})),
            "get_adcp_capabilities" => answer(heard, capabilities(versions)),
            _ => script(heard),
        })
    })
    .await
}

/// Queues every call, and serves the poll under one name.
fn queue(name: &'static str, task: Value) -> impl Fn(&Heard) -> Response {
    move |heard| match heard.tool() {
        tool if tool == name => answer(heard, task.clone()),
        tool if NAMES.contains(&tool) => unknown_tool(heard),
        _ => answer(heard, json!({"status": "submitted", "task_id": "t-1"})),
    }
}

fn bought() -> Value {
    task("completed", json!({"result": confirmation()}))
}

fn polls(seller: &Scripted) -> Vec<String> {
    let heard = seller.heard();
    let tools = heard.iter().map(Heard::tool);
    (tools.filter(|tool| NAMES.contains(tool)).map(str::to_owned)).collect()
}

async fn buy_and_wait(
    transport: Transport,
    seller: &Scripted,
) -> TaskResult<CreateMediaBuyResponse> {
    let client = eager(transport, &seller.origin);
    let result = client.wait(client.call(&buy()).await, LIMIT).await;
    assert_eq!(seller.calls(BUY).len(), 1);
    result
}
