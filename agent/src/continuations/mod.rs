//! How far a fallback has got: what is kept between its calls, and what it reports.

#[cfg(feature = "client")]
pub(crate) mod log;
pub(crate) mod progress;
pub(crate) mod report;
#[cfg(feature = "client")]
pub(crate) mod token;
