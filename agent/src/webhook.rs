//! Task webhooks (`core/mcp-webhook-payload.json`), in the peer's release.
//!
//! A [`Ledger`](crate::Ledger) with [`Webhooks`](crate::Webhooks) sends them, and a
//! `WebhookReceiver` takes them in. These functions are for a transport of your own. Sign the bytes
//! that [`encode`] returns, and verify the bytes that you received before you [`decode`] them.
//!
//! Each function takes or gives 3.2 types, and has a twin for any other [`Application`].

mod body;
mod delivery;
mod result;

use std::convert::identity;
use std::fmt;

use adcp::v3_2::McpWebhookPayload;
use adcp::{App3_2, Application, Converted, Model, Release, Speaks};
use adcp_runtime::__private::Payload;
use adcp_runtime::__private::model::Codec;

use self::body::{NAME, unreadable};
use self::delivery::Framing;
pub(crate) use self::delivery::TASK_TYPE as REPORT_TASK_TYPE;
use self::result::EmbeddedResult;
use crate::convert;
use crate::convert::tolerance::broken_characters;
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::{Exchange, Role};
use crate::protocol::report::ConversionReport;
use crate::protocol::surrogates::mend_surrogates;
use crate::protocol::warning::Warning;
use crate::protocol::wire_error;

/// A task webhook in the application's types.
#[non_exhaustive]
pub struct Webhook<A: Application = App3_2> {
    /// The notification.
    pub payload: A::Webhook,
    /// What the upgrade lost.
    pub conversion: ConversionReport,
    /// What was [tolerated](crate::Validation::Tolerant) in the body.
    pub warnings: Vec<Warning>,
}

impl<A: Application> Webhook<A> {
    /// The embedded result as the message `T`, if there is one. The payload's own `result` is a
    /// union that is told apart by shape alone, so prefer this. A delivery report is read as a
    /// `GetMediaBuyDeliveryResponse`.
    ///
    /// # Errors
    ///
    /// The seller's own error, if the task ended badly and its result is an `adcp_error` and not a
    /// `T`. Otherwise the webhook is about another tool, or its result does not fit `T`.
    pub fn result<T: Model>(&self) -> Result<Option<T>, AdcpError>
    where
        A: Speaks<T>,
    {
        let result = EmbeddedResult::find(A::RELEASE, &self.payload, A::TOOL)?;
        result.map(EmbeddedResult::read).transpose()
    }
}

/// Reads a webhook's body for a buyer. `release` is that of the call which started the task. A 3.0
/// webhook may lack its `operation_id`; give the one that you registered it with.
///
/// A 3.0 delivery report, bare or in an envelope, becomes the `result` of a `media_buy_delivery`
/// payload. For a bare one, `idempotency_key` and `task_id` are the body's SHA-256, and `timestamp`
/// is the end of its period. The id of a report's only buy serves as a missing `operation_id`.
///
/// # Errors
///
/// `VALIDATION_ERROR` if the body has a fault in `release` that is not tolerated, or
/// `UNSUPPORTED_FEATURE` if 3.2 cannot carry it.
pub fn decode(
    body: impl AsRef<[u8]>,
    release: Release,
    operation_id: Option<&str>,
) -> Result<Webhook, AdcpError> {
    decode_for(body, release, operation_id)
}

/// As [`decode`], into the types of the application `A`.
///
/// # Errors
///
/// As for [`decode`].
pub fn decode_for<A: Application>(
    body: impl AsRef<[u8]>,
    release: Release,
    operation_id: Option<&str>,
) -> Result<Webhook<A>, AdcpError> {
    decode_keyed(body.as_ref(), release, operation_id, None)
}

/// As [`decode_for`]. A bare report takes `bare_key` in place of the SHA-256 of its bytes, which
/// callers of [`decode`] may have stored.
pub(crate) fn decode_keyed<A: Application>(
    body: &[u8],
    release: Release,
    operation_id: Option<&str>,
    bare_key: Option<&str>,
) -> Result<Webhook<A>, AdcpError> {
    let mut exchange = Exchange::new(Role::Buyer, NAME, A::RELEASE, release.into());
    let payload = read(&mut exchange, body, operation_id, bare_key)?;
    Ok(Webhook {
        payload: payload.root().read().map_err(unreadable)?,
        conversion: exchange.report,
        warnings: exchange.warnings,
    })
}

