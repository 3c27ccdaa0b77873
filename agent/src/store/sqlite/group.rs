//! Lets the commits that wait for the connection share one transaction, and so one sync.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;

use crate::store::{Change, StoreError};

/// So that one transaction does not keep readers and other processes waiting for long.
const MAX_COMMITS: usize = 256;

/// Whether a commit's rows had the values that it expected.
pub(super) type Verdict = Result<bool, StoreError>;

/// The commits that no transaction has taken yet, oldest first.
#[derive(Clone, Default)]
pub(super) struct Queue(Arc<Mutex<Vec<Waiting>>>);

pub(super) struct Waiting {
    pub changes: Vec<Change>,
    pub caller: oneshot::Sender<Verdict>,
}

impl Queue {
    pub fn join(&self, changes: &[Change]) -> oneshot::Receiver<Verdict> {
        let (caller, verdict) = oneshot::channel();
        let changes = changes.to_vec();
        self.lock().push(Waiting { changes, caller });
        verdict
    }

    pub fn take(&self) -> Vec<Waiting> {
        self.forget_abandoned();
        let mut waiting = self.lock();
        let count = waiting.len().min(MAX_COMMITS);
        waiting.drain(..count).collect()
    }

    /// Drops the commits whose callers have failed or gone.
    pub fn forget_abandoned(&self) {
        self.lock().retain(|commit| !commit.caller.is_closed());
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Waiting>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
