//! Markdown that other people's text cannot break out of.

use serde_json::Value;

use crate::base::printable;

/// A code span.
pub(in crate::models) fn code(text: &str) -> String {
    let escape = |character: char| match character {
        ' '..='~' if character != '`' => character.to_string(),
        _ => character.escape_unicode().to_string(),
    };
    format!(
        "`{}`",
        if text.is_empty() {
            "\"\"".to_owned()
        } else {
            text.chars().map(escape).collect()
        }
    )
}

pub(super) fn literal(value: &Value) -> String {
    code(&value.to_string())
}

/// A paragraph of plain text. It is one line and opens with our words, so no block starts in it.
pub(super) fn quoted(text: &str) -> String {
    let mut paragraph = "The schema says: ".to_owned();
    for character in printable(text).chars() {
        // The colon keeps a URL from being read as a link.
        if r"\`*_~[]<>&:$".contains(character) {
            paragraph.push('\\');
        }
        paragraph.push(character);
    }
    paragraph
}

/// The lines of the paragraphs that are not empty.
pub(super) fn paragraphs(texts: impl IntoIterator<Item = String>) -> Vec<String> {
    let texts = texts.into_iter().filter(|text| !text.is_empty());
    let lines = texts.flat_map(|text| [String::new(), text]);
    lines.skip(1).collect()
}

/// Such as "a, b or c".
pub(super) fn series(items: impl IntoIterator<Item = String>, conjunction: &str) -> String {
    let mut items = Vec::from_iter(items);
    match (items.pop(), items.join(", ")) {
        (Some(last), others) if !others.is_empty() => format!("{others} {conjunction} {last}"),
        (last, _) => last.unwrap_or_default(),
    }
}

/// A phrase of ours, with a capital and a full stop.
pub(super) fn sentence(phrase: &str) -> String {
    let mut characters = phrase.chars();
    let first = characters.next().map(|first| first.to_ascii_uppercase());
    format!("{}{}.", String::from_iter(first), characters.as_str())
}
