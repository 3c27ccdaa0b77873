//! The checks on a received signature that need no state, in the protocol's order.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use http::header::HOST;
use ring::digest::{SHA256, digest};
use sfv::BareItem;

use super::base::{ALWAYS_COVERED, is_supported, signature_base};
use super::body::is_unambiguous;
use super::error::{SignatureError, SignatureErrorKind as Kind};
use super::fields::{self, Entry};
use super::jwks::{Jwk, Jwks, verifies};
use super::key::Algorithm;
use super::legacy;
use super::message::{CONTENT_DIGEST, CONTENT_TYPE, Message, SIGNATURE, SIGNATURE_INPUT};
use super::profile::{DigestCoverage, Profile};
use super::target::Target;

pub(super) const LABEL: &str = "sig1";
/// In seconds.
pub(super) const MAX_LIFETIME: i64 = 300;
/// By how many seconds two clocks may differ.
pub(crate) const SKEW: i64 = 60;
/// Sixteen bytes in base64url.
const MIN_NONCE_CHARACTERS: usize = 22;

/// A message's signature, which is well formed, current and covers enough, and is not yet verified.
pub struct Signature<'a> {
    profile: Profile,
    message: Message<'a>,
    components: Vec<String>,
    /// The value of `@signature-params`.
    parameters: String,
    bytes: Vec<u8>,
    /// Only if it is covered.
    digest: Option<Vec<u8>>,
    algorithm: Algorithm,
    key_id: String,
    pub(crate) nonce: String,
    pub(crate) expires: i64,
}

impl<'a> Signature<'a> {
    /// Reads the signature labelled `sig1`, and checks all that needs no key.
    ///
    /// # Errors
    ///
    /// There is none, or its headers, parameters, window or components are not the profile's.
    pub fn parse(
        profile: Profile,
        message: Message<'a>,
        now: SystemTime,
    ) -> Result<Self, SignatureError> {
        Self::read(profile, message, seconds(now))
            .map_err(|kind| SignatureError::new(profile, kind))
    }

    /// The id of the key that is said to have made it.
    pub fn key_id(&self) -> &str {
        &self.key_id
    }

    /// Checks the key, the signature and the body. It does not notice a replay or a revoked key, as
    /// a [`Verifier`](crate::verifier::Verifier) does.
    ///
    /// # Errors
    ///
    /// The key is unknown or unfit, the message was altered, or its JSON has a member twice.
    pub fn verify(&self, keys: &Jwks) -> Result<(), SignatureError> {
        (keys.get(&self.key_id).ok_or(Kind::KeyUnknown))
            .and_then(|key| self.check_purpose(key))
            .and_then(|key| self.check_message(&key))
            .and_then(|()| self.check_body())
            .map_err(|kind| SignatureError::new(self.profile, kind))
    }

    /// Gives the key's bytes.
    pub(crate) fn check_purpose(&self, key: &Jwk) -> Result<Vec<u8>, Kind> {
        (key.bytes_for(self.profile, self.algorithm)).ok_or(Kind::KeyPurposeInvalid)
    }

