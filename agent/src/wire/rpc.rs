//! JSON-RPC envelopes. Payloads pass through them as text, so that numbers stay exact.

use std::collections::BTreeMap;

use adcp::{Json, Model};
use http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::protocol::error::AdcpError;
use crate::protocol::payload::Object;

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;

/// A response whose body is still text, so that it can be counted, or put in a batch.
pub(crate) type Frame = http::Response<String>;

/// An object whose members are still text.
pub(crate) type Members<'a> = BTreeMap<String, &'a RawValue>;

/// Reads text as `T`, or as nothing if it has another shape.
pub(crate) fn read<'a, T: Deserialize<'a>>(raw: Option<&&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

pub(crate) struct Envelope<'a> {
    /// A notification has none.
    pub id: Option<Json>,
    pub method: String,
    pub params: Members<'a>,
}

impl<'a> Envelope<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, Refusal> {
        let invalid = |message: &str| Refusal::invalid(StatusCode::BAD_REQUEST, message);
        let Ok(members) = serde_json::from_slice::<Members>(body) else {
            serde_json::from_slice::<&RawValue>(body).map_err(not_json)?;
            return Err(invalid(
                "the body must be one JSON-RPC request, which is an object",
            ));
        };
        let id = match members.get("id").map(|id| Json::from_json(id.get())) {
            None => None,
            Some(Ok(id @ (Json::String(_) | Json::Number(_)))) => Some(id),
            Some(_) => return Err(invalid("/id must be a string or a number")),
        };
        let invalid = |message| invalid(message).id(&id);
        if read::<String>(members.get("jsonrpc")).as_deref() != Some("2.0") {
            return Err(invalid("/jsonrpc must be \"2.0\""));
        }
        let method = read(members.get("method"));
        let method = method.ok_or_else(|| invalid("/method must be a string"))?;
        let params = match members.get("params").filter(|raw| raw.get() != "null") {
            None => Members::new(),
            raw => read(raw).ok_or_else(|| invalid("/params must be an object"))?,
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

/// A success, from the text of its `result`.
pub(crate) fn success(id: &Option<Json>, result: std::fmt::Arguments) -> Frame {
    let id = write(id.as_ref().unwrap_or(&Json::Null));
    let body = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
    json_response(StatusCode::OK, body)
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
    id: Option<Json>,
    data: Object,
    error: AdcpError,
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
        }))
    }

    pub fn invalid(status: StatusCode, message: impl Into<String>) -> Self {
        Self::new(status, AdcpError::new("INVALID_REQUEST", message))
    }

    pub fn code(mut self, code: i32) -> Self {
        self.0.code = code;
        self
    }

    pub fn id(mut self, id: &Option<Json>) -> Self {
        self.0.id.clone_from(id);
        self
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
        let body = Object::from([
            ("jsonrpc", Json::from("2.0")),
            ("id", id.unwrap_or(Json::Null)),
            ("error", body.into()),
        ]);
        let mut response = json_response(status, write(&body));
        let headers = response.headers_mut();
        headers.extend(delay.map(|delay| (RETRY_AFTER, delay.as_secs().into())));
        headers.extend(match status {
            StatusCode::UNAUTHORIZED => {
                Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            StatusCode::METHOD_NOT_ALLOWED => Some((ALLOW, HeaderValue::from_static("POST"))),
            _ => None,
        });
        response
    }
}
