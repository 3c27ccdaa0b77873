//! Keeps other people's text from acting on a log or a terminal.

use std::fmt::{self, Write};

/// A longer text is cut short, because one key can be as long as a whole message.
const MAX_CHARACTERS: usize = 400;

/// Prints a text on one line, with control and direction characters escaped.
pub struct Printable<'a>(pub &'a str);

/// As [`Printable`], with a word for the empty pointer.
pub(crate) struct Pointer<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut characters = self.0.chars();
        for character in characters.by_ref().take(MAX_CHARACTERS) {
            match character {
                '"' | '\'' | '\\' => f.write_char(character)?,
                _ => write!(f, "{}", character.escape_debug())?,
            }
        }
        characters.next().map_or(Ok(()), |_| f.write_str("..."))
    }
}

impl fmt::Display for Pointer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(if self.0.is_empty() { "(root)" } else { self.0 }).fmt(f)
    }
}
