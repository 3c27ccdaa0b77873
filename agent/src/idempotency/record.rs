//! A claim as it is stored, and as an operator sees it.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Fingerprint, Scope};
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::store::time_of;

/// A request whose handler was started, and whose outcome is not known.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim {
    /// The [`claim_id`](crate::Context::claim_id) that the handler was given.
    pub id: String,
    /// The tool that the buyer called. The hook that
    /// [reconciles](crate::LedgerBuilder::reconcile) gets that of the handler, which differs
    /// behind a facade.
    pub tool: String,
    /// The caller's id, unless it is anonymous.
    pub caller: Option<String>,
    /// The first eight characters of the idempotency key.
    pub key_prefix: String,
    /// When the request first came.
    pub claimed_at: SystemTime,
    /// Its place in the list of uncertain claims.
    pub(super) lease_until: i64,
}

/// A request that wants its key.
pub(crate) struct Applicant<'a> {
    pub scope: Scope,
    pub key: &'a str,
    pub caller: Option<&'a str>,
    pub request: Fingerprint,
    pub is_read: bool,
}

/// Times are in milliseconds since the Unix epoch.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub request: Fingerprint,
    pub caller: Option<String>,
    pub key_prefix: String,
    pub claimed_at: i64,
    pub state: State,
    /// The tasks that its handlers have stored ahead of an answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    /// `attempt` is random, so that no two holders write the same row.
    Running {
        attempt: String,
        lease_until: i64,
    },
    /// An operator has given the handler's answer. The next retry takes it through the steps that
    /// follow a handler, since only a request has the webhook and the facade that those need.
    Settled {
        answer: Answer,
        replay_until: i64,
    },
    Answered {
        answer: Answer,
        replay_until: i64,
    },
}

/// What a request came to, before anything is done for the buyer's release.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Response {
        /// The application's, which may have changed by the time of a retry. An operator's answer
        /// names none.
        release: Option<String>,
        json: Box<RawValue>,
    },
    Error(Exact<AdcpError>),
}

impl Record {
    pub fn claim(&self, id: &str) -> Claim {
        Claim {
            id: id.to_owned(),
            tool: self.request.tool.clone(),
            caller: self.caller.clone(),
            key_prefix: self.key_prefix.clone(),
            claimed_at: time_of(self.claimed_at),
            lease_until: match self.state {
                State::Running { lease_until, .. } => lease_until,
                _ => 0,
            },
        }
    }

    pub fn with(&self, state: State) -> Self {
        Self {
            request: self.request.clone(),
            caller: self.caller.clone(),
            key_prefix: self.key_prefix.clone(),
            claimed_at: self.claimed_at,
            tasks: match state {
                State::Answered { .. } => Vec::new(),
                _ => self.tasks.clone(),
            },
            state,
        }
    }

    pub fn attempt(&self) -> Option<&str> {
        match &self.state {
            State::Running { attempt, .. } => Some(attempt),
            _ => None,
        }
    }
}

impl Answer {
    pub fn is_same(&self, other: &Self) -> bool {
        serde_json::to_string(self).ok() == serde_json::to_string(other).ok()
    }
}
