//! Watches a connection, to tell whether closing it would cut a call short.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use hyper::body::{Frame, Incoming, SizeHint};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Instant;

/// A body that comes in smaller pieces than this is trickling, which counts as idle.
const PROGRESS_BYTES: usize = 1024;

/// Closing a connection with an unread reply loses the answer to a call, so it is given this many
/// times as long.
const UNREAD_FACTOR: u32 = 10;

/// What a connection waits for its peer to do, in the order in which they are closed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wait {
    /// To send a request, or the rest of one. No handler has started.
    Request,
    /// To read a reply.
    Reading,
}

pub(super) struct Activity(Mutex<State>);

struct State {
    /// The requests whose replies are not yet all with hyper.
    exchanges: usize,
    /// Counts the requests and the replies. It tells the current body from a refused one that is
    /// still being drained.
    turn: u64,
    awaits_body: bool,
    is_write_blocked: bool,
    since: Instant,
}

impl State {
    fn wait(&self) -> Option<Wait> {
        if self.is_write_blocked {
            Some(Wait::Reading)
        } else {
            (self.exchanges == 0 || self.awaits_body).then_some(Wait::Request)
        }
    }

    fn next_turn(&mut self) -> u64 {
        (self.awaits_body, self.since) = (false, Instant::now());
        self.turn += 1;
        self.turn
    }
}

impl Activity {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            exchanges: 0,
            turn: 0,
            awaits_body: false,
            is_write_blocked: false,
            since: Instant::now(),
        })))
    }

    pub fn has_call(&self) -> bool {
        self.state().wait() != Some(Wait::Request)
    }

    /// What it waits for and since when, if that is long enough for it to be closed.
    pub fn idleness(&self, min_idle: Duration, now: Instant) -> Option<(Wait, Instant)> {
        let state = self.state();
        let wait = state.wait()?;
        let least = match wait {
            Wait::Request => min_idle,
            Wait::Reading => min_idle.saturating_mul(UNREAD_FACTOR),
        };
        (now.duration_since(state.since) >= least).then_some((wait, state.since))
    }

    /// Starts an exchange for a request whose head has arrived.
    pub fn begin(self: &Arc<Self>, body: Incoming) -> (Exchange, RequestBody) {
        let mut state = self.state();
        state.exchanges += 1;
        let body = RequestBody {
            body,
            activity: self.clone(),
            turn: state.next_turn(),
        };
        (Exchange(self.clone()), body)
    }

    pub fn watch<S>(self: &Arc<Self>, stream: S) -> Watched<S> {
        Watched {
            stream,
            activity: self.clone(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Lasts from a request's head until hyper has taken the last of its reply.
pub(super) struct Exchange(Arc<Activity>);

impl Exchange {
    pub fn reply(self, body: Body) -> ReplyBody {
        self.0.state().next_turn();
        ReplyBody {
            body,
            _exchange: self,
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.exchanges -= 1;
        state.since = Instant::now();
    }
}

pub(super) struct RequestBody {
    body: Incoming,
    activity: Arc<Activity>,
    turn: u64,
}

impl RequestBody {
    fn note(&self, is_awaited: bool, bytes: usize) {
        let mut state = self.activity.state();
        if state.turn == self.turn {
            state.awaits_body = is_awaited;
            if bytes >= PROGRESS_BYTES {
                state.since = Instant::now();
            }
        }
    }
}

impl HttpBody for RequestBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let poll = Pin::new(&mut self.body).poll_frame(cx);
        let bytes = match &poll {
            Poll::Ready(Some(Ok(frame))) => frame.data_ref().map_or(0, Bytes::len),
            _ => 0,
        };
        self.note(poll.is_pending(), bytes);
        poll
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for RequestBody {
    fn drop(&mut self) {
        self.note(false, 0);
    }
}

pub(super) struct ReplyBody {
    body: Body,
    _exchange: Exchange,
}

impl HttpBody for ReplyBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A stream that notes when its peer stops reading.
pub(super) struct Watched<S> {
    stream: S,
    activity: Arc<Activity>,
}

impl<S> Watched<S> {
    fn note<T>(&self, write: Poll<T>) -> Poll<T> {
        let mut state = self.activity.state();
        state.is_write_blocked = write.is_pending();
        if write.is_ready() {
            state.since = Instant::now();
        }
        write
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.stream).poll_write(cx, bytes);
        self.note(write)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        self.note(write)
    }

    // Without this hyper would copy a reply, and its lease on the budget would end too early.
    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
