//! What a buyer has asked a seller to send.

use std::fmt;

use adcp::Release;
use serde::{Deserialize, Serialize};

use crate::outbox::Authentication;
use crate::store::{Key, digest};

/// One webhook that a buyer registers: a task's `push_notification_config`, or a buy's
/// `reporting_webhook`. Give it to [`WebhookReceiver::subscribe`](crate::WebhookReceiver::subscribe)
/// before you send the request, since a webhook may come before the answer.
#[derive(Clone)]
#[must_use]
pub struct Subscription {
    pub(super) operation_id: String,
    pub(super) terms: Terms,
}

/// A subscription as it is stored. It holds credentials.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Terms {
    pub seller: String,
    pub release: String,
    /// A digest, so that tokens of any length compare in the same time.
    pub token: Option<String>,
    pub authentication: Option<Authentication>,
}

impl Subscription {
    /// Expects webhooks that are signed by the [`Signer`](crate::verifier::Signer) with the id
    /// `seller`. `release` is that of the request. `operation_id` is unique among all of yours, and
    /// has 1 to 255 letters, digits and `_.:-`.
    pub fn new(
        seller: impl Into<String>,
        release: Release,
        operation_id: impl Into<String>,
    ) -> Self {
        Self {
            operation_id: operation_id.into(),
            terms: Terms {
                seller: seller.into(),
                release: release.name().to_owned(),
                token: None,
                authentication: None,
            },
        }
    }

    /// Expects the `token` that the request gives. A bare 3.0 report has no place for one.
    pub fn token(mut self, token: &str) -> Self {
        self.terms.token = Some(digest(&[token]));
        self
    }

    /// Expects the request's `authentication`, `Bearer` or `HMAC-SHA256`, in place of a signature.
    pub fn authentication(mut self, scheme: &str, credentials: impl Into<String>) -> Self {
        self.terms.authentication = Some(Authentication {
            scheme: scheme.to_owned(),
            credentials: credentials.into(),
        });
        self
    }
}

pub(super) fn key_of(operation_id: &str) -> Key {
    Key::new("subscriptions", "all", digest(&[operation_id]))
}

/// Whether the protocol allows it, and it can be the last segment of a path.
pub(super) fn is_operation_id(id: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:-".contains(&byte);
    id.len() <= 255 && id.bytes().all(is_allowed) && !matches!(id, "" | "." | "..")
}

/// It leaves out the token and the credentials.
impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription")
            .field("seller", &self.terms.seller)
            .field("release", &self.terms.release)
            .field("operation_id", &self.operation_id)
            .finish_non_exhaustive()
    }
}
