//! One HTTP exchange: bounded in time and size, and kept to the trusted origins.

use std::ops::Deref;
use std::time::{Duration, Instant, SystemTime};

use adcp::{Json, Model};
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::{RequestBuilder, Response, Url};
use url::Position;
use uuid::Uuid;

use super::fault::{Fault, quote, root_cause};
use super::stream::Stream;
use crate::buyer::rpc_error;
use crate::convert::tolerance::parse_reply;
use crate::payload::Lookup;
use crate::{AdcpError, Delivery};

pub(super) const EVENT_STREAM: &str = "text/event-stream";

const MAX_REDIRECTS: usize = 5;

/// How much of an HTTP error's body is searched for an AdCP error, and how much is kept.
const ERROR_BYTES_READ: usize = 64 << 10;
const ERROR_BYTES_KEPT: usize = 4 << 10;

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
    /// The start of an HTTP error's body, if the whole is too long to keep.
    excerpt: Option<String>,
    /// The id that a JSON-RPC response must have.
    id: Option<String>,
    has_credentials: bool,
}

/// The body of a POST, with the id of its JSON-RPC request.
pub(super) struct Rpc {
    id: Option<String>,
    text: String,
    is_in_session: bool,
}

/// A response's body, up to a limit.
pub(super) struct Body {
    response: Response,
    limit: usize,
    length: usize,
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
        headers: HeaderMap,
        rpc: Rpc,
        limit: Duration,
    ) -> Result<Received, Fault> {
        let started = Instant::now();
        let session = rpc.is_in_session.then(|| headers.clone());
        let request = self.json_post(url, headers, rpc.text);
        within(limit, async {
            let response = self.send(request).await?;
            let mut received = self.head(&response, rpc.id);
            match &received.id {
                Some(id) if is_event_stream(&response) => {
                    let left = limit.saturating_sub(started.elapsed());
                    received.body = Stream::read(self, response, id, session, left).await?;
                }
                _ => received.read(response, self.max_response_bytes).await?,
            }
            Ok(received)
        })
        .await
    }

    /// An exchange that is not JSON-RPC.
    pub async fn exchange(
        &self,
        request: RequestBuilder,
        limit: Duration,
    ) -> Result<Received, Fault> {
        within(limit, async {
            let response = self.send(request).await?;
            let mut received = self.head(&response, None);
            received.read(response, self.max_response_bytes).await?;
            Ok(received)
        })
        .await
    }

    pub fn json_post(&self, url: &Url, mut headers: HeaderMap, text: String) -> RequestBuilder {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        self.client.post(url.clone()).headers(headers).body(text)
    }

    /// Only a 307 or a 308 says that a POST was not carried out, so only those move one. No URL is
    /// asked twice.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let mut request = request.build().map_err(Fault::of_network)?;
        let mut asked = Vec::new();
        loop {
            asked.push(request.url().clone());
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
                .filter(|target| self.trusts(target));
            let Some((again, target)) = again.filter(moves).zip(target) else {
                return Ok(response);
            };
            // A fragment is never sent, so it makes no other URL.
            let sent = ..Position::AfterQuery;
            if asked.iter().any(|url| url[sent] == target[sent]) {
                return Err(Fault::of_redirect_loop(response.status()));
            }
            if asked.len() > MAX_REDIRECTS {
                return Ok(response);
            }
            request = again;
            *request.url_mut() = target;
        }
    }

    fn head(&self, response: &Response, id: Option<String>) -> Received {
        Received {
            status: response.status(),
            headers: response.headers().clone(),
            body: Json::Null,
            excerpt: None,
            id,
            has_credentials: self.has_credentials,
        }
    }
}

impl Body {
    pub fn new(response: Response, limit: usize) -> Self {
        Self {
            response,
            limit,
            length: 0,
        }
    }

    pub async fn chunk(&mut self) -> Result<Option<impl Deref<Target = [u8]> + use<>>, Fault> {
        let chunk = self.response.chunk().await.map_err(|error| {
            let cause = root_cause(&error.without_url());
            Fault::unanswered(format!("the seller's reply was cut off: {cause}"))
        })?;
        self.length += chunk.as_ref().map_or(0, |chunk| chunk.len());
        if self.length > self.limit {
            let message = format!(
                "the seller's reply is over the limit of {} bytes",
                self.limit
            );
            let error = AdcpError::new("INTERNAL_ERROR", message);
            return Err(Fault::new(error, Delivery::Unknown));
        }
        Ok(chunk)
    }
}

