//! Runs the work on large messages off the async workers, so that small calls do not wait for it.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use tokio::sync::{Notify, Semaphore};
use tokio::task::spawn_blocking;
use tracing::Instrument;

/// A queue for a bounded number of blocking threads.
#[derive(Clone)]
pub(super) struct Lane(Arc<Semaphore>);

impl Lane {
    pub fn new(threads: usize) -> Self {
        let threads = threads.clamp(1, Semaphore::MAX_PERMITS);
        Self(Arc::new(Semaphore::new(threads)))
    }

    /// Takes a thread for each poll and none in between, so a handler that awaits its database
    /// holds up no other call. Gives nothing if the work panics or the runtime stops.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let mut work = Box::pin(work.in_current_span());
        let alarm = Arc::new(Alarm(Notify::new()));
        loop {
            let turn = self.0.clone().acquire_owned().await.ok()?;
            let waker = Waker::from(alarm.clone());
            let step = spawn_blocking(move || {
                let poll = work.as_mut().poll(&mut Context::from_waker(&waker));
                drop(turn);
                (work, poll)
            });
            work = match step.await.ok()? {
                (_, Poll::Ready(output)) => return Some(output),
                (work, Poll::Pending) => work,
            };
            alarm.0.notified().await;
        }
    }
}

struct Alarm(Notify);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}
