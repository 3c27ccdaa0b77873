//! Private keys, and signing with them.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use http::{HeaderMap, HeaderValue};
use ring::digest::{SHA256, digest};
use ring::rand::{SystemRandom, generate};
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING as P256, EcdsaKeyPair, Ed25519KeyPair, KeyPair,
};
use serde_json::Value;

use super::base::{ALWAYS_COVERED, signature_base};
use super::error::{SignatureError, SignatureErrorKind as Kind};
use super::jwks::unmarked;
use super::jwks::{public_key, scalar};
use super::message::{CONTENT_DIGEST, CONTENT_TYPE, Message, SIGNATURE, SIGNATURE_INPUT};
use super::profile::{DigestCoverage, Profile};
use super::signature::{LABEL, MAX_LIFETIME, seconds};
use super::target::Target;
use crate::protocol::error::ConfigError;

const SETTING: &str = "signing key";

/// An algorithm that AdCP allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// `ed25519`, which a JWK calls `EdDSA`.
    Ed25519,
    /// `ecdsa-p256-sha256`, which a JWK calls `ES256`.
    EcdsaP256,
}

/// A private key with its id, which signs requests and webhooks. Clones share it.
#[derive(Clone)]
pub struct SigningKey {
    id: Arc<str>,
    pair: Arc<Pair>,
}

enum Pair {
    Ed25519(Ed25519KeyPair),
    EcdsaP256(EcdsaKeyPair),
}

impl Algorithm {
    pub(super) const ALL: [Self; 2] = [Self::Ed25519, Self::EcdsaP256];

    /// A new private key as PKCS#8 DER, to keep and to give to [`SigningKey::from_pkcs8`].
    ///
    /// # Errors
    ///
    /// The system gives no random numbers.
    pub fn generate_pkcs8(self) -> Result<Vec<u8>, ConfigError> {
        let document = match self {
            Self::Ed25519 => Ed25519KeyPair::generate_pkcs8(&SystemRandom::new()),
            Self::EcdsaP256 => EcdsaKeyPair::generate_pkcs8(&P256, &SystemRandom::new()),
        };
        (document.map(|document| document.as_ref().to_vec()))
            .map_err(|_| ConfigError::new(SETTING, "the system gives no random numbers"))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ed25519 => "ed25519",
            Self::EcdsaP256 => "ecdsa-p256-sha256",
        }
    }

    /// A JWK's `kty`, `crv` and `alg`.
    pub(super) fn jwk_names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Ed25519 => ("OKP", "Ed25519", "EdDSA"),
            Self::EcdsaP256 => ("EC", "P-256", "ES256"),
        }
    }
}

impl SigningKey {
    /// A new key, which ends with the process. To keep one, use [`Algorithm::generate_pkcs8`].
    ///
    /// # Errors
    ///
    /// The id is not printable ASCII, or the system gives no random numbers.
    pub fn generate(algorithm: Algorithm, id: &str) -> Result<Self, ConfigError> {
        Self::from_pkcs8(id, algorithm.generate_pkcs8()?)
    }

    /// Reads an unencrypted PKCS#8 key, as DER or as PEM, such as `openssl genpkey` writes.
    ///
    /// # Errors
    ///
    /// It is no Ed25519 or P-256 key, or the id is not printable ASCII.
    pub fn from_pkcs8(id: &str, document: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        let document = unmarked(SETTING, document.as_ref())?;
        let decoded = from_pem(document);
        let der = decoded.as_deref().unwrap_or(document);
        let pair = (Ed25519KeyPair::from_pkcs8_maybe_unchecked(der).map(Pair::Ed25519))
            .or_else(|_| {
                EcdsaKeyPair::from_pkcs8(&P256, der, &SystemRandom::new()).map(Pair::EcdsaP256)
            })
            .map_err(|_| ConfigError::new(SETTING, "it is no Ed25519 or P-256 key in PKCS#8"))?;
        Self::new(id, pair)
    }

    /// Reads a private JWK, whose `kid` is the key's id.
    ///
    /// # Errors
    ///
    /// It is no Ed25519 or P-256 key, it lacks `kid` or `d`, or its halves do not match.
    pub fn from_jwk(json: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        let json = unmarked(SETTING, json.as_ref())?;
        // The parser's own complaint may quote the key.
        let jwk: Value = serde_json::from_slice(json).unwrap_or_default();
        let pair = Algorithm::ALL.into_iter().find_map(|algorithm| {
            let (private, public) = (scalar(&jwk, "d")?, public_key(algorithm, &jwk)?);
            match algorithm {
                Algorithm::Ed25519 => {
                    Ed25519KeyPair::from_seed_and_public_key(&private, &public).map(Pair::Ed25519)
                }
                Algorithm::EcdsaP256 => EcdsaKeyPair::from_private_key_and_public_key(
                    &P256,
                    &private,
                    &public,
                    &SystemRandom::new(),
                )
                .map(Pair::EcdsaP256),
            }
            .ok()
        });
        let cause = "it is no Ed25519 or P-256 JWK whose `d` matches its public part";
        let pair = pair.ok_or_else(|| ConfigError::new(SETTING, cause))?;
        Self::new(jwk["kid"].as_str().unwrap_or_default(), pair)
    }

