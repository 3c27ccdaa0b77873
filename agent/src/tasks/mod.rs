//! The records of tasks, for each caller.
//!
//! A task has a row that lists read, a row for its result, which may be large, and while it is open
//! a row in the index that spans all callers. They change in one commit.

mod listing;
mod record;
mod table;

pub(crate) use self::listing::Query;
pub(crate) use self::record::{TaskRecord, TaskResultRecord, timestamp};
pub(crate) use self::table::Tasks;
