//! The command line.

#[cfg(feature = "call")]
mod call;
mod convert;
mod diff;
mod tools;
mod validate;

use std::{env, process};

use adcp::Direction;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

#[cfg(feature = "call")]
pub use self::call::{Call, TransportName};
pub use self::convert::Convert;
pub use self::diff::Diff;
pub use self::tools::Tools;
pub use self::validate::Validate;

/// Convert, validate and compare Ad Context Protocol (AdCP) messages across releases.
#[derive(Parser)]
#[command(
    name = "adcp-rs",
    version,
    after_help = "\
Examples:
  adcp-rs validate call.json
  adcp-rs convert --to 3.0 call.json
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

impl Arguments {
    /// As [`Parser::parse`], but a usage error does not quote a URL that may hold a credential.
    pub fn read() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            let said = error.render().to_string();
            let words = env::args_os().filter_map(|word| word.into_string().ok());
            let hidden = words.fold(said.clone(), |text, word| {
                let flagged = word.split_once('=').filter(|_| word.starts_with("--"));
                match flagged.map_or(&*word, |(_, value)| value) {
                    url if url.contains("://") && url.contains(['@', '?']) => {
                        text.replace(url, "(a URL)")
                    }
                    _ => text,
                }
            });
            if hidden == said {
                error.exit()
            }
            crate::output::note(hidden.trim_end());
            process::exit(error.exit_code())
        })
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Convert a message or a capture to another release, reporting what is lost
    Convert(Convert),
    /// List every problem of messages, captures or logs
    Validate(Validate),
    /// Show what changes between two releases
    Diff(Diff),
    /// List the tools, and the releases that have each
    Tools(Tools),
    /// Call one of a seller's tools, or show what the seller supports
    #[cfg(feature = "call")]
    Call(Box<Call>),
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
pub struct SubjectArguments {
    /// The tool, such as get_products. A captured call names its own
    #[arg(long, conflicts_with = "schema")]
    pub tool: Option<String>,
    /// Which of the tool's messages a bare payload is
    #[arg(long, conflicts_with = "schema", value_parser = direction())]
    pub direction: Option<Direction>,
    /// A schema's path, such as core/product.json, in place of the tool and direction
    #[arg(long, value_name = "PATH")]
    pub schema: Option<String>,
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
