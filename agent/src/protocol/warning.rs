//! What was odd about a reply that could still be read.

use adcp::Json;

use super::tree::Object;

/// Something odd about a reply, which did not stop it from being read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The RFC 6901 pointer to the place in the seller's reply.
    pub pointer: String,
    /// What was odd, in words.
    pub message: String,
}

impl Warning {
    pub(crate) fn new(pointer: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            pointer: pointer.into(),
            message: message.into(),
        }
    }
}

impl From<&Warning> for Json {
    fn from(warning: &Warning) -> Self {
        let members = Object::from([
            ("pointer", warning.pointer.as_str()),
            ("message", &warning.message),
        ]);
        members.into()
    }
}
