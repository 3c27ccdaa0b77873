//! What every request passes before a transport reads it, and how its handler is run.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use adcp::Recovery;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::{CONTENT_TYPE, ORIGIN};
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode};
use http_body_util::BodyExt;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tracing::Instrument;

use super::listener::InFlight;
use super::rpc::{Envelope, Refusal};
use crate::{AdcpError, Identity, Invocation, Reply, Seller};

/// How long the rest of an oversized body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

pub(super) type Authenticate = Box<
    dyn Fn(http::Request<Bytes>) -> BoxFuture<'static, Result<Option<Identity>, AdcpError>>
        + Send
        + Sync,
>;

pub(super) struct Gate {
    pub seller: Seller,
    pub authenticate: Option<Authenticate>,
    pub origins: Vec<String>,
    pub max_body_bytes: usize,
    pub body_timeout: Duration,
    pub calls: Arc<Semaphore>,
}

/// A POST that is whole, within the limits, and from a caller that may be served.
pub(super) struct Admitted {
    pub headers: HeaderMap,
    pub body: Bytes,
    pub caller: Caller,
}

#[derive(Clone)]
pub(super) struct Caller {
    identity: Option<Identity>,
    in_flight: Option<InFlight>,
}

impl Gate {
    pub async fn admit(&self, request: Request) -> Result<Admitted, Refusal> {
        let (mut head, body) = request.into_parts();
        if let Err(refusal) = self.check(&head) {
            discard(body);
            return Err(refusal);
        }
        let body = timeout(self.body_timeout, self.read(body))
            .await
            .map_err(|_| {
                let message = format!("the body did not arrive within {:?}", self.body_timeout);
                Refusal::new(
                    StatusCode::REQUEST_TIMEOUT,
                    AdcpError::new("SERVICE_UNAVAILABLE", message),
                )
            })??;
        let identity = match &self.authenticate {
            Some(hook) => authenticate(hook, &head, &body).await?,
            None => head.extensions.remove(),
        };
        let in_flight = head.extensions.remove();
        Ok(Admitted {
            headers: head.headers,
            body,
            caller: Caller {
                identity,
                in_flight,
            },
        })
    }

    /// Runs the handler in a task of its own, so that a buyer who goes away cannot stop a buy
    /// half made.
    pub async fn dispatch(&self, caller: Caller, invocation: Invocation) -> Reply {
        let Ok(permit) = self.calls.clone().try_acquire_owned() else {
            let error =
                AdcpError::new("SERVICE_UNAVAILABLE", "the seller is busy, and did nothing");
            return Reply::refusing(&invocation, error.with_retry_after(Duration::from_secs(1)));
        };
        let seller = self.seller.clone();
        let call = async move {
            let _held = (permit, caller.in_flight);
            seller.dispatch(invocation.identity(caller.identity)).await
        };
        tokio::spawn(call.in_current_span())
            .await
            .unwrap_or_else(|_| {
                let error = AdcpError::new(
                    "INTERNAL_ERROR",
                    "the seller stopped while handling the request",
                );
                Reply::of_error(error, None, Default::default())
            })
    }

    fn check(&self, head: &Parts) -> Result<(), Refusal> {
        let is_allowed = |origin: &[u8]| {
            (self.origins.iter()).any(|allowed| allowed.as_bytes().eq_ignore_ascii_case(origin))
        };
        if !(head.headers.get_all(ORIGIN).iter()).all(|origin| is_allowed(origin.as_bytes())) {
            let error = AdcpError::new(
                "PERMISSION_DENIED",
                "requests from this Origin are not allowed",
            );
            return Err(Refusal::new(StatusCode::FORBIDDEN, error));
        }
        if head.method != Method::POST {
            let message = "send JSON-RPC by POST; this server has no sessions or streams";
            return Err(Refusal::invalid(StatusCode::METHOD_NOT_ALLOWED, message));
        }
        let media_type = head
            .headers
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        let essence = media_type
            .and_then(|text| text.split(';').next())
            .unwrap_or_default();
        if !matches!(
            &*essence.trim().to_ascii_lowercase(),
            "application/json" | "application/a2a+json"
        ) {
            let message = "Content-Type must be application/json";
            return Err(Refusal::invalid(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                message,
            ));
        }
        Ok(())
    }

    async fn read(&self, mut body: Body) -> Result<Bytes, Refusal> {
        let mut bytes = Vec::new();
        loop {
            let expected = body.size_hint().lower().saturating_add(bytes.len() as u64);
            if expected > self.max_body_bytes as u64 {
                discard(body);
                let message = format!(
                    "the body is over the limit of {} bytes",
                    self.max_body_bytes
                );
                let error = AdcpError::new("INVALID_REQUEST", message)
                    .with_detail("max_body_bytes", self.max_body_bytes as u64);
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error));
            }
            match body.frame().await {
                None => return Ok(bytes.into()),
                Some(Ok(frame)) => bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
                Some(Err(_)) => {
                    return Err(Refusal::invalid(
                        StatusCode::BAD_REQUEST,
                        "the body was cut off",
                    ));
                }
            }
        }
    }
}

/// Closing a connection with unread data resets it, and the peer would lose the refusal.
fn discard(mut body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(LINGER, async move {
            while let Some(Ok(_)) = body.frame().await {}
        }));
    }
}

async fn authenticate(
    hook: &Authenticate,
    head: &Parts,
    body: &Bytes,
) -> Result<Option<Identity>, Refusal> {
    let request = http::Request::from_parts(head.clone(), body.clone());
    let (status, error) = match AssertUnwindSafe(async { hook(request).await })
        .catch_unwind()
        .await
    {
        Ok(Ok(identity)) => return Ok(identity),
        Ok(Err(error)) => match (error.code(), error.recovery()) {
            ("PERMISSION_DENIED", _) => (StatusCode::FORBIDDEN, error),
            ("RATE_LIMITED", _) => (StatusCode::TOO_MANY_REQUESTS, error),
            (_, Recovery::Transient) => (StatusCode::SERVICE_UNAVAILABLE, error),
            _ => (StatusCode::UNAUTHORIZED, error),
        },
        Err(_) => {
            tracing::error!(target: "adcp::server", "the authentication hook panicked");
            let error = AdcpError::new(
                "INTERNAL_ERROR",
                "the seller failed while authenticating the request",
            );
            (StatusCode::INTERNAL_SERVER_ERROR, error)
        }
    };
    let id = Envelope::parse(body).ok().and_then(|envelope| envelope.id);
    Err(Refusal::new(status, error).id(&id))
}
