//! How a seller's call ends when its records cannot be written.

use super::StoreError;
use crate::protocol::error::AdcpError;

/// How often a write is tried. Each lost race means that another call has written the record.
pub(crate) const MAX_RACES: usize = 16;

pub(crate) fn contended() -> AdcpError {
    AdcpError::new(
        "SERVICE_UNAVAILABLE",
        "too many calls are writing the same record",
    )
}

/// The cause names the seller's database, so it goes only to the log.
pub(crate) fn for_buyer(error: StoreError) -> AdcpError {
    tracing::error!(target: "adcp::seller", "{error}");
    AdcpError::from(error)
        .edited(|error| drop(error.insert("message", "the seller's store failed")))
}
