//! Reads files and standard input: UTF-8, or UTF-16 that starts with a byte-order mark.

pub mod causes;
mod layout;
pub mod overlap;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use adcp::MAX_MESSAGE_BYTES;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use self::layout::is_log;
use crate::failure::Failure;
use crate::lines::Blocks;

/// The largest message in UTF-16, with its mark.
const MAX_FILE_BYTES: u64 = 2 * MAX_MESSAGE_BYTES as u64 + 2;

pub const TOO_LONG: &str = "the message is over the limit of 64 MiB";

pub type Source = Box<dyn Read + Send>;

pub enum Input {
    /// One JSON value, or an event stream.
    Document(String),
    /// JSON Lines, of any length.
    Log(Blocks<Source>),
}

pub fn is_standard(path: &Path) -> bool {
    path == "-"
}

fn open(path: &Path) -> Result<Source, Failure> {
    let unreadable = |error| Failure::in_file(path, error);
    let mut source = BufReader::new(match is_standard(path) {
        true => Box::new(io::stdin()) as Source,
        false => Box::new(File::open(path).map_err(unreadable)?),
    });
    match source.fill_buf().map_err(unreadable)? {
        // A terminal can be read again after its end, and would wait.
        [] => Ok(Box::new(io::empty())),
        start => match causes::of_binary(start) {
            Some(cause) => Err(Failure::in_file(path, cause)),
            None => Ok(Box::new(source)),
        },
    }
}

pub fn read(path: &Path) -> Result<String, Failure> {
    finish(path, Vec::new(), open(path)?)
}

pub fn read_lines(path: &Path) -> Result<Blocks<Source>, Failure> {
    open(path).map(in_blocks)
}

/// Reads only as far as it takes to tell a log from a document.
pub fn read_either(path: &Path) -> Result<Input, Failure> {
    let mut source = open(path)?;
    let head = layout::read_head(&mut source, MAX_FILE_BYTES)
        .map_err(|error| Failure::in_file(path, error))?;
    if head.has_ended {
        source = Box::new(io::empty());
    }
    if head.is_log {
        return Ok(Input::Log(in_blocks(Box::new(
            io::Cursor::new(head.bytes).chain(source),
        ))));
    }
    finish(path, head.bytes, source).map(Input::Document)
}

fn in_blocks(source: Source) -> Blocks<Source> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    Blocks::new(Box::new(
        decoder.utf8_passthru(true).strip_bom(true).build(source),
    ))
}

fn finish(path: &Path, mut bytes: Vec<u8>, rest: Source) -> Result<String, Failure> {
    rest.take((MAX_FILE_BYTES + 1).saturating_sub(bytes.len() as u64))
        .read_to_end(&mut bytes)
        .map_err(|error| Failure::in_file(path, error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Failure::in_file(path, TOO_LONG));
    }
    // Most text is plain UTF-8, and need not be copied.
    if encoding_rs::Encoding::for_bom(&bytes).is_none() {
        match String::from_utf8(bytes) {
            Ok(text) => return Ok(text),
            Err(error) => bytes = error.into_bytes(),
        }
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, encoding, true) => {
            let readable = text
                .split(char::REPLACEMENT_CHARACTER)
                .next()
                .unwrap_or_default();
            let line = 1 + readable.matches('\n').count();
            Err(Failure::in_file(
                path,
                format!(
                    "the text is not valid {} at line {line}; save it as UTF-8",
                    encoding.name()
                ),
            ))
        }
    }
}
