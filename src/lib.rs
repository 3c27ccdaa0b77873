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
    ErrorKind, FormatOwner, FormatQuery, Integer, Json, Loss, LossClass, LossReason, MAX_DEPTH,
    MAX_MESSAGE_BYTES, Map, Model, Nullable, Number, OnLoss, Problem, Recovery, Release, Releases,
    Report, Rewrite, Scope, Speaks, Subject, Tool, Unsuccessful,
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
