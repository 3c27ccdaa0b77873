//! The keys that make a mutation safe to repeat.

use uuid::Uuid;

/// A fresh `idempotency_key`: a random UUID, which is valid in every release.
///
/// Make one for each mutation, and keep it with the request. A retry must send the same key, or the
/// seller will act again.
///
/// # Panics
///
/// The operating system gives no random numbers.
#[must_use]
pub fn idempotency_key() -> String {
    Uuid::new_v4().to_string()
}
