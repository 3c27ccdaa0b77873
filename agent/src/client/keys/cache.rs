//! When a signer's keys are fetched again. Strangers can send any key id, so each fetch is rationed.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{KeyFetcher, Published, Source};
use crate::client::cache::lock;
use crate::signing::{Jwk, SignatureErrorKind as Kind};
use crate::verifier::{KeySource, Wanted};

// All in seconds.
const MAX_AGE: u64 = 30 * 60;
const PAUSE_AFTER_SUCCESS: u64 = 30;
const PAUSE_AFTER_FAILURE: u64 = 60;

pub(super) struct Cached(Arc<Shared>);

struct Shared {
    fetcher: KeyFetcher,
    source: Source,
    state: Mutex<State>,
    /// Held during a fetch.
    turn: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
struct State {
    kept: Option<(i64, Published)>,
    /// When the last fetch was, and how it ended.
    last: Option<(i64, Result<(), Kind>)>,
}

impl Cached {
    pub fn new(fetcher: KeyFetcher, source: Source) -> Self {
        Self(Arc::new(Shared {
            fetcher,
            source,
            state: Mutex::default(),
            turn: Arc::default(),
        }))
    }

    async fn refresh(&self, wanted: Wanted<'_>) {
        let turn = self.0.turn.clone().lock_owned().await;
        if !lock(&self.0.state).is_due(wanted) {
            return;
        }
        let (shared, now) = (self.0.clone(), wanted.now);
        // In a task of its own, or a sender could start fetches at will by hanging up.
        let fetch = tokio::spawn(async move {
            let outcome = shared.fetcher.fetch(&shared.source, now).await;
            lock(&shared.state).record(outcome, now);
            drop(turn);
        });
        fetch.await.ok();
    }
}

impl KeySource for Cached {
    fn key<'a>(&'a self, wanted: Wanted<'a>) -> BoxFuture<'a, Result<Option<Jwk>, Kind>> {
        async move {
            if lock(&self.0.state).is_due(wanted) {
                self.refresh(wanted).await;
            }
            lock(&self.0.state).key(wanted)
        }
        .boxed()
    }
}

impl State {
    /// A message that a cached key verifies must not wait for some other signer's server.
    fn is_due(&self, wanted: Wanted) -> bool {
        let Some((time, outcome)) = self.last else {
            return true;
        };
        let pause = if outcome.is_ok() {
            PAUSE_AFTER_SUCCESS
        } else {
            PAUSE_AFTER_FAILURE
        };
        let had_key =
            (self.kept.as_ref()).is_some_and(|(_, kept)| kept.keys.get(wanted.key_id).is_some());
        time.abs_diff(wanted.now) >= pause
            && (wanted.is_missing || (had_key && self.fresh(wanted.now).is_none()))
    }

    fn fresh(&self, now: i64) -> Option<&Published> {
        let (time, published) = self.kept.as_ref()?;
        (time.abs_diff(now) < MAX_AGE).then_some(published)
    }

    fn key(&self, wanted: Wanted) -> Result<Option<Jwk>, Kind> {
        if let Some((_, Err(kind))) = self.last.filter(|_| wanted.is_missing) {
            return Err(kind);
        }
        if let Some(published) = self.fresh(wanted.now)
            && let Some(key) = published.keys.get(wanted.key_id)
        {
            let verdict = if wanted.is_for_webhook {
                published.for_webhooks
            } else {
                published.for_requests
            };
            return verdict.map(|()| Some(key.clone()));
        }
        self.last
            .map_or(Ok(()), |(_, outcome)| outcome)
            .map(|()| None)
    }

    /// Keys outlast an outage until they are too old, but not their operator's disowning them.
    fn record(&mut self, outcome: Result<Published, Kind>, now: i64) {
        self.last = Some((now, outcome.as_ref().map(|_| ()).map_err(|kind| *kind)));
        match outcome {
            Ok(published) => self.kept = Some((now, published)),
            Err(kind) if kind.is_transient() => {}
            Err(kind) => {
                tracing::warn!(target: "adcp::signing", "a signer's keys are not trusted: {kind:?}");
                self.kept = None;
            }
        }
    }
}
