//! The steps from a seller's payload to the application's response.

use adcp::Conversion;
use adcp_runtime::__private::{AgentOptions, Payload};

use super::Outgoing;
use crate::convert::part::Part;
use crate::convert::tolerance::{Tolerance, broken_characters};
use crate::convert::{self, validation::Validation};
use crate::formats::Translation;
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::Exchange;
use crate::protocol::tools::GET_CAPABILITIES;
use crate::wire::answer::Answer;

impl Outgoing {
    /// Every payload is converted here, whether it came at once or from a poll.
    pub(super) fn upgrade(
        &self,
        exchange: &mut Exchange,
        answer: &mut Answer,
    ) -> Result<Option<Payload>, AdcpError> {
        let part = self.response_part();
        let unreadable = |error| part.unreadable(&error);
        let Some(mut payload) = answer.take_payload().transpose().map_err(unreadable)? else {
            return Ok(None);
        };
        (self.recognise(exchange, answer, &mut payload)).map_err(unreadable)?;
        Translation::unmix(exchange, &mut payload);
        exchange.warnings.extend(broken_characters(&payload));
        let tolerance = self.tolerance();
        let mut response =
            convert::inbound(exchange, part, payload, tolerance, |it| self.configure(it))?;
        if let Some(translation) = &self.translation {
            response.settle();
            translation.receive(exchange, &mut response)?;
        }
        Ok(Some(response))
    }

    pub(super) fn response_part(&self) -> Part<'static> {
        Part::response(self.tool(), self.call.options.response_validation)
    }

    /// The answer is read against what the caller asked, of which the seller may have seen less.
    fn configure<'a>(&'a self, conversion: Conversion<'a>) -> Conversion<'a> {
        let asked = if self.exchange.report.losses.is_empty() {
            &self.sent
        } else {
            &self.call.request
        };
        asked.as_request_of(conversion.negotiated())
    }

    fn tolerance(&self) -> Tolerance {
        let options = &self.call.options;
        match options.response_validation {
            Validation::Tolerant if options.keeps_partial_results => Tolerance::FaultyItems,
            Validation::Tolerant => Tolerance::Novelties,
            // Discovery asks for this mode, to read whatever it can.
            Validation::Warn if self.tool() == GET_CAPABILITIES => Tolerance::Novelties,
            _ => Tolerance::None,
        }
    }
}
