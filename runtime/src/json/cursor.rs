//! Reading values in loops that ask several things of each, and should find its slot only once.

use super::{Document, Kind, Slot, State, UNKNOWN_NAME, ValueId, filter_bit};
use crate::tables::{NO_NAME, Name, NodeId};

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'d> {
    pub id: ValueId,
    pub(super) slot: &'d Slot,
}

/// The visible values of a list of siblings.
#[derive(Clone)]
pub(crate) struct Siblings<'d> {
    slots: &'d [Slot],
    visible: State,
    next: u32,
}

impl<'d> Iterator for Siblings<'d> {
    type Item = Cursor<'d>;

    #[inline]
    fn next(&mut self) -> Option<Cursor<'d>> {
        while self.next != 0 {
            let (id, slot) = (ValueId(self.next), &self.slots[self.next as usize]);
            self.next = slot.next;
            if slot.state <= self.visible {
                return Some(Cursor { id, slot });
            }
        }
        None
    }
}

impl Cursor<'_> {
    #[inline]
    pub fn kind(self) -> Kind {
        self.slot.kind
    }

    #[inline]
    pub fn key_name(self) -> Name {
        self.slot.key_name
    }

    /// An object's filter. It has the bit of every member that the object has or once had.
    #[inline]
    pub fn filter(self) -> u32 {
        self.slot.body.len
    }
}

impl Document<'_> {
    #[inline]
    pub fn cursor(&self, id: ValueId) -> Cursor<'_> {
        Cursor {
            id,
            slot: self.slot(id),
        }
    }

    /// The members of an object or the items of an array.
    #[inline]
    pub fn contents(&self, value: Cursor) -> Siblings<'_> {
        self.siblings_from(if value.kind().is_container() {
            value.slot.body.start
        } else {
            0
        })
    }

    /// A member or item, and those after it.
    #[inline]
    pub fn siblings_from_value(&self, first: ValueId) -> Siblings<'_> {
        self.siblings_from(first.0)
    }

    #[inline]
    pub(super) fn siblings_from(&self, next: u32) -> Siblings<'_> {
        Siblings {
            slots: &self.slots,
            visible: self.visible,
            next,
        }
    }

    /// `None` too when `object` is not one.
    #[inline]
    pub fn find(&self, object: Cursor, name: Name) -> Option<Cursor<'_>> {
        if object.kind() != Kind::Object
            || object.filter() & filter_bit(name) == 0
            || name == NO_NAME
        {
            return None;
        }
        self.contents(object)
            .find(|member| member.key_name() == name)
    }

    /// The contents of a string, or any other scalar as JSON.
    #[inline]
    pub fn scalar_text(&self, scalar: Cursor) -> &str {
        self.resolve(scalar.slot.body)
    }

    /// The name of a string's contents.
    #[inline]
    pub fn text_name(&self, value: Cursor) -> Name {
        match value.slot.text_name.get() {
            UNKNOWN_NAME => self.look_up_text_name(value),
            name => name,
        }
    }

    #[inline(never)]
    fn look_up_text_name(&self, value: Cursor) -> Name {
        let name = match value.kind() {
            Kind::String => self.tables.name_and_hash(self.bytes(value.slot.body)).0,
            _ => NO_NAME,
        };
        value.slot.text_name.set(name);
        name
    }

    #[inline]
    pub fn is_known_valid(&self, value: Cursor, node: NodeId) -> bool {
        value.slot.valid_for.get() == node && self.visible == State::Live
    }

    #[inline]
    pub fn remember_valid(&self, value: Cursor, node: NodeId) {
        if self.visible == State::Live {
            value.slot.valid_for.set(node);
        }
    }
}
