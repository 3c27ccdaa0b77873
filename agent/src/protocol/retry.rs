//! Whether a buyer may send a refused request again, and when.

use std::time::Duration;

use adcp::Recovery;

use super::error::{AdcpError, RETRY_SECONDS};

impl AdcpError {
    /// The least time to wait before sending the same request again, or `None` if it must not be
    /// sent again: the error is not transient, or the `retries` made so far have reached
    /// `max_retries`. A mutation must keep its idempotency key.
    ///
    /// It is `retry_after`, rounded up to seconds. Without one it is a second, doubled for each
    /// retry up to an hour; add jitter to that. An unknown code with no `recovery` counts as
    /// transient here, as the protocol asks of a buyer whose retries are bounded.
    ///
    /// ```
    /// use std::time::Duration;
    /// use adcp_agent::AdcpError;
    ///
    /// let error = AdcpError::new("SERVICE_UNAVAILABLE", "Try later.");
    /// assert_eq!(error.retry_delay(2, 3), Some(Duration::from_secs(4)));
    /// assert_eq!(error.retry_delay(3, 3), None);
    /// ```
    pub fn retry_delay(&self, retries: u32, max_retries: u32) -> Option<Duration> {
        let is_transient = matches!(self.stated_recovery(), None | Some(Recovery::Transient));
        let seconds = match self.retry_after() {
            Some(asked) => asked.as_secs_f64().ceil(),
            None => f64::from(retries).exp2().min(RETRY_SECONDS.1),
        };
        (is_transient && retries < max_retries).then(|| Duration::from_secs_f64(seconds))
    }
}
