//! What every request passes before a transport reads it, and how its handler is run.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use adcp::Recovery;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::{CONTENT_TYPE, ORIGIN};
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode, Uri};
use tokio::sync::Semaphore;
use tracing::Instrument;

use super::budget::Budget;
use super::connections::InFlight;
use super::lane::Lane;
use super::{body, signed};
use crate::protocol::error::AdcpError;
use crate::protocol::identity::Identity;
use crate::protocol::negotiation::Transport;
use crate::seller::{Invocation, Reply, Seller};
use crate::wire::rpc::{Envelope, Frame, Refusal};

pub(super) type Hook<B> = Box<
    dyn Fn(http::Request<B>) -> BoxFuture<'static, Result<Option<Identity>, AdcpError>>
        + Send
        + Sync,
>;

/// Who may call.
#[derive(Default)]
pub(super) struct Access {
    pub origins: Vec<String>,
    pub before_body: Option<Hook<()>>,
    pub with_body: Option<Hook<Bytes>>,
}

#[derive(Debug)]
pub(super) struct Limits {
    pub max_body_bytes: usize,
    pub body_timeout: Duration,
    pub max_buffered_bytes: usize,
    pub small_message_bytes: usize,
    pub large_message_threads: usize,
    pub max_concurrent_calls: usize,
    pub max_batch_requests: usize,
}

pub(super) struct Gate {
    pub seller: Seller,
    pub limits: Limits,
    pub budget: Arc<Budget>,
    access: Access,
    calls: Arc<Semaphore>,
    large_requests: Lane,
    /// Apart from the other, so that a small request never queues behind a large one.
    large_replies: Lane,
    /// The tools whose last reply to a small request was large. A reply's size is known only once
    /// it has been converted, so the last one has to stand for the next.
    verbose_tools: Mutex<HashSet<String>>,
}

/// A POST that is whole, within the limits, and from a caller that may be served.
pub(super) struct Admitted {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    identity: Option<Identity>,
    in_flight: Option<InFlight>,
}

/// Marks a reply that is sent even past the budget, because its call may have changed something.
#[derive(Clone)]
pub(super) struct Owed;

impl Owed {
    pub fn mark(mut frame: Frame) -> Frame {
        frame.extensions_mut().insert(Self);
        frame
    }

    pub fn marks(frame: &Frame) -> bool {
        frame.extensions().get::<Self>().is_some()
    }
}

impl Gate {
    pub fn new(seller: Seller, access: Access, limits: Limits) -> Self {
        let calls = limits.max_concurrent_calls.min(Semaphore::MAX_PERMITS);
        Self {
            seller,
            access,
            budget: Budget::new(limits.max_buffered_bytes, limits.small_message_bytes),
            calls: Arc::new(Semaphore::new(calls)),
            large_requests: Lane::new(limits.large_message_threads),
            large_replies: Lane::new(limits.large_message_threads),
            verbose_tools: Mutex::default(),
            limits,
        }
    }

    /// Admits a request, has a transport answer it, and counts the reply until it is sent.
    pub async fn serve<F>(
        &self,
        transport: Transport,
        request: Request,
        answer: impl FnOnce(Admitted) -> F,
    ) -> Response
    where
        F: Future<Output = Result<Frame, Refusal>> + Send + 'static,
    {
        let admitted = match self.admit(transport, request).await {
            Ok(admitted) => admitted,
            Err(refusal) => return refusal.into_response(),
        };
        let is_large = self.budget.is_large(admitted.body.len());
        let answered = answer(admitted).map(|outcome| outcome.unwrap_or_else(Refusal::into_frame));
        let frame = if is_large {
            self.large_requests.run(answered).await
        } else {
            Some(answered.await)
        };
        let Some(frame) = frame else {
            return Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, stopped()).into_response();
        };

