//! The events of a saved event stream, and how to put new data in one.

use std::ops::Range;

use adcp_agent::capture::event_reader;

const FIELDS: [&str; 5] = ["data:", "event:", "id:", "retry:", ":"];

pub struct Event {
    /// The number of its first line of data.
    pub line: u64,
    pub data: String,
    /// Its lines in the stream.
    pub range: Range<usize>,
}

pub fn is_stream(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    FIELDS
        .iter()
        .any(|field| text.starts_with(field.as_bytes()))
}

/// Servers also send words, such as `[DONE]` or the path of an endpoint.
pub fn is_meant_as_json(data: &str) -> bool {
    data.contains('{')
}

/// A reader of the stream would pass over such a line in silence.
pub fn check_has_no_stray_json(stream: &str) -> Result<(), String> {
    let mut lines = (1u64..).zip(lines(stream));
    match lines.find(|(_, line)| line.trim_ascii_start().starts_with(['{', '[', '"'])) {
        Some((number, _)) => Err(format!(
            "line {number} holds JSON outside any event; in an event stream, each line of it starts with `data:`"
        )),
        None => Ok(()),
    }
}

/// The events whose data is meant as JSON. The last one counts even if its blank line was not saved.
pub fn events(stream: &str) -> Vec<Event> {
    let (mut read, mut events) = (event_reader(), Vec::new());
    let (mut start, mut end, mut first_data) = (0, 0, None);
    for (number, line) in (1..).zip(lines(stream).chain(["\r\n\r\n"])) {
        end = (end + line.len()).min(stream.len());
        first_data = first_data.or(data_prefix(line).map(|_| number));
        for data in read(line.as_bytes()) {
            let data = String::from_utf8_lossy(&data).into_owned();
            if is_meant_as_json(&data) {
                events.push(Event {
                    line: first_data.unwrap_or(number),
                    data,
                    range: start..end,
                });
            }
        }
        if line.starts_with(['\r', '\n']) {
            (start, first_data) = (end, None);
        }
    }
    events
}

/// The lines of an event, with `data` in place of its own.
pub fn with_data(event: &str, data: &str) -> String {
    let (mut text, mut is_written) = (String::new(), false);
    for line in lines(event) {
        match data_prefix(line) {
            None => text.push_str(line),
            Some(_) if is_written => {}
            Some(prefix) => {
                let ending = &line[line.trim_end_matches(['\r', '\n']).len()..];
                let between = if ending.is_empty() { "\n" } else { ending };
                let data = data.replace('\n', &format!("{between}{prefix}"));
                text.extend([prefix, &data, ending]);
                is_written = true;
            }
        }
    }
    text
}

fn data_prefix(line: &str) -> Option<&'static str> {
    let is_empty_data = line.trim_end_matches(['\r', '\n']) == "data";
    (["data: ", "data:"].into_iter()).find(|prefix| is_empty_data || line.starts_with(prefix))
}

/// Each line with its ending, which is CRLF, LF or CR.
fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match memchr::memchr2(b'\r', b'\n', text.as_bytes()) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let line;
        (line, text) = text.split_at(end);
        (!line.is_empty()).then_some(line)
    })
}
