//! Makes one call, from a 3.2 request in a file, to a seller of any release.
//!
//! `cargo run -p adcp-agent --example buyer -- --transport mcp URL TOOL FILE`

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use adcp::{RELEASES, Release};
use adcp_agent::{CallOptions, Client, Transport};
use clap::{Parser, ValueEnum};
use tracing::Level;

/// Prints the result as one JSON object, and exits with 1 if the call failed. A bearer token is
/// read from ADCP_TOKEN.
#[derive(Parser)]
#[command(name = "buyer")]
struct Arguments {
    /// How to reach the seller
    #[arg(long, value_enum, default_value = "mcp")]
    transport: TransportName,
    /// Negotiate no release above this one
    #[arg(long, value_parser = |name: &str| RELEASES.get(name))]
    ceiling: Option<Release>,
    /// The seller's release, which skips discovery
    #[arg(long, value_parser = |name: &str| RELEASES.get(name))]
    server_version: Option<Release>,
    /// Poll a submitted task for up to this many seconds
    #[arg(long, default_value_t = 0, value_name = "SECONDS")]
    wait: u64,
    /// The seller's MCP endpoint, or the address of its A2A agent
    url: String,
    /// The tool, such as get_products
    tool: String,
    /// The request, as JSON in release 3.2
    file: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum TransportName {
    Mcp,
    A2a,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    tracing_subscriber::fmt()
        .with_max_level(Level::WARN)
        .with_writer(io::stderr)
        .init();
    buy(arguments).await.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

async fn buy(arguments: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let file = &arguments.file;
    let bytes = fs::read(file).map_err(|error| format!("cannot read {file:?}: {error}"))?;
    // Windows tools save a byte order mark, and sometimes UTF-16.
    let (request, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(format!("{file:?} is not UTF-8 or UTF-16 text").into());
    }

    let client = client(&arguments)?;
    let result = client
        .call_json(&arguments.tool, &*request, CallOptions::new())
        .await;
    let result = client
        .wait(result, Duration::from_secs(arguments.wait))
        .await;
    writeln!(io::stdout(), "{}", result.to_json()?)?;
    client.close().await;
    Ok(ExitCode::from(u8::from(result.is_failed())))
}

fn client(arguments: &Arguments) -> Result<Client, Box<dyn Error>> {
    let transport = match arguments.transport {
        TransportName::Mcp => Transport::Mcp,
        TransportName::A2a => Transport::A2a,
    };
    let mut client = Client::builder(transport, &arguments.url);
    if let Ok(token) = env::var("ADCP_TOKEN") {
        client = client.bearer(token.trim());
    }
    if let Some(release) = arguments.ceiling {
        client = client.ceiling(release);
    }
    if let Some(release) = arguments.server_version {
        client = client.server_version(release);
    }
    Ok(client.build()?)
}
