//! Keeps each idempotency key to the version that it was first sent in. In another version the
//! same request has other bytes, and a seller would see a conflict or a second buy.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::cache::lock;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;

/// How many of the latest keys are remembered.
const CAPACITY: usize = 65_536;

#[derive(Default)]
pub(super) struct Pins(Mutex<Keys>);

#[derive(Default)]
struct Keys {
    versions: HashMap<Arc<str>, WireVersion>,
    oldest_first: VecDeque<Arc<str>>,
}

impl Pins {
    pub fn get(&self, key: &str) -> Option<WireVersion> {
        lock(&self.0).versions.get(key).copied()
    }

    /// Pins a key that is about to be sent, and refuses one that is pinned to another version.
    pub fn hold(&self, key: &str, version: WireVersion) -> Result<(), AdcpError> {
        let mut keys = lock(&self.0);
        match keys.versions.get(key) {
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
        if keys.oldest_first.len() == CAPACITY
            && let Some(oldest) = keys.oldest_first.pop_front()
        {
            keys.versions.remove(&oldest);
        }
        let key = Arc::<str>::from(key);
        keys.oldest_first.push_back(key.clone());
        keys.versions.insert(key, version);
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
        }
        assert_eq!(pins.get("0"), None);
        assert!(pins.hold("1", V3_1.into()).is_err());
        assert_eq!(lock(&pins.0).versions.len(), CAPACITY);
    }
}
