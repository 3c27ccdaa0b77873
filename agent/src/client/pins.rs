//! Keeps each idempotency key to the version that it was first sent in. In another version the
//! same request has other bytes, and a seller would see a conflict or a second buy.

use std::sync::Mutex;

use lru::LruCache;

use super::cache::lock;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;

/// How many of the latest keys are remembered.
const CAPACITY: usize = 65_536;

/// It is read only with `peek`, so keys are forgotten in the order that they were first sent.
pub(super) struct Pins(Mutex<LruCache<String, WireVersion>>);

impl Default for Pins {
    fn default() -> Self {
        // A bounded cache would allocate its whole table for every client.
        Self(Mutex::new(LruCache::unbounded()))
    }
}

impl Pins {
    pub fn get(&self, key: &str) -> Option<WireVersion> {
        lock(&self.0).peek(key).copied()
    }

    /// Pins a key that is about to be sent, and refuses one that is pinned to another version.
    pub fn hold(&self, key: &str, version: WireVersion) -> Result<(), AdcpError> {
        let mut keys = lock(&self.0);
        match keys.peek(key) {
            Some(first) if *first == version => return Ok(()),
            Some(first) => {
                let message = format!(
                    "this idempotency key was sent in {first}, so it cannot be sent in {version}"
                );
                return Err(
                    AdcpError::new("IDEMPOTENCY_CONFLICT", message).with_field("/idempotency_key")
                );
            }
            None => {}
        }
        if keys.len() == CAPACITY {
            keys.pop_lru();
        }
        keys.put(key.to_owned(), version);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use adcp::{V3_0, V3_1};

    use super::*;

    #[test]
    fn only_the_oldest_key_is_forgotten() {
        let pins = Pins::default();
        for key in 0..=CAPACITY {
            pins.hold(&key.to_string(), V3_0.into()).unwrap();
            // Reading the oldest key does not save it.
            assert_eq!(pins.get("0").is_some(), key < CAPACITY);
        }
        assert_eq!(pins.get("0"), None);
        assert!(pins.hold("1", V3_1.into()).is_err());
        assert_eq!(lock(&pins.0).len(), CAPACITY);
    }
}
