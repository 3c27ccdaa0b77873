//! Makes one call, from a 3.2 request in a file, to a seller of any release.
//!
//! `cargo run -p adcp-agent --example buyer -- --transport mcp URL TOOL FILE`
//!
//! It is a program to copy. For daily use, `adcp-rs call` has the same options and more.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use adcp::{AccountKeys, Json, Model, RELEASES, Release};
use adcp_agent::accounts::{AccountRegistry, PostgresStore, SqliteStore};
use adcp_agent::fallback::{FallbackLoss, FallbackOptions, OperationLog};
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
    /// Keep account records across runs, in sqlite:PATH or at a postgres:// URL
    #[arg(long, value_name = "STORE")]
    accounts: Option<String>,
    /// What to do with a key that an older seller cannot take whole: share, exclusive or refuse
    #[arg(long, value_name = "POLICY", default_value = "share", value_parser = policy)]
    account_keys: AccountKeys,
    /// Use the older tool if the seller lacks one of 3.2's buying tools
    #[arg(long)]
    fallback: bool,
    /// The weaker guarantees to accept if the call falls back, such as feed_version_not_atomic
    #[arg(long, value_name = "LOSS,LOSS", value_delimiter = ',', value_parser = loss)]
    accept: Vec<FallbackLoss>,
    /// The committed proposal that an accept_proposal names, in case the call falls back
    #[arg(long, value_name = "FILE")]
    proposal: Option<PathBuf>,
    /// Keep what --fallback has sent across runs, in sqlite:PATH or at a postgres:// URL
    #[arg(long, value_name = "STORE")]
    operations: Option<String>,
    /// Whose records these are
    #[arg(long, value_name = "NAME", default_value = "buyer")]
    buyer_name: String,
    /// Whom the records are with, if not the seller's URL
    #[arg(long, value_name = "NAME")]
    seller_name: Option<String>,
    /// What an earlier run printed for a list of products, whose format options the request may name
    #[arg(long, value_name = "FILE")]
    products: Option<PathBuf>,
    /// The seller's MCP endpoint, or the address of its A2A agent
    url: String,
    /// The tool, such as get_products, or `redeem` to buy with a purchase continuation
    tool: String,
    /// The request, as JSON in release 3.2
    file: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum TransportName {
    Mcp,
    A2a,
}

enum Database {
    Sqlite(SqliteStore),
    Postgres(PostgresStore),
}

fn policy(name: &str) -> Result<AccountKeys, &'static str> {
    let policies = [
        AccountKeys::Share,
        AccountKeys::Exclusive,
        AccountKeys::Refuse,
    ];
    (policies.into_iter().find(|policy| policy.as_str() == name))
        .ok_or("give share, exclusive or refuse")
}

fn loss(name: &str) -> Result<FallbackLoss, &'static str> {
    FallbackLoss::from_name(name.trim()).ok_or(
        "give feed_version_not_atomic, pricing_version_not_atomic or mutation_idempotency_not_guaranteed",
    )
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
    let request = read(&arguments.file)?;
    let client = client(&arguments).await?;
    if let Some(file) = &arguments.products {
        client.formats().add_products(&products(file)?)?;
    }
    let result = match arguments.tool.as_str() {
        "redeem" => client.redeem_json(request, CallOptions::new()).await,
        tool if arguments.fallback => {
            let mut options = FallbackOptions::new().accept(arguments.accept);
            if let Some(file) = &arguments.proposal {
                options = options.proposal(&json(file)?);
            }
            client.call_json_or_fall_back(tool, request, options).await
        }
        tool => client.call_json(tool, request, CallOptions::new()).await,
    };
    let result = client
        .wait(result, Duration::from_secs(arguments.wait))
        .await;
    writeln!(io::stdout(), "{}", result.to_json()?)?;
    client.close().await;
    Ok(ExitCode::from(u8::from(result.is_failed())))
}

async fn client(arguments: &Arguments) -> Result<Client, Box<dyn Error>> {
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
    let buyer = &arguments.buyer_name;
    let seller = arguments.seller_name.as_ref().unwrap_or(&arguments.url);
    if let Some(place) = &arguments.accounts {
        client = client.accounts(match open("--accounts", place).await? {
            Database::Sqlite(store) => AccountRegistry::new(store, buyer, seller),
            Database::Postgres(store) => AccountRegistry::new(store, buyer, seller),
        });
    }
    if let Some(place) = &arguments.operations {
        client = client.operations(match open("--operations", place).await? {
            Database::Sqlite(store) => OperationLog::new(store, buyer, seller),
            Database::Postgres(store) => OperationLog::new(store, buyer, seller),
        });
    }
    Ok(client.account_keys(arguments.account_keys).build()?)
}

async fn open(flag: &str, place: &str) -> Result<Database, Box<dyn Error>> {
    Ok(match place.split_once(':') {
        Some(("sqlite", path)) => Database::Sqlite(SqliteStore::open(path).await?),
        Some(("postgres" | "postgresql", _)) => {
            Database::Postgres(PostgresStore::connect(place).await?)
        }
        // The value is not repeated, since it may hold a password.
        _ => return Err(format!("{flag} takes sqlite:PATH or a postgres:// URL").into()),
    })
}

/// Only the older tool's form of a product has its legacy format ids.
fn products(file: &Path) -> Result<Vec<Json>, Box<dyn Error>> {
    let result = json(file)?;
    let older = result.pointer("/metadata/fallback/response/products");
    match (older.or(result.pointer("/data/products"))).and_then(Json::as_array) {
        Some(products) => Ok(products.to_vec()),
        None => {
            Err(format!("{file:?} has no /data/products; give a result of get_products").into())
        }
    }
}

fn json(file: &Path) -> Result<Json, Box<dyn Error>> {
    Ok(Json::from_json(read(file)?).map_err(|error| format!("{file:?}: {error}"))?)
}

fn read(file: &Path) -> Result<String, Box<dyn Error>> {
    let bytes = fs::read(file).map_err(|error| format!("cannot read {file:?}: {error}"))?;
    // Windows tools save a byte order mark, and sometimes UTF-16.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(format!("{file:?} is not UTF-8 or UTF-16 text").into());
    }
    Ok(text.into_owned())
}
