//! Cuts a stream into blocks of whole lines, holding no more than one line of the largest size.

use std::io::{self, Read};

use adcp::MAX_MESSAGE_BYTES;
use memchr::{memchr_iter, memrchr};

/// The largest message, with room for the rest of its job.
pub const MAX_LINE_BYTES: usize = MAX_MESSAGE_BYTES + (1 << 20);
const READ_BYTES: usize = 128 << 10;

/// Consecutive lines. A line that is over the limit has lost its middle, but is still over it.
pub struct Block<B> {
    first_number: u64,
    bytes: B,
}

impl<B: AsRef<[u8]>> Block<B> {
    /// Each line with its number, and without its line feed.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let (bytes, mut start) = (self.bytes.as_ref(), 0);
        let ends =
            memchr_iter(b'\n', bytes).chain((!bytes.ends_with(b"\n")).then_some(bytes.len()));
        let lines = ends.map(move |end| &bytes[std::mem::replace(&mut start, end + 1)..end]);
        (self.first_number..).zip(lines)
    }

    pub fn to_owned(&self) -> Block<Vec<u8>> {
        Block {
            first_number: self.first_number,
            bytes: self.bytes.as_ref().to_vec(),
        }
    }
}

/// A line without the blanks at its end. Files that were joined each bring their own mark.
pub fn trimmed(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    line.trim_ascii_end()
}

pub struct Blocks<R> {
    source: R,
    /// Up to `given` is the last block, and from there to `filled` is the start of a line.
    buffer: Vec<u8>,
    given: usize,
    filled: usize,
    lines_given: u64,
    /// A terminal can be read again after its end, and would wait.
    has_ended: bool,
}

impl<R: Read> Blocks<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            buffer: Vec::new(),
            given: 0,
            filled: 0,
            lines_given: 0,
            has_ended: false,
        }
    }

    /// It waits only until one line is whole, because the writer may want its answer first.
    pub fn next(&mut self) -> io::Result<Option<Block<&[u8]>>> {
        self.buffer.copy_within(self.given..self.filled, 0);
        self.filled -= self.given;
        self.given = loop {
            // One byte past the limit shows that it was passed.
            let start = self.filled.min(MAX_LINE_BYTES + 1);
            self.filled = start + self.read_at(start)?;
            match memrchr(b'\n', &self.buffer[start..self.filled]) {
                Some(last) => break start + last + 1,
                None if self.has_ended => break self.filled,
                None => {}
            }
        };
        let (first_number, bytes) = (self.lines_given + 1, &self.buffer[..self.given]);
        self.lines_given += memchr_iter(b'\n', bytes).count() as u64;
        Ok((!bytes.is_empty()).then_some(Block {
            first_number,
            bytes,
        }))
    }

    fn read_at(&mut self, start: usize) -> io::Result<usize> {
        let end = start + READ_BYTES;
        self.buffer.resize(self.buffer.len().max(end), 0);
        while !self.has_ended {
            match self.source.read(&mut self.buffer[start..end]) {
                Ok(0) => self.has_ended = true,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => return read,
            }
        }
        Ok(0)
    }
}
