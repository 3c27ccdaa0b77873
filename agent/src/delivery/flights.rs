//! The attempts that one worker has under way.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::{Id, JoinError, JoinSet};

use super::attempt::Courier;
use crate::outbox::Event;
use crate::store::{Slot, StoreError};

type Landed = Result<(), StoreError>;

/// Each is a task of its own, so none holds a connection of the store while it is not polled.
pub(super) struct Flights {
    tasks: JoinSet<Landed>,
    flights: HashMap<Id, Flight>,
    max_concurrent: usize,
    max_per_buyer: usize,
}

struct Flight {
    event: String,
    buyer: String,
}

impl Flights {
    pub fn new(max_concurrent: usize, max_per_buyer: usize) -> Self {
        Self {
            tasks: JoinSet::new(),
            flights: HashMap::new(),
            max_concurrent,
            max_per_buyer,
        }
    }

    pub fn is_full(&self) -> bool {
        self.tasks.len() >= self.max_concurrent
    }

    /// Gives the slot back if its event must wait for room.
    pub fn start(&mut self, courier: &Arc<Courier>, slot: Slot<Event>) -> Option<Slot<Event>> {
        let event = slot.value.as_ref()?;
        // It is due until its lease has been committed.
        if self.flights.values().any(|it| it.event == event.id) {
            return None;
        }
        let buyer = event.caller.clone().unwrap_or_else(|| event.origin());
        let own = self.flights.values().filter(|it| it.buyer == buyer);
        if self.is_full() || own.count() >= self.max_per_buyer {
            return Some(slot);
        }
        let (event, courier) = (event.id.clone(), courier.clone());
        let task = self.tasks.spawn(async move { courier.attempt(slot).await });
        self.flights.insert(task.id(), Flight { event, buyer });
        None
    }

    /// Waits for one to end. It is `None` if none is under way.
    pub async fn land(&mut self) -> Option<Landed> {
        let joined = self.tasks.join_next_with_id().await?;
        Some(self.forget(joined))
    }

    pub fn land_ready(&mut self) -> Landed {
        let mut outcome = Ok(());
        while let Some(joined) = self.tasks.try_join_next_with_id() {
            outcome = outcome.and(self.forget(joined));
        }
        outcome
    }

    fn forget(&mut self, joined: Result<(Id, Landed), JoinError>) -> Landed {
        let (id, landed) = joined.unwrap_or_else(|error| {
            (
                error.id(),
                Err(StoreError::unavailable("an attempt panicked")),
            )
        });
        self.flights.remove(&id);
        landed
    }
}
