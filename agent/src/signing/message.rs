//! What a signature is over.

use std::fmt;

use http::{HeaderMap, Method};

pub(super) const SIGNATURE: &str = "signature";
pub(super) const SIGNATURE_INPUT: &str = "signature-input";
pub(super) const CONTENT_DIGEST: &str = "content-digest";
pub(super) const CONTENT_TYPE: &str = "content-type";

/// An HTTP request, as it is sent or as it arrived.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub(crate) method: &'a Method,
    pub(crate) url: &'a str,
    pub(crate) headers: &'a HeaderMap,
    pub(crate) body: &'a [u8],
}

impl<'a> Message<'a> {
    /// `url` is absolute. A receiver makes it of its own public origin and the request's path and
    /// query, and never of a header.
    pub fn new(method: &'a Method, url: &'a str, headers: &'a HeaderMap, body: &'a [u8]) -> Self {
        Self {
            method,
            url,
            headers,
            body,
        }
    }

    /// Whether it has either header of an RFC 9421 signature.
    pub fn is_signed(&self) -> bool {
        self.headers.contains_key(SIGNATURE) || self.headers.contains_key(SIGNATURE_INPUT)
    }

    /// A header's lines as one value, unless it is absent or is not ASCII.
    pub(super) fn field(&self, name: &str) -> Option<String> {
        let lines = self.headers.get_all(name).iter();
        let lines: Option<Vec<_>> = lines.map(|line| Some(line.to_str().ok()?.trim())).collect();
        Some(lines.filter(|lines| !lines.is_empty())?.join(", "))
    }
}

/// It leaves out the URL, the headers and the body, which may hold credentials.
impl fmt::Debug for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("method", self.method)
            .finish_non_exhaustive()
    }
}
