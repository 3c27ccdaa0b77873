//! The arguments of `adcp-rs validate`.

use std::path::PathBuf;

use clap::Args;

use super::SubjectArguments;

#[derive(Args)]
#[command(after_help = "\
A capture of MCP, A2A or a webhook says what it is. A bare payload needs --tool and --direction, or
--schema. A log has one message on each line, and its replies are paired with their calls.

Examples:
  adcp-rs validate call.json
  adcp-rs validate --request call.json reply.json
  adcp-rs validate --lint call.json
  adcp-rs validate traffic.jsonl captures/*.json
  adcp-rs validate --tool create_media_buy --direction request --release 3.1 buy.json
  adcp-rs validate --schema adagents.json --release 3.2 --json < adagents.json

Exit status: 0 when every message is valid, 1 when one is not or --lint finds something, 2 for a usage
error or for input that could not be checked.")]
pub struct Validate {
    #[command(flatten)]
    pub subject: SubjectArguments,
    /// The release to validate against, such as 3.1, if the message does not say
    #[arg(long)]
    pub release: Option<String>,
    /// The call that a reply or a webhook answers
    #[arg(long, value_name = "FILE")]
    pub request: Option<PathBuf>,
    /// Payloads, captures or logs; - is standard input
    #[arg(default_value = "-", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Also find members that are undeclared, of another release or deprecated
    #[arg(long)]
    pub lint: bool,
    /// Print the problems as JSON; for several messages, one line each and then a summary
    #[arg(long)]
    pub json: bool,
}
