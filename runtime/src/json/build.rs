//! A tape from values that are not JSON text.

use super::{Document, Kind, Slot, Text, ValueId, filter_bit};
use crate::MAX_MESSAGE_BYTES;
use crate::error::Error;
use crate::tables::{NO_NAME, Tables};

pub(super) const TOO_LONG: &str = "the message is over the limit of 64 MiB";

const MAX_DOUBLED_SLOTS: usize = 1 << 16;

/// Where a value stands in its parent.
#[derive(Clone, Copy)]
pub(crate) enum Key<'a> {
    Member(&'a str),
    Item(u32),
}

impl Document<'static> {
    /// A document whose root has yet to be [filled](Self::fill_value).
    pub fn unfilled(tables: &'static Tables) -> Self {
        let mut document = Self::empty(tables, "", 32);
        document.owned.reserve(1024);
        let root = Slot::new(Kind::Null, ValueId::ROOT, Text::default(), NO_NAME);
        document.push_slot(root);
        document
    }

    /// Adds an unfilled value after `previous`, as a part of the input and not as an edit.
    #[inline(always)]
    pub fn add_child(&mut self, parent: ValueId, previous: Option<ValueId>, key: Key) -> ValueId {
        // The size is not known ahead, and growing by quarters would copy a tape several times.
        if self.slots.len() == self.slots.capacity() && self.slots.len() <= MAX_DOUBLED_SLOTS {
            self.slots.reserve(self.slots.len());
        }
        let (key, name) = match key {
            Key::Member(key) => {
                let name = self.tables.name_and_hash(key.as_bytes()).0;
                self.slot_mut(parent).body.len |= filter_bit(name);
                (self.own(key), name)
            }
            Key::Item(start) => (Text { start, len: 0 }, NO_NAME),
        };
        self.append(parent, previous, key, name)
    }

    /// `text` is a string's contents, any other scalar as JSON, or nothing for a container.
    #[inline(always)]
    pub fn fill_value(&mut self, value: ValueId, kind: Kind, text: &str) -> Result<(), Error> {
        // As JSON, each value but the first would follow a comma or a bracket.
        if self.owned.len() + text.len() + self.slots.len() > MAX_MESSAGE_BYTES + 1 {
            return Err(Error::invalid_input(String::new(), TOO_LONG));
        }
        let body = if kind.is_container() {
            Text::default()
        } else {
            self.own(text)
        };
        let slot = self.slot_mut(value);
        (slot.kind, slot.body) = (kind, body);
        Ok(())
    }
}
