//! 3.2's buying tools, with peers that have only the older ones.
//!
//! 3.2 replaces `get_products`, `create_media_buy` and `update_media_buy` with seven new tools. A buyer
//! that calls those through `Client::call_or_fall_back` reaches a seller of any release: the call goes
//! to the new tool if the seller has it, and otherwise to the old one. Nothing is made up on the way.
//! What the old tool cannot say is refused before anything is sent, a weaker guarantee needs the
//! caller's [consent](FallbackLoss), and a response that has no true new form comes as a view of the old.
//!
//! ```no_run
//! # #[cfg(feature = "client")]
//! # async fn buy(client: adcp_agent::Client, request: adcp::v3_2::BuyProductsRequest) -> Result<(), adcp_agent::AdcpError> {
//! use adcp_agent::fallback::FallbackLoss::{FeedVersionNotAtomic, PricingVersionNotAtomic};
//! use adcp_agent::fallback::{FallbackOptions, Response};
//!
//! let consent = FallbackOptions::new().accept([FeedVersionNotAtomic, PricingVersionNotAtomic]);
//! match client.call_or_fall_back(&request, consent).await.into_data()? {
//!     Response::New(commitment) => println!("{commitment:?}"),
//!     Response::View(media_buy) => println!("{media_buy:?}"),
//! }
//! # Ok(())
//! # }
//! ```
//!
//! A seller goes the other way with [`SellerBuilder::facades`](crate::SellerBuilder::facades).

#[cfg(feature = "client")]
pub(crate) mod buyer;
mod facade;
mod feed;
#[cfg_attr(not(feature = "client"), allow(dead_code))]
mod gaps;
#[cfg(feature = "client")]
mod options;
mod rows;
mod schema;

#[cfg(feature = "client")]
pub use self::buyer::Operation;
#[cfg(feature = "client")]
pub use self::options::{FallbackOptions, FallsBack, Response};
#[cfg(feature = "client")]
pub use crate::continuations::log::OperationLog;
pub use crate::continuations::report::{FallbackLoss, FallbackReport, PurchaseContinuation};
