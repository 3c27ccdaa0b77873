//! The client's and the server's tests, in one binary so that they link once. Each talks only to
//! servers that it starts on 127.0.0.1.

mod a2a;
mod accounts;
mod approvals;
mod buying;
mod credentials;
mod dispatch;
mod formats;
mod input_schemas;
mod logging;
mod mcp;
mod meanings;
mod negotiation;
mod peer_faults;
mod polling;
mod releases;
mod server_faults;
#[path = "../../examples/seller/shop/mod.rs"]
mod shop;
mod support;
mod tools;
mod vectors;
mod webhooks;
mod wire_errors;
