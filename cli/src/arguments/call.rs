//! The arguments of `call`.

use std::path::PathBuf;

use adcp::{AccountKeys, OnLoss, RELEASES, Release};
use adcp_agent::WireVersion;
use adcp_agent::fallback::FallbackLoss;
use clap::{ArgGroup, Args, ValueEnum};

use super::one_of;

const RELEASE: &str = "Choosing the release";
const LOSSES: &str = "Converting the request";
const OLDER_TOOLS: &str = "Using an older tool";
const RECORDS: &str = "Keeping records";
const CONNECTION: &str = "Connecting";

#[derive(Args)]
#[command(
    group = ArgGroup::new("work").args(["tool", "resume"]).multiple(true),
    after_help = "\
The result goes to standard output. The release, warnings and losses go to standard error.
A bearer token is read from --token-file, or else from ADCP_TOKEN.

Examples:
  adcp-rs call https://seller.example/mcp
  adcp-rs call https://seller.example/mcp list_accounts
  adcp-rs call --dry-run https://seller.example/mcp create_media_buy buy.json
  adcp-rs call --transport a2a https://seller.example create_media_buy buy.json > result.json
  adcp-rs call --transport a2a https://seller.example --resume result.json --wait 600

Exit status: 0 when the call completed or its task is under way, 1 when it was refused or failed,
2 for a usage or input error, 130 or 143 after a signal. 3 means that nothing is settled, so do not
simply send it again: the seller may have acted, or the task needs input or has outlasted --wait."
)]
pub struct Call {
    /// The seller's MCP endpoint, or the address of its A2A agent
    pub url: String,
    /// The tool, or `redeem` to buy with a purchase continuation; without one, show what the seller supports
    pub tool: Option<String>,
    /// The request, as JSON in release 3.2; - is standard input. Without it, what is piped in, or else {}
    pub file: Option<PathBuf>,
    /// Print the request that would be sent, and do not send it. Discovery is sent, unless --server-version is given
    #[arg(long, requires = "tool")]
    pub dry_run: bool,
    /// Poll a submitted task for up to this many seconds, and exit with 3 if it has not ended
    #[arg(long, value_name = "SECONDS", requires = "work")]
    pub wait: Option<u64>,
    /// Poll the open task in this output of an earlier run, in place of a tool
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    /// Print what the seller supports as JSON; a result always is
    #[arg(long)]
    pub json: bool,
    /// Indent the output
    #[arg(long)]
    pub pretty: bool,

    /// How to reach the seller
    #[arg(long, value_enum, default_value = "mcp", help_heading = CONNECTION)]
    pub transport: TransportName,
    /// Read the bearer token from this file, and not from ADCP_TOKEN
    #[arg(long, value_name = "FILE", help_heading = CONNECTION)]
    pub token_file: Option<PathBuf>,
    /// How long each request may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60, help_heading = CONNECTION,
          value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub timeout: u64,
    /// Let a redirect or the agent card lead to this origin, with the token
    #[arg(long, value_name = "ORIGIN", help_heading = CONNECTION)]
    pub trust_origin: Vec<String>,
    /// Let the token travel over plain HTTP to another machine
    #[arg(long, help_heading = CONNECTION)]
    pub allow_plain_http: bool,

    /// Negotiate no release above this one
    #[arg(long, value_name = "RELEASE", value_parser = release, help_heading = RELEASE)]
    pub ceiling: Option<Release>,
    /// The seller's release, which skips discovery
    #[arg(long, value_name = "RELEASE", value_parser = release, help_heading = RELEASE)]
    pub server_version: Option<Release>,
    /// Send in this version without negotiating, as a repeat of an idempotency key must
    #[arg(long, value_name = "VERSION", value_parser = version, requires = "tool", help_heading = RELEASE)]
    pub wire_version: Option<WireVersion>,

    /// Which losses stop the request: those that bind the seller (safe), none (drop) or all (refuse)
    #[arg(long, value_name = "POLICY", default_value = "safe", help_heading = LOSSES,
          value_parser = one_of([OnLoss::Safe, OnLoss::Drop, OnLoss::Refuse], OnLoss::as_str))]
    pub on_loss: OnLoss,
    /// Whether an account key may be reduced: always (share), unless two collide (exclusive) or never (refuse)
    #[arg(long, value_name = "POLICY", default_value = "share", help_heading = LOSSES,
          value_parser = one_of([AccountKeys::Share, AccountKeys::Exclusive, AccountKeys::Refuse], AccountKeys::as_str))]
    pub account_keys: AccountKeys,
    /// What an earlier run printed for a list of products, whose format options the request may name
    #[arg(long, value_name = "FILE", help_heading = LOSSES)]
    pub products: Option<PathBuf>,
    /// The seller's stored targeting, so that a patch can reach an older seller
    #[arg(long, value_name = "FILE", requires = "tool", help_heading = LOSSES)]
    pub stored_overlay: Option<PathBuf>,

    /// Use the older tool if the seller lacks one of 3.2's buying tools
    #[arg(long, help_heading = OLDER_TOOLS)]
    pub fallback: bool,
    /// The weaker guarantees to accept if the call falls back
    #[arg(long, value_name = "LOSS,LOSS", value_delimiter = ',', requires = "fallback", help_heading = OLDER_TOOLS,
          value_parser = one_of([
              FallbackLoss::FeedVersionNotAtomic,
              FallbackLoss::PricingVersionNotAtomic,
              FallbackLoss::MutationIdempotencyNotGuaranteed,
          ], FallbackLoss::as_str))]
    pub accept: Vec<FallbackLoss>,
    /// The committed proposal that an accept_proposal names, in case the call falls back
    #[arg(long, value_name = "FILE", requires = "fallback", help_heading = OLDER_TOOLS)]
    pub proposal: Option<PathBuf>,

    /// Keep account records across runs, in sqlite:PATH or at a postgres:// URL
    #[arg(long, value_name = "STORE", help_heading = RECORDS)]
    pub accounts: Option<String>,
    /// Keep what --fallback has sent across runs, in sqlite:PATH or at a postgres:// URL
    #[arg(long, value_name = "STORE", help_heading = RECORDS)]
    pub operations: Option<String>,
    /// Whose records these are
    #[arg(long, value_name = "NAME", default_value = "buyer", help_heading = RECORDS)]
    pub buyer_name: String,
    /// Whom the records are with, if not the seller's URL
    #[arg(long, value_name = "NAME", help_heading = RECORDS)]
    pub seller_name: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TransportName {
    Mcp,
    A2a,
}

fn release(name: &str) -> Result<Release, adcp::Error> {
    RELEASES.get(name)
}

/// A seller may know a release only by an alias, which a repeat must keep.
fn version(name: &str) -> Result<WireVersion, adcp::Error> {
    WireVersion::from_name(name).map_or_else(|| release(name).map(Into::into), Ok)
}
