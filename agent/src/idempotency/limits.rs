//! Bounds how fast one scope can add keys to the store.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use lru::LruCache;

use super::Scope;

/// The scope that has been quiet longest is forgotten, which only refills its bucket.
const MAX_SCOPES: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

/// A buyer chooses its accounts, so all of them together get only this many times the limit of one.
const CALLER_SCALE: f64 = 10.0;

/// The buckets that a new key draws on.
#[derive(Clone, Copy)]
pub(super) struct Buckets {
    caller: u64,
    account: u64,
}

/// A token bucket for each caller and each of its accounts, in this process.
pub(crate) struct Limits {
    per_second: f64,
    burst: f64,
    hasher: RandomState,
    buckets: Mutex<LruCache<u64, Bucket>>,
}

struct Bucket {
    tokens: f64,
    counted_at: Instant,
}

impl Limits {
    /// Neither number is zero.
    pub fn new(per_second: u32, burst: u32) -> Self {
        Self {
            per_second: per_second.into(),
            burst: burst.into(),
            hasher: RandomState::new(),
            buckets: Mutex::new(LruCache::new(MAX_SCOPES)),
        }
    }

    /// Reads have their own, so that browsing cannot keep a buyer from buying.
    pub(super) fn buckets(&self, scope: &Scope, is_read: bool) -> Buckets {
        let hash =
            |account: Option<&String>| self.hasher.hash_one((&scope.caller, account, is_read));
        Buckets {
            caller: hash(None),
            account: hash(Some(&scope.account)),
        }
    }

    /// Takes a token from both or neither, or says when there will be one.
    pub(super) fn take(&self, buckets: Buckets, now: Instant) -> Result<(), Duration> {
        self.take_one(buckets.caller, CALLER_SCALE, now)?;
        (self.take_one(buckets.account, 1.0, now)).inspect_err(|_| self.refund_one(buckets.caller))
    }

    fn take_one(&self, bucket: u64, scale: f64, now: Instant) -> Result<(), Duration> {
        let (per_second, burst) = (self.per_second * scale, self.burst * scale);
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        let bucket = buckets.get_or_insert_mut(bucket, || Bucket {
            tokens: burst,
            counted_at: now,
        });
        let earned = now.duration_since(bucket.counted_at).as_secs_f64() * per_second;
        bucket.tokens = burst.min(bucket.tokens + earned);
        bucket.counted_at = bucket.counted_at.max(now);
        if bucket.tokens < 1.0 {
            let wait = (1.0 - bucket.tokens) / per_second;
            return Err(Duration::try_from_secs_f64(wait).unwrap_or_default());
        }
        bucket.tokens -= 1.0;
        Ok(())
    }

    /// Gives back the token of a key that was not new.
    pub(super) fn refund(&self, buckets: Buckets) {
        self.refund_one(buckets.caller);
        self.refund_one(buckets.account);
    }

    fn refund_one(&self, bucket: u64) {
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bucket) = buckets.peek_mut(&bucket) {
            bucket.tokens += 1.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_refills_at_its_rate_up_to_its_burst() {
        let (limits, start) = (Limits::new(2, 3), Instant::now());
        let taken = |after: u64| {
            let now = start + Duration::from_secs(after);
            (0..10)
                .filter(|_| limits.take_one(7, 1.0, now).is_ok())
                .count()
        };
        assert_eq!(taken(0), 3);
        assert_eq!(
            limits.take_one(7, 1.0, start),
            Err(Duration::from_millis(500))
        );
        assert_eq!([taken(1), taken(100)], [2, 3]);
    }

    #[test]
    fn the_number_of_buckets_is_bounded() {
        let (limits, now) = (Limits::new(1, 1), Instant::now());
        for bucket in 0..20_000 {
            limits.take_one(bucket, 1.0, now).unwrap();
        }
        assert_eq!(limits.buckets.lock().unwrap().len(), MAX_SCOPES.get());
    }
}
