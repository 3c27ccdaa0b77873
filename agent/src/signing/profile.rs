//! The ways in which AdCP applies RFC 9421.

use adcp::{Release, V3_0, V3_1};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

/// What a signature covers, and how it is written. A verifier takes it from its configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// A request in 3.2: padded base64, and the digest of any body.
    Request,
    /// A request in 3.0 or 3.1: unpadded base64url. Plain base64 is read too.
    LegacyRequest(DigestCoverage),
    /// A webhook in any release: written as a legacy request is, and always with a digest.
    Webhook,
}

/// A seller's `covers_content_digest`: whether a signature binds the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DigestCoverage {
    /// It must.
    Required,
    /// It may, and this library's do. A signature that does not fits any body.
    Either,
    /// It must not.
    Forbidden,
}

impl DigestCoverage {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Required => "required",
            Self::Either => "either",
            Self::Forbidden => "forbidden",
        }
    }
}

impl Profile {
    /// The profile of requests in `release`. Only the legacy one leaves `coverage` to the seller.
    pub(crate) fn of_requests(release: Release, coverage: DigestCoverage) -> Self {
        if [V3_0.name(), V3_1.name()].contains(&release.name()) {
            return Self::LegacyRequest(coverage);
        }
        Self::Request
    }

    pub(crate) fn tag(self) -> &'static str {
        match self {
            Self::Request | Self::LegacyRequest(_) => "adcp/request-signing/v1",
            Self::Webhook => "adcp/webhook-signing/v1",
        }
    }

    pub(crate) fn coverage(self) -> DigestCoverage {
        match self {
            Self::LegacyRequest(coverage) => coverage,
            Self::Request | Self::Webhook => DigestCoverage::Required,
        }
    }

    /// A webhook's body is the event, so even an empty one is bound.
    pub(super) fn has_content(self, body: &[u8]) -> bool {
        self == Self::Webhook || !body.is_empty()
    }

    pub(super) fn encode(self, bytes: &[u8]) -> String {
        match self {
            Self::Request => STANDARD.encode(bytes),
            Self::LegacyRequest(_) | Self::Webhook => URL_SAFE_NO_PAD.encode(bytes),
        }
    }

    pub(super) fn reads(self, token: &str) -> bool {
        let is_url_safe = token.contains(['-', '_']);
        match self {
            Self::Request => !is_url_safe && token.len().is_multiple_of(4),
            Self::LegacyRequest(_) | Self::Webhook => {
                !(is_url_safe && token.contains(['+', '/', '=']))
            }
        }
    }
}
