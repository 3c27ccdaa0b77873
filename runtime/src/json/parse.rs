//! From bytes to a tape, in one pass.

use std::borrow::Cow;
use std::collections::HashSet;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, LinePosition, Peek};

use super::build::TOO_LONG;
use super::{Decimal, Document, Kind, Slot, Tally, Text, ValueId, filter_bit};
use crate::error::Error;
use crate::tables::{NO_NAME, Name, Tables, hash};
use crate::{MAX_DEPTH, MAX_MESSAGE_BYTES};

/// Up to this many members, looking back for a duplicate key is cheaper than a set.
const FEW_MEMBERS: usize = 32;

impl<'a> Document<'a> {
    /// Parses a message, which must be an object.
    pub fn parse_object(tables: &'static Tables, bytes: &'a [u8]) -> Result<Self, Error> {
        let source = decode(bytes)?;
        if source.trim_ascii_start().starts_with('[') {
            return Err(not_an_object(Kind::Array));
        }
        let document = Self::parse(tables, source)?;
        document.require_object().map(|()| document)
    }

    pub fn require_object(&self) -> Result<(), Error> {
        match self.kind(ValueId::ROOT) {
            Kind::Object => Ok(()),
            kind => Err(not_an_object(kind)),
        }
    }

    /// As [`Self::parse_object`] or [`Self::parse_value`], keeping the text without a copy.
    pub fn parse_owned(
        bytes: Vec<u8>,
        parse: impl for<'b> FnOnce(&'b [u8]) -> Result<Document<'b>, Error>,
    ) -> Result<Document<'static>, Error> {
        let document = parse(&bytes)?;
        // Only a byte-order mark comes before the source.
        let skipped = bytes.len() - document.source.len();
        let mut document = document.with_source(Cow::Borrowed(""));
        let mut source = String::from_utf8(bytes).unwrap_or_default();
        source.drain(..skipped);
        document.source = Cow::Owned(source);
        Ok(document)
    }

    /// Parses any JSON value, within the limits of a message.
    pub fn parse_value(tables: &'static Tables, bytes: &'a [u8]) -> Result<Self, Error> {
        Self::parse(tables, decode(bytes)?)
    }

    /// The object that `source` starts with, if it is within the limits of a message, and its length.
    pub fn parse_leading_object(tables: &'static Tables, source: &'a str) -> Option<(Self, usize)> {
        if !source.starts_with('{') || source.len() > MAX_MESSAGE_BYTES {
            return None;
        }
        let mut jiter = Jiter::new(source.as_bytes());
        let (document, parsed) = Self::read_root(tables, source, &mut jiter);
        parsed.is_ok().then_some((document, jiter.current_index()))
    }

    pub fn parse(tables: &'static Tables, source: &'a str) -> Result<Self, Error> {
        let mut jiter = Jiter::new(source.as_bytes());
        let (document, parsed) = Self::read_root(tables, source, &mut jiter);
        let parsed = parsed.and_then(|()| jiter.finish().map_err(Failure::at(ValueId::ROOT)));
        match parsed {
            Ok(()) => Ok(document),
            Err(failure) => {
                let cause = foreign_syntax(source, &failure).unwrap_or(&failure.cause);
                let reason = located(cause, source.as_bytes(), failure.offset);
                Err(Error::invalid_input(
                    document.pointer(failure.value),
                    reason,
                ))
            }
        }
    }

    /// After a failure, the document has what was read before it.
    fn read_root(
        tables: &'static Tables,
        source: &'a str,
        jiter: &mut Jiter<'a>,
    ) -> (Self, Result<(), Box<Failure>>) {
        // Ordinary messages spend 20 bytes or more on a value.
        let mut document = Self::empty(tables, source, source.len() / 18 + 8);
        let root = document.push_slot(Slot::new(
            Kind::Null,
            ValueId::ROOT,
            Text::default(),
            NO_NAME,
        ));
        let parsed = (jiter.peek().map_err(Failure::at(root)))
            .and_then(|peek| document.read_value(jiter, peek, root, 1));
        Tally::add_parse(jiter.current_index());
        (document, parsed)
    }

    /// Fills in the slot `value`, which has its key already.
    #[inline(always)]
    fn read_value(
        &mut self,
        jiter: &mut Jiter<'a>,
        peek: Peek,
        value: ValueId,
        depth: usize,
    ) -> Result<(), Box<Failure>> {
        let start = jiter.current_index();
        let span = |jiter: &Jiter| Text {
            start: start as u32,
            len: (jiter.current_index() - start) as u32,
        };
        let (kind, body) = match peek {
            Peek::String => (
                Kind::String,
                self.borrow_or_own(jiter.known_str().map_err(Failure::at(value))?),
            ),
            Peek::Array | Peek::Object if depth > MAX_DEPTH => {
                return Err(Failure::new(
                    value,
                    start,
                    "nesting is over the limit of 128 levels",
                ));
            }
            Peek::Array => return self.read_items(jiter, value, depth),
            Peek::Object => return self.read_members(jiter, value, depth),
            Peek::Null => (
                jiter
                    .known_null()
                    .map(|()| Kind::Null)
                    .map_err(Failure::at(value))?,
                span(jiter),
            ),
            Peek::True | Peek::False => (
                jiter
                    .known_bool(peek)
                    .map(|_| Kind::Boolean)
                    .map_err(Failure::at(value))?,
                span(jiter),
            ),
            _ => {
                jiter.known_number_bytes(peek).map_err(Failure::at(value))?;
                let is_whole = Decimal::is_whole(self.resolve(span(jiter)));
                (
                    if is_whole {
                        Kind::Integer
                    } else {
                        Kind::Fraction
                    },
                    span(jiter),
                )
            }
        };
        let slot = self.slot_mut(value);
        (slot.kind, slot.body) = (kind, body);
        Ok(())
    }

    #[inline(never)]
    fn read_items(
        &mut self,
        jiter: &mut Jiter<'a>,
        array: ValueId,
        depth: usize,
    ) -> Result<(), Box<Failure>> {
        self.slot_mut(array).kind = Kind::Array;
        let mut next = jiter.known_array().map_err(Failure::at(array))?;
        let (mut previous, mut index) = (None, 0);
        while let Some(peek) = next {
            let item = self.append(
                array,
                previous,
                Text {
                    start: index,
                    len: 0,
                },
                NO_NAME,
            );
            self.read_value(jiter, peek, item, depth + 1)?;
            (previous, index) = (Some(item), index + 1);
            next = jiter.array_step().map_err(Failure::at(array))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn read_members(
        &mut self,
        jiter: &mut Jiter<'a>,
        object: ValueId,
        depth: usize,
    ) -> Result<(), Box<Failure>> {
        self.slot_mut(object).kind = Kind::Object;
        let mut next = jiter.known_object().map_err(Failure::at(object))?;
        let (mut previous, mut count, mut filter, mut seen_hashes) = (None, 0, 0, 0_u64);
        while let Some(key) = next {
            let hash = hash(key.as_bytes());
            let name = self.tables.name_by_hash(key.as_bytes(), hash);
            let may_repeat = seen_hashes & 1 << (hash % 64) != 0 && count < FEW_MEMBERS;
            let repeats = may_repeat
                && self
                    .children(object)
                    .any(|other| self.key_name(other) == name && self.key(other) == key);
            let key = self.borrow_or_own(key);
            let member = self.append(object, previous, key, name);
            if repeats {
                return Err(Failure::new(
                    member,
                    jiter.current_index(),
                    "this key is a duplicate",
                ));
            }
            let peek = jiter.peek().map_err(Failure::at(member))?;
            self.read_value(jiter, peek, member, depth + 1)?;
            (previous, count) = (Some(member), count + 1);
            filter |= filter_bit(name);
            seen_hashes |= 1 << (hash % 64);
            next = jiter.next_key().map_err(Failure::at(object))?;
        }
        self.slot_mut(object).body.len = filter;
        if count > FEW_MEMBERS {
            let mut keys = HashSet::with_capacity(count);
            if let Some(member) = self
                .children(object)
                .find(|member| !keys.insert(self.key(*member)))
            {
                return Err(Failure::new(
                    member,
                    jiter.current_index(),
                    "this key is a duplicate, in the object that ends",
                ));
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn append(
        &mut self,
        parent: ValueId,
        previous: Option<ValueId>,
        key: Text,
        name: Name,
    ) -> ValueId {
        let child = self.push_slot(Slot::new(Kind::Null, parent, key, name));
        match previous {
            Some(previous) => self.slot_mut(previous).next = child.0,
            None => self.slot_mut(parent).body.start = child.0,
        }
        child
    }

    /// The parser lends a string from the source, unless it had to unescape it.
    #[inline]
    fn borrow_or_own(&mut self, text: &str) -> Text {
        let start = text
            .as_ptr()
            .addr()
            .wrapping_sub(self.source.as_ptr().addr());
        if start < self.source.len() {
            Text {
                start: start as u32,
                len: text.len() as u32,
            }
        } else {
            self.own(text)
        }
    }
}

#[cold]
fn not_an_object(kind: Kind) -> Error {
    let what = match kind {
        Kind::Array => "starts an array",
        _ => "is a single value",
    };
    let reason = format!("the message must be a JSON object, and this {what}");
    Error::invalid_input(String::new(), reason)
}

fn decode(bytes: &[u8]) -> Result<&str, Error> {
    let refuse = |reason: &str| Err(Error::invalid_input(String::new(), reason));
    if bytes.len() > MAX_MESSAGE_BYTES {
        return refuse(TOO_LONG);
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match (bytes, str::from_utf8(bytes)) {
        ([0xFE, 0xFF, ..] | [0xFF, 0xFE, ..] | [0, _, ..] | [_, 0, ..], _) => {
            refuse("the text looks like UTF-16 or UTF-32; encode it as UTF-8")
        }
        (_, Err(error)) => refuse(&located(
            "the text is not valid UTF-8",
            bytes,
            error.valid_up_to(),
        )),
        (_, Ok(source)) if source.trim_ascii_start().is_empty() => refuse("the message is empty"),
        (_, Ok(source)) => Ok(source),
    }
}

struct Failure {
    value: ValueId,
    offset: usize,
    cause: String,
}

impl Failure {
    #[cold]
    fn new(value: ValueId, offset: usize, cause: &str) -> Box<Self> {
        Box::new(Self {
            value,
            offset,
            cause: cause.to_owned(),
        })
    }

    fn at(value: ValueId) -> impl Fn(JiterError) -> Box<Self> {
        move |error| Self::new(value, error.index, &syntax_cause(&error.error_type))
    }
}

#[cold]
fn syntax_cause(error: &JiterErrorType) -> String {
    use JsonErrorType::*;
    match error {
        JiterErrorType::JsonError(
            EofWhileParsingList
            | EofWhileParsingObject
            | EofWhileParsingString
            | EofWhileParsingValue,
        ) => "the JSON is cut off".to_owned(),
        JiterErrorType::JsonError(NumberOutOfRange) => {
            "a number is over the limit of 4,300 digits".to_owned()
        }
        JiterErrorType::JsonError(cause) => format!("invalid JSON: {cause}"),
        JiterErrorType::WrongType { .. } => "invalid JSON: expected a value".to_owned(),
    }
}

/// Names what people paste into JSON files, where the parser only says what it expected.
fn foreign_syntax(source: &str, failure: &Failure) -> Option<&'static str> {
    const CAUSES: [(&[&str], &str); 4] = [
        (&["//", "/*", "#"], "invalid JSON: a comment"),
        (&["```"], "invalid JSON: a Markdown fence"),
        (
            &["NaN", "Infinity", "-Infinity"],
            "invalid JSON: a number that is not finite",
        ),
        (
            &["'", "\u{201c}"],
            "invalid JSON: a quote that is not a plain double one",
        ),
    ];
    let rest = source
        .get(failure.offset..)
        .filter(|_| failure.cause.contains("expected") || failure.cause.contains("key must"))?;
    CAUSES
        .iter()
        .find(|(starts, _)| starts.iter().any(|start| rest.starts_with(start)))
        .map(|(_, cause)| *cause)
}

fn located(cause: &str, bytes: &[u8], offset: usize) -> String {
    let LinePosition { line, column } = LinePosition::find(bytes, offset);
    format!("{cause} at line {line}, column {column}")
}
