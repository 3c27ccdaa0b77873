//! The library's tests, in one binary so that they link once. A test of one of the rules in
//! `docs/conversion.md` starts with that rule's name.

use adcp_suite as support;

mod bidding;
mod binding;
#[cfg(feature = "models")]
mod corpora;
mod diff;
mod envelopes;
mod formats;
mod input;
mod lint;
mod lint_properties;
mod meanings;
#[cfg(feature = "models")]
mod model_checks;
#[cfg(feature = "models")]
mod models;
#[cfg(feature = "models")]
mod patches;
mod payloads;
mod policies;
mod projection;
mod properties;
mod qualifiers;
mod releases;
mod reports;
mod reviewed;
mod round_trips;
mod spellings;
mod statuses;
mod stored;
mod task_results;
#[cfg(feature = "models")]
mod typed;
mod unions;
mod validation;
