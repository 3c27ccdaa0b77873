//! The JSON-RPC messages that a client sends, and how it knows the response to one.

use adcp::Release;
use adcp_runtime::__private::ValueRef;
use uuid::Uuid;

use super::incoming::Incoming;

/// The body of a POST, with the id of its JSON-RPC request.
pub(crate) struct Rpc {
    pub id: Option<String>,
    pub text: String,
    pub is_in_session: bool,
    /// That of the call that it carries.
    pub release: Option<Release>,
}

impl Rpc {
    /// `params` is JSON text, so that a payload inside it keeps its numbers.
    pub fn request(method: &str, params: &str) -> Self {
        let id = Uuid::new_v4().to_string();
        let text =
            format!(r#"{{"jsonrpc":"2.0","id":"{id}","method":"{method}","params":{params}}}"#);
        Self {
            id: Some(id),
            text,
            is_in_session: false,
            release: None,
        }
    }

    pub fn notification(method: &str) -> Self {
        let text = format!(r#"{{"jsonrpc":"2.0","method":"{method}"}}"#);
        Self {
            id: None,
            text,
            is_in_session: false,
            release: None,
        }
    }

    pub fn in_release(self, release: Option<Release>) -> Self {
        Self { release, ..self }
    }

    /// Under MCP's handshake the reply's stream can be resumed, and may hold the seller's requests.
    pub fn in_session(mut self) -> Self {
        self.is_in_session = true;
        self
    }
}

/// What one event of a stream holds.
#[derive(Default)]
pub(crate) struct Event {
    /// Our replies to what the seller asks before its response.
    pub replies: Vec<String>,
    pub response: Option<Incoming>,
}

impl Event {
    /// Looks for the response to the request `id`. What cannot be parsed may be that response, and
    /// is then handed back.
    pub fn read(data: Incoming, id: &str) -> Self {
        let mut event = Self::default();
        let Some(whole) = data.message() else {
            let may_be_ours = data.as_words().is_some_and(|words| words.contains(id));
            event.response = may_be_ours.then_some(data);
            return event;
        };
        // MCP 2025-03-26 lets an event hold a batch.
        let single = (!whole.is_array()).then_some(whole);
        let mut found = None;
        for message in single.into_iter().chain(whole.items(&[])) {
            let may_be_ours = message.text(&[]).is_some_and(|words| words.contains(id));
            if may_be_ours || is_response(message, id) {
                found = Some(message.id());
                break;
            }
            event.replies.extend(reply_to(message));
        }
        event.response = found.map(|message| data.narrowed(message));
        event
    }
}

/// A server that could not read a request answers with a null id.
pub(crate) fn is_response(message: ValueRef, id: &str) -> bool {
    let is_error = message.object(&["error"]).is_some();
    match message.get("id").filter(|answered| !answered.is_null()) {
        None => is_error,
        Some(answered) => {
            answered.text(&[]) == Some(id) && (is_error || message.get("result").is_some())
        }
    }
}

/// We declare no capabilities, so a ping is all that a seller may ask.
fn reply_to(message: ValueRef) -> Option<String> {
    let outcome = match message.text(&["method"])? {
        "ping" => r#""result":{}"#,
        _ => r#""error":{"code":-32601,"message":"Method not found"}"#,
    };
    let id = (message.get("id")).filter(|id| id.text(&[]).is_some() || id.is_number())?;
    let id = id.to_json();
    Some(format!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#))
}
