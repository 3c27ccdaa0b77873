//! The application's request, and the choice of its version.

use std::fmt;
use std::sync::Arc;

use adcp::{App3_2, Application, Json, Map, Release, Tool};
use adcp_runtime::__private::{Payload, siblings};

use super::{CallOptions, Metadata, Outcome, Outgoing, TaskResult};
use crate::protocol::envelope::{MAJOR_VERSION, VERSION};
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::{Exchange, Role};
use crate::protocol::negotiation::{Claim, WireVersion, malformed_version, releases_of};
use crate::protocol::report::ConversionReport;
use crate::protocol::text::printable;
use crate::protocol::tree::{Object, list};

pub(crate) const UNSUPPORTED: &str = Role::Buyer.unsupported();

/// A request that has no version yet. With [`Outgoing`] and [`Answer`](crate::Answer), it is
/// the client without its I/O, for use behind any transport.
///
/// ```
/// use adcp::{V3_0, V3_1};
/// use adcp_agent::{Answer, Call, CallOptions};
///
/// let call = Call::new("list_accounts", "{}", CallOptions::new())?;
/// let version = call.negotiate(&[V3_0.into(), V3_1.into()])?;
/// let outgoing = call.prepare(version).map_err(|refused| refused.adcp_error.unwrap())?;
/// assert_eq!(outgoing.json(), r#"{"adcp_version":"3.1","adcp_major_version":3}"#);
///
/// // Send that, and give back the JSON-RPC reply.
/// let reply = r#"{"result": {"structuredContent": {"status": "completed", "accounts": []}}}"#;
/// let result = outgoing.finish(Answer::from_mcp(reply)?);
/// assert!(result.into_data()?.get("accounts").is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Call {
    pub(crate) tool: Tool,
    /// The release that the application is written against.
    pub(crate) application: Release,
    pub(crate) request: Arc<Payload>,
    pub(crate) options: CallOptions,
}

impl Call {
    /// Reads a tool's request in 3.2.
    ///
    /// # Errors
    ///
    /// 3.2 has no such tool, or the request is not a JSON object within the limits.
    pub fn new(
        tool: &str,
        request: impl AsRef<[u8]>,
        options: CallOptions,
    ) -> Result<Self, AdcpError> {
        Self::new_for::<App3_2>(tool, request, options)
    }

    /// As [`Self::new`], in the release of the application `A`. The result is in that release too.
    ///
    /// # Errors
    ///
    /// That release has no such tool, or the request is not a JSON object within the limits.
    pub fn new_for<A: Application>(
        tool: &str,
        request: impl AsRef<[u8]>,
        options: CallOptions,
    ) -> Result<Self, AdcpError> {
        Self::of_json(A::RELEASE, tool, request.as_ref(), options)
    }

    /// Chooses the highest of a seller's versions that is above neither the request's
    /// `adcp_version` nor the application's release.
    ///
    /// # Errors
    ///
    /// There is none, or the request's version is malformed.
    pub fn negotiate(&self, offered: &[WireVersion]) -> Result<WireVersion, AdcpError> {
        let request = self.request.root();
        let ceiling = match request.get(VERSION) {
            Some(claim) => claim.text(&[]).unwrap_or_default(),
            None => self.options.ceiling.unwrap_or(self.application).name(),
        };
        let ceiling = Claim::parse(ceiling).ok_or_else(|| malformed_version(self.tool.name()))?;
        let major = (request.get(MAJOR_VERSION)).map(|major| major.whole_number(&[]));
        let usable = offered.iter().copied().filter(|version| {
            let release = version.release();
            self.can_speak(release)
                && ceiling.admits(release)
                && major.is_none_or(|major| major == Some(release.major().into()))
        });
        usable.max_by_key(WireVersion::rank).ok_or_else(|| {
            let message = "no release is shared with the seller at or below the call's ceiling";
            let names = list(offered.iter().map(|version| version.name()));
            AdcpError::new(UNSUPPORTED, message).with_detail("supported_versions", names)
        })
    }

    /// Validates the request and converts it to `version`.
    ///
    /// # Errors
    ///
    /// The failed result of a request that must not be sent.
    pub fn prepare(&self, version: WireVersion) -> Result<Outgoing, TaskResult<Map<Json>>> {
        let (mut exchange, request) = self.begin(version);
        (self.convert(&mut exchange, version, request))
            .map_err(|error| self.refuse(error, exchange.report).typed())
    }

    pub(crate) fn of_json(
        application: Release,
        tool: &str,
        request: &[u8],
        options: CallOptions,
    ) -> Result<Self, AdcpError> {
        Self::of_payload(application, tool, options, || {
            let request = Payload::parse_value(siblings(application), request)?;
            if !request.root().is_object() {
                // Reading it as one names the fault as a typed request's would be named.
                request.root().read::<Object>()?;
            }
            Ok(request)
        })
    }

    #[cfg(feature = "client")]
    pub(crate) fn of_model(
        application: Release,
        tool: &str,
        request: &dyn adcp_runtime::__private::model::Codec,
        options: CallOptions,
    ) -> Result<Self, AdcpError> {
        let request = || Payload::of(siblings(application), request);
        Self::of_payload(application, tool, options, request)
    }

    fn of_payload(
        application: Release,
        tool: &str,
        options: CallOptions,
        request: impl FnOnce() -> Result<Payload, adcp::Error>,
    ) -> Result<Self, AdcpError> {
        let known = application.tool(tool).ok_or_else(|| {
            let message = format!("{application} has no tool `{}`", printable(tool));
            AdcpError::new(UNSUPPORTED, message)
        })?;
        let unreadable = |error| AdcpError::unreadable(tool, Side::Request, &error);
        Ok(Self {
            tool: known,
            application,
            request: Arc::new(request().map_err(unreadable)?),
            options,
        })
    }

    /// Starts an exchange in `version`, with a copy of the request for its steps to edit.
    pub(super) fn begin(&self, version: WireVersion) -> (Exchange, Payload) {
        let exchange = Exchange::new(Role::Buyer, self.tool.name(), self.application, version);
        (exchange, Payload::clone(&self.request))
    }

    pub(super) fn can_speak(&self, release: Release) -> bool {
        releases_of(self.application).any(|own| own == release)
    }

    pub(crate) fn idempotency_key(&self) -> Option<&str> {
        self.request.root().text(&["idempotency_key"])
    }

    pub(crate) fn metadata(&self, conversion: ConversionReport) -> Metadata {
        Metadata {
            conversion,
            idempotency_key: self.idempotency_key().map(str::to_owned),
            ..Metadata::default()
        }
    }

    /// The outcome of a call that ends before anything is sent.
    pub(crate) fn refuse(&self, error: AdcpError, report: ConversionReport) -> Outcome {
        let result = TaskResult::failed_locally(error, self.metadata(report));
        Outcome::unanswered(self.tool, result)
    }
}

/// It leaves out the request, which may hold credentials.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("tool", &self.tool.name())
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
