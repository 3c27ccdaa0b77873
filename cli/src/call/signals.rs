//! Ctrl-C and SIGTERM, which must not end a run before it has said how far its request got.

use std::{io, process};

use tokio::sync::watch;

use crate::failure::Failure;

/// The exit status that a shell gives for a signal.
#[derive(Clone, Copy)]
pub struct Signal(pub u8);

const INTERRUPT: Signal = Signal(130);

pub struct Signals(watch::Receiver<Option<Signal>>);

impl Signals {
    /// A second signal ends the process at once.
    pub fn listen() -> Result<Self, Failure> {
        let mut next = listener()
            .map_err(|error| Failure::Input(format!("cannot listen for Ctrl-C: {error}")))?;
        let (sender, receiver) = watch::channel(None);
        tokio::spawn(async move {
            sender.send_replace(Some(next.signal().await));
            process::exit(next.signal().await.0.into())
        });
        Ok(Self(receiver))
    }

    /// Gives up `work` at a signal, and does not begin it after one.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> Result<T, Signal> {
        let mut heard = self.0.clone();
        tokio::select! {
            biased;
            Ok(signal) = heard.wait_for(Option::is_some) => Err(signal.unwrap_or(INTERRUPT)),
            done = work => Ok(done),
        }
    }
}

#[cfg(unix)]
struct Listener([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
fn listener() -> io::Result<Listener> {
    use tokio::signal::unix::{SignalKind, signal};
    Ok(Listener([
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    ]))
}

#[cfg(unix)]
impl Listener {
    async fn signal(&mut self) -> Signal {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => INTERRUPT,
            _ = terminate.recv() => Signal(143),
        }
    }
}

#[cfg(windows)]
struct Listener(tokio::signal::windows::CtrlC);

#[cfg(windows)]
fn listener() -> io::Result<Listener> {
    tokio::signal::windows::ctrl_c().map(Listener)
}

#[cfg(windows)]
impl Listener {
    async fn signal(&mut self) -> Signal {
        self.0.recv().await;
        INTERRUPT
    }
}
