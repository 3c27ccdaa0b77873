//! JSON-RPC over HTTP: posts a request, and tells its response from whatever else comes back.

use std::time::{Duration, Instant};

use adcp::{Json, Model};
use adcp_runtime::__private::ValueRef;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, StatusCode};
use reqwest::{RequestBuilder, Response, Url};

use super::stream::Stream;
use crate::net::fault::{Fault, quote};
use crate::net::http::{Body, Http, retry_after, within};
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::protocol::text::printable;
use crate::wire::answer::rpc_error;
use crate::wire::incoming::Incoming;
use crate::wire::outbound::{Rpc, is_response};

pub(super) const EVENT_STREAM: &str = "text/event-stream";

/// How much of an HTTP error's body is searched for an AdCP error, and how much is kept.
const ERROR_BYTES_READ: usize = 64 << 10;
const ERROR_BYTES_KEPT: usize = 4 << 10;

pub(super) struct Received {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Incoming,
    /// The start of an HTTP error's body, if the whole is too long to keep.
    excerpt: Option<String>,
    /// The id that a JSON-RPC response must have.
    id: Option<String>,
    has_credentials: bool,
}

impl Http {
    pub(super) async fn post(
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
            let response = self.send(request, rpc.release).await?;
            let mut received = self.head(&response, rpc.id);
            match &received.id {
                Some(id) if is_event_stream(&response) => {
                    let left = limit.saturating_sub(started.elapsed());
                    received.body = Stream::read(self, response, id, session, left).await?;
                }
                _ => received.read(self, response).await?,
            }
            Ok(received)
        })
        .await
    }

    /// An exchange that is not JSON-RPC.
    pub(super) async fn exchange(
        &self,
        request: RequestBuilder,
        limit: Duration,
    ) -> Result<Received, Fault> {
        within(limit, async {
            let response = self.send(request, None).await?;
            let mut received = self.head(&response, None);
            received.read(self, response).await?;
            Ok(received)
        })
        .await
    }

    pub(super) fn json_post(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        text: String,
    ) -> RequestBuilder {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        self.client.post(url.clone()).headers(headers).body(text)
    }

    fn head(&self, response: &Response, id: Option<String>) -> Received {
        Received {
            status: response.status(),
            headers: response.headers().clone(),
            body: Incoming::default(),
            excerpt: None,
            id,
            has_credentials: self.has_credentials,
        }
    }
}

impl Received {
    /// Whether the body is a JSON-RPC error for this request, under any HTTP status.
    pub fn is_rpc_error(&self) -> bool {
        self.is_ours() && (self.body.at(&["error", "code"])).is_some_and(ValueRef::is_number)
    }

    /// Whether the seller wants a pause before the next request.
    pub fn asks_to_wait(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            || self.headers.contains_key(RETRY_AFTER)
            || self
                .adcp_error()
                .is_some_and(|error| error.retry_after().is_some())
    }

    /// The JSON-RPC response, if the body is that or holds an AdCP error.
    pub fn into_response(self) -> Result<Incoming, Fault> {
        if self.is_ours() && (self.status.is_success() || self.adcp_error().is_some()) {
            return Ok(self.body);
        }
        Err(self.into_fault())
    }

    pub fn into_fault(self) -> Fault {
        let mut fault = if self.status.is_success() {
            let words = self.body.as_words();
            let cause = words.and_then(|words| Json::from_json(&*words).err());
            let cause = cause.map(|error| format!(": {error}")).unwrap_or_default();
            let message =
                format!("the seller's reply is not the JSON-RPC response to this request{cause}");
            Fault::new(AdcpError::new("INTERNAL_ERROR", message), Delivery::Unknown)
        } else {
            let delay = retry_after(&self.headers);
            Fault::of_status(self.status, delay, self.has_credentials, &self.quote())
        };
        // A layer in front of the seller may refuse with a bare AdCP error.
        if let Some(error) = (self.body.at(&["adcp_error"])).and_then(AdcpError::from_value) {
            fault.error = error;
        }
        if let Some(code) = self.signature_error() {
            fault.error = fault.error.with_detail("signature_error", printable(code));
        }
        fault.body = Some((self.excerpt).map_or_else(|| self.body.to_tree(), Json::from));
        fault
    }

    async fn read(&mut self, http: &Http, mut response: Response) -> Result<(), Fault> {
        let (mut bytes, limit) = (Vec::new(), http.max_response_bytes);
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
        self.body = Incoming::new(http.releases, bytes);
        Ok(())
    }

    /// The code in `WWW-Authenticate: Signature error="…"`.
    fn signature_error(&self) -> Option<&str> {
        let mut challenges = self.headers.get_all(WWW_AUTHENTICATE).iter();
        challenges.find_map(|challenge| {
            let (_, rest) = challenge
                .to_str()
                .ok()?
                .split_once(r#"Signature error=""#)?;
            Some(rest.split_once('"')?.0)
        })
    }

    fn is_ours(&self) -> bool {
        let awaited = self.id.as_deref();
        awaited.is_some_and(|id| self.body.message().is_some_and(|it| is_response(it, id)))
    }

    fn adcp_error(&self) -> Option<AdcpError> {
        rpc_error(self.body.message()?)
    }

    /// The seller's own words. A refusal of credentials may repeat them, and messages get logged.
    fn quote(&self) -> String {
        if self.has_credentials && matches!(self.status.as_u16(), 401 | 403) {
            return String::new();
        }
        let paths: [&[&str]; 4] = [&["error", "message"], &["error"], &["message"], &["detail"]];
        let in_member = || paths.iter().find_map(|path| self.body.at(path)?.text(&[]));
        quote(self.body.as_words().as_deref().or_else(in_member))
    }
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let media_type = (response.headers().get(CONTENT_TYPE))
        .and_then(|value| value.as_bytes().get(..EVENT_STREAM.len()));
    response.status().is_success()
        && media_type.is_some_and(|text| text.eq_ignore_ascii_case(EVENT_STREAM.as_bytes()))
}
