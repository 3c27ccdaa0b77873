//! Holds a request to the seller's rules on signing.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::OriginalUri;
use http::StatusCode;
use http::request::Parts;

use crate::protocol::error::AdcpError;
use crate::protocol::identity::Identity;
use crate::protocol::negotiation::Transport;
use crate::signing::{Message, SignatureError, SignatureErrorKind as Kind};
use crate::verifier::{Operation, RequestSigning};
use crate::wire::rpc::Refusal;

/// Gives the caller. `credential` is what the hooks found, or their 401, which a signature can lift.
pub(super) async fn admit(
    rules: &RequestSigning,
    transport: Transport,
    head: &Parts,
    body: &Bytes,
    credential: Result<Option<Identity>, Refusal>,
) -> Result<Option<Identity>, Refusal> {
    // A router that nests ours has taken its prefix off the request's own URI.
    let uri = (head.extensions.get::<OriginalUri>()).map_or(&head.uri, |original| &original.0);
    let url = rules.url_of(uri.path_and_query().map_or("/", |path| path.as_str()));
    let message = Message::new(&head.method, &url, &head.headers, body);
    let operations = Operation::all_in(transport, message).map_err(refusal)?;
    let known = credential.as_ref().ok().cloned().flatten();
    match rules
        .admit(&operations, message, known)
        .await
        .map_err(refusal)?
    {
        None => credential,
        caller => Ok(caller),
    }
}

fn refusal(error: SignatureError) -> Refusal {
    let refused = |code| AdcpError::new(code, error.to_string());
    let mut stated = match error.kind() {
        Kind::Required => refused("AUTH_MISSING"),
        Kind::BodyMalformed => refused("INVALID_REQUEST"),
        kind if kind.is_transient() => {
            refused("SERVICE_UNAVAILABLE").with_retry_after(Duration::from_secs(1))
        }
        _ => refused("AUTH_INVALID"),
    };
    if error.status() == StatusCode::UNAUTHORIZED {
        stated = stated.with_detail("signature_error", error.code());
    }
    Refusal::new(error.status(), stated).challenge(error.challenge())
}
