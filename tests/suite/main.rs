//! The library's tests, in one binary so that they link once. Labels such as `p1` are the rules of
//! `docs/conversion.md`.

mod corpora;
mod diff;
mod envelopes;
mod formats;
mod input;
mod meanings;
mod models;
mod policies;
mod projection;
mod properties;
mod releases;
mod reports;
mod spellings;
mod statuses;
mod support;
mod typed;
mod validation;
