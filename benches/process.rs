//! Measures whole processes.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;
use tempfile::NamedTempFile;
use wait4::Wait4;

use crate::Result;

const LAUNCH: &str = "--launch";

pub struct Usage {
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub peak_bytes: f64,
}

/// Builds `adcp-rs` as a user would, and returns its path.
pub fn build_command_line() -> Result<PathBuf> {
    let build = Command::new(env!("CARGO"))
        .args([
            "build",
            "--release",
            "-p",
            "adcp-cli",
            "--message-format=json-render-diagnostics",
        ])
        .stderr(Stdio::inherit())
        .output()?;
    let messages = serde_json::Deserializer::from_slice(&build.stdout).into_iter::<Value>();
    let executable = messages
        .flatten()
        .find_map(|message| Some(message["executable"].as_str()?.into()));
    Ok(executable.ok_or("adcp-rs did not build")?)
}

/// A file of `count` copies of a line.
pub fn input_file(line: &str, count: usize) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    file.write_all(format!("{line}\n").repeat(count).as_bytes())?;
    Ok(file)
}

/// Runs a command with a file as its standard input, and discards its output.
///
/// A child's peak memory starts at its parent's, so a fresh copy of this program launches it.
pub fn run(command: &[impl AsRef<OsStr>], input: &Path) -> Result<Usage> {
    let launcher = Command::new(env::current_exe()?)
        .arg(LAUNCH)
        .args(command)
        .stdin(File::open(input)?)
        .output()?;
    if !launcher.status.success() {
        return Err(String::from_utf8_lossy(&launcher.stderr).into());
    }
    let [cpu_seconds, wall_seconds, peak_bytes] = serde_json::from_slice(&launcher.stdout)?;
    Ok(Usage {
        cpu_seconds,
        wall_seconds,
        peak_bytes,
    })
}

/// Fails unless a batch converter converts the one job in `input`. A refusal would be quick.
pub fn check_converts(command: &[impl AsRef<OsStr>], input: &Path) -> Result {
    let output = Command::new(&command[0])
        .args(&command[1..])
        .stdin(File::open(input)?)
        .output()?;
    let outcome: Value = serde_json::from_slice(&output.stdout)?;
    match outcome.get("error") {
        Some(error) => Err(format!("the job was refused: {error}").into()),
        None => Ok(()),
    }
}

/// `None` unless [`run`] started this process.
pub fn act_as_launcher() -> Option<Result> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    match &arguments[..] {
        [flag, program, arguments @ ..] if flag == LAUNCH => Some(launch(program, arguments)),
        _ => None,
    }
}

fn launch(program: &OsStr, arguments: &[OsString]) -> Result {
    let start = Instant::now();
    let ended = Command::new(program)
        .args(arguments)
        .stdout(Stdio::null())
        .spawn()?
        .wait4()?;
    let wall = start.elapsed();
    if !ended.status.success() {
        return Err(format!("{} ended with {}", program.display(), ended.status).into());
    }
    let cpu = ended.rusage.utime + ended.rusage.stime;
    println!(
        "[{}, {}, {}]",
        cpu.as_secs_f64(),
        wall.as_secs_f64(),
        ended.rusage.maxrss
    );
    Ok(())
}
