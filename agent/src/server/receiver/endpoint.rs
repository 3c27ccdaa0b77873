//! The checks on a posted webhook, in their order, and the answer to it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use adcp::{Application, Json, Model, V3_1};
use adcp_runtime::__private::siblings;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use http_body_util::BodyExt;
use subtle::ConstantTimeEq;
use tokio::time::timeout;

use super::subscription::{Terms, is_operation_id, key_of};
use super::{Publication, Shared};
use crate::protocol::digest::canonical_digest;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::surrogates::mend_surrogates;
use crate::protocol::tree::Lookup;
use crate::server::body::discard;
use crate::signing::{Message, Profile, SignatureError};
use crate::store::digest;
use crate::webhook::{self, REPORT_TASK_TYPE};

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

const STATUSES: [&str; 9] = [
    "submitted",
    "working",
    "input-required",
    "auth-required",
    "completed",
    "failed",
    "canceled",
    "rejected",
    "unknown",
];

/// An answer other than 200. It names a code, and quotes nothing.
pub(super) struct Refusal {
    status: StatusCode,
    code: String,
    challenge: Option<HeaderValue>,
}

pub(super) async fn serve<A: Application>(
    State(shared): State<Arc<Shared<A>>>,
    request: Request,
) -> Result<StatusCode, Refusal> {
    let (head, mut body) = request.into_parts();
    let outcome = receive(shared, &head, &mut body).await;
    discard(body);
    match outcome? {
        Publication::InProgress => {
            Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "in_progress"))
        }
        Publication::Conflict => Err(Refusal::new(StatusCode::CONFLICT, "conflict")),
        _ => Ok(StatusCode::OK),
    }
}

async fn receive<A: Application>(
    shared: Arc<Shared<A>>,
    head: &Parts,
    body: &mut Body,
) -> Result<Publication, Refusal> {
    if !is_json(head) {
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "not_json"));
    }
    let unknown = || Refusal::new(StatusCode::NOT_FOUND, "unknown_operation");
    let operation_id = head.uri.path().rsplit('/').next();
    let operation_id = (operation_id.filter(|id| is_operation_id(id))).ok_or_else(unknown)?;
    let terms = shared.records.load::<Terms>(key_of(operation_id)).await;
    let terms = terms.map_err(AdcpError::from)?.value.ok_or_else(unknown)?;
    let permit = (shared.room.enter(&terms.seller))
        .ok_or_else(|| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "busy"))?;
    let bytes = (timeout(BODY_TIMEOUT, read(body)).await)
        .map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "body_too_slow"))??;

    let query = head.uri.query().map(|query| format!("?{query}"));
    let url = format!(
        "{}/{operation_id}{}",
        shared.base,
        query.unwrap_or_default()
    );
    let message = Message::new(&head.method, &url, &head.headers, &bytes);
    authenticate(&shared, &terms, message).await?;

    let version = WireVersion::among(siblings(A::RELEASE).iter(), &terms.release);
    let lacking = || {
        AdcpError::new(
            "CONFIGURATION_ERROR",
            "a subscription's release is not known",
        )
    };
    let release = version.ok_or_else(lacking)?.release();
    let mended = mend_surrogates(&bytes);
    let malformed = || Refusal::new(StatusCode::BAD_REQUEST, "invalid_payload");
    let json = Json::from_json(mended.as_deref().unwrap_or(&bytes)).map_err(|_| malformed())?;
    let is_bare = release < V3_1
        && json.get("task_type").is_none()
        && json.get("media_buy_deliveries").is_some();
    check_token(&terms, &json, is_bare)?;
    if !is_bare {
        check_envelope(&json, operation_id)?;
    }
    let hash = canonical_digest(&json).map_err(|_| malformed())?;
    let webhook = webhook::decode_keyed(&bytes, release, Some(operation_id), Some(&hash));
    let webhook = webhook.map_err(|error| {
        tracing::warn!(target: "adcp::webhooks", "a webhook was refused: {error}");
        malformed()
    })?;
    let publishing = shared.publish(
        terms.seller,
        operation_id,
        webhook,
        Some(hash),
        Some(permit),
    );
    Ok(publishing.await?)
}

