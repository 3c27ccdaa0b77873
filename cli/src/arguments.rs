//! The command line.

use std::path::PathBuf;

use adcp::{AccountKeys, Direction, OnLoss};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand};

/// Convert, validate and compare Ad Context Protocol (AdCP) messages across releases.
#[derive(Parser)]
#[command(
    name = "adcp-rs",
    version,
    after_help = "\
Examples:
  adcp-rs convert --tool get_products --direction response --from 3.2 --to 3.0 products.json
  adcp-rs validate --tool create_media_buy --direction request --release 3.1 buy.json
  adcp-rs diff 3.1 3.2 --tool create_media_buy
  adcp-rs tools

Exit status: 0 on success, 1 for a refusal or an invalid message, 2 for a usage or input error."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Convert a message to another release, reporting what is lost
    Convert(Convert),
    /// List every problem that a message has in one release
    Validate(Validate),
    /// Show what changes between two releases
    Diff(Diff),
    /// List the tools, and the releases that have each
    Tools(Tools),
    /// Print a shell's completion script
    #[command(after_help = "\
Examples:
  source <(adcp-rs completions bash)
  adcp-rs completions fish > ~/.config/fish/completions/adcp-rs.fish")]
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(
    group = ArgGroup::new("subject").args(["tool", "schema", "batch"]).required(true),
    override_usage = "adcp-rs convert --tool <TOOL> --direction <DIRECTION> --from <RELEASE> --to <RELEASE> [OPTIONS] [FILE]
       adcp-rs convert --schema <PATH> --from <RELEASE> --to <RELEASE> [OPTIONS] [FILE]
       adcp-rs convert --batch [OPTIONS] [FILE]",
    after_help = r#"The message goes to standard output, and a summary of its losses to standard error.

Examples:
  adcp-rs convert --tool get_products --direction response --from 3.2 --to 3.0 products.json
  adcp-rs convert --tool create_media_buy --direction request --from 3.2 --to 3.1 \
      --on-loss drop --report report.json < buy.json
  adcp-rs convert --schema core/mcp-webhook-payload.json --from 3.0 --to 3.2 webhook.json
  echo '{"tool":"list_accounts","direction":"request","from":"3.2","to":"3.0","payload":{}}' |
      adcp-rs convert --batch

Exit status: 0 on success, 1 for a refusal, 2 for a usage or input error."#
)]
pub struct Convert {
    #[command(flatten)]
    pub subject: SubjectArguments,
    /// The release that the message is in, such as 3.2
    #[arg(long, value_name = "RELEASE", required_unless_present = "batch")]
    pub from: Option<String>,
    /// The release to convert it to
    #[arg(long, value_name = "RELEASE", required_unless_present = "batch")]
    pub to: Option<String>,
    /// The message, as JSON; - is standard input
    #[arg(default_value = "-")]
    pub file: PathBuf,
    /// Read one job a line, and write one outcome a line
    #[arg(long, conflicts_with_all = ["direction", "from", "to", "report", "request", "stored_overlay", "operation_id", "pretty"])]
    pub batch: bool,
    /// How many threads convert a batch; 0 is one for each core. Outcomes keep their order
    #[arg(long, value_name = "N", default_value = "1", conflicts_with_all = ["tool", "schema"],
          value_parser = clap::value_parser!(u16).range(..=1024))]
    pub jobs: u16,
    /// Which losses fail the conversion: those that bind the receiver (safe), none (drop) or all (refuse)
    #[arg(long, value_name = "POLICY", default_value = "safe",
          value_parser = one_of([OnLoss::Safe, OnLoss::Drop, OnLoss::Refuse], OnLoss::as_str))]
    pub on_loss: OnLoss,
    /// Whether an account key may be reduced: always (share), unless two collide (exclusive) or never (refuse)
    #[arg(long, value_name = "POLICY", default_value = "share",
          value_parser = one_of([AccountKeys::Share, AccountKeys::Exclusive, AccountKeys::Refuse], AccountKeys::as_str))]
    pub account_keys: AccountKeys,
    /// Write every loss and rewrite to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// The request that a response answers
    #[arg(long, value_name = "FILE")]
    pub request: Option<PathBuf>,
    /// The seller's stored targeting: {"<package_id>": <overlay>, ...}, or the overlay of the one patched package
    #[arg(long, value_name = "FILE")]
    pub stored_overlay: Option<PathBuf>,
    /// The operation id for a 3.0 task webhook that has none
    #[arg(long, value_name = "ID")]
    pub operation_id: Option<String>,
    /// Do not check the result against the target release
    #[arg(long)]
    pub allow_invalid_target: bool,
    /// Indent the output
    #[arg(long)]
    pub pretty: bool,
}

#[derive(Args)]
#[command(
    group = ArgGroup::new("subject").args(["tool", "schema"]).required(true),
    after_help = "\
Examples:
  adcp-rs validate --tool create_media_buy --direction request --release 3.1 buy.json
  adcp-rs validate --schema adagents.json --release 3.2 --json < adagents.json

Exit status: 0 when the message is valid, 1 when it is not, 2 for a usage or input error."
)]
pub struct Validate {
    #[command(flatten)]
    pub subject: SubjectArguments,
    /// The release to validate against, such as 3.1
    #[arg(long)]
    pub release: String,
    /// The message, as JSON; - is standard input
    #[arg(default_value = "-")]
    pub file: PathBuf,
    /// Print the problems as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct SubjectArguments {
    /// The tool, such as get_products
    #[arg(long, requires = "direction")]
    pub tool: Option<String>,
    /// Which of the tool's messages this is
    #[arg(long, conflicts_with = "schema", value_parser = direction())]
    pub direction: Option<Direction>,
    /// A schema's path, such as core/product.json, in place of the tool and direction
    #[arg(long, value_name = "PATH")]
    pub schema: Option<String>,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  adcp-rs diff 3.1 3.2 --tool create_media_buy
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
    /// Print the changes as JSON
    #[arg(long)]
    pub json: bool,
}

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

fn direction() -> impl TypedValueParser<Value = Direction> {
    use Direction::*;
    one_of(
        [Request, Response, Submitted, Working, InputRequired],
        Direction::as_str,
    )
}

/// Parses one of a library enum's values, and lists them in help and completions.
fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    values: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.map(name)).try_map(move |chosen| {
        values
            .into_iter()
            .find(|value| name(*value) == chosen)
            .ok_or("not a possible value")
    })
}
