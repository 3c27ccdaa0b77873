//! The keys that make a mutation safe to repeat.

use adcp::{Json, Recovery};
use uuid::Uuid;

use super::error::AdcpError;

pub(crate) const KEY: &str = "idempotency_key";

/// A seller may give these after it has acted, or while it is acting.
pub(crate) const INDEFINITE_CODES: [&str; 4] = [
    "COMMITTED_RESOURCE_PURGED",
    "IDEMPOTENCY_EXPIRED",
    "IDEMPOTENCY_IN_FLIGHT",
    "SERVICE_UNAVAILABLE",
];

/// A fresh `idempotency_key`: a random UUID, which is valid in every release.
///
/// Make one for each mutation, and keep it with the request. A retry must send the same key, or the
/// seller will act again.
///
/// # Panics
///
/// The operating system gives no random numbers.
#[must_use]
pub fn idempotency_key() -> String {
    Uuid::new_v4().to_string()
}

impl AdcpError {
    /// Says that a handler may have made its change all the same, as after a timeout downstream. A
    /// [`Ledger`](crate::Ledger) then keeps the key claimed, where any other error frees it.
    ///
    /// The error becomes `transient`, so that the buyer retries with the same key, and gets
    /// `details.outcome_unknown`.
    #[must_use]
    pub fn uncertain(self) -> Self {
        (self.with_recovery(Recovery::Transient)).with_detail("outcome_unknown", true)
    }

    /// Whether a seller that answers a mutation with this error may have carried it out all the same,
    /// as after `INTERNAL_ERROR` or `IDEMPOTENCY_IN_FLIGHT`. A new key could then act twice.
    pub fn is_indefinite(&self) -> bool {
        let code = self.code();
        self.may_have_acted() || code == "INTERNAL_ERROR" || INDEFINITE_CODES.contains(&code)
    }

    /// Whether the handler that this error came from, or after, may have changed something.
    pub(crate) fn may_have_acted(&self) -> bool {
        let is_set = |name| self.detail(name) == Some(&Json::Bool(true));
        is_set("handler_completed") || is_set("outcome_unknown")
    }

    /// It tells nothing of the first request, to a caller who may have stolen its key.
    pub(crate) fn key_conflict() -> Self {
        let message = "this idempotency key was used for a different request";
        Self::new("IDEMPOTENCY_CONFLICT", message)
    }
}
