use std::fmt;

use crate::printable::Printable;
use crate::report::Loss;
use crate::spelling;
use crate::validate::Problem;

/// A structured refusal. It holds pointers and reasons, and never a value from the payload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    is_unknown_name: bool,
    pointer: String,
    reason: String,
    versions: Option<[&'static str; 2]>,
    losses: Vec<Loss>,
    source_problems: Vec<Problem>,
}

wire_enum! {
    /// What kind of refusal an [`Error`] is.
    pub enum ErrorKind {
        /// No conversion exists for this release, pair of releases, tool or schema.
        Unsupported = "unsupported",
        /// The target release cannot say what the message says, or the policy forbids the loss.
        Unrepresentable = "unrepresentable",
        /// The input is not JSON, is not an object, or is over a limit.
        InvalidInput = "invalid_input",
    }
}

impl Error {
    /// What kind of refusal this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The RFC 6901 pointer into the caller's input. For a missing member it names that member.
    /// It is empty when the refusal concerns the whole message.
    pub fn pointer(&self) -> &str {
        &self.0.pointer
    }

    /// The cause, in words for people. The wording may change.
    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    /// The release that the failed conversion started from.
    pub fn source_version(&self) -> Option<&'static str> {
        self.0.versions.map(|[source, _]| source)
    }

    /// The release that the failed conversion was asked for.
    pub fn target_version(&self) -> Option<&'static str> {
        self.0.versions.map(|[_, target]| target)
    }

    /// The losses that were found before the refusal. After a refusal by policy, that is all of them.
    pub fn losses(&self) -> &[Loss] {
        &self.0.losses
    }

    /// Where the input of a refused conversion was invalid in its own release, up to 100 places.
    /// When there are any, they are the likely cause.
    pub fn source_problems(&self) -> &[Problem] {
        &self.0.source_problems
    }

    /// Whether the caller named a release, tool, direction or schema that nothing in the tables has,
    /// as opposed to one that cannot be converted.
    pub fn is_unknown_name(&self) -> bool {
        self.0.is_unknown_name
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, pointer: String, reason: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            is_unknown_name: false,
            pointer,
            reason: reason.into(),
            versions: None,
            losses: Vec::new(),
            source_problems: Vec::new(),
        }))
    }

    pub(crate) fn invalid_input(pointer: String, reason: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, pointer, reason)
    }

    pub(crate) fn unsupported(reason: String) -> Self {
        Self::new(ErrorKind::Unsupported, String::new(), reason)
    }

    pub(crate) fn unknown_name(what: &str, name: &str, hint: &str) -> Self {
        let mut error =
            Self::unsupported(format!("there is no {what} `{}`{hint}", Printable(name)));
        error.0.is_unknown_name = true;
        error
    }

    /// As [`Self::unknown_name`], suggesting the closest of `known`.
    pub(crate) fn misspelt<'a>(
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) -> Self {
        let hint = spelling::closest(name, known).map(spelling::hint);
        Self::unknown_name(what, spelling::start(name), &hint.unwrap_or_default())
    }

    /// Moves an error about a side input, whose pointer means nothing in the payload, into the reason.
    pub(crate) fn in_option(self, option: &str) -> Self {
        Self::new(self.kind(), String::new(), format!("in {option}: {self}"))
    }

    pub(crate) fn between(mut self, source: &'static str, target: &'static str) -> Self {
        self.0.versions = Some([source, target]);
        self
    }

    pub(crate) fn with_findings(mut self, losses: Vec<Loss>, problems: Vec<Problem>) -> Self {
        (self.0.losses, self.0.source_problems) = (losses, problems);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.pointer().is_empty() {
            write!(f, "{}: ", Printable(self.pointer()))?;
        }
        f.write_str(self.reason())
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    #[test]
    fn an_error_is_one_pointer_wide() {
        assert_eq!(size_of::<super::Error>(), size_of::<usize>());
    }
}
