//! Guesses an object's next key, from the one that came next the last time.
//!
//! The items of a list mostly have the same keys in the same order. Checking a guess against the
//! text is one comparison, where finding a key's end and its name takes several.

use super::Text;
use crate::tables::{NO_NAME, Name, Tables};

const PLACES: usize = 1024;

/// A key that does not fit in this many bytes, with its marks, is never guessed.
const WINDOW: usize = 32;

/// The quotes and the colon.
const MARKS: usize = 3;

/// A key that has been looked up.
#[derive(Clone, Copy)]
pub(super) struct KnownKey {
    pub text: Text,
    pub name: Name,
    /// Equal keys have equal ones, whether they have names or not.
    pub digest: u8,
}

/// Where a key stands in the text. No key is at the very start, so all zeros is none.
#[derive(Clone, Copy, Default)]
struct Guess {
    start: u32,
    name: Name,
    len: u8,
    digest: u8,
}

/// What a guess goes by: the keys around an object, and its last key so far.
#[derive(Clone, Copy)]
pub(super) struct Position {
    object: u32,
    previous: u32,
}

/// The guesses for one text.
pub(super) struct Guesses([Guess; PLACES]);

impl KnownKey {
    #[inline(always)]
    pub fn of(tables: &Tables, text: Text, bytes: &[u8]) -> Self {
        let (name, hash) = tables.name_and_hash(bytes);
        Self {
            text,
            name,
            digest: hash as u8,
        }
    }
}

impl Position {
    /// An item has no name, so its list's stands for it.
    #[inline(always)]
    pub fn first_in(object: Name, parent: Name) -> Self {
        let name = if object == NO_NAME { parent } else { object };
        Self {
            object: u32::from(name) << 16,
            previous: 0,
        }
    }

    #[inline(always)]
    pub fn after(self, key: KnownKey) -> Self {
        Self {
            previous: u32::from(key.name) + u32::from(key.digest),
            ..self
        }
    }

    #[inline(always)]
    fn place(self) -> usize {
        let mixed = (self.object + (self.previous & 0xFFFF)).wrapping_mul(0x9E37_79B9);
        (mixed >> (u32::BITS - PLACES.ilog2())) as usize
    }
}

impl Guesses {
    pub fn new() -> Self {
        Self([Guess::default(); PLACES])
    }

    /// The key whose opening quote is at `quote`, and where its colon ends, if the guess is right.
    #[inline(always)]
    pub fn check(&self, at: Position, bytes: &[u8], quote: usize) -> Option<(KnownKey, usize)> {
        let guess = self.0[at.place()];
        let length = usize::from(guess.len) + MARKS;
        let earlier = bytes.get((guess.start as usize).checked_sub(1)?..)?;
        let (earlier, here) = (earlier.first_chunk()?, bytes.get(quote..)?.first_chunk()?);
        let key = KnownKey {
            text: Text {
                start: quote as u32 + 1,
                len: guess.len.into(),
            },
            name: guess.name,
            digest: guess.digest,
        };
        start_alike(earlier, here, length).then_some((key, quote + length))
    }

    /// `key` has no escapes, and `end` is where its colon ends.
    #[inline(always)]
    pub fn learn(&mut self, at: Position, key: KnownKey, end: usize) {
        let Text { start, len } = key.text;
        let length = len as usize + MARKS;
        if length <= WINDOW && start as usize - 1 + length == end {
            self.0[at.place()] = Guess {
                start,
                name: key.name,
                len: len as u8,
                digest: key.digest,
            };
        }
    }
}

/// Whether the first `length` bytes are alike, which must be from 1 to [`WINDOW`].
#[inline(always)]
fn start_alike(left: &[u8; WINDOW], right: &[u8; WINDOW], length: usize) -> bool {
    const ONES_THEN_ZEROS: [u8; 2 * WINDOW] = {
        let mut bytes = [0; 2 * WINDOW];
        bytes
            .split_at_mut(WINDOW)
            .0
            .copy_from_slice(&[u8::MAX; WINDOW]);
        bytes
    };
    let mask = &ONES_THEN_ZEROS[WINDOW.wrapping_sub(length) % WINDOW..][..WINDOW];
    let word = |bytes: &[u8], index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
    let difference = |index| (word(left, index) ^ word(right, index)) & word(mask, index);
    difference(0) | difference(1) | difference(2) | difference(3) == 0
}
