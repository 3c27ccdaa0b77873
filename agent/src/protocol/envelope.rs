//! The members that stand around the data of every message.

use adcp_runtime::__private::ValueRef;

pub(crate) const VERSION: &str = "adcp_version";
pub(crate) const MAJOR_VERSION: &str = "adcp_major_version";
pub(crate) const REPLAYED: &str = "replayed";

/// From 3.1 every response declares these. In 3.0 they stand beside it.
pub(crate) const ENVELOPE: [&str; 13] = [
    "adcp_error",
    "context",
    "context_id",
    "governance_context",
    "message",
    "payload",
    "push_notification_config",
    REPLAYED,
    "status",
    "task_id",
    "timestamp",
    VERSION,
    MAJOR_VERSION,
];

/// Whether a response has nothing but its envelope and errors, if any.
pub(crate) fn lacks_data(response: ValueRef) -> bool {
    (response.members())
        .all(|(name, _)| ENVELOPE.contains(&name) || ["errors", "ext"].contains(&name))
}
