//! A legacy format id.

use std::fmt::Write;

use adcp::{Json, Model, Number};
use ring::hmac;
use url::{Host, Url};

use crate::protocol::payload::{Lookup, Object, list};

/// What the id of an option starts with, when it was made from a legacy id.
pub(super) const GENERATED_PREFIX: &str = "migrated_";
const PARAMETERS: [&str; 4] = ["width", "height", "duration_ms", "pixel_ratio"];

/// An `{agent_url, id}` object with its parameters. Two spellings of one id are equal.
#[derive(Clone, Debug)]
pub(super) struct LegacyId {
    json: Json,
    owner: String,
    key: String,
}

impl LegacyId {
    pub fn of(json: &Json) -> Option<Self> {
        let owner = canonical_url(json.text(&["agent_url"])?);
        let mut parts = vec![owner.as_str().into(), json.text(&["id"])?.into()];
        parts.extend(PARAMETERS.map(|name| parameter(json, name)));
        Some(Self {
            key: Json::Array(parts).to_json().ok()?,
            json: json.clone(),
            owner,
        })
    }

    /// The well-formed ids in a list.
    pub fn all_in(object: &Object, member: &str) -> Vec<Self> {
        object
            .items(&[member])
            .iter()
            .filter_map(Self::of)
            .collect()
    }

    /// The id as it was received.
    pub fn json(&self) -> &Json {
        &self.json
    }

    /// The same for every spelling of this id.
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn name(&self) -> &str {
        self.json.text(&["id"]).unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> Option<Json> {
        Some(parameter(&self.json, name)).filter(|value| *value != Json::Null)
    }

    /// A private agent's `display_300x250` need not mean what everyone else's does.
    pub fn has_public_owner(&self) -> bool {
        const PRIVATE_ZONES: [&str; 4] = [".localhost", ".local", ".internal", ".home.arpa"];
        let Ok(url) = Url::parse(&self.owner) else {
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
    pub fn option_id(&self) -> String {
        let names =
            ["agent_url", "id"].map(|name| self.json.get(name).cloned().unwrap_or(Json::Null));
        let sizes = ["width", "height", "duration_ms"].map(|name| parameter(&self.json, name));
        // Only 3.2 has a ratio, and without it here two densities would share an id.
        let parts = list(
            names
                .into_iter()
                .chain(sizes)
                .chain(self.parameter("pixel_ratio")),
        );
        let key = hmac::Key::new(hmac::HMAC_SHA256, &[]);
        let tag = hmac::sign(&key, parts.to_json().unwrap_or_default().as_bytes());
        format!("{GENERATED_PREFIX}{}", hex::encode(&tag.as_ref()[..16]))
    }
}

impl PartialEq for LegacyId {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// A2A peers write 300 as `300.0`.
fn parameter(id: &Json, name: &str) -> Json {
    match id.get(name) {
        Some(Json::Number(number)) => match (number.to_i64(), Number::from(number.to_f64())) {
            (Some(whole), _) => whole.into(),
            (None, fraction) if fraction.is_finite() => fraction.into(),
            _ => number.clone().into(),
        },
        _ => Json::Null,
    }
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
