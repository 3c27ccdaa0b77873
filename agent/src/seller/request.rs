//! From a buyer's request to the handler's.

use adcp::{Conversion, Model, Release, V3_1};
use tracing::Level;

use super::SellerState;
use crate::convert::summary::log_summary;
use crate::convert::validation::Check;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::negotiation::{APPLICATION, WireVersion};
use crate::protocol::payload::{GET_TASK_STATUS, Object, VERSION};
use crate::protocol::report::ConversionReport;

pub(super) const UNSUPPORTED: &str = "VERSION_UNSUPPORTED";

const GET_REPORTING_STATUS: &str = "get_reporting_status";

/// Their data is signed, so not even the version in the request is respelt.
pub(super) const SIGNED_TOOLS: [&str; 2] = [GET_REPORTING_STATUS, "sync_reporting_receipts"];

/// The release whose schemas describe a tool for a buyer. 3.0 has no way to poll for a result, so
/// its buyers borrow that of 3.1.
pub(super) fn schema_release(tool: &str, version: WireVersion) -> Release {
    match tool {
        GET_TASK_STATUS => version.release().max(V3_1),
        _ => version.release(),
    }
}

impl SellerState {
    /// Refuses a task that the buyer's release lacks.
    pub(super) fn admit(&self, tool: &str, version: WireVersion) -> Result<(), AdcpError> {
        let refusal = |message: String| {
            AdcpError::new(UNSUPPORTED, message)
                .with_detail("tool", tool)
                .with_detail("supported_versions", self.served.names())
        };
        if schema_release(tool, version).tool(tool).is_none() {
            return Err(refusal(format!(
                "{version} has no `{tool}`; send a later adcp_version"
            )));
        }
        match &self.unreadable_feed {
            Some(feed) if tool == GET_REPORTING_STATUS => {
                let message =
                    format!("the reporting feed is frozen in a form that {version} cannot read");
                Err(refusal(message).with_detail("mounted_version", feed.as_str()))
            }
            _ => Ok(()),
        }
    }

    /// Validates a request in the buyer's release, and converts it to 3.2.
    pub(super) fn upgrade(
        &self,
        tool: &str,
        version: WireVersion,
        mut request: Object,
        report: &mut ConversionReport,
    ) -> Result<String, AdcpError> {
        let check = Check {
            mode: self.request_validation,
            tool,
            side: Side::Request,
            release: schema_release(tool, version),
        };
        let unreadable = |error| AdcpError::unreadable(tool, Side::Request, &error);
        // 3.0 does not declare the member, and some of its requests are closed.
        let is_set_aside = !version.is_echoed() && request.remove(VERSION).is_some();
        if request.get(VERSION).is_some() && !SIGNED_TOOLS.contains(&tool) {
            request.insert(VERSION, check.release.name());
        }
        let json = request.to_json().map_err(unreadable)?;

        let conversion = Conversion::new(check.subject(), check.release, APPLICATION);
        let upgraded = (conversion.loss_log_level(Level::DEBUG).run(&json)).map_err(|error| {
            report.losses.extend_from_slice(error.losses());
            check.explain(&json, UNSUPPORTED, &error)
        })?;
        report.losses.extend_from_slice(upgraded.report.losses());
        check.judge(upgraded.report.source_problems())?;
        log_summary(&upgraded.report);
        if !is_set_aside {
            return Ok(upgraded.value);
        }
        let mut request = Object::from_json(upgraded.value).map_err(unreadable)?;
        request.insert(VERSION, APPLICATION.name());
        request.to_json().map_err(unreadable)
    }
}
