//! `adcp-rs convert --batch`, from bytes to bytes.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::workload::Workload;
use crate::{Result, print_heading, process, timing};

/// Enough input that starting the process is under a hundredth of the time.
const BATCH_BYTES: usize = 32 << 20;
/// For a peer that is hundreds of times slower.
const PEER_BATCH_BYTES: usize = 4 << 20;

pub fn command(adcp_rs: &Path) -> [&OsStr; 3] {
    [adcp_rs.as_os_str(), "convert".as_ref(), "--batch".as_ref()]
}

pub fn print(adcp_rs: &Path, peer: &[OsString], workloads: &[Workload]) -> Result {
    print_heading(
        "Batch conversion, CPU time for each line",
        &[
            "Workload",
            "Bytes",
            "Ours",
            "Ours / parse and print",
            "Peer / ours",
        ],
    );
    let command = command(adcp_rs);
    for workload in workloads {
        let line = workload.line();
        process::check_converts(&command, process::input_file(&line, 1)?.path())?;
        let count = BATCH_BYTES.div_ceil(line.len());
        let input = process::input_file(&line, count)?;
        let ours = timing::compare(
            || Ok(process::run(&command, input.path())?.cpu_seconds / count as f64),
            || timing::parse_and_print(&line),
        )?;
        let lead = match peer {
            [] => "not run".to_owned(),
            _ => format!("{:.0}", peer_seconds(peer, &line)? / ours.seconds),
        };
        println!(
            "| {} | {} | {:.1} µs | {:.2} | {lead} |",
            workload.name,
            line.len(),
            ours.seconds * 1e6,
            ours.ratio
        );
    }
    Ok(())
}

/// The peer is not charged for starting, nor for its first answer.
fn peer_seconds(peer: &[OsString], line: &str) -> Result<f64> {
    let one_line = process::input_file(line, 1)?;
    process::check_converts(peer, one_line.path())?;
    let first_answer = process::run(peer, one_line.path())?.cpu_seconds;
    let mut count = PEER_BATCH_BYTES.div_ceil(line.len());
    loop {
        let rest = process::run(peer, process::input_file(line, count + 1)?.path())?.cpu_seconds
            - first_answer;
        // Any less could be lost in the spread of its start-up time.
        if rest > first_answer / 2.0 {
            return Ok(rest / count as f64);
        }
        count *= 4;
    }
}
