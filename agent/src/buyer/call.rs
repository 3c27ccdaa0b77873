//! A 3.2 request, from the choice of its version to its conversion.

use std::fmt;

use adcp::{Conversion, Json, Map, Model, Tool};
use adcp_runtime::__private::Payload;

use super::{CallOptions, Metadata, Outgoing, TaskResult};
use crate::convert::validation::Check;
use crate::formats::Translation;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::{Exchange, Role};
use crate::protocol::negotiation::{APPLICATION, Claim, WireVersion, malformed_version};
use crate::protocol::payload::{
    Lookup, MAJOR_VERSION, Object, VERSION, list, printable, whole_number,
};
use crate::protocol::report::ConversionReport;

pub(crate) const UNSUPPORTED: &str = "UNSUPPORTED_FEATURE";

/// A 3.2 request that has no version yet. With [`Outgoing`] and [`Answer`](crate::Answer), it is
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
    pub(crate) request: Object,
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
        let known = APPLICATION.tool(tool).ok_or_else(|| {
            let message = format!("{APPLICATION} has no tool `{}`", printable(tool));
            AdcpError::new(UNSUPPORTED, message)
        })?;
        let request = Object::from_json(request)
            .map_err(|error| AdcpError::unreadable(tool, Side::Request, &error))?;
        Ok(Self {
            tool: known,
            request,
            options,
        })
    }

    /// Chooses the highest of a seller's versions that is not above the request's `adcp_version`.
    ///
    /// # Errors
    ///
    /// There is none, or the request's version is malformed.
    pub fn negotiate(&self, offered: &[WireVersion]) -> Result<WireVersion, AdcpError> {
        let ceiling = match self.request.get(VERSION) {
            Some(claim) => claim.as_str().unwrap_or_default(),
            None => self.options.ceiling.name(),
        };
        let ceiling = Claim::parse(ceiling).ok_or_else(|| malformed_version(self.tool.name()))?;
        let major = self.request.get(MAJOR_VERSION).map(whole_number);
        let usable = offered.iter().copied().filter(|version| {
            let release = version.release();
            ceiling.admits(release)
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
        self.prepare_request(
            version,
            self.request.clone(),
            ConversionReport::new(version),
        )
    }

    /// Prepares a copy of the request whose account keys may have been replaced.
    pub(crate) fn prepare_request(
        &self,
        version: WireVersion,
        request: Object,
        mut report: ConversionReport,
    ) -> Result<Outgoing, TaskResult<Map<Json>>> {
        match self.convert(version, request, &mut report) {
            Ok((json, translation)) => Ok(Outgoing::new(
                self.clone(),
                version,
                json,
                report,
                translation,
            )),
            Err(error) => Err(self.refuse(error, report)),
        }
    }

    pub(crate) fn idempotency_key(&self) -> Option<&str> {
        self.request.text(&["idempotency_key"])
    }

    pub(crate) fn metadata(&self, conversion: ConversionReport) -> Metadata {
        Metadata {
            conversion,
            idempotency_key: self.idempotency_key().map(str::to_owned),
            ..Metadata::default()
        }
    }

    /// The result of a call that ends before anything is sent.
    pub(crate) fn refuse<T>(&self, error: AdcpError, report: ConversionReport) -> TaskResult<T> {
        TaskResult::failed_locally(error, self.metadata(report))
    }

    fn convert(
        &self,
        version: WireVersion,
        mut request: Object,
        report: &mut ConversionReport,
    ) -> Result<(String, Option<Translation>), AdcpError> {
        let (tool, release) = (self.tool.name(), version.release());
        if release.tool(tool).is_none() {
            let message = format!("the call's release is {release}, which has no `{tool}`");
            return Err(AdcpError::new(UNSUPPORTED, message).with_detail("tool", tool));
        }
        let check = Check {
            mode: self.options.request_validation,
            tool,
            side: Side::Request,
            release: APPLICATION,
        };
        let unreadable = |error| AdcpError::unreadable(tool, Side::Request, &error);
        let mut exchange = Exchange::new(Role::Buyer, tool, APPLICATION, version);
        exchange.report = report.clone();
        let mut tape = Payload::of(exchange.releases(), &request).map_err(unreadable)?;
        let translation = Translation::send(&mut exchange, &self.options, &mut tape);
        *report = exchange.report;
        request = tape.root().read().map_err(unreadable)?;
        // The conversion cannot find fault with what has been replaced before it.
        if translation.is_err() || request != self.request {
            let mut written = self.request.clone();
            written.remove(VERSION);
            check.run(written.to_json().map_err(unreadable)?)?;
        }
        let translation = translation?;

        // The conversion respells the envelope for an older release, and reports no loss for that.
        request.insert(VERSION, version.name());
        request.insert(MAJOR_VERSION, u64::from(release.major()));
        let json = request.to_json().map_err(unreadable)?;

        let mut conversion = Conversion::new(check.subject(), APPLICATION, release)
            .on_loss(self.options.on_loss)
            .account_keys(self.options.account_keys.unwrap_or_default());
        if let Some(overlay) = &self.options.stored_overlay {
            conversion = conversion.stored_overlay(overlay);
        }
        let converted = conversion.run(&json).map_err(|error| {
            report.losses.extend_from_slice(error.losses());
            check.explain(&json, UNSUPPORTED, &error)
        })?;
        report.losses.extend_from_slice(converted.report.losses());
        check.judge(converted.report.source_problems())?;
        Ok((converted.value, translation))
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
