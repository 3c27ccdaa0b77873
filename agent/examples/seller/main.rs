//! A small seller, written against 3.2, that serves buyers of every release on 127.0.0.1.
//!
//! `cargo run -p adcp-agent --example seller -- --port 4100`

mod shop;

use std::io::{self, Write};
use std::process::{self, ExitCode};

use adcp::{RELEASES, Release};
use adcp_agent::{Listener, Server};
use clap::Parser;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Serves MCP at /mcp and A2A at /, until it is interrupted. A second signal ends it at once.
#[derive(Parser)]
#[command(name = "seller")]
struct Arguments {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 4100)]
    port: u16,
    /// Serve only these releases, such as 3.0,3.1
    #[arg(long, value_delimiter = ',', value_parser = |name: &str| RELEASES.get(name))]
    releases: Vec<Release>,
    /// Log a line for each conversion that loses something
    #[arg(long)]
    verbose: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let level = if arguments.verbose {
        Level::INFO
    } else {
        Level::WARN
    };
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(io::stderr))
        .with(Targets::new().with_target("adcp", level))
        .init();
    match serve(arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(
    Arguments { port, releases, .. }: Arguments,
) -> Result<(), Box<dyn std::error::Error>> {
    let mut seller = shop::seller()?;
    if !releases.is_empty() {
        seller = seller.releases(releases);
    }
    let router = Server::new(seller.build()?).into_router();
    let listener = (Listener::loopback(port).await)
        .map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    let mut signals = Signals::new()?;
    let stop = async move {
        signals.next().await;
        tokio::spawn(async move {
            signals.next().await;
            eprintln!("error: stopped without waiting for the calls in progress");
            // Returning from `main` would wait for the threads that convert large messages.
            process::exit(1)
        });
    };
    let address = listener.local_addr()?;
    writeln!(
        io::stdout(),
        "MCP at http://{address}/mcp and A2A at http://{address}/"
    )?;
    Ok(listener.serve(router, stop).await?)
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};

        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
