//! The engine's form of a JSON document.
//!
//! It is a tape of fixed-size slots that borrow their text from the input, in the input's order,
//! with every number left as it was written. An edit hides a slot or appends one, and never moves
//! one, so a value can always be traced to its place in the input.

mod build;
mod canonical;
mod cursor;
mod edit;
mod keys;
mod number;
mod parse;
mod pointer;
mod read_ahead;
mod reuse;
mod tally;
mod tokens;
mod write;

use std::borrow::Cow;
use std::sync::atomic::{AtomicU16, Ordering};

pub(crate) use self::build::Key;
pub(crate) use self::cursor::Cursor;
pub(crate) use self::edit::{New, TooLarge};
pub(crate) use self::number::Decimal;
pub(crate) use self::pointer::push_key;
pub use self::tally::{Passes, Tally};
pub(crate) use self::write::push_string;
use crate::tables::{ANY, NO_NAME, Name, Tables};

#[derive(Clone)]
pub(crate) struct Document<'a> {
    pub tables: &'static Tables,
    source: Cow<'a, str>,
    /// Text that the source does not hold as it stands: unescaped strings, and what edits add.
    owned: String,
    slots: Vec<Slot>,
    /// For each slot that an edit added, the value that it was made from.
    origins: Vec<Option<ValueId>>,
    /// Roughly the bytes that edits have added.
    growth: usize,
    /// Slots in a later state than this are skipped.
    visible: State,
    /// Whether a schema's known mistakes are overlooked. Verdicts depend on it.
    overlooks_errata: bool,
    /// Whether it outlives one step, and so may hold the verdicts of an earlier one.
    is_reused: bool,
    /// Whether a list has gained or lost an item, so that its items' indexes are those of the past.
    has_shifted_items: bool,
}

/// A value of one document. It stays the same through edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(u32);

/// A JSON type, as its bit in a node's set of types.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Kind {
    Null = 1,
    Boolean = 2,
    /// Any number with a whole value, such as `3.0`.
    Integer = 4,
    Fraction = 8,
    String = 16,
    Array = 32,
    Object = 64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Live,
    /// Lost in the current hop. It can be shown again, to find out what its loss caused.
    Dropped,
    Removed,
}

/// The root is slot 0 and nobody's child, so 0 also ends a list of children.
#[derive(Clone)]
struct Slot {
    kind: Kind,
    state: State,
    key_name: Name,
    /// A member's key. An item keeps its index in the input as `start`.
    key: Text,
    /// A scalar's text. A container keeps its first child as `start`, and as `len` a filter with
    /// a bit for each member's name.
    body: Text,
    parent: u32,
    next: u32,
    /// The last node that accepted the value, unless it was edited since.
    valid_for: Memo,
    text_name: Memo,
}

/// What a reader has worked out. Any thread would work out the same, so no ordering is needed.
struct Memo(AtomicU16);

impl Memo {
    #[inline(always)]
    fn new(value: u16) -> Self {
        Self(AtomicU16::new(value))
    }

    #[inline(always)]
    fn get(&self) -> u16 {
        self.0.load(Ordering::Relaxed)
    }

    #[inline(always)]
    fn set(&self, value: u16) {
        self.0.store(value, Ordering::Relaxed);
    }
}

impl Clone for Memo {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

/// A range of the source or, past the source's end, of the owned text.
#[derive(Clone, Copy, Default)]
struct Text {
    start: u32,
    len: u32,
}

/// A string's name has not been looked up yet.
const UNKNOWN_NAME: Name = NO_NAME - 1;

impl Kind {
    #[inline]
    pub fn is_in(self, types: u8) -> bool {
        self as u8 & types != 0
    }

    #[inline]
    pub fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Object)
    }

    #[inline]
    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Fraction)
    }
}

impl ValueId {
    /// The message itself.
    pub const ROOT: Self = Self(0);
}

impl Text {
    #[inline(always)]
    fn between(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            len: (end - start) as u32,
        }
    }
}

impl Slot {
    #[inline]
    fn new(kind: Kind, parent: ValueId, key: Text, key_name: Name) -> Self {
        Self {
            kind,
            state: State::Live,
            key_name,
            key,
            body: Text::default(),
            parent: parent.0,
            next: 0,
            valid_for: Memo::new(ANY),
            text_name: Memo::new(UNKNOWN_NAME),
        }
    }
}

/// Many names share a bit, so a set bit proves nothing, but a clear one proves a member absent.
#[inline]
pub(crate) fn filter_bit(name: Name) -> u32 {
    1 << (name % 32)
}

impl<'a> Document<'a> {
    fn empty(tables: &'static Tables, source: &'a str, capacity: usize) -> Self {
        Self {
            tables,
            source: Cow::Borrowed(source),
            owned: String::new(),
            slots: Vec::with_capacity(capacity),
            origins: Vec::new(),
            growth: 0,
            visible: State::Live,
            overlooks_errata: false,
            is_reused: false,
            has_shifted_items: false,
        }
    }

