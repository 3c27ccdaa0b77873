//! Why a command stops, and its exit status.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use adcp::{Error, ErrorKind};

use crate::output;

pub enum Failure {
    /// The message cannot be converted, or is invalid.
    Refused(String),
    /// The command line or a file is at fault.
    Input(String),
    /// Whoever was reading standard output has seen enough.
    ClosedPipe,
}

impl Failure {
    pub fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("{}: {cause}", output::file_name(path)))
    }

    /// A library error, while working on the message in `path`.
    pub fn of_message(path: &Path, error: Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidInput => Self::in_file(path, error),
            _ => error.into(),
        }
    }

    pub fn of_output(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Input(format!("cannot write to standard output: {error}")),
        }
    }

    pub fn into_message(self) -> String {
        match self {
            Self::Refused(message) | Self::Input(message) => message,
            Self::ClosedPipe => String::new(),
        }
    }

    pub fn report(self) -> ExitCode {
        let (message, code) = match self {
            Self::Refused(message) => (message, 1),
            Self::Input(message) => (message, 2),
            Self::ClosedPipe => return ExitCode::SUCCESS,
        };
        output::note(format_args!("error: {message}"));
        ExitCode::from(code)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if error.is_unknown_name() || error.kind() == ErrorKind::InvalidInput {
            return Self::Input(error.to_string());
        }
        match error.source_version().zip(error.target_version()) {
            Some((source, target)) => Self::Refused(format!(
                "cannot convert from {source} to {target} ({}): {error}",
                error.kind()
            )),
            None => Self::Refused(error.to_string()),
        }
    }
}
