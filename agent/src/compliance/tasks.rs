//! The scenarios that start and end tasks, by way of the ledger.

use adcp::v3_2::{
    ComplyTestControllerRequestParams as Params, ComplyTestControllerRequestParamsArm as Arm,
};
use adcp::{Json, V3_0};

use super::call::upgraded;
use super::{Outcome, Refusal};
use crate::accounts::AccountKey;
use crate::convert::part::Part;
use crate::convert::validation::Validation;
use crate::protocol::status::is_interim;
use crate::protocol::tree::{Lookup, Object, list};
use crate::seller::Context;
use crate::seller::ledger::Ledger;

#[derive(Clone, Copy)]
pub(super) enum Forcing {
    Arm {
        name: &'static str,
        tool: &'static str,
    },
    Completion,
}

impl Forcing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Arm { name, .. } => name,
            Self::Completion => "force_task_completion",
        }
    }
}

/// Those that a seller with these tools can run.
pub(super) fn forcings(answered: &[&str]) -> Vec<Forcing> {
    let arms = [
        ("force_create_media_buy_arm", "create_media_buy"),
        ("force_get_products_arm", "get_products"),
        ("force_get_signals_arm", "get_signals"),
    ];
    let arms = arms.into_iter().filter(|(_, tool)| answered.contains(tool));
    Vec::from_iter(
        arms.map(|(name, tool)| Forcing::Arm { name, tool })
            .chain([Forcing::Completion]),
    )
}

/// The schema has checked that the tool has the arm, and that the arm has its members.
pub(super) async fn force_arm(
    tool: &str,
    params: Params,
    account: Option<AccountKey>,
    context: &Context,
) -> Result<Outcome, Refusal> {
    let (ledger, caller) = (ledger(context)?, context.caller());
    let arm = params
        .arm
        .ok_or_else(|| Refusal::invalid_params("name an `arm`"))?;
    let mut members = Object::new();
    match (&arm, params.task_id) {
        (Arm::Submitted, Some(id)) => {
            // The buyer would be handed a task that had ended with another call's result.
            if (ledger.task(caller, &id).await?).is_some_and(|task| !is_interim(&task.status())) {
                return Err(Refusal::invalid_params("a task with this id has ended"));
            }
            members.insert("task_id", id);
        }
        (Arm::Rejected, _) if context.release() < adcp::V3_2 => {
            return Err(Refusal::invalid_params("this arm needs AdCP 3.2"));
        }
        (Arm::Rejected, _) => {
            members.extend(params.reason.map(|reason| ("reason", reason)));
            members.extend(params.suggestions.map(|all| ("suggestions", list(all))));
        }
        _ => {}
    }
    let mut response = members.clone();
    response.insert("status", arm.as_str());
    response.extend(params.message.map(|message| ("message", message)));
    if arm == Arm::InputRequired {
        response.insert("reason", "APPROVAL_REQUIRED");
    }
    ledger.force_next(caller, account, tool, response);
    members.insert("arm", arm.as_str());
    Ok(Outcome(Object::from([("forced", members)])))
}

/// `params` is as the buyer sent it. Repeating a completion succeeds.
pub(super) async fn force_completion(
    params: &Json,
    account: Option<AccountKey>,
    context: &Context,
) -> Result<Outcome, Refusal> {
    let (Some(id), Some(result)) = (params.text(&["task_id"]), params.object(&["result"])) else {
        return Err(Refusal::invalid_params("give a `task_id` and a `result`"));
    };
    let find = async || {
        let task = ledger(context)?.task(context.caller(), id).await?;
        let is_own = |own: AccountKey| account.as_ref().is_none_or(|named| named.may_be(&own));
        task.filter(|task| task.account().is_none_or(is_own))
            .ok_or_else(|| Refusal::not_found("no task has this id"))
    };
    let task = find().await?;

    let mut result = result.clone();
    if context.release() != V3_0 && !result.contains_key("status") {
        result.insert("status", "completed");
    }
    let part = Part::response(task.tool(), Validation::Strict);
    let result = upgraded(part, &result, context.release(), context)?;
    let has_ended_now = task
        .complete(&result)
        .await
        .map_err(|error| match error.code() {
            "VALIDATION_ERROR" => Refusal::invalid_params(error.message()),
            _ => error.into(),
        })?;
    let (previous, current) = (task.status(), find().await?.status());
    if has_ended_now || task.has_result(&result).await? {
        return Ok(Outcome::transition(previous.as_str(), current.as_str()));
    }
    Err(Refusal::invalid_transition(
        current.as_str(),
        "the task has ended otherwise",
    ))
}

fn ledger(context: &Context) -> Result<&Ledger, Refusal> {
    (context.ledger()).ok_or_else(|| Refusal::unsupported("this seller keeps no tasks"))
}
