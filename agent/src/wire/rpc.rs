//! JSON-RPC envelopes. Payloads pass through them as text, so that numbers stay exact.

use std::fmt::{self, Write};

use adcp::{Json, Model};
use http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use serde_json::value::RawValue;

use super::skim::{Members, Skimmed, skim};
use crate::protocol::error::AdcpError;
use crate::protocol::tree::Object;

/// Enough for what any transport puts around a payload, unless the caller chose long ids.
const FRAME_BYTES: usize = 512;

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;

/// A response whose body is still text, so that it can be counted, or put in a batch.
pub(crate) type Frame = http::Response<String>;

/// A request's id, which is a string or a number, as JSON.
#[derive(Clone)]
pub(crate) struct Id(String);

impl Id {
    fn parse(json: &str) -> Option<Self> {
        if json.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
            return Some(Self(json.to_owned()));
        }
        let text: String = serde_json::from_str(json).ok()?;
        Some(Self(quoted(&text)))
    }

    /// Whether it is a string or an ordinary integer, which is all that MCP allows.
    pub fn is_plain(&self) -> bool {
        self.0.starts_with('"') || self.0.parse::<u32>().is_ok()
    }

    /// The id as a reply has it.
    pub fn json(id: &Option<Self>) -> &str {
        id.as_ref().map_or("null", |id| &id.0)
    }
}

pub(crate) struct Envelope<'a> {
    /// A notification has none.
    pub id: Option<Id>,
    pub method: String,
    pub params: Members<'a>,
}

impl<'a> Envelope<'a> {
    /// The path that leaves each of the `params` as text.
    pub const PARAMS: &'static [&'static str] = &["params"];

    /// `path` starts with `params`, and says which values are opened.
    pub fn parse(body: &'a [u8], path: &[&str]) -> Result<Self, Refusal> {
        let invalid = |message: &str| Refusal::invalid(StatusCode::BAD_REQUEST, message);
        let Ok(Skimmed::Object(mut members)) = skim(body, path) else {
            serde_json::from_slice::<&RawValue>(body).map_err(not_json)?;
            return Err(invalid(
                "the body must be one JSON-RPC request, which is an object",
            ));
        };
        let id = members.get("id").and_then(Skimmed::text).map(|id| {
            Id::parse(id.get()).ok_or_else(|| invalid("/id must be a string or a number"))
        });
        let id = id.transpose()?;
        let invalid = |message| invalid(message).id(&id);
        if members.read::<String>("jsonrpc").as_deref() != Some("2.0") {
            return Err(invalid("/jsonrpc must be \"2.0\""));
        }
        let method = members.read("method");
        let method = method.ok_or_else(|| invalid("/method must be a string"))?;
        let params = match members.take("params") {
            None | Some(Skimmed::Null) => Members::default(),
            Some(Skimmed::Object(params)) => params,
            Some(_) => return Err(invalid("/params must be an object")),
        };
        Ok(Self { id, method, params })
    }
}

pub(crate) fn not_json(error: serde_json::Error) -> Refusal {
    let (line, column) = (error.line(), error.column());
    let message = format!("the body is not JSON, at line {line}, column {column}");
    Refusal::invalid(StatusCode::BAD_REQUEST, message).code(PARSE_ERROR)
}

/// The answer to a notification.
pub(crate) fn accepted() -> Frame {
    let mut frame = Frame::default();
    *frame.status_mut() = StatusCode::ACCEPTED;
    frame
}

/// A success, from the text of its `result`, of which payloads make up `payload_bytes`.
pub(crate) fn success(id: &Option<Id>, payload_bytes: usize, result: fmt::Arguments) -> Frame {
    let (id, mut body) = (
        Id::json(id),
        String::with_capacity(payload_bytes + FRAME_BYTES),
    );
    // Writing to a string cannot fail.
    _ = write!(body, r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
    json_response(StatusCode::OK, body)
}

/// A text as a JSON string.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

pub(crate) fn json_response(status: StatusCode, body: String) -> Frame {
    let media_type = HeaderValue::from_static("application/json");
    let mut frame = Frame::new(body);
    *frame.status_mut() = status;
    frame.headers_mut().insert(CONTENT_TYPE, media_type);
    frame
}

/// Only an application's own value can be unwritable, such as a number that is not finite.
pub(crate) fn write(value: &impl Model) -> String {
    value.to_json().unwrap_or_else(|error| {
        tracing::error!(target: "adcp::server", "a value could not be written: {error}");
        "null".to_owned()
    })
}

/// A request that reached no handler. It is a JSON-RPC error with the AdCP error in its `data`.
pub(crate) struct Refusal(Box<Details>);

struct Details {
    status: StatusCode,
    code: i32,
    id: Option<Id>,
    data: Object,
    error: AdcpError,
    challenge: Option<HeaderValue>,
}

impl Refusal {
    pub fn new(status: StatusCode, error: AdcpError) -> Self {
        let is_ours = status.is_server_error();
        Self(Box::new(Details {
            status,
            code: if is_ours {
                INTERNAL_ERROR
            } else {
                INVALID_REQUEST
            },
            id: None,
            data: Object::new(),
            error,
            challenge: None,
        }))
    }

    pub fn invalid(status: StatusCode, message: impl Into<String>) -> Self {
        Self::new(status, AdcpError::new("INVALID_REQUEST", message))
    }

    pub fn code(mut self, code: i32) -> Self {
        self.0.code = code;
        self
    }

    pub fn id(mut self, id: &Option<Id>) -> Self {
        self.0.id.clone_from(id);
        self
    }

    /// Sets the `WWW-Authenticate` of a 401, which is otherwise `Bearer`.
    pub fn challenge(mut self, challenge: HeaderValue) -> Self {
        self.0.challenge = Some(challenge);
        self
    }

    pub fn is_unauthorized(&self) -> bool {
        self.0.status == StatusCode::UNAUTHORIZED
    }

    /// Adds the members that the transport's own protocol defines for this error.
    pub fn data(mut self, members: Object) -> Self {
        self.0.data = members;
        self
    }

    pub fn into_frame(self) -> Frame {
        let Details {
            status,
            code,
            id,
            mut data,
            error,
            challenge,
        } = *self.0;
        tracing::debug!(target: "adcp::server", status = status.as_u16(), "refused a request: {error}");
        let error = error.into_wire();
        let delay = error.retry_after();
        let mut body = Object::from([
            ("code", Json::from(code)),
            ("message", error.message().into()),
        ]);
        data.insert("adcp_error", error);
        body.insert("data", data);
        let (id, error) = (Id::json(&id), write(&body));
        let body = format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#);
        let mut response = json_response(status, body);
        let headers = response.headers_mut();
        headers.extend(delay.map(|delay| (RETRY_AFTER, delay.as_secs().into())));
        headers.extend(match status {
            StatusCode::UNAUTHORIZED => Some((
                WWW_AUTHENTICATE,
                challenge.unwrap_or(HeaderValue::from_static("Bearer")),
            )),
            StatusCode::METHOD_NOT_ALLOWED => Some((ALLOW, HeaderValue::from_static("POST"))),
            _ => None,
        });
        response
    }
}
