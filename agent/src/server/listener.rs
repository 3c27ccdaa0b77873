//! Accepts connections within bounds, and stops gracefully.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;

/// The pause after a failure to accept, which is usually a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Timers overflow on the largest durations, and this is as good as never.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// A plain HTTP/1.1 listener for a router, which no slow or vanished peer can hold up.
///
/// Unlike `axum::serve`, it bounds its connections, times out those that stall, and at shutdown
/// waits for handlers whose buyers have gone. Requests carry `ConnectInfo<SocketAddr>`.
#[derive(Debug)]
#[must_use]
pub struct Listener {
    socket: TcpListener,
    max_connections: usize,
    idle_timeout: Duration,
    grace: Duration,
}

/// Held by a running handler. Shutdown waits until every clone is gone.
#[derive(Clone)]
pub(super) struct InFlight {
    _sender: mpsc::Sender<()>,
}

impl Listener {
    /// Listens on 127.0.0.1, which only this machine can reach. Port 0 picks a free port.
    ///
    /// # Errors
    ///
    /// The port is taken or not permitted.
    pub async fn loopback(port: u16) -> io::Result<Self> {
        Self::bind((Ipv4Addr::LOCALHOST, port).into()).await
    }

    /// Listens on any address. Put TLS in front of one that other machines can reach.
    ///
    /// # Errors
    ///
    /// The address is taken or not permitted.
    pub async fn bind(address: SocketAddr) -> io::Result<Self> {
        Ok(Self {
            socket: TcpListener::bind(address).await?,
            max_connections: 1000,
            idle_timeout: Duration::from_secs(75),
            grace: Duration::from_secs(30),
        })
    }

    /// The address that it listens on.
    ///
    /// # Errors
    ///
    /// The operating system cannot say.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Limits the open connections. Further ones wait to be accepted. The default is 1,000.
    pub fn max_connections(mut self, limit: usize) -> Self {
        self.max_connections = limit.clamp(1, Semaphore::MAX_PERMITS);
        self
    }

    /// Closes a connection that takes this long to send its next request's headers, or that reads
    /// none of a response for this long. The default is 75 seconds.
    pub fn idle_timeout(mut self, limit: Duration) -> Self {
        self.idle_timeout = limit.min(LONGEST_TIMEOUT);
        self
    }

    /// Limits how long shutdown waits for calls in progress. The default is 30 seconds.
    pub fn grace(mut self, limit: Duration) -> Self {
        self.grace = limit;
        self
    }

    /// Serves until `shutdown` resolves. It then stops accepting, and lets the calls in progress end.
    ///
    /// # Errors
    ///
    /// Some calls were still in progress when the grace ran out.
    pub async fn serve(self, router: Router, shutdown: impl Future<Output = ()>) -> io::Result<()> {
        let slots = Arc::new(Semaphore::new(self.max_connections));
        let (sender, mut handlers) = mpsc::channel(1);
        let in_flight = InFlight { _sender: sender };
        let graceful = GracefulShutdown::new();
        let mut connections = JoinSet::new();
        let mut shutdown = pin!(shutdown);
        loop {
            let next = async { (slots.clone().acquire_owned().await, self.accept().await) };
            let (slot, (stream, peer)) = tokio::select! {
                () = &mut shutdown => break,
                accepted = next => accepted,
            };
            let (routes, in_flight) = (TowerToHyperService::new(router.clone()), in_flight.clone());
            let service = service_fn(move |mut request: http::Request<Incoming>| {
                request.extensions_mut().insert(ConnectInfo(peer));
                request.extensions_mut().insert(in_flight.clone());
                routes.call(request)
            });
            let mut stream = TimeoutStream::new(stream);
            stream.set_write_timeout(Some(self.idle_timeout));
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.idle_timeout)
                .serve_connection(TokioIo::new(Box::pin(stream)), service);
            let connection = graceful.watch(connection);
            while connections.try_join_next().is_some() {}
            connections.spawn(async move {
                if let Err(error) = connection.await {
                    tracing::debug!(target: "adcp::server", %peer, "a connection ended early: {error}");
                }
                drop(slot);
            });
        }

        drop((self.socket, in_flight));
        let drained = timeout(self.grace, async {
            graceful.shutdown().await;
            handlers.recv().await;
        });
        (drained.await).map_err(|_| {
            io::Error::new(
                io::ErrorKind::TimedOut,
                "calls were still in progress at shutdown",
            )
        })
    }

    async fn accept(&self) -> (TcpStream, SocketAddr) {
        loop {
            match self.socket.accept().await {
                Ok((stream, peer)) => {
                    // This fails only if the peer has gone already, which the first read finds too.
                    stream.set_nodelay(true).ok();
                    return (stream, peer);
                }
                Err(error) => {
                    tracing::warn!(target: "adcp::server", "a connection was not accepted: {error}");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }
}
