//! The `adcp-codegen` command.

mod crates;
mod generate;
mod import;
mod lock;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Maintain the Ad Context Protocol schemas that tables are generated from.
#[derive(Parser)]
#[command(name = "adcp-codegen", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Copy a release's wire facts into schemas/<release>/ and record it in the lock file
    #[command(after_help = "Example:\n  adcp-codegen import ~/Downloads/adcp-3.2.7")]
    Import {
        /// A schema tree, or an unpacked release that holds schemas/
        #[arg(value_name = "DIR")]
        source: PathBuf,
        /// The folder that holds the releases and the lock file
        #[arg(long, value_name = "DIR", default_value = "schemas")]
        into: PathBuf,
        /// Where the release came from, for the lock file [default: the name of its folder]
        #[arg(long, value_name = "TEXT")]
        origin: Option<String>,
    },
    /// Write a crate of typed models for each release in schemas/
    Generate(generate::Arguments),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Import {
            source,
            into,
            origin,
        } => import::import(&source, &into, origin),
        Command::Generate(arguments) => generate::generate(&arguments),
    };
    let (message, code) = match outcome {
        Ok(summary) => (summary, ExitCode::SUCCESS),
        Err(error) => (format!("error: {error}"), ExitCode::FAILURE),
    };
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{message}");
    code
}
