//! One call, from its request to its outcome.

use super::connection::{Connection, Request};
use crate::buyer::{Call, Outcome, Outgoing};
use crate::net::fault::Fault;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::report::ConversionReport;
use crate::wire::answer::Answer;

impl Connection {
    pub async fn call(&self, mut call: Call) -> Outcome {
        let (Ok(mut outcome) | Err(mut outcome)) = self.try_call(&mut call).await;
        self.name_alternatives(&mut outcome).await;
        outcome
    }

    /// The steps of a buyer's call. The error is the outcome of one that got no answer.
    async fn try_call(&self, call: &mut Call) -> Result<Outcome, Outcome> {
        let version = self.choose_version(call).await?;
        let outgoing = self.accounts.address(call, version).await?;
        self.exchange(&outgoing).await
    }

    /// Sends a request once, and reads its answer.
    pub async fn exchange(&self, outgoing: &Outgoing) -> Result<Outcome, Outcome> {
        self.admit(outgoing).await?;
        let answer = self.send(outgoing).await?;
        Ok(self.read(outgoing, answer).await)
    }

    /// Also gives the call what the client knows of the seller. Only discovery is sent.
    async fn choose_version(&self, call: &mut Call) -> Result<WireVersion, Outcome> {
        let version = (self.negotiate(call).await)
            .map_err(|error| call.refuse(error, ConversionReport::default()))?;
        let informed = self.inform(call, version).await;
        (informed.and_then(|()| self.check_listed(call.tool)))
            .map_err(|error| call.refuse(error, ConversionReport::new(version)))?;
        Ok(version)
    }

    pub async fn negotiate(&self, call: &mut Call) -> Result<WireVersion, AdcpError> {
        call.options.ceiling = Some(self.ceiling);
        let pinned = call.idempotency_key().and_then(|key| self.pins.get(key));
        match call.options.wire_version.or(pinned) {
            Some(version) => Ok(version),
            None => call.negotiate(&self.offered_versions().await?),
        }
    }

    /// Asks the application's check, and then keeps the request's idempotency key to the version that
    /// it is about to be sent in.
    async fn admit(&self, outgoing: &Outgoing) -> Result<(), Outcome> {
        let (call, version) = (&outgoing.call, outgoing.version);
        let checked = (self.before_send.as_ref()).map_or(Ok(()), |check| check(outgoing));
        let pin = |key| self.pins.hold(key, version);
        if let Err(error) = checked.and_then(|()| call.idempotency_key().map_or(Ok(()), pin)) {
            let refused = call.refuse(error, ConversionReport::new(version));
            return Err(self.settled(outgoing, refused).await);
        }
        Ok(())
    }

    async fn send(&self, outgoing: &Outgoing) -> Result<Answer, Outcome> {
        let options = &outgoing.call.options;
        let request = Request {
            tool: outgoing.tool(),
            arguments: outgoing.json(),
            is_mutating: outgoing.call.tool.is_mutating(),
            release: Some(outgoing.version.release()),
            timeout: options.timeout.unwrap_or(self.timeout),
            options: Some(options),
        };
        match self.call_tool(request).await {
            Ok(answer) => Ok(answer),
            Err(fault) => Err(self.settled(outgoing, fault.into_outcome(outgoing)).await),
        }
    }

    /// Every answer comes through here, whether at once or from a poll.
    pub async fn read(&self, outgoing: &Outgoing, answer: Answer) -> Outcome {
        self.settled(outgoing, outgoing.read(answer)).await
    }

    async fn settled(&self, outgoing: &Outgoing, mut outcome: Outcome) -> Outcome {
        let result = &mut *outcome.result;
        let (data, error) = (result.data.as_ref(), result.adcp_error.as_ref());
        (self
            .accounts
            .record_fate(outgoing, data, error, &mut result.metadata))
        .await;
        outcome
    }
}

impl Fault {
    fn into_outcome(self, outgoing: &Outgoing) -> Outcome {
        let mut result = outgoing.fail(self.error, self.delivery);
        result.metadata.wire_response = self.body;
        Outcome::unanswered(outgoing.call.tool, result)
    }
}
