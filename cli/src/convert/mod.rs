//! `adcp-rs convert`, for one payload or one capture.

mod report;
mod rewrite;

use std::path::Path;

use adcp::{AccountKeys, Conversion, ErrorKind, OnLoss, RELEASES, Release, Report, Subject};
use adcp_runtime::__private::Payload;

use self::report::ReportFile;
use self::rewrite::{Rewriter, Stop};
use crate::arguments::Convert;
use crate::capture::{Flags, Reader};
use crate::failure::Failure;
use crate::input::{self, causes, overlap};
use crate::names::Named;
use crate::output;

pub fn run(arguments: &Convert) -> Result<(), Failure> {
    let others = arguments.request.iter().chain(&arguments.stored_overlay);
    let inputs = Vec::from_iter([&arguments.file].into_iter().chain(others).map(Path::new));
    let report = arguments
        .report
        .as_deref()
        .map(|path| ReportFile::new(path, &inputs));
    let mut report = report.transpose()?;
    let outcome = overlap::check(&inputs).and_then(|()| convert(arguments, &mut report));
    if let (Err(Failure::Input(reason) | Failure::Refused(reason)), Some(report)) =
        (&outcome, &mut report)
        && let Err(failure) = report.write_failure(reason)
    {
        failure.report();
    }
    outcome
}

fn convert(arguments: &Convert, report: &mut Option<ReportFile>) -> Result<(), Failure> {
    let source = arguments
        .from
        .as_deref()
        .map(|name| RELEASES.get(name))
        .transpose()?;
    let target = RELEASES.get(arguments.to.as_deref().unwrap_or_default())?;
    // A misspelt name is reported before anyone waits on standard input.
    if let Some((named, source)) = Named::of_flags(&arguments.subject).zip(source)
        && let Err(error) = Conversion::new(named.subject(), source, target).check_supported()
    {
        if let Some(report) = report {
            report.write_unsupported(&error)?;
        }
        return Err(error.into());
    }
    let flags = Flags::new(&arguments.subject, source, "--from")?;

    let mut read = |path: &Path| {
        let text = input::read(path)?;
        if let Some(report) = report
            .as_mut()
            .filter(|_| overlap::regular_file(path).is_none())
        {
            report.spare(&text)?;
        }
        Ok::<_, Failure>(text)
    };
    let mut reader = Reader::new(flags).keeping_arguments();
    if let Some(path) = &arguments.request {
        reader.give_request(path, &read(path)?)?;
    }
    let stored_overlay = arguments
        .stored_overlay
        .as_deref()
        .map(&mut read)
        .transpose()?;
    if let Some((path, text)) = arguments
        .stored_overlay
        .as_deref()
        .zip(stored_overlay.as_deref())
    {
        Payload::parse(RELEASES, text)
            .map_err(|error| Failure::in_file(path, causes::of_message(text, &error)))?;
    }
    let text = read(&arguments.file)?;

    let mut rewriter = Rewriter {
        reader,
        policy: Policy::from(arguments),
        target,
        stored_overlay: stored_overlay.as_deref(),
        operation_id: arguments.operation_id.as_deref(),
        is_pretty: arguments.pretty,
        reports: Vec::new(),
        has_message: false,
        passed_over: None,
    };
    let rewritten = match rewriter.rewrite(&text) {
        Ok(rewritten) => rewritten,
        Err(Stop::Input(_)) if input::is_log(&text) => {
            let cause = "this is a log of several messages; convert one at a time, or make jobs of them for --batch";
            return Err(Failure::in_file(&arguments.file, cause));
        }
        Err(Stop::Input(cause)) => return Err(Failure::in_file(&arguments.file, cause)),
        Err(Stop::Refused(cause)) => return Err(Failure::Refused(cause)),
        Err(Stop::Library(error)) => {
            if let Some(report) = report
                .as_mut()
                .filter(|_| error.kind() != ErrorKind::InvalidInput)
            {
                report.write_refusal(&error)?;
            }
            return Err(Failure::of_message(&arguments.file, error));
        }
    };
    if let Some(report) = report {
        report.write(&rewriter.reports)?;
    }
    let printed = output::print(|out| out.write_all(rewritten.as_bytes()));
    rewriter
        .reports
        .iter()
        .filter_map(Report::summary)
        .for_each(output::note);
    printed
}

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
