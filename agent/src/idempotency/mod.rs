//! Claims on idempotency keys, and the answers that are replayed for them.
//!
//! A claim is one row. Its insert decides who runs the handler, and one more write stores the answer
//! or frees the key. A claim that is left between the two stays until its outcome is known.

mod claims;
mod fingerprint;
mod limits;
mod record;

pub(crate) use self::claims::{Claimed, Claims, Hold};
pub(crate) use self::fingerprint::{Fingerprint, Scope};
pub(crate) use self::limits::Limits;
pub use self::record::Claim;
pub(crate) use self::record::{Answer, Applicant};
