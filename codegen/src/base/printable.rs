//! Keeps other people's text from acting on a terminal, or on Cargo.

/// False for control characters, and for those that are invisible or reorder their neighbours.
pub(crate) fn is_printable(character: char) -> bool {
    // After a letter, an accent or a vowel sign is not escaped. Many people's paths have them.
    matches!(character, '"' | '\'' | '\\')
        || String::from_iter(['a', character]).escape_debug().count() == 2
}

/// The text on one line, with what is not printable escaped.
pub(crate) fn printable(text: impl ToString) -> String {
    let mut line = String::new();
    for character in text.to_string().chars() {
        if is_printable(character) {
            line.push(character);
        } else {
            line.extend(character.escape_debug());
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn escapes_what_acts_on_a_terminal_and_keeps_writing_in_any_script() {
        assert_eq!(
            printable("a\n\u{1b}[2J\u{202e}b\u{200b}"),
            r"a\n\u{1b}[2J\u{202e}b\u{200b}"
        );
        let path = "C:\\Jose\u{301}'s\\ที่นี่\\हिंदी";
        assert_eq!(printable(path), path);
    }
}
