//! A2A 1.0 and 0.3, over JSON-RPC.

use std::sync::Arc;

use adcp::Json;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::json;
use uuid::Uuid;

use super::gate::{Admitted, Gate};
use super::message::Message;
use super::rpc::{self, Envelope, Refusal};
use crate::a2a::{Dialect, PROFILE, VERSION_HEADER};
use crate::payload::printable;
use crate::{AdcpError, Invocation, Reply, Transport};

const TASK_NOT_FOUND: i32 = -32001;
const PUSH_NOT_SUPPORTED: i32 = -32003;
const UNSUPPORTED_OPERATION: i32 = -32004;
const VERSION_NOT_SUPPORTED: i32 = -32009;

pub(super) async fn serve(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    answer(&gate, request).await.into_response()
}

async fn answer(gate: &Gate, request: Request) -> Result<Response, Refusal> {
    let Admitted {
        headers,
        body,
        caller,
    } = gate.admit(request).await?;
    let envelope = Envelope::parse(&body)?;
    if envelope.id.is_none() {
        return Err(Refusal::invalid(StatusCode::BAD_REQUEST, "/id is required"));
    }
    let refuse = |(code, error)| {
        Refusal::new(StatusCode::OK, error)
            .code(code)
            .id(&envelope.id)
    };
    let dialect = dialect(&envelope.method, &headers).map_err(refuse)?;
    let activation = [Dialect::V1_0, Dialect::V0_3]
        .map(Dialect::extensions_header)
        .into_iter()
        .find(|name| names_profile(&headers, name));
    let message = Message::parse(&envelope.params, activation.is_some())
        .map_err(|error| refuse((rpc::INVALID_PARAMS, error)))?;

    let context_id = message.context_id.unwrap_or_else(new_id);
    let task_id = message.task_id.unwrap_or_else(new_id);
    let invocation = Invocation::new(Transport::A2a, message.tool, message.arguments)
        .a2a_ids(&context_id, &task_id);
    let reply = gate.dispatch(caller, invocation).await;

    let mut response = task(&envelope.id, dialect, &context_id, &task_id, &reply);
    if let Some(name) = activation {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(PROFILE));
    }
    Ok(response)
}

/// The method tells the dialect. Sending a message is the only one that is served.
fn dialect(method: &str, headers: &HeaderMap) -> Result<Dialect, (i32, AdcpError)> {
    let unsupported =
        |code, message: &str| Err((code, AdcpError::new("UNSUPPORTED_FEATURE", message)));
    let version = headers
        .get(VERSION_HEADER)
        .and_then(|value| value.to_str().ok());
    match method {
        "message/send" => Ok(Dialect::V0_3),
        "SendMessage" if version.and_then(Dialect::from_version) == Some(Dialect::V1_0) => {
            Ok(Dialect::V1_0)
        }
        "SendMessage" => unsupported(
            VERSION_NOT_SUPPORTED,
            "SendMessage needs the header A2A-Version: 1.0",
        ),
        "GetTask" | "CancelTask" | "tasks/get" | "tasks/cancel" => unsupported(
            TASK_NOT_FOUND,
            "A2A tasks are not kept; poll an AdCP task with get_task_status",
        ),
        "SendStreamingMessage"
        | "SubscribeToTask"
        | "ListTasks"
        | "message/stream"
        | "tasks/resubscribe" => unsupported(
            UNSUPPORTED_OPERATION,
            "A2A tasks are neither streamed nor kept",
        ),
        _ if method.contains("ushNotificationConfig") => unsupported(
            PUSH_NOT_SUPPORTED,
            "use the AdCP request's push_notification_config",
        ),
        _ => unsupported(
            rpc::METHOD_NOT_FOUND,
            &format!("no such method: {}", printable(method)),
        ),
    }
}

fn names_profile(headers: &HeaderMap, name: &str) -> bool {
    let values = headers
        .get_all(name)
        .iter()
        .filter_map(|value| value.to_str().ok());
    values
        .flat_map(|list| list.split(','))
        .any(|uri| uri.trim() == PROFILE)
}

/// An AdCP `submitted` payload travels in a completed task, because the A2A call itself is over.
fn task(
    id: &Option<Json>,
    dialect: Dialect,
    context_id: &str,
    task_id: &str,
    reply: &Reply,
) -> Response {
    let part = format!(r#"{{{}"data":{}}}"#, dialect.kind("data"), reply.json);
    let outcome = if reply.needs_input {
        let (state, role) = (dialect.state("input-required"), dialect.role("agent"));
        let (kind, id) = (dialect.kind("message"), new_id());
        format!(
            r#""status":{{"state":"{state}","message":{{{kind}"messageId":"{id}","role":"{role}","parts":[{part}]}}}}"#
        )
    } else {
        let state = dialect.state(if reply.error.is_some() {
            "failed"
        } else {
            "completed"
        });
        format!(
            r#""status":{{"state":"{state}"}},"artifacts":[{{"artifactId":"adcp-result","parts":[{part}]}}]"#
        )
    };
    let (kind, task_id, context_id) = (dialect.kind("task"), json!(task_id), json!(context_id));
    let task = format_args!(r#"{{{kind}"id":{task_id},"contextId":{context_id},{outcome}}}"#);
    match dialect {
        Dialect::V1_0 => rpc::success(id, format_args!(r#"{{"task":{task}}}"#)),
        Dialect::V0_3 => rpc::success(id, task),
    }
}

fn new_id() -> String {
    Uuid::new_v4().to_string()
}
