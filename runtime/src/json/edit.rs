//! Changes to a document.

use super::{Document, Kind, Slot, State, Text, ValueId, filter_bit};
use crate::MAX_GROWTH_BYTES;
use crate::tables::{ANY, NO_NAME};

/// A value to add.
#[derive(Clone, Copy)]
pub(crate) enum New<'a> {
    Null,
    Boolean(bool),
    Integer(u16),
    String(&'a str),
    EmptyArray,
    EmptyObject,
    /// A copy that still points to the original's place in the input.
    Copy(ValueId),
    /// A copy of a value in another document.
    Foreign(&'a Document<'a>, ValueId),
}

/// Edits have added more than the limit. Rules copy values, so a small input could otherwise
/// become a huge output.
pub(crate) struct TooLarge;

impl TooLarge {
    pub const REASON: &str =
        "converting the message would add more than the limit of 256 MiB to it or to its report";
}

impl Document<'_> {
    /// Hides a value that was moved or rewritten.
    pub fn remove(&mut self, value: ValueId) {
        self.hide(value, State::Removed);
    }

    /// Hides a value that is lost. [`Self::with_dropped`] shows it until it is removed.
    pub fn drop_value(&mut self, value: ValueId) {
        self.hide(value, State::Dropped);
    }

    pub fn is_dropped(&self, value: ValueId) -> bool {
        self.slot(value).state == State::Dropped
    }

    /// Makes a drop final. What is visible does not change, so no verdict is forgotten.
    pub fn confirm_drop(&mut self, value: ValueId) {
        self.slot_mut(value).state = State::Removed;
    }

    /// Looks at the document with its dropped values put back.
    pub fn with_dropped<T>(&mut self, look: impl FnOnce(&Self) -> T) -> T {
        self.visible = State::Dropped;
        let seen = look(self);
        self.visible = State::Live;
        seen
    }

    /// Replaces a member where it stands, or else adds it last.
    pub fn set(&mut self, object: ValueId, key: &str, new: New) -> Result<ValueId, TooLarge> {
        match self.member(object, key) {
            Some(member) => self.replace(member, new),
            None => self.insert(object, self.children(object).last(), Some(key), new, None),
        }
    }

    pub fn replace(&mut self, value: ValueId, new: New) -> Result<ValueId, TooLarge> {
        let key =
            (self.kind(self.parent(value)) == Kind::Object).then(|| self.key(value).to_owned());
        self.remove(value);
        self.insert(
            self.parent(value),
            Some(value),
            key.as_deref(),
            new,
            Some(value),
        )
    }

    /// Puts a member with another key in the place of `member`. Any member of that key goes.
    pub fn replace_as(
        &mut self,
        member: ValueId,
        key: &str,
        new: New,
    ) -> Result<ValueId, TooLarge> {
        let object = self.parent(member);
        if let Some(rival) = self.member(object, key) {
            self.remove(rival);
        }
        self.remove(member);
        self.insert(object, Some(member), Some(key), new, Some(member))
    }

    pub fn rename(&mut self, member: ValueId, key: &str) -> Result<ValueId, TooLarge> {
        self.replace_as(member, key, New::Copy(member))
    }

    /// Adds an item to an array, after `item`.
    pub fn insert_after(&mut self, item: ValueId, new: New) -> Result<ValueId, TooLarge> {
        self.insert(self.parent(item), Some(item), None, new, None)
    }

    /// Adds items to an array that is empty.
    pub fn fill<'n>(
        &mut self,
        array: ValueId,
        items: impl IntoIterator<Item = New<'n>>,
    ) -> Result<(), TooLarge> {
        let mut previous = None;
        for item in items {
            previous = Some(self.insert(array, previous, None, item, None)?);
        }
        Ok(())
    }

    /// Adds members that `object` lacks, after the others.
    pub fn extend<'n>(
        &mut self,
        object: ValueId,
        members: impl IntoIterator<Item = (&'n str, New<'n>)>,
    ) -> Result<(), TooLarge> {
        let mut previous = self.children(object).last();
        for (key, new) in members {
            previous = Some(self.insert(object, previous, Some(key), new, None)?);
        }
        Ok(())
    }

    fn insert(
        &mut self,
        parent: ValueId,
        after: Option<ValueId>,
        key: Option<&str>,
        new: New,
        origin: Option<ValueId>,
    ) -> Result<ValueId, TooLarge> {
        let (key, name) = key.map_or((Text::default(), NO_NAME), |key| {
            (self.own(key), self.tables.name(key))
        });
        let value = self.build(Slot::new(Kind::Null, parent, key, name), new, origin)?;
        self.link(parent, after, value);
        self.has_shifted_items |= key.len == 0 || self.kind(value).is_container();
        self.forget_verdicts(parent);
        Ok(value)
    }

    /// Completes `slot`, which has its parent and key, and adds all that it holds.
    fn build(
        &mut self,
        mut slot: Slot,
        new: New,
        origin: Option<ValueId>,
    ) -> Result<ValueId, TooLarge> {
        (slot.kind, slot.body) = match new {
            New::Null => (Kind::Null, self.own("null")),
            New::Boolean(value) => (
                Kind::Boolean,
                self.own(if value { "true" } else { "false" }),
            ),
            New::Integer(value) => (Kind::Integer, self.own(&value.to_string())),
            New::String(text) => (Kind::String, self.own(text)),
            New::EmptyArray => (Kind::Array, Text::default()),
            New::EmptyObject => (Kind::Object, Text::default()),
            New::Copy(original) => (self.kind(original), self.slot(original).body),
            New::Foreign(document, original) => {
                (document.kind(original), self.own(document.text(original)))
            }
        };
        if slot.kind.is_container() {
            slot.body = Text::default();
        }
        self.growth += size_of::<Slot>() + slot.key.len as usize + slot.body.len as usize;
        if self.growth > MAX_GROWTH_BYTES {
            return Err(TooLarge);
        }
        let value = self.push_slot(slot);
        self.origins.push(if let New::Copy(original) = new {
            Some(original)
        } else {
            origin
        });

        let mut previous = None;
        match new {
            New::Copy(original) => {
                let mut next = self.first_child(original);
                while let Some(child) = next {
                    let slot = Slot::new(
                        Kind::Null,
                        value,
                        self.slot(child).key,
                        self.key_name(child),
                    );
                    let copy = self.build(slot, New::Copy(child), None)?;
                    self.link(value, previous, copy);
                    (previous, next) = (Some(copy), self.next_sibling(child));
                }
            }
            New::Foreign(document, original) => {
                for child in document.children(original) {
                    let key =
                        (document.kind(original) == Kind::Object).then(|| document.key(child));
                    previous = Some(self.insert(
                        value,
                        previous,
                        key,
                        New::Foreign(document, child),
                        None,
                    )?);
                }
            }
            _ => {}
        }
        Ok(value)
    }

    fn link(&mut self, parent: ValueId, after: Option<ValueId>, child: ValueId) {
        self.slot_mut(parent).body.len |= filter_bit(self.key_name(child));
        let link = match after {
            Some(sibling) => &mut self.slot_mut(sibling).next,
            None => &mut self.slot_mut(parent).body.start,
        };
        let next = std::mem::replace(link, child.0);
        self.slot_mut(child).next = next;
    }

    fn hide(&mut self, value: ValueId, state: State) {
        self.slot_mut(value).state = state;
        self.has_shifted_items |= self.kind(self.parent(value)) == Kind::Array;
        self.forget_verdicts(self.parent(value));
    }

    fn forget_verdicts(&mut self, mut value: ValueId) {
        loop {
            self.slot(value).valid_for.set(ANY);
            if value == ValueId::ROOT {
                return;
            }
            value = self.parent(value);
        }
    }
}
