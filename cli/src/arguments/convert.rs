//! The arguments of `adcp-rs convert`.

use std::path::PathBuf;

use adcp::{AccountKeys, OnLoss};
use clap::Args;

use super::{SubjectArguments, one_of};

#[derive(Args)]
#[command(
    override_usage = "adcp-rs convert --to <RELEASE> [OPTIONS] [CAPTURE]
       adcp-rs convert --tool <TOOL> --direction <DIRECTION> --from <RELEASE> --to <RELEASE> [OPTIONS] [FILE]
       adcp-rs convert --schema <PATH> --from <RELEASE> --to <RELEASE> [OPTIONS] [FILE]
       adcp-rs convert --batch [OPTIONS] [FILE]",
    after_help = r#"The message goes to standard output, and a summary of its losses to standard error. A
capture of MCP, A2A or a webhook keeps its envelope. A signature made for it no longer holds.

Examples:
  adcp-rs convert --to 3.0 call.json
  adcp-rs convert --to 3.0 --request call.json reply.json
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
    /// The release that the message is in, such as 3.2, if it does not say
    #[arg(long, value_name = "RELEASE")]
    pub from: Option<String>,
    /// The release to convert it to
    #[arg(long, value_name = "RELEASE", required_unless_present = "batch")]
    pub to: Option<String>,
    /// The payload or the capture; - is standard input
    #[arg(default_value = "-")]
    pub file: PathBuf,
    /// Read one job a line, and write one outcome a line
    #[arg(long, conflicts_with_all = ["tool", "schema", "direction", "from", "to", "report", "request", "stored_overlay", "operation_id", "pretty"])]
    pub batch: bool,
    /// How many threads convert a batch; 0 is one for each core. Outcomes keep their order
    #[arg(long, value_name = "N", default_value = "1", conflicts_with_all = ["tool", "schema", "to"],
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
    /// The request that a response answers, bare or captured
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
