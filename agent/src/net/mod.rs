//! TLS, and one bounded HTTP exchange.

pub(crate) mod crypto;
#[cfg(feature = "client")]
pub(crate) mod fault;
#[cfg(feature = "client")]
pub(crate) mod http;
#[cfg(feature = "client")]
pub(crate) mod tls;
