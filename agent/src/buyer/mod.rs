//! The buyer's side of a call, with no I/O: choose a version, convert the request, and read the
//! answer.

mod accounts;
mod call;
mod echo;
mod formats;
mod options;
mod outcome;
mod outgoing;
mod request;
mod response;
mod result;
mod unread;

pub use self::call::Call;
#[cfg(feature = "client")]
pub(crate) use self::call::UNSUPPORTED;
pub use self::options::CallOptions;
pub(crate) use self::outcome::Outcome;
pub use self::outgoing::Outgoing;
pub use self::result::{Metadata, TaskResult};
