//! The translation around a seller's handler.

use adcp::{LossClass, LossReason, Model, Recovery, Release};
use tracing::Level;

use crate::formats::{Dialect, Formats, Translation, Untranslatable, drop_stray_selectors, places};
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::identity::Identity;
use crate::protocol::negotiation::APPLICATION;
use crate::protocol::payload::Object;
use crate::protocol::report::ConversionReport;

/// A seller's routes, and the dialect that its capabilities declare.
pub(super) struct SellerFormats {
    pub formats: Formats,
    pub declared: Option<Dialect>,
}

impl SellerFormats {
    /// It is `None` for a tool that names no formats. `request` is as the buyer sent it.
    pub fn begin(
        &self,
        caller: Option<&Identity>,
        wire: Release,
        tool: &str,
        request: &mut Object,
        report: &mut ConversionReport,
    ) -> Option<Translation> {
        Translation::covers(tool).then(|| {
            for pointer in drop_stray_selectors(wire, places::in_request(tool), request) {
                let (reason, class) = (LossReason::UnrepresentableInTarget, LossClass::Advisory);
                report.lose(
                    tool,
                    [wire, APPLICATION],
                    pointer,
                    reason,
                    class,
                    Level::DEBUG,
                );
            }
            // The mark keeps a caller whose id is empty apart from anonymous ones.
            let peer = caller
                .map(|caller| format!("@{}", caller.id()))
                .unwrap_or_default();
            Translation::new(
                self.formats.clone(),
                peer,
                wire,
                self.declared,
                tool,
                request,
            )
        })
    }
}

impl Translation {
    /// Names the formats of a 3.2 request as the handler knows them.
    pub(super) fn before_handler(
        &mut self,
        tool: &str,
        request: String,
    ) -> Result<String, AdcpError> {
        // Every name that is translated starts so, and most requests have none.
        if !request.contains("\"format_") {
            return Ok(request);
        }
        let unreadable = |error| AdcpError::unreadable(tool, Side::Request, &error);
        let mut request = Object::from_json(request).map_err(unreadable)?;
        (self.request_to_canonical(tool, &mut request))
            .map_err(|fault| fault.into_error("INVALID_REQUEST"))?;
        request.to_json().map_err(unreadable)
    }

    /// Names the formats of the handler's response as the buyer knows them.
    pub(super) fn after_handler(
        &mut self,
        tool: &str,
        response: &mut Object,
    ) -> Result<(), AdcpError> {
        self.remember_creatives(response);
        (self.response_to_legacy(tool, response)).map_err(|fault| {
            fault
                .into_error("INTERNAL_ERROR")
                .with_recovery(Recovery::Terminal)
        })
    }
}

impl Untranslatable {
    fn into_error(self, code: &str) -> AdcpError {
        AdcpError::new(code, format!("{}: {}", self.pointer, self.reason)).with_field(self.pointer)
    }
}
