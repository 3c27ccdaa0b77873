//! Answers `get_task_status` and `list_tasks` from the ledger.
//!
//! Their own members are the same in every release, and 3.0 has neither tool in its manifest. So they
//! are read and written in the buyer's release, and only a task's result is converted.

use std::collections::BTreeMap;

use adcp::{Direction, Json, Release, Subject, V3_0};
use adcp_runtime::__private::{Payload, ValueId, siblings};

use super::settlement::restate;
use super::task::account_of as account_of_task;
use super::{Ledger, keyed};
use crate::accounts::AccountKey;
use crate::convert::part::Part;
use crate::convert::validation::Validation;
use crate::protocol::envelope::VERSION;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::Role;
use crate::protocol::tools::{GET_TASK_STATUS, LIST_TASKS};
use crate::protocol::tree::{Lookup, Object, list};
use crate::protocol::wire_error;
use crate::seller::call::OpenCall;
use crate::seller::facade::Backend;
use crate::seller::response::{downgrade_result, take_result};
use crate::seller::{Context, Reply, SellerState};
use crate::store::for_buyer;
use crate::tasks::{Query, TaskRecord, TaskResultRecord};

impl SellerState {
    pub(in crate::seller) async fn answer_poll(
        &self,
        ledger: &Ledger,
        call: &mut OpenCall,
        context: Context,
        mut request: Payload,
    ) -> Result<Reply, AdcpError> {
        let (tool, release) = (call.exchange.tool, call.exchange.peer);
        ledger.admit(context.caller(), release)?;
        // Negotiation has judged it, and may have served a lower release than it names.
        request.remove_member(ValueId::ROOT, VERSION);
        let part = Part {
            subject: subject(release, tool, Direction::Request),
            ..Part::request(tool, self.request_validation)
        };
        part.validate(release, &mut request)?;

        let mut response = if tool == GET_TASK_STATUS {
            self.poll(ledger, call, &context, &mut request).await?
        } else {
            list_tasks(ledger, call, context.caller(), &request).await?
        };
        let unreadable = |error| AdcpError::unreadable(tool, Side::Response, &error);
        let version = call.resolution.version;
        if version.is_echoed() {
            (response.set_text(ValueId::ROOT, VERSION, version.name())).map_err(unreadable)?;
        }
        call.echo.add_to(&mut response).map_err(unreadable)?;
        Ok(Reply::success(call, &response, false))
    }

    async fn poll(
        &self,
        ledger: &Ledger,
        call: &mut OpenCall,
        context: &Context,
        request: &mut Payload,
    ) -> Result<Payload, AdcpError> {
        let (tasks, caller, root) = (&ledger.0.tasks, context.caller(), request.root());
        let (id, account) = (root.text(&["task_id"]), keyed::account_of(root));
        let id = id.unwrap_or_default();
        let (task, result) = if root.is_true(&["include_result"]) {
            let stored = tasks.load(caller, id).await.map_err(for_buyer)?;
            (stored.task.value, stored.result.value)
        } else {
            (tasks.find(caller, id).await.map_err(for_buyer)?, None)
        };
        let Some(task) = task.filter(|task| is_for(account.as_ref(), task)) else {
            let error = AdcpError::new("REFERENCE_NOT_FOUND", "there is no such task");
            return Err(error.with_field("/task_id"));
        };
        let release = call.exchange.peer;
        if release.tool(&task.tool).is_none() {
            let message = format!(
                "{release} has no `{}`; send a later adcp_version",
                task.tool
            );
            return Err(AdcpError::new(Role::Seller.unsupported(), message)
                .with_detail("tool", task.tool)
                .with_detail("supported_versions", self.served.names()));
        }

        let unreadable = |error| AdcpError::unreadable(GET_TASK_STATUS, Side::Response, &error);
        let mut members = self.members_of(&task, result)?;
        if let (Some(shape), Some(installed)) = (&task.shape, &self.facades) {
            let backend = Backend {
                seller: self,
                exchange: &mut call.exchange,
                release,
                caller,
                context: Some(context),
            };
            members = installed.facades.reshape(backend, shape, members).await?;
        }
        let mut response = Payload::of(call.exchange.releases(), &members).map_err(unreadable)?;
        wire_error::prepare_within(&mut response).map_err(unreadable)?;
        // As in a call, an error is the same in every release.
        if members.text(&["result", "status"]) == Some("failed") {
            return Ok(response);
        }
        if let Some(mut formats) = self.formats.begin(&mut call.exchange, caller, request) {
            call.exchange.report.creative_dialect = formats.0.dialect();
            formats.after_handler(&call.exchange, &mut response)?;
        }
        if let Some(result) = take_result(&mut response) {
            let result = downgrade_result(&mut call.exchange, response.root(), result)?;
            (response.set_copy(ValueId::ROOT, "result", result.root())).map_err(unreadable)?;
        }
        Ok(response)
    }