    pub(crate) fn check_message(&self, key: &[u8]) -> Result<(), Kind> {
        let message = self.message;
        let target = Target::received(message.url).ok_or(Kind::TargetUriMalformed)?;
        let mut hosts = message.headers.get_all(HOST).iter();
        if !hosts.all(|host| host.to_str().is_ok_and(|host| target.is_at(host))) {
            return Err(Kind::TargetUriMalformed);
        }
        let components = self.components.iter().map(String::as_str);
        signature_base(message, &target, components, &self.parameters)
            .filter(|base| verifies(self.algorithm, key, base, &self.bytes))
            .ok_or(Kind::Invalid)?;
        match &self.digest {
            Some(sum) if sum != digest(&SHA256, message.body).as_ref() => Err(Kind::DigestMismatch),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_body(&self) -> Result<(), Kind> {
        let body = self.message.body;
        (body.is_empty() || is_unambiguous(body))
            .then_some(())
            .ok_or(Kind::BodyMalformed)
    }

    pub(crate) fn read(profile: Profile, message: Message<'a>, now: i64) -> Result<Self, Kind> {
        if !message.is_signed() {
            let is_other_mode = profile == Profile::Webhook && legacy::is_used(message);
            return Err(if is_other_mode {
                Kind::ModeMismatch
            } else {
                Kind::Required
            });
        }
        let headers = Headers::read(profile, message).ok_or(Kind::HeaderMalformed)?;
        let parameters = &headers.input.parameters;
        let integer = |name| Some(i64::from(parameters.get(name)?.as_integer()?));
        let string = |name| Some(parameters.get(name)?.as_string()?.as_str());
        let (Some(created), Some(expires), Some(nonce), Some(key_id), Some(alg), Some(tag)) = (
            integer("created"),
            integer("expires"),
            string("nonce"),
            string("keyid"),
            string("alg"),
            string("tag"),
        ) else {
            return Err(Kind::ParamsIncomplete);
        };
        if tag != profile.tag() {
            return Err(Kind::TagInvalid);
        }
        let algorithm = Algorithm::ALL.into_iter().find(|known| known.name() == alg);
        let algorithm = algorithm.ok_or(Kind::AlgNotAllowed)?;
        // A structured field's integers have at most 15 digits, so nothing here overflows.
        if !(1..=MAX_LIFETIME).contains(&(expires - created))
            || !(created - SKEW..=expires + SKEW).contains(&now)
        {
            return Err(Kind::WindowInvalid);
        }
        headers.check_components(profile, message.body)?;
        Ok(Self {
            profile,
            message,
            parameters: headers.input.serialize(),
            key_id: key_id.to_owned(),
            nonce: nonce.to_owned(),
            components: headers.components,
            bytes: headers.signature,
            digest: headers.digest,
            algorithm,
            expires,
        })
    }
}

impl fmt::Debug for Signature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signature")
            .field("profile", &self.profile)
            .field("key_id", &self.key_id)
            .finish_non_exhaustive()
    }
}

/// Headers that have the right syntax, whatever they say.
struct Headers {
    input: Entry,
    components: Vec<String>,
    signature: Vec<u8>,
    digest: Option<Vec<u8>>,
}

impl Headers {
    fn read(profile: Profile, message: Message) -> Option<Self> {
        let input = fields::entry(&message.field(SIGNATURE_INPUT)?, LABEL)?;
        let signature = fields::bytes(profile, &message.field(SIGNATURE)?, LABEL)?;
        let names = input
            .items
            .iter()
            .map(|(name, _)| Some(name.as_string()?.as_str().to_owned()));
        let components: Vec<String> = names.collect::<Option<_>>()?;
        let digest = if components.iter().any(|name| name == CONTENT_DIGEST) {
            Some(fields::bytes(
                profile,
                &message.field(CONTENT_DIGEST)?,
                "sha-256",
            )?)
        } else {
            None
        };
        let has =
            |name, is_fit: fn(&BareItem) -> bool| input.parameters.get(name).is_none_or(is_fit);
        let is_well_formed = input.is_list
            && fields::are_distinct(components.iter().map(String::as_str))
            && !components
                .iter()
                .any(|name| name.contains(char::is_uppercase))
            && ["created", "expires"]
                .into_iter()
                .all(|name| has(name, |value| value.as_integer().is_some()))
            && ["keyid", "alg", "tag"]
                .into_iter()
                .all(|name| has(name, |value| value.as_string().is_some()))
            && has("nonce", is_nonce)
            && (message.field(CONTENT_TYPE))
                .is_none_or(|field| fields::split_list(&field).len() == 1);
        is_well_formed.then_some(Self {
            input,
            components,
            signature,
            digest,
        })
    }

    fn check_components(&self, profile: Profile, body: &[u8]) -> Result<(), Kind> {
        let covers = |name: &str| self.components.iter().any(|own| own == name);
        let covers_content = covers(CONTENT_TYPE)
            && (covers(CONTENT_DIGEST) || profile.coverage() != DigestCoverage::Required);
        if !ALWAYS_COVERED.into_iter().all(covers) || (profile.has_content(body) && !covers_content)
        {
            return Err(Kind::ComponentsIncomplete);
        }
        if (covers(CONTENT_DIGEST) && profile.coverage() == DigestCoverage::Forbidden)
            || !self.components.iter().all(|name| is_supported(name))
            || !self
                .input
                .items
                .iter()
                .all(|(_, parameters)| parameters.is_empty())
        {
            return Err(Kind::ComponentsUnexpected);
        }
        Ok(())
    }
}

fn is_nonce(value: &BareItem) -> bool {
    let is_url_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let nonce = value.as_string().map_or("", |nonce| nonce.as_str());
    nonce.len() >= MIN_NONCE_CHARACTERS && nonce.bytes().all(is_url_safe)
}

/// Since the Unix epoch.
pub(crate) fn seconds(time: SystemTime) -> i64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since.as_secs()).unwrap_or(i64::MAX)
}
