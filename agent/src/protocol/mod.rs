//! The protocol's vocabulary, which every other layer shares: errors, versions, reports and callers.

pub(crate) mod delivery;
pub(crate) mod digest;
pub(crate) mod envelope;
pub(crate) mod error;
pub(crate) mod exact;
pub(crate) mod exchange;
pub(crate) mod idempotency;
pub(crate) mod identity;
pub(crate) mod negotiation;
pub(crate) mod report;
mod retry;
pub(crate) mod status;
pub(crate) mod surrogates;
pub(crate) mod text;
pub(crate) mod tools;
pub(crate) mod tree;
pub(crate) mod warning;
pub(crate) mod wire_error;
