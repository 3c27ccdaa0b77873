//! An exchange that gave no answer, and how far its request got.

use std::error::Error;
use std::time::Duration;

use adcp::{Json, Recovery};
use http::StatusCode;

use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::protocol::text::printable;

pub(crate) const UNAVAILABLE: &str = "SERVICE_UNAVAILABLE";

pub(crate) struct Fault {
    pub error: AdcpError,
    pub delivery: Delivery,
    /// What came in place of an answer.
    pub body: Option<Json>,
}

impl Fault {
    pub fn new(error: AdcpError, delivery: Delivery) -> Self {
        Self {
            error,
            delivery,
            body: None,
        }
    }

    /// A failure of what comes before the call, such as opening a session.
    pub fn unsent(error: AdcpError) -> Self {
        Self::new(error, Delivery::NotSent)
    }

    /// The request left, and what came back is no answer.
    pub fn unanswered(message: impl Into<String>) -> Self {
        Self::new(AdcpError::new(UNAVAILABLE, message), Delivery::Unknown)
    }

    pub fn of_network(error: reqwest::Error) -> Self {
        let is_unsent = error.is_connect() || error.is_builder();
        let cause = root_cause(&error.without_url());
        if is_unsent {
            return Self::unsent(AdcpError::new(
                UNAVAILABLE,
                format!("could not connect to the seller: {cause}"),
            ));
        }
        Self::unanswered(format!("the connection to the seller failed: {cause}"))
    }

    /// An HTTP refusal that holds no AdCP error. A 5xx may be a gateway's, after the seller acted.
    pub fn of_status(
        status: StatusCode,
        retry_after: Option<Duration>,
        has_credentials: bool,
        quote: &str,
    ) -> Self {
        let (code, hint) = match status.as_u16() {
            300..=399 => (
                MISCONFIGURED,
                ", a redirect that is not followed; use its target, or trust_origin",
            ),
            401 if has_credentials => ("AUTH_INVALID", ""),
            401 => ("AUTH_MISSING", ""),
            403 => ("PERMISSION_DENIED", ""),
            404..=406 => (MISCONFIGURED, "; check the URL and the transport"),
            429 => ("RATE_LIMITED", ""),
            408 | 500.. => (UNAVAILABLE, ""),
            _ => ("INVALID_REQUEST", ""),
        };
        let message = format!("the seller answered HTTP {status}{hint}{quote}");
        let mut error =
            AdcpError::new(code, message).with_detail("http_status", u64::from(status.as_u16()));
        if let Some(delay) = retry_after.filter(|_| error.recovery() == Recovery::Transient) {
            error = error.with_retry_after(delay);
        }
        // A 303 says where the result of a request that has been carried out is.
        let is_refused = status.is_client_error() || matches!(status.as_u16(), 307 | 308);
        Self::new(
            error,
            if is_refused {
                Delivery::Answered
            } else {
                Delivery::Unknown
            },
        )
    }

    /// The URLs are left out, since a path or a query may hold credentials.
    pub fn of_redirect_loop(status: StatusCode) -> Self {
        let message = format!(
            "the seller answered HTTP {status} in a redirect loop, back to a URL that was already asked; check the URL"
        );
        let error = AdcpError::new(MISCONFIGURED, message)
            .with_detail("http_status", u64::from(status.as_u16()));
        Self::new(error, Delivery::Answered)
    }

    pub fn is_transient(&self) -> bool {
        self.error.recovery() == Recovery::Transient
    }
}

pub(crate) const MISCONFIGURED: &str = "CONFIGURATION_ERROR";

impl From<Fault> for AdcpError {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}

/// The seller's own words, if it gave any, as the end of a message of ours.
pub(crate) fn quote(text: Option<&str>) -> String {
    (text.map(str::trim).filter(|text| !text.is_empty()))
        .map(|text| format!(" (it said: {})", printable(text)))
        .unwrap_or_default()
}

pub(super) fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    printable(&error.to_string())
}
