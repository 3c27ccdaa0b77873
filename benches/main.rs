//! Measures conversion as ratios to its peers, in one run. `docs/performance.md` explains the tables.

mod batch;
mod growth;
mod process;
mod startup;
mod timing;
#[cfg(feature = "typed")]
mod typed;
mod validation;
mod workload;

use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::workload::Workload;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Paths are relative to the root of the workspace.
#[derive(Parser)]
struct Arguments {
    /// The tables to print; all of them by default
    tables: Vec<Table>,
    /// Batch jobs to measure, one a line, in place of the built-in ones
    #[arg(long, value_name = "FILE")]
    workloads: Option<PathBuf>,
    /// Another converter to compare with: a command that reads batch jobs on standard input
    #[arg(long, value_name = "COMMAND", num_args = 1..)]
    peer: Vec<OsString>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Table {
    Batch,
    Validation,
    #[cfg(feature = "typed")]
    Typed,
    Startup,
    Growth,
}

fn main() -> Result {
    if let Some(outcome) = process::act_as_launcher() {
        return outcome;
    }
    let arguments = Arguments::parse();
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    let workloads = match &arguments.workloads {
        Some(path) => Workload::read_all(path)?,
        None => Workload::built_in()?,
    };
    let command = process::build_command_line()?;
    let is_chosen =
        |table: &&Table| arguments.tables.is_empty() || arguments.tables.contains(table);
    for table in Table::value_variants().iter().filter(is_chosen) {
        match table {
            Table::Batch => batch::print(&command, &arguments.peer, &workloads)?,
            Table::Validation => validation::print(&workloads)?,
            #[cfg(feature = "typed")]
            Table::Typed => typed::print(&workloads)?,
            Table::Startup => startup::print(&command, &workloads)?,
            Table::Growth => growth::print(&command, &workloads)?,
        }
    }
    Ok(())
}

fn print_heading(title: &str, columns: &[&str]) {
    println!(
        "\n{title}\n\n| {} |\n|{}",
        columns.join(" | "),
        "---|".repeat(columns.len())
    );
}
