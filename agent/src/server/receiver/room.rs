//! How many webhooks are read and handled at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const MAX_CONCURRENT: usize = 256;
/// A place is taken before the sender is known, so whoever has one URL must not fill them all.
const MAX_PER_SELLER: usize = 64;

/// The places that are taken, by seller.
#[derive(Clone, Default)]
pub(super) struct Room(Arc<Mutex<HashMap<String, usize>>>);

/// Dropping it frees the place.
pub(super) struct Place {
    room: Room,
    seller: String,
}

impl Room {
    pub fn enter(&self, seller: &str) -> Option<Place> {
        let mut taken = self.taken();
        if taken.values().sum::<usize>() >= MAX_CONCURRENT
            || taken.get(seller).is_some_and(|own| *own >= MAX_PER_SELLER)
        {
            return None;
        }
        *taken.entry(seller.to_owned()).or_default() += 1;
        Some(Place {
            room: self.clone(),
            seller: seller.to_owned(),
        })
    }

    fn taken(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut taken = self.room.taken();
        match taken.get_mut(&self.seller) {
            Some(own) if *own > 1 => *own -= 1,
            _ => _ = taken.remove(&self.seller),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_seller_cannot_fill_the_room() {
        let room = Room::default();
        let fill = |seller| Vec::from_iter(std::iter::from_fn(|| room.enter(seller)));
        let held = ["a", "b", "c", "d", "e"].map(fill);
        assert_eq!(held.each_ref().map(Vec::len), [64, 64, 64, 64, 0]);
        drop(held);
        assert!(room.taken().is_empty());
    }
}
