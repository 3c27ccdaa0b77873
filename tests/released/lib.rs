//! Uses every public item of the last release, so it compiles only while they are all kept.
//!
//! An error here means that a change would break a user's program. Mend the change, not `api.rs`.
#![allow(warnings, clippy::all, reason = "none of this is meant to be called")]

include!("api.rs");
