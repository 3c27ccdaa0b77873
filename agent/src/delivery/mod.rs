//! Signs and posts the outbox.

mod attempt;
mod flights;
mod schedule;

use std::fmt;
use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::time::sleep;

use self::attempt::Courier;
use self::flights::Flights;
use crate::net::guarded::Guarded;
use crate::net::tls::Tls;
use crate::outbox::{Event, PENDING};
use crate::protocol::error::{AdcpError, ConfigError};
use crate::seller::ledger::Ledger;
use crate::store::{Change, StoreError, milliseconds};

/// How many due events are read at a time.
const SCAN: usize = 128;
/// How long a row that this release cannot read stays out of the way. Another replica may read it.
const UNREADABLE_PAUSE: Duration = Duration::from_secs(60);

/// Delivers the webhooks of a [`Ledger`]. Any number of workers, in any processes, may share a store.
///
/// ```
/// use adcp_agent::store::MemoryStore;
/// use adcp_agent::{Ledger, WebhookWorker, Webhooks};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), adcp_agent::ConfigError> {
/// let webhooks = Webhooks::new().allow_loopback();
/// let ledger = Ledger::builder(MemoryStore::new()).webhooks(webhooks).build()?;
/// tokio::spawn(WebhookWorker::new(&ledger)?.run(std::future::pending()));
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct WebhookWorker {
    courier: Arc<Courier>,
    max_concurrent: usize,
    max_per_buyer: usize,
    poll_interval: Duration,
}

impl WebhookWorker {
    /// A worker that trusts the system's root certificates.
    ///
    /// # Errors
    ///
    /// The ledger has no [webhooks](crate::LedgerBuilder::webhooks), or the roots cannot be loaded.
    pub fn new(ledger: &Ledger) -> Result<Self, ConfigError> {
        Self::with_tls(ledger, &Tls::default())
    }

    /// As [`Self::new`], trusting the root certificates in this PEM text too.
    ///
    /// # Errors
    ///
    /// As for [`Self::new`], or the text holds no certificate.
    pub fn with_roots(ledger: &Ledger, pem: impl Into<Vec<u8>>) -> Result<Self, ConfigError> {
        let tls = Tls {
            roots: vec![pem.into()],
            identity: None,
        };
        Self::with_tls(ledger, &tls)
    }

    /// Limits the attempts under way, in all and for one caller. Anonymous callers are told apart
    /// by their URLs' origins. The defaults are 256 and 16, and the least is 1.
    pub fn concurrency(mut self, in_all: usize, per_buyer: usize) -> Self {
        (self.max_concurrent, self.max_per_buyer) = (in_all.max(1), per_buyer.max(1));
        self
    }

    /// How often an idle worker looks for retries, and for events of other processes. Those of its
    /// own ledger wake it at once. The default is a second, and the least is 10 ms.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.poll_interval = interval.max(Duration::from_millis(10));
        self
    }

    /// Delivers until `stop` is ready, and then ends the attempts that are under way. It outlasts a
    /// store that fails. If it is dropped, its attempts are made again when their leases end.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let (bell, mut stop) = (Arc::new(Notify::new()), pin!(stop));
        let wake: Arc<dyn Fn() + Send + Sync> = {
            let bell = bell.clone();
            Arc::new(move || bell.notify_one())
        };
        self.courier.records.watch(PENDING, &wake);
        let mut flights = Flights::new(self.max_concurrent, self.max_per_buyer);
        while stop.as_mut().now_or_never().is_none() {
            let outcome = match self.scan(&mut flights).await {
                Ok(true) => {
                    tokio::task::yield_now().await;
                    Ok(())
                }
                Ok(false) => tokio::select! {
                    () = &mut stop => break,
                    landed = async { match flights.land().await {
                        Some(landed) => landed,
                        None => pending().await,
                    } } => landed,
                    () = bell.notified() => Ok(()),
                    () = sleep(self.poll_interval) => Ok(()),
                },
                Err(error) => Err(error),
            };
            // An event that could not be leased is still due, and would be tried again at once.
            if let Err(error) = outcome {
                tracing::error!(target: "adcp::webhooks", "webhooks are held up: {error}");
                tokio::select! {
                    () = &mut stop => break,
                    () = sleep(self.poll_interval) => {}
                }
            }
        }
        while let Some(landed) = flights.land().await {
            if let Err(error) = landed {
                tracing::error!(target: "adcp::webhooks", "an attempt was not recorded: {error}");
            }
        }
    }

    /// Delivers until nothing is due, for a scheduled job or a test. Retries that fall due later
    /// stay in the outbox.
    ///
    /// # Errors
    ///
    /// The store failed.
    pub async fn run_until_idle(&self) -> Result<(), AdcpError> {
        let mut flights = Flights::new(self.max_concurrent, self.max_per_buyer);
        while self.scan(&mut flights).await? || flights.land().await.transpose()?.is_some() {}
        Ok(())
    }

    fn with_tls(ledger: &Ledger, tls: &Tls) -> Result<Self, ConfigError> {
        let lacking = || ConfigError::new("webhooks", "the ledger was built without them");
        let settings = ledger.webhooks().ok_or_else(lacking)?.clone();
        Ok(Self {
            courier: Arc::new(Courier {
                http: Guarded::new(settings.reach, tls)?,
                records: ledger.records().clone(),
                settings,
            }),
            max_concurrent: 256,
            max_per_buyer: 16,
            poll_interval: Duration::from_secs(1),
        })
    }

    /// Starts the attempts that there is room for, and says whether to look again at once.
    async fn scan(&self, flights: &mut Flights) -> Result<bool, StoreError> {
        flights.land_ready()?;
        if flights.is_full() {
            return Ok(false);
        }
        let (records, now) = (&self.courier.records, SystemTime::now());
        let due = records.due::<Event>(PENDING, now, SCAN).await?;
        let may_hide_more = due.len() >= SCAN;
        let (mut moves, mut waiting) = (Vec::new(), Vec::new());
        for found in due {
            match found {
                Ok(slot) => waiting.extend(flights.start(&self.courier, slot)),
                Err((key, row)) => {
                    let later = milliseconds(now + UNREADABLE_PAUSE);
                    let stored = Some(row.value.clone());
                    moves.push(Change::new(key, stored, Some(row.with_due_at(later))));
                }
            }
        }
        // The backlog of a buyer that is at its limit must not hide the events of others.
        if may_hide_more && !flights.is_full() {
            for slot in waiting.iter().skip(SCAN / 2) {
                moves.extend(schedule::defer(slot)?);
            }
        }
        if !moves.is_empty() {
            records.commit(&moves).await?;
        }
        Ok(!moves.is_empty())
    }
}

impl fmt::Debug for WebhookWorker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebhookWorker")
            .field("store", &self.courier.records)
            .field("settings", &self.courier.settings)
            .finish_non_exhaustive()
    }
}
