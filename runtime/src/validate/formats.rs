//! The formats that the schemas use and draft-07 defines.

use std::net::{Ipv4Addr, Ipv6Addr};

use email_address::EmailAddress;
use iri_string::spec::UriSpec;
use iri_string::template::UriTemplateStr;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::tables::Format;

impl Format {
    #[inline(never)]
    pub(crate) fn accepts(self, text: &str) -> bool {
        match self {
            Self::Date => is_date(text),
            Self::DateTime => is_date_time(text),
            Self::Email => is_email(text),
            Self::Hostname => is_hostname(text),
            Self::Uri => is_uri(text),
            Self::UriTemplate => is_uri_template(text),
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Date => "a date such as 2027-01-31",
            Self::DateTime => "a date and time with an offset, such as 2027-01-31T09:00:00Z",
            Self::Email => "an email address",
            Self::Hostname => "a host name",
            Self::Uri => "an absolute URI",
            Self::UriTemplate => "a URI template",
        }
    }
}

fn is_date(text: &str) -> bool {
    let mut midnight = *b"YYYY-MM-DDT00:00:00Z";
    text.len() == 10 && {
        midnight[..10].copy_from_slice(text.as_bytes());
        str::from_utf8(&midnight).is_ok_and(is_date_time)
    }
}

/// Most addresses are a host and a path with nothing to escape, which need no parser.
fn is_uri(text: &str) -> bool {
    let is_plain = |byte| matches!(byte, b'-'..=b'9' | b'A'..=b'Z' | b'_' | b'a'..=b'z');
    // Without an early exit, this compiles to vector instructions.
    (text.strip_prefix("https://"))
        .is_some_and(|rest| rest.bytes().fold(true, |all, byte| all & is_plain(byte)))
        || iri_string::validate::iri::<UriSpec>(text).is_ok()
}

/// The library takes any character between the date and the time.
fn is_date_time(text: &str) -> bool {
    matches!(text.as_bytes().get(10), Some(b'T' | b't'))
        && OffsetDateTime::parse(text, &Rfc3339).is_ok()
}

/// RFC 6570 allows an IRI's characters in a literal, and the library does not. A tilde can stand in
/// for them, because it too is allowed only there.
fn is_uri_template(text: &str) -> bool {
    let is_iri_character = |character: char| match u32::from(character) {
        ..0xA0 | 0xFDD0..0xFDF0 | 0xFFF0..0x1_0000 | 0xE_0000..0xE_1000 => false,
        code => code & 0xFFFE != 0xFFFE,
    };
    UriTemplateStr::new(text).is_ok()
        || UriTemplateStr::new(&text.replace(is_iri_character, "~")).is_ok()
}

fn is_email(text: &str) -> bool {
    let Some((local_part, domain)) = text.rsplit_once('@') else {
        return false;
    };
    let is_domain = match domain
        .strip_prefix('[')
        .and_then(|literal| literal.strip_suffix(']'))
    {
        Some(literal) => match literal.strip_prefix("IPv6:") {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => literal.parse::<Ipv4Addr>().is_ok(),
        },
        None => is_hostname(domain),
    };
    is_domain && local_part.is_ascii() && EmailAddress::is_valid_local_part(local_part)
}

/// RFC 1123, with RFC 5891's reservation of labels such as `ab--c`. An `xn--` label is not decoded.
fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && !label.starts_with('-')
            && !label.ends_with('-')
            && (label.get(2..4) != Some("--") || label[..2].eq_ignore_ascii_case("xn"))
    };
    text.len() <= 253 && text.split('.').all(is_label)
}
