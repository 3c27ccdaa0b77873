//! How a call ended.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use adcp::v3_2::TaskStatus;
use adcp::{Json, Model, Recovery};

use super::saved::SavedCall;
use super::{Outgoing, TaskData};
use crate::continuations::report::FallbackReport;
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::report::ConversionReport;
use crate::protocol::status::is_interim;
use crate::protocol::tree::{Object, list};
use crate::protocol::warning::Warning;

/// How a call ended. A failure is a result too, because its metadata says whether the seller may
/// have acted.
///
/// Save a pending one with serde, and a client in another process can poll it. What is saved holds the
/// request, with any credentials in that.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the call may have failed"]
pub struct TaskResult<T> {
    /// The task's status, as the payload gives it.
    pub status: TaskStatus,
    /// The response, in the application's release. A task that
    /// [completes by webhook](Metadata::completes_by_webhook) may end without it.
    pub data: Option<T>,
    /// Why the call failed. It is set exactly when it did.
    pub adcp_error: Option<AdcpError>,
    /// What happened on the way.
    pub metadata: Box<Metadata>,
    /// What was sent, while the task is pending.
    pub(crate) pending: Option<Pending>,
}

#[derive(Clone)]
pub(crate) enum Pending {
    Sent(Arc<Outgoing>),
    /// It has been deserialized, and no client has polled it since.
    Saved(Arc<SavedCall>),
}

impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sent(outgoing) => outgoing.fmt(f),
            Self::Saved(call) => call.fmt(f),
        }
    }
}

/// What happened on the way to a [`TaskResult`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// The version on the wire, and what was lost.
    pub conversion: ConversionReport,
    /// The version of the request, in which to repeat it. The report has that of the reply, which
    /// a seller may give in another release.
    pub sent_version: Option<WireVersion>,
    /// What was odd about a reply that could still be read.
    pub warnings: Vec<Warning>,
    /// Whether the request reached the seller.
    pub delivery: Delivery,
    /// The request's idempotency key.
    pub idempotency_key: Option<String>,
    /// What the seller sent, whole, when it could not become the result's data.
    pub wire_response: Option<Json>,
    /// When the seller carried out a mutation and its reply cannot be read: each `*_id` string in
    /// [`Self::wire_response`], by its RFC 6901 pointer.
    pub identifiers: BTreeMap<String, String>,
    /// The id of a pending AdCP task, which `get_task_status` takes.
    pub task_id: Option<String>,
    /// Polling cannot give the task's result: the seller cannot be polled, or it says that the
    /// task has completed and leaves the result out.
    pub completes_by_webhook: bool,
    /// Why the last poll of a task that is still pending gave no news.
    pub poll_error: Option<AdcpError>,
    /// The pointers to the entries of a `sync_accounts` request that no row of the response answers
    /// beyond doubt. The registry has recorded nothing for them.
    pub unrecorded_accounts: Vec<String>,
    /// Why the account store could not record the outcome. The seller's answer stands.
    pub account_store_error: Option<AdcpError>,
    /// The A2A conversation.
    pub a2a_context_id: Option<String>,
    /// The id of the A2A task, while it is pending.
    pub a2a_task_id: Option<String>,
    /// How the call went through an older tool, if it did.
    pub fallback: Option<FallbackReport>,
}

impl<T> TaskResult<T> {
    /// Whether the call failed.
    pub fn is_failed(&self) -> bool {
        self.adcp_error.is_some()
    }

    /// Whether the task has yet to end. It may be waiting for the caller, or in a state that the
    /// seller did not name.
    pub fn is_pending(&self) -> bool {
        is_interim(&self.status)
    }

