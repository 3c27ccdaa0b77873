//! Public keys, as a signer publishes them.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{ECDSA_P256_SHA256_FIXED, ED25519, UnparsedPublicKey};
use serde_json::{Value, json};

use super::body::is_unambiguous;
use super::key::{Algorithm, SigningKey};
use super::profile::Profile;
use crate::protocol::error::ConfigError;

/// The members of a JWK that are kept. A private `d` is not among them.
const PUBLIC_MEMBERS: [&str; 12] = [
    "kid",
    "kty",
    "crv",
    "alg",
    "use",
    "key_ops",
    "adcp_use",
    "x",
    "y",
    "n",
    "e",
    "revoked_at",
];

/// A set of public keys (RFC 7517). Clones share them.
#[derive(Clone, Default)]
pub struct Jwks(Arc<HashMap<String, Jwk>>);

/// One public key, which may be unfit for any use.
#[derive(Clone)]
pub(crate) struct Jwk(Arc<Value>);

impl Jwks {
    /// The public halves of these keys. Of two with one id, the last counts.
    pub fn of<'a>(keys: impl IntoIterator<Item = &'a SigningKey>) -> Self {
        let public = |key: &SigningKey| (key.id().to_owned(), Jwk::of(key));
        Self(Arc::new(keys.into_iter().map(public).collect()))
    }

    /// Reads `{"keys": […]}`. A key with no `kid` is passed over, and a private part is dropped.
    ///
    /// # Errors
    ///
    /// It is not such a document, or two of its keys have one `kid`.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        let invalid = |cause| ConfigError::new("jwks", cause);
        let json = unmarked("jwks", json.as_ref())?;
        let document = (serde_json::from_slice::<Value>(json).ok())
            .filter(|_| is_unambiguous(json))
            .ok_or_else(|| invalid("it is not JSON, or has a member twice"))?;
        let listed = document["keys"].as_array();
        let mut keys = HashMap::new();
        for key in listed.ok_or_else(|| invalid("it has no list of `keys`"))? {
            let Some(id) = key["kid"].as_str() else {
                continue;
            };
            let members = PUBLIC_MEMBERS.into_iter();
            let public = members.filter_map(|name| Some((name, key.get(name)?.clone())));
            if (keys.insert(id.to_owned(), Jwk(Arc::new(public.collect())))).is_some() {
                return Err(invalid("two keys have one `kid`"));
            }
        }
        Ok(Self(Arc::new(keys)))
    }

    /// The document to serve at a `jwks_uri`, in the order of the keys' ids.
    pub fn to_json(&self) -> String {
        let keys = self.ids().into_iter().filter_map(|id| self.get(id));
        json!({"keys": Vec::from_iter(keys.map(|key| &*key.0))}).to_string()
    }

    pub(crate) fn get(&self, id: &str) -> Option<&Jwk> {
        self.0.get(id)
    }

    fn ids(&self) -> Vec<&str> {
        let mut ids = Vec::from_iter(self.0.keys().map(String::as_str));
        ids.sort_unstable();
        ids
    }
}

impl fmt::Debug for Jwks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Jwks").field(&self.ids()).finish()
    }
}

impl Jwk {
    fn of(key: &SigningKey) -> Self {
        let (kty, crv, alg) = key.algorithm().jwk_names();
        let mut jwk = json!({
            "kid": key.id(), "kty": kty, "crv": crv, "alg": alg,
            "use": "sig", "key_ops": ["verify"], "adcp_use": "request-signing",
        });
        // A P-256 point starts with a byte that gives its form.
        let coordinates = key.public_key().rchunks_exact(32).rev();
        for (name, coordinate) in ["x", "y"].into_iter().zip(coordinates) {
            jwk[name] = URL_SAFE_NO_PAD.encode(coordinate).into();
        }
        Self(Arc::new(jwk))
    }

    /// The key's bytes, if it is published for this profile and algorithm.
    pub(super) fn bytes_for(&self, profile: Profile, algorithm: Algorithm) -> Option<Vec<u8>> {
        let jwk = &*self.0;
        let has_purpose = jwk["adcp_use"] == "request-signing"
            || (profile == Profile::Webhook && jwk["adcp_use"] == "webhook-signing");
        let is_fit = has_purpose
            && jwk["use"] == "sig"
            && jwk["key_ops"]
                .as_array()?
                .iter()
                .any(|name| name == "verify")
            && jwk["alg"] == algorithm.jwk_names().2;
        public_key(algorithm, jwk).filter(|_| is_fit)
    }

    /// Whether it has a `revoked_at` that has come, or that cannot be read.
    pub fn is_revoked(&self, now: i64) -> bool {
        let time = &self.0["revoked_at"];
        let parsed = time.as_str().and_then(|time| time.parse().ok());
        !time.is_null() && parsed.is_none_or(|time: jiff::Timestamp| time.as_second() <= now)
    }
}

/// A JWK's public part as `ring` takes it, if it is on the algorithm's curve.
pub(super) fn public_key(algorithm: Algorithm, jwk: &Value) -> Option<Vec<u8>> {
    let (kty, crv, _) = algorithm.jwk_names();
    if jwk["kty"] != kty || jwk["crv"] != crv {
        return None;
    }
    Some(match algorithm {
        Algorithm::Ed25519 => scalar(jwk, "x")?,
        Algorithm::EcdsaP256 => [vec![4], scalar(jwk, "x")?, scalar(jwk, "y")?].concat(),
    })
}

pub(super) fn scalar(jwk: &Value, name: &str) -> Option<Vec<u8>> {
    let text = jwk[name].as_str()?.trim_end_matches('=');
    (URL_SAFE_NO_PAD.decode(text).ok()).filter(|bytes| bytes.len() == 32)
}

pub(super) fn verifies(algorithm: Algorithm, key: &[u8], text: &str, signature: &[u8]) -> bool {
    let key = match algorithm {
        Algorithm::Ed25519 => UnparsedPublicKey::new(&ED25519, key),
        Algorithm::EcdsaP256 => UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, key),
    };
    key.verify(text.as_bytes(), signature).is_ok()
}

/// A file of keys, without the byte-order mark that an editor may have given it.
pub(super) fn unmarked<'a>(setting: &str, file: &'a [u8]) -> Result<&'a [u8], ConfigError> {
    match file {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            Err(ConfigError::new(setting, "it is UTF-16; save it as UTF-8"))
        }
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => Ok(rest),
    }
}