    /// The `keyid` of its signatures, and the `kid` of its JWK.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The key's algorithm.
    pub fn algorithm(&self) -> Algorithm {
        match *self.pair {
            Pair::Ed25519(_) => Algorithm::Ed25519,
            Pair::EcdsaP256(_) => Algorithm::EcdsaP256,
        }
    }

    /// The headers to add to a message: `Signature-Input`, `Signature` and, if the profile binds the
    /// body, `Content-Digest`. They hold for five minutes and one delivery, so sign each attempt.
    ///
    /// # Errors
    ///
    /// The URL has no canonical form, or there is a body and no `Content-Type`.
    pub fn sign(
        &self,
        profile: Profile,
        message: Message,
        now: SystemTime,
    ) -> Result<HeaderMap, SignatureError> {
        (self.headers(profile, message, seconds(now)))
            .map_err(|kind| SignatureError::new(profile, kind))
    }

    fn headers(&self, profile: Profile, message: Message, created: i64) -> Result<HeaderMap, Kind> {
        let value = |text: String| HeaderValue::try_from(text).map_err(|_| Kind::HeaderMalformed);
        let target = Target::new(message.url).ok_or(Kind::TargetUriMalformed)?;
        let (mut components, mut headers) = (ALWAYS_COVERED.to_vec(), HeaderMap::new());
        if profile.has_content(message.body) {
            let media_type = message.field(CONTENT_TYPE);
            components.push(CONTENT_TYPE);
            headers.insert(
                CONTENT_TYPE,
                value(media_type.ok_or(Kind::ComponentsIncomplete)?)?,
            );
            if profile.coverage() != DigestCoverage::Forbidden {
                let sum = profile.encode(digest(&SHA256, message.body).as_ref());
                components.push(CONTENT_DIGEST);
                headers.insert(CONTENT_DIGEST, value(format!("sha-256=:{sum}:"))?);
            }
        }

        let random = SystemRandom::new();
        let nonce: [u8; 16] = generate(&random).map_err(|_| Kind::Unavailable)?.expose();
        let parameters = format!(
            r#"("{}");created={created};expires={};nonce="{}";keyid="{}";alg="{}";tag="{}""#,
            components.join("\" \""),
            created.saturating_add(MAX_LIFETIME),
            URL_SAFE_NO_PAD.encode(nonce),
            self.id.replace('\\', r"\\").replace('"', r#"\""#),
            self.algorithm().name(),
            profile.tag(),
        );
        let covered = Message {
            headers: &headers,
            ..message
        };
        let base = signature_base(covered, &target, components, &parameters)
            .ok_or(Kind::ComponentsIncomplete)?;
        let signature = match &*self.pair {
            Pair::Ed25519(pair) => pair.sign(base.as_bytes()),
            Pair::EcdsaP256(pair) => {
                (pair.sign(&random, base.as_bytes())).map_err(|_| Kind::Unavailable)?
            }
        };
        let signature = profile.encode(signature.as_ref());
        headers.remove(CONTENT_TYPE);
        headers.insert(SIGNATURE_INPUT, value(format!("{LABEL}={parameters}"))?);
        headers.insert(SIGNATURE, value(format!("{LABEL}=:{signature}:"))?);
        Ok(headers)
    }

    pub(super) fn public_key(&self) -> &[u8] {
        match &*self.pair {
            Pair::Ed25519(pair) => pair.public_key().as_ref(),
            Pair::EcdsaP256(pair) => pair.public_key().as_ref(),
        }
    }

    fn new(id: &str, pair: Pair) -> Result<Self, ConfigError> {
        if !(1..=256).contains(&id.len()) || !id.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            let cause = "its id must have 1 to 256 printable ASCII characters";
            return Err(ConfigError::new(SETTING, cause));
        }
        Ok(Self {
            id: id.into(),
            pair: Arc::new(pair),
        })
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey")
            .field("id", &self.id)
            .field("algorithm", &self.algorithm())
            .finish_non_exhaustive()
    }
}

fn from_pem(document: &[u8]) -> Option<Vec<u8>> {
    let (_, rest) = (str::from_utf8(document).ok()?).split_once("-----BEGIN PRIVATE KEY-----")?;
    let (lines, _) = rest.split_once("-----END PRIVATE KEY-----")?;
    STANDARD
        .decode(String::from_iter(lines.split_whitespace()))
        .ok()
}
