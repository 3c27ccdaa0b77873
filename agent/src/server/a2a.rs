//! A2A 1.0 and 0.3, over JSON-RPC.

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use http::{HeaderMap, HeaderValue, StatusCode};
use url::form_urlencoded;
use uuid::Uuid;

use super::gate::{Admitted, Gate};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::Transport;
use crate::protocol::text::printable;
use crate::seller::{Invocation, Reply};
use crate::wire::a2a::{A2aVersion, PROFILE, VERSION_HEADER};
use crate::wire::message::Message;
use crate::wire::rpc::{self, Envelope, Frame, Id, Refusal, quoted};

const TASK_NOT_FOUND: i32 = -32001;
const PUSH_NOT_SUPPORTED: i32 = -32003;
const UNSUPPORTED_OPERATION: i32 = -32004;
const VERSION_NOT_SUPPORTED: i32 = -32009;

/// Starts the id of a task that may be continued, so that any replica knows one with no state.
const RESUMABLE: &str = "input-";

pub(super) async fn serve(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    gate.serve(Transport::A2a, request, |admitted| {
        answer(gate.clone(), admitted)
    })
    .await
}

async fn answer(gate: Arc<Gate>, admitted: Admitted) -> Result<Frame, Refusal> {
    let envelope = Envelope::parse(&admitted.body, Message::PATH)?;
    if envelope.id.is_none() {
        return Err(Refusal::invalid(StatusCode::BAD_REQUEST, "/id is required"));
    }
    let refuse = |(code, error)| {
        Refusal::new(StatusCode::OK, error)
            .code(code)
            .id(&envelope.id)
    };
    let a2a_version =
        a2a_version(&envelope.method, version(&admitted).as_deref()).map_err(refuse)?;
    let activation = [A2aVersion::V1_0, A2aVersion::V0_3]
        .map(A2aVersion::extensions_header)
        .into_iter()
        .find(|name| names_profile(&admitted.headers, name));
    let message = Message::parse(&envelope.params, a2a_version, activation.is_some())
        .map_err(|error| refuse((rpc::INVALID_PARAMS, error)))?;

    let context_id = message.context_id.unwrap_or_else(new_id);
    let is_continued = message.task_id.is_some();
    let task_id = match message.task_id {
        None => format!("{RESUMABLE}{}", Uuid::new_v4()),
        Some(id) if is_resumable(&id) => id,
        Some(_) => {
            let text = "no task with this taskId awaits input; leave it out to start a new one";
            let error =
                AdcpError::new("REFERENCE_NOT_FOUND", text).with_field("/params/message/taskId");
            return Err(refuse((TASK_NOT_FOUND, error)));
        }
    };
    let invocation = Invocation::new(Transport::A2a, message.tool, message.arguments)
        .a2a_ids(&context_id, &task_id);
    let frame = |reply: &Reply| {
        // A task that ends in its first reply must not look like one that can be continued.
        let id = match task_id.strip_prefix(RESUMABLE) {
            Some(plain) if !is_continued && !reply.needs_input => plain,
            _ => task_id.as_str(),
        };
        task(&envelope.id, a2a_version, &context_id, id, reply)
    };
    let mut response = (gate.dispatch(&admitted, invocation, frame).await)
        .map_err(|refusal| refusal.id(&envelope.id))?;
    if let Some(name) = activation {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(PROFILE));
    }
    Ok(response)
}

fn is_resumable(task_id: &str) -> bool {
    (task_id.strip_prefix(RESUMABLE)).is_some_and(|id| Uuid::try_parse(id).is_ok())
}

/// The version that the header names, or without one the query.
fn version(admitted: &Admitted) -> Option<Cow<'_, str>> {
    if let Some(header) = admitted.headers.get(VERSION_HEADER) {
        return header.to_str().ok().map(Cow::from);
    }
    form_urlencoded::parse(admitted.uri.query()?.as_bytes())
        .find_map(|(name, value)| name.eq_ignore_ascii_case(VERSION_HEADER).then_some(value))
}

/// The method tells the version. Sending a message is the only one that is served.
fn a2a_version(method: &str, version: Option<&str>) -> Result<A2aVersion, (i32, AdcpError)> {
    let unsupported =
        |code, message: &str| Err((code, AdcpError::new("UNSUPPORTED_FEATURE", message)));
    match method {
        "message/send" => Ok(A2aVersion::V0_3),
        "SendMessage" if version.and_then(A2aVersion::from_version) == Some(A2aVersion::V1_0) => {
            Ok(A2aVersion::V1_0)
        }
        "SendMessage" => unsupported(
            VERSION_NOT_SUPPORTED,
            "SendMessage needs A2A-Version 1.0, as a header or in the query",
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
        "GetExtendedAgentCard" | "agent/getAuthenticatedExtendedCard" => {
            unsupported(UNSUPPORTED_OPERATION, "there is no extended agent card")
        }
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
    id: &Option<Id>,
    a2a_version: A2aVersion,
    context_id: &str,
    task_id: &str,
    reply: &Reply,
) -> Frame {
    let (data_kind, payload) = (a2a_version.kind("data"), &reply.json);
    let (before_parts, after_parts) = if reply.needs_input {
        let (state, role) = (
            a2a_version.state("input-required"),
            a2a_version.role("agent"),
        );
        let (kind, id) = (a2a_version.kind("message"), new_id());
        let before = format!(
            r#""status":{{"state":"{state}","message":{{{kind}"messageId":"{id}","role":"{role}""#
        );
        (before, "}}")
    } else {
        let state = a2a_version.state(if reply.error.is_some() {
            "failed"
        } else {
            "completed"
        });
        let before =
            format!(r#""status":{{"state":"{state}"}},"artifacts":[{{"artifactId":"adcp-result""#);
        (before, "}]")
    };
    let outcome =
        format_args!(r#"{before_parts},"parts":[{{{data_kind}"data":{payload}}}]{after_parts}"#);
    let (kind, task_id, context_id) = (
        a2a_version.kind("task"),
        quoted(task_id),
        quoted(context_id),
    );
    let task = format_args!(r#"{{{kind}"id":{task_id},"contextId":{context_id},{outcome}}}"#);
    match a2a_version {
        A2aVersion::V1_0 => rpc::success(id, payload.len(), format_args!(r#"{{"task":{task}}}"#)),
        A2aVersion::V0_3 => rpc::success(id, payload.len(), task),
    }
}

fn new_id() -> String {
    Uuid::new_v4().to_string()
}
