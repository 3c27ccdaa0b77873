//! The translation around a buyer's call.

use std::borrow::Cow;

use adcp::{LossClass, LossReason, OnLoss, Release, V3_1};
use tracing::Level;

use super::Call;
use crate::formats::{Translation, Untranslatable, drop_stray_selectors, places};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::{APPLICATION, WireVersion};
use crate::protocol::payload::Object;
use crate::protocol::report::ConversionReport;

impl Translation {
    /// Names a request's formats as the seller knows them. It is `None` for a tool that has none.
    pub(super) fn send(
        call: &Call,
        version: WireVersion,
        request: &mut Object,
        report: &mut ConversionReport,
    ) -> Result<Option<Self>, AdcpError> {
        let (tool, options) = (call.tool.name(), &call.options);
        if !Self::covers(tool) {
            return Ok(None);
        }
        let (formats, seller) = options.formats.clone().unwrap_or_default();
        let declared = options.creative_dialect;
        let mut translation =
            Self::new(formats, seller, version.release(), declared, tool, request);
        let translated = translation.request_to_legacy(tool, request);
        report.creative_dialect = translation.dialect;
        let hop = [APPLICATION, version.release()];
        let unsendable = |pointer: &str, reason| AdcpError::inexpressible(hop, pointer, reason);
        let redundant = translated.map_err(|fault| unsendable(&fault.pointer, fault.reason))?;
        for pointer in &redundant {
            report.lose(
                tool,
                hop,
                pointer.clone(),
                LossReason::FieldUnavailable,
                LossClass::Advisory,
                Level::WARN,
            );
        }
        match redundant.first() {
            Some(pointer) if options.on_loss == OnLoss::Refuse => {
                let reason = "the seller takes only the legacy ids beside this, and the policy refuses every loss";
                Err(unsendable(pointer, reason))
            }
            _ => Ok(Some(translation)),
        }
    }

    /// A response as it can be converted to 3.2.
    pub(super) fn unmixed<'a>(
        tool: &str,
        wire: Release,
        response: &'a Object,
        report: &mut ConversionReport,
    ) -> Cow<'a, Object> {
        let (places, mut response) = (places::in_response(tool), Cow::Borrowed(response));
        if wire < V3_1 && !places.creatives.is_empty() {
            for pointer in drop_stray_selectors(wire, places, response.to_mut()) {
                let reason = LossReason::UnrepresentableInTarget;
                report.lose(
                    tool,
                    [wire, APPLICATION],
                    pointer,
                    reason,
                    LossClass::Advisory,
                    Level::WARN,
                );
            }
        }
        response
    }

    /// Gives canonical names to the formats of a response that has been converted to 3.2.
    pub(super) fn receive(
        &self,
        tool: &str,
        response: &mut Object,
        report: &mut ConversionReport,
    ) -> Result<(), AdcpError> {
        let hop = [
            report.wire_version.map_or(self.wire, WireVersion::release),
            APPLICATION,
        ];
        let omitted = self.clone().response_to_canonical(tool, response);
        let omitted = omitted.map_err(|Untranslatable { pointer, reason }| {
            AdcpError::inexpressible(hop, &pointer, reason)
        })?;
        for pointer in omitted {
            report.lose(
                tool,
                hop,
                pointer,
                LossReason::UnrepresentableInTarget,
                LossClass::Advisory,
                Level::WARN,
            );
        }
        Ok(())
    }
}
