//! The translation around a buyer's call.

use adcp::{LossReason, OnLoss};
use adcp_runtime::__private::Payload;
use adcp_runtime::__private::formats::drop_stray_selectors_of_response;
use tracing::Level;

use super::CallOptions;
use crate::formats::Translation;
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::Exchange;

impl Translation {
    /// Names a request's formats as the seller knows them. It is `None` if there is nothing to
    /// translate in this call.
    pub(super) fn send(
        exchange: &mut Exchange,
        options: &CallOptions,
        request: &mut Payload,
    ) -> Result<Option<Self>, AdcpError> {
        let routes = || options.formats.clone().unwrap_or_default();
        let Some(mut translation) = Self::new(exchange, routes, options.creative_dialect, request)
        else {
            return Ok(None);
        };
        translation.0.keeps_formatless_products = options.keeps_formatless_products;
        let translated = translation.0.request_to_legacy(exchange.tool, request);
        exchange.report.creative_dialect = translation.0.dialect();
        let hop = [exchange.application, exchange.peer];
        let unsendable = |pointer: &str, reason| AdcpError::inexpressible(hop, pointer, reason);
        let redundant = translated.map_err(|fault| unsendable(&fault.pointer, fault.reason))?;
        let refused = redundant
            .first()
            .filter(|_| options.on_loss == OnLoss::Refuse);
        let refusal = refused.map(|pointer| {
            let reason = "the seller takes only the legacy ids beside this, and the policy refuses every loss";
            unsendable(pointer, reason)
        });
        Self::lose(
            exchange,
            hop,
            redundant,
            LossReason::FieldUnavailable,
            Level::WARN,
        );
        refusal.map_or(Ok(Some(translation)), Err)
    }

    /// Takes out what would keep a response from being converted to the application's release.
    pub(super) fn unmix(exchange: &mut Exchange, response: &mut Payload) {
        let hop = [exchange.peer, exchange.application];
        let strays = drop_stray_selectors_of_response(hop, exchange.tool, response);
        Self::lose(
            exchange,
            hop,
            strays,
            LossReason::UnrepresentableInTarget,
            Level::WARN,
        );
    }

    /// Gives canonical names to the formats of a response that has been converted.
    pub(super) fn receive(
        &self,
        exchange: &mut Exchange,
        response: &mut Payload,
    ) -> Result<(), AdcpError> {
        let hop = [exchange.peer, exchange.application];
        let omitted = (self.0.response_to_canonical(exchange.tool, response))
            .map_err(|fault| AdcpError::inexpressible(hop, &fault.pointer, fault.reason))?;
        Self::lose(
            exchange,
            hop,
            omitted,
            LossReason::UnrepresentableInTarget,
            Level::WARN,
        );
        Ok(())
    }
}
