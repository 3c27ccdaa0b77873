//! Follows an event stream to the response that it carries.
//!
//! In an MCP session the seller may ask things in the stream, and may close it for us to resume.
//! The call has been delivered by then, so every fault here leaves its fate unknown.

use std::time::{Duration, Instant};

use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, StatusCode};
use reqwest::{Response, Url};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::rpc::{EVENT_STREAM, is_event_stream};
use crate::net::fault::Fault;
use crate::net::http::{Body, Http, retry_after};
use crate::wire::events::Events;
use crate::wire::incoming::Incoming;
use crate::wire::outbound::Event;

pub(super) const SESSION_HEADER: &str = "mcp-session-id";

/// The pause before resuming if the seller names none, and the least after a failure to resume.
const USUAL_PAUSE: Duration = Duration::from_secs(1);
/// Keeps `retry: 0` from making a busy loop.
const LEAST_PAUSE: Duration = Duration::from_millis(50);
/// With this many of our replies under way, the stream waits for one of them.
const MAX_REPLIES: usize = 16;

pub(super) struct Stream<'a> {
    http: &'a Http,
    /// Where the call was taken, after any redirects.
    url: Url,
    /// The id of the awaited response.
    id: &'a str,
    /// The headers of the MCP session. With none, we only listen.
    session: Option<HeaderMap>,
    started: Instant,
    limit: Duration,
    events: Events,
    replies: JoinSet<()>,
}

impl<'a> Stream<'a> {
    /// Reads events up to the response, passing over notifications and progress. `limit` is what is
    /// left of the call's time, which the caller enforces.
    pub async fn read(
        http: &'a Http,
        response: Response,
        id: &'a str,
        mut session: Option<HeaderMap>,
        limit: Duration,
    ) -> Result<Incoming, Fault> {
        // The stream of `initialize` belongs to the session that it opens.
        if let Some(headers) = &mut session {
            keep_session_id(headers, response.headers());
        }
        let mut stream = Self {
            http,
            url: response.url().clone(),
            id,
            session,
            started: Instant::now(),
            limit,
            events: Events::default(),
            replies: JoinSet::new(),
        };
        let answer = stream.follow(response).await;
        stream.replies.detach_all();
        answer
    }

    async fn follow(&mut self, mut response: Response) -> Result<Incoming, Fault> {
        loop {
            let fault = match self.listen(response).await {
                Err(fault) if fault.is_transient() => fault,
                outcome => return outcome,
            };
            self.events.disconnect();
            let last_id = HeaderValue::from_bytes(&self.events.last_id).ok();
            let last_id = last_id.filter(|id| !id.is_empty());
            let Some((mut headers, last_id)) = self.session.clone().zip(last_id) else {
                return Err(fault);
            };
            headers.insert("last-event-id", last_id);
            headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
            response = self.resume(headers, fault).await?;
        }
    }

    /// Reads one connection.
    async fn listen(&mut self, response: Response) -> Result<Incoming, Fault> {
        let mut body = Body::new(response, self.http.max_response_bytes);
        while let Some(chunk) = body.chunk().await? {
            for data in self.events.feed(&chunk) {
                let event = Event::read(Incoming::new(self.http.releases, data), self.id);
                for text in event.replies {
                    self.reply(text).await;
                }
                if let Some(response) = event.response {
                    return Ok(response);
                }
            }
        }
        Err(Fault::unanswered(
            "the seller's stream ended before its answer",
        ))
    }

    /// Answers a request of the seller's in the background, so that a slow reply holds up nothing.
    async fn reply(&mut self, text: String) {
        let Some(headers) = &self.session else {
            return;
        };
        let request = self.http.json_post(&self.url, headers.clone(), text);
        if self.replies.len() >= MAX_REPLIES {
            self.replies.join_next().await;
        }
        let (client, request) = request.build_split();
        let Some(request) = (request.ok()).and_then(|it| self.http.sealed(it, None).ok()) else {
            return;
        };
        let left = self.left();
        self.replies.spawn(async move {
            // A seller that does not hear this may still answer the call.
            timeout(left, client.execute(request)).await.ok();
        });
    }

    /// Asks for the rest of the stream, until the seller gives it, refuses, or the time is up.
    async fn resume(&self, headers: HeaderMap, mut fault: Fault) -> Result<Response, Fault> {
        let mut pause = self.events.retry.unwrap_or(USUAL_PAUSE).max(LEAST_PAUSE);
        while pause < self.left() {
            sleep(pause).await;
            pause = pause.max(USUAL_PAUSE);
            let request = self.http.client.get(self.url.clone());
            let (cause, may_pass) =
                match self.http.send(request.headers(headers.clone()), None).await {
                    Ok(response) if is_event_stream(&response) => return Ok(response),
                    Ok(response) => {
                        pause = pause.max(retry_after(response.headers()).unwrap_or_default());
                        let status = response.status();
                        (format!("it answered HTTP {status}"), is_passing(status))
                    }
                    Err(fault) => (fault.error.message().to_owned(), fault.is_transient()),
                };
            fault = Fault::unanswered(format!(
                "the seller's stream ended before its answer, and was not resumed: {cause}"
            ));
            if !may_pass {
                break;
            }
        }
        Err(fault)
    }

    fn left(&self) -> Duration {
        self.limit.saturating_sub(self.started.elapsed())
    }
}

/// Adds the session id that a response issues, unless there is one already.
pub(super) fn keep_session_id(session: &mut HeaderMap, response: &HeaderMap) {
    if let Some(mut id) = response.get(SESSION_HEADER).cloned() {
        id.set_sensitive(true);
        session.entry(SESSION_HEADER).or_insert(id);
    }
}

/// A 409 comes from a server that has not yet seen the old connection close.
fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..=504)
}