fn is_json(head: &Parts) -> bool {
    let media_type =
        (head.headers.get(CONTENT_TYPE)).and_then(|value| value.to_str().ok()?.split(';').next());
    media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json"))
}

async fn read(body: &mut Body) -> Result<Bytes, Refusal> {
    let mut bytes = Vec::new();
    loop {
        if body.size_hint().lower().saturating_add(bytes.len() as u64) > MAX_BODY_BYTES as u64 {
            return Err(Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "body_too_large",
            ));
        }
        let Some(frame) = body.frame().await else {
            return Ok(bytes.into());
        };
        let frame = frame.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "body_cut_off"))?;
        bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
    }
}

async fn authenticate<A: Application>(
    shared: &Shared<A>,
    terms: &Terms,
    message: Message<'_>,
) -> Result<(), Refusal> {
    if let Some(secret) = &terms.authentication {
        let scheme = (secret.legacy_scheme())
            .map_err(|error| AdcpError::new("CONFIGURATION_ERROR", error.to_string()))?;
        return Ok(scheme.verify(message, SystemTime::now())?);
    }
    // A replica that has just started may not have registered it yet, and a 401 would end the retries.
    if !shared.verifier.knows(&terms.seller) {
        let cause = "a subscription's seller is not a registered signer";
        return Err(AdcpError::new("CONFIGURATION_ERROR", cause).into());
    }
    (shared
        .verifier
        .verify_as(&terms.seller, Profile::Webhook, message))
    .await?;
    Ok(())
}

fn check_token(terms: &Terms, body: &Json, is_bare: bool) -> Result<(), Refusal> {
    let is_right = match (&terms.token, body.text(&["token"])) {
        (None, _) => true,
        (Some(_), None) => is_bare && terms.authentication.is_some(),
        (Some(own), Some(given)) => own.as_bytes().ct_eq(digest(&[given]).as_bytes()).into(),
    };
    (is_right.then_some(())).ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, "token_invalid"))
}

/// Decoding tolerates a status that it does not know, but nothing could be claimed for one.
fn check_envelope(body: &Json, operation_id: &str) -> Result<(), Refusal> {
    let text = |name| body.text(&[name]);
    // A shared secret does not cover the URL. A seller that was given no id sends the task's.
    let is_misdirected = text("task_type") != Some(REPORT_TASK_TYPE)
        && text("operation_id").is_some_and(|id| id != operation_id && Some(id) != text("task_id"));
    let code = match ["task_id", "task_type", "timestamp", "status"].map(text) {
        [Some(_), Some(_), Some(_), Some(status)] => match text("idempotency_key") {
            None => "missing_idempotency_key",
            _ if !STATUSES.contains(&status) => "invalid_envelope_status",
            _ if is_misdirected => "operation_id_mismatch",
            _ => return Ok(()),
        },
        _ => "missing_envelope_fields",
    };
    Err(Refusal::new(StatusCode::BAD_REQUEST, code))
}

impl Refusal {
    fn new(status: StatusCode, code: &str) -> Self {
        Self {
            status,
            code: code.to_owned(),
            challenge: None,
        }
    }
}

impl From<SignatureError> for Refusal {
    fn from(error: SignatureError) -> Self {
        Self {
            challenge: (error.status() == StatusCode::UNAUTHORIZED).then(|| error.challenge()),
            ..Self::new(error.status(), &error.code())
        }
    }
}

/// The buyer's own failure, which the seller need only know to retry.
impl From<AdcpError> for Refusal {
    fn from(error: AdcpError) -> Self {
        tracing::error!(target: "adcp::webhooks", "a webhook was not acted on: {error}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable")
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = serde_json::json!({"error": self.code}).to_string();
        let mut response =
            (self.status, [(CONTENT_TYPE, "application/json")], body).into_response();
        (response.headers_mut()).extend(self.challenge.map(|value| (WWW_AUTHENTICATE, value)));
        response
    }
}
