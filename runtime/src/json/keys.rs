//! Guesses an object's next key, from the one that came next the last time.
//!
//! The items of a list mostly have the same keys in the same order. Checking a guess against the
//! text is one comparison, where finding a key's end and its name takes several.

use super::Text;
use crate::tables::{NO_NAME, Name, Tables};

const PLACES: usize = 512;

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
        (common_length(earlier, here) >= length).then_some((key, quote + length))
    }

    /// `key` has no escapes, and `end` is where its colon ends.
    #[inline(always)]
    pub fn learn(&mut self, at: Position, key: KnownKey, end: usize) {
        let Text { start, len } = key.text;
        if let Ok(len) = u8::try_from(len)
            && start as usize - 1 + usize::from(len) + MARKS == end
        {
            self.0[at.place()] = Guess {
                start,
                name: key.name,
                len,
                digest: key.digest,
            };
        }
    }
}

/// How many bytes the two start with alike. A key that is longer than they are is never guessed.
#[inline(always)]
fn common_length(left: &[u8; 32], right: &[u8; 32]) -> usize {
    let half = |index: usize| {
        let word = |bytes: &[u8; 32]| u128::from_le_bytes(bytes.as_chunks().0[index]);
        (word(left) ^ word(right)).trailing_zeros() as usize / 8
    };
    match half(0) {
        16 => 16 + half(1),
        length => length,
    }
}
