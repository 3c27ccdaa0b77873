//! The error of a call that the older tool cannot carry.

use std::collections::HashSet;

use adcp::Json;

use super::Line;
use super::job::Job;
use crate::buyer::{Outcome, UNSUPPORTED};
use crate::continuations::report::{FallbackLoss, loss_names};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::text::printable;
use crate::protocol::tree::{Object, list};

#[derive(Default)]
pub(super) struct Refusal {
    pub faults: Vec<Fault>,
    pub unaccepted: Vec<FallbackLoss>,
    /// Why no edit of the request would help, if none would.
    pub hopeless: Option<&'static str>,
    pub suggestion: Option<&'static str>,
}

/// A part of the caller's request that the older tool cannot say.
pub(super) struct Fault {
    pub pointer: String,
    /// It never holds a value from the request.
    pub why: String,
    pub lost_guarantee: Option<&'static str>,
}

impl Fault {
    pub fn new(pointer: impl Into<String>, why: impl Into<String>) -> Self {
        Self {
            pointer: pointer.into(),
            why: why.into(),
            lost_guarantee: None,
        }
    }
}

impl Refusal {
    pub fn hopeless(why: &'static str) -> Self {
        Self {
            hopeless: Some(why),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.faults.is_empty() && self.unaccepted.is_empty() && self.hopeless.is_none()
    }

    pub async fn into_outcome(
        mut self,
        line: &dyn Line,
        job: &Job<'_>,
        version: WireVersion,
    ) -> Outcome {
        let mut seen = HashSet::new();
        (self.faults).retain(|fault| seen.insert(fault.pointer.clone()));
        let advertised = line.tools().await.unwrap_or_default();
        let recovery = match self.hopeless {
            Some(_) => "USE_COMPACT_LIFECYCLE",
            None => "REFORMULATE_REQUEST",
        };
        let mut error = AdcpError::new(UNSUPPORTED, self.message(job, version))
            .with_detail("requested_tool", job.call.tool.name())
            .with_detail("fallback_mode", job.fallback_mode())
            .with_detail("advertised_tools", list(advertised.iter().cloned()))
            .with_detail("unaccepted_losses", loss_names(&self.unaccepted))
            .with_detail("code", "PRE_MUTATION_UNSUPPORTED")
            .with_detail("dispatched", false)
            .with_detail("recovery", recovery)
            .with_detail("unsupported_fields", list(&self.faults));
        if let Some(fault) = self.faults.first() {
            error = error.with_field(&fault.pointer);
        }
        if let Some(suggestion) = self.suggestion {
            error = error.with_suggestion(suggestion);
        }
        let mut outcome = job.refuse(error);
        outcome.result.metadata.conversion.wire_version = Some(version);
        outcome
    }

    fn message(&self, job: &Job, version: WireVersion) -> String {
        let mut causes = Vec::from_iter(self.hopeless.map(String::from));
        if let [first, others @ ..] = &self.faults[..]
            && self.hopeless.is_none()
        {
            causes.push(format!("{}: {}", printable(&first.pointer), first.why));
            if !others.is_empty() {
                causes.push(format!("`unsupported_fields` has {} more", others.len()));
            }
        }
        if !self.unaccepted.is_empty() {
            let names: Vec<_> = self.unaccepted.iter().map(|loss| loss.as_str()).collect();
            causes.push(format!("the call must accept {}", names.join(", ")));
        }
        let (tool, causes) = (job.call.tool.name(), causes.join("; "));
        format!("`{tool}` cannot be sent to this seller in {version}: {causes}")
    }
}

impl From<&Fault> for Json {
    fn from(fault: &Fault) -> Self {
        let mut members = Object::from([
            ("path", fault.pointer.as_str()),
            ("reason", "NO_LOSSLESS_LEGACY_MAPPING"),
        ]);
        members.extend(fault.lost_guarantee.map(|name| ("lost_guarantee", name)));
        members.into()
    }
}
