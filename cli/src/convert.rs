//! `adcp-rs convert`, for one message.

use std::fs;
use std::path::Path;

use adcp::{
    AccountKeys, Conversion, Converted, Error, ErrorKind, Loss, OnLoss, RELEASES, Release, Subject,
};
use serde::Serialize;

use crate::arguments::Convert;
use crate::failure::Failure;
use crate::job::Refusal;
use crate::names::Named;
use crate::{input, output};

const MAX_WARNINGS: usize = 10;

pub fn run(arguments: &Convert) -> Result<(), Failure> {
    let release = |name: &Option<String>| RELEASES.get(name.as_deref().unwrap_or_default());
    let (source, target) = (release(&arguments.from)?, release(&arguments.to)?);
    let named = Named::from(&arguments.subject);
    let mut conversion = Policy::from(arguments).conversion(named.subject(), source, target);
    // A misspelt name is reported before anyone waits on standard input.
    conversion.check_supported()?;
    check_paths(arguments)?;

    let request = arguments.request.as_deref().map(input::read).transpose()?;
    let stored_overlay = arguments
        .stored_overlay
        .as_deref()
        .map(input::read)
        .transpose()?;
    conversion = with_context(
        conversion,
        request.as_deref().map(str::as_bytes),
        stored_overlay.as_deref().map(str::as_bytes),
        arguments.operation_id.as_deref(),
    );
    let outcome = conversion.run(input::read(&arguments.file)?);
    if let Some(path) = &arguments.report {
        write_report(path, &outcome)?;
    }
    let problems = match &outcome {
        Ok(converted) => converted.report.source_problems(),
        Err(error) => error.source_problems(),
    };
    for problem in problems.iter().take(MAX_WARNINGS) {
        output::note(format_args!(
            "warning: the input is not valid {source}: {problem}"
        ));
    }
    if problems.len() > MAX_WARNINGS {
        output::note("warning: it has more problems; `adcp-rs validate` lists them all");
    }
    let Converted { value, report, .. } =
        outcome.map_err(|error| Failure::of_message(&arguments.file, error))?;
    let printed = output::print(|out| {
        if arguments.pretty {
            output::write_indented(out, &value)?
        } else {
            out.write_all(value.as_bytes())?
        }
        writeln!(out)
    });
    report.summary().into_iter().for_each(output::note);
    printed
}

/// A conversion under the policies of the command line.
/// The flags that apply to every conversion of a run.
#[derive(Clone, Copy)]
pub struct Policy {
    on_loss: OnLoss,
    account_keys: AccountKeys,
    allow_invalid_target: bool,
}

impl From<&Convert> for Policy {
    fn from(arguments: &Convert) -> Self {
        Self {
            on_loss: arguments.on_loss,
            account_keys: arguments.account_keys,
            allow_invalid_target: arguments.allow_invalid_target,
        }
    }
}

impl Policy {
    pub fn conversion(
        self,
        subject: Subject<'_>,
        source: Release,
        target: Release,
    ) -> Conversion<'_> {
        Conversion::new(subject, source, target)
            .on_loss(self.on_loss)
            .account_keys(self.account_keys)
            .require_valid_target(!self.allow_invalid_target)
    }
}

pub fn with_context<'a>(
    mut conversion: Conversion<'a>,
    request: Option<&'a [u8]>,
    stored_overlay: Option<&'a [u8]>,
    operation_id: Option<&'a str>,
) -> Conversion<'a> {
    if let Some(request) = request {
        conversion = conversion.request(request);
    }
    if let Some(overlay) = stored_overlay {
        conversion = conversion.stored_overlay(overlay);
    }
    if let Some(id) = operation_id {
        conversion = conversion.operation_id(id);
    }
    conversion
}

fn check_paths(arguments: &Convert) -> Result<(), Failure> {
    let inputs = || {
        [&arguments.file]
            .into_iter()
            .chain(&arguments.request)
            .chain(&arguments.stored_overlay)
    };
    if inputs().filter(|path| input::is_standard(path)).count() > 1 {
        return Err(Failure::Input(
            "only one file can come from standard input".to_owned(),
        ));
    }
    let Some(report) = &arguments.report else {
        return Ok(());
    };
    if input::is_standard(report) {
        return Err(Failure::Input(
            "--report needs a file, because the message takes standard output".to_owned(),
        ));
    }
    let existing = fs::canonicalize(report).ok().filter(|path| path.is_file());
    if existing.is_some() && inputs().any(|path| fs::canonicalize(path).ok() == existing) {
        return Err(Failure::in_file(
            report,
            "--report would overwrite this input",
        ));
    }
    Ok(())
}

/// A refusal is reported too, with the losses that led to it. Unreadable input leaves the file alone.
fn write_report(path: &Path, outcome: &Result<Converted<String>, Error>) -> Result<(), Failure> {
    #[derive(Serialize)]
    struct Refused<'a> {
        error: Refusal<'a>,
        losses: &'a [Loss],
    }

    let json = match outcome {
        Ok(converted) => serde_json::to_string_pretty(&converted.report),
        Err(error) if error.kind() == ErrorKind::InvalidInput => return Ok(()),
        Err(error) => serde_json::to_string_pretty(&Refused {
            error: error.into(),
            losses: error.losses(),
        }),
    };
    let written = json
        .map_err(std::io::Error::from)
        .and_then(|json| fs::write(path, json + "\n"));
    written.map_err(|error| Failure::in_file(path, error))
}
