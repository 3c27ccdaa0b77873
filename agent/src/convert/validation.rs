//! What to do about a message that breaks its schema.

/// What to do about a message that breaks its release's schema.
///
/// In every mode, a message that cannot be converted or does not fit its type is a failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Validation {
    /// Fail with `VALIDATION_ERROR`.
    #[default]
    Strict,
    /// Log a warning, and go on.
    Warn,
    /// Go on.
    Off,
    /// Warn of what a later release could allow: an unknown member, listed value or union arm. Read
    /// a null for an optional member as its absence. Fail on any other fault.
    ///
    /// It is the default for the replies that a buyer reads. Anywhere else it is as `Strict`.
    Tolerant,
}