    /// A task as a poll shows it, but in the application's release and its handler's terms.
    fn members_of(
        &self,
        task: &TaskRecord,
        result: Option<TaskResultRecord>,
    ) -> Result<Object, AdcpError> {
        let mut members = task.summary();
        members.insert("task_type", task.handler.as_str());
        members.insert("protocol", task.protocol.as_str());
        members.extend(task.message.as_deref().map(|message| ("message", message)));
        members.extend(task.progress.clone().map(|it| ("progress", it.0)));
        members.extend(task.error.clone().map(|error| ("error", error.0)));
        if let Some(result) = result {
            members.insert("result", self.result_of(task, result)?);
        }
        Ok(members)
    }

    /// A stored result, in the release that the application has now.
    pub(super) fn result_of(
        &self,
        task: &TaskRecord,
        TaskResultRecord { release, json }: TaskResultRecord,
    ) -> Result<Object, AdcpError> {
        let (application, tool) = (self.served.application(), &*task.handler);
        if release == application.name() || task.error.is_some() {
            return Ok(json.0);
        }
        let unreadable = |error| AdcpError::unreadable(tool, Side::Response, &error);
        let releases = siblings(application);
        let stored = Payload::of(releases, &json.0).map_err(unreadable)?;
        let subject = Subject::message(tool, task.status.parse().unwrap_or(Direction::Response));
        let restated = restate(stored, subject, &release, application)?;
        restated.root().read().map_err(unreadable)
    }
}

async fn list_tasks(
    ledger: &Ledger,
    call: &OpenCall,
    caller: Option<&str>,
    request: &Payload,
) -> Result<Payload, AdcpError> {
    let (tool, release) = (call.exchange.tool, call.exchange.peer);
    let unreadable = |error| AdcpError::unreadable(tool, Side::Request, &error);
    let mut query = Query::new(&request.root().read().map_err(unreadable)?)?;
    let account = keyed::account_of(request.root());
    let mut nameable = BTreeMap::new();
    let visit = |task: TaskRecord| {
        let is_nameable =
            *(nameable.entry(task.tool.clone())).or_insert_with(|| can_list(release, &task));
        if is_nameable && is_for(account.as_ref(), &task) {
            query.offer(&task);
        }
    };
    (ledger.0.tasks.scan(caller, visit).await).map_err(for_buyer)?;
    Payload::of(call.exchange.releases(), &query.into_response())
        .map_err(|error| AdcpError::unreadable(tool, Side::Response, &error))
}

/// Whether a release has names for a task's type and domain.
fn can_list(release: Release, task: &TaskRecord) -> bool {
    let mut row = task.summary();
    row.insert("domain", task.protocol.as_str());
    let mut response = Query::default().into_response();
    response.insert("tasks", list([Json::from(row)]));
    let tool = LIST_TASKS;
    let part = Part {
        subject: subject(release, tool, Direction::Response),
        ..Part::response(tool, Validation::Strict)
    };
    Payload::of(siblings(release), &response)
        .is_ok_and(|mut response| part.validate(release, &mut response).is_ok())
}

/// A request that names no account asks about all of its caller's.
fn is_for(account: Option<&AccountKey>, task: &TaskRecord) -> bool {
    account.is_none_or(|asked| account_of_task(task).is_none_or(|own| own.may_be(asked)))
}

/// 3.0 has these schemas, but no tools for them.
fn subject(release: Release, tool: &str, direction: Direction) -> Subject<'_> {
    match (tool, direction) {
        _ if release != V3_0 => Subject::message(tool, direction),
        (GET_TASK_STATUS, _) => Subject::schema("core/tasks-get-request.json"),
        (_, Direction::Request) => Subject::schema("core/tasks-list-request.json"),
        _ => Subject::schema("core/tasks-list-response.json"),
    }
}
