//! The line of a changes file that accepts one difference.

use super::references::LostRule;
use crate::base::{digest, is_printable, printable};
use crate::compare::Difference;

/// A longer detail is cut, and a digest of the whole stands for the rest.
const MAX_DETAIL_CHARACTERS: usize = 100;
/// The comment above a cut entry shows this much. The change report shows everything.
const MAX_COMMENT_CHARACTERS: usize = 1000;

pub(super) struct Entry {
    /// The address, the kind and the substance, so that it stops matching when any of them changes.
    pub key: String,
    /// The whole detail, if the key has only its start.
    long_detail: Option<String>,
}

impl Entry {
    pub fn of_difference(difference: &Difference) -> Self {
        Self::new(
            &difference.address,
            difference.kind.name(),
            &difference.detail,
        )
    }

    pub fn of_lost_rule(rule: &LostRule) -> Self {
        let detail = format!("{} in {}", rule.name, rule.release.version.release());
        let detail = match rule.member {
            Some(member) => format!("{detail}, for want of {member}"),
            None => detail,
        };
        Self::new(rule.address, "rule_lost", &detail)
    }

    fn new(address: &str, kind: &str, detail: &str) -> Self {
        let start = cut(detail, MAX_DETAIL_CHARACTERS);
        let key = match start {
            Some(start) => format!("{address} {kind} {start}... {}", digest(detail)),
            None if detail.is_empty() => format!("{address} {kind}"),
            None => format!("{address} {kind} {detail}"),
        };
        Self {
            key,
            long_detail: start.map(|_| detail.to_owned()),
        }
    }

    /// TOML, ready to paste. The empty text is for the reviewer's note.
    pub fn lines(&self) -> String {
        let comment =
            self.long_detail
                .as_deref()
                .map(|detail| match cut(detail, MAX_COMMENT_CHARACTERS) {
                    Some(start) => format!("# {}...\n", printable(start)),
                    None => format!("# {}\n", printable(detail)),
                });
        format!(
            "{}{} = \"\"\n",
            comment.unwrap_or_default(),
            quoted(&self.key)
        )
    }
}

/// A TOML string that is safe to print. Literal quotes spare the many `"` and `\` an escape.
pub(crate) fn quoted(text: &str) -> String {
    if text
        .chars()
        .all(|character| character != '\'' && is_printable(character))
    {
        return format!("'{text}'");
    }
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if is_printable(character) => character.to_string(),
        _ => format!("\\U{:08X}", u32::from(character)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The start of a text that is over the limit.
fn cut(text: &str, limit: usize) -> Option<&str> {
    text.char_indices().nth(limit).map(|(end, _)| &text[..end])
}
