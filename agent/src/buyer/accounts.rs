//! The registry around a call: from the request to what may be sent, and from the result to records.

use std::sync::Arc;

use adcp::{Json, LossClass, LossReason, Map};
use adcp_runtime::__private::{Payload, ValueRef};

use super::{Call, Metadata, Outcome, Outgoing, TaskResult};
use crate::accounts::{AccountRegistry, Fate, Refusal, RequestAccounts, Terms, Withheld};
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::Exchange;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::report::PendingMigration;

impl AccountRegistry {
    /// As [`Call::prepare`], but retained keys take the place of full ones, and under
    /// [`AccountKeys::Exclusive`](adcp::AccountKeys::Exclusive) the accounts are claimed. Give the
    /// call's result to [`Self::settle`]. A client does both by itself.
    ///
    /// # Errors
    ///
    /// The failed result of a request that must not be sent, as when the store cannot be read.
    pub async fn prepare(
        &self,
        call: &Call,
        version: WireVersion,
    ) -> Result<Outgoing, TaskResult<Map<Json>>> {
        self.address(call, version).await.map_err(Outcome::typed)
    }

    /// Records what a result says about the accounts of a request that [`Self::prepare`] made, and
    /// takes back the claims of one that came to nothing. If the store cannot be written, the result
    /// keeps the seller's answer, and its `metadata.account_store_error` says so.
    pub async fn settle(&self, outgoing: &Outgoing, result: &mut TaskResult<Map<Json>>) {
        let data = result.data.as_ref().filter(|_| outgoing.accounts.is_some());
        let data = data.and_then(|data| Payload::of(outgoing.exchange.releases(), data).ok());
        let (error, metadata) = (result.adcp_error.as_ref(), &mut result.metadata);
        self.record_fate(outgoing, data.as_ref(), error, metadata)
            .await;
    }

    /// As [`Self::prepare`], with a refusal that has no type yet.
    pub(crate) async fn address(
        &self,
        call: &Call,
        version: WireVersion,
    ) -> Result<Outgoing, Outcome> {
        let (mut exchange, request) = call.begin(version);
        let outgoing = (self.try_address(call, &mut exchange, version, request)).await;
        outgoing.map_err(|error| call.refuse(error, exchange.report))
    }

    async fn try_address(
        &self,
        call: &Call,
        exchange: &mut Exchange,
        version: WireVersion,
        mut request: Payload,
    ) -> Result<Outgoing, AdcpError> {
        let hop = [exchange.application, exchange.peer];
        let refuse = |refusal| match refusal {
            Refusal::Store(error) => error.into(),
            Refusal::Policy { pointer, reason } => AdcpError::inexpressible(hop, &pointer, reason),
        };
        let terms = terms(call, exchange);
        let Some(mut accounts) = RequestAccounts::read(self, terms, &request).await? else {
            return call.convert(exchange, version, request);
        };
        for withheld in accounts.substitute(&mut request) {
            report_withheld(exchange, version, withheld);
        }
        accounts.admit_substitutes().map_err(refuse)?;
        let mut outgoing = call.convert(exchange, version, request)?;
        accounts.claim(self).await.map_err(refuse)?;
        outgoing.accounts = Some(Arc::new(accounts));
        Ok(outgoing)
    }

    /// As [`Self::settle`], from the parts of a result whose data is a tape.
    pub(crate) async fn record_fate(
        &self,
        outgoing: &Outgoing,
        data: Option<&Payload>,
        error: Option<&AdcpError>,
        metadata: &mut Metadata,
    ) {
        let Some(accounts) = &outgoing.accounts else {
            return;
        };
        // An answer that could not be converted or validated still tells what the seller did.
        let unread = (metadata.wire_response.as_ref())
            .filter(|_| data.is_none())
            .and_then(|reply| Payload::of(outgoing.exchange.releases(), reply).ok());
        let response = data.or(unread.as_ref()).map(Payload::root);
        let Some(fate) = fate(metadata.delivery, error, response) else {
            return;
        };
        let unrecorded = accounts.unanswered(fate);
        let written = accounts.settle(self, fate).await;
        metadata.unrecorded_accounts = unrecorded;
        if let Err(error) = written {
            tracing::error!(target: "adcp::accounts", "a seller's answer was not recorded: {error}");
            metadata.account_store_error = Some(error.into());
        }
    }
}

pub(super) fn terms(call: &Call, exchange: &Exchange) -> Terms {
    Terms {
        tool: call.tool,
        wire: exchange.peer,
        policy: call.options.account_keys.unwrap_or_default(),
        on_loss: call.options.on_loss,
        buyer_selects_timezone: call.options.buyer_selects_timezone,
    }
}

fn report_withheld(exchange: &mut Exchange, version: WireVersion, withheld: Withheld) {
    let (tool, hop) = (exchange.tool, [exchange.application, exchange.peer]);
    let report = &mut exchange.report;
    for member in withheld.members {
        let (reason, class) = (
            LossReason::AccountIdentityMigrationPending,
            LossClass::Identity,
        );
        report.lose(tool, hop, member, reason, class, tracing::Level::WARN);
    }
    (report.account_identity_migration_pending).push(PendingMigration {
        pointer: withheld.pointer,
        provisioned_wire_version: withheld.provisioned_wire_version,
        wire_version: version,
    });
}

/// It is `None` when nobody knows whether the seller acted.
pub(crate) fn fate<'a>(
    delivery: Delivery,
    error: Option<&'a AdcpError>,
    response: Option<ValueRef<'a>>,
) -> Option<Fate<'a>> {
    match delivery {
        Delivery::NotSent => return Some(Fate::Refused(None)),
        Delivery::Unknown => return None,
        Delivery::Answered => {}
    }
    let Some(error) = error else {
        return Some(Fate::Accepted(response));
    };
    let says = |name| error.detail(name) == Some(&Json::Bool(true));
    match error.code() {
        _ if says("handler_completed") => Some(Fate::Accepted(None)),
        _ if error.may_have_acted() => None,
        "INTERNAL_ERROR" => None,
        "UNSUPPORTED_FEATURE" | "VALIDATION_ERROR" if says("wire_response_received") => {
            Some(Fate::Accepted(response))
        }
        _ => Some(Fate::Refused(Some(error))),
    }
}
