//! One attempt at one event: lease it, post it, and record what came of it.

use std::time::{Duration, SystemTime};

use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};

use super::schedule;
use crate::net::guarded::Guarded;
use crate::net::http::retry_after;
use crate::outbox::{Body, Event, Kind, Webhooks};
use crate::signing::{Message, Profile};
use crate::store::{Key, MAX_RACES, Records, Slot, StoreError};

/// It covers the post, and the commits before and after it, which may each take ten seconds.
const LEASE: Duration = Duration::from_secs(30);
/// How long a result or a report waits for earlier events, which its buyer may never accept.
const PATIENCE: Duration = Duration::from_secs(300);
/// How many rows of a stream are read at a time.
const PAGE: usize = 64;

pub(super) struct Courier {
    pub records: Records,
    pub settings: Webhooks,
    pub http: Guarded,
}

struct Failure {
    reason: String,
    /// Whether the buyer has said that no retry can succeed.
    is_final: bool,
    retry_after: Option<Duration>,
}

impl Courier {
    /// A commit that loses its race means that another worker has the event, so nothing is redone.
    pub async fn attempt(&self, slot: Slot<Event>) -> Result<(), StoreError> {
        let Some(mut event) = slot.value.clone() else {
            return Ok(());
        };
        if self.must_wait(&slot, &event).await {
            let changes = Vec::from_iter(schedule::defer(&slot)?);
            return self.records.commit(&changes).await.map(drop);
        }
        let now = SystemTime::now();
        if self.is_too_late(&event, now) {
            return self.bury(&slot, event).await;
        }
        event.attempts = event.attempts.saturating_add(1);
        event.first_attempt_at.get_or_insert(now);
        (event.not_before, event.deferrals) = (Some(now + LEASE), 0);
        let lease = [event.due_in(&slot, now + LEASE)?];
        if !self.records.commit(&lease).await? {
            return Ok(());
        }
        let [lease] = lease;
        let slot = slot.after(lease, event.clone());

        let Err(failure) = self.post(&event).await else {
            if event.kind == Kind::Final {
                self.supersede(slot.key()).await?;
            }
            self.records.commit(&[slot.remove()]).await?;
            return self.wake_next(slot.key()).await;
        };
        let next = SystemTime::now() + schedule::pause(event.attempts, failure.retry_after);
        tracing::debug!(target: "adcp::webhooks", "the webhook {} failed: {}", event.id, failure.reason);
        (event.not_before, event.failure) = (Some(next), Some(failure.reason));
        if failure.is_final || self.is_too_late(&event, next) {
            return self.bury(&slot, event).await;
        }
        let changes = [event.due_in(&slot, next)?];
        self.records.commit(&changes).await.map(drop)
    }

    /// An open state has nothing in it that tells its order, so it always waits its turn.
    async fn must_wait(&self, slot: &Slot<Event>, event: &Event) -> bool {
        if event.kind != Kind::Open && event.created_at.elapsed().is_ok_and(|age| age > PATIENCE) {
            return false;
        }
        // What cannot be read may be an earlier event. A store that is down fails the next commit.
        let Ok(first) = self.stream(slot.key(), 1).await else {
            return true;
        };
        (first.iter()).any(|first| first.value.is_some() && first.key() < slot.key())
    }

    fn is_too_late(&self, event: &Event, time: SystemTime) -> bool {
        let age = (event.first_attempt_at).and_then(|first| time.duration_since(first).ok());
        age.is_some_and(|age| age > self.settings.horizon)
    }

    async fn post(&self, event: &Event) -> Result<(), Failure> {
        let Body::Ready(body) = &event.body else {
            return Err(Failure::passing("it has no body"));
        };
        let headers = self.headers(event, body.as_bytes())?;
        let answer = self.http.notify(&event.url, headers, body.clone().into());
        let (status, headers) = answer.await.map_err(Failure::passing)?;
        if status.is_success() {
            return Ok(());
        }
        let code = signature_error(&headers).filter(|_| status == StatusCode::UNAUTHORIZED);
        let named = code
            .map(|code| format!(", with {code}"))
            .unwrap_or_default();
        Err(Failure {
            reason: format!("the buyer answered HTTP {}{named}", status.as_u16()),
            is_final: status == StatusCode::CONFLICT || code.is_some(),
            retry_after: retry_after(&headers),
        })
    }

