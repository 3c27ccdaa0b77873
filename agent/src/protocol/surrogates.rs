//! Reads JSON whose strings hold half of a surrogate pair.

use adcp::Releases;
use adcp_runtime::__private::Payload;

/// The length of `\uD83D`.
const ESCAPE_BYTES: usize = 6;

/// Parses a reply, in which half of a surrogate pair reads as U+FFFD. JavaScript writes one after
/// cutting a text through an emoji.
pub(crate) fn parse_reply(releases: Releases, json: &[u8]) -> Result<Payload, adcp::Error> {
    Payload::parse_value(releases, json).or_else(|error| match mend_surrogates(json) {
        Some(mended) => Payload::parse_value(releases, mended),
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

#[cfg(test)]
mod tests {
    use adcp::RELEASES;

    use super::*;

    #[test]
    fn only_unpaired_surrogates_are_replaced() {
        for (json, expected) in [
            (r#""a\ud83d""#, "a\u{fffd}"),
            (r#""\uDE00\ud83d\ud83d\ude00""#, "\u{fffd}\u{fffd}\u{1f600}"),
            (r#""\\ud83d\ud83d\n""#, "\\ud83d\u{fffd}\n"),
        ] {
            let text = parse_reply(RELEASES, json.as_bytes()).unwrap();
            assert_eq!(text.root().text(&[]), Some(expected));
        }
        assert!(parse_reply(RELEASES, br#""\ud83d\"#).is_err());
    }
}