impl Received {
    /// Whether the body is a JSON-RPC error for this request, under any HTTP status.
    pub fn is_rpc_error(&self) -> bool {
        self.is_ours() && matches!(self.body.at(&["error", "code"]), Some(Json::Number(_)))
    }

    /// Whether the seller wants a pause before the next request.
    pub fn asks_to_wait(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            || self.headers.contains_key(RETRY_AFTER)
            || (rpc_error(&self.body)).is_some_and(|error| error.retry_after().is_some())
    }

    /// The JSON-RPC response, if the body is that or holds an AdCP error.
    pub fn into_response(self) -> Result<Json, Fault> {
        if self.is_ours() && (self.status.is_success() || rpc_error(&self.body).is_some()) {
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
            let delay = retry_after(&self.headers);
            Fault::of_status(self.status, delay, self.has_credentials, &self.quote())
        };
        // A layer in front of the seller may refuse with a bare AdCP error.
        if let Some(error) = self.body.get("adcp_error").and_then(AdcpError::from_json) {
            fault.error = error;
        }
        fault.body = Some(self.excerpt.map_or(self.body, Json::from));
        fault
    }

    async fn read(&mut self, mut response: Response, limit: usize) -> Result<(), Fault> {
        let mut bytes = Vec::new();
        if self.status.is_success() {
            let mut body = Body::new(response, limit);
            while let Some(chunk) = body.chunk().await? {
                bytes.extend_from_slice(&chunk);
            }
        } else {
            // The status stands, even if its body is endless or cut off.
            let limit = limit.min(ERROR_BYTES_READ);
            while bytes.len() < limit
                && let Ok(Some(chunk)) = response.chunk().await
            {
                bytes.extend_from_slice(&chunk);
            }
            bytes.truncate(limit);
            let text = String::from_utf8_lossy(&bytes);
            self.excerpt = (text.len() > ERROR_BYTES_KEPT)
                .then(|| text[..text.floor_char_boundary(ERROR_BYTES_KEPT)].to_owned());
        }
        self.body = parse(bytes);
        Ok(())
    }

    fn is_ours(&self) -> bool {
        (self.id.as_deref()).is_some_and(|id| is_response(&self.body, id))
    }

    /// The seller's own words. A refusal of credentials may repeat them, and messages get logged.
    fn quote(&self) -> String {
        if self.has_credentials && matches!(self.status.as_u16(), 401 | 403) {
            return String::new();
        }
        let paths: [&[&str]; 4] = [&["error", "message"], &["error"], &["message"], &["detail"]];
        quote((self.body.as_str()).or_else(|| paths.iter().find_map(|path| self.body.text(path))))
    }
}

async fn within(
    limit: Duration,
    exchange: impl Future<Output = Result<Received, Fault>>,
) -> Result<Received, Fault> {
    (tokio::time::timeout(limit, exchange).await).unwrap_or_else(|_| {
        Err(Fault::unanswered(format!(
            "the seller did not answer within {limit:?}"
        )))
    })
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let media_type = (response.headers().get(CONTENT_TYPE))
        .and_then(|value| value.as_bytes().get(..EVENT_STREAM.len()));
    response.status().is_success()
        && media_type.is_some_and(|text| text.eq_ignore_ascii_case(EVENT_STREAM.as_bytes()))
}

/// The header holds seconds or a date. A date that has passed is no delay.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

/// A server that could not read a request answers with a null id.
pub(super) fn is_response(message: &Json, id: &str) -> bool {
    let is_error = message.object(&["error"]).is_some();
    match message.get("id") {
        None | Some(Json::Null) => is_error,
        Some(answered) => {
            answered.as_str() == Some(id) && (is_error || message.get("result").is_some())
        }
    }
}

pub(super) fn parse(body: Vec<u8>) -> Json {
    parse_reply(&body).unwrap_or_else(|_| {
        String::from_utf8(body)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
            .into()
    })
}
