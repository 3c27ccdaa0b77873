//! One small conversion, as a whole process.

use std::ffi::OsStr;
use std::path::Path;

use crate::workload::Workload;
use crate::{Result, print_heading, process, timing};

const RUNS: usize = 21;

pub fn print(adcp_rs: &Path, workloads: &[Workload]) -> Result {
    let workload = workloads
        .iter()
        .min_by_key(|workload| workload.line().len())
        .ok_or("there are no workloads")?;
    let input = process::input_file(&workload.payload().to_string(), 1)?;
    let Workload {
        tool,
        direction,
        source,
        target,
        ..
    } = workload;
    let arguments =
        format!("convert --tool {tool} --direction {direction} --from {source} --to {target}");
    let run = |arguments: &str| {
        let command: Vec<_> = [adcp_rs.as_os_str()]
            .into_iter()
            .chain(arguments.split(' ').map(OsStr::new))
            .collect();
        process::run(&command, input.path())
    };
    let wall_seconds = |arguments: &str| {
        let samples = (0..RUNS).map(|_| Ok(run(arguments)?.wall_seconds));
        samples.collect::<Result<_>>().map(timing::median)
    };
    let ours = timing::compare(|| wall_seconds(&arguments), || wall_seconds("--version"))?;

    print_heading(
        "One conversion as a process",
        &["Workload", "Wall time", "Ours / `--version`", "Peak memory"],
    );
    let megabytes = run(&arguments)?.peak_bytes / 1e6;
    println!(
        "| {} | {:.2} ms | {:.2} | {megabytes:.1} MB |",
        workload.name,
        ours.seconds * 1e3,
        ours.ratio
    );
    Ok(())
}