/// Writes a webhook's body for a seller. `release` is the [buyer's](crate::Context::release), kept
/// from the call which started the task.
///
/// For 3.0, a `media_buy_delivery` payload becomes its bare report, as that release prescribes. The
/// pointers of the losses are then into the report.
///
/// # Errors
///
/// `VALIDATION_ERROR` if the payload is invalid, or `VERSION_UNSUPPORTED` if `release` cannot
/// carry it.
pub fn encode(
    payload: &McpWebhookPayload,
    release: Release,
) -> Result<Converted<String>, AdcpError> {
    encode_for::<App3_2>(payload, release)
}

/// As [`encode`], from the types of the application `A`.
///
/// # Errors
///
/// As for [`encode`].
pub fn encode_for<A: Application>(
    payload: &A::Webhook,
    release: Release,
) -> Result<Converted<String>, AdcpError> {
    write(A::RELEASE, payload, release, Framing::Bare)
}

/// As [`encode`], but a 3.0 delivery report keeps its envelope. Use it for a buyer that refuses a
/// bare report, as version 6.11 of the TypeScript SDK does.
///
/// # Errors
///
/// As for [`encode`].
pub fn encode_enveloped(
    payload: &McpWebhookPayload,
    release: Release,
) -> Result<Converted<String>, AdcpError> {
    encode_enveloped_for::<App3_2>(payload, release)
}

/// As [`encode_enveloped`], from the types of the application `A`.
///
/// # Errors
///
/// As for [`encode`].
pub fn encode_enveloped_for<A: Application>(
    payload: &A::Webhook,
    release: Release,
) -> Result<Converted<String>, AdcpError> {
    write(A::RELEASE, payload, release, Framing::Enveloped)
}

/// As [`encode_for`], for an application that is known only by its release.
pub(crate) fn encode_in(
    application: Release,
    payload: &dyn Codec,
    release: Release,
) -> Result<Converted<String>, AdcpError> {
    write(application, payload, release, Framing::Bare)
}

/// The steps of a buyer, from the bytes to a payload in the application's release.
fn read(
    exchange: &mut Exchange,
    bytes: &[u8],
    operation_id: Option<&str>,
    bare_key: Option<&str>,
) -> Result<Payload, AdcpError> {
    let mended = mend_surrogates(bytes);
    let was_mended = mended.is_some();
    let bytes = mended.unwrap_or_else(|| bytes.to_vec());
    let payload = Payload::parse(exchange.releases(), bytes).map_err(unreadable)?;
    let broken = was_mended.then(|| broken_characters(&payload));

    let mut payload = match Framing::of(&payload, exchange.peer) {
        Some(framing) => delivery::upgrade(exchange, payload, framing, operation_id, bare_key)?,
        None => body::upgrade(exchange, body::WHOLE, payload, operation_id)?,
    };
    exchange.warnings.extend(broken.unwrap_or_default());
    payload.settle();
    Ok(payload)
}

/// The steps of a seller. `framing` is how a delivery report goes to a 3.0 buyer.
fn write(
    application: Release,
    payload: &dyn Codec,
    release: Release,
    framing: Framing,
) -> Result<Converted<String>, AdcpError> {
    let mut exchange = Exchange::new(Role::Seller, NAME, application, release.into());
    let mut payload = Payload::of(exchange.releases(), payload).map_err(unreadable)?;
    wire_error::prepare_within(&mut payload).map_err(unreadable)?;

    let downgraded = match Framing::of(&payload, exchange.peer) {
        Some(Framing::Enveloped) => delivery::downgrade(&mut exchange, payload, framing)?,
        _ => {
            body::WHOLE.validate(application, &mut payload)?;
            convert::outbound(&mut exchange, body::WHOLE, payload, identity)?
        }
    };
    Ok(Payload::written(downgraded))
}

// Deriving these three would ask the same of the marker.
impl<A: Application> Clone for Webhook<A> {
    fn clone(&self) -> Self {
        Self {
            payload: self.payload.clone(),
            conversion: self.conversion.clone(),
            warnings: self.warnings.clone(),
        }
    }
}

impl<A: Application> fmt::Debug for Webhook<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook")
            .field("payload", &self.payload)
            .field("conversion", &self.conversion)
            .field("warnings", &self.warnings)
            .finish()
    }
}

impl<A: Application> PartialEq for Webhook<A> {
    fn eq(&self, other: &Self) -> bool {
        (&self.payload, &self.conversion, &self.warnings)
            == (&other.payload, &other.conversion, &other.warnings)
    }
}
