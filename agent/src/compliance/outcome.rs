//! What a scenario comes to.

use std::fmt;

use adcp::{Json, Map};

use crate::protocol::error::AdcpError;
use crate::protocol::tree::{Lookup, Object};

/// What a scenario did.
#[derive(Clone, Debug)]
#[must_use]
pub struct Outcome(pub(super) Object);

impl Outcome {
    /// A fixture is in place, even if it was already.
    pub fn seeded() -> Self {
        Self(Object::new())
    }

    /// Something went from one status to another, which may be the same.
    pub fn transition(previous: &str, current: &str) -> Self {
        Self(Object::from([
            ("previous_state", previous),
            ("current_state", current),
        ]))
    }

    /// These values were injected.
    pub fn simulated(values: Map<Json>) -> Self {
        Self(Object::from([("simulated", values)]))
    }

    /// Adds the totals of all simulations so far.
    pub fn with_cumulative(mut self, totals: Map<Json>) -> Self {
        self.0.insert("cumulative", totals);
        self
    }
}

/// Why a scenario did nothing. It is sent as an answer with `success: false`, not as an error.
#[derive(Clone, Debug)]
pub struct Refusal(pub(super) Object);

impl Refusal {
    /// `INVALID_PARAMS`.
    pub fn invalid_params(detail: impl Into<String>) -> Self {
        Self::new("INVALID_PARAMS", detail)
    }

    /// `NOT_FOUND`, which is also for what belongs to another caller.
    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new("NOT_FOUND", detail)
    }

    /// `INVALID_TRANSITION`, from the status `current`.
    pub fn invalid_transition(current: &str, detail: impl Into<String>) -> Self {
        let mut refusal = Self::new("INVALID_TRANSITION", detail);
        refusal.0.insert("current_state", current);
        refusal
    }

    /// `FORBIDDEN`, for what is live.
    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new("FORBIDDEN", detail)
    }

    /// `UNKNOWN_SCENARIO`, for what this seller cannot do. When a seed is refused so, the runner
    /// skips its storyboard.
    pub fn unsupported(detail: impl Into<String>) -> Self {
        Self::new("UNKNOWN_SCENARIO", detail)
    }

    fn new(code: &str, detail: impl Into<String>) -> Self {
        Self(Object::from([
            ("error", code.to_owned()),
            ("error_detail", detail.into()),
        ]))
    }
}

/// `INTERNAL_ERROR`. The error is logged and not sent, since it may name the store.
impl From<AdcpError> for Refusal {
    fn from(error: AdcpError) -> Self {
        tracing::error!(target: "adcp::seller", "a test scenario failed: {error}");
        Self::new(
            "INTERNAL_ERROR",
            "the seller failed while running the scenario",
        )
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |name| self.0.text(&[name]).unwrap_or_default();
        write!(f, "{}: {}", text("error"), text("error_detail"))
    }
}

impl std::error::Error for Refusal {}
