//! The buyer's side of a call, with no I/O: choose a version, convert the request, and read the
//! answer.

mod answer;
mod call;
mod echo;
mod options;
mod outgoing;
mod result;
mod unread;
mod warning;

pub use self::answer::Answer;
#[cfg(feature = "client")]
pub(crate) use self::answer::rpc_error;
pub use self::call::Call;
pub use self::options::CallOptions;
pub use self::outgoing::Outgoing;
pub use self::result::{Delivery, Metadata, TaskResult};
pub use self::warning::Warning;
