//! Refuses a run that would write over what it reads, by whatever names.

use std::fs;
use std::path::Path;

use same_file::Handle;

use super::is_standard;
use crate::failure::Failure;

/// Only one input can be standard input, and none can be where standard output goes.
pub fn check(inputs: &[&Path]) -> Result<(), Failure> {
    let is_stdin = |path: &&&Path| is_standard(path) || **path == "/dev/stdin";
    if inputs.iter().filter(is_stdin).count() > 1 {
        return Err(Failure::Input(
            "only one file can come from standard input".to_owned(),
        ));
    }
    let output = standard_output();
    match inputs
        .iter()
        .find(|path| output.is_some() && regular_file(path) == output)
    {
        Some(path) => Err(Failure::in_file(
            path,
            "standard output goes to this input, which `>` empties before it is read; write to another file",
        )),
        None => Ok(()),
    }
}

/// What stays the same under every name of a file. Pipes and terminals are made to be shared.
pub fn regular_file(path: &Path) -> Option<Handle> {
    if is_standard(path) {
        return Handle::stdin().ok().filter(is_regular);
    }
    // Opening a pipe would wait for its other end.
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Handle::from_path(path).ok()
}

pub fn standard_output() -> Option<Handle> {
    Handle::stdout().ok().filter(is_regular)
}

fn is_regular(handle: &Handle) -> bool {
    handle.as_file().metadata().is_ok_and(|file| file.is_file())
}
