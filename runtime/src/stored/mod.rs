//! Keeping releases, reports and losses, through serde.

mod linked;
mod read;
mod texts;
mod write;

pub use self::linked::Linked;

/// The version of the whole forms of a report and a loss.
const FORMAT: u32 = 1;
