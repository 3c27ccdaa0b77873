//! From bytes to a tape, in one pass.

use std::borrow::Cow;
use std::collections::HashSet;

use jiter::{JiterError, JiterErrorType, JsonErrorType, LinePosition, Peek};

use super::build::TOO_LONG;
use super::keys::{KnownKey, Position};
use super::tokens::Tokens;
use super::{Decimal, Document, Kind, Slot, Tally, Text, ValueId, filter_bit};
use crate::error::Error;
use crate::tables::{NO_NAME, Name, Tables};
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
        let mut tokens = Tokens::new(source);
        let (document, parsed) = Self::read_root(tables, source, &mut tokens);
        parsed.is_ok().then_some((document, tokens.index))
    }

    pub fn parse(tables: &'static Tables, source: &'a str) -> Result<Self, Error> {
        let mut tokens = Tokens::new(source);
        let (document, parsed) = Self::read_root(tables, source, &mut tokens);
        let parsed = parsed.and_then(|()| {
            (tokens.by_jiter(|jiter| jiter.finish())).map_err(Failure::at(ValueId::ROOT))
        });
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
    fn read_root(tables: &'static Tables, source: &'a str, tokens: &mut Tokens) -> (Self, Parsing) {
        // Ordinary messages spend 20 bytes or more on a value.
        let mut document = Self::empty(tables, source, source.len() / 18 + 8);
        let root = Slot::new(Kind::Null, ValueId::ROOT, Text::default(), NO_NAME);
        let parsed = document.read_value(tokens, root, 1).map(drop);
        document.slots[0].next = 0;
        Tally::add_parse(tokens.index);
        (document, parsed)
    }

    /// Adds `slot`, which has its key already, and all that it holds. It is linked to whatever comes
    /// next on the tape, which is its next sibling if it has one.
    #[inline(always)]
    fn read_value(
        &mut self,
        tokens: &mut Tokens,
        mut slot: Slot,
        depth: usize,
    ) -> Parsing<ValueId> {
        slot.next = self.slots.len() as u32 + 1;
        let peek = tokens.peek();
        let plain = match peek {
            Ok(Peek::String) => tokens.take_plain_string().map(|text| (Kind::String, text)),
            Ok(Peek::Array | Peek::Object) | Err(_) => None,
            Ok(_) => tokens.take_plain_scalar(),
        };
        if let Some(plain) = plain {
            (slot.kind, slot.body) = plain;
            return Ok(self.push_slot(slot));
        }
        let value = self.push_slot(slot);
        match peek.map_err(Failure::at(value))? {
            Peek::Array | Peek::Object if depth > MAX_DEPTH => {
                let cause = "nesting is over the limit of 128 levels";
                return Err(Failure::new(value, tokens.index, cause));
            }
            Peek::Array => self.read_items(tokens, value, depth)?,
            Peek::Object => self.read_members(tokens, value, depth)?,
            peek => self.read_scalar(tokens, peek, value)?,
        }
        Ok(value)
    }

    #[inline(never)]
    fn read_scalar(&mut self, tokens: &mut Tokens, peek: Peek, value: ValueId) -> Parsing {
        let (start, mut unescaped) = (tokens.index, None);
        let kind = tokens.by_jiter(|jiter| match peek {
            Peek::String => {
                unescaped = Some(self.own(jiter.known_str()?));
                Ok(Kind::String)
            }
            Peek::Null => jiter.known_null().map(|()| Kind::Null),
            Peek::True | Peek::False => jiter.known_bool(peek).map(|_| Kind::Boolean),
            _ => jiter.known_number_bytes(peek).map(|_| Kind::Fraction),
        });
        let body = unescaped.unwrap_or(Text::between(start, tokens.index));
        let kind = match kind.map_err(Failure::at(value))? {
            Kind::Fraction if Decimal::is_whole(self.resolve(body)) => Kind::Integer,
            kind => kind,
        };
        let slot = self.slot_mut(value);
        (slot.kind, slot.body) = (kind, body);
        Ok(())
    }

    #[inline(never)]
    fn read_items(&mut self, tokens: &mut Tokens, array: ValueId, depth: usize) -> Parsing {
        self.slot_mut(array).kind = Kind::Array;
        let (mut last, mut index) = (None, 0);
        loop {
            let has_item = match last {
                None => {
                    tokens.take_item(b'[')
                        || (tokens
                            .by_jiter(|jiter| jiter.known_array())
                            .map_err(Failure::at(array))?)
                        .is_some()
                }
                Some(_) if tokens.take(b']') => false,
                Some(_) => {
                    tokens.take_item(b',')
                        || (tokens
                            .by_jiter(|jiter| jiter.array_step())
                            .map_err(Failure::at(array))?)
                        .is_some()
                }
            };
            if !has_item {
                break;
            }
            let key = Text {
                start: index,
                len: 0,
            };
            let item = Slot::new(Kind::Null, array, key, NO_NAME);
            (last, index) = (Some(self.read_value(tokens, item, depth + 1)?), index + 1);
        }
        self.close(array, last, 0);
        Ok(())
    }

    #[inline(never)]
    fn read_members(&mut self, tokens: &mut Tokens, object: ValueId, depth: usize) -> Parsing {
        self.slot_mut(object).kind = Kind::Object;
        let (mut lead, mut last) = (b'{', None);
        let (mut count, mut filter, mut digests) = (0, 0, 0_u64);
        let mut at = Position::first_in(self.key_name(object), self.key_name(self.parent(object)));
        loop {
            let key = match tokens.take_plain_key(lead, at, self.tables) {
                Some(plain) => plain,
                None if last.is_some() && tokens.take(b'}') => break,
                None => match self.read_other_key(tokens, object, lead)? {
                    Some(key) => key,
                    None => break,
                },
            };
            let (bit, digest_bit) = (filter_bit(key.name), 1 << (key.digest % 64));
            if filter & bit != 0 && digests & digest_bit != 0 && count < FEW_MEMBERS {
                self.refuse_repeat(object, count, key.text, key.name, tokens.index)?;
            }
            (filter, digests, at) = (filter | bit, digests | digest_bit, at.after(key));
            let member = Slot::new(Kind::Null, object, key.text, key.name);
            last = Some(self.read_value(tokens, member, depth + 1)?);
            (lead, count) = (b',', count + 1);
        }
        self.close(object, last, filter);
        if count > FEW_MEMBERS {
            self.refuse_any_repeat(object, tokens.index)?;
        }
        Ok(())
    }

    #[cold]
    fn read_other_key(
        &mut self,
        tokens: &mut Tokens,
        object: ValueId,
        lead: u8,
    ) -> Parsing<Option<KnownKey>> {
        let key = tokens.by_jiter(|jiter| {
            let key = match lead {
                b'{' => jiter.known_object()?,
                _ => jiter.next_key()?,
            };
            Ok(key.map(|key| KnownKey::of(self.tables, self.own(key), key.as_bytes())))
        });
        key.map_err(Failure::at(object))
    }

    /// Looks for a key among the `count` members that an object has so far.
    #[inline(never)]
    fn refuse_repeat(
        &mut self,
        object: ValueId,
        count: usize,
        key: Text,
        name: Name,
        offset: usize,
    ) -> Parsing {
        let mut earlier = self.siblings_from(object.0 + 1).take(count);
        if !earlier.any(|it| it.key_name() == name && self.bytes(it.slot.key) == self.bytes(key)) {
            return Ok(());
        }
        let member = self.push_slot(Slot::new(Kind::Null, object, key, name));
        Err(Failure::new(member, offset, "this key is a duplicate"))
    }

    #[cold]
    fn refuse_any_repeat(&self, object: ValueId, offset: usize) -> Parsing {
        let mut keys = HashSet::with_capacity(self.children(object).count());
        let repeat = (self.children(object)).find(|member| !keys.insert(self.key(*member)));
        let cause = "this key is a duplicate, in the object that ends";
        repeat.map_or(Ok(()), |member| Err(Failure::new(member, offset, cause)))
    }

    /// Links a container to its first child and to what follows it, and ends its list of children.
    #[inline(always)]
    fn close(&mut self, container: ValueId, last: Option<ValueId>, filter: u32) {
        let Some(last) = last else { return };
        self.slot_mut(last).next = 0;
        let next = self.slots.len() as u32;
        let slot = self.slot_mut(container);
        (slot.body.start, slot.body.len, slot.next) = (container.0 + 1, filter, next);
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

type Parsing<T = ()> = Result<T, Box<Failure>>;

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

    fn at(value: ValueId) -> impl Fn(Box<JiterError>) -> Box<Self> {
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
