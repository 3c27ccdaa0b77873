//! The tools that more than one layer treats specially.

pub(crate) const GET_CAPABILITIES: &str = "get_adcp_capabilities";
pub(crate) const GET_TASK_STATUS: &str = "get_task_status";
pub(crate) const LIST_TASKS: &str = "list_tasks";
pub(crate) const SYNC_ACCOUNTS: &str = "sync_accounts";
pub(crate) const TEST_CONTROLLER: &str = "comply_test_controller";

/// The tool that other SDKs mean by an older name. Such names are served, and not listed.
pub(crate) fn unaliased(name: &str) -> &str {
    match name {
        "tasks_get" | "tasks/get" => GET_TASK_STATUS,
        "tasks_list" | "tasks/list" => LIST_TASKS,
        _ => name,
    }
}
