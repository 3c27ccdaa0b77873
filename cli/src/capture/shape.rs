//! Tells a frame from a bare payload, and one kind of frame from another.

use adcp::RELEASES;
use adcp_runtime::__private::{Payload, ValueRef};

const JSON_RPC: &[&str] = &["id", "method", "params", "result"];
const MCP_PARAMS: &[&str] = &["name", "arguments", "task", "_meta"];
const MCP_RESULT: &[&str] = &[
    "content",
    "structuredContent",
    "isError",
    "resultType",
    "_meta",
];
const A2A_PARAMS: &[&str] = &["message", "configuration", "metadata", "tenant"];
const A2A_WRAPPERS: [&str; 4] = ["task", "statusUpdate", "artifactUpdate", "message"];
const A2A_MEMBERS: &[&str] = &[
    "append",
    "artifact",
    "artifacts",
    "contextId",
    "extensions",
    "final",
    "history",
    "id",
    "kind",
    "lastChunk",
    "messageId",
    "metadata",
    "parts",
    "referenceTaskIds",
    "role",
    "status",
    "taskId",
];

/// The steps from a frame's root to a value.
pub type Path = Vec<&'static str>;

pub enum Shape {
    /// With the path to its `params`.
    McpCall(Path),
    /// With the path to its message.
    A2aCall(Path),
    /// With the path to the tool's result.
    McpResult(Path),
    /// With the path to its task, update or message.
    A2aResult(Path),
    /// A request or a notification that calls no tool.
    OtherRequest(Purpose),
    OtherResult,
    Error,
}

#[derive(Clone, Copy)]
pub enum Purpose {
    /// It asks after a task, so that its reply may hold a payload.
    Poll,
    /// An MCP server may send it, and numbers its requests apart from its client's.
    Aside,
    Other,
}

pub fn is_frame(json: &str) -> bool {
    Payload::parse(RELEASES, json).is_ok_and(|tape| Shape::of(tape.root()).is_some())
}

impl Shape {
    /// People also save the inside of a JSON-RPC frame alone. That must have no member but the
    /// transport's own, or else it is a payload that shares some names with a frame.
    pub fn of(root: ValueRef) -> Option<Self> {
        let is_tagged = root.get("jsonrpc").is_some();
        if !is_tagged && !has_only(root, JSON_RPC) {
            return Self::of_inside(root);
        }
        let shape = match (root.text(&["method"]), root.get("result")) {
            (Some(method), _) => Self::of_request(method),
            _ if root.object(&["error"]).is_some() => Self::Error,
            (None, Some(result)) => Self::of_result(result, vec!["result"]),
            (None, None) if has_only(root, &["jsonrpc", "id", "method", "params", "error"]) => {
                Self::OtherResult
            }
            (None, None) => return None,
        };
        let is_telling = match shape {
            Self::OtherRequest(_) | Self::OtherResult => false,
            Self::McpCall(_) | Self::A2aCall(_) => root.object(&["params"]).is_some(),
            _ => true,
        };
        (is_tagged || is_telling).then_some(shape)
    }

    fn of_request(method: &str) -> Self {
        match method {
            "tools/call" => Self::McpCall(vec!["params"]),
            "message/send" | "message/stream" | "SendMessage" | "SendStreamingMessage" => {
                Self::A2aCall(vec!["params", "message"])
            }
            "tasks/get" | "tasks/cancel" | "tasks/resubscribe" | "tasks/result" | "GetTask"
            | "CancelTask" | "SubscribeToTask" => Self::OtherRequest(Purpose::Poll),
            "ping" | "roots/list" | "sampling/createMessage" | "elicitation/create" => {
                Self::OtherRequest(Purpose::Aside)
            }
            _ => Self::OtherRequest(Purpose::Other),
        }
    }

    fn of_result(result: ValueRef, mut path: Path) -> Self {
        if is_tool_result(result) {
            return Self::McpResult(path);
        }
        let mut wrappers = A2A_WRAPPERS.into_iter();
        let wrapper = wrappers.find(|name| result.get(name).is_some_and(is_a2a));
        path.extend(wrapper);
        if wrapper.is_some() || is_a2a(result) {
            return Self::A2aResult(path);
        }
        Self::OtherResult
    }

    fn of_inside(root: ValueRef) -> Option<Self> {
        if has_only(root, MCP_PARAMS) && root.get("name").and(root.get("arguments")).is_some() {
            return Some(Self::McpCall(Path::new()));
        }
        if has_only(root, A2A_PARAMS) && root.get("message").is_some_and(is_from_buyer) {
            return Some(Self::A2aCall(vec!["message"]));
        }
        if has_only(root, A2A_MEMBERS) && is_from_buyer(root) {
            return Some(Self::A2aCall(Path::new()));
        }
        let vocabularies = [MCP_RESULT, A2A_MEMBERS, &A2A_WRAPPERS];
        (vocabularies.iter().any(|names| has_only(root, names)))
            .then(|| Self::of_result(root, Path::new()))
            .filter(|shape| !matches!(shape, Self::OtherResult))
    }
}

pub fn has_only(object: ValueRef, names: &[&str]) -> bool {
    object.members().all(|(name, _)| names.contains(&name))
}

/// The answer to a request for sampling has `content` too, and a `role`.
fn is_tool_result(result: ValueRef) -> bool {
    let has_content = result.get("content").is_some_and(ValueRef::is_array);
    (result.get("structuredContent").or(result.get("isError"))).is_some()
        || (has_content && result.get("role").is_none())
}

fn is_a2a(value: ValueRef) -> bool {
    let has_id = value.get("id").or(value.get("taskId")).is_some();
    is_message(value)
        || (has_id && (value.object(&["status"]).or(value.object(&["artifact"]))).is_some())
}

fn is_message(value: ValueRef) -> bool {
    value.get("parts").is_some_and(ValueRef::is_array)
        && value.get("messageId").or(value.get("role")).is_some()
}

pub fn is_from_buyer(message: ValueRef) -> bool {
    let mut parts = message.items(&["parts"]);
    is_message(message)
        && match message.text(&["role"]) {
            Some(role) => matches!(role, "user" | "ROLE_USER"),
            None => parts.any(|part| part.at(&["data", "skill"]).is_some()),
        }
}
