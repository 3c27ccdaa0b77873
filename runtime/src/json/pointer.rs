//! RFC 6901 pointers into the input, whatever has been edited since.

use super::{Document, Kind, ValueId};

impl Document<'_> {
    /// Where a value stood in the input. A value that a rule added is named as the missing member
    /// that holds it.
    pub fn pointer(&self, value: ValueId) -> String {
        let mut pointer = String::with_capacity(64);
        self.push_pointer(value, &mut pointer);
        pointer
    }

    /// Whether a rule added the value, from nothing in the input.
    #[inline]
    pub fn is_derived(&self, value: ValueId) -> bool {
        value.0 as usize + self.origins.len() >= self.slots.len()
            && !self.push_pointer(value, &mut String::new())
    }

    /// The pointer to a member of `object`, present or not.
    pub fn member_pointer(&self, object: ValueId, key: &str) -> String {
        match self.member(object, key) {
            Some(member) => self.pointer(member),
            None => self.absent_member_pointer(object, key),
        }
    }

    /// The pointer to a member that `object` is known to lack.
    pub fn absent_member_pointer(&self, object: ValueId, key: &str) -> String {
        let mut pointer = String::with_capacity(64);
        if self.push_pointer(object, &mut pointer) {
            push_key(&mut pointer, key);
        }
        pointer
    }

    /// Says whether the input has a value at the pointer.
    fn push_pointer(&self, value: ValueId, pointer: &mut String) -> bool {
        let added_index = (value.0 as usize + self.origins.len()).checked_sub(self.slots.len());
        if let Some(origin) = added_index.and_then(|index| self.origins[index]) {
            return self.push_pointer(origin, pointer);
        }
        if value == ValueId::ROOT {
            return true;
        }
        let parent = self.parent(value);
        if self.push_pointer(parent, pointer) {
            if self.kind(parent) == Kind::Object {
                push_key(pointer, self.key(value));
            } else if added_index.is_none() {
                pointer.push('/');
                pointer.push_str(itoa::Buffer::new().format(self.slot(value).key.start));
            }
        }
        added_index.is_none()
    }
}

pub(crate) fn push_key(pointer: &mut String, key: &str) {
    pointer.push('/');
    if key.bytes().any(|byte| matches!(byte, b'~' | b'/')) {
        pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(key);
    }
}
