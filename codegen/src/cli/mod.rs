//! The `adcp-codegen` command.

mod crates;
mod diff;
#[cfg(feature = "fetch")]
mod fetch;
mod generate;
mod import;
mod lock;
mod parts;
mod review;
mod word_diff;

use std::io::{self, Write};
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
    Import(import::Args),
    /// Download a release's tarball and sidecars, verify them, and print the tarball's path
    #[cfg(feature = "fetch")]
    Fetch(fetch::Args),
    /// Write a crate of typed models for each release in schemas/
    Generate(generate::Args),
    /// Print what changed between two releases: by tool, breaking changes first
    #[command(after_help = "Example:\n  adcp-codegen diff schemas/3.1 schemas/3.2")]
    Diff(diff::Args),
    /// List what needs a verdict on a hop: changed descriptions as word diffs, and additions
    #[command(after_help = "Example:\n  adcp-codegen review adcp-3.2.7 adcp-3.3.0")]
    Review(review::Args),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Import(args) => import::run(args).map(Some),
        #[cfg(feature = "fetch")]
        Command::Fetch(args) => fetch::run(args).map(Some),
        Command::Generate(args) => generate::run(&args).map(Some),
        Command::Diff(args) => diff::run(&args).map(|()| None),
        Command::Review(args) => review::run(&args).map(|()| None),
    };
    let (message, code) = match outcome {
        Ok(None) => return ExitCode::SUCCESS,
        Ok(Some(summary)) => (summary, ExitCode::SUCCESS),
        Err(error) => (format!("error: {error}"), ExitCode::FAILURE),
    };
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{message}");
    code
}
