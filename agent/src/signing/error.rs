//! Why a signature was refused, in the protocol's codes.

use std::fmt;

use http::{HeaderValue, StatusCode};

use super::profile::Profile;

/// A message could not be signed, or was refused. It holds nothing of the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignatureError {
    kind: SignatureErrorKind,
    is_webhook: bool,
}

/// What kind of failure a [`SignatureError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SignatureErrorKind {
    /// The message must be signed, and is not.
    Required,
    /// A header cannot be read, is repeated, or lacks its counterpart.
    HeaderMalformed,
    /// One of the signature's six parameters is missing.
    ParamsIncomplete,
    /// The tag is not the profile's.
    TagInvalid,
    /// The algorithm is neither Ed25519 nor ECDSA over P-256.
    AlgNotAllowed,
    /// The signature does not hold now, or lasts too long.
    WindowInvalid,
    /// The signature leaves out something that it must cover.
    ComponentsIncomplete,
    /// The signature covers something that it must not.
    ComponentsUnexpected,
    /// The key is not that of one known signer.
    KeyUnknown,
    /// The key is not published for this use or this algorithm.
    KeyPurposeInvalid,
    /// The key is revoked.
    KeyRevoked,
    /// The list of revoked keys is out of date.
    RevocationStale,
    /// The key has signed too many messages in a few minutes.
    RateAbuse,
    /// The URL has no canonical form, or `Host` names another authority.
    TargetUriMalformed,
    /// The signature does not match the message.
    Invalid,
    /// The digest does not match the body.
    DigestMismatch,
    /// The nonce has been used.
    Replayed,
    /// The body is not JSON with one meaning, or names no single operation.
    BodyMalformed,
    /// The webhook uses another scheme than was registered.
    ModeMismatch,
    /// The signer's capabilities could not be fetched.
    CapabilitiesUnreachable,
    /// The signer's capabilities give no HTTPS `identity.brand_json_url`.
    BrandJsonUrlMissing,
    /// The signer's brand.json could not be fetched.
    BrandJsonUnreachable,
    /// The signer's brand.json is too long, or is not JSON with one meaning.
    BrandJsonMalformed,
    /// The brand.json is on another domain, and does not authorize the agent's.
    BrandOriginMismatch,
    /// The brand.json does not list the agent.
    AgentNotInBrandJson,
    /// The brand.json lists the agent more than once.
    BrandJsonAmbiguous,
    /// The signer's `identity.key_origins` leaves out this use.
    KeyOriginMissing,
    /// The keys are not at the origin that `identity.key_origins` gives.
    KeyOriginMismatch,
    /// The signer's keys could not be fetched.
    JwksUnavailable,
    /// The signer's keys are at an address that is not allowed.
    JwksUntrusted,
    /// The verifier's own store failed. The protocol has no code for this.
    Unavailable,
}

