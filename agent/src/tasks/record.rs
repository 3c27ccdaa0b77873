//! A task as it is stored.

use adcp::v3_2::TaskStatus;
use serde::{Deserialize, Serialize};

use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::status::is_interim;
use crate::protocol::tree::{Lookup, Object};
use crate::store::time_of;

/// Times are in milliseconds since the Unix epoch.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TaskRecord {
    pub id: String,
    pub caller: Option<String>,
    /// What identifies the request's account, as an account reference.
    pub account: Option<Exact<Object>>,
    /// The tool that the buyer called.
    pub tool: String,
    pub protocol: String,
    /// The tool whose handler started it. Results are in this one's terms.
    pub handler: String,
    /// How a facade rewrites those for the buyer's tool.
    pub shape: Option<String>,
    /// The version of the call that started it.
    pub release: String,
    pub claim_id: Option<String>,
    pub context: Option<Exact<Object>>,
    /// The request's `push_notification_config`, as the outbox keeps it. It holds credentials.
    pub webhook: Option<serde_json::Value>,
    /// Its `reporting_webhook` likewise, which waits here for the id of the buy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reporting: Option<serde_json::Value>,
    pub status: String,
    /// How often the status has changed, which orders its webhooks.
    pub sequence: u64,
    pub created_at: i64,
    pub updated_at: i64,
    pub message: Option<String>,
    pub progress: Option<Exact<Object>>,
    pub error: Option<Exact<AdcpError>>,
}

/// The data of a task's present status: its progress, its question or its response.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TaskResultRecord {
    /// The application's, which may have changed by the time of a poll.
    pub release: String,
    pub json: Exact<Object>,
}

impl TaskRecord {
    pub fn status(&self) -> TaskStatus {
        self.status.as_str().into()
    }

    pub fn is_open(&self) -> bool {
        is_interim(&self.status())
    }

    /// Takes what a poll shows without the result from the data of the present status.
    pub fn describe(&mut self, data: &Object) {
        const PROGRESS: [&str; 4] = ["percentage", "current_step", "step_number", "total_steps"];
        let given = PROGRESS.map(|name| Some((name, data.get(name)?.clone())));
        let progress = Object::from_iter(given.into_iter().flatten());
        self.progress = (self.is_open() && !progress.is_empty()).then_some(Exact(progress));
        self.message = data.text(&["message"]).map(str::to_owned);
    }

    /// The members that a poll and a row of a list share.
    pub fn summary(&self) -> Object {
        let mut task = Object::from([
            ("task_id", self.id.as_str()),
            ("task_type", &self.tool),
            ("status", &self.status),
        ]);
        task.insert("created_at", timestamp(self.created_at));
        task.insert("updated_at", timestamp(self.updated_at));
        if !self.is_open() {
            task.insert("completed_at", timestamp(self.updated_at));
        }
        task.insert("has_webhook", self.webhook.is_some());
        task
    }
}

pub(crate) fn timestamp(time: i64) -> String {
    let time = jiff::Timestamp::try_from(time_of(time)).unwrap_or_default();
    format!("{time:.3}")
}
