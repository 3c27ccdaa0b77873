//! Lets operations that wait for a database go to it together, and so share a sync or a round trip.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::{Either, select};
use tokio::sync::oneshot;

use super::StoreError;

/// So that one group does not keep other operations and other processes waiting for long.
const MAX_REQUESTS: usize = 256;

pub(super) type Outcome<A> = Result<A, StoreError>;

/// The requests that no group has taken yet, oldest first. `A` is the answer to one.
pub(super) struct Queue<R, A>(Arc<Mutex<Vec<Queued<R, A>>>>);

/// Requests that are served as one.
pub(super) struct Group<R, A>(Vec<Waiting<R, A>>);

struct Waiting<R, A> {
    request: R,
    caller: oneshot::Sender<Outcome<A>>,
}

/// Its caller has the other reference to the ticket, and sees by that whether it is still queued.
type Queued<R, A> = (Waiting<R, A>, Arc<()>);

impl<R, A> Queue<R, A> {
    /// Waits for the answer. If its `turn` comes first, this caller has `serve` take a group and
    /// answer it, which must go on even if the caller is dropped.
    pub async fn ask<T: Future, S: Future<Output = Outcome<()>>>(
        &self,
        request: R,
        turn: impl Fn() -> T,
        serve: impl Fn(T::Output) -> S,
    ) -> Outcome<A> {
        let ((caller, mut answer), ticket) = (oneshot::channel(), Arc::new(()));
        self.join(Waiting { request, caller }, Arc::clone(&ticket));
        let is_queued = || Arc::strong_count(&ticket) > 1;
        while is_queued() {
            let turn = match select(&mut answer, pin!(turn())).await {
                Either::Left((answer, _)) => return answer.map_err(StoreError::unavailable)?,
                Either::Right((turn, _)) => turn,
            };
            if is_queued() {
                serve(turn).await?;
            }
        }
        answer.await.map_err(StoreError::unavailable)?
    }

    /// Takes the oldest requests that `fits` admits, and forgets those whose callers have gone.
    pub fn take(&self, mut fits: impl FnMut(&R) -> bool) -> Group<R, A> {
        let mut queued = self.queued();
        queued.retain(|(it, _)| !it.caller.is_closed());
        let oldest = ..queued.len().min(MAX_REQUESTS);
        let taken = queued.extract_if(oldest, |(it, _)| fits(&it.request));
        Group(taken.map(|(it, _)| it).collect())
    }

    fn join(&self, waiting: Waiting<R, A>, ticket: Arc<()>) {
        let mut queued = self.queued();
        // During an outage no group is taken, so it must not grow for callers that have gone.
        if queued.len() == queued.capacity() {
            queued.retain(|(it, _)| !it.caller.is_closed());
        }
        queued.push((waiting, ticket));
    }

    fn queued(&self) -> MutexGuard<'_, Vec<Queued<R, A>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R, A> Group<R, A> {
    pub fn requests(&self) -> impl Iterator<Item = &R> + Clone {
        self.0.iter().map(|it| &it.request)
    }

    /// Gives each caller its outcome, in the order of the requests.
    pub fn answer(self, outcomes: impl IntoIterator<Item = Outcome<A>>) {
        for (waiting, outcome) in self.0.into_iter().zip(outcomes) {
            let _has_gone = waiting.caller.send(outcome);
        }
    }

    pub fn fail(self, error: &StoreError) {
        self.answer(std::iter::repeat_with(|| Err(error.copy())));
    }
}

impl<R, A> Clone for Queue<R, A> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<R, A> Default for Queue<R, A> {
    fn default() -> Self {
        Self(Arc::default())
    }
}
