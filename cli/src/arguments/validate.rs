//! The arguments of `adcp-rs validate`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::SubjectArguments;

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
