use std::error::Error;
use std::fmt::{self, Write};

use crate::protocol::error::AdcpError;

type Cause = Box<dyn Error + Send + Sync>;

/// A store could not be opened, read or written. The message names the store and the cause.
#[derive(Debug)]
pub struct StoreError {
    kind: StoreErrorKind,
    store: Option<String>,
    is_about_rows: bool,
    cause: Cause,
}

/// What kind of failure a [`StoreError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// It could not be reached, or it refused the operation.
    Unavailable,
    /// It holds something that this library did not write. Restore it from a backup.
    Damaged,
    /// A later release of this library wrote it.
    NewerFormat,
}

impl StoreError {
    /// An [`Unavailable`](StoreErrorKind::Unavailable) error. Callers see the cause, so keep
    /// credentials and values out of it.
    pub fn unavailable(cause: impl Into<Cause>) -> Self {
        Self::new(StoreErrorKind::Unavailable, cause.into())
    }

    /// A [`Damaged`](StoreErrorKind::Damaged) error.
    pub fn damaged(cause: impl Into<Cause>) -> Self {
        Self::new(StoreErrorKind::Damaged, cause.into())
    }

    /// A [`NewerFormat`](StoreErrorKind::NewerFormat) error.
    pub fn newer_format(cause: impl Into<Cause>) -> Self {
        Self::new(StoreErrorKind::NewerFormat, cause.into())
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    pub(super) fn in_store(mut self, name: &str) -> Self {
        self.store.get_or_insert_with(|| name.to_owned());
        self
    }

    #[cfg(any(feature = "postgres", feature = "sqlite"))]
    pub(super) fn newer_tables(found: usize, known: usize) -> Self {
        Self::newer_format(format!(
            "its tables have version {found}, and this release reads up to {known}"
        ))
    }

    /// For each of several operations that failed as one.
    #[cfg(any(feature = "postgres", feature = "sqlite"))]
    pub(super) fn copy(&self) -> Self {
        Self::new(self.kind, self.cause.to_string().into())
    }

    /// For an error of [`Store`](super::Store), which has nothing to do with accounts.
    pub(super) fn in_rows_of(mut self, name: &str) -> Self {
        self.is_about_rows = true;
        self.in_store(name)
    }

    #[cold]
    fn new(kind: StoreErrorKind, cause: Cause) -> Self {
        Self {
            kind,
            store: None,
            is_about_rows: false,
            cause,
        }
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.store.as_ref().map(|name| format!(" {name}"));
        let state = match self.kind {
            StoreErrorKind::Unavailable => "is unavailable",
            StoreErrorKind::Damaged => "is damaged",
            StoreErrorKind::NewerFormat => "was written by a newer release",
        };
        let name = name.unwrap_or_default();
        let role = if self.is_about_rows { "" } else { "account " };
        // A path or a server's message must not steer a terminal.
        let message = format!("the {role}store{name} {state}: {}", self.cause);
        message.chars().try_for_each(|character| {
            if character.is_control() {
                write!(f, "{}", character.escape_default())
            } else {
                f.write_char(character)
            }
        })
    }
}

impl Error for StoreError {
    /// The message already holds the cause itself.
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.source()
    }
}

/// Only a store that is out of reach is worth trying again.
impl From<StoreError> for AdcpError {
    fn from(error: StoreError) -> Self {
        let (code, state) = match error.kind() {
            StoreErrorKind::Unavailable => ("SERVICE_UNAVAILABLE", "unavailable"),
            StoreErrorKind::Damaged => ("CONFIGURATION_ERROR", "damaged"),
            StoreErrorKind::NewerFormat => ("CONFIGURATION_ERROR", "newer_format"),
        };
        let detail = if error.is_about_rows {
            "store"
        } else {
            "account_store"
        };
        Self::new(code, error.to_string()).with_detail(detail, state)
    }
}
