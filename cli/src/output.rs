//! Writes to the standard streams, either of which may be closed.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;

use crate::failure::Failure;
use crate::input;

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out)
        .and_then(|()| out.flush())
        .map_err(Failure::of_output)
}

pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Writes a line to standard error. If that is closed, there is nowhere left to complain.
pub fn note(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Says how a message was read, and what is odd about it.
pub fn advise(remark: Option<&str>, warnings: &[String]) {
    if let Some(remark) = remark {
        note(format_args!("note: {remark}"));
    }
    for warning in warnings {
        note(format_args!("warning: {warning}"));
    }
}

pub fn file_name(path: &Path) -> String {
    if input::is_standard(path) {
        return "standard input".to_owned();
    }
    path.to_string_lossy().replace(char::is_control, "?")
}

pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn indented(json: &str) -> String {
    let mut text = Vec::new();
    // Memory takes every write, and only ASCII is added.
    let _ = write_indented(&mut text, json);
    String::from_utf8(text).unwrap_or_default()
}

/// Indents JSON. Parsing it again would cost the order of members and the digits of numbers.
pub fn write_indented(out: &mut dyn Write, json: &str) -> io::Result<()> {
    let new_line = |out: &mut dyn Write, depth: usize| write!(out, "\n{:1$}", "", 2 * depth);
    let (mut depth, mut is_in_string, mut is_escaped, mut previous) = (0, false, false, 0);
    for byte in json.bytes() {
        if !is_in_string && byte.is_ascii_whitespace() {
            continue;
        }
        if !is_in_string {
            let (opened, closes) = (matches!(previous, b'{' | b'['), matches!(byte, b'}' | b']'));
            depth = depth + usize::from(opened) - usize::from(closes);
            if opened != closes || previous == b',' {
                new_line(out, depth)?;
            } else if previous == b':' {
                out.write_all(b" ")?;
            }
            previous = byte;
        }
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = is_in_string && byte == b'\\' && !is_escaped;
        out.write_all(&[byte])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn indenting_matches_serde_json() {
        let value = serde_json::json!({"a": [1, {}, [], {"b": "x\\\",:{[", "c\\": null}], "d": {}, "é": [[true]]});
        let mut indented = Vec::new();
        super::write_indented(&mut indented, &value.to_string()).unwrap();
        assert_eq!(String::from_utf8(indented).unwrap(), format!("{value:#}"));
    }
}
