//! What a pending task carries, so that its final result can be recorded and mapped.

use std::time::SystemTime;

use adcp::Json;
use serde::{Deserialize, Serialize};

use super::report::FallbackLoss;
use crate::protocol::exact::Exact;
use crate::protocol::tree::Object;

/// It is a part of a saved result, and so of that format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Progress {
    /// The tool that the caller asked for.
    pub tool: String,
    /// Its request.
    pub request: Exact<Object>,
    /// Whether the seller was sent another tool than the caller's.
    pub has_fallen_back: bool,
    pub losses: Vec<FallbackLoss>,
    /// Whether the seller promises to replay a repeated key.
    pub is_replayed: bool,
    /// Its record, if it has one.
    pub operation: Option<OperationId>,
    /// What the earlier pages of a search by product id gave.
    pub walk: Option<Walk>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OperationId {
    /// The name of its row.
    pub name: String,
    /// That of a second row, which holds the key on the wire, if that is not the caller's.
    pub wire_name: Option<String>,
    /// The digest of its request.
    pub hash: String,
    /// It tells this operation from a later one under the same key.
    pub sent_at: SystemTime,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Walk {
    pub pages: usize,
    /// The first page, with what every page had of the products that are wanted.
    pub merged: Exact<Object>,
    /// The `incomplete` entries that stand only if a product stays missing.
    pub doubts: Exact<Vec<Json>>,
}
