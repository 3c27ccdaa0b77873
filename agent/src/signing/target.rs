//! The canonical form of a URL, on which a signer and a verifier must agree to the byte.

use std::fmt;

use iri_string::types::IriStr;

/// An HTTP or HTTPS URL in the form that is signed.
#[derive(Clone, PartialEq, Eq)]
pub struct Target {
    pub(crate) scheme: &'static str,
    pub(crate) host: String,
    authority: String,
    pub(crate) path: String,
    /// With its `?`, or empty.
    pub(crate) query: String,
}

impl Target {
    /// The canonical form of `url`, if it has one. A host in Unicode becomes its A-labels.
    pub fn new(url: &str) -> Option<Self> {
        let (origin, rest) = split(url)?;
        let (scheme, host, authority) = canonical_origin(origin)?;
        let rest = rest.split('#').next()?;
        if !rest.bytes().all(|byte| byte.is_ascii_graphic()) {
            return None;
        }
        let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        Some(Self {
            scheme,
            host,
            authority,
            path: normalize_escapes(&remove_dot_segments(path))?,
            query: query.to_owned(),
        })
    }

    /// The value of `@target-uri`.
    pub fn uri(&self) -> String {
        format!("{}{}{}", self.origin(), self.path, self.query)
    }

    /// The value of `@authority`.
    pub fn authority(&self) -> &str {
        &self.authority
    }

    pub(crate) fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }

    /// Libraries map Unicode hosts differently, so a receiver maps none.
    pub(super) fn received(url: &str) -> Option<Self> {
        Self::new(url).filter(|_| split(url).is_some_and(|(origin, _)| origin.is_ascii()))
    }

    /// Whether a `Host` header names this authority.
    pub(super) fn is_at(&self, host: &str) -> bool {
        !host.contains(['@', '/', '?', '#'])
            && Self::received(&format!("{}://{host}", self.scheme))
                .is_some_and(|named| named.authority == self.authority)
    }
}

/// It leaves out the path and the query, which may hold credentials.
impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target")
            .field("origin", &self.origin())
            .finish_non_exhaustive()
    }
}

/// Only the origin is held to RFC 3987, since clients leave `|` and `[` unescaped in the rest.
fn split(url: &str) -> Option<(&str, &str)> {
    let (_, after) = url.split_once("://")?;
    let rest = after.find(['/', '?', '#']).map_or(0, |at| after.len() - at);
    Some(url.split_at(url.len() - rest))
}

/// The scheme, the host and the authority.
fn canonical_origin(origin: &str) -> Option<(&'static str, String, String)> {
    let origin = IriStr::new(origin).ok()?;
    let (scheme, default_port) = [("https", 443), ("http", 80)]
        .into_iter()
        .find(|(scheme, _)| origin.scheme_str().eq_ignore_ascii_case(scheme))?;
    let parts = origin.authority_components()?;
    let host = canonical_host(parts.host())?;
    let port = parts.port().filter(|port| !port.is_empty());
    let authority = match port.map(str::parse::<u16>).transpose().ok()? {
        Some(port) if port != default_port => format!("{host}:{port}"),
        _ => host.clone(),
    };
    Some((scheme, host, authority))
}

fn canonical_host(host: &str) -> Option<String> {
    if host.contains('%') {
        return None;
    }
    let host = if host.is_ascii() {
        host.to_ascii_lowercase()
    } else {
        url::Host::parse(host).ok()?.to_string()
    };
    let host = host.strip_suffix('.').unwrap_or(&host);
    (!host.split('.').any(str::is_empty)).then(|| host.to_owned())
}

fn remove_dot_segments(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => _ = kept.pop(),
            _ => kept.push(segment),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        kept.push("");
    }
    format!("/{}", kept.join("/"))
}

fn normalize_escapes(path: &str) -> Option<String> {
    let mut pieces = path.split('%');
    let mut normal = pieces.next()?.to_owned();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        let mut byte = [0];
        hex::decode_to_slice(digits, &mut byte).ok()?;
        if byte[0].is_ascii_alphanumeric() || b"-._~".contains(&byte[0]) {
            normal.push(byte[0].into());
        } else {
            normal.push('%');
            normal.push_str(&digits.to_ascii_uppercase());
        }
        normal.push_str(rest);
    }
    Some(normal)
}
