//! Accepts connections within bounds, and stops gracefully.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::{sleep, timeout};

use super::connections::{Connections, Limits};

/// The callers that the system queues for us. One that finds the queue full waits a second or more.
const BACKLOG: u32 = 1024;

/// The smallest buffer that hyper takes.
const MIN_HEADER_BYTES: usize = 8 << 10;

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
    limits: Limits,
    grace: Duration,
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
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        // This lets a restart take its port again. On Windows it would let anyone take it.
        socket.set_reuseaddr(cfg!(not(windows)))?;
        socket.bind(address)?;
        Ok(Self {
            socket: socket.listen(BACKLOG)?,
            limits: Limits {
                max_connections: 1000,
                max_header_bytes: 32 << 10,
                min_idle: Duration::from_millis(250),
                idle_timeout: Duration::from_secs(75),
            },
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

    /// Limits the open connections. The default is 1,000. A further one takes the place of the one
    /// that has been idle longest, or gets HTTP 503 if all have calls in progress.
    pub fn max_connections(mut self, limit: usize) -> Self {
        self.limits.max_connections = limit.max(1);
        self
    }

    /// Sets how long a connection must have waited for a request, or for more of one, before it
    /// gives way to a new one. One whose reply is unread gets ten times as long. A new connection
    /// waits this long for a place. The default is 250 milliseconds.
    pub fn min_idle(mut self, time: Duration) -> Self {
        self.limits.min_idle = time;
        self
    }

    /// Limits a request's line and headers, and so each connection's read buffer. Longer ones get
    /// HTTP 431. The default is 32 KiB, and the least is 8 KiB.
    pub fn max_header_bytes(mut self, limit: usize) -> Self {
        self.limits.max_header_bytes = limit.max(MIN_HEADER_BYTES);
        self
    }

    /// Closes a connection that takes this long to send its next request's headers, or that reads
    /// none of a response for this long. The default is 75 seconds.
    pub fn idle_timeout(mut self, limit: Duration) -> Self {
        self.limits.idle_timeout = limit.min(LONGEST_TIMEOUT);
        self
    }

    /// Limits how long shutdown waits for calls in progress. The default is 30 seconds.
    pub fn grace(mut self, limit: Duration) -> Self {
        self.grace = limit;
        self
    }

    /// Serves until `shutdown` resolves. It then stops accepting, and lets the calls in progress end.
    /// A connection that has not sent a whole request is closed at once.
    ///
    /// # Errors
    ///
    /// Some calls were still in progress when the grace ran out.
    pub async fn serve(self, router: Router, shutdown: impl Future<Output = ()>) -> io::Result<()> {
        let mut connections = Connections::new(router, self.limits);
        let mut shutdown = pin!(shutdown);
        loop {
            tokio::select! {
                () = &mut shutdown => break,
                () = self.accept(&mut connections) => {}
            }
        }

        drop(self.socket);
        let drained = timeout(self.grace, connections.drain());
        (drained.await).map_err(|_| {
            io::Error::new(
                io::ErrorKind::TimedOut,
                "calls were still in progress at shutdown",
            )
        })
    }

    async fn accept(&self, connections: &mut Connections) {
        match self.socket.accept().await {
            Ok((stream, peer)) => {
                // This fails only if the peer has gone already, which the first read finds too.
                stream.set_nodelay(true).ok();
                connections.admit(stream, peer).await;
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // The system's limit on descriptors may be below ours.
            Err(error) => {
                if !connections.close_idlest().await {
                    tracing::warn!(target: "adcp::server", "a connection was not accepted: {error}");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }
}
