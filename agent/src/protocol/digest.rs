//! Digests of JSON that do not depend on how it was written.

use adcp::{Json, Model};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use serde::{Serialize, Serializer, ser};

use super::error::AdcpError;

/// The `terms_digest` of a proposal's `commercial_terms`: `sha256:`, then the SHA-256 of their
/// RFC 8785 form in unpadded base64url.
///
/// The order of members and the spelling of numbers do not count. Numbers are rounded to doubles,
/// so two that differ only after about 16 digits have one digest. A typed model has the digest of
/// the JSON that it was read from, with its unknown members.
///
/// ```
/// use adcp::{Json, Model};
/// use adcp_agent::terms_digest;
///
/// let sent = Json::from_json(r#"{"price": 10.50, "currency": "USD"}"#)?;
/// let relayed = Json::from_json(r#"{"currency":"USD","price":10.5}"#)?;
/// assert_eq!(terms_digest(&sent)?, terms_digest(&relayed)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// `VALIDATION_ERROR`, if the terms cannot be written as JSON or hold a number beyond the range of
/// a double.
pub fn terms_digest(commercial_terms: &impl Model) -> Result<String, AdcpError> {
    canonical_digest(&commercial_terms.cast().map_err(undigestible)?)
}

/// Checks that a proposal's `terms_digest` is the [`terms_digest`] of its `commercial_terms`.
///
/// # Errors
///
/// `VALIDATION_ERROR`, if the digest is another, if either member is missing, or if the terms have
/// no digest. The error's `field` names the member.
pub fn verify_terms_digest(proposal: &impl Model) -> Result<(), AdcpError> {
    let proposal: Json = proposal.cast().map_err(undigestible)?;
    let fault = |field, message| Err(AdcpError::new("VALIDATION_ERROR", message).with_field(field));
    let Some(terms @ Json::Object(_)) = proposal.get("commercial_terms") else {
        return fault("commercial_terms", "the proposal has no commercial_terms");
    };
    let Some(declared) = proposal.get("terms_digest").and_then(Json::as_str) else {
        return fault("terms_digest", "the proposal has no terms_digest");
    };
    if declared != canonical_digest(terms).map_err(|error| error.with_field("commercial_terms"))? {
        return fault(
            "terms_digest",
            "the proposal's terms_digest does not match its commercial_terms",
        );
    }
    Ok(())
}

/// `sha256:`, then the SHA-256 of the value's RFC 8785 form in unpadded base64url.
pub(crate) fn canonical_digest(value: &Json) -> Result<String, AdcpError> {
    let text = serde_json_canonicalizer::to_vec(&Doubles(value)).map_err(undigestible)?;
    Ok(format!(
        "sha256:{}",
        URL_SAFE_NO_PAD.encode(digest(&SHA256, &text))
    ))
}

fn undigestible(cause: impl std::fmt::Display) -> AdcpError {
    AdcpError::new(
        "VALIDATION_ERROR",
        format!("no digest can be computed: {cause}"),
    )
}

/// Serializes each number as the nearest double, whichever features `serde_json` has.
struct Doubles<'a>(&'a Json);

impl Serialize for Doubles<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Json::Null => serializer.serialize_unit(),
            Json::Bool(flag) => serializer.serialize_bool(*flag),
            Json::Number(number) => match number.to_f64() {
                double if double.is_finite() => serializer.serialize_f64(double),
                _ => Err(ser::Error::custom(
                    "a number is beyond the range of a double",
                )),
            },
            Json::String(text) => serializer.serialize_str(text),
            Json::Array(items) => serializer.collect_seq(items.iter().map(Doubles)),
            Json::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, Doubles(value))))
            }
        }
    }
}
