//! Lets one document serve several steps, each of which takes it for its input.

use std::borrow::Cow;

use super::{Document, Kind, UNKNOWN_NAME, ValueId, filter_bit};
use crate::tables::{ANY, Tables};

impl<'a> Document<'a> {
    pub fn source(&self) -> &str {
        &self.source
    }

    #[inline]
    pub fn overlooks_errata(&self) -> bool {
        self.overlooks_errata
    }

    pub fn into_owned(mut self) -> Document<'static> {
        let source = std::mem::take(&mut self.source).into_owned();
        self.with_source(Cow::Owned(source))
    }

    pub(super) fn with_source<'b>(self, source: Cow<'b, str>) -> Document<'b> {
        Document {
            source,
            tables: self.tables,
            owned: self.owned,
            slots: self.slots,
            origins: self.origins,
            growth: self.growth,
            visible: self.visible,
            overlooks_errata: self.overlooks_errata,
            is_reused: true,
            has_shifted_items: self.has_shifted_items,
        }
    }

    /// Makes a value the root. Whatever is outside it can no longer be reached.
    pub fn set_root(&mut self, value: ValueId) {
        let mut root = self.slot(value).clone();
        (root.parent, root.next) = (0, 0);
        let mut child = if root.kind.is_container() {
            root.body.start
        } else {
            0
        };
        self.slots[0] = root;
        while child != 0 {
            let slot = self.slot_mut(ValueId(child));
            (slot.parent, child) = (0, slot.next);
        }
        self.settle();
    }

    /// Readies it for validation against `tables`, as if it had been written out and parsed again.
    pub fn prepare(&mut self, tables: &'static Tables, overlooks_errata: bool) {
        self.settle();
        let has_other_tables = !std::ptr::eq(self.tables, tables);
        if has_other_tables {
            self.tables = tables;
            self.look_up_names();
        }
        if has_other_tables || (self.is_reused && self.overlooks_errata != overlooks_errata) {
            self.slots.iter().for_each(|slot| slot.valid_for.set(ANY));
        }
        self.overlooks_errata = overlooks_errata;
    }

    /// The same, for a document that is only consulted, and whose pointers are not asked for.
    pub fn prepared(&self, tables: &'static Tables) -> Cow<'_, Self> {
        let mut document = Cow::Borrowed(self);
        if !std::ptr::eq(self.tables, tables) || self.overlooks_errata {
            document.to_mut().prepare(tables, false);
        }
        document
    }

    /// From here on, pointers lead into the document as it now stands.
    pub fn settle(&mut self) {
        self.origins.clear();
        if !std::mem::take(&mut self.has_shifted_items) {
            return;
        }
        for array in (0..self.slots.len() as u32).map(ValueId) {
            if self.kind(array) == Kind::Array {
                let (mut next, mut index) = (self.first_child(array), 0);
                while let Some(item) = next {
                    self.slot_mut(item).key.start = index;
                    (next, index) = (self.next_sibling(item), index + 1);
                }
            }
        }
    }

    /// A parent comes before its children, so its filter is emptied before they fill it.
    fn look_up_names(&mut self) {
        for value in (0..self.slots.len() as u32).map(ValueId) {
            self.slot(value).text_name.set(UNKNOWN_NAME);
            if self.kind(value) == Kind::Object {
                self.slot_mut(value).body.len = 0;
            }
            let parent = self.parent(value);
            if value != ValueId::ROOT && self.kind(parent) == Kind::Object {
                // What a new root left behind may be an item of the old one, with no key to read.
                let has_key = self.slot(value).key.len > 0;
                let name = self.tables.name(if has_key { self.key(value) } else { "" });
                self.slot_mut(value).key_name = name;
                self.slot_mut(parent).body.len |= filter_bit(name);
            }
        }
    }
}
