//! `adcp-rs`: convert, validate and compare Ad Context Protocol messages.

mod arguments;
mod batch;
#[cfg(feature = "call")]
mod call;
mod capture;
mod convert;
mod diff;
mod failure;
mod input;
mod job;
mod lines;
mod names;
mod outcomes;
mod output;
mod progress;
mod tools;
mod validate;

use std::process::ExitCode;

use clap::CommandFactory;

use crate::arguments::{Arguments, Command};
use crate::failure::Failure;

fn main() -> ExitCode {
    let outcome = match Arguments::read().command {
        Command::Convert(arguments) if arguments.batch => batch::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Validate(arguments) => validate::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Tools(arguments) => tools::run(&arguments),
        #[cfg(feature = "call")]
        Command::Call(arguments) => return call::run(&arguments),
        Command::Completions { shell } => completions(shell),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // The generator panics when it cannot write, so it gets a buffer rather than the pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "adcp-rs", &mut script);
    output::print(|out| out.write_all(&script))
}
