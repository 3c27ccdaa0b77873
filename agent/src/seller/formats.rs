//! The translation around a seller's handler.

use adcp::{LossReason, Recovery};
use adcp_runtime::__private::Payload;
use adcp_runtime::__private::formats::{Untranslatable, drop_stray_selectors_of_request};
use tracing::Level;

use crate::formats::{Dialect, Formats, Translation};
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::Exchange;
use crate::protocol::identity::peer_name;

/// A seller's routes, and the dialect that its capabilities declare.
#[derive(Clone)]
pub(super) struct SellerFormats {
    pub formats: Formats,
    pub declared: Option<Dialect>,
}

impl SellerFormats {
    /// It is `None` if there is nothing to translate in this call. `request` is as the buyer sent it.
    pub fn begin(
        &self,
        exchange: &mut Exchange,
        caller: Option<&str>,
        request: &mut Payload,
    ) -> Option<Translation> {
        let hop = [exchange.peer, exchange.application];
        let strays = drop_stray_selectors_of_request(hop, exchange.tool, request);
        let reason = LossReason::UnrepresentableInTarget;
        Translation::lose(exchange, hop, strays, reason, Level::DEBUG);
        let routes = || (self.formats.clone(), peer_name(caller));
        Translation::new(exchange, routes, self.declared, request)
    }
}

impl Translation {
    /// Names the formats of an upgraded request as the handler knows them, and reports the dialect.
    pub(super) fn before_handler(
        &mut self,
        exchange: &mut Exchange,
        request: &mut Payload,
    ) -> Result<(), AdcpError> {
        exchange.report.creative_dialect = self.0.dialect();
        (self.0.request_to_canonical(exchange.tool, request))
            .map_err(|fault| error("INVALID_REQUEST", fault))
    }

    /// Names the formats of the handler's response as the buyer knows them.
    pub(super) fn after_handler(
        &mut self,
        exchange: &Exchange,
        response: &mut Payload,
    ) -> Result<(), AdcpError> {
        (self.0.response_to_legacy(exchange.tool, response))
            .map_err(|fault| error("INTERNAL_ERROR", fault).with_recovery(Recovery::Terminal))
    }
}

fn error(code: &str, Untranslatable { pointer, reason }: Untranslatable) -> AdcpError {
    AdcpError::new(code, format!("{pointer}: {reason}")).with_field(pointer)
}
