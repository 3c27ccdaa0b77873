//! Keeps a buyer on the same seller account when the seller changes release.
//!
//! A 3.2 account key can name countries, an operator unit, a currency and a time zone. An older
//! seller is sent the key without them. Were the full key sent after that seller upgrades, it would
//! open a second account, and the buys of the first would be out of reach. So the client records
//! each reduced key in an [`AccountRegistry`], and goes on sending it until you
//! [complete the migration](AccountRegistry::complete_migration).
//!
//! The records live in an [`AccountStore`]. The default, [`MemoryStore`], forgets them when the
//! process ends. The features `sqlite` and `postgres` add `SqliteStore` and `PostgresStore`.

mod correlate;
mod entries;
mod key;
mod registry;
mod request;

pub use self::key::AccountKey;
pub use self::registry::{AccountRecord, AccountRegistry};
pub(crate) use self::request::{Fate, Refusal, RequestAccounts, SavedRecord, Terms, Withheld};
#[cfg(feature = "postgres")]
pub use crate::store::PostgresStore;
#[cfg(feature = "sqlite")]
pub use crate::store::SqliteStore;
pub use crate::store::accounts::{AccountStore, Swap};
pub use crate::store::check::accounts::check_store;
pub use crate::store::{MemoryStore, StoreError, StoreErrorKind, StoreFault};
