//! The registry around a call: from the request to what may be sent, and from the result to records.

use std::sync::Arc;

use adcp::{Json, LossClass, LossReason, Map};

use super::{Call, Outgoing, TaskResult};
use crate::accounts::{AccountRegistry, Outcome, Refusal, RequestAccounts, Terms};
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::{APPLICATION, WireVersion};
use crate::protocol::payload::Object;
use crate::protocol::report::{ConversionReport, PendingMigration};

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
        let terms = Terms {
            tool: call.tool,
            wire: version.release(),
            policy: call.options.account_keys.unwrap_or_default(),
            on_loss: call.options.on_loss,
            buyer_selects_timezone: call.options.buyer_selects_timezone,
        };
        let hop = [APPLICATION, version.release()];
        let refuse = |refusal, report| {
            let error = match refusal {
                Refusal::Store(error) => error.into(),
                Refusal::Policy { pointer, reason } => {
                    AdcpError::inexpressible(hop, &pointer, reason)
                }
            };
            call.refuse(error, report)
        };
        let (mut request, mut report) = (call.request.clone(), ConversionReport::new(version));
        let mut accounts = match RequestAccounts::read(self, terms, &mut request).await {
            Ok(Some(accounts)) => accounts,
            Ok(None) => return call.prepare_request(version, request, report),
            Err(error) => return Err(refuse(error.into(), report)),
        };
        for withheld in accounts.substitute(&mut request) {
            for member in withheld.members {
                let reason = LossReason::AccountIdentityMigrationPending;
                let (tool, class) = (call.tool.name(), LossClass::Identity);
                report.lose(tool, hop, member, reason, class, tracing::Level::WARN);
            }
            (report.account_identity_migration_pending).push(PendingMigration {
                pointer: withheld.pointer,
                provisioned_wire_version: withheld.provisioned_wire_version,
                wire_version: version,
            });
        }
        if let Err(refusal) = accounts.admit_substitutes() {
            return Err(refuse(refusal, report));
        }
        let mut outgoing = call.prepare_request(version, request, report)?;
        if let Err(refusal) = accounts.claim(self).await {
            return Err(refuse(refusal, outgoing.report));
        }
        outgoing.accounts = Some(Arc::new(accounts));
        Ok(outgoing)
    }

    /// Records what a result says about the accounts of a request that [`Self::prepare`] made, and
    /// takes back the claims of one that came to nothing. If the store cannot be written, the result
    /// keeps the seller's answer, and its `metadata.account_store_error` says so.
    pub async fn settle(&self, outgoing: &Outgoing, result: &mut TaskResult<Map<Json>>) {
        let nothing = Object::new();
        let (Some(accounts), Some(outcome)) = (&outgoing.accounts, outcome(result, &nothing))
        else {
            return;
        };
        let unrecorded = accounts.unanswered(outcome);
        let written = accounts.settle(self, outcome).await;
        result.metadata.unrecorded_accounts = unrecorded;
        if let Err(error) = written {
            tracing::error!(target: "adcp::accounts", "a seller's answer was not recorded: {error}");
            result.metadata.account_store_error = Some(error.into());
        }
    }
}

/// It is `None` when nobody knows whether the seller acted.
fn outcome<'a>(result: &'a TaskResult<Object>, nothing: &'a Object) -> Option<Outcome<'a>> {
    match result.metadata.delivery {
        Delivery::NotSent => return Some(Outcome::Refused(None)),
        Delivery::Unknown => return None,
        Delivery::Answered => {}
    }
    // An answer that could not be converted or validated still tells what the seller did.
    let response = match (&result.data, &result.metadata.wire_response) {
        (Some(response), _) | (None, Some(Json::Object(response))) => response,
        (None, _) => nothing,
    };
    let Some(error) = &result.adcp_error else {
        return Some(Outcome::Accepted(response));
    };
    let says = |name| error.detail(name) == Some(&Json::Bool(true));
    match error.code() {
        _ if says("handler_completed") => Some(Outcome::Accepted(nothing)),
        "INTERNAL_ERROR" => None,
        "UNSUPPORTED_FEATURE" | "VALIDATION_ERROR" if says("wire_response_received") => {
            Some(Outcome::Accepted(response))
        }
        _ => Some(Outcome::Refused(Some(error))),
    }
}
