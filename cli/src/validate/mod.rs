//! `adcp-rs validate`.

mod check;
mod lint;
mod many;
mod tally;

use std::io::{self, IsTerminal};
use std::path::Path;

use adcp::{Conversion, RELEASES};
use serde_json::{Value, json};

use self::check::{Checker, Outcome, Verdict};
use self::many::Many;
use crate::arguments::Validate;
use crate::capture::{self, Flags, Kind, Reader, stream};
use crate::failure::Failure;
use crate::input::{self, Input, overlap};
use crate::names::Named;
use crate::output;

/// Where a message is in its file: on a line, and at an index of a batch.
#[derive(Clone, Copy, Default)]
struct Place {
    line: Option<u64>,
    item: Option<usize>,
}

/// An error says why a message could not be checked.
type Entry = (Place, Result<Outcome, String>);

struct Validator {
    reader: Reader,
    checker: Checker,
}

pub fn run(arguments: &Validate) -> Result<(), Failure> {
    let mut validator = Validator::new(arguments)?;
    let mut many = Many::new(arguments);
    if let [path] = &arguments.files[..] {
        match input::read_either(path)? {
            Input::Document(text) => {
                let mut entries = validator.document(&text);
                if entries.iter().filter(|entry| is_message(entry)).count() < 2 {
                    let only = entries
                        .iter()
                        .rposition(is_message)
                        .or(entries.len().checked_sub(1));
                    return one(
                        path,
                        only.map(|index| entries.swap_remove(index)),
                        arguments.json,
                    );
                }
                many.take(path, entries);
            }
            Input::Log(blocks) => many.log(&mut validator, path, blocks),
        }
    } else {
        for path in &arguments.files {
            many.file(&mut validator, path);
        }
    }
    many.finish(validator.reader.unanswered())
}

impl Validator {
    fn new(arguments: &Validate) -> Result<Self, Failure> {
        let release = arguments
            .release
            .as_deref()
            .map(|name| RELEASES.get(name))
            .transpose()?;
        // A misspelt name is reported before anyone waits on standard input.
        if let Some((named, release)) = Named::of_flags(&arguments.subject).zip(release) {
            let known = Conversion::new(named.subject(), release, release).check_supported();
            known.map_err(|error| Failure::Input(error.to_string()))?;
        }
        let mut reader = Reader::new(Flags::new(&arguments.subject, release, "--release")?);
        let inputs = Vec::from_iter(
            arguments
                .files
                .iter()
                .chain(&arguments.request)
                .map(Path::new),
        );
        overlap::check(&inputs)?;
        if inputs.iter().any(|path| input::is_standard(path)) && io::stdin().is_terminal() {
            output::note("note: reading standard input; `adcp-rs validate --help` has examples");
        }
        if let Some(path) = &arguments.request {
            reader.give_request(path, &input::read(path)?)?;
        }
        let checker = Checker {
            release_flag: reader.release_flag(),
            lints: arguments.lint,
        };
        Ok(Self { reader, checker })
    }

    /// Checks one JSON value, or each event of a stream.
    fn document(&mut self, text: &str) -> Vec<Entry> {
        if !stream::is_stream(text.as_bytes()) {
            return self.json(None, text);
        }
        if let Err(cause) = stream::check_has_no_stray_json(text) {
            return vec![(Place::default(), Err(cause))];
        }
        let events = stream::events(text).into_iter();
        events
            .flat_map(|event| self.json(Some(event.line), &event.data))
            .collect()
    }

    fn json(&mut self, line: Option<u64>, text: &str) -> Vec<Entry> {
        let objects = capture::split_batch(text);
        let is_batch = objects.len() > 1;
        let entries = objects.into_iter().enumerate().map(|(index, json)| {
            let place = Place {
                line,
                item: is_batch.then_some(index),
            };
            (
                place,
                self.reader
                    .read(json)
                    .and_then(|reading| self.checker.check(reading)),
            )
        });
        entries.collect()
    }
}

fn is_message((_, outcome): &Entry) -> bool {
    !matches!(
        outcome,
        Ok(Outcome::Skipped {
            is_ordinary: true,
            ..
        })
    )
}

/// Prints the verdict on an input that holds at most one message.
fn one(path: &Path, entry: Option<Entry>, is_json: bool) -> Result<(), Failure> {
    let verdict = match entry {
        Some((_, Ok(Outcome::Checked(verdict)))) => verdict,
        Some((
            Place {
                line: Some(line), ..
            },
            Err(cause),
        )) => {
            return Err(Failure::in_file(
                path,
                format!("the event at line {line}: {cause}"),
            ));
        }
        Some((_, Err(reason) | Ok(Outcome::Skipped { reason, .. }))) => {
            return Err(Failure::in_file(path, reason));
        }
        None => return Err(Failure::in_file(path, capture::NO_EVENTS)),
    };
    output::advise(verdict.note.as_deref(), &verdict.warnings);
    let (file, expected) = (output::file_name(path), verdict.title());
    let printed = if is_json {
        output::print_json(&to_json(&verdict, verdict.kind != Kind::Bare))
    } else if verdict.is_clean() {
        output::print(|out| writeln!(out, "{}", verdict.approval(&file)))
    } else {
        output::print(|out| verdict.lines().try_for_each(|line| writeln!(out, "{line}")))
    };
    let counts = (verdict.findings.len(), verdict.lint_findings().len());
    let (problems, found) = (
        output::count(counts.0, "problem"),
        output::count(counts.1, "lint finding"),
    );
    // The verdict stands even if nobody read the list.
    Err(Failure::Refused(match counts {
        (0, 0) => return printed,
        (0, _) => format!("{file} is a valid {expected}, but has {found}"),
        (_, 0) => format!("{file} is not a valid {expected}: {problems}"),
        _ => format!("{file} is not a valid {expected}: {problems} and {found}"),
    }))
}

fn to_json(verdict: &Verdict, says_what_it_is: bool) -> Value {
    let mut json = json!({"valid": verdict.findings.is_empty(), "problems": verdict.findings});
    if let Some(findings) = &verdict.lint {
        json["findings"] = json!(findings);
    }
    if says_what_it_is {
        let name = &verdict.named.name;
        match verdict.direction() {
            Some(direction) => {
                json["tool"] = json!((!name.is_empty()).then_some(name));
                json["direction"] = json!(direction);
            }
            None => json["schema"] = json!(name),
        }
        json["release"] = json!(verdict.release.map(|release| release.name()));
        json["payload_pointer"] = json!(verdict.pointer);
        if !verdict.warnings.is_empty() {
            json["warnings"] = json!(verdict.warnings);
        }
    }
    json
}
