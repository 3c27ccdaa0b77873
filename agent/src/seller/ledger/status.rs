//! The envelope of a task's result.

use adcp::{Release, Subject, V3_0};
use adcp_runtime::__private::{Payload, ValueId};

use crate::seller::response::{CACHEABLE_TOOLS, without_refused};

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
