//! The test suites that every store must pass.

pub(crate) mod accounts;
pub(super) mod rows;

use std::error::Error;
use std::fmt;

use super::StoreError;

const RACERS: usize = 8;
const RACES: usize = 10;

/// The first promise that [`verify_store`](super::verify_store) or
/// [`check_store`](crate::accounts::check_store) found broken.
#[derive(Debug)]
pub struct StoreFault(Fault);

#[derive(Debug)]
enum Fault {
    Broken(&'static str),
    Failed(StoreError),
}

type Checked = Result<(), StoreFault>;

fn require(is_kept: bool, promise: &'static str) -> Checked {
    is_kept
        .then_some(())
        .ok_or(StoreFault(Fault::Broken(promise)))
}

impl From<StoreError> for StoreFault {
    fn from(error: StoreError) -> Self {
        Self(Fault::Failed(error))
    }
}

impl fmt::Display for StoreFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Fault::Broken(promise) => write!(f, "the store breaks a promise: {promise}"),
            Fault::Failed(error) => error.fmt(f),
        }
    }
}

impl Error for StoreFault {}
