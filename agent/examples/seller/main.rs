//! A small seller, written against 3.2, that serves buyers of every release on 127.0.0.1.
//!
//! `cargo run -p adcp-agent --example seller -- --port 4100 --store sqlite:shop.db`

mod callers;
mod identity;
mod shop;
mod signals;

use std::error::Error;
use std::future::{pending, ready};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::time::{Duration, SystemTime};

use adcp::{RELEASES, Release};
use adcp_agent::{Listener, Server, WebhookWorker, Webhooks};
use clap::Parser;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::callers::Callers;
use self::shop::{Database, REVIEW_TIME, Settings, Shop};
use self::signals::Signals;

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
    /// Serve a request that names no version in this release, and not in 3.0 over MCP
    #[arg(long, value_name = "RELEASE", value_parser = |name: &str| RELEASES.get(name))]
    default_release: Option<Release>,
    /// Keep everything in sqlite:PATH or at a postgres:// URL, which replicas may share, and not in memory
    #[arg(long)]
    store: Option<String>,
    /// How long after a crash a buyer's retry waits for its answer
    #[arg(long, value_name = "SECONDS", default_value_t = Settings::default().lease.as_secs())]
    lease: u64,
    /// How many new idempotency keys a caller may use each second, for one account
    #[arg(long, value_name = "COUNT", default_value_t = Settings::default().keys_per_second)]
    keys_per_second: u32,
    /// Admit only the bearers of these tokens, a JSON list of {"id", "token", "sandbox"}
    #[arg(long, value_name = "FILE")]
    callers: Option<PathBuf>,
    /// The HTTPS origin at which buyers reach this seller, and find its signing key
    #[arg(long, value_name = "URL", value_parser = identity::origin)]
    public_url: Option<String>,
    /// Sign webhooks with this PKCS#8 key, and not with one that is kept in the store
    #[arg(long, value_name = "FILE")]
    signing_key: Option<PathBuf>,
    /// Serve comply_test_controller, for the protocol's storyboards
    #[arg(long)]
    test_controller: bool,
    /// Post webhooks to this machine, over HTTP too, and nowhere else
    #[arg(long)]
    allow_loopback_webhooks: bool,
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
        .with(Targets::new().with_targets([("adcp", level), ("seller", level)]))
        .init();
    match serve(arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn serve(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let database = match &arguments.store {
        Some(address) => Database::open(address).await?,
        None => Database::in_memory(),
    };
    let key = identity::signing_key(arguments.signing_key.as_deref(), &database).await?;
    let mut webhooks = Webhooks::new();
    // With no public URL, only a buyer on this machine could find the key.
    if arguments.public_url.is_some() || arguments.allow_loopback_webhooks {
        webhooks = webhooks.key(key.clone());
    }
    if arguments.allow_loopback_webhooks {
        webhooks = webhooks.allow_loopback();
    }
    let shop = Shop::open(Settings {
        database,
        is_sandbox: arguments.test_controller,
        lease: Duration::from_secs(arguments.lease),
        keys_per_second: arguments.keys_per_second,
        webhooks,
    })?;
    let port = arguments.port;
    let listener = (Listener::loopback(port).await)
        .map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    let address = listener.local_addr()?;

    let mut seller = shop.seller()?;
    if !arguments.releases.is_empty() {
        seller = seller.releases(arguments.releases);
    }
    if let Some(release) = arguments.default_release {
        seller = seller.default_release(release);
    }
    if let Some(origin) = &arguments.public_url {
        let identity = identity::capability(origin);
        seller = seller.capabilities(|declared| declared.with_identity(identity));
    }
    let mut server = Server::new(seller.build()?);
    if let Some(origin) = &arguments.public_url {
        server = server.a2a_url(format!("{origin}/"));
    }
    if let Some(file) = &arguments.callers {
        let callers = Callers::read(file)?;
        server =
            server.authenticate_headers(move |request| ready(callers.admit(request.headers())));
    }
    let origin = arguments
        .public_url
        .unwrap_or_else(|| format!("http://{address}"));
    let router = server
        .into_router()
        .merge(identity::documents(&origin, &key));

    // Neither need be waited for: another replica, or the next start, takes up what they leave.
    tokio::spawn(WebhookWorker::new(&shop.ledger)?.run(pending()));
    tokio::spawn(review(shop));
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
    writeln!(
        io::stdout(),
        "MCP at http://{address}/mcp and A2A at http://{address}/"
    )?;
    Ok(listener.serve(router, stop).await?)
}

/// Every replica reviews every caller's buys, so none waits for the replica that took it.
async fn review(shop: Shop) {
    loop {
        if let Err(error) = shop.review(SystemTime::now()).await {
            tracing::warn!("a buy was not reviewed: {error}");
        }
        tokio::time::sleep(REVIEW_TIME / 4).await;
    }
}
