//! A seller's durable state: the steps that claim keys and keep tasks, and the handle on both.

mod builder;
mod entry;
mod forced;
mod hooks;
mod keyed;
mod once;
mod polls;
mod reports;
mod settlement;
mod status;
mod task;
mod withdrawal;

use std::fmt;
use std::sync::{Arc, OnceLock};

use adcp::{Release, V3_0};
use futures_util::future::BoxFuture;

pub use self::builder::LedgerBuilder;
pub(super) use self::entry::Entry;
use self::forced::Forced;
pub(super) use self::keyed::Keyed;
pub use self::settlement::Settlement;
pub use self::task::Task;
use super::SellerState;
use crate::idempotency::{Claim, Claims};
use crate::outbox::Webhooks;
use crate::protocol::error::{AdcpError, ConfigError};
use crate::store::Store;
use crate::tasks::Tasks;

type Reconcile =
    Box<dyn Fn(Claim) -> BoxFuture<'static, Result<Settlement, AdcpError>> + Send + Sync>;

/// A seller's idempotency keys and tasks, in a [`Store`] that all of its replicas share.
///
/// Give it to [`SellerBuilder::ledger`](crate::SellerBuilder::ledger), and keep a clone to advance
/// tasks and to settle claims. Its errors are for the operator, and may name the store.
///
/// ```
/// use adcp_agent::store::MemoryStore;
/// use adcp_agent::{Ledger, Seller};
///
/// let ledger = Ledger::new(MemoryStore::new());
/// let seller = Seller::builder("Trails").protocol("signals").ledger(ledger.clone()).build()?;
/// assert!(seller.tools().any(|(tool, _)| tool.name() == "get_task_status"));
/// # Ok::<(), adcp_agent::ConfigError>(())
/// ```
#[derive(Clone)]
pub struct Ledger(Arc<Shared>);

struct Shared {
    claims: Claims,
    tasks: Tasks,
    admits_anonymous: bool,
    reconcile: Option<Reconcile>,
    forced: Forced,
    webhooks: Option<Webhooks>,
    /// The seller without its handlers, which would keep alive the clones that they hold.
    seller: OnceLock<SellerState>,
}

impl Ledger {
    /// A ledger with the default settings.
    pub fn new(store: impl Store) -> Self {
        Self::builder(store).finish()
    }

    /// Starts a ledger with other settings.
    pub fn builder(store: impl Store) -> LedgerBuilder {
        LedgerBuilder::new(store)
    }

    /// Up to `limit` claims whose leases have ended with no outcome, in the order in which those
    /// ended. For the next ones, give the last of these as `after`. Each refuses its retries until
    /// it is reconciled or [settled](Self::settle).
    ///
    /// # Errors
    ///
    /// The store failed.
    pub async fn uncertain_claims(
        &self,
        after: Option<&Claim>,
        limit: usize,
    ) -> Result<Vec<Claim>, AdcpError> {
        Ok(self.0.claims.uncertain(after, limit).await?)
    }

    /// Says what became of an uncertain claim, for its next retry. It is `false` if nothing was
    /// changed: no claim with this id is uncertain now, or the settlement is `Unknown`.
    ///
    /// # Errors
    ///
    /// `VALIDATION_ERROR` if the answer is not a response of the claim's tool, or of one that a
    /// facade calls for it. Otherwise the store failed.
    pub async fn settle(&self, claim_id: &str, settlement: Settlement) -> Result<bool, AdcpError> {
        if matches!(settlement, Settlement::Unknown) {
            return Ok(false);
        }
        let application = self.0.seller.get().map(|it| it.served.application());
        let decide = |claim: &Claim| {
            settlement.check(application, &claim.tool)?;
            settlement.answer()
        };
        let withdraw = |caller: Option<String>, tasks: Vec<String>| async move {
            let withdrawal = self.withdrawal(caller.as_deref(), &tasks).await;
            withdrawal.map(|it| it.changes)
        };
        self.0.claims.settle(claim_id, decide, withdraw).await
    }

    /// The task that `caller` knows by this id, open or ended. An anonymous caller is `None`.
    ///
    /// # Errors
    ///
    /// The store failed.
    pub async fn task(&self, caller: Option<&str>, id: &str) -> Result<Option<Task>, AdcpError> {
        let found = self.0.tasks.find(caller, id).await?;
        Ok(found.map(|record| Task::stored(self, record)))
    }

    /// Up to `limit` open tasks of all callers, oldest first. For the next ones, give the last of
    /// these as `after`.
    ///
    /// # Errors
    ///
    /// The store failed.
    pub async fn open_tasks(
        &self,
        after: Option<&Task>,
        limit: usize,
    ) -> Result<Vec<Task>, AdcpError> {
        let open = self.0.tasks.open(after.map(Task::record), limit).await?;
        Ok(Vec::from_iter(
            open.into_iter().map(|record| Task::stored(self, record)),
        ))
    }

    /// Lends the ledger what it needs to advance tasks outside any call.
    pub(super) fn bind(&self, seller: &SellerState) -> Result<(), ConfigError> {
        let first = self.0.seller.get_or_init(|| SellerState {
            handlers: Default::default(),
            ledger: None,
            ..seller.clone()
        });
        if first.served.application() != seller.served.application() {
            let cause = "it serves a seller of another release, so make one for each";
            return Err(ConfigError::new("ledger", cause));
        }
        Ok(())
    }

    /// The members of the capabilities' `adcp.idempotency` that are numbers of seconds.
    pub(super) fn promises(&self, application: Release) -> impl Iterator<Item = (&str, u64)> {
        let Claims { window, lease, .. } = &self.0.claims;
        let lease = ("in_flight_max_seconds", lease.as_secs());
        [("replay_ttl_seconds", window.as_secs())]
            .into_iter()
            .chain((application != V3_0).then_some(lease))
    }

    fn seller(&self) -> Result<&SellerState, AdcpError> {
        self.0.seller.get().ok_or_else(|| {
            let message = "build a seller with this ledger before you advance its tasks";
            AdcpError::new("CONFIGURATION_ERROR", message)
        })
    }

    /// Anonymous callers could read and replay each other's answers. `release` is the buyer's.
    fn admit(&self, caller: Option<&str>, release: Release) -> Result<(), AdcpError> {
        if caller.is_some() || self.0.admits_anonymous {
            return Ok(());
        }
        let code = if release == V3_0 {
            "AUTH_REQUIRED"
        } else {
            "AUTH_MISSING"
        };
        let message = "idempotency keys and tasks need an authenticated caller";
        Err(AdcpError::new(code, message))
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger")
            .field("store", &self.0.claims.records)
            .field("replay_window", &self.0.claims.window)
            .finish_non_exhaustive()
    }
}
