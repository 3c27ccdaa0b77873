//! Keeps a schema's text from acting on a terminal.

/// False for control characters, and for those that are invisible or reorder their neighbours.
pub(crate) fn is_printable(character: char) -> bool {
    matches!(character, '"' | '\'' | '\\') || character.escape_debug().len() == 1
}

/// The text on one line, with what is not printable escaped.
pub(crate) fn printable(text: &str) -> String {
    let mut line = String::new();
    for character in text.chars() {
        if is_printable(character) {
            line.push(character);
        } else {
            line.extend(character.escape_debug());
        }
    }
    line
}
