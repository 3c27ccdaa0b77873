//! The cryptography behind the client's and the PostgreSQL store's connections.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};

/// The process's provider if it has installed one, such as aws-lc for post-quantum key exchange.
#[allow(deprecated, reason = "ring builds in seconds, and aws-lc in minutes")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    (CryptoProvider::get_default().cloned()).unwrap_or_else(|| Arc::new(ring::default_provider()))
}
