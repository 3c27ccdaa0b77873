//! What the caller asked for, and the steps from that to a request that may be sent.

use adcp::{Json, OnLoss};

use super::operation::Entry;
use super::request::Mapped;
use super::route::Route;
use super::{Line, losses, redemption, request};
use crate::buyer::{Call, Outcome, Outgoing, TaskResult};
use crate::continuations::log::OperationRecord;
use crate::continuations::progress::Progress;
use crate::continuations::report::FallbackLoss;
use crate::convert::validation::Validation;
use crate::fallback::FallbackOptions;
use crate::fallback::rows::REQUEST_PROPOSALS;
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::report::ConversionReport;
use crate::protocol::tree::{Lookup, Object};

pub(super) struct Job<'a> {
    pub kind: Kind<'a>,
    /// As the caller wrote it.
    pub request: Object,
    /// That request, or for a redemption the one inside it.
    pub call: Call,
}

#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
    Tool(&'a FallbackOptions),
    Redemption,
}

impl<'a> Job<'a> {
    pub fn new(kind: Kind<'a>, request: Object, call: Call) -> Self {
        Self {
            kind,
            request,
            call,
        }
    }

    /// What its record calls it.
    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Tool(_) => self.call.tool.name(),
            Kind::Redemption => redemption::NAME,
        }
    }

    pub fn key(&self) -> Option<&str> {
        self.request.text(&["idempotency_key"])
    }

    /// As the manifest has it.
    pub fn fallback_mode(&self) -> &'static str {
        match (self.kind, self.call.tool.legacy_fallback()) {
            (Kind::Tool(_), None) => "none",
            _ => "orchestrated",
        }
    }

    /// The outcome of a job that ends before anything is sent.
    pub fn refuse(&self, error: AdcpError) -> Outcome {
        let mut outcome = self.call.refuse(error, ConversionReport::default());
        outcome.result.metadata.idempotency_key = self.key().map(String::from);
        outcome
    }

    /// A redemption's consent is checked with its token.
    pub fn unaccepted(&self, route: &Route) -> Vec<FallbackLoss> {
        let Kind::Tool(options) = self.kind else {
            return Vec::new();
        };
        let losses = route.losses.iter().copied();
        (losses.filter(|loss| !options.accepted.contains(loss))).collect()
    }

    /// Whether it continues the A2A task that the operation is waiting in. Such a call is no repeat,
    /// and may say more than the first did. A redemption may not.
    pub fn gives_input_to(
        &self,
        entry: &Entry,
        record: &OperationRecord,
        stored: &TaskResult<Object>,
    ) -> bool {
        let task = &self.call.options.a2a_task_id;
        let is_same_request = match self.kind {
            Kind::Tool(_) => record.requested_tool == self.name(),
            Kind::Redemption => entry.id.hash == record.hash,
        };
        task.is_some() && *task == stored.metadata.a2a_task_id && is_same_request
    }

    pub fn progress(&self, route: &Route, entry: Option<&Entry>) -> Progress {
        Progress {
            tool: self.name().to_owned(),
            request: Exact(self.request.clone()),
            has_fallen_back: route.tool.name() != self.name(),
            losses: route.losses.clone(),
            is_replayed: route.replay_window.is_some(),
            operation: entry.map(|entry| entry.id.clone()),
            walk: None,
        }
    }

    /// Maps and converts the request, and claims its accounts.
    pub async fn prepare(
        &self,
        line: &dyn Line,
        route: &Route,
        unaccepted: Vec<FallbackLoss>,
    ) -> Result<Outgoing, Outcome> {
        let release = route.version.release();
        let Mapped {
            request,
            places,
            mut refusal,
        } = match self.kind {
            _ if route.tool.name() == self.name() => {
                let call = self.filled_in(line, route, self.call.clone()).await?;
                return line.registry().address(&call, route.version).await;
            }
            Kind::Tool(options) => request::map(self.name(), &self.request, release, options),
            Kind::Redemption => redemption::map(self, release),
        };
        refusal.unaccepted = unaccepted;
        if refusal.hopeless.is_some() {
            return Err(refusal.into_outcome(line, self, route.version).await);
        }

        let (application, mut options) = (self.call.application, self.call.options.clone());
        if options.on_loss == OnLoss::Drop {
            options.on_loss = OnLoss::Safe;
        }
        // The protocol's vectors keep such a product, and this response has `errors` to say why it has
        // no formats. A listing has none.
        options.keeps_formatless_products = self.name() == REQUEST_PROPOSALS;
        let call = Call::of_model(application, route.tool.name(), &request, options);
        let call = call.map_err(|error| self.refuse(error))?;
        let call = self.filled_in(line, route, call).await?;
        let is_whole = refusal.faults.is_empty();
        let mut faults = losses::faults(&call, route.version, Json::from(request), is_whole);
        (faults.iter_mut()).for_each(|fault| places.relocate(&mut fault.pointer));
        refusal.faults.extend(faults);
        if !refusal.is_empty() {
            return Err(refusal.into_outcome(line, self, route.version).await);
        }

        match line.registry().address(&call, route.version).await {
            Ok(mut outgoing) => {
                places.relocate_report(&mut outgoing.exchange.report);
                Ok(outgoing)
            }
            Err(mut refused) => {
                let result = &mut *refused.result;
                places.relocate_report(&mut result.metadata.conversion);
                result.adcp_error = (result.adcp_error.take()).map(|it| places.relocate_error(it));
                Err(refused)
            }
        }
    }

    /// What it takes to poll the task of an earlier attempt. A new process may no longer be able to map
    /// the request, as when it lacks a format's route, and a poll needs only its account.
    pub async fn take_up(&self, line: &dyn Line, route: &Route) -> Result<Outgoing, AdcpError> {
        if let Ok(outgoing) = self.prepare(line, route, Vec::new()).await {
            return Ok(outgoing);
        }
        let account = self.request.get("account").cloned();
        let request = Object::from_iter(account.map(|account| ("account", account)));
        let options = (self.call.options.clone()).request_validation(Validation::Off);
        let mut call = Call::of_model(self.call.application, route.tool.name(), &request, options)?;
        call.options.creative_dialect = route.dialect;
        line.fill_in(&mut call, route.version).await?;
        let outgoing = line.registry().address(&call, route.version).await;
        outgoing.map_err(|refused| {
            let cause = refused.result.adcp_error.as_ref();
            let (code, why) = cause.map_or(("INTERNAL_ERROR", ""), |it| (it.code(), it.message()));
            AdcpError::new(
                code,
                format!("the task goes on, but cannot be polled: {why}"),
            )
        })
    }

    async fn filled_in(
        &self,
        line: &dyn Line,
        route: &Route,
        mut call: Call,
    ) -> Result<Call, Outcome> {
        call.options.creative_dialect = route.dialect.or(call.options.creative_dialect);
        let filled = line.fill_in(&mut call, route.version).await;
        filled.map(|()| call).map_err(|error| self.refuse(error))
    }
}
