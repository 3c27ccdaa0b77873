//! Tasks that a facade started. Their polls and webhooks are about the tool that the buyer called.

use adcp::Json;
use adcp_runtime::__private::{Payload, siblings};

use super::call::Call;
use super::shape::Shape;
use crate::fallback::rows::{
    ACCEPT_PROPOSAL, BUY_PRODUCTS, CONTROL_MEDIA_BUY, REFINE_PROPOSALS, REQUEST_PROPOSALS,
};
use crate::protocol::error::{AdcpError, Issue, Side};
use crate::protocol::tree::{Lookup, Object, list};

/// The new tools that can start a task.
const STARTERS: [&str; 5] = [
    REQUEST_PROPOSALS,
    REFINE_PROPOSALS,
    BUY_PRODUCTS,
    ACCEPT_PROPOSAL,
    CONTROL_MEDIA_BUY,
];

pub(super) async fn get_task_status(
    call: &mut Call<'_>,
    request: &Object,
) -> Result<Object, AdcpError> {
    let mut task = ask_handler(call, request).await?;
    if let Some(shape) = shape_of(call, &task).await? {
        reshape(call, &shape, &mut task).await?;
    }
    Ok(task)
}

pub(super) async fn list_tasks(
    call: &mut Call<'_>,
    mut request: Object,
) -> Result<Object, AdcpError> {
    let wanted = request
        .get_mut("filters")
        .and_then(Json::as_object_mut)
        .and_then(widen);
    let mut response = ask_handler(call, &request).await?;
    let Some(Json::Array(tasks)) = response.get_mut("tasks") else {
        return Ok(response);
    };
    for task in tasks.iter_mut().filter_map(Json::as_object_mut) {
        if let Some(shape) = shape_of(call, task).await? {
            reshape(call, &shape, task).await?;
        }
    }
    let Some(wanted) = wanted else {
        return Ok(response);
    };
    tasks.retain(|task| wanted.contains(&task["task_type"]));
    let returned = tasks.len() as u64;
    // The handler has counted by the new tools, whoever called them.
    if let Some(Json::Object(summary)) = response.get_mut("query_summary") {
        for name in ["total_matching", "status_breakdown", "domain_breakdown"] {
            summary.remove(name);
        }
        summary.insert("returned", returned);
    }
    if let Some(Json::Object(pagination)) = response.get_mut("pagination") {
        pagination.remove("total_count");
    }
    Ok(response)
}

pub(super) async fn webhook(
    call: &mut Call<'_>,
    shape: &str,
    mut task: Object,
) -> Result<Object, AdcpError> {
    let shape: Shape = serde_json::from_str(shape)
        .map_err(|_| AdcpError::new("CONFIGURATION_ERROR", "the task's origin cannot be read"))?;
    if task.text(&["task_type"]) != Some(&shape.tool) {
        let issue = Issue::new(
            "/task_type",
            "const",
            "must be the tool that started the task",
        );
        return Err(AdcpError::invalid("webhook", Side::Request, &[issue]));
    }
    reshape(call, &shape, &mut task).await?;
    Ok(task)
}

async fn ask_handler(call: &Call<'_>, request: &Object) -> Result<Object, AdcpError> {
    let tool = call.backend.tool();
    let request = Payload::of(siblings(call.backend.application()), request)
        .map_err(|error| AdcpError::unreadable(tool, Side::Request, &error))?;
    call.backend.run(tool, &request, None).await
}

/// It is `None` for a task that was started by the tool which it names.
async fn shape_of(call: &Call<'_>, task: &Object) -> Result<Option<Shape>, AdcpError> {
    let tool = task
        .text(&["task_type"])
        .filter(|tool| STARTERS.contains(tool));
    let (Some(tool), Some(id)) = (tool, task.text(&["task_id"])) else {
        return Ok(None);
    };
    Ok(call
        .records
        .task(id)
        .await?
        .filter(|shape| shape.tool == tool))
}

async fn reshape(call: &mut Call<'_>, shape: &Shape, task: &mut Object) -> Result<(), AdcpError> {
    task.insert("task_type", shape.old_tool());
    shape.place_errors(task);
    // Its entries are messages of the new tool, which the buyer never sent or got.
    if task.remove("history").is_some() {
        call.lose(vec!["/history".to_owned()]);
    }
    let Some(result) = task.object(&["result"]).cloned() else {
        return Ok(());
    };
    let status = task.text(&["status"]).unwrap_or_default();
    let result = call.old_response(shape, result, status).await?;
    task.insert("result", result);
    Ok(())
}

/// Makes a filter by task type also find the new tools behind an old one, and gives the types that
/// were asked for. It is `None` if no facade bears on them.
fn widen(filters: &mut Object) -> Option<Vec<Json>> {
    let mut wanted = filters.items(&["task_types"]).to_vec();
    if let Some(one) = filters.get("task_type") {
        let is_listed = wanted.is_empty() || wanted.contains(one);
        wanted = vec![is_listed.then(|| one.clone())?];
    }
    let is_wanted = |tool: &str| wanted.iter().any(|it| it.as_str() == Some(tool));
    let behind = STARTERS
        .into_iter()
        .filter(|new| !is_wanted(new) && is_wanted(Shape::new(new).old_tool()));
    let behind = Vec::from_iter(behind.map(Json::from));
    if behind.is_empty() && !STARTERS.into_iter().any(is_wanted) {
        return None;
    }
    filters.remove("task_type");
    filters.insert("task_types", list(wanted.iter().cloned().chain(behind)));
    Some(wanted)
}
