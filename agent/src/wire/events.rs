//! Splits the bytes of an event stream into events, by HTML's "Interpreting an event stream".

use std::mem::take;
use std::time::Duration;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// One stream, which may span several connections. No input is a fault.
#[derive(Default)]
pub(crate) struct Events {
    /// The id as of the last whole event. It is empty if there is none.
    pub last_id: Vec<u8>,
    /// How long the server wants us to wait before we connect again.
    pub retry: Option<Duration>,
    unfinished: Unfinished,
}

/// What is lost with a connection.
#[derive(Default)]
struct Unfinished {
    line: Vec<u8>,
    data: Vec<u8>,
    id: Option<Vec<u8>>,
    follows_return: bool,
    is_past_first_line: bool,
}

impl Events {
    /// The data of each event that these bytes complete, unless it is blank.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut completed = Vec::new();
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let follows_return = take(&mut self.unfinished.follows_return);
            match piece {
                b"\n" if follows_return => {}
                [text @ .., end @ (b'\r' | b'\n')] => {
                    self.unfinished.line.extend_from_slice(text);
                    self.unfinished.follows_return = *end == b'\r';
                    completed.extend(self.end_line());
                }
                text => self.unfinished.line.extend_from_slice(text),
            }
        }
        completed
    }

    /// Drops a half-read event with its id, so that the server sends it again.
    pub fn disconnect(&mut self) {
        self.unfinished = Unfinished::default();
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let event = &mut self.unfinished;
        let mut line = take(&mut event.line);
        if !event.is_past_first_line && line.starts_with(BYTE_ORDER_MARK) {
            line.drain(..BYTE_ORDER_MARK.len());
        }
        event.is_past_first_line = true;
        if line.is_empty() {
            if let Some(id) = event.id.take() {
                self.last_id = id;
            }
            return Some(take(&mut event.data)).filter(|data| !data.trim_ascii().is_empty());
        }

        let mut halves = line.splitn(2, |byte| *byte == b':');
        let (name, value) = (halves.next()?, halves.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match name {
            // A reply is usually one long line, which is moved and not copied.
            b"data" if event.data.is_empty() => {
                let start = line.len() - value.len();
                line.drain(..start);
                event.data = line;
            }
            b"data" => {
                event.data.push(b'\n');
                event.data.extend_from_slice(value);
            }
            b"id" if !value.contains(&0) => event.id = Some(value.to_vec()),
            b"retry" => self.retry = milliseconds(value).or(self.retry),
            _ => {}
        }
        None
    }
}

fn milliseconds(value: &[u8]) -> Option<Duration> {
    let digits = str::from_utf8(value).ok()?;
    let count = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
    Some(Duration::from_millis(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_may_end_anywhere() {
        let text = "\u{feff}data: é\r\ndata\r\ndata:  b\r\n\r\nid: 1\rid: 2\rid: \0\r\r\
                    retry: 5\nretry: +6\nretry: soon\nretry\n: note\nother\ndata:c\n\nid: 3\ndata: d\n";
        for size in 1..=text.len() {
            let mut events = Events::default();
            let chunks = text.as_bytes().chunks(size);
            let data: Vec<_> = chunks.flat_map(|chunk| events.feed(chunk)).collect();
            assert_eq!(data, ["é\n\n b".as_bytes(), b"c"], "{size}");
            assert_eq!(events.last_id, b"2");
            assert_eq!(events.retry, Some(Duration::from_millis(5)));
        }
    }
}
