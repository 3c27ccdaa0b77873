//! TLS, one bounded HTTP exchange, and the check on addresses that peers give.

#[cfg(any(feature = "client", feature = "postgres"))]
pub(crate) mod crypto;
#[cfg_attr(not(feature = "client"), allow(dead_code))]
pub(crate) mod destination;
#[cfg(feature = "client")]
pub(crate) mod fault;
#[cfg(feature = "client")]
pub(crate) mod guarded;
#[cfg(feature = "client")]
pub(crate) mod http;
#[cfg(feature = "client")]
pub(crate) mod tls;
