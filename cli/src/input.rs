//! Reads files and standard input: UTF-8, or UTF-16 that starts with a byte-order mark.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use adcp::MAX_MESSAGE_BYTES;

use crate::failure::Failure;

/// The largest message in UTF-16, with its mark.
const MAX_FILE_BYTES: u64 = 2 * MAX_MESSAGE_BYTES as u64 + 2;

pub fn is_standard(path: &Path) -> bool {
    path == "-"
}

pub fn open(path: &Path) -> Result<Box<dyn Read + Send>, Failure> {
    if is_standard(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(
        File::open(path).map_err(|error| Failure::in_file(path, error))?,
    ))
}

pub fn read(path: &Path) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    open(path)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| Failure::in_file(path, error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Failure::in_file(
            path,
            "the message is over the limit of 64 MiB",
        ));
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
