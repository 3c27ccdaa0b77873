//! What a change of a task's status causes, and the envelope of its result.

use adcp::{Release, Subject, V3_0};
use adcp_runtime::__private::{Payload, ValueId, ValueRef};

use crate::protocol::error::AdcpError;
use crate::seller::SellerState;
use crate::seller::call::OpenCall;
use crate::seller::response::{CACHEABLE_TOOLS, without_refused};
use crate::store::Change;
use crate::tasks::{TaskRecord, TaskResultRecord};

impl SellerState {
    /// The webhook that a valid, upgraded request registers, for [`TaskRecord::webhook`]. It is read
    /// before the key is claimed, so an error refuses the request.
    pub(super) fn registration(
        &self,
        _call: &OpenCall,
        _request: ValueRef,
    ) -> Result<Option<serde_json::Value>, AdcpError> {
        Ok(None)
    }

    /// What is committed together with each change of a task's status after its first answer.
    /// `task` has the new status, and `result` its data in the terms of [`TaskRecord::handler`].
    /// It is asked again if the commit loses a race.
    pub(super) async fn announce(
        &self,
        _task: &TaskRecord,
        _result: Option<&TaskResultRecord>,
    ) -> Result<Vec<Change>, AdcpError> {
        Ok(Vec::new())
    }
}

/// Adds what a handler's response would have been given, had it not come late.
pub(super) fn complete_result(
    application: Release,
    tool: &str,
    result: &mut Payload,
    has_account: bool,
) -> Result<(), adcp::Error> {
    if application == V3_0 {
        return Ok(());
    }
    let status = result.root().text(&["status"]);
    let (lacks_status, is_completed) =
        (status.is_none(), matches!(status, None | Some("completed")));
    let is_public = CACHEABLE_TOOLS.contains(&tool) && !has_account;
    if is_public && is_completed && result.root().get("cache_scope").is_none() {
        result.set_text(ValueId::ROOT, "cache_scope", "public")?;
    }
    if lacks_status {
        result.set_text(ValueId::ROOT, "status", "completed")?;
        *result = without_refused(
            application,
            Subject::response(tool),
            result.clone(),
            &["status"],
        );
    }
    Ok(())
}
