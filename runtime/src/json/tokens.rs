//! Steps through JSON text.
//!
//! Nearly all of a message is punctuation, strings without escapes and the plainest of scalars,
//! which need only be found.
//! Everything else, and every error, is `jiter`'s: it takes the same step from the same place.

use jiter::{Jiter, JiterError, Peek};

use super::keys::{Guesses, KnownKey, Position};
use super::{Kind, Text};
use crate::tables::Tables;

pub(super) type Step<T> = Result<T, Box<JiterError>>;

pub(super) struct Tokens<'a> {
    bytes: &'a [u8],
    pub index: usize,
    guesses: Guesses,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            bytes: source.as_bytes(),
            index: 0,
            guesses: Guesses::new(),
        }
    }

    /// Has `jiter` take the next step.
    #[inline]
    pub fn by_jiter<T>(
        &mut self,
        step: impl FnOnce(&mut Jiter) -> Result<T, JiterError>,
    ) -> Step<T> {
        let mut jiter = Jiter::new(self.bytes.get(self.index..).unwrap_or_default());
        let (start, outcome) = (self.index, step(&mut jiter));
        self.index += jiter.current_index();
        outcome.map_err(|mut error| {
            error.index += start;
            Box::new(error)
        })
    }

    /// Moves to the start of a value.
    #[inline(always)]
    pub fn peek(&mut self) -> Step<Peek> {
        match self.token_at(self.index) {
            Some((byte, index)) => {
                self.index = index;
                Ok(Peek::new(byte))
            }
            None => self.by_jiter(|jiter| jiter.peek()),
        }
    }

    /// Moves past `mark`, if it is next.
    #[inline(always)]
    pub fn take(&mut self, mark: u8) -> bool {
        let after = self.after(mark, self.index);
        after.map(|after| self.index = after).is_some()
    }

    /// Moves past `lead` to the start of an item, if those are next.
    #[inline(always)]
    pub fn take_item(&mut self, lead: u8) -> bool {
        let next = (self.after(lead, self.index)).and_then(|after| self.token_at(after));
        let item = next.filter(|(byte, _)| *byte != b']');
        item.map(|(_, index)| self.index = index).is_some()
    }

    /// Moves past `lead`, a key without escapes and its colon, if those are next.
    #[inline(always)]
    pub fn take_plain_key(&mut self, lead: u8, at: Position, tables: &Tables) -> Option<KnownKey> {
        let (_, quote) = self.token_at(self.after(lead, self.index)?)?;
        if let Some((key, end)) = self.guesses.check(at, self.bytes, quote) {
            self.index = end;
            return Some(key);
        }
        self.take_unexpected_key(quote, at, tables)
    }

    #[inline(never)]
    fn take_unexpected_key(
        &mut self,
        quote: usize,
        at: Position,
        tables: &Tables,
    ) -> Option<KnownKey> {
        let start = self.after(b'"', quote)?;
        let end = self.end_of_plain_string(start)?;
        let key = KnownKey::of(
            tables,
            Text::between(start, end),
            self.bytes.get(start..end)?,
        );
        self.index = self.after(b':', end + 1)?;
        self.guesses.learn(at, key, self.index);
        Some(key)
    }

    /// Moves past the string that starts here, if it has no escapes.
    #[inline(always)]
    pub fn take_plain_string(&mut self) -> Option<Text> {
        let start = self.index + 1;
        let end = self.end_of_plain_string(start)?;
        self.index = end + 1;
        Some(Text::between(start, end))
    }

    /// Moves past the boolean, or the short whole number above zero, that starts here.
    #[inline(always)]
    pub fn take_plain_scalar(&mut self) -> Option<(Kind, Text)> {
        let (start, next) = (
            self.index,
            self.bytes.get(self.index..)?.first_chunk::<12>()?,
        );
        let (kind, length) = match next {
            [b't', b'r', b'u', b'e', ..] => (Kind::Boolean, 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Kind::Boolean, 5),
            [b'1'..=b'9', ..] => {
                let end = next.iter().position(|byte| !byte.is_ascii_digit());
                (
                    Kind::Integer,
                    end.filter(|end| !matches!(next[*end], b'.' | b'e' | b'E'))?,
                )
            }
            _ => return None,
        };
        self.index += length;
        Some((kind, Text::between(start, self.index)))
    }

    #[inline(always)]
    fn after(&self, mark: u8, index: usize) -> Option<usize> {
        if self.bytes.get(index) == Some(&mark) {
            return Some(index + 1);
        }
        let (byte, index) = self.token_at(index)?;
        (byte == mark).then_some(index + 1)
    }

    /// The first byte from `index` on that is not white space.
    #[inline(always)]
    fn token_at(&self, mut index: usize) -> Option<(u8, usize)> {
        loop {
            let byte = *self.bytes.get(index)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
                return Some((byte, index));
            }
            index += 1;
        }
    }

    #[inline(always)]
    fn end_of_plain_string(&self, start: usize) -> Option<usize> {
        let end = start + plain_length(self.bytes.get(start..)?);
        (self.bytes.get(end) == Some(&b'"')).then_some(end)
    }
}

/// How many bytes come before the first quote, backslash or control character.
#[inline(always)]
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    const EACH_BYTE: u64 = u64::MAX / 0xFF;
    let mut length = 0;
    while let Some(word) = bytes.get(length..length + 8) {
        let word = u64::from_le_bytes(word.try_into().unwrap_or_default());
        // Flipping one bit puts the quote next to the control characters. A subtraction then sets
        // the top bit of each byte that is too small, and disturbs only the bytes after it.
        let low = (word ^ (EACH_BYTE * 2)).wrapping_sub(EACH_BYTE * 0x21);
        let backslashes = (word ^ (EACH_BYTE * b'\\' as u64)).wrapping_sub(EACH_BYTE);
        let found = (low | backslashes) & !word & (EACH_BYTE << 7);
        if found != 0 {
            return length + found.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    let is_plain = |byte: &&u8| !matches!(byte, ..b' ' | b'"' | b'\\');
    length + bytes[length..].iter().take_while(is_plain).count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_byte_is_judged_alike_at_every_place() {
        for (byte, filler) in (0..=u8::MAX).flat_map(|it| [(it, b'#'), (it, b']'), (it, 0xA2)]) {
            let is_plain = byte >= b' ' && byte != b'"' && byte != b'\\';
            for place in 0..19 {
                let mut bytes = [filler; 19];
                bytes[place] = byte;
                let expected = if is_plain { bytes.len() } else { place };
                assert_eq!(super::plain_length(&bytes), expected, "{bytes:?}");
            }
        }
    }
}
