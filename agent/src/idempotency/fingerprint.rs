//! What makes two requests the same one.

use adcp::{Json, Release};
use serde::{Deserialize, Serialize};

use crate::protocol::digest::canonical_digest;
use crate::protocol::envelope::{MAJOR_VERSION, VERSION};
use crate::protocol::error::AdcpError;
use crate::protocol::idempotency::KEY;
use crate::protocol::tree::Object;
use crate::store::digest;

/// What a retry may change. The release is compared apart.
const INCIDENTAL: [&str; 5] = [KEY, "context", "governance_context", VERSION, MAJOR_VERSION];

/// Where a key means one request.
pub(crate) struct Scope {
    pub caller: String,
    /// As every release spells it. It is empty if the request names none.
    pub account: String,
    /// It is empty for all tools but `si_send_message`.
    pub session: String,
}

impl Scope {
    /// The key is random and is never stored, so it salts a natural key that could be guessed.
    pub(super) fn claim_id(&self, key: &str) -> String {
        digest(&[&self.caller, &self.account, &self.session, key])
    }
}

/// The digests of one request.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub(super) tool: String,
    release: String,
    sent: String,
    /// Of its forms in the application's release, before and after its formats are translated.
    upgraded: Vec<String>,
}

impl Fingerprint {
    pub fn new(tool: &str, release: Release, sent: Object) -> Result<Self, AdcpError> {
        Ok(Self {
            tool: tool.to_owned(),
            release: release.name().to_owned(),
            sent: hash(sent)?,
            upgraded: Vec::new(),
        })
    }

    pub fn add_upgraded(&mut self, request: Object) -> Result<(), AdcpError> {
        self.upgraded.push(hash(request)?);
        self.upgraded.dedup();
        Ok(())
    }

    /// To refuse a retry in another release would invite a new key, and so a second buy.
    pub(super) fn matches(&self, other: &Self) -> bool {
        let is_translation = self.release != other.release
            && (self.upgraded.iter()).any(|hash| other.upgraded.contains(hash));
        self.tool == other.tool && (self.sent == other.sent || is_translation)
    }
}

fn hash(mut request: Object) -> Result<String, AdcpError> {
    for name in INCIDENTAL {
        request.remove(name);
    }
    if let Some(Json::Object(webhook)) = request.get_mut("push_notification_config")
        && let Some(Json::Object(authentication)) = webhook.get_mut("authentication")
    {
        authentication.remove("credentials");
    }
    canonical_digest(&request.into())
}
