//! Recognises the body of a webhook, which has no frame around it.

use adcp::RELEASES;
use adcp_runtime::__private::ValueRef;

use super::shape::has_only;

pub const TASK_SCHEMA: &str = "core/mcp-webhook-payload.json";
pub const DELIVERY_TASK_TYPE: &str = "media_buy_delivery";
pub const DELIVERY_TOOL: &str = "get_media_buy_delivery";

const REQUIRED: [&str; 5] = [
    "idempotency_key",
    "task_id",
    "task_type",
    "status",
    "timestamp",
];
const OPTIONAL: [&str; 11] = [
    "adcp_version",
    "context",
    "context_id",
    "ext",
    "message",
    "notification_id",
    "operation_id",
    "protocol",
    "result",
    "token",
    "domain",
];

pub enum Webhook {
    Task,
    /// In 3.0 it is posted with nothing around it.
    BareReport,
    /// With the path of its schema.
    Notification(&'static str),
}

impl Webhook {
    /// For a body that no flag names. One that lacks a member must still be known, to be found invalid.
    pub fn of(body: ValueRef) -> Option<Self> {
        let has = |name: &str| body.get(name).is_some();
        let marks = REQUIRED
            .iter()
            .chain(&["operation_id"])
            .filter(|name| has(name));
        // A polled task has most of these too.
        if marks.count() >= 4 && !has("created_at") {
            return Some(Self::Task);
        }
        if has("notification_type") && has("media_buy_deliveries") {
            return Some(Self::BareReport);
        }
        let name = match body.text(&["notification_type"]).or(body.text(&["event"])) {
            _ if has("wholesale_feed_version") && has("notification_type") => {
                "wholesale-feed-webhook".to_owned()
            }
            _ if has("batch_id") && has("artifacts") => "artifact-webhook-payload".to_owned(),
            event => format!("{}-webhook", event?.replace(['.', '_'], "-")),
        };
        let file = format!("/{name}.json");
        let mut paths = RELEASES.iter().flat_map(|release| release.schema_paths());
        paths
            .find(|path| path.ends_with(&file))
            .map(Self::Notification)
    }

    /// For a body that the flags call a tool's message, and that can be nothing but a webhook.
    pub fn is_beyond_doubt(body: ValueRef) -> bool {
        REQUIRED.iter().all(|name| body.get(name).is_some())
            && (body.object(&["result"]).is_some()
                || has_only(body, &[&REQUIRED[..], &OPTIONAL].concat()))
    }
}
