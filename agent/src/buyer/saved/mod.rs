//! The stored form of a result.
//!
//! Users keep it across upgrades. A change to its names or its shape, here or in what it holds, needs
//! a new `FORMAT`, and a reader for every older one.

mod call;
mod fallback;
mod handle;
mod metadata;
mod report;

use std::sync::Arc;

use adcp::RELEASES;
use adcp_runtime::__private::Payload;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

pub(crate) use self::call::SavedCall;
pub use self::handle::TaskHandle;
use self::metadata::SavedMetadata;
use super::{Pending, TaskData, TaskResult};
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;

/// It adds what a call that may fall back needs. Any other result is still written in the first
/// format, which earlier releases read.
const FORMAT: u64 = 2;
const FIRST_FORMAT: u64 = 1;

/// It is the same in every format. The result is JSON in a string, so that neither a serializer nor a
/// database can round its numbers.
#[derive(Serialize, Deserialize)]
#[serde(rename = "TaskResult")]
struct Envelope {
    format: u64,
    #[serde(default)]
    json: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedResult {
    status: String,
    data: Option<Box<RawValue>>,
    adcp_error: Option<Exact<AdcpError>>,
    metadata: SavedMetadata,
    call: Option<SavedCall>,
}

/// Writes `{"format": …, "json": "…"}`, from which another process can go on polling. **A pending
/// result holds its whole request**, with any credentials in that.
impl<T: TaskData> Serialize for TaskResult<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let data = self.data.as_ref().map(T::write_data).transpose();
        let data = data.map_err(ser::Error::custom)?;
        (write(self, data).map_err(ser::Error::custom)?).serialize(serializer)
    }
}

/// Reads what `Serialize` wrote, and not what [`TaskResult::to_json`] did.
impl<'de, T: TaskData> Deserialize<'de> for TaskResult<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut result = read(&Envelope::deserialize(deserializer)?).map_err(de::Error::custom)?;
        let is_view = result.metadata.is_view();
        let data = result
            .data
            .take()
            .map(|data| T::read_data(Payload::parse_value(RELEASES, data.get())?.root(), is_view));
        let data = data.transpose().map_err(|cause| {
            de::Error::custom(format!(
                "the saved result's data is of another type: {cause}"
            ))
        })?;
        Ok(result.with_data(data))
    }
}

fn write<T>(result: &TaskResult<T>, data: Option<String>) -> serde_json::Result<Envelope> {
    let call = result.pending.as_ref().map(|pending| match pending {
        Pending::Sent(outgoing) => SavedCall::of(outgoing),
        Pending::Saved(call) => Ok(SavedCall::clone(call)),
    });
    let call = call.transpose()?;
    let has_progress = call.as_ref().is_some_and(|call| call.progress.is_some());
    let is_plain = !has_progress && result.metadata.fallback.is_none();
    let json = serde_json::to_string(&SavedResult {
        status: result.status.as_str().to_owned(),
        data: data.map(RawValue::from_string).transpose()?,
        adcp_error: result.adcp_error.clone().map(Exact),
        metadata: SavedMetadata::of(&result.metadata),
        call,
    })?;
    let format = if is_plain { FIRST_FORMAT } else { FORMAT };
    Ok(Envelope { format, json })
}

fn read(Envelope { format, json }: &Envelope) -> Result<TaskResult<Box<RawValue>>, String> {
    if !(FIRST_FORMAT..=FORMAT).contains(format) {
        return Err(format!(
            "the saved result has format {format}, and this release of adcp-agent reads up to format {FORMAT}"
        ));
    }
    // The parser's own message would quote the request.
    let saved: SavedResult = serde_json::from_str(json).map_err(|error| {
        let byte = error.column();
        format!("the saved result is damaged, near byte {byte} of its `json`")
    })?;
    Ok(TaskResult {
        status: saved.status.as_str().into(),
        data: saved.data,
        adcp_error: saved.adcp_error.map(|error| error.0),
        metadata: Box::new(saved.metadata.restore()),
        pending: saved.call.map(|call| Pending::Saved(Arc::new(call))),
    })
}
