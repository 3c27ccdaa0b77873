//! A ledger's settings.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;

use super::{Forced, Ledger, Reconcile, Settlement, Shared};
use crate::idempotency::{Claim, Claims, Limits};
use crate::outbox::Webhooks;
use crate::protocol::error::{AdcpError, ConfigError};
use crate::store::{Records, Store};
use crate::tasks::Tasks;

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);
const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

/// The settings of a [`Ledger`].
#[must_use]
pub struct LedgerBuilder {
    records: Records,
    window: Duration,
    lease: Duration,
    admits_anonymous: bool,
    reconcile: Option<Reconcile>,
    per_second: u32,
    burst: u32,
    webhooks: Option<Webhooks>,
}

impl LedgerBuilder {
    pub(super) fn new(store: impl Store) -> Self {
        Self {
            records: Records::new(store),
            window: DAY,
            lease: Duration::from_secs(60),
            admits_anonymous: false,
            reconcile: None,
            per_second: 60,
            burst: 300,
            webhooks: None,
        }
    }

    /// How long an answer is replayed, from an hour to a week. The default is a day.
    pub fn replay_window(mut self, window: Duration) -> Self {
        self.window = window;
        self
    }

    /// How long a handler may take before its claim counts as uncertain. Nothing is cancelled then,
    /// so make it longer than the slowest handler. The default is a minute.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// Treats all anonymous callers as one, who then share their keys, answers and tasks. Without
    /// this, they can use none of those.
    pub fn anonymous_callers_as_one(mut self) -> Self {
        self.admits_anonymous = true;
        self
    }

    /// Gives the hook that finds out what became of an uncertain claim, by looking for its
    /// [`id`](Claim::id) among the application's own records. A retry runs it in the handler's
    /// place, once the lease is over. An error counts as [`Settlement::Unknown`].
    pub fn reconcile<F>(mut self, hook: impl Fn(Claim) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Settlement, AdcpError>> + Send + 'static,
    {
        self.reconcile = Some(Box::new(move |claim| hook(claim).boxed()));
        self
    }

    /// How many new keys one caller may use for one account, in this process. Those of
    /// `get_products` are counted apart. The default is 60 a second, in bursts of up to 300. All of
    /// a caller's accounts together get ten times as many.
    pub fn rate_limit(mut self, per_second: u32, burst: u32) -> Self {
        (self.per_second, self.burst) = (per_second, burst);
        self
    }

    /// Takes on the webhooks that requests register, and declares `webhook_signing`. Each change of
    /// a task's status then commits its webhook too, for a `WebhookWorker` to deliver. Without this,
    /// registrations are left to the handlers.
    pub fn webhooks(mut self, settings: Webhooks) -> Self {
        self.webhooks = Some(settings);
        self
    }

    /// Checks the settings, and makes the ledger. It does not touch the store.
    ///
    /// # Errors
    ///
    /// A setting is out of its range.
    pub fn build(self) -> Result<Ledger, ConfigError> {
        if !(HOUR..=WEEK).contains(&self.window) {
            let cause = "it must be from an hour to a week";
            return Err(ConfigError::new("replay_window", cause));
        }
        if !(Duration::from_secs(1)..=self.window).contains(&self.lease) {
            let cause = "it must be from a second to the replay window";
            return Err(ConfigError::new("lease", cause));
        }
        if self.per_second == 0 || self.burst == 0 {
            return Err(ConfigError::new("rate_limit", "neither number can be zero"));
        }
        self.webhooks.as_ref().map(Webhooks::check).transpose()?;
        Ok(self.finish())
    }

    pub(super) fn finish(self) -> Ledger {
        Ledger(Arc::new(Shared {
            tasks: Tasks(self.records.clone()),
            claims: Claims {
                records: self.records,
                window: self.window,
                lease: self.lease,
                limits: Limits::new(self.per_second, self.burst),
                can_reconcile: self.reconcile.is_some(),
            },
            admits_anonymous: self.admits_anonymous,
            reconcile: self.reconcile,
            forced: Forced::default(),
            webhooks: self.webhooks,
            seller: OnceLock::new(),
        }))
    }
}

impl fmt::Debug for LedgerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LedgerBuilder")
            .field("store", &self.records)
            .field("replay_window", &self.window)
            .finish_non_exhaustive()
    }
}
