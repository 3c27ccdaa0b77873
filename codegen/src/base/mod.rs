//! What every layer uses: errors, files, versions, patterns and printable text.

mod digest;
mod error;
pub(crate) mod files;
pub(crate) mod pattern;
mod pointer;
mod printable;
mod version;

pub(crate) use self::digest::digest;
pub use self::error::Error;
pub(crate) use self::error::Result;
pub(crate) use self::pointer::segment;
pub(crate) use self::printable::{is_printable, printable};
pub(crate) use self::version::Version;
