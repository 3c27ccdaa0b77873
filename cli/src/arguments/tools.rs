//! The arguments of `adcp-rs tools`.

use clap::Args;

#[derive(Args)]
#[command(after_help = "\
Examples:
  adcp-rs tools
  adcp-rs tools --release 3.0 --json
  adcp-rs tools --catalog media-buy --tool get_products --input-schemas

--catalog, --protocol and --tool add up, and each may be repeated. They and --input-schemas
use the newest release, unless --release names another.")]
pub struct Tools {
    /// List only this release's tools
    #[arg(long)]
    pub release: Option<String>,
    /// Select a published catalog: production, media-buy or creative
    #[arg(long, value_name = "NAME")]
    pub catalog: Vec<String>,
    /// Select a protocol's tools, such as media-buy
    #[arg(long, value_name = "NAME")]
    pub protocol: Vec<String>,
    /// Select one tool
    #[arg(long, value_name = "NAME")]
    pub tool: Vec<String>,
    /// Print the list as JSON
    #[arg(long)]
    pub json: bool,
    /// Print what MCP's tools/list would: each name, description and JSON Schema 2020-12 input schema
    #[arg(long)]
    pub input_schemas: bool,
}
