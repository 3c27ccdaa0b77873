//! What a call gave up by going through an older tool.

use std::fmt;
use std::time::SystemTime;

use adcp::{Json, Map};
use serde::{Deserialize, Serialize};

use crate::protocol::tree::{Object, list};

/// A guarantee of a new buying tool that the old one cannot give. A purchase is not sent until its
/// caller has accepted each one that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FallbackLoss {
    /// The seller may have changed the offer since it was listed.
    FeedVersionNotAtomic,
    /// The seller may have changed the price since it was listed.
    PricingVersionNotAtomic,
    /// The seller does not promise to replay a repeated key, so a repeat may buy twice.
    MutationIdempotencyNotGuaranteed,
}

/// How a call went through an older tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FallbackReport {
    /// The older tool. Task ids, webhooks and the seller's errors are that tool's.
    pub tool: String,
    /// The guarantees that the call went without.
    pub losses: Vec<FallbackLoss>,
    /// Whether the result's data is the older tool's response, because no true response of the new
    /// tool can be made from it.
    pub is_view: bool,
    /// The older tool's response in the application's release, if the data was made from it.
    pub response: Option<Map<Json>>,
    /// The way to buy products that came with no feed version and no proposal.
    pub purchase_continuation: Option<PurchaseContinuation>,
}

/// Lets one purchase be made from the products of a result, for five minutes. The token is this
/// library's own, and no seller ever sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PurchaseContinuation {
    /// The `continuation_token` to redeem.
    pub token: String,
    /// When it can no longer be redeemed.
    pub expires_at: SystemTime,
    /// The release that the purchase will be sent in.
    pub source_version: String,
    /// The products that it can buy.
    pub product_ids: Vec<String>,
    /// What the caller must accept to redeem it, no more and no less.
    pub losses: Vec<FallbackLoss>,
}

impl FallbackLoss {
    /// The protocol's name for it, such as `feed_version_not_atomic`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::FeedVersionNotAtomic => "feed_version_not_atomic",
            Self::PricingVersionNotAtomic => "pricing_version_not_atomic",
            Self::MutationIdempotencyNotGuaranteed => "mutation_idempotency_not_guaranteed",
        }
    }

    /// The loss with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        let all = [
            Self::FeedVersionNotAtomic,
            Self::PricingVersionNotAtomic,
            Self::MutationIdempotencyNotGuaranteed,
        ];
        all.into_iter().find(|loss| loss.as_str() == name)
    }
}

impl fmt::Display for FallbackLoss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

pub(crate) fn loss_names(losses: &[FallbackLoss]) -> Json {
    list(losses.iter().map(|loss| loss.as_str()))
}

impl From<&FallbackReport> for Json {
    fn from(report: &FallbackReport) -> Self {
        let mut members = Object::from([
            ("tool", report.tool.as_str().into()),
            ("losses", loss_names(&report.losses)),
            ("view", report.is_view.into()),
        ]);
        members.extend((report.response.clone()).map(|response| ("response", response)));
        let continuation = report.purchase_continuation.as_ref();
        members.extend(continuation.map(|it| ("purchase_continuation", it)));
        members.into()
    }
}

/// As in a response of `request_proposals`.
impl From<&PurchaseContinuation> for Json {
    fn from(continuation: &PurchaseContinuation) -> Self {
        let expiry = jiff::Timestamp::try_from(continuation.expires_at);
        let expiry = format!("{:.0}", expiry.unwrap_or(jiff::Timestamp::MAX));
        let members = Object::from([
            ("kind", "legacy_create".into()),
            ("continuation_token", continuation.token.as_str().into()),
            ("continuation_expires_at", expiry.into()),
            (
                "source_adcp_version",
                continuation.source_version.as_str().into(),
            ),
            ("product_ids", list(continuation.product_ids.clone())),
            ("losses", loss_names(&continuation.losses)),
            ("requires_explicit_acceptance", true.into()),
        ]);
        members.into()
    }
}
