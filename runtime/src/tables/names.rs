//! Every member name, listed value and path in the schemas, numbered so that they compare as integers.

use super::Tables;

pub type Name = u16;

/// Text that no schema mentions.
pub const NO_NAME: Name = Name::MAX;

impl Tables {
    /// [`NO_NAME`] has the empty text.
    #[inline]
    pub(crate) fn text(&self, name: Name) -> &'static str {
        if name == NO_NAME {
            return "";
        }
        let (start, end) = bounds(self.name_bounds, usize::from(name));
        &self.name_text[start..end]
    }

    pub(crate) fn name(&self, text: &str) -> Name {
        self.name_and_hash(text.as_bytes()).0
    }

    /// Most names are short, and two overlapping words compare them without a call.
    #[inline(always)]
    pub(crate) fn name_and_hash(&self, text: &[u8]) -> (Name, usize) {
        fn ends<const N: usize>(bytes: &[u8]) -> [Option<[u8; N]>; 2] {
            [bytes.first_chunk().copied(), bytes.last_chunk().copied()]
        }
        match text.len() {
            8..=16 => self.search(text, |name| ends::<8>(name) == ends(text)),
            4..8 => self.search(text, |name| ends::<4>(name) == ends(text)),
            17..=32 => self.search(text, |name| ends::<16>(name) == ends(text)),
            2..4 => self.search(text, |name| ends::<2>(name) == ends(text)),
            _ => self.search(text, |name| name == text),
        }
    }

    /// `is_same` is asked about names of the text's length.
    #[inline(always)]
    fn search(&self, text: &[u8], is_same: impl Fn(&[u8]) -> bool) -> (Name, usize) {
        let hash = hash(text);
        let mut slot = hash;
        loop {
            let name = self.name_slots[slot & (self.name_slots.len() - 1)];
            if name == NO_NAME {
                return (name, hash);
            }
            let (start, end) = bounds(self.name_bounds, usize::from(name));
            if end - start == text.len()
                && is_same(&self.name_text.as_bytes()[start..start + text.len()])
            {
                return (name, hash);
            }
            slot += 1;
        }
    }
}

/// Builds the hash table at compile time. `SLOTS` is a power of two above the number of names.
pub const fn name_slots<const SLOTS: usize>(text: &str, name_bounds: &[u32]) -> [Name; SLOTS] {
    let mut slots = [NO_NAME; SLOTS];
    let mut name = 0;
    while name + 1 < name_bounds.len() {
        let (start, end) = bounds(name_bounds, name);
        let mut slot = hash(text.as_bytes().split_at(end).0.split_at(start).1);
        while slots[slot % SLOTS] != NO_NAME {
            slot += 1;
        }
        slots[slot % SLOTS] = name as Name;
        name += 1;
    }
    slots
}

#[inline(always)]
const fn bounds(all: &[u32], name: usize) -> (usize, usize) {
    let end = all[name + 1] as usize;
    (all[name] as usize, end)
}

/// It reads a fixed number of bytes. The table never changes, so no input can lengthen a search.
#[inline(always)]
pub(crate) const fn hash(bytes: &[u8]) -> usize {
    const MIX: u64 = 0x9E37_79B9_7F4A_7C15;
    let len = bytes.len();
    let sample = if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from_le_bytes(*head).wrapping_mul(MIX).rotate_left(32)
            ^ u64::from_le_bytes(*tail)
            ^ (bytes[len / 2] as u64) << 20
    } else if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u32::from_le_bytes(*head) as u64) << 32 | u32::from_le_bytes(*tail) as u64
    } else if len > 0 {
        (bytes[0] as u64) << 24 | (bytes[len / 2] as u64) << 16 | (bytes[len - 1] as u64) << 8
    } else {
        0
    };
    ((sample ^ sample >> 29)
        .wrapping_add(len as u64)
        .wrapping_mul(MIX)
        >> 40) as usize
}
