//! The JSON-RPC messages that a client sends, and how it knows the response to one.

use adcp::{Json, Model};
use uuid::Uuid;

use crate::protocol::payload::Lookup;
use crate::protocol::surrogates::parse_reply;

/// The body of a POST, with the id of its JSON-RPC request.
pub(crate) struct Rpc {
    pub id: Option<String>,
    pub text: String,
    pub is_in_session: bool,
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
        }
    }

    pub fn notification(method: &str) -> Self {
        let text = format!(r#"{{"jsonrpc":"2.0","method":"{method}"}}"#);
        Self {
            id: None,
            text,
            is_in_session: false,
        }
    }

    /// Under MCP's handshake the reply's stream can be resumed, and may hold the seller's requests.
    pub fn in_session(mut self) -> Self {
        self.is_in_session = true;
        self
    }
}

/// A server that could not read a request answers with a null id.
pub(crate) fn is_response(message: &Json, id: &str) -> bool {
    let is_error = message.object(&["error"]).is_some();
    match message.get("id") {
        None | Some(Json::Null) => is_error,
        Some(answered) => {
            answered.as_str() == Some(id) && (is_error || message.get("result").is_some())
        }
    }
}

pub(crate) fn parse(body: Vec<u8>) -> Json {
    parse_reply(&body).unwrap_or_else(|_| {
        String::from_utf8(body)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
            .into()
    })
}

/// We declare no capabilities, so a ping is all that a seller may ask.
pub(crate) fn reply_to(message: &Json) -> Option<String> {
    let outcome = match message.text(&["method"])? {
        "ping" => r#""result":{}"#,
        _ => r#""error":{"code":-32601,"message":"Method not found"}"#,
    };
    let id = (message.get("id")).filter(|id| matches!(id, Json::String(_) | Json::Number(_)))?;
    let id = id.to_json().ok()?;
    Some(format!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#))
}
