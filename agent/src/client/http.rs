//! One HTTP exchange: bounded in time and size, and kept to the trusted origins.

use std::time::Duration;

use adcp::{Json, Model};
use futures_util::StreamExt;
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::Url;
use sse_stream::SseStream;
use uuid::Uuid;

use super::fault::{Fault, root_cause};
use crate::payload::Lookup;
use crate::{AdcpError, Delivery};

const MAX_REDIRECTS: usize = 5;

pub(super) struct Http {
    pub client: reqwest::Client,
    pub url: Url,
    /// The only origins that anything is sent to.
    pub origins: Vec<Url>,
    pub has_credentials: bool,
    pub max_response_bytes: usize,
}

pub(super) struct Received {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The body, as a string if it is not JSON.
    pub body: Json,
    /// The id that a JSON-RPC response must have.
    id: Option<String>,
    has_credentials: bool,
}

/// The body of a POST, with the id of its JSON-RPC request.
pub(super) struct Rpc {
    id: Option<String>,
    text: String,
}

impl Rpc {
    /// `params` is JSON text, so that a payload inside it keeps its numbers.
    pub fn request(method: &str, params: &str) -> Self {
        let id = Uuid::new_v4().to_string();
        let text =
            format!(r#"{{"jsonrpc":"2.0","id":"{id}","method":"{method}","params":{params}}}"#);
        Self { id: Some(id), text }
    }

    pub fn notification(method: &str) -> Self {
        let text = format!(r#"{{"jsonrpc":"2.0","method":"{method}"}}"#);
        Self { id: None, text }
    }
}

impl Http {
    pub fn trusts(&self, url: &Url) -> bool {
        self.origins
            .iter()
            .any(|trusted| trusted.origin() == url.origin())
            && url.username().is_empty()
            && url.password().is_none()
    }

    pub async fn post(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        rpc: Rpc,
        limit: Duration,
    ) -> Result<Received, Fault> {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        let request = self
            .client
            .post(url.clone())
            .headers(headers)
            .body(rpc.text);
        self.exchange(request, rpc.id, limit).await
    }

    pub async fn exchange(
        &self,
        request: reqwest::RequestBuilder,
        id: Option<String>,
        limit: Duration,
    ) -> Result<Received, Fault> {
        let exchange = async {
            let response = self
                .send(request.build().map_err(Fault::of_network)?)
                .await?;
            let (head, body) = http::Response::from(response).into_parts();
            let body = Limited::new(body, self.max_response_bytes);
            let media_type = head
                .headers
                .get(CONTENT_TYPE)
                .map(|value| value.as_bytes().to_ascii_lowercase());
            let is_stream = media_type.is_some_and(|text| text.starts_with(b"text/event-stream"));
            let body = match id
                .as_deref()
                .filter(|_| is_stream && head.status.is_success())
            {
                Some(id) => self.read_stream(body, id).await?,
                None => parse(
                    &body
                        .collect()
                        .await
                        .map_err(|error| self.broken(&*error))?
                        .to_bytes(),
                ),
            };
            Ok(Received {
                status: head.status,
                headers: head.headers,
                body,
                id,
                has_credentials: self.has_credentials,
            })
        };
        (tokio::time::timeout(limit, exchange).await).unwrap_or_else(|_| {
            Err(Fault::unanswered(format!(
                "the seller did not answer within {limit:?}"
            )))
        })
    }

    /// Only a 307 or a 308 says that a POST was not carried out, so only those move one.
    async fn send(&self, mut request: reqwest::Request) -> Result<reqwest::Response, Fault> {
        let mut redirects = 0;
        loop {
            let again = request.try_clone();
            let response = self
                .client
                .execute(request)
                .await
                .map_err(Fault::of_network)?;
            let moves = |again: &reqwest::Request| match response.status().as_u16() {
                301..=303 => again.method() == Method::GET,
                status => matches!(status, 307 | 308),
            };
            let target = (response.headers().get(LOCATION))
                .and_then(|location| response.url().join(location.to_str().ok()?).ok())
                .filter(|target| self.trusts(target) && redirects < MAX_REDIRECTS);
            let Some((again, target)) = again.filter(moves).zip(target) else {
                return Ok(response);
            };
            request = again;
            *request.url_mut() = target;
            redirects += 1;
        }
    }

    /// Reads events up to the response, passing over notifications and progress.
    async fn read_stream(&self, body: Limited<reqwest::Body>, id: &str) -> Result<Json, Fault> {
        let mut events = SseStream::new(body.map_err(std::io::Error::other));
        while let Some(event) = events.next().await {
            let event = event.map_err(|error| self.broken(&error))?;
            let Some(data) = event.data.filter(|data| !data.trim().is_empty()) else {
                continue;
            };
            let message = parse(data.as_bytes());
            // What cannot be parsed may be the response, which is then handed back.
            if is_response(&message, id) || (message.as_str().is_some() && data.contains(id)) {
                return Ok(message);
            }
        }
        Err(Fault::unanswered(
            "the seller's stream ended before its answer",
        ))
    }

    fn broken(&self, error: &(dyn std::error::Error + 'static)) -> Fault {
        let mut causes = std::iter::successors(Some(error), |error| {
            let inner = error.downcast_ref().and_then(std::io::Error::get_ref);
            inner.map(|inner| inner as _).or(error.source())
        });
        if causes.any(|cause| cause.is::<LengthLimitError>()) {
            let message = format!(
                "the seller's reply is over the limit of {} bytes",
                self.max_response_bytes
            );
            return Fault::new(AdcpError::new("INTERNAL_ERROR", message), Delivery::Unknown);
        }
        Fault::unanswered(format!(
            "the seller's reply was cut off: {}",
            root_cause(error)
        ))
    }
}

impl Received {
    /// The JSON-RPC response, if the body is that or holds an AdCP error.
    pub fn into_response(self) -> Result<Json, Fault> {
        let has_adcp_error =
            (self.body.at(&["error", "data", "adcp_error"])).and_then(AdcpError::from_json);
        let is_ours = self
            .id
            .as_deref()
            .is_some_and(|id| is_response(&self.body, id));
        if is_ours && (self.status.is_success() || has_adcp_error.is_some()) {
            return Ok(self.body);
        }
        Err(self.into_fault())
    }

    pub fn into_fault(self) -> Fault {
        let mut fault = if self.status.is_success() {
            let cause = self
                .body
                .as_str()
                .and_then(|text| Json::from_json(text).err());
            let cause = cause.map(|error| format!(": {error}")).unwrap_or_default();
            let message =
                format!("the seller's reply is not the JSON-RPC response to this request{cause}");
            Fault::new(AdcpError::new("INTERNAL_ERROR", message), Delivery::Unknown)
        } else {
            let seconds =
                (self.headers.get(RETRY_AFTER)).and_then(|value| value.to_str().ok()?.parse().ok());
            Fault::of_status(
                self.status,
                seconds.map(Duration::from_secs),
                self.has_credentials,
            )
        };
        // A layer in front of the seller may refuse with a bare AdCP error.
        if let Some(error) = self.body.get("adcp_error").and_then(AdcpError::from_json) {
            fault.error = error;
        }
        fault.body = Some(self.body);
        fault
    }
}

/// A server that could not read a request answers with a null id.
fn is_response(message: &Json, id: &str) -> bool {
    let is_error = message.object(&["error"]).is_some();
    match message.get("id") {
        None | Some(Json::Null) => is_error,
        Some(answered) => {
            answered.as_str() == Some(id) && (is_error || message.get("result").is_some())
        }
    }
}

fn parse(body: &[u8]) -> Json {
    Json::from_json(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into_owned().into())
}
