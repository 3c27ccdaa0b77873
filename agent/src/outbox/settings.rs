//! How a seller sends webhooks.

use std::time::Duration;

use adcp::{Release, V3_2};
use adcp_runtime::__private::ValueRef;

use crate::net::destination::Reach;
use crate::protocol::error::ConfigError;
use crate::protocol::tree::{Object, list};
use crate::signing::{Profile, SigningKey};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A seller's webhook settings, for [`LedgerBuilder::webhooks`](crate::LedgerBuilder::webhooks).
#[derive(Clone, Debug)]
#[must_use]
pub struct Webhooks {
    pub(crate) key: Option<SigningKey>,
    pub(crate) reach: Reach,
    pub(crate) horizon: Duration,
}

impl Webhooks {
    /// Webhooks to public HTTPS addresses, retried for a day. With no [`key`](Self::key), only a
    /// registration that gives `authentication` is accepted.
    pub fn new() -> Self {
        Self {
            key: None,
            reach: Reach::Public,
            horizon: DAY,
        }
    }

    /// Signs the webhooks of each registration that has no `authentication`. Buyers find its public
    /// part by the seller's `identity`, which only a seller on loopback may leave out.
    pub fn key(mut self, key: SigningKey) -> Self {
        self.key = Some(key);
        self
    }

    /// How long after its first attempt a webhook is retried, from a day to a week.
    pub fn retry_horizon(mut self, horizon: Duration) -> Self {
        self.horizon = horizon;
        self
    }

    /// For tests: sends to this machine, over HTTP too, and to nowhere else. Any buyer can then
    /// have the seller post to its local services, so never set it in production.
    pub fn allow_loopback(mut self) -> Self {
        self.reach = Reach::Loopback;
        self
    }

    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        if !(DAY..=7 * DAY).contains(&self.horizon) {
            let cause = "it must be from a day to a week";
            return Err(ConfigError::new("retry_horizon", cause));
        }
        Ok(())
    }

    /// Refuses a key that no buyer could find. Tests on loopback hand theirs over.
    pub(crate) fn check_published(&self, capabilities: ValueRef) -> Result<(), ConfigError> {
        let is_published = capabilities.text(&["identity", "brand_json_url"]).is_some();
        if self.key.is_some() && self.reach == Reach::Public && !is_published {
            let cause = "declare `identity` too, by which buyers find the key that signs them";
            return Err(ConfigError::new("webhooks", cause));
        }
        Ok(())
    }

    /// The capabilities' `webhook_signing`, in the application's release.
    pub(crate) fn capability(&self, application: Release) -> Object {
        let mut declared = Object::from([
            ("supported", self.key.is_some()),
            ("legacy_hmac_fallback", true),
        ]);
        if let Some(key) = &self.key {
            declared.insert("profile", Profile::Webhook.tag());
            declared.insert("algorithms", list([key.algorithm().name()]));
        }
        if application >= V3_2 {
            let seconds = self.horizon.as_secs_f64().ceil() as u64;
            declared.insert("delivery_retry_horizon_seconds", seconds);
        }
        declared
    }
}

impl Default for Webhooks {
    fn default() -> Self {
        Self::new()
    }
}
