//! Tells JSON Lines from one document, by the first lines.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memchr_iter, memmem};
use serde::de::IgnoredAny;

use super::causes;

/// A log may start with this many lines that are something else.
const MAX_LINES: usize = 200;
const READ_BYTES: usize = 64 << 10;

pub struct Head {
    pub bytes: Vec<u8>,
    pub is_log: bool,
    pub has_ended: bool,
}

/// It waits for no more lines than it needs, since a log may still be growing.
pub fn read_head(source: &mut impl Read, max_bytes: u64) -> io::Result<Head> {
    let (mut bytes, mut chunk, mut attempts) = (Vec::new(), vec![0; READ_BYTES], 0);
    loop {
        let count = match source.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count?,
        };
        bytes.extend_from_slice(&chunk[..count]);
        let (has_ended, mut verdict) = (count == 0, None);
        if has_ended || memchr(b'\n', &chunk[..count]).is_some() {
            attempts += 1;
            verdict = judge(&as_utf8(&bytes), has_ended);
        }
        if verdict.is_some() || attempts > MAX_LINES || bytes.len() as u64 > max_bytes {
            let is_log = verdict == Some(true);
            return Ok(Head {
                bytes,
                is_log,
                has_ended,
            });
        }
    }
}

pub fn is_log(text: &str) -> bool {
    judge(text.as_bytes(), true) == Some(true)
}

fn as_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != UTF_8 => {
            encoding.decode(bytes).0.into_owned().into_bytes().into()
        }
        _ => bytes.into(),
    }
}

/// A log has two lines that each stand alone as JSON, or one such frame among other lines. No valid
/// document does. There is no verdict while more text could change it.
fn judge(text: &[u8], has_ended: bool) -> Option<bool> {
    let ends = memchr_iter(b'\n', text).chain(has_ended.then_some(text.len()));
    let mut start = 0;
    let all = ends
        .take(MAX_LINES)
        .map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
    let all = Vec::from_iter(all.map(|line| crate::lines::trimmed(line).trim_ascii_start()));
    let lines = Vec::from_iter(all.iter().copied().filter(|line| !line.is_empty()));
    if let Some(&first) = lines.first()
        && (matches!(first, b"{" | b"[") || causes::is_http(first))
    {
        return Some(false);
    }

    // `grep ^data:` leaves no blank line between events.
    let is_whole_data = |line: &&[u8]| {
        line.strip_prefix(b"data:")
            .is_some_and(|data| is_json(data.trim_ascii()))
    };
    let is_data = |line: &&[u8]| line.starts_with(b"data:");
    if all
        .windows(2)
        .any(|pair| pair.iter().all(is_data) && pair.iter().all(is_whole_data))
    {
        return Some(true);
    }

    let is_complete = has_ended && all.len() < MAX_LINES;
    let (mut count, mut has_frame) = (0, false);
    for (index, line) in lines.iter().enumerate().filter(|_| lines.len() > 1) {
        let stands_alone = match lines.get(index + 1) {
            Some(next) => !matches!(next, [b',' | b']' | b'}', ..]),
            // After one line that stands alone, this cannot be a document.
            None => is_complete || count > 0,
        };
        if stands_alone && is_json(line) {
            count += 1;
            has_frame |= memmem::find(line, b"\"jsonrpc\"").is_some();
        }
        if count > 1 || has_frame {
            return Some(true);
        }
    }
    (has_ended || all.len() == MAX_LINES).then_some(false)
}

fn is_json(line: &[u8]) -> bool {
    matches!(line, [b'{', .., b'}'] | [b'[', .., b']'])
        && serde_json::from_slice::<IgnoredAny>(line).is_ok()
}
