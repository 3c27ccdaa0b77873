//! Reads past what a newer or careless seller adds to a reply, with a warning for each thing.

use adcp::{Conversion, Json, Model, Report};

use crate::buyer::Warning;
use crate::payload::{Object, visit_texts};

const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;
/// The length of `\uD83D`.
const ESCAPE_BYTES: usize = 6;
const MAX_BROKEN_TEXTS: usize = 100;

/// How much of a faulty reply is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tolerance {
    None,
    /// Unknown members, values and arms, and nulls for absent members.
    Novelties,
    /// Those, and any other fault at the price of its list item.
    FaultyItems,
}

impl Tolerance {
    pub fn apply_to(self, conversion: Conversion<'_>) -> Conversion<'_> {
        match self {
            Self::None => conversion,
            _ => conversion.__tolerant(self == Self::FaultyItems),
        }
    }
}

/// What a conversion read past. `prefix` is where its payload stands in the message.
pub(crate) fn warnings<'a>(report: &'a Report, prefix: &'a str) -> impl Iterator<Item = Warning> {
    (report.__warnings().iter())
        .map(move |problem| Warning::new(format!("{prefix}{}", problem.pointer), &problem.message))
}

/// Parses a reply, in which half of a surrogate pair reads as U+FFFD. JavaScript writes one after
/// cutting a text through an emoji.
pub(crate) fn parse_reply<T: Model>(json: &[u8]) -> Result<T, adcp::Error> {
    T::from_json(json).or_else(|error| match mend_surrogates(json) {
        Some(mended) => T::from_json(mended),
        None => Err(error),
    })
}

/// The text with each unpaired surrogate replaced, if it has any.
pub(crate) fn mend_surrogates(json: &[u8]) -> Option<Vec<u8>> {
    let unit = |at: usize| {
        let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (None, 0);
    while let Some(offset) = json
        .get(at..)
        .and_then(|rest| rest.iter().position(|it| *it == b'\\'))
    {
        at += offset;
        at += match (unit(at), unit(at + ESCAPE_BYTES)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 2 * ESCAPE_BYTES,
            (Some(0xD800..0xE000), _) => {
                let mended = mended.get_or_insert_with(|| json.to_vec());
                mended[at..at + ESCAPE_BYTES].copy_from_slice(br"\ufffd");
                ESCAPE_BYTES
            }
            _ => 2,
        };
    }
    mended
}

/// Warnings for the first texts of `reply` with a broken character. `json` is the reply, written out.
pub(crate) fn broken_texts(reply: &Object, json: &str) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if json.contains(REPLACEMENT) {
        let message = "has U+FFFD for a broken character, such as half of a surrogate pair";
        visit_texts(&Json::from(reply.clone()), "", &mut |pointer, text| {
            if text.contains(REPLACEMENT) && warnings.len() < MAX_BROKEN_TEXTS {
                warnings.push(Warning::new(pointer, message));
            }
        });
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unpaired_surrogates_are_replaced() {
        for (json, expected) in [
            (r#""a\ud83d""#, "a\u{fffd}"),
            (r#""\uDE00\ud83d\ud83d\ude00""#, "\u{fffd}\u{fffd}\u{1f600}"),
            (r#""\\ud83d\ud83d\n""#, "\\ud83d\u{fffd}\n"),
        ] {
            let text: Json = parse_reply(json.as_bytes()).unwrap();
            assert_eq!(text.as_str(), Some(expected));
        }
        assert!(parse_reply::<Json>(br#""\ud83d\"#).is_err());
    }
}
