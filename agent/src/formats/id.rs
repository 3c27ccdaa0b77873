//! What a legacy id's URL says, and the option id that is derived from it.

use std::fmt::Write;

use adcp::{Json, Model};
use adcp_runtime::__private::formats::LegacyId;
use ring::hmac;
use url::{Host, Url};

use crate::protocol::tree::list;

/// It is `None` unless the id is well formed.
pub(super) fn identify(json: Json) -> Option<LegacyId> {
    LegacyId::new(json, canonical_url)
}

/// A private agent's `display_300x250` need not mean what everyone else's does.
pub(super) fn has_public_owner(id: &LegacyId) -> bool {
    const PRIVATE_ZONES: [&str; 4] = [".localhost", ".local", ".internal", ".home.arpa"];
    let Ok(url) = Url::parse(id.owner()) else {
        return false;
    };
    let is_public = match url.host() {
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            name.contains('.') && !PRIVATE_ZONES.iter().any(|zone| name.ends_with(zone))
        }
        Some(Host::Ipv4(ip)) => {
            !(ip.is_private() || ip.is_loopback() || ip.is_link_local() || ip.is_unspecified())
        }
        // Global unicast is 2000::/3.
        Some(Host::Ipv6(ip)) => ip.segments()[0] >> 13 == 1,
        None => false,
    };
    is_public && url.scheme() == "https"
}

/// The option id that the official SDKs give this format too.
pub(super) fn generated_name(id: &LegacyId) -> String {
    let names = ["agent_url", "id"].map(|name| id.json().get(name).cloned());
    let sizes = ["width", "height", "duration_ms"].map(|name| id.parameter(name));
    let parts = (names.into_iter().chain(sizes)).map(|part| part.unwrap_or(Json::Null));
    // Only 3.2 has a ratio, and without it here two densities would share an id.
    let parts = list(parts.chain(id.parameter("pixel_ratio")));
    let key = hmac::Key::new(hmac::HMAC_SHA256, &[]);
    let tag = hmac::sign(&key, parts.to_json().unwrap_or_default().as_bytes());
    let digest = hex::encode(&tag.as_ref()[..16]);
    format!("{}{digest}", LegacyId::GENERATED_PREFIX)
}

/// The form in which the protocol compares URLs.
fn canonical_url(text: &str) -> String {
    let url = match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => return text.to_owned(),
    };
    let mut canonical = url.origin().ascii_serialization();
    let mut pieces = url.path().split('%');
    canonical.extend(pieces.next());
    for piece in pieces {
        let escape = piece.split_at_checked(2);
        let escape =
            escape.and_then(|(digits, rest)| Some((*hex::decode(digits).ok()?.first()?, rest)));
        // Writing to a string cannot fail.
        let _ = match escape {
            Some((byte, rest)) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                write!(canonical, "{}{rest}", char::from(byte))
            }
            Some((byte, rest)) => write!(canonical, "%{byte:02X}{rest}"),
            None => write!(canonical, "%{piece}"),
        };
    }
    canonical.extend(url.query().map(|query| format!("?{query}")));
    canonical
}
