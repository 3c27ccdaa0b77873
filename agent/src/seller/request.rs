//! From a buyer's request to the handler's.

use adcp::{Release, Releases, V3_0, V3_1};
use adcp_runtime::__private::{Payload, ValueId};

use super::SellerState;
use super::call::OpenCall;
use super::echo::Echo;
use crate::convert::inbound;
use crate::convert::part::Part;
use crate::convert::tolerance::Tolerance;
use crate::protocol::envelope::VERSION;
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::Role;
use crate::protocol::negotiation::sibling;
use crate::protocol::tools::{GET_TASK_STATUS, TEST_CONTROLLER};
use crate::protocol::tree::Object;

const GET_REPORTING_STATUS: &str = "get_reporting_status";

/// Their data is signed, so not even the version in the request is respelt.
pub(super) const SIGNED_TOOLS: [&str; 2] = [GET_REPORTING_STATUS, "sync_reporting_receipts"];

/// Parses a call's arguments. One that cannot be read has nothing to echo.
pub(super) fn parse(releases: Releases, arguments: &[u8]) -> (Result<Payload, adcp::Error>, Echo) {
    let parsed = Payload::parse_value(releases, arguments).and_then(|request| {
        if !request.root().is_object() {
            // This fails, as it does wherever a type expects an object.
            request.root().read::<Object>()?;
        }
        Ok((Echo::of(releases, &request)?, request))
    });
    match parsed {
        Ok((echo, request)) => (Ok(request), echo),
        Err(error) => (Err(error), Echo::default()),
    }
}

/// The release whose schemas describe a tool for a buyer. 3.0 has no way to poll for a result, so
/// its buyers borrow that of 3.1.
fn schema_release(tool: &str, buyers: Release) -> Release {
    if tool == GET_TASK_STATUS && buyers == V3_0 {
        return sibling(buyers, V3_1).unwrap_or(buyers);
    }
    buyers
}

impl SellerState {
    /// Refuses a task that the buyer's release lacks.
    pub(super) fn admit(&self, call: &OpenCall) -> Result<(), AdcpError> {
        let (tool, version) = (call.exchange.tool, call.resolution.version);
        let refusal = |message: String| {
            AdcpError::new(Role::Seller.unsupported(), message)
                .with_detail("tool", tool)
                .with_detail("supported_versions", self.served.names())
        };
        if schema_release(tool, call.exchange.peer)
            .tool(tool)
            .is_none()
        {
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

    /// Validates a request in the buyer's release, and converts it to the application's.
    pub(super) fn upgrade(
        &self,
        call: &mut OpenCall,
        mut request: Payload,
    ) -> Result<Payload, AdcpError> {
        let exchange = &mut call.exchange;
        if self.has_controller && exchange.tool == TEST_CONTROLLER {
            return Ok(request);
        }
        // Formats have been chosen by the buyer's own release. The rest goes by the schemas.
        exchange.peer = schema_release(exchange.tool, exchange.peer);
        let part = Part::request(exchange.tool, self.request_validation);
        let respell = |request: &mut Payload, release: Release| {
            (request.set_text(ValueId::ROOT, VERSION, release.name()))
                .map_err(|error| part.unreadable(&error))
        };
        // 3.0 does not declare the member, and some of its requests are closed.
        let is_set_aside = !call.resolution.version.is_echoed()
            && request.remove_member(ValueId::ROOT, VERSION).is_some();
        let claim = request.root().text(&[VERSION]);
        if claim.is_some_and(|claim| claim != exchange.peer.name())
            && !SIGNED_TOOLS.contains(&exchange.tool)
        {
            respell(&mut request, exchange.peer)?;
        }
        let mut request = inbound(exchange, part, request, Tolerance::None, |plain| plain)?;
        if is_set_aside && exchange.application != V3_0 {
            respell(&mut request, exchange.application)?;
        }
        // A handler's type and the formats name their faults in the request as it now stands.
        request.settle();
        Ok(request)
    }
}
