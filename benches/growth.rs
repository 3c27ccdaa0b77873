//! How time and memory grow with the size of a catalogue, and so with its losses.

use std::path::Path;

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
        let mut seconds = Vec::new();
        let mut memory = Vec::new();
        let mut peak_bytes = 0.0;
        for line in [small, medium, large].iter().map(Workload::line) {
            process::check_converts(&command, process::input_file(&line, 1)?.path())?;
            let count = BATCH_BYTES.div_ceil(line.len());
            let input = process::input_file(&line, count)?;
            let [cpu_seconds] = timing::in_turns([&mut || {
                let usage = process::run(&command, input.path())?;
                peak_bytes = usage.peak_bytes;
                Ok(usage.cpu_seconds)
            }])?;
            seconds.push(cpu_seconds / (count * line.len()) as f64);
            memory.push(peak_bytes / line.len() as f64);
        }
        println!(
            "| {} | {:.2} | {:.2} | {:.2} | {:.2} | {:.0} MB |",
            workload.name,
            seconds[1] / seconds[0],
            seconds[2] / seconds[0],
            memory[1] / memory[0],
            memory[2] / memory[0],
            peak_bytes / 1e6
        );
    }
    Ok(())
}
