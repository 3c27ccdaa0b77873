//! Validate [Ad Context Protocol](https://adcontextprotocol.org) messages, and convert them between
//! releases 3.0, 3.1 and 3.2.
//!
//! A conversion gives a valid result with every loss reported, or a structured refusal. It never
//! invents a value.
//!
//! # Converting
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
//! By default, a request fails rather than lose something that binds the seller. [`OnLoss`] has
//! the other policies.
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

pub use adcp_runtime::{
    AccountKeys, Change, ChangeKind, Conversion, Converted, Direction, Error, ErrorKind,
    FormatOwner, FormatQuery, Integer, Json, Loss, LossClass, LossReason, MAX_DEPTH,
    MAX_MESSAGE_BYTES, Map, Model, Nullable, Number, OnLoss, Problem, Release, Releases, Report,
    Rewrite, Subject, Tool,
};

include!(concat!(env!("OUT_DIR"), "/adcp.rs"));

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