    fn headers(&self, event: &Event, body: &[u8]) -> Result<HeaderMap, Failure> {
        let (mut headers, now) = (HeaderMap::new(), SystemTime::now());
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let proof = match (&event.authentication, &self.settings.key) {
            (Some(secret), _) => {
                (secret.legacy_scheme().map_err(Failure::passing)?).sign(body, now)
            }
            (None, Some(key)) => {
                let message = Message::new(&Method::POST, &event.url, &headers, body);
                (key.sign(Profile::Webhook, message, now)).map_err(Failure::passing)?
            }
            (None, None) => return Err(Failure::passing("this worker has no key to sign it with")),
        };
        headers.extend(proof);
        Ok(headers)
    }

    async fn bury(&self, slot: &Slot<Event>, mut event: Event) -> Result<(), StoreError> {
        let unrecorded = || "no attempt's outcome was recorded".to_owned();
        let reason = event.failure.get_or_insert_with(unrecorded).clone();
        if (self.records.commit(&event.bury(&self.records, slot)?)).await? {
            let (id, origin) = (&event.id, event.origin());
            tracing::warn!(target: "adcp::webhooks", "the webhook {id} to {origin} is dead: {reason}");
        }
        self.wake_next(slot.key()).await
    }

    /// Drops the open states that a delivered result has overtaken, since they are no longer true.
    async fn supersede(&self, own: &Key) -> Result<(), StoreError> {
        for _ in 0..MAX_RACES {
            let Ok(stream) = self.stream(own, PAGE).await else {
                return Ok(());
            };
            let earlier = stream.iter().filter(|slot| slot.key() < own);
            let changes = Vec::from_iter(earlier.map(Slot::remove));
            if changes.is_empty() {
                return Ok(());
            }
            self.records.commit(&changes).await?;
        }
        Ok(())
    }

    /// Makes the next event of a stream due now, if it has only been waiting its turn.
    async fn wake_next(&self, own: &Key) -> Result<(), StoreError> {
        let now = SystemTime::now();
        for slot in self.stream(own, 1).await? {
            if let Some(event) = &slot.value
                && event.deferrals > 0
                && event.not_before.is_none_or(|time| time <= now)
            {
                self.records.commit(&[event.due_in(&slot, now)?]).await?;
            }
        }
        Ok(())
    }

    /// The first events of the stream that `member` is in.
    async fn stream(&self, member: &Key, limit: usize) -> Result<Vec<Slot<Event>>, StoreError> {
        let start = Key::new(&*member.table, &*member.partition, "");
        self.records.page(&start, limit).await
    }
}

impl Failure {
    fn passing(reason: impl ToString) -> Self {
        Self {
            reason: reason.to_string(),
            is_final: false,
            retry_after: None,
        }
    }
}

/// The `webhook_*` code of a `Signature` challenge.
fn signature_error(headers: &HeaderMap) -> Option<&str> {
    headers
        .get_all(WWW_AUTHENTICATE)
        .iter()
        .find_map(|challenge| {
            let (scheme, parameters) = challenge.to_str().ok()?.split_once(' ')?;
            let (_, code) = parameters.split_once("error=")?;
            let is_in_code = |it: char| it.is_ascii_lowercase() || it == '_';
            let code = code
                .trim_start_matches('"')
                .split(|it| !is_in_code(it))
                .next()?;
            let is_known = code.starts_with("webhook_") && code.len() <= 64;
            (scheme.eq_ignore_ascii_case("Signature") && is_known).then_some(code)
        })
}
