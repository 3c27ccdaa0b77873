//! A pending task without its request.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Envelope, SavedCall};
use crate::accounts::AccountKey;

const FORMAT: u64 = 1;

/// What a client in another process needs to wait on a pending task. Unlike a saved
/// [`TaskResult`](crate::TaskResult), it is small and holds no credential.
///
/// Get one from `Client::task_handle`, save it with serde, and give it to `Client::resume`.
#[derive(Clone, Debug)]
pub struct TaskHandle(Box<Members>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Members {
    origin: String,
    /// The digest of the seller's URL, whose path or query may hold a token.
    seller: String,
    task_id: Option<String>,
    a2a_task_id: Option<String>,
    account: Option<AccountKey>,
    operation_id: Option<String>,
    call: SavedCall,
}

impl TaskHandle {
    /// The scheme, host and port of the seller.
    #[expect(clippy::misnamed_getters, reason = "the stored `seller` is a digest")]
    pub fn seller(&self) -> &str {
        &self.0.origin
    }

    /// The tool that started the task.
    pub fn tool(&self) -> &str {
        &self.0.call.tool
    }

    /// The task's id, unless it is known only as an A2A task.
    pub fn task_id(&self) -> Option<&str> {
        self.0.task_id.as_deref()
    }

    /// The account that the seller was sent.
    pub fn account(&self) -> Option<&AccountKey> {
        self.0.account.as_ref()
    }

    /// The version that the task was started in, such as `3.1`.
    pub fn version(&self) -> &str {
        &self.0.call.version
    }

    /// The `operation_id` that its webhooks were registered with.
    pub fn operation_id(&self) -> Option<&str> {
        self.0.operation_id.as_deref()
    }
}

/// Writes `{"format": …, "json": "…"}`.
impl Serialize for TaskHandle {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (format, json) = (FORMAT, serde_json::to_string(&self.0));
        let json = json.map_err(ser::Error::custom)?;
        Envelope { format, json }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for TaskHandle {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Envelope { format, json } = Envelope::deserialize(deserializer)?;
        if format != FORMAT {
            return Err(de::Error::custom(format!(
                "the task handle has format {format}, and this release of adcp-agent reads format {FORMAT}"
            )));
        }
        (serde_json::from_str(&json).map(Self))
            .map_err(|_| de::Error::custom("the task handle is damaged"))
    }
}

#[cfg(feature = "client")]
mod client {
    use std::sync::Arc;

    use adcp::v3_2::TaskStatus;
    use adcp::{Model, Recovery};
    use serde_json::value::RawValue;
    use url::Url;

    use super::{AccountKey, Members, SavedCall, TaskHandle};
    use crate::buyer::{Metadata, Pending, TaskResult};
    use crate::protocol::delivery::Delivery;
    use crate::protocol::envelope::{MAJOR_VERSION, VERSION};
    use crate::protocol::error::AdcpError;
    use crate::protocol::tree::{Lookup, Object};
    use crate::store::partition_of;

    impl TaskHandle {
        /// `url` is the seller's.
        pub(crate) fn of<T>(url: &str, result: &TaskResult<T>) -> Option<Self> {
            let call = match result.pending.as_ref()? {
                Pending::Sent(outgoing) => SavedCall::of(outgoing).ok()?,
                Pending::Saved(call) => SavedCall::clone(call),
            };
            let metadata = &result.metadata;
            let has_id = metadata.task_id.is_some() || metadata.a2a_task_id.is_some();
            // An older tool's result is rewritten with the help of the request.
            if !has_id || (call.progress.as_ref()).is_some_and(|it| it.has_fallen_back) {
                return None;
            }
            let sent = Object::from_json(call.sent.get()).ok()?;
            let account = sent.get("account").and_then(AccountKey::of);
            let versions =
                [VERSION, MAJOR_VERSION].map(|name| Some((name, sent.get(name)?.clone())));
            let mut polled = Object::from_iter(versions.into_iter().flatten());
            polled.extend(account.as_ref().map(|key| ("account", key.members())));
            let operation_id = sent.text(&["push_notification_config", "operation_id"]);
            Some(Self(Box::new(Members {
                origin: Url::parse(url).ok()?.origin().ascii_serialization(),
                seller: partition_of("", url),
                task_id: metadata.task_id.clone(),
                a2a_task_id: metadata.a2a_task_id.clone(),
                account,
                operation_id: operation_id.map(str::to_owned),
                call: call.with_only(RawValue::from_string(polled.to_json().ok()?).ok()?),
            })))
        }

        pub(crate) fn resume<T>(&self, url: &str) -> Result<TaskResult<T>, AdcpError> {
            if self.0.seller != partition_of("", url) {
                let message = "the task was started at another seller's URL than this client's";
                let error = AdcpError::new("CONFIGURATION_ERROR", message);
                return Err(error.with_recovery(Recovery::Terminal));
            }
            Ok(TaskResult {
                status: TaskStatus::Submitted,
                data: None,
                adcp_error: None,
                metadata: Box::new(Metadata {
                    delivery: Delivery::Answered,
                    task_id: self.0.task_id.clone(),
                    a2a_task_id: self.0.a2a_task_id.clone(),
                    ..Metadata::default()
                }),
                pending: Some(Pending::Saved(Arc::new(self.0.call.clone()))),
            })
        }
    }
}
