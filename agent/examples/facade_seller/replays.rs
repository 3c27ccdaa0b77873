//! Answers a repeated idempotency key with its first response.

use std::collections::HashMap;

use adcp::v3_2::ErrorCode;
use adcp::{Json, Map, Message, Model};
use adcp_agent::AdcpError;

/// Each key, in its account if it has one, with its request and its response.
#[derive(Default)]
pub struct Replays(HashMap<(Option<String>, String), [Map<Json>; 2]>);

impl Replays {
    /// Runs `act`, unless the request has been carried out before.
    pub fn once<R: Message>(
        &mut self,
        account_id: Option<&str>,
        key: &str,
        request: &R,
        act: impl FnOnce() -> Result<R::Response, AdcpError>,
    ) -> Result<R::Response, AdcpError> {
        let mut request: Map<Json> = recast(request)?;
        // A retry may differ in these, and is still the same request.
        for name in ["context", "adcp_version", "adcp_major_version"] {
            request.remove(name);
        }
        let key = (account_id.map(str::to_owned), key.to_owned());
        match self.0.get(&key) {
            Some([first, response]) if *first == request => {
                let mut response = response.clone();
                response.insert("replayed", true);
                recast(&response)
            }
            Some(_) => {
                let message = "This idempotency key was used for a different request.";
                Err(AdcpError::from_code(
                    ErrorCode::IdempotencyConflict,
                    message,
                ))
            }
            None => {
                let response = act()?;
                self.0.insert(key, [request, recast(&response)?]);
                Ok(response)
            }
        }
    }
}

/// Reads a value as another model. A failure is this seller's own fault.
pub fn recast<T: Model>(value: &impl Model) -> Result<T, AdcpError> {
    (value.cast()).map_err(|error| AdcpError::new("INTERNAL_ERROR", error.to_string()))
}
