//! What a seller sent, and its tape.

#[cfg(feature = "client")]
use std::borrow::Cow;
use std::sync::OnceLock;

use adcp::{Json, RELEASES, Releases};
use adcp_runtime::__private::{Payload, ValueId, ValueRef};

use crate::protocol::surrogates::parse_reply;
use crate::protocol::tree::Object;

/// A reply, which is parsed when it is first read. A conversion uses the tape up, so the source is
/// kept for a failure to hand back. Parsing it again gives every value the id that it had.
#[derive(Clone)]
pub(crate) struct Incoming {
    releases: Releases,
    source: Source,
    tape: OnceLock<Result<Payload, adcp::Error>>,
    /// The whole text, or one message of a batch.
    message: ValueId,
}

#[derive(Clone)]
enum Source {
    Text(Vec<u8>),
    /// From a transport of the user's own.
    Members(Object),
}

impl Incoming {
    pub fn new(releases: Releases, text: impl Into<Vec<u8>>) -> Self {
        Self {
            releases,
            source: Source::Text(text.into()),
            tape: OnceLock::new(),
            message: ValueId::ROOT,
        }
    }

    pub fn of_members(members: Object) -> Self {
        Self {
            source: Source::Members(members),
            ..Self::default()
        }
    }

    /// Fails unless it is JSON within the limits of a message.
    pub fn checked(self) -> Result<Self, adcp::Error> {
        self.tape().map_err(Clone::clone)?;
        Ok(self)
    }

    /// Makes one item of a batch the message.
    #[cfg(feature = "client")]
    pub fn narrowed(self, message: ValueId) -> Self {
        Self { message, ..self }
    }

    /// The message, if it is JSON.
    pub fn message(&self) -> Option<ValueRef<'_>> {
        self.value(self.message)
    }

    /// The value at `path` in the message.
    pub fn at(&self, path: &[&str]) -> Option<ValueRef<'_>> {
        self.message()?.at(path)
    }

    pub fn value(&self, id: ValueId) -> Option<ValueRef<'_>> {
        Some(self.tape().ok()?.value(id))
    }

    /// The members that it was made of, if it never was text.
    pub fn members(&self) -> Option<&Object> {
        match &self.source {
            Source::Text(_) => None,
            Source::Members(members) => Some(members),
        }
    }

    /// A text that is inside this reply, as a reply of its own.
    pub fn inner(&self, text: &str) -> Self {
        Self::new(self.releases, text)
    }

    /// Gives the tape away, with this value as its root.
    pub fn take(&mut self, id: ValueId) -> Result<Payload, adcp::Error> {
        let tape = self.tape.take().unwrap_or_else(|| self.parse());
        Ok(tape?.into_subtree(id))
    }

    /// The message as words, if it is a string or is not JSON.
    #[cfg(feature = "client")]
    pub fn as_words(&self) -> Option<Cow<'_, str>> {
        match (self.message(), &self.source) {
            (Some(message), _) => message.text(&[]).map(Cow::Borrowed),
            (None, Source::Text(text)) => Some(String::from_utf8_lossy(text)),
            (None, Source::Members(_)) => None,
        }
    }

    /// The message as a tree, or as a string if it is not JSON.
    #[cfg(feature = "client")]
    pub fn to_tree(&self) -> Json {
        let words = || self.as_words().map(|words| words.into_owned().into());
        (self.tree(self.message).or_else(words)).unwrap_or(Json::Null)
    }

    pub fn tree(&self, id: ValueId) -> Option<Json> {
        self.value(id)?.read().ok()
    }

    fn tape(&self) -> Result<&Payload, &adcp::Error> {
        self.tape.get_or_init(|| self.parse()).as_ref()
    }

    fn parse(&self) -> Result<Payload, adcp::Error> {
        match &self.source {
            Source::Text(text) => parse_reply(self.releases, text),
            Source::Members(members) => Payload::of(self.releases, members),
        }
    }
}

/// A reply with no body.
impl Default for Incoming {
    fn default() -> Self {
        Self::new(RELEASES, "")
    }
}
