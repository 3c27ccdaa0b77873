//! Names what people give in place of JSON, with the remedy. A parser says only what it expected.

use serde::de::IgnoredAny;

use crate::capture::stream::is_stream;

const QUOTED: &str =
    "this is JSON inside a quoted string, as loggers write it; unquote it with `jq -r .`";

/// What a file is, by its first bytes, if it is no text that we read.
pub fn of_binary(start: &[u8]) -> Option<String> {
    let compressed = |format: &str, command: &str| {
        Some(format!(
            "this is compressed with {format}; unpack it first, as in `{command} FILE | adcp-rs ...`"
        ))
    };
    match start {
        [0x1f, 0x8b, ..] => compressed("gzip", "gzip -dc"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => compressed("zstd", "zstd -dc"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => compressed("xz", "xz -dc"),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => compressed("bzip2", "bzip2 -dc"),
        [0x04, 0x22, 0x4d, 0x18, ..] => compressed("lz4", "lz4 -dc"),
        [b'P', b'K', 3, 4, ..] => compressed("zip", "unzip -p"),
        [b'7', b'z', 0xbc, 0xaf, ..] => compressed("7-Zip", "7z e -so"),
        _ if start.get(257..262) == Some(b"ustar") && start.contains(&0) => {
            Some("this is a tar archive; unpack it first".to_owned())
        }
        [0xd4, 0xc3, 0xb2, 0xa1, ..]
        | [0xa1, 0xb2, 0xc3, 0xd4, ..]
        | [0x4d, 0x3c, 0xb2, 0xa1, ..]
        | [0x0a, 0x0d, 0x0d, 0x0a, _, _, 0, 0, ..] => {
            Some("this is a capture of packets; export the HTTP bodies from it first".to_owned())
        }
        [0xff, 0xfe, 0, 0, ..]
        | [0, 0, 0xfe, 0xff, ..]
        | [0, b'\t'..=b'~', 0, ..]
        | [b'\t'..=b'~', 0, _, 0, ..]
        | [0, 0, 0, _, ..] => {
            Some("the text looks like UTF-16 or UTF-32; encode it as UTF-8".to_owned())
        }
        _ => None,
    }
}

/// Why the library could not read `text` as one message.
pub fn of_message(text: &str, error: &adcp::Error) -> String {
    if let Some(cause) = of_text(text.as_bytes()) {
        return cause.to_owned();
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let is_object = text.trim_ascii_start().starts_with('{');
    match (values.next(), values.next()) {
        (Some(Ok(_)), Some(Ok(_))) if is_object => format!(
            "{error}; this holds several JSON values, and `jq -c .` makes them a log, with one on each line"
        ),
        _ if has_prefix(text) => {
            "there is text before the JSON, such as a logger's prefix; remove it, as `grep -o '{.*'` does".to_owned()
        }
        _ => error.to_string(),
    }
}

/// Why a line of a batch is no job, if it is a form that people write jobs in.
pub fn of_job(line: &[u8]) -> Option<&'static str> {
    const INDENTED: &str =
        "this is part of an indented job, and a job must be on one line; compact it with `jq -c .`";
    const ARRAY: &str = "a job must be a JSON object, and this is part of an array; put one job on each line with `jq -c '.[]'`";
    match line.trim_ascii() {
        [b'[' | b']', ..] | [b'{', .., b'}', b','] => Some(ARRAY),
        b"{" | [b'}', ..] => Some(INDENTED),
        [b'{', .., b',' | b'{' | b'['] => Some(
            "the job goes on past the end of its line, and must be on one; compact it with `jq -c .`",
        ),
        line => of_text(line).or(line.starts_with(b"\"").then_some(INDENTED)),
    }
}

pub fn is_quoted_json(text: &[u8]) -> bool {
    let start = text.strip_prefix(b"\"").map(<[u8]>::trim_ascii_start);
    // A member named `{` is no such string.
    matches!(start, Some([b'{' | b'[', ..])) && text.trim_ascii_end().ends_with(b"\"")
}

fn of_text(text: &[u8]) -> Option<&'static str> {
    let text = text.trim_ascii_start();
    match text {
        _ if is_quoted_json(text) => Some(QUOTED),
        [b'{', b'\\', b'"' | b'n', ..] | [b'[', b'{', b'\\', b'"', ..] => Some(
            "this is JSON whose quotes are escaped, as inside a string; put it in quotes, and unquote it with `jq -r .`",
        ),
        _ if is_http(text) => Some(
            "this is a saved HTTP message with its headers; keep only the body, which follows the \
             blank line, as curl does without -i or -v",
        ),
        _ if is_stream(text) => Some("this is an event stream; give only the JSON after `data:`"),
        _ => None,
    }
}

/// Whether a text starts with a status line, a request line or a header, or as `curl -v` prints them.
pub fn is_http(text: &[u8]) -> bool {
    let line = text.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let line = String::from_utf8_lossy(&line[..line.len().min(4096)]).to_ascii_lowercase();
    let line = line.trim_start_matches(['<', '>', '*', ' ']);
    let starts = [
        "http/",
        "content-type:",
        "content-length:",
        "host:",
        "trying ",
        "connected to ",
    ];
    starts.iter().any(|start| line.starts_with(start))
        || (line.starts_with("post ") && line.contains(" http/"))
        || (line.starts_with("host ") && line.contains("was resolved"))
}

/// The JSON may go on for many lines, or the next line may have a prefix of its own.
fn has_prefix(text: &str) -> bool {
    let text = text.trim_ascii_start();
    text.split_once('{').is_some_and(|(prefix, _)| {
        let is_foreign = prefix.starts_with(['/', '#', '`', '"'])
            || prefix.contains('\n')
            || serde_json::from_str::<IgnoredAny>(text).is_ok();
        let rest = serde_json::Deserializer::from_str(&text[prefix.len()..]);
        prefix.contains(char::is_alphanumeric)
            && !is_foreign
            && matches!(rest.into_iter::<IgnoredAny>().next(), Some(Ok(_)))
    })
}
