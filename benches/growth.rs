//! How time and memory grow with the size of a catalogue, and so with its losses.

use std::ffi::OsStr;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::workload::Workload;
use crate::{Result, batch, print_heading, process, timing};

const BATCH_BYTES: usize = 64 << 20;

pub fn print(adcp_rs: &Path, workloads: &[Workload]) -> Result {
    print_heading(
        "Growth with the number of products, for each byte, as ratios to the first size",
        &[
            "Workload",
            "Time at 10×",
            "Time at 100×",
            "Memory at 10×",
            "Memory at 100×",
            "Peak at 100×",
        ],
    );
    let command = batch::command(adcp_rs);
    for workload in workloads {
        let [Some(small), Some(medium), Some(large)] =
            [1, 10, 100].map(|factor| workload.with_products_times(factor))
        else {
            continue;
        };
        let [small, medium, large] = [small, medium, large].map(|size| Batch::new(&command, &size));
        let (small, medium, large) = (small?, medium?, large?);
        let time = |batch: &Batch| {
            timing::compare(|| batch.seconds_per_byte(), || small.seconds_per_byte())
        };
        let memory = |batch: &Batch| batch.peak_bytes / batch.line_bytes as f64;
        println!(
            "| {} | {:.2} | {:.2} | {:.2} | {:.2} | {:.0} MB |",
            workload.name,
            time(&medium)?.ratio,
            time(&large)?.ratio,
            memory(&medium) / memory(&small),
            memory(&large) / memory(&small),
            large.peak_bytes / 1e6
        );
    }
    Ok(())
}

/// Many copies of one job.
struct Batch<'a> {
    command: &'a [&'a OsStr],
    input: NamedTempFile,
    line_bytes: usize,
    total_bytes: usize,
    peak_bytes: f64,
}

impl<'a> Batch<'a> {
    fn new(command: &'a [&'a OsStr], workload: &Workload) -> Result<Self> {
        let line = workload.line();
        process::check_converts(command, process::input_file(&line, 1)?.path())?;
        let count = BATCH_BYTES.div_ceil(line.len());
        let input = process::input_file(&line, count)?;
        Ok(Self {
            command,
            line_bytes: line.len(),
            total_bytes: count * line.len(),
            peak_bytes: process::run(command, input.path())?.peak_bytes,
            input,
        })
    }

    fn seconds_per_byte(&self) -> Result<f64> {
        Ok(process::run(self.command, self.input.path())?.cpu_seconds / self.total_bytes as f64)
    }
}
