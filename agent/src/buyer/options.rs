//! The choices of one call.

use std::fmt;
use std::time::Duration;

use adcp::{AccountKeys, OnLoss, Release};

use super::TaskResult;
use crate::convert::validation::Validation;
use crate::formats::{Dialect, Formats};
use crate::protocol::negotiation::WireVersion;

/// The options of one call. By default nothing binding is lost, the request must be valid, and
/// the reply is read [tolerantly](Validation::Tolerant).
#[derive(Clone)]
#[must_use]
pub struct CallOptions {
    pub(crate) on_loss: OnLoss,
    pub(crate) account_keys: Option<AccountKeys>,
    pub(crate) creative_dialect: Option<Dialect>,
    /// With the name of the seller whose routes are meant.
    pub(crate) formats: Option<(Formats, String)>,
    /// From the seller's capabilities.
    pub(crate) buyer_selects_timezone: bool,
    /// The seller is known to have no release above 3.0.
    pub(crate) seller_lacks_3_1: bool,
    pub(crate) request_validation: Validation,
    pub(crate) response_validation: Validation,
    pub(crate) keeps_partial_results: bool,
    /// A product stays, with its advisories, though none of its formats has a canonical form.
    pub(crate) keeps_formatless_products: bool,
    pub(crate) stored_overlay: Option<Vec<u8>>,
    pub(crate) wire_version: Option<WireVersion>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) a2a_context_id: Option<String>,
    pub(crate) a2a_task_id: Option<String>,
    /// The client's ceiling, which a request's `adcp_version` overrides.
    pub(crate) ceiling: Option<Release>,
}

impl CallOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            on_loss: OnLoss::default(),
            account_keys: None,
            creative_dialect: None,
            formats: None,
            buyer_selects_timezone: false,
            seller_lacks_3_1: false,
            request_validation: Validation::default(),
            response_validation: Validation::Tolerant,
            keeps_partial_results: false,
            keeps_formatless_products: false,
            stored_overlay: None,
            wire_version: None,
            timeout: None,
            a2a_context_id: None,
            a2a_task_id: None,
            ceiling: None,
        }
    }

    /// Sets which losses from the request stop it from being sent. A response's losses are only
    /// reported, since the seller has acted by then.
    pub fn on_loss(mut self, policy: OnLoss) -> Self {
        self.on_loss = policy;
        self
    }

    /// Sets whether an account key may be reduced for an older seller, and whether several keys may
    /// then share one account. It replaces the client's policy.
    pub fn account_keys(mut self, policy: AccountKeys) -> Self {
        self.account_keys = Some(policy);
        self
    }

    /// Says how a 3.1 seller names creative formats, in place of its capabilities.
    pub fn creative_dialect(mut self, dialect: Dialect) -> Self {
        self.creative_dialect = Some(dialect);
        self
    }

    /// Remembers and looks up format routes in `formats`, under the name `seller`. A client has its
    /// own, so this is for a [`Call`](crate::Call), which otherwise remembers nothing.
    pub fn formats(mut self, formats: &Formats, seller: &str) -> Self {
        self.formats = Some((formats.clone(), seller.to_owned()));
        self
    }

    /// Sets what an invalid request does.
    pub fn request_validation(mut self, mode: Validation) -> Self {
        self.request_validation = mode;
        self
    }

    /// Sets what an invalid response does.
    pub fn response_validation(mut self, mode: Validation) -> Self {
        self.response_validation = mode;
        self
    }

    /// Sets whether a fault in a reply costs only the nearest list item around it, which is then left
    /// out with a warning. It is off by default, and needs [`Validation::Tolerant`].
    pub fn partial_results(mut self, is_allowed: bool) -> Self {
        self.keeps_partial_results = is_allowed;
        self
    }

    /// Gives the targeting that the seller has stored, so that a 3.2 patch can reach an older
    /// seller. See [`adcp::Conversion::stored_overlay`].
    pub fn stored_overlay(mut self, json: impl Into<Vec<u8>>) -> Self {
        self.stored_overlay = Some(json.into());
        self
    }

    /// Uses this version without negotiating. Give the first attempt's
    /// [`sent_version`](crate::Metadata::sent_version) when another process repeats an idempotency key.
    pub fn wire_version(mut self, version: impl Into<WireVersion>) -> Self {
        self.wire_version = Some(version.into());
        self
    }

    /// Replaces the client's time limit for this call's request.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Continues a task that waits for input: the call uses the version that the task began in,
    /// and over A2A it carries the task's id and context.
    pub fn resume<T>(mut self, pending: &TaskResult<T>) -> Self {
        self.wire_version =
            (pending.metadata.sent_version).or(pending.metadata.conversion.wire_version);
        self.a2a_context_id = pending.metadata.a2a_context_id.clone();
        self.a2a_task_id = pending.metadata.a2a_task_id.clone();
        self
    }
}

impl Default for CallOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// It leaves out the stored overlay, which is a payload.
impl fmt::Debug for CallOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallOptions")
            .field("on_loss", &self.on_loss)
            .field("account_keys", &self.account_keys)
            .field("request_validation", &self.request_validation)
            .field("response_validation", &self.response_validation)
            .field("wire_version", &self.wire_version)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
