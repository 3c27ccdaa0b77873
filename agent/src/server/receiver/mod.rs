//! A buyer's endpoint for webhooks, which acts on each event once.

mod endpoint;
mod polled;
mod receipts;
mod room;
mod subscription;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use adcp::{App3_2, Application, Model, Speaks};
use axum::Router;
use axum::routing::post;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::timeout;
use url::Url;

use self::receipts::Arrival;
pub use self::receipts::Publication;
use self::room::{Place, Room};
pub use self::subscription::Subscription;
use self::subscription::{Terms, is_operation_id, key_of};
use crate::buyer::TaskResult;
use crate::protocol::error::{AdcpError, ConfigError, Side};
use crate::store::{MAX_RACES, Records, Store, contended};
use crate::verifier::Verifier;
use crate::webhook::Webhook;

const HANDLER_LIMIT: Duration = Duration::from_secs(60);
/// It covers the handler, and the commits before and after it.
const LEASE: Duration = Duration::from_secs(90);
const SUBSCRIPTION_RETENTION: Duration = Duration::from_secs(2 * 366 * 24 * 3600);

type Handler<A> =
    Box<dyn Fn(WebhookEvent<A>) -> BoxFuture<'static, Result<(), AdcpError>> + Send + Sync>;

/// Takes in a buyer's webhooks: it checks who sent each, decodes it in the release that it was
/// registered in, and runs one handler for it once. Replicas share a [`Store`], and clones share all.
pub struct WebhookReceiver<A: Application = App3_2>(Arc<Shared<A>>);

struct Shared<A: Application> {
    records: Records,
    /// The public URL under which each subscription has its own, with no slash at its end.
    base: String,
    route: String,
    verifier: Verifier,
    handler: Handler<A>,
    room: Room,
}

/// What the handler of a [`WebhookReceiver`] is to act on.
#[non_exhaustive]
pub struct WebhookEvent<A: Application = App3_2> {
    /// The seller of its [`Subscription`], which is proven.
    pub seller: String,
    /// The `operation_id` of its subscription.
    pub operation_id: String,
    /// The notification.
    pub webhook: Webhook<A>,
    /// Whether the handler was run for it before and is not known to have succeeded, as after an
    /// error or a crash. That run may have done a part of the work, or all of it.
    pub is_retry: bool,
}

impl WebhookReceiver {
    /// A receiver under `public_url`, such as `https://buyer.example/hooks`. `verifier` knows the
    /// sellers' keys.
    ///
    /// The handler has a minute, and runs on if the seller hangs up. If it fails, the seller is told
    /// only to try again.
    ///
    /// # Errors
    ///
    /// The URL is not HTTP or HTTPS, has credentials, a query or a fragment, or its path has other
    /// characters than letters, digits and `/_.~-`.
    pub fn new<F>(
        store: impl Store,
        public_url: &str,
        verifier: Verifier,
        handler: impl Fn(WebhookEvent) -> F + Send + Sync + 'static,
    ) -> Result<Self, ConfigError>
    where
        F: Future<Output = Result<(), AdcpError>> + Send + 'static,
    {
        Self::new_for(store, public_url, verifier, handler)
    }
}

impl<A: Application> WebhookReceiver<A> {
    /// As [`new`](WebhookReceiver::new), for a handler that takes the types of the application `A`.
    ///
    /// # Errors
    ///
    /// As for [`new`](WebhookReceiver::new).
    pub fn new_for<F>(
        store: impl Store,
        public_url: &str,
        verifier: Verifier,
        handler: impl Fn(WebhookEvent<A>) -> F + Send + Sync + 'static,
    ) -> Result<Self, ConfigError>
    where
        F: Future<Output = Result<(), AdcpError>> + Send + 'static,
    {
        let is_plain = |url: &Url| {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"/_.~-".contains(&byte);
            matches!(url.scheme(), "http" | "https")
                && url.as_str() == url.origin().ascii_serialization() + url.path()
                && url.path().bytes().all(is_allowed)
        };
        let cause = "give an origin and a plain path, such as `https://buyer.example/hooks`";
        let url = (Url::parse(public_url).ok().filter(is_plain))
            .ok_or_else(|| ConfigError::new("public_url", cause))?;
        Ok(Self(Arc::new(Shared {
            records: Records::new(store),
            base: url.as_str().trim_end_matches('/').to_owned(),
            route: format!("{}/{{operation_id}}", url.path().trim_end_matches('/')),
            verifier,
            handler: Box::new(move |event| handler(event).boxed()),
            room: Room::default(),
        })))
    }

    /// A router that takes a POST at each subscription's URL. Serve it, or merge it into yours.
    pub fn router(&self) -> Router {
        Router::new().route(
            &self.0.route,
            post(endpoint::serve::<A>).with_state(self.0.clone()),
        )
    }

