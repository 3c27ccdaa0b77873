//! The arguments of `adcp-rs diff`.

use adcp::Direction;
use clap::Args;

use super::direction;

#[derive(Args)]
#[command(after_help = "\
Examples:
  adcp-rs diff 3.1 3.2 --tool create_media_buy
  adcp-rs diff 3.1 3.2 --binding --direction request
  adcp-rs diff 3.2 3.0 --tool get_products --direction response --json
  adcp-rs diff 3.0 3.1 --schema core/brand-ref.json")]
pub struct Diff {
    /// The release to start from
    pub from: String,
    /// The release to compare it with
    pub to: String,
    /// Show only this tool
    #[arg(long)]
    pub tool: Option<String>,
    /// Show only this message of each tool
    #[arg(long, value_parser = direction())]
    pub direction: Option<Direction>,
    /// Show only the schema with this path
    #[arg(long, value_name = "PATH", conflicts_with_all = ["tool", "direction"])]
    pub schema: Option<String>,
    /// Show only what can refuse a request or change a meaning, both ways and each schema once
    #[arg(long)]
    pub binding: bool,
    /// Print the changes as JSON
    #[arg(long)]
    pub json: bool,
}
