//! The two webhook schemes that rest on a shared secret.

use std::fmt;
use std::time::SystemTime;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use ring::hmac;
use subtle::ConstantTimeEq;

use super::body::is_unambiguous;
use super::error::{SignatureError, SignatureErrorKind as Kind};
use super::message::Message;
use super::profile::Profile;
use super::signature::seconds;
use crate::protocol::error::ConfigError;

const HMAC_SIGNATURE: &str = "x-adcp-signature";
const HMAC_TIMESTAMP: &str = "x-adcp-timestamp";
const MIN_SECRET_BYTES: usize = 32;
/// In seconds, either way.
const HMAC_WINDOW: u64 = 300;

/// The scheme and secret of a webhook's `authentication`, which replace an RFC 9421 signature.
#[derive(Clone)]
pub struct LegacyScheme(Secret);

#[derive(Clone)]
enum Secret {
    /// The whole `Authorization` header.
    Bearer(HeaderValue),
    Hmac(hmac::Key),
}

impl LegacyScheme {
    /// The scheme of this name, which is `Bearer` or `HMAC-SHA256`.
    ///
    /// # Errors
    ///
    /// The name is another, the secret has under 32 bytes, or a token cannot stand in a header.
    pub fn new(scheme: &str, credentials: &str) -> Result<Self, ConfigError> {
        let invalid = |cause| ConfigError::new("authentication", cause);
        if credentials.len() < MIN_SECRET_BYTES {
            return Err(invalid("the credentials must have at least 32 bytes"));
        }
        match scheme {
            "Bearer" => {
                let mut header = (HeaderValue::try_from(format!("Bearer {credentials}")).ok())
                    .filter(|header| header.to_str().is_ok() && credentials.trim() == credentials)
                    .ok_or_else(|| {
                        invalid("a token must be printable ASCII, with no space around it")
                    })?;
                header.set_sensitive(true);
                Ok(Self(Secret::Bearer(header)))
            }
            "HMAC-SHA256" => {
                let key = hmac::Key::new(hmac::HMAC_SHA256, credentials.as_bytes());
                Ok(Self(Secret::Hmac(key)))
            }
            _ => Err(invalid("the scheme must be `Bearer` or `HMAC-SHA256`")),
        }
    }

    /// The headers to add to a webhook with exactly this body.
    pub fn sign(&self, body: &[u8], now: SystemTime) -> HeaderMap {
        let mut headers = HeaderMap::new();
        match &self.0 {
            Secret::Bearer(header) => _ = headers.insert(AUTHORIZATION, header.clone()),
            Secret::Hmac(key) => {
                let time = seconds(now);
                let tag = hex::encode(mac(key, &time.to_string(), body));
                headers.insert(HMAC_TIMESTAMP, time.into());
                if let Ok(signature) = format!("sha256={tag}").try_into() {
                    headers.insert(HMAC_SIGNATURE, signature);
                }
            }
        }
        headers
    }

    /// Checks a received webhook, comparing in constant time. Neither scheme notices a replay, so
    /// the receiver must know an event by its `idempotency_key`.
    ///
    /// # Errors
    ///
    /// It uses another scheme or secret, is over 300 seconds off, or has a JSON member twice.
    pub fn verify(&self, message: Message, now: SystemTime) -> Result<(), SignatureError> {
        (self.check(message, seconds(now)))
            .map_err(|kind| SignatureError::new(Profile::Webhook, kind))
    }

    fn check(&self, message: Message, now: i64) -> Result<(), Kind> {
        let own = match self.0 {
            Secret::Bearer(_) => AUTHORIZATION.as_str(),
            Secret::Hmac(_) => HMAC_SIGNATURE,
        };
        if message.is_signed() || (is_used(message) && !message.headers.contains_key(own)) {
            return Err(Kind::ModeMismatch);
        }
        let field = message.field(own).ok_or(Kind::Required)?;
        let is_equal = match &self.0 {
            Secret::Bearer(header) => {
                let (scheme, token) = (field.split_once(' '))
                    .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer"))
                    .ok_or(Kind::HeaderMalformed)?;
                let expected = &header.as_bytes()[scheme.len() + 1..];
                token.trim_start().as_bytes().ct_eq(expected)
            }
            Secret::Hmac(key) => {
                let stamp = message.field(HMAC_TIMESTAMP).ok_or(Kind::HeaderMalformed)?;
                let time: i64 = stamp.parse().map_err(|_| Kind::HeaderMalformed)?;
                let tag = (field.strip_prefix("sha256="))
                    .and_then(|digits| hex::decode(digits).ok())
                    .ok_or(Kind::HeaderMalformed)?;
                if time.abs_diff(now) > HMAC_WINDOW {
                    return Err(Kind::WindowInvalid);
                }
                tag.ct_eq(mac(key, &stamp, message.body).as_ref())
            }
        };
        if !bool::from(is_equal) {
            return Err(Kind::Invalid);
        }
        is_unambiguous(message.body)
            .then_some(())
            .ok_or(Kind::BodyMalformed)
    }
}

impl fmt::Debug for LegacyScheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Secret::Bearer(_) => "LegacyScheme(Bearer)",
            Secret::Hmac(_) => "LegacyScheme(HMAC-SHA256)",
        })
    }
}

pub(super) fn is_used(message: Message) -> bool {
    message.headers.contains_key(AUTHORIZATION) || message.headers.contains_key(HMAC_SIGNATURE)
}

fn mac(key: &hmac::Key, timestamp: &str, body: &[u8]) -> hmac::Tag {
    let mut context = hmac::Context::with_key(key);
    for part in [timestamp.as_bytes(), b".", body] {
        context.update(part);
    }
    context.sign()
}
