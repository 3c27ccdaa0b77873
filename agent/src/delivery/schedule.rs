//! When an event is next looked at.

use std::time::{Duration, SystemTime};

use uuid::Uuid;

use crate::outbox::Event;
use crate::store::{Change, Slot, StoreError};

const MAX_PAUSE: Duration = Duration::from_secs(3600);

/// The pause after an event's `attempts`th failure. `asked` is the buyer's `Retry-After`.
pub(super) fn pause(attempts: u32, asked: Option<Duration>) -> Duration {
    let own = backoff(
        Duration::from_secs(1),
        attempts.saturating_sub(1),
        MAX_PAUSE,
    );
    own.max(asked.unwrap_or_default().min(MAX_PAUSE))
}

/// The change that takes an event out of the way while it waits for others. It is no attempt.
pub(super) fn defer(slot: &Slot<Event>) -> Result<Option<Change>, StoreError> {
    let Some(mut event) = slot.value.clone() else {
        return Ok(None);
    };
    let wait = backoff(
        Duration::from_millis(250),
        event.deferrals,
        Duration::from_secs(60),
    );
    event.deferrals = event.deferrals.saturating_add(1);
    event.due_in(slot, SystemTime::now() + wait).map(Some)
}

/// Up to a quarter is taken off, so that events which failed together do not return together.
fn backoff(first: Duration, doublings: u32, most: Duration) -> Duration {
    let whole = first
        .saturating_mul(2_u32.saturating_pow(doublings))
        .min(most);
    whole - whole / 1024 * u32::from(Uuid::new_v4().as_bytes()[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_from_a_second_to_an_hour() {
        for (attempts, seconds) in [
            (1, 1),
            (2, 2),
            (5, 16),
            (12, 2048),
            (13, 3600),
            (u32::MAX, 3600),
        ] {
            let whole = Duration::from_secs(seconds);
            let pauses = Vec::from_iter((0..32).map(|_| pause(attempts, None)));
            assert!(pauses.iter().all(|it| (whole * 3 / 4..=whole).contains(it)));
            assert!(pauses.iter().any(|it| *it != pauses[0]));
        }
        assert_eq!(pause(1, Some(Duration::from_secs(90))).as_secs(), 90);
        assert_eq!(pause(1, Some(Duration::MAX)), MAX_PAUSE);
    }
}
