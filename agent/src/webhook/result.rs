//! The result inside a webhook, read as its tool's message.

use adcp::{Model, Release};
use adcp_runtime::__private::model::Codec;
use adcp_runtime::__private::{Payload, siblings};

use super::body::NAME;
use super::delivery;
use crate::protocol::envelope::{MAJOR_VERSION, VERSION};
use crate::protocol::error::{AdcpError, Issue, Side};

/// The members of a result that reports an error and nothing more.
const AROUND_AN_ERROR: [&str; 7] = [
    "adcp_error",
    "status",
    "message",
    "context",
    "ext",
    VERSION,
    MAJOR_VERSION,
];

pub(super) struct EmbeddedResult {
    tool: &'static str,
    result: Payload,
    has_ended_badly: bool,
}

impl EmbeddedResult {
    /// The result in `webhook`, which must be about `tool`.
    pub fn find(
        application: Release,
        webhook: &dyn Codec,
        tool: &'static str,
    ) -> Result<Option<Self>, AdcpError> {
        let misfit = |error| AdcpError::unreadable(tool, Side::Response, &error);
        let payload = Payload::of(siblings(application), webhook).map_err(misfit)?;
        let task = payload.root();
        let task_type = task.text(&["task_type"]);
        let is_report = task_type == Some(delivery::TASK_TYPE) && tool == delivery::TOOL;
        if task_type != Some(tool) && !is_report {
            let issue = Issue::new("/task_type", "const", &format!("must be `{tool}`"));
            return Err(AdcpError::invalid(NAME, Side::Request, &[issue]));
        }
        let Some(result) = task.get("result").map(|result| result.id()) else {
            return Ok(None);
        };
        let status = task.text(&["status"]);
        let has_ended_badly = matches!(status, Some("failed" | "rejected" | "canceled"));
        let mut result = payload.into_subtree(result);
        if is_report {
            delivery::lend_status(&mut result).map_err(misfit)?;
        }
        Ok(Some(Self {
            tool,
            result,
            has_ended_badly,
        }))
    }

    /// The result as a `T`, or the error of a task that has nothing else to show.
    pub fn read<T: Model>(self) -> Result<T, AdcpError> {
        let result = self.result.root();
        let failure = AdcpError::in_message(result).filter(|_| self.has_ended_badly);
        // Some responses require so little that a lone error would fit them.
        let has_data = (result.members()).any(|(name, _)| !AROUND_AN_ERROR.contains(&name));
        match (result.read(), failure) {
            (Ok(message), _) if has_data => Ok(message),
            (_, Some(failure)) => Err(failure),
            (read, None) => {
                read.map_err(|error| AdcpError::unreadable(self.tool, Side::Response, &error))
            }
        }
    }
}