    /// Stores a subscription for two years, and gives the `url` for its request. It replaces an
    /// earlier one with the same `operation_id` and seller.
    ///
    /// # Errors
    ///
    /// `INVALID_REQUEST` if the `operation_id` is malformed or another seller's, or the
    /// authentication cannot work. Otherwise the store failed.
    pub async fn subscribe(&self, subscription: &Subscription) -> Result<String, AdcpError> {
        let Subscription {
            operation_id,
            terms,
        } = subscription;
        let invalid = |message: &str| Err(AdcpError::new("INVALID_REQUEST", message));
        if !is_operation_id(operation_id) {
            return invalid("an operation_id has 1 to 255 letters, digits and `_.:-`");
        }
        if let Some(Err(error)) = terms.authentication.as_ref().map(|it| it.legacy_scheme()) {
            return invalid(&error.to_string());
        }
        for _ in 0..MAX_RACES {
            let slot = self.0.records.load::<Terms>(key_of(operation_id)).await?;
            if (slot.value.as_ref()).is_some_and(|earlier| earlier.seller != terms.seller) {
                return invalid("this operation_id is in use with another seller");
            }
            let changes = [slot.put(terms, SystemTime::now() + SUBSCRIPTION_RETENTION)?];
            if self.0.records.commit(&changes).await? {
                return Ok(format!("{}/{operation_id}", self.0.base));
            }
        }
        Err(contended())
    }

    /// Removes a subscription, if there is one. Its URL answers 404 from then on, which a seller
    /// retries, so wait until it has nothing left to send.
    ///
    /// # Errors
    ///
    /// The store failed.
    pub async fn unsubscribe(&self, operation_id: &str) -> Result<(), AdcpError> {
        for _ in 0..MAX_RACES {
            let slot = self.0.records.load::<Terms>(key_of(operation_id)).await?;
            if self.0.records.commit(&[slot.remove()]).await? {
                return Ok(());
            }
        }
        Err(contended())
    }

    /// Gives the handler the final result that a poll has found, unless a webhook has brought it.
    /// A webhook that brings it later is then a repeat.
    ///
    /// # Errors
    ///
    /// `REFERENCE_NOT_FOUND` if there is no such subscription. Otherwise the handler's own error,
    /// or the store failed.
    pub async fn publish_polled<T: Model>(
        &self,
        operation_id: &str,
        result: &TaskResult<T>,
    ) -> Result<Publication, AdcpError>
    where
        A: Speaks<T>,
    {
        let webhook = polled::webhook_of::<A, T>(operation_id, result).map_err(unreadable)?;
        let Some(webhook) = webhook else {
            return Ok(Publication::NotFinal);
        };
        let terms = self.0.records.load::<Terms>(key_of(operation_id)).await?;
        let unknown = || AdcpError::new("REFERENCE_NOT_FOUND", "there is no such subscription");
        let seller = terms.value.ok_or_else(unknown)?.seller;
        (self
            .0
            .clone()
            .publish(seller, operation_id, webhook, None, None))
        .await
    }
}

impl<A: Application> Shared<A> {
    /// Claims, runs the handler and records that, in a task that outlives its caller.
    async fn publish(
        self: Arc<Self>,
        seller: String,
        operation_id: &str,
        webhook: Webhook<A>,
        hash: Option<String>,
        permit: Option<Place>,
    ) -> Result<Publication, AdcpError> {
        let arrival = Arrival::new(&seller, &webhook.payload.cast().map_err(unreadable)?, hash)?;
        let operation_id = operation_id.to_owned();
        let failed = |message| AdcpError::new("SERVICE_UNAVAILABLE", message);
        let publishing = tokio::spawn(async move {
            let _permit = permit;
            let hold = match arrival.claim(&self.records, LEASE).await? {
                Ok(hold) => hold,
                Err(bar) => return Ok(bar),
            };
            let event = WebhookEvent {
                seller,
                operation_id,
                webhook,
                is_retry: hold.is_retry,
            };
            let handling = AssertUnwindSafe(async { (self.handler)(event).await }).catch_unwind();
            let outcome = match timeout(HANDLER_LIMIT, handling).await {
                Ok(Ok(outcome)) => outcome,
                Ok(Err(_)) => Err(failed("the handler panicked")),
                Err(_) => Err(failed("the handler ran out of time")),
            };
            // The handler's outcome stands. To ask for a retry after its success would run it again.
            if let Err(error) = hold.end(&self.records, outcome.is_ok()).await {
                tracing::error!(target: "adcp::webhooks", "a receipt was not stored: {error}");
            }
            outcome.map(|()| Publication::Published)
        });
        (publishing.await).unwrap_or_else(|_| Err(failed("the receiver has stopped")))
    }
}

fn unreadable(error: adcp::Error) -> AdcpError {
    AdcpError::unreadable("webhook", Side::Request, &error)
}

// Deriving these would ask the same of the marker.
impl<A: Application> Clone for WebhookReceiver<A> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<A: Application> fmt::Debug for WebhookReceiver<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebhookReceiver")
            .field("store", &self.0.records)
            .finish_non_exhaustive()
    }
}

/// It leaves out the payload, which holds the token.
impl<A: Application> fmt::Debug for WebhookEvent<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebhookEvent")
            .field("seller", &self.seller)
            .field("operation_id", &self.operation_id)
            .field("is_retry", &self.is_retry)
            .finish_non_exhaustive()
    }
}
