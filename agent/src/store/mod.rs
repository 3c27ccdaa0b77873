//! Where state that must outlive a call is kept.
//!
//! A [`Store`] holds rows of text, which can expire or fall due. [`MemoryStore`] forgets them when
//! the process ends. The features `sqlite` and `postgres` add `SqliteStore` and `PostgresStore`.
//! Each of the three also holds a buyer's [`accounts`](crate::accounts).

pub(crate) mod accounts;
pub(crate) mod check;
mod contention;
mod error;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod group;
mod memory;
mod partition;
#[cfg(feature = "postgres")]
mod postgres;
mod records;
mod rows;
#[cfg(feature = "sqlite")]
mod sqlite;

use futures_util::future::BoxFuture;
use ring::digest::{Context, SHA256};

pub(crate) use self::accounts::{AccountStore, AnyStore, Swap};
pub use self::check::StoreFault;
pub use self::check::rows::verify_store;
pub(crate) use self::contention::{MAX_RACES, contended, for_buyer};
pub use self::error::{StoreError, StoreErrorKind};
pub use self::memory::MemoryStore;
pub(crate) use self::partition::partition_of;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
pub(crate) use self::records::{Records, Slot, milliseconds, time_of};
pub use self::rows::{Change, Key, Row, Store};
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;

type Pending<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// SHA-256 in hexadecimal, over each part's length as eight big-endian bytes and then the part.
///
/// Names are digests so that any database can index them, and so that a token in a seller's URL is
/// never stored.
pub(crate) fn digest(parts: &[&str]) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_be_bytes());
        context.update(part.as_bytes());
    }
    hex::encode(context.finish())
}