impl SignatureError {
    pub(crate) fn new(profile: Profile, kind: SignatureErrorKind) -> Self {
        Self {
            kind,
            is_webhook: profile == Profile::Webhook,
        }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> SignatureErrorKind {
        self.kind
    }

    /// The protocol's code, such as `request_signature_replayed`.
    pub fn code(&self) -> String {
        let subject = if self.is_webhook {
            "webhook"
        } else {
            "request"
        };
        format!("{subject}_{}", self.kind.words().0)
    }

    /// The status to answer with. It is 401, or 503 if the store failed. A 401 would end a webhook's
    /// retries, so one also gets 503 if its keys are out of reach, the list of revoked ones is stale
    /// or the nonces are at their cap.
    pub fn status(&self) -> StatusCode {
        use SignatureErrorKind::{RateAbuse, RevocationStale, Unavailable};
        let may_pass = self.kind.is_transient() || matches!(self.kind, RateAbuse | RevocationStale);
        if self.kind == Unavailable || (self.is_webhook && may_pass) {
            return StatusCode::SERVICE_UNAVAILABLE;
        }
        StatusCode::UNAUTHORIZED
    }

    /// The `WWW-Authenticate` header of a 401.
    pub fn challenge(&self) -> HeaderValue {
        HeaderValue::try_from(format!(r#"Signature error="{}""#, self.code()))
            .unwrap_or_else(|_| HeaderValue::from_static("Signature"))
    }
}

impl SignatureErrorKind {
    /// Whether the same message, signed afresh, may pass later.
    pub fn is_transient(self) -> bool {
        matches!(
            self,
            Self::CapabilitiesUnreachable
                | Self::BrandJsonUnreachable
                | Self::JwksUnavailable
                | Self::Unavailable
        )
    }

    /// The end of the code, and the cause.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Required => (
                "signature_required",
                "the message must be signed, and is not",
            ),
            Self::HeaderMalformed => (
                "signature_header_malformed",
                "a header cannot be read, is repeated, or lacks its counterpart",
            ),
            Self::ParamsIncomplete => (
                "signature_params_incomplete",
                "one of the signature's six parameters is missing",
            ),
            Self::TagInvalid => ("signature_tag_invalid", "the tag is not the profile's"),
            Self::AlgNotAllowed => (
                "signature_alg_not_allowed",
                "the algorithm is neither Ed25519 nor ECDSA over P-256",
            ),
            Self::WindowInvalid => (
                "signature_window_invalid",
                "the signature does not hold now, or lasts too long",
            ),
            Self::ComponentsIncomplete => (
                "signature_components_incomplete",
                "the signature leaves out something that it must cover",
            ),
            Self::ComponentsUnexpected => (
                "signature_components_unexpected",
                "the signature covers something that it must not",
            ),
            Self::KeyUnknown => (
                "signature_key_unknown",
                "the key is not that of one known signer",
            ),
            Self::KeyPurposeInvalid => (
                "signature_key_purpose_invalid",
                "the key is not published for this use or this algorithm",
            ),
            Self::KeyRevoked => ("signature_key_revoked", "the key is revoked"),
            Self::RevocationStale => (
                "signature_revocation_stale",
                "the list of revoked keys is out of date",
            ),
            Self::RateAbuse => (
                "signature_rate_abuse",
                "the key has signed too many messages in a few minutes",
            ),
            Self::TargetUriMalformed => (
                "target_uri_malformed",
                "the URL has no canonical form, or `Host` names another authority",
            ),
            Self::Invalid => (
                "signature_invalid",
                "the signature does not match the message",
            ),
            Self::DigestMismatch => (
                "signature_digest_mismatch",
                "the digest does not match the body",
            ),
            Self::Replayed => ("signature_replayed", "the nonce has been used"),
            Self::BodyMalformed => (
                "body_malformed",
                "the body is not JSON with one meaning, or names no single operation",
            ),
            Self::ModeMismatch => (
                "mode_mismatch",
                "the webhook uses another scheme than was registered",
            ),
            Self::CapabilitiesUnreachable => (
                "signature_capabilities_unreachable",
                "the signer's capabilities could not be fetched",
            ),
            Self::BrandJsonUrlMissing => (
                "signature_brand_json_url_missing",
                "the signer's capabilities give no HTTPS `identity.brand_json_url`",
            ),
            Self::BrandJsonUnreachable => (
                "signature_brand_json_unreachable",
                "the signer's brand.json could not be fetched",
            ),
            Self::BrandJsonMalformed => (
                "signature_brand_json_malformed",
                "the signer's brand.json is too long, or is not JSON with one meaning",
            ),
            Self::BrandOriginMismatch => (
                "signature_brand_origin_mismatch",
                "the brand.json is on another domain, and does not authorize the agent's",
            ),
            Self::AgentNotInBrandJson => (
                "signature_agent_not_in_brand_json",
                "the brand.json does not list the agent",
            ),
            Self::BrandJsonAmbiguous => (
                "signature_brand_json_ambiguous",
                "the brand.json lists the agent more than once",
            ),
            Self::KeyOriginMissing => (
                "signature_key_origin_missing",
                "the signer's `identity.key_origins` leaves out this use",
            ),
            Self::KeyOriginMismatch => (
                "signature_key_origin_mismatch",
                "the keys are not at the origin that `identity.key_origins` gives",
            ),
            Self::JwksUnavailable => (
                "signature_jwks_unavailable",
                "the signer's keys could not be fetched",
            ),
            Self::JwksUntrusted => (
                "signature_jwks_untrusted",
                "the signer's keys are at an address that is not allowed",
            ),
            Self::Unavailable => ("signature_unavailable", "the verifier's own store failed"),
        }
    }
}

impl fmt::Display for SignatureError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.kind.words().1)
    }
}

impl std::error::Error for SignatureError {}
