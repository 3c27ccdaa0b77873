//! The chain of trust from an agent's URL to its keys. Nothing here does I/O.

use adcp::{Json, Model};
use psl::Psl;

use crate::protocol::tree::{Lookup, Object};
use crate::signing::body::is_unambiguous;
use crate::signing::{SignatureErrorKind as Kind, Target};

pub(super) fn url_in(capabilities: &Object) -> Option<Target> {
    Target::new(capabilities.text(&["identity", "brand_json_url"])?)
}

/// Where the brand.json that was fetched from `url` says that `agent` has its keys.
pub(super) fn jwks_uri(
    document: &[u8],
    url: &Target,
    agent: &Target,
    now: i64,
) -> Result<Target, Kind> {
    let brand = (Object::from_json(document).ok())
        .filter(|_| is_unambiguous(document))
        .ok_or(Kind::BrandJsonMalformed)?;
    let domain = registrable(&agent.host);
    let mut operators = brand.items(&["authorized_operators"]).iter();
    if domain != registrable(&url.host) && !operators.any(|it| authorizes(it, domain, now)) {
        return Err(Kind::BrandOriginMismatch);
    }

    let of_brands = (brand.items(&["brands"]).iter()).map(|brand| brand.items(&["agents"]));
    let lists = [brand.items(&["agents"]), brand.items(&["house", "agents"])];
    let default = format!("{}/.well-known/jwks.json", agent.origin());
    let mut found = None;
    // A portfolio may name one agent for each of its brands, if they agree on its keys.
    for list in lists.into_iter().chain(of_brands) {
        let is_agent =
            |entry: &&Json| entry.text(&["url"]).and_then(Target::new).as_ref() == Some(agent);
        let mut entries = list.iter().filter(is_agent);
        let Some(entry) = entries.next() else {
            continue;
        };
        let uri = Target::new(entry.text(&["jwks_uri"]).unwrap_or(&default));
        let uri = uri.ok_or(Kind::JwksUntrusted)?;
        if entries.next().is_some() || found.as_ref().is_some_and(|found| *found != uri) {
            return Err(Kind::BrandJsonAmbiguous);
        }
        found = Some(uri);
    }
    found.ok_or(Kind::AgentNotInBrandJson)
}

/// For requests, and for webhooks. An agent must name the origin of each purpose that it declares.
pub(super) fn check_key_origins(capabilities: &Object, jwks_uri: &Target) -> [Result<(), Kind>; 2] {
    let lists = [
        "supported_for",
        "required_for",
        "protocol_methods_supported_for",
        "protocol_methods_required_for",
    ];
    let has_items = |list| !capabilities.items(&["request_signing", list]).is_empty();
    let purposes = [
        ("request_signing", lists.into_iter().any(has_items)),
        (
            "webhook_signing",
            capabilities.is_true(&["webhook_signing", "supported"]),
        ),
    ];
    purposes.map(|(purpose, is_declared)| {
        match capabilities.text(&["identity", "key_origins", purpose]) {
            None if is_declared => Err(Kind::KeyOriginMissing),
            Some(origin)
                if Target::new(origin).is_none_or(|it| it.origin() != jwks_uri.origin()) =>
            {
                Err(Kind::KeyOriginMismatch)
            }
            _ => Ok(()),
        }
    })
}

fn authorizes(operator: &Json, domain: &str, now: i64) -> bool {
    let holds = |bound, is_within: fn(i64, i64) -> bool| {
        operator.text(&[bound]).is_none_or(|time| {
            (time.parse()).is_ok_and(|time: jiff::Timestamp| is_within(time.as_second(), now))
        })
    };
    (operator.text(&["domain"])).is_some_and(|named| named.eq_ignore_ascii_case(domain))
        && holds("valid_from", |from, now| from <= now)
        && holds("valid_until", |until, now| now < until)
}

/// An address, or a name that is itself a public suffix, stands for itself.
fn registrable(host: &str) -> &str {
    let is_address = host.starts_with('[') || host.parse::<std::net::Ipv4Addr>().is_ok();
    let domain = psl::List.domain(host.as_bytes()).filter(|_| !is_address);
    (domain.and_then(|domain| host.get(host.len() - domain.as_bytes().len()..))).unwrap_or(host)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn find(agent: &str, brand_host: &str, operators: Value) -> Result<String, Kind> {
        let document = json!({"agents": [{"url": agent}], "authorized_operators": operators});
        let url = Target::new(&format!("https://{brand_host}/brand.json")).unwrap();
        let agent = Target::new(agent).unwrap();
        jwks_uri(document.to_string().as_bytes(), &url, &agent, 1_800_000_000).map(|uri| uri.uri())
    }

    #[test]
    fn a_brand_speaks_for_its_own_registrable_domain() {
        let found = find(
            "https://ads.example.co.uk/mcp",
            "www.example.co.uk",
            json!([]),
        );
        assert_eq!(
            found.unwrap(),
            "https://ads.example.co.uk/.well-known/jwks.json"
        );
        for (agent, brand) in [
            ("https://one.co.uk/", "two.co.uk"),
            ("https://one.github.io/", "two.github.io"),
            ("https://192.0.2.1/", "198.51.2.1"),
        ] {
            assert_eq!(
                find(agent, brand, json!([])),
                Err(Kind::BrandOriginMismatch),
                "{agent}"
            );
        }
    }

    #[test]
    fn an_operator_is_authorized_within_its_dates() {
        for (operator, is_authorized) in [
            (json!({"domain": "agency.example"}), true),
            (json!({"domain": "other.example"}), false),
            (
                json!({"domain": "agency.example", "valid_until": "2030-01-01T00:00:00Z"}),
                true,
            ),
            (
                json!({"domain": "agency.example", "valid_until": "2020-01-01T00:00:00Z"}),
                false,
            ),
            (
                json!({"domain": "agency.example", "valid_from": "2030-01-01T00:00:00Z"}),
                false,
            ),
        ] {
            let found = find(
                "https://buy.agency.example/",
                "brand.example",
                json!([operator]),
            );
            assert_eq!(found.is_ok(), is_authorized, "{operator}");
        }
    }
}
