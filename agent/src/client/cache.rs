//! A value that is fetched once for all who ask at the same time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::protocol::error::AdcpError;

pub(super) struct Cache<T> {
    ttl: Duration,
    state: Mutex<State<T>>,
    /// Held during a fetch. If its holder is cancelled, the next in line fetches.
    turn: tokio::sync::Mutex<()>,
}

struct State<T> {
    kept: Option<(Instant, Arc<T>)>,
    /// How many fetches have ended, and how the last one did.
    fetches: u64,
    last: Option<Result<Arc<T>, AdcpError>>,
}

impl<T> Cache<T> {
    pub fn new(ttl: Duration) -> Self {
        let state = State {
            kept: None,
            fetches: 0,
            last: None,
        };
        Self {
            ttl,
            state: Mutex::new(state),
            turn: tokio::sync::Mutex::new(()),
        }
    }

    /// The value, if it has been fetched and has not expired.
    pub fn peek(&self) -> Option<Arc<T>> {
        let (fetched, value) = lock(&self.state).kept.clone()?;
        (fetched.elapsed() < self.ttl).then_some(value)
    }

    /// Callers that wait on a fetch share its failure too, but a failure is not kept for later ones.
    pub async fn get(
        &self,
        fetch: impl Future<Output = Result<T, AdcpError>>,
    ) -> Result<Arc<T>, AdcpError> {
        let seen = lock(&self.state).fetches;
        if let Some(value) = self.peek() {
            return Ok(value);
        }
        let _turn = self.turn.lock().await;
        let shared = {
            let state = lock(&self.state);
            state.last.clone().filter(|_| state.fetches != seen)
        };
        match shared {
            Some(outcome) => outcome,
            None => self.keep(fetch.await),
        }
    }

    /// Fetches anew. Others go on using the old value meanwhile, and keep it if this fails.
    pub async fn refresh(
        &self,
        fetch: impl Future<Output = Result<T, AdcpError>>,
    ) -> Result<Arc<T>, AdcpError> {
        let _turn = self.turn.lock().await;
        self.keep(fetch.await)
    }

    /// Drops the value, unless `is_stale` finds that it has been replaced already.
    pub fn forget(&self, is_stale: impl FnOnce(&Arc<T>) -> bool) -> Option<Arc<T>> {
        let (_, value) = lock(&self.state)
            .kept
            .take_if(|(_, value)| is_stale(value))?;
        Some(value)
    }

    fn keep(&self, outcome: Result<T, AdcpError>) -> Result<Arc<T>, AdcpError> {
        let outcome = outcome.map(Arc::new);
        let mut state = lock(&self.state);
        if let Ok(value) = &outcome {
            state.kept = Some((Instant::now(), value.clone()));
        }
        state.fetches += 1;
        state.last = Some(outcome.clone());
        outcome
    }
}

/// No holder leaves its value half changed, so poison means nothing here.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
