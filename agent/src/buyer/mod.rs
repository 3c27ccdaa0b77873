//! The buyer's side of a call, with no I/O: choose a version, convert the request, and read the
//! answer.

mod answer;
mod call;
mod options;
mod outgoing;
mod result;

pub use self::answer::Answer;
pub use self::call::Call;
pub use self::options::CallOptions;
pub use self::outgoing::Outgoing;
pub use self::result::{Delivery, Metadata, TaskResult};
