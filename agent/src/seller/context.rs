//! A call as it arrives, and what its handler knows about it.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use adcp::Release;

use super::TaskOrigin;
use super::facade::Errand;
use super::ledger::{Entry, Ledger, Task};
use crate::protocol::error::AdcpError;
use crate::protocol::identity::Identity;
use crate::protocol::negotiation::{Resolution, Transport, WireVersion};
use crate::protocol::report::ConversionReport;

/// A call as a transport received it, for [`Seller::dispatch`](crate::Seller::dispatch).
#[derive(Clone)]
#[must_use]
pub struct Invocation {
    pub(crate) transport: Transport,
    pub(crate) tool: String,
    pub(crate) arguments: Vec<u8>,
    pub(super) identity: Option<Identity>,
    /// The A2A context's id and the task's.
    a2a_ids: Option<(String, String)>,
}

impl Invocation {
    /// A call of `tool`, with the JSON of its request as sent. The transport decides what a request
    /// with no version means: 3.0 over MCP, and the newest release over A2A.
    pub fn new(
        transport: Transport,
        tool: impl Into<String>,
        arguments: impl Into<Vec<u8>>,
    ) -> Self {
        Self {
            transport,
            tool: tool.into(),
            arguments: arguments.into(),
            identity: None,
            a2a_ids: None,
        }
    }

    /// Says who is calling.
    pub fn identity(mut self, identity: impl Into<Option<Identity>>) -> Self {
        self.identity = identity.into();
        self
    }

    /// Names the A2A conversation and task that the call belongs to.
    pub fn a2a_ids(mut self, context_id: impl Into<String>, task_id: impl Into<String>) -> Self {
        self.a2a_ids = Some((context_id.into(), task_id.into()));
        self
    }
}

/// It leaves out the request, which may hold credentials.
impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invocation")
            .field("transport", &self.transport)
            .field("tool", &self.tool)
            .field("identity", &self.identity)
            .finish_non_exhaustive()
    }
}

/// What a handler knows about its call, beside the request.
#[derive(Clone, Debug)]
pub struct Context {
    invocation: Invocation,
    resolution: Resolution,
    report: ConversionReport,
    /// The tool of the handler that it is for.
    tool: &'static str,
    errand: Option<Box<Errand>>,
    entry: Option<Arc<Entry>>,
}

impl Context {
    pub(super) fn new(
        tool: &'static str,
        invocation: Invocation,
        resolution: Resolution,
        report: ConversionReport,
    ) -> Self {
        Self {
            invocation,
            resolution,
            report,
            tool,
            errand: None,
            entry: None,
        }
    }

    /// The context of a handler that a facade calls.
    pub(super) fn on_errand(
        &self,
        tool: &'static str,
        errand: Option<Errand>,
        report: ConversionReport,
    ) -> Self {
        Self {
            errand: errand.map(Box::new),
            entry: self.entry.clone(),
            ..Self::new(tool, self.invocation.clone(), self.resolution, report)
        }
    }

    pub(super) fn with_entry(mut self, entry: Arc<Entry>) -> Self {
        self.entry = Some(entry);
        self
    }

    pub(super) fn entry(&self) -> Option<&Entry> {
        self.entry.as_deref()
    }

    pub(crate) fn wire_version(&self) -> WireVersion {
        self.resolution.version
    }

    pub(crate) fn caller(&self) -> Option<&str> {
        self.identity().map(Identity::id)
    }

    /// The seller's [ledger](crate::SellerBuilder::ledger), if it has one.
    pub fn ledger(&self) -> Option<&Ledger> {
        Some(&self.entry()?.ledger)
    }

    /// The id of the claim that the [`Ledger`] holds on this request's idempotency key: 64
    /// hexadecimal digits, the same for every attempt. Save it with the change, in a unique column,
    /// so that the outcome can be found after a crash.
    pub fn claim_id(&self) -> Option<&str> {
        Some(&self.entry()?.claim.as_ref()?.id)
    }

    /// Starts a task, which is stored when the handler returns its [`Task::submitted`].
    ///
    /// # Errors
    ///
    /// The seller has no [`Ledger`], or that does not admit an anonymous caller.
    pub fn start_task(&self) -> Result<Task, AdcpError> {
        let entry = self.entry.as_ref().ok_or_else(|| {
            AdcpError::new(
                "CONFIGURATION_ERROR",
                "this seller has no ledger to keep tasks in",
            )
        })?;
        let shape = self.errand.as_ref().and_then(|errand| errand.shape.clone());
        entry.start_task(self.tool, shape)
    }

    /// The release that the buyer gets its answer in. Read it here, because the request's own
    /// `adcp_version` has been converted too.
    pub fn release(&self) -> Release {
        self.resolution.version.release()
    }

    /// The negotiated version. An A2A request that names none has none.
    pub fn resolved_version(&self) -> Option<WireVersion> {
        (self.resolution.is_negotiated).then_some(self.resolution.version)
    }

    /// The caller, unless it is anonymous.
    pub fn identity(&self) -> Option<&Identity> {
        self.invocation.identity.as_ref()
    }

    /// What upgrading the request lost, and what a facade could not pass on.
    pub fn report(&self) -> &ConversionReport {
        &self.report
    }

    /// The tool that the buyer called, if a [facade](crate::SellerBuilder::facades) calls this
    /// handler for it. Permissions, signatures and [`Self::wire_request`] are about that tool.
    pub fn old_tool(&self) -> Option<&'static str> {
        Some(self.errand.as_ref()?.old_tool)
    }

    /// The buyer's brief, if a facade asks `list_products` to answer one. The buyer expects the
    /// requirements in it to hold for every product.
    pub fn brief(&self) -> Option<&str> {
        self.errand.as_ref()?.brief.as_deref()
    }

    /// When the `time_budget` of a facade's `get_products` runs out. Nothing is cancelled then, so
    /// answer in time with what there is, and say what is `incomplete`.
    pub fn deadline(&self) -> Option<Instant> {
        self.errand.as_ref()?.deadline
    }

    /// What [`Seller::encode_webhook`](crate::Seller::encode_webhook) needs to know about this call,
    /// if it starts a task.
    pub fn task_origin(&self) -> TaskOrigin {
        TaskOrigin {
            release: self.release().name().to_owned(),
            caller: self.identity().map(|caller| caller.id().to_owned()),
            shape: self.errand.as_ref().and_then(|errand| errand.shape.clone()),
        }
    }

    /// How the call came.
    pub fn transport(&self) -> Transport {
        self.invocation.transport
    }

    /// The request byte for byte, for checking a signature or a digest.
    pub fn wire_request(&self) -> &[u8] {
        &self.invocation.arguments
    }

    /// The A2A conversation. The buyer may have chosen the id, so it proves nothing.
    pub fn a2a_context_id(&self) -> Option<&str> {
        (self.invocation.a2a_ids.as_ref()).map(|(context, _)| context.as_str())
    }

    /// The A2A task. A buyer that answers `input-required` sends the same id again. A task that
    /// ends in its first reply is sent without this id's prefix, `input-`.
    pub fn a2a_task_id(&self) -> Option<&str> {
        (self.invocation.a2a_ids.as_ref()).map(|(_, task)| task.as_str())
    }
}