    /// The response or the error, for use with `?`. The response of a pending task is its
    /// submitted, working or input-required form.
    ///
    /// # Errors
    ///
    /// The call failed, or the task has no response yet.
    pub fn into_data(self) -> Result<T, AdcpError> {
        match (self.adcp_error, self.data) {
            (Some(error), _) => Err(error),
            (None, Some(data)) => Ok(data),
            (None, None) => {
                let message = format!("the task is {}, and has no response yet", self.status);
                Err(AdcpError::new("INVALID_STATE", message).with_recovery(Recovery::Terminal))
            }
        }
    }

    pub(crate) fn with_data<U>(self, data: Option<U>) -> TaskResult<U> {
        TaskResult {
            status: self.status,
            data,
            adcp_error: self.adcp_error,
            metadata: self.metadata,
            pending: self.pending,
        }
    }

    /// A failure that the seller reported.
    pub(crate) fn failed(error: AdcpError, metadata: Metadata) -> Self {
        Self {
            status: TaskStatus::Failed,
            data: None,
            adcp_error: Some(error),
            metadata: Box::new(metadata),
            pending: None,
        }
    }

    /// A failure of our own, whose error also says how far the request got.
    pub(crate) fn failed_locally(error: AdcpError, metadata: Metadata) -> Self {
        let delivery = metadata.delivery;
        let error = error
            .with_detail("wire_response_received", delivery == Delivery::Answered)
            .with_detail("may_have_reached_seller", delivery != Delivery::NotSent);
        Self::failed(error, metadata)
    }
}

impl<T: TaskData> TaskResult<T> {
    /// One JSON object with `status`, `data`, `adcp_error` and `metadata`. Numbers are exact.
    ///
    /// # Errors
    ///
    /// The data is nested too deep to write.
    pub fn to_json(&self) -> Result<String, adcp::Error> {
        // The data may be large, so it is written once and not copied.
        let data = self.data.as_ref().map(T::write_data).transpose()?;
        let error = self.adcp_error.clone().map_or(Json::Null, Json::from);
        Ok(format!(
            r#"{{"status":{},"data":{},"adcp_error":{},"metadata":{}}}"#,
            Json::from(self.status.as_str()).to_json()?,
            data.as_deref().unwrap_or("null"),
            error.to_json()?,
            self.metadata.members().to_json()?,
        ))
    }
}

impl Metadata {
    pub(crate) fn is_view(&self) -> bool {
        self.fallback.as_ref().is_some_and(|report| report.is_view)
    }

    fn members(&self) -> Object {
        let text = |text: &Option<String>| text.as_deref().map(Json::from);
        let identifiers =
            (self.identifiers.iter()).map(|(pointer, id)| (pointer, id.as_str().into()));
        let optional = [
            (
                "sent_version",
                self.sent_version.map(|version| version.name().into()),
            ),
            (
                "warnings",
                (!self.warnings.is_empty()).then(|| list(&self.warnings)),
            ),
            ("idempotency_key", text(&self.idempotency_key)),
            ("adcp_conversion_wire_response", self.wire_response.clone()),
            (
                "identifiers",
                (!self.identifiers.is_empty()).then(|| Object::from_iter(identifiers).into()),
            ),
            ("task_id", text(&self.task_id)),
            (
                "completes_by_webhook",
                self.completes_by_webhook.then_some(true.into()),
            ),
            ("poll_error", self.poll_error.clone().map(Json::from)),
            (
                "unrecorded_accounts",
                (!self.unrecorded_accounts.is_empty())
                    .then(|| list(self.unrecorded_accounts.clone())),
            ),
            (
                "account_store_error",
                self.account_store_error.clone().map(Json::from),
            ),
            ("a2a_context_id", text(&self.a2a_context_id)),
            ("a2a_task_id", text(&self.a2a_task_id)),
            ("fallback", self.fallback.as_ref().map(Json::from)),
        ];
        let mut members = Object::new();
        members.insert("adcp_version_conversion", &self.conversion);
        members.insert("delivery", self.delivery.as_str());
        members.extend((optional.into_iter()).filter_map(|(name, value)| Some((name, value?))));
        members
    }
}
