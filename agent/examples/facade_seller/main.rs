//! A seller with only 3.2's buying tools, whose facades serve buyers of the old ones on 127.0.0.1.
//!
//! `cargo run -p adcp-agent --example facade_seller -- --port 4100`

mod replays;
mod shop;
mod terms;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use adcp::v3_2::{BillingParty, GetAdcpCapabilitiesResponseAccount as Account};
use adcp::{Json, Map, RELEASES, Release};
use adcp_agent::formats::{Formats, RouteQuery};
use adcp_agent::store::MemoryStore;
use adcp_agent::{Listener, Seller, Server};
use clap::Parser;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::shop::Shop;

/// Serves MCP at /mcp and A2A at /, until it is interrupted.
#[derive(Parser)]
#[command(name = "facade_seller")]
struct Arguments {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 4100)]
    port: u16,
    /// Serve only these releases, such as 3.0,3.1
    #[arg(long, value_delimiter = ',', value_parser = |name: &str| RELEASES.get(name))]
    releases: Vec<Release>,
    /// Raise every price by 0.25 after each buy, which makes a new version of the feed
    #[arg(long)]
    rising_prices: bool,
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

async fn serve(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let mut seller = Seller::builder("Trail guides")
        .protocol("media_buy")
        .idempotency(Duration::from_secs(24 * 3600))
        .capabilities(|all| all.with_account(Account::new([BillingParty::Operator])))
        .formats(Formats::new().resolver(legacy_ids))
        // Replicas would share a `SqliteStore` or a `PostgresStore`.
        .facades(MemoryStore::new())
        .with_state(Shop::open(arguments.rising_prices)?)
        .handle_with_state(Shop::list_products)
        .handle_with_state(Shop::request_proposals)
        .handle_with_state(Shop::refine_proposals)
        .handle_with_state(Shop::accept_proposal)
        .handle_with_state(Shop::buy_products)
        .handle_with_state(Shop::control_media_buy)
        .handle_with_state(Shop::get_media_buys);
    if !arguments.releases.is_empty() {
        seller = seller.releases(arguments.releases);
    }
    let router = Server::new(seller.build()?).into_router();
    let listener = (Listener::loopback(arguments.port).await)
        .map_err(|error| format!("cannot listen on port {}: {error}", arguments.port))?;
    let address = listener.local_addr()?;
    writeln!(
        io::stdout(),
        "MCP at http://{address}/mcp and A2A at http://{address}/"
    )?;
    let stop = async { tokio::signal::ctrl_c().await.unwrap_or_default() };
    Ok(listener.serve(router, stop).await?)
}

/// The new tools name no legacy format, and a 3.0 buyer knows no other kind.
fn legacy_ids(query: &RouteQuery) -> Vec<Json> {
    let id = match query.format_option_id {
        Some("mrec") => "display_300x250_image",
        Some("leaderboard") => "display_728x90_image",
        _ => return Vec::new(),
    };
    let agent_url = "https://creative.adcontextprotocol.org/";
    vec![Map::<Json>::from([("agent_url", agent_url), ("id", id)]).into()]
}
