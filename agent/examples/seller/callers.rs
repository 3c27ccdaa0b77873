//! Who may call, by bearer token.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;

use adcp_agent::{AdcpError, Identity};
use http::HeaderMap;
use http::header::AUTHORIZATION;
use serde::Deserialize;

use crate::shop::Live;
use crate::shop::book::digest;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Caller {
    id: String,
    token: String,
    /// Whether it may use the test controller.
    #[serde(default)]
    sandbox: bool,
}

/// By the digests of their tokens, so that the time of a lookup tells nothing of them.
pub struct Callers(HashMap<String, Identity>);

impl Callers {
    pub fn read(file: &Path) -> Result<Self, Box<dyn Error>> {
        let bytes =
            std::fs::read(file).map_err(|error| format!("cannot read {file:?}: {error}"))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        // The parser's own complaint may quote a token.
        let callers: Vec<Caller> = serde_json::from_str(&text)
            .map_err(|error| format!("{file:?} is no list of callers, at line {}", error.line()))?;
        let mut known = HashMap::new();
        for Caller { id, token, sandbox } in callers {
            let identity = Identity::new(id);
            let identity = if sandbox {
                identity
            } else {
                identity.with(Live)
            };
            if token.is_empty() || known.insert(digest(&[&token]), identity).is_some() {
                return Err(format!("each caller in {file:?} needs a token of its own").into());
            }
        }
        Ok(Self(known))
    }

    pub fn admit(&self, headers: &HeaderMap) -> Result<Option<Identity>, AdcpError> {
        let credential =
            (headers.get(AUTHORIZATION)).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, token)) =
            credential.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(AdcpError::new("AUTH_MISSING", "Send a bearer token."));
        };
        let identity = self.0.get(&digest(&[token])).cloned();
        identity
            .map(Some)
            .ok_or_else(|| AdcpError::new("AUTH_INVALID", "This token is not known."))
    }
}
