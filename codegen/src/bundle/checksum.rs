//! Reads a `.sha256`, as any of the common tools writes one.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::base::{Error, Result};

const HEX_DIGITS: usize = 64;

/// The digest in the file at `place`, in lower case. A name beside it proves nothing, and serves
/// only to choose among several digests.
pub(crate) fn parse(place: &Path, bytes: &[u8]) -> Result<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let lines = text.split(['\r', '\n']).map(str::trim);
    let lines = lines.filter(|line| !line.starts_with('#') && !names_another_algorithm(line));
    let found = Vec::from_iter(lines.filter_map(|line| Some((line, digest_in(line)?))));

    let tarball = place.file_stem().unwrap_or_default().to_string_lossy();
    let is_own = |line: &str| {
        let mut words = line.split([' ', '\t', '*', '/', '\\', '(', ')', ':']);
        words.any(|word| word == tarball)
    };
    let own = found.iter().find(|(line, _)| is_own(line));
    match own.or(found.first()) {
        Some((_, digest)) => Ok(digest.clone()),
        None => Err(Error::new(
            place.display(),
            "expected 64 hex digits, as `sha256sum` prints them, and it holds no SHA-256; \
             use the published .sha256",
        )),
    }
}

/// `SHA3-256 (file) = ...` has as many digits as ours. The digest may also come before such a name.
fn names_another_algorithm(line: &str) -> bool {
    line.split_once('(').is_some_and(|(tag, rest)| {
        let tag = tag.trim_end().trim_start_matches('\\').to_ascii_uppercase();
        rest.contains('=')
            && !tag.contains(char::is_whitespace)
            && !is_hex(&tag)
            && !["", "SHA256", "SHA-256", "SHA2-256"].contains(&tag.as_str())
    })
}

fn digest_in(line: &str) -> Option<String> {
    let mut words = line.split(|it: char| it.is_whitespace() || it == '=' || it == ':');
    // `sha256sum` puts a backslash before the line of an odd name.
    let plain = words
        .find_map(|word| Some(word.strip_prefix('\\').unwrap_or(word)).filter(|it| is_hex(it)));
    // Older `certutil` puts spaces between the bytes.
    let spaced = || Some(line.replace(' ', "")).filter(|digits| is_hex(digits));
    let digits = plain
        .map(str::to_owned)
        .or_else(spaced)
        .or_else(|| from_base64(line))?;
    Some(digits.to_ascii_lowercase())
}

/// `cksum --base64`, and Subresource Integrity.
fn from_base64(line: &str) -> Option<String> {
    let words = line
        .split_whitespace()
        .map(|word| word.strip_prefix("sha256-").unwrap_or(word));
    let mut decoded = words.filter_map(|word| BASE64_STANDARD.decode(word).ok());
    let bytes = decoded.find(|bytes| bytes.len() == HEX_DIGITS / 2)?;
    Some(super::tarball::hex(&bytes))
}

fn is_hex(word: &str) -> bool {
    word.len() == HEX_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}
