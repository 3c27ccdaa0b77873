//! The buyer's side of a call, with no I/O: choose a version, convert the request, and read the
//! answer.

mod accounts;
mod call;
mod data;
mod echo;
mod formats;
mod options;
mod outcome;
mod outgoing;
mod request;
mod response;
mod result;
mod saved;
mod unread;

#[cfg(feature = "client")]
pub(crate) use self::accounts::fate;
pub use self::call::Call;
#[cfg(feature = "client")]
pub(crate) use self::call::UNSUPPORTED;
#[cfg(feature = "client")]
pub(crate) use self::data::Readable;
pub use self::data::TaskData;
pub(crate) use self::echo::recognise_3_1;
pub use self::options::CallOptions;
pub(crate) use self::outcome::Outcome;
pub use self::outgoing::Outgoing;
pub(crate) use self::result::Pending;
pub use self::result::{Metadata, TaskResult};
pub use self::saved::TaskHandle;