    /// A document that is one string, so that a key or a derived name can be validated.
    pub fn of_string(tables: &'static Tables, text: &'a str) -> Self {
        let mut document = Self::empty(tables, text, 1);
        let body = Text {
            start: 0,
            len: text.len() as u32,
        };
        document.slots.push(Slot {
            body,
            ..Slot::new(Kind::String, ValueId::ROOT, Text::default(), NO_NAME)
        });
        document
    }

    #[inline]
    fn slot(&self, value: ValueId) -> &Slot {
        &self.slots[value.0 as usize]
    }

    #[inline]
    fn slot_mut(&mut self, value: ValueId) -> &mut Slot {
        &mut self.slots[value.0 as usize]
    }

    /// Grows by a quarter: doubling the largest tape would need another gigabyte.
    #[inline]
    fn push_slot(&mut self, slot: Slot) -> ValueId {
        if self.slots.len() == self.slots.capacity() {
            self.slots.reserve_exact(self.slots.len() / 4 + 16);
        }
        self.slots.push(slot);
        ValueId(self.slots.len() as u32 - 1)
    }

    fn own(&mut self, text: &str) -> Text {
        let start = self.source.len() + self.owned.len();
        self.owned.push_str(text);
        Text {
            start: start as u32,
            len: text.len() as u32,
        }
    }

    #[inline]
    fn resolve(&self, text: Text) -> &str {
        let (start, len) = (text.start as usize, text.len as usize);
        match start.checked_sub(self.source.len()) {
            None => &self.source[start..start + len],
            Some(start) => &self.owned[start..start + len],
        }
    }

    /// As [`Self::resolve`], without the checks that a `str` needs.
    #[inline]
    fn bytes(&self, text: Text) -> &[u8] {
        let (start, len) = (text.start as usize, text.len as usize);
        match start.checked_sub(self.source.len()) {
            None => &self.source.as_bytes()[start..][..len],
            Some(start) => &self.owned.as_bytes()[start..][..len],
        }
    }

    #[inline]
    pub fn kind(&self, value: ValueId) -> Kind {
        self.slot(value).kind
    }

    /// A string's contents, or any other scalar as JSON. A container has none.
    #[inline]
    pub fn text(&self, value: ValueId) -> &str {
        let slot = self.slot(value);
        if slot.kind.is_container() {
            ""
        } else {
            self.resolve(slot.body)
        }
    }

    pub fn as_str(&self, value: ValueId) -> Option<&str> {
        (self.kind(value) == Kind::String).then(|| self.text(value))
    }

    pub fn is_true(&self, value: ValueId) -> bool {
        self.kind(value) == Kind::Boolean && self.text(value) == "true"
    }

    /// The key of an object's member.
    #[inline]
    pub fn key(&self, member: ValueId) -> &str {
        self.resolve(self.slot(member).key)
    }

    #[inline]
    pub fn key_name(&self, member: ValueId) -> Name {
        self.slot(member).key_name
    }

    pub fn parent(&self, value: ValueId) -> ValueId {
        ValueId(self.slot(value).parent)
    }

    /// With [`Self::next_sibling`], walks children while the document is being edited.
    #[inline]
    pub fn first_child(&self, value: ValueId) -> Option<ValueId> {
        self.children(value).next()
    }

    #[inline]
    pub fn next_sibling(&self, value: ValueId) -> Option<ValueId> {
        Some(self.siblings_from(self.slot(value).next).next()?.id)
    }

    /// The members of an object or the items of an array.
    #[inline]
    pub fn children(&self, value: ValueId) -> impl Iterator<Item = ValueId> + Clone + '_ {
        self.contents(self.cursor(value)).map(|child| child.id)
    }

    /// `None` too when `object` is not one.
    pub fn member(&self, object: ValueId, key: &str) -> Option<ValueId> {
        match self.tables.name(key) {
            NO_NAME if self.kind(object) == Kind::Object => self
                .children(object)
                .find(|member| self.key(*member) == key),
            name => self.named_member(object, name),
        }
    }

    #[inline]
    pub fn named_member(&self, object: ValueId, name: Name) -> Option<ValueId> {
        Some(self.find(self.cursor(object), name)?.id)
    }

    /// The member's contents, when it is a string.
    pub fn member_str(&self, object: ValueId, key: &str) -> Option<&str> {
        self.as_str(self.member(object, key)?)
    }

    /// The member's items, when it is an array.
    pub fn member_items(&self, object: ValueId, key: &str) -> Vec<ValueId> {
        let array = self
            .member(object, key)
            .filter(|member| self.kind(*member) == Kind::Array);
        array
            .map(|array| self.children(array).collect())
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    /// The densest 64 MiB message has 2^25 values, and must fit in well under 2 GB.
    #[test]
    fn a_slot_takes_32_bytes() {
        assert_eq!(size_of::<super::Slot>(), 32);
    }
}
