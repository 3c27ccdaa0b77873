//! The buyer's side of a call, with no I/O: choose a version, convert the request, and read the
//! answer.

mod accounts;
mod call;
mod echo;
mod formats;
mod options;
mod outgoing;
mod result;
mod unread;

pub use self::call::Call;
pub use self::options::CallOptions;
pub use self::outgoing::Outgoing;
pub use self::result::{Metadata, TaskResult};