        let mut lease = self.budget.lease();
        if Owed::marks(&frame) {
            lease.overdraw(frame.body().len());
        } else if !lease.hold_reply(frame.body().len()) {
            return self.budget.refusal().into_response();
        }
        frame.map(|mut text| {
            text.shrink_to_fit();
            Body::from(lease.attach(text.into_bytes()))
        })
    }

    /// Runs the handler in a task of its own, so that a buyer who goes away cannot stop a buy
    /// half made. The transport gives the `frame` around the reply.
    pub async fn dispatch(
        &self,
        admitted: &Admitted,
        invocation: Invocation,
        frame: impl FnOnce(&Reply) -> Frame,
    ) -> Result<Frame, Refusal> {
        let tool = invocation.tool.clone();
        let is_large = self.budget.is_large(admitted.body.len());
        let was_verbose = self.verbose_tools().contains(&tool);
        let lane = if is_large {
            Some(self.large_requests.clone())
        } else {
            was_verbose.then(|| self.large_replies.clone())
        };
        // A mutation can be refused only before it runs.
        if lane.is_some() && self.budget.is_overdrawn(admitted.body.len()) {
            return Err(self.budget.refusal());
        }
        let Ok(permit) = self.calls.clone().try_acquire_owned() else {
            let error =
                AdcpError::new("SERVICE_UNAVAILABLE", "the seller is busy, and did nothing")
                    .with_retry_after(Duration::from_secs(1));
            return Ok(frame(&Reply::refusing(&invocation, error)));
        };

        let held = (permit, admitted.in_flight.clone(), admitted.body.clone());
        let invocation = invocation.identity(admitted.identity.clone());
        let seller = self.seller.clone();
        let call = async move {
            let _held = held;
            seller.dispatch(invocation).await
        };
        let task = match lane {
            Some(lane) => tokio::spawn(async move { lane.run(call).await }.in_current_span()),
            None => tokio::spawn(call.map(Some).in_current_span()),
        };
        let reply = (task.await.ok().flatten()).unwrap_or_else(|| Reply::of_lost_call(stopped()));

        let is_mutating = (self.seller.manifest_entry(&tool)).is_some_and(adcp::Tool::is_mutating);
        // Only a tool that exists can succeed, so callers cannot grow the set.
        if !is_large && reply.error.is_none() {
            match (was_verbose, self.budget.is_large(reply.json.len())) {
                (false, true) => _ = self.verbose_tools().insert(tool),
                (true, false) => _ = self.verbose_tools().remove(&tool),
                _ => {}
            }
        }
        let frame = frame(&reply);
        Ok(if is_mutating {
            Owed::mark(frame)
        } else {
            frame
        })
    }

    fn verbose_tools(&self) -> MutexGuard<'_, HashSet<String>> {
        (self.verbose_tools.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    async fn admit(&self, transport: Transport, request: Request) -> Result<Admitted, Refusal> {
        let (mut head, body) = request.into_parts();
        let verifies = self.seller.request_signing().is_some();
        let may_be_lifted = |refusal: &Refusal| verifies && refusal.is_unauthorized();
        let early = match self.admit_head(&mut head).await {
            Err(refusal) if !may_be_lifted(&refusal) => {
                body::discard(body);
                return Err(refusal);
            }
            early => early,
        };
        let body = body::read(self, body).await?;
        let mut caller = self.credential(&mut head, &body, early).await;
        if verifies && caller.as_ref().err().is_none_or(may_be_lifted) {
            // Boxed, so that a seller that verifies nothing does not carry its state.
            caller = Box::pin(self.verify(transport, &head, &body, caller)).await;
        }
        Ok(Admitted {
            identity: caller.map_err(|refusal| self.with_id(refusal, &body))?,
            in_flight: head.extensions.remove(),
            uri: head.uri,
            headers: head.headers,
            body,
        })
    }

    async fn admit_head(&self, head: &mut Parts) -> Result<(), Refusal> {
        self.check(head)?;
        if let Some(hook) = &self.access.before_body {
            match authenticate(hook, http::Request::from_parts(head.clone(), ())).await? {
                Some(identity) => head.extensions.insert(identity),
                None => head.extensions.remove::<Identity>(),
            };
        }
        Ok(())
    }

    /// Whom the application's own authentication finds. `early` is how the first hook ended.
    async fn credential(
        &self,
        head: &mut Parts,
        body: &Bytes,
        early: Result<(), Refusal>,
    ) -> Result<Option<Identity>, Refusal> {
        let Some(hook) = &self.access.with_body else {
            return early.map(|()| head.extensions.remove());
        };
        if early.is_err() {
            head.extensions.remove::<Identity>();
        }
        // A signature may yet admit the caller, so this hook must have its chance to forbid that.
        let request = http::Request::from_parts(head.clone(), body.clone());
        let found = authenticate(hook, request).await?;
        early?;
        Ok(found.or_else(|| (self.access.before_body.as_ref()).and(head.extensions.remove())))
    }

    async fn verify(
        &self,
        transport: Transport,
        head: &Parts,
        body: &Bytes,
        credential: Result<Option<Identity>, Refusal>,
    ) -> Result<Option<Identity>, Refusal> {
        let is_large = self.budget.is_large(body.len());
        let (seller, head, body) = (self.seller.clone(), head.clone(), body.clone());
        let max_batch_requests = self.limits.max_batch_requests;
        let check = async move {
            // The operations of a longer list would be held outside the budget.
            super::batch::check_length(&body, max_batch_requests)?;
            match seller.request_signing() {
                Some(rules) => signed::admit(rules, transport, &head, &body, credential).await,
                None => credential,
            }
        };
        if !is_large {
            return check.await;
        }
        (self.large_requests.run(check).await)
            .unwrap_or_else(|| Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, stopped())))
    }

    /// A caller that was not admitted cannot have a large body parsed.
    fn with_id(&self, refusal: Refusal, body: &[u8]) -> Refusal {
        if self.budget.is_large(body.len()) {
            return refusal;
        }
        refusal.id(&Envelope::parse(body, Envelope::PARAMS)
            .ok()
            .and_then(|envelope| envelope.id))
    }

    fn check(&self, head: &Parts) -> Result<(), Refusal> {
        let is_allowed = |origin: &[u8]| {
            (self.access.origins.iter())
                .any(|allowed| allowed.as_bytes().eq_ignore_ascii_case(origin))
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
}

fn stopped() -> AdcpError {
    let message = "the seller stopped while handling the request";
    AdcpError::new("INTERNAL_ERROR", message)
}

async fn authenticate<B>(
    hook: &Hook<B>,
    request: http::Request<B>,
) -> Result<Option<Identity>, Refusal> {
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
    Err(Refusal::new(status, error))
}
