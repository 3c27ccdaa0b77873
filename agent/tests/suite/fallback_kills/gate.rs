//! Every step of a purchase passes here, and the test may hold it.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

/// It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// One purchase at a time may be under way, beside any number that are held.
#[derive(Default)]
pub struct Gate {
    state: Mutex<State>,
    has_held: Notify,
}

#[derive(Default)]
struct State {
    steps: Vec<String>,
    stop: Option<usize>,
    held: Vec<oneshot::Sender<()>>,
}

impl Gate {
    pub async fn pass(&self, step: String) {
        let (release, released) = oneshot::channel();
        {
            let mut state = self.state.lock().unwrap();
            let index = state.steps.len();
            state.steps.push(step);
            if state.stop != Some(index) {
                return;
            }
            state.held.push(release);
        }
        self.has_held.notify_one();
        let _dropped = released.await;
    }

    /// Gives the steps since the last call. The one that comes after `stop` others will be held.
    pub fn reset(&self, stop: Option<usize>) -> Vec<String> {
        let mut state = self.state.lock().unwrap();
        state.stop = stop;
        std::mem::take(&mut state.steps)
    }

    /// Waits for the stop, and gives the steps up to it and with it.
    pub async fn until_held(&self) -> Vec<String> {
        let waited = timeout(PATIENCE, self.has_held.notified()).await;
        let steps = self.reset(None);
        assert!(waited.is_ok(), "the purchase ended at {steps:?}");
        steps
    }

    pub fn release(&self) {
        self.state.lock().unwrap().held.clear();
    }
}
