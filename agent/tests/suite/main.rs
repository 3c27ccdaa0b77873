//! The client's and the server's tests, in one binary so that they link once. Each talks only to
//! servers that it starts on 127.0.0.1.

mod a2a;
mod a2a_peers;
mod accounts;
mod approvals;
mod buying;
mod credentials;
mod dispatch;
mod errors;
mod event_streams;
mod facades;
mod fallback;
mod fallback_kills;
mod formats;
mod idempotency_keys;
mod input_schemas;
mod logging;
mod mcp;
mod mcp_batches;
mod meanings;
mod negotiation;
mod older_clients;
mod older_sellers;
mod outbox;
mod passes;
mod peer_faults;
mod polled_tasks;
mod polling;
mod receiver;
mod releases;
mod replies;
mod reply_passes;
mod server_faults;
mod server_load;
#[path = "../../examples/seller/shop/mod.rs"]
mod shop;
mod state;
mod stores;
mod support;
mod terms_digest;
mod tolerance;
mod tools;
mod vectors;
mod webhooks;
mod wire_errors;
