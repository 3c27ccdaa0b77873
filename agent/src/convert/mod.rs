//! Takes a payload between the peer's release and the application's, for buyers, sellers and
//! webhooks alike.

pub(crate) mod part;
pub(crate) mod summary;
pub(crate) mod tolerance;
pub(crate) mod validation;

use adcp::{Conversion, Converted};
use adcp_runtime::__private::Payload;

use self::part::Part;
use self::summary::log_summary;
use self::tolerance::Tolerance;
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::{Exchange, Role};

/// Reads past what `tolerance` allows in a peer's payload, validates it, and upgrades it.
///
/// `options` adds what only the caller knows, such as the request that is being answered. Losses
/// and warnings go to the exchange, even if it fails.
pub(crate) fn inbound<'a>(
    exchange: &mut Exchange,
    part: Part<'a>,
    payload: Payload,
    tolerance: Tolerance,
    options: impl FnOnce(Conversion<'a>) -> Conversion<'a>,
) -> Result<Payload, AdcpError> {
    let (role, peer) = (exchange.role, exchange.peer);
    let conversion = options(part.conversion(role, peer, exchange.application));
    let upgraded = payload.convert(&tolerance.apply_to(conversion));
    let Converted { value, report, .. } = upgraded.map_err(|error| {
        part.record(exchange, error.losses());
        // An invalid source is the likelier cause, so it is named first.
        (part.judge(peer, error.source_problems()).err())
            .unwrap_or_else(|| part.unconvertible(role, &error))
    })?;
    part.record(exchange, report.losses());
    (exchange.warnings).extend(tolerance::warnings(&report, part.pointer));
    part.judge(peer, report.source_problems())?;
    if role == Role::Seller {
        log_summary(&report);
    }
    Ok(value)
}

/// Validates the application's payload, and downgrades it. The rest is as for [`inbound`].
///
/// A buyer's request is judged as it was written. A seller's response is judged as its buyer will
/// read it, so a fault in a member that the buyer's release lacks does not fail the call.
pub(crate) fn outbound<'a>(
    exchange: &mut Exchange,
    part: Part<'a>,
    mut payload: Payload,
    options: impl FnOnce(Conversion<'a>) -> Conversion<'a>,
) -> Result<Converted<Payload>, AdcpError> {
    let (role, application, peer) = (exchange.role, exchange.application, exchange.peer);
    // A failed conversion does not give the payload back, so its problems are found first. The verdicts are
    // remembered, and the conversion reports a subject that is unknown.
    let problems = (payload.validate(application, part.subject)).unwrap_or_default();
    let conversion = options(part.conversion(role, application, peer));
    let mut downgraded = payload.convert(&conversion).map_err(|error| {
        part.record(exchange, error.losses());
        (part.judge(application, &problems).err())
            .unwrap_or_else(|| part.unconvertible(role, &error))
    })?;
    part.record(exchange, downgraded.report.losses());
    match role {
        Role::Buyer => part.judge(application, &problems)?,
        Role::Seller => {
            log_summary(&downgraded.report);
            // The conversion has checked its result, unless the source was invalid.
            if !problems.is_empty() {
                part.validate(peer, &mut downgraded.value)?;
            }
        }
    }
    Ok(downgraded)
}
