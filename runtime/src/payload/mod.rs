//! A message that is parsed once, and then read, edited, validated and converted where it lies.

mod prune;
mod value;

use std::fmt;

pub use self::value::ValueRef;
use crate::convert::Conversion;
use crate::error::Error;
use crate::json::{Document, Kind, New, TooLarge, ValueId};
use crate::lint::{self, Finding};
use crate::model::{self, Codec};
use crate::release::{Release, Releases};
use crate::report::Converted;
use crate::subject::Subject;
use crate::validate::{MAX_FAULTS, Problem};

/// The engine's tape, owning its text. The layers of `adcp-agent` hand it to each other.
///
/// The `releases` that it is made with only number its keys. It can be used with other tables, at
/// the price of numbering them again.
#[derive(Clone)]
pub struct Payload(Document<'static>);

impl Payload {
    /// Parses a message, which must be an object.
    pub fn parse(releases: Releases, json: impl Into<Vec<u8>>) -> Result<Self, Error> {
        Document::parse_owned(json.into(), |json| {
            Document::parse_object(releases.tables, json)
        })
        .map(Self)
    }

    /// Parses any JSON value, within the limits of a message.
    pub fn parse_value(releases: Releases, json: impl Into<Vec<u8>>) -> Result<Self, Error> {
        Document::parse_owned(json.into(), |json| {
            Document::parse_value(releases.tables, json)
        })
        .map(Self)
    }

    /// Builds it from a model. It fails where `Model::to_json` would, or over the limit of size.
    pub fn of(releases: Releases, model: &dyn Codec) -> Result<Self, Error> {
        model::to_tape(releases.tables, model, 1).map(|tape| Self(tape.into_owned()))
    }

    /// The whole text that it was parsed from, whatever has been done since. One that was not parsed
    /// has none.
    pub fn source(&self) -> &str {
        self.0.source()
    }

    /// The message itself.
    pub fn root(&self) -> ValueRef<'_> {
        self.value(ValueId::ROOT)
    }

    /// A value that was found in this payload, or in the one that this is a clone of.
    pub fn value(&self, id: ValueId) -> ValueRef<'_> {
        ValueRef {
            document: &self.0,
            id,
        }
    }

    /// Makes one of its values the message, without copying it.
    pub fn into_subtree(mut self, value: ValueId) -> Self {
        self.0.set_root(value);
        self
    }

    /// Writes compact JSON.
    pub fn to_json(&self) -> String {
        self.root().to_json()
    }

    /// Replaces an object's member where it stands, or else adds it last.
    pub fn set(&mut self, object: ValueId, key: &str, value: &dyn Codec) -> Result<ValueId, Error> {
        let depth = self.value(object).ancestors().count() + 2;
        let tape = model::to_tape(self.0.tables, value, depth)?;
        self.set_new(object, key, New::Foreign(&tape, ValueId::ROOT))
    }

    /// As [`Self::set`], with a string.
    pub fn set_text(&mut self, object: ValueId, key: &str, text: &str) -> Result<ValueId, Error> {
        self.set_new(object, key, New::String(text))
    }

    /// As [`Self::set`], with a copy of a value of another payload.
    pub fn set_copy(
        &mut self,
        object: ValueId,
        key: &str,
        value: ValueRef,
    ) -> Result<ValueId, Error> {
        self.set_new(object, key, New::Foreign(value.document, value.id))
    }

    /// Takes out a member or an item. It can still be read by its id.
    pub fn remove(&mut self, value: ValueId) {
        if value != ValueId::ROOT {
            self.0.remove(value);
        }
    }

    /// As [`Self::remove`], by a member's key.
    pub fn remove_member(&mut self, object: ValueId, key: &str) -> Option<ValueId> {
        let member = self.0.member(object, key)?;
        self.0.remove(member);
        Some(member)
    }

    /// Makes pointers lead into the payload as it now stands, and not as it was before its edits.
    /// Validating and converting do that first.
    pub fn settle(&mut self) {
        self.0.settle();
    }

    /// As [`Release::validate`]. Verdicts are remembered, so a downgrade does not repeat the work.
    pub fn validate(&mut self, release: Release, subject: Subject) -> Result<Vec<Problem>, Error> {
        let topic = subject.resolve(release)?;
        self.0.require_object()?;
        self.0.prepare(release.tables, false);
        let node = topic.refined(subject, release, &self.0).node(release)?;
        Ok(self.0.problems(ValueId::ROOT, node, MAX_FAULTS))
    }

    /// As [`Release::lint`].
    pub fn lint(&mut self, release: Release, subject: Subject) -> Result<Vec<Finding>, Error> {
        let topic = subject.resolve(release)?;
        self.0.require_object()?;
        self.0.prepare(release.tables, false);
        lint::findings(&self.0, release, topic.refined(subject, release, &self.0))
    }

    /// As [`Conversion::run`]. Until it is settled, the result's pointers lead into the input.
    pub fn convert(self, conversion: &Conversion) -> Result<Converted<Self>, Error> {
        let (document, report) =
            conversion.convert(|_| self.0.require_object().map(|()| self.0))?;
        Ok(Converted {
            value: Self(document.into_owned()),
            report,
        })
    }

    /// Writes the result of a conversion, and keeps its report.
    pub fn written(converted: Converted<Self>) -> Converted<String> {
        Converted {
            value: converted.value.to_json(),
            report: converted.report,
        }
    }

    /// As [`Conversion::request`], with this as the request.
    pub fn as_request_of<'a>(&'a self, conversion: Conversion<'a>) -> Conversion<'a> {
        conversion.with_parsed_request(&self.0)
    }

    fn set_new(&mut self, object: ValueId, key: &str, new: New) -> Result<ValueId, Error> {
        if self.0.kind(object) != Kind::Object {
            let pointer = self.0.pointer(object);
            return Err(Error::invalid_input(pointer, "must be an object"));
        }
        (self.0.set(object, key, new))
            .map_err(|TooLarge| Error::invalid_input(self.0.pointer(object), TooLarge::REASON))
    }
}

/// It leaves out the contents, which may hold credentials.
impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Payload").finish_non_exhaustive()
    }
}
