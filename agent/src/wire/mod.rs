//! JSON-RPC, MCP and A2A frames, without I/O.

#[cfg_attr(not(any(feature = "client", feature = "server")), allow(dead_code))]
pub(crate) mod a2a;
pub(crate) mod answer;
#[cfg_attr(not(feature = "client"), allow(dead_code))]
pub(crate) mod events;
pub(crate) mod incoming;
#[cfg_attr(not(feature = "server"), allow(dead_code))]
pub(crate) mod message;
#[cfg(feature = "client")]
pub(crate) mod outbound;
#[cfg(feature = "server")]
pub(crate) mod rpc;
#[cfg_attr(not(feature = "server"), allow(dead_code))]
pub(crate) mod skim;
