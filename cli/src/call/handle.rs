//! The handle on an open task, which one run prints and `--resume` reads.

use std::path::{Path, PathBuf};

use adcp::v3_2::TaskStatus;
use adcp::{Json, Model};
use adcp_agent::{Client, TaskHandle};
use adcp_runtime::__private::Printable;

use super::Outcome;
use crate::failure::Failure;

/// The member of a printed result that holds it.
pub const HANDLE: &str = "task_handle";

/// A task in the output of an earlier run.
pub struct OpenTask {
    pub handle: TaskHandle,
    file: PathBuf,
    status: TaskStatus,
    a2a_context_id: Option<String>,
}

impl OpenTask {
    pub fn read(file: &Path, result: &Json) -> Result<Self, Failure> {
        use TaskStatus::{AuthRequired, InputRequired, Submitted, Working};
        let Some(handle) = result.get(HANDLE) else {
            let cause = format!(
                "it has no `{HANDLE}`; give what `call` printed for a task that was still open"
            );
            return Err(Failure::in_file(file, cause));
        };
        let handle = serde_json::from_str(&handle.to_json()?)
            .map_err(|error| Failure::in_file(file, Printable(&error.to_string())))?;
        let text = |pointer| result.pointer(pointer).and_then(Json::as_str);
        let status = [Working, InputRequired, AuthRequired]
            .into_iter()
            .find(|status| text("/status") == Some(status.as_str()));
        Ok(Self {
            handle,
            file: file.to_owned(),
            status: status.unwrap_or(Submitted),
            a2a_context_id: text("/metadata/a2a_context_id").map(String::from),
        })
    }

    /// The task as it was last seen, which is what a poll with no news prints again.
    pub fn take_up(&self, client: &Client) -> Result<Outcome, Failure> {
        let mut pending: Outcome = client.resume(&self.handle).map_err(|_| {
            let cause = format!(
                "its task was started at another URL; give the one that the first run had, with its path (its origin was {})",
                Printable(self.handle.seller())
            );
            Failure::in_file(&self.file, cause)
        })?;
        pending.status = self.status.clone();
        pending.metadata.a2a_context_id = self.a2a_context_id.clone();
        Ok(pending)
    }
}
