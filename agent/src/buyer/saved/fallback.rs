//! The report of a call that went through an older tool.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::continuations::report::{FallbackLoss, FallbackReport, PurchaseContinuation};
use crate::protocol::exact::Exact;
use crate::protocol::tree::Object;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedFallback {
    tool: String,
    losses: Vec<FallbackLoss>,
    is_view: bool,
    response: Option<Exact<Object>>,
    purchase_continuation: Option<SavedContinuation>,
}

#[derive(Serialize, Deserialize)]
struct SavedContinuation(#[serde(with = "Members")] PurchaseContinuation);

#[derive(Serialize, Deserialize)]
#[serde(remote = "PurchaseContinuation", deny_unknown_fields)]
struct Members {
    token: String,
    expires_at: SystemTime,
    source_version: String,
    product_ids: Vec<String>,
    losses: Vec<FallbackLoss>,
}

impl SavedFallback {
    pub fn of(report: FallbackReport) -> Self {
        Self {
            tool: report.tool,
            losses: report.losses,
            is_view: report.is_view,
            response: report.response.map(Exact),
            purchase_continuation: report.purchase_continuation.map(SavedContinuation),
        }
    }

    pub fn restore(self) -> FallbackReport {
        FallbackReport {
            tool: self.tool,
            losses: self.losses,
            is_view: self.is_view,
            response: self.response.map(|response| response.0),
            purchase_continuation: self.purchase_continuation.map(|it| it.0),
        }
    }
}
