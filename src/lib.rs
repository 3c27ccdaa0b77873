//! Validate [Ad Context Protocol](https://adcontextprotocol.org) messages, and convert them between
//! releases 3.0, 3.1 and 3.2.
//!
//! A conversion gives a valid result with every loss reported, or a structured refusal. It never
//! invents a value, and where the other release would read the result differently, the report says
//! so.
//!
//! # A walkthrough
//!
//! Write your application against the latest release's types, in `adcp::v3_2`. Switch on the
//! feature of each older release that your peers speak (`v3_1`, `v3_0`), and convert at the edge.
//!
//! ```
//! # #[cfg(all(feature = "v3_0", feature = "v3_2"))] {
//! use adcp::{Converted, Message, downgrade, upgrade, v3_0, v3_2};
//!
//! // `new` takes what is required, and each optional member has a setter.
//! let request = v3_2::ListAccountsRequest::new().with_sandbox(true);
//! assert!(request.validate()?.is_empty());
//!
//! // The result's type picks the release. The report lists what that release cannot carry.
//! let sent: Converted<v3_0::ListAccountsRequest> = downgrade(&request)?;
//! assert!(sent.report.losses().is_empty());
//! assert!(sent.value.to_json()?.contains(r#""sandbox":true"#));
//!
//! // The peer answers in its own release.
//! let answer = r#"{"accounts": [{"account_id": "acct-7", "name": "Boots", "status": "active"}]}"#;
//! let answer = v3_0::ListAccountsResponse::from_json(answer)?;
//! let answer: v3_2::ListAccountsResponse = upgrade(&answer)?.value;
//! assert_eq!(answer.accounts[0].status, v3_2::AccountStatus::Active);
//! # }
//! # Ok::<(), adcp::Error>(())
//! ```
//!
//! Pairing two different messages does not compile, and nor does going the wrong way. The compiler
//! names the pair:
//!
//! ```text
//! error[E0277]: `ListAccountsRequest` does not downgrade to `GetProductsRequest`
//! ```
//!
//! # The types that matter
//!
//! A tool's messages are named after it, as `GetProductsRequest` and `GetProductsResponse` are. The page
//! of [`v3_2`] lists every tool. A type that only one other holds is named after the way to it: a response's
//! success arm is `CreateMediaBuyResponseSuccess`, and a report's row for a buy is
//! `GetMediaBuyDeliveryResponseMediaBuyDelivery`, whose `status` is `…MediaBuyDeliveryStatus`. Import
//! such a type under a short name of your own.
//!
//! | To | Use | Which holds |
//! |---|---|---|
//! | Find products | [`GetProductsRequest`](v3_2::GetProductsRequest), [`GetProductsResponse`](v3_2::GetProductsResponse) | [`Product`](v3_2::Product), whose prices are [`PricingOption`](v3_2::PricingOption)s such as [`CpmOption`](v3_2::CpmOption) |
//! | Buy | [`CreateMediaBuyRequest`](v3_2::CreateMediaBuyRequest), [`CreateMediaBuyResponse`](v3_2::CreateMediaBuyResponse) | A [`PackageRequest`](v3_2::PackageRequest) for each product, which comes back as a [`Package`](v3_2::Package) |
//! | Say who buys | [`AccountRef`](v3_2::AccountRef), [`BrandRef`](v3_2::BrandRef) | |
//! | Change a buy | [`UpdateMediaBuyRequest`](v3_2::UpdateMediaBuyRequest) | A [`PackageUpdate`](v3_2::PackageUpdate) for each package that changes. Its `budget` is [`Nullable`], and a null removes the limit |
//! | Target | [`TargetingInput`](v3_2::TargetingInput) in a request | A patch to the [`Targeting`](v3_2::Targeting) that a package has |
//! | Upload ads | [`SyncCreativesRequest`](v3_2::SyncCreativesRequest) | The members of a [`CreativeAsset`](v3_2::CreativeAsset), for each creative |
//! | Read delivery | [`GetMediaBuyDeliveryResponse`](v3_2::GetMediaBuyDeliveryResponse) | A [row for each buy](v3_2::GetMediaBuyDeliveryResponseMediaBuyDelivery), and in it [one for each package](v3_2::GetMediaBuyDeliveryResponseMediaBuyDeliveryByPackageItem) |
//! | Learn what a seller can do | [`GetAdcpCapabilitiesResponse`](v3_2::GetAdcpCapabilitiesResponse) | |
//! | Learn why a call failed | [`v3_2::Error`], which is not this crate's [`Error`] | A `code` as text, which [`ErrorCode`](v3_2::ErrorCode) lists. Make one with `Error::new(code.as_str(), message)` |
//!
//! Every release has `get_products`, `create_media_buy` and `update_media_buy`. 3.2 deprecates them for
//! [`list_products`](v3_2::ListProductsRequest), [`buy_products`](v3_2::BuyProductsRequest) and
//! [`control_media_buy`](v3_2::ControlMediaBuyRequest), which older sellers lack.
//!
//! All types work alike:
//!
//! | To | Write |
//! |---|---|
//! | Make a struct | `new` with the required members, then `with_budget(500)` for each optional one. They take `impl Into`, so `&str`, numbers, arrays and a union's arms need no conversion |
//! | Read a struct | Its fields, which are public. An optional member is an `Option`, and an optional list also has a getter of a slice, such as `products()` |
//! | Set a list of strings | `with_geo_countries_from(["US", "CA"])` |
//! | Read a union | `is_cpm()`, `as_cpm()`, or `match`. A member of the arms has a getter: `currency()` if all require it, and `fixed_price()`, an `Option`, if not |
//! | Use a listed string | It is an enum with `as_str()`, `Display` and `From<&str>`. An unlisted value is `Other(text)` |
//! | Tell null from absent | What an update can clear is an `Option<Nullable<T>>`: `None` is absent, and [`Nullable::Null`] is null. `value()` gives an `Option<&T>` |
//! | Check a response | `into_result()`, which gives the success arm (or the response, if it is a struct), or else an [`Unsuccessful`] with the errors or the pending task |
//! | Use a number | A [`Number`] keeps its digits, compares by value, and has `from(500)`, `Ord`, `to_f64()` and `{:.2}`. It has no arithmetic: for money, use the feature `rust_decimal` |
//! | Use a time | It is a `String`. The feature `jiff` adds `end_time_as_timestamp()?` and `with_end_time_from(timestamp)`. Give `new` a timestamp's `to_string()` |
//! | Read and write JSON | `from_json` and `to_json`. For a type that is not a message, import [`Model`] |
//! | Check bounds and conditions | `validate()`, from [`Message`]. Parsing checks only the shape |
//! | Read a value as a similar type | `brand.cast::<v3_2::BrandKey>()?`, from [`Model`] |
//!
//! Structs and enums are `#[non_exhaustive]`, so there are no struct literals and a `match` needs a `_` arm.
//! Every one is `Clone`, `Debug`, `Eq` and `Hash`. To send and serve messages, use the crate `adcp-agent`.
//! The package's `examples/` has each of the next three tasks as a whole program.
//!
//! ## Buying the cheapest CPM product
//!
//! ```
//! # #[cfg(feature = "v3_2")] {
//! use adcp::{Message, v3_2};
//!
//! # let catalogue = include_str!("../examples/products-3.2.json");
//! let catalogue = v3_2::GetProductsResponse::from_json(catalogue)?.into_result()?;
//!
//! // Prices compare only within a currency. An auction has a `floor_price` and no `fixed_price`.
//! let (price, product, option) = (catalogue.products().iter())
//!     .flat_map(|product| product.pricing_options.iter().map(move |option| (product, option)))
//!     .filter(|(_, option)| option.is_cpm() && option.currency() == "EUR")
//!     .filter_map(|(product, option)| Some((option.fixed_price()?, product, option)))
//!     .min_by_key(|(price, ..)| *price)
//!     .ok_or("nothing has a fixed CPM in euros")?;
//! assert_eq!(format!("{price:.2}"), "7.50");
//!
//! let package = v3_2::PackageRequest::new(&product.product_id, option.pricing_option_id())
//!     .with_budget(5000)
//!     .with_targeting_overlay(v3_2::TargetingInput::new().with_geo_countries_from(["NO", "SE"]));
//! let request = v3_2::CreateMediaBuyRequest::new(
//!     "idem-4f1c-9a02-77d3", // The idempotency key: new for each purchase, and the same on a retry.
//!     v3_2::AccountRefAccountId::new("acct-7"),
//!     v3_2::BrandRef::new("boots.example"),
//!     "asap",
//!     "2027-07-01T00:00:00Z",
//! )
//! .with_packages([package]);
//! assert!(request.validate()?.is_empty());
//!
//! // The seller answers `request.to_json()?`.
//! let answer = r#"{"status": "completed", "media_buy_id": "buy-12", "revision": 1,
//!     "confirmed_at": "2027-06-01T00:00:00Z", "packages": [{"package_id": "pkg-1"}]}"#;
//! match v3_2::CreateMediaBuyResponse::from_json(answer)?.into_result() {
//!     Ok(buy) => assert_eq!(buy.media_buy_id, "buy-12"),
//!     Err(other) if other.is_pending() => println!("poll the task {:?}", other.task_id()),
//!     // Only after `is_failed()` is it certain that nothing was bought.
//!     Err(other) => other.errors().iter().for_each(|error| println!("{}: {}", error.code, error.message)),
//! }
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! ## Totalling delivery by currency
//!
//! With this crate's feature `rust_decimal`, and the crate of that name, a [`Number`] converts exactly to
//! and from a `Decimal`. Each package's row has a `spend` and a `currency`. A buy's own `totals.spend` and
//! `currency` are optional, because its packages may differ.
//!
//! ```
//! # #[cfg(feature = "v3_2")] {
//! use std::collections::BTreeMap;
//!
//! use adcp::v3_2;
//! use rust_decimal::Decimal;
//!
//! let report = v3_2::GetMediaBuyDeliveryResponse::from_json(r#"{
//!     "status": "completed",
//!     "reporting_period": {"start": "2027-06-01T00:00:00Z", "end": "2027-06-08T00:00:00Z"},
//!     "media_buy_deliveries": [{"media_buy_id": "buy-12", "status": "active", "totals": {}, "by_package": [
//!         {"package_id": "pkg-1", "spend": 0.10, "currency": "EUR", "pricing_model": "cpm", "rate": 7.5},
//!         {"package_id": "pkg-2", "spend": 0.20, "currency": "EUR", "pricing_model": "cpm", "rate": 9}
//!     ]}]
//! }"#)?.into_result()?;
//!
//! let mut totals = BTreeMap::<&str, Decimal>::new();
//! for package in report.media_buy_deliveries.iter().flat_map(|buy| &buy.by_package) {
//!     *totals.entry(&package.currency).or_default() += Decimal::try_from(&package.spend)?;
//! }
//! assert_eq!(totals["EUR"].to_string(), "0.30");
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! ## Applying a targeting patch
//!
//! In a patch, an absent member keeps what is stored, a null clears it, and a value replaces it. If
//! a value does not fit the stored type, `apply` fails and changes nothing.
//!
//! ```
//! # #[cfg(feature = "v3_2")] {
//! use adcp::{Nullable, v3_2};
//!
//! // What the seller has stored.
//! let targeting = v3_2::Targeting::new().with_geo_countries_from(["NO"]).with_language_from(["nb"]);
//! let mut packages = [v3_2::Package::new("pkg-1").with_targeting_overlay(targeting)];
//!
//! // What the buyer sends.
//! let patch = v3_2::TargetingInput::new().with_geo_countries_from(["SE"]).with_language(Nullable::Null);
//! let request = v3_2::UpdateMediaBuyRequest::new(
//!     "idem-77d3-4f1c-9a02",
//!     v3_2::AccountRefAccountId::new("acct-7"),
//!     "buy-12",
//! )
//! .with_packages([v3_2::PackageUpdate::new("pkg-1").with_targeting_overlay(patch)]);
//!
//! for update in request.packages() {
//!     let package = (packages.iter_mut())
//!         .find(|package| package.package_id == update.package_id)
//!         .ok_or("no such package")?;
//!     if let Some(patch) = &update.targeting_overlay {
//!         package.targeting_overlay.get_or_insert_default().apply(patch)?;
//!     }
//! }
//! let wanted = v3_2::Targeting::new().with_geo_countries_from(["SE"]);
//! assert_eq!(packages[0].targeting_overlay, Some(wanted));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Converting JSON
//!
//! A [`Conversion`] needs no feature, and takes its releases at run time.
//!
//! ```
//! use adcp::{Conversion, Subject, V3_0, V3_2};
//!
//! let response = r#"{
//!     "status": "completed", "media_buy_status": "active", "name": "Summer",
//!     "media_buy_id": "buy-12", "revision": 1, "confirmed_at": "2027-06-01T00:00:00Z", "packages": []
//! }"#;
//! let older = Conversion::new(Subject::response("create_media_buy"), V3_2, V3_0).run(response)?;
//!
//! // In 3.0, `status` is the state of the buy, and a buy has no name.
//! assert!(older.value.contains(r#""status":"active""#));
//! assert_eq!(older.report.losses()[0].to_string(), "/name: field_unavailable (3.2 -> 3.1)");
//! # Ok::<(), adcp::Error>(())
//! ```
//!
//! # Refusals
//!
//! By default, a request fails rather than lose something that binds the seller, and a response
//! goes without an item that would claim too much. [`OnLoss`] has the other policies.
//!
//! ```
//! use adcp::{Conversion, ErrorKind, RELEASES, Subject, V3_2};
//!
//! let request = serde_json::json!({
//!     "idempotency_key": "idem-4f1c-9a02-77d3", "account": {"account_id": "acct-7"},
//!     "media_buy_id": "buy-12", "daily_budget_cap": 90,
//! });
//! let peer = RELEASES.get("3.1")?;
//! let conversion = Conversion::new(Subject::request("update_media_buy"), V3_2, peer);
//!
//! let refusal = conversion.run_value(&request).unwrap_err();
//! assert_eq!(refusal.kind(), ErrorKind::Unrepresentable);
//! assert_eq!(refusal.pointer(), "/daily_budget_cap");
//! # Ok::<(), adcp::Error>(())
//! ```
//!
//! # Validating and comparing
//!
//! ```
//! use adcp::{ChangeKind, Subject, V3_1, V3_2};
//!
//! let brand = Subject::schema("core/brand-ref.json");
//! let problems = V3_1.validate(brand, r#"{"domain": "boots.example", "countries": ["NO"]}"#)?;
//! assert_eq!(problems[0].to_string(), "/countries: is not a member that this object allows");
//!
//! let changes = V3_1.diff(brand, V3_2)?;
//! assert!(changes.iter().any(|change| change.pointer == "/countries" && change.kind == ChangeKind::MemberAdded));
//! # Ok::<(), adcp::Error>(())
//! ```

/// For `adcp-agent`.
#[doc(hidden)]
pub use adcp_runtime::__private::Printable as __Printable;
pub use adcp_runtime::{
    AccountKeys, Application, Change, ChangeKind, Conversion, Converted, Direction, Error,
    ErrorKind, Finding, FindingKind, FormatOwner, FormatQuery, Integer, Json, Loss, LossClass,
    LossReason, MAX_DEPTH, MAX_MESSAGE_BYTES, Map, Model, Nullable, Number, OnLoss, Problem,
    Recovery, Release, Releases, Report, Rewrite, Scope, Speaks, Subject, Tool, Unsuccessful,
};

// They are committed, so that a user's build neither compiles the generator nor runs it.
include!("../generated/adcp/tables.rs");
include!("../generated/adcp/messages.rs");

adcp_runtime::__register!(RELEASES, is_shipped: true);

/// What `adcp-agent` needs. None of it is public API.
#[doc(hidden)]
pub mod __private {
    include!("../generated/adcp/format_registry.rs");
}

#[doc(hidden)]
pub use self::__private::FORMAT_REGISTRY as __FORMAT_REGISTRY;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
