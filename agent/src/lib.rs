//! A client and a server for the [Ad Context Protocol](https://adcontextprotocol.org), over MCP and
//! A2A. Write a buyer or a seller once, against the types in [`adcp::v3_2`], and it works with 3.0,
//! 3.1 and 3.2 peers.
//!
//! ```
//! # #[cfg(all(feature = "client", feature = "server"))]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use adcp::V3_0;
//! use adcp::v3_2::{ListAccountsRequest, ListAccountsResponse, TaskStatus};
//! use adcp_agent::{Client, Context, Listener, Seller, Server, Transport};
//!
//! // A seller has one typed handler for each tool. This one pretends to be old.
//! let seller = Seller::builder("Trails")
//!     .protocol("signals")
//!     .releases([V3_0])
//!     .handle(async |_: ListAccountsRequest, _: Context| {
//!         Ok(ListAccountsResponse::new([], TaskStatus::Completed))
//!     })
//!     .build()?;
//! let listener = Listener::loopback(0).await?;
//! let url = format!("http://{}/mcp", listener.local_addr()?);
//! tokio::spawn(listener.serve(Server::new(seller).into_router(), std::future::pending()));
//!
//! // A buyer discovers the seller's releases, and converts both ways.
//! let client = Client::builder(Transport::Mcp, &url).build()?;
//! let result = client.call(&ListAccountsRequest::new()).await;
//! assert_eq!(result.metadata.conversion.wire_version, Some(V3_0.into()));
//! assert!(result.into_data()?.accounts.is_empty());
//! # Ok(())
//! # }
//! # #[cfg(not(all(feature = "client", feature = "server")))]
//! # fn main() {}
//! ```
//!
//! # Durable sellers
//!
//! A [`Ledger`] runs a handler once for each idempotency key, stores each [`Task`], and queues
//! [`Webhooks`] for a `WebhookWorker` to deliver. A buyer takes those with a `WebhookReceiver`.
//! [`signing`] and [`verifier`] sign and verify requests and webhooks, and [`compliance`] opens a
//! sandbox to the protocol's test runner. Each is off until it is configured.
//!
//! # Features
//!
//! `client` and `server` are on by default, and run on tokio. Without them, [`Call`], [`Seller`]
//! and [`webhook`] remain. Those do no I/O, so they fit behind any transport or framework.
//! Delivering webhooks and fetching keys need `client`, and receiving webhooks needs `server`.
//!
//! `sqlite` and `postgres` each add a durable [`store`], for a ledger or a buyer's [`accounts`].

pub mod accounts;
mod buyer;
#[doc(hidden)]
pub mod capture;
#[cfg(feature = "client")]
mod client;
pub mod compliance;
mod continuations;
mod convert;
#[cfg(feature = "client")]
mod delivery;
pub mod fallback;
pub mod formats;
mod idempotency;
mod net;
mod outbox;
mod protocol;
mod seller;
#[cfg(feature = "server")]
mod server;
pub mod signing;
pub mod store;
mod tasks;
pub mod verifier;
pub mod webhook;
mod wire;

pub use self::buyer::{Call, CallOptions, Metadata, Outgoing, TaskData, TaskHandle, TaskResult};
#[cfg(feature = "client")]
pub use self::client::{Client, ClientBuilder, KeyFetcher};
pub use self::convert::validation::Validation;
#[cfg(feature = "client")]
pub use self::delivery::WebhookWorker;
pub use self::idempotency::Claim;
pub use self::outbox::{DeadWebhook, Webhooks};
pub use self::protocol::delivery::Delivery;
pub use self::protocol::digest::{terms_digest, verify_terms_digest};
pub use self::protocol::error::{AdcpError, ConfigError};
pub use self::protocol::idempotency::idempotency_key;
pub use self::protocol::identity::Identity;
pub use self::protocol::negotiation::{Transport, WireVersion};
pub use self::protocol::report::{ConversionReport, PendingMigration};
pub use self::protocol::warning::Warning;
pub use self::seller::ledger::{Ledger, LedgerBuilder, Settlement, Task};
pub use self::seller::{Context, Invocation, Reply, Seller, SellerBuilder, State, TaskOrigin};
#[cfg(feature = "server")]
pub use self::server::receiver::{Publication, Subscription, WebhookEvent, WebhookReceiver};
#[cfg(feature = "server")]
pub use self::server::{Listener, Server};
pub use self::wire::answer::Answer;

#[cfg(all(doctest, feature = "client", feature = "server"))]
#[doc = include_str!("../../docs/buyers.md")]
#[doc = include_str!("../../docs/sellers.md")]
struct Manual;

#[cfg(all(doctest, feature = "client", feature = "sqlite"))]
#[doc = include_str!("../../docs/accounts.md")]
#[doc = include_str!("../../docs/buying.md")]
#[doc = include_str!("../../docs/formats.md")]
struct ManualOfAccountsAndFormats;

#[cfg(all(doctest, feature = "client", feature = "server"))]
#[doc = include_str!("../../docs/webhooks.md")]
struct ManualOfWebhooks;

#[cfg(all(doctest, feature = "client", feature = "server"))]
#[doc = include_str!("../../docs/signing.md")]
struct ManualOfSigning;

#[cfg(doctest)]
#[doc = include_str!("../../docs/stores.md")]
struct ManualOfStores;

#[cfg(doctest)]
#[doc = include_str!("../../docs/compliance.md")]
struct ManualOfCompliance;

#[cfg(doctest)]
#[doc = include_str!("../../docs/facades.md")]
struct ManualOfFacades;

#[cfg(all(doctest, feature = "client", feature = "sqlite"))]
#[doc = include_str!("../../docs/idempotency.md")]
#[doc = include_str!("../../docs/tasks.md")]
struct ManualOfLedgers;
