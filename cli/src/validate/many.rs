//! Validates several files, or a log, and prints each verdict as it comes.

use std::io::{self, BufWriter, Stdout, Write};
use std::path::Path;

use serde_json::json;

use super::check::Outcome;
use super::tally::Tally;
use super::{Entry, Place, Validator, is_message, to_json};
use crate::arguments::Validate;
use crate::capture::{NO_EVENTS, stream};
use crate::failure::Failure;
use crate::input::{self, Input, Source, TOO_LONG};
use crate::lines::{self, Blocks, MAX_LINE_BYTES};
use crate::output;
use crate::progress::Progress;

pub struct Many {
    is_json: bool,
    out: BufWriter<Stdout>,
    /// Nothing more is read once standard output has failed.
    written: io::Result<()>,
    tally: Tally,
    progress: Progress,
}

impl Many {
    pub fn new(arguments: &Validate) -> Self {
        Self {
            is_json: arguments.json,
            out: BufWriter::new(io::stdout()),
            written: Ok(()),
            tally: Tally::new(arguments.lint),
            progress: Progress::new("message", "invalid").without_final_count(),
        }
    }

    pub fn file(&mut self, validator: &mut Validator, path: &Path) {
        if self.written.is_err() {
            return;
        }
        match input::read_either(path) {
            Ok(Input::Log(blocks)) => self.log(validator, path, blocks),
            Ok(Input::Document(text)) => {
                let mut entries = validator.document(&text);
                // Whoever names a file wants to hear of it, even if it holds nothing to check.
                if !entries.iter().any(is_message) {
                    let reason = match entries.pop() {
                        Some((_, Ok(Outcome::Skipped { reason, .. }))) => reason,
                        _ => NO_EVENTS.to_owned(),
                    };
                    entries.push((
                        Place::default(),
                        Ok(Outcome::Skipped {
                            reason,
                            is_ordinary: false,
                        }),
                    ));
                }
                self.take(path, entries);
            }
            Err(failure) => {
                let (name, message) = (output::file_name(path), failure.into_message());
                let cause = message
                    .strip_prefix(&format!("{name}: "))
                    .unwrap_or(&message);
                self.take(path, vec![(Place::default(), Err(cause.to_owned()))]);
            }
        }
    }

    pub fn log(&mut self, validator: &mut Validator, path: &Path, mut blocks: Blocks<Source>) {
        while self.written.is_ok() {
            let block = match blocks.next() {
                Ok(Some(block)) => block,
                Ok(None) => break,
                Err(error) => {
                    return self.take(path, vec![(Place::default(), Err(error.to_string()))]);
                }
            };
            let mut entries = Vec::new();
            for (number, line) in block.lines() {
                let bad = |cause: &str| {
                    (
                        Place {
                            line: Some(number),
                            item: None,
                        },
                        Err(cause.to_owned()),
                    )
                };
                match str::from_utf8(lines::trimmed(line)) {
                    _ if line.len() > MAX_LINE_BYTES => entries.push(bad(TOO_LONG)),
                    Ok(text) => entries.extend(
                        json_in(text)
                            .map(|json| validator.json(Some(number), json))
                            .unwrap_or_default(),
                    ),
                    Err(_) => entries.push(bad("the text is not valid UTF-8")),
                }
            }
            self.take(path, entries);
        }
    }

    pub fn take(&mut self, path: &Path, entries: Vec<Entry>) {
        let file = output::file_name(path);
        let (checked, invalid) = (self.tally.checked, self.tally.invalid);
        for (place, outcome) in entries {
            self.tally.add(&outcome);
            if self.written.is_ok() {
                self.written = match self.is_json {
                    true => self.print_json(&file, place, &outcome),
                    false => self.print(&file, place, &outcome),
                };
            }
        }
        if self.written.is_ok() {
            self.written = self.out.flush();
        }
        self.progress
            .add(self.tally.checked - checked, self.tally.invalid - invalid);
    }

    fn print(
        &mut self,
        file: &str,
        place: Place,
        outcome: &Result<Outcome, String>,
    ) -> io::Result<()> {
        let at = || {
            let line = place
                .line
                .map(|line| format!(":{line}"))
                .unwrap_or_default();
            let item = place
                .item
                .map(|item| format!("[{item}]"))
                .unwrap_or_default();
            format!("{file}{line}{item}")
        };
        let verdict = match outcome {
            Ok(Outcome::Checked(verdict)) => verdict,
            Ok(Outcome::Skipped {
                is_ordinary: true, ..
            }) => return Ok(()),
            Ok(Outcome::Skipped { reason, .. }) => return self.remark("warning", &at(), reason),
            Err(cause) => return self.remark("error", &at(), cause),
        };
        for warning in &verdict.warnings {
            self.remark("warning", &at(), warning)?;
        }
        if verdict.is_clean() && place.line.is_none() && place.item.is_none() {
            self.progress.make_way();
            writeln!(self.out, "{}", verdict.approval(file))?;
        }
        for finding in verdict.lines() {
            self.progress.make_way();
            writeln!(self.out, "{}: {}: {finding}", at(), verdict.title())?;
        }
        Ok(())
    }

    /// Writes to standard error, after the lines that come before it.
    fn remark(&mut self, level: &str, at: &str, text: &str) -> io::Result<()> {
        self.progress.erase();
        let flushed = self.out.flush();
        output::note(format_args!("{level}: {at}: {text}"));
        flushed
    }

    fn print_json(
        &mut self,
        file: &str,
        place: Place,
        outcome: &Result<Outcome, String>,
    ) -> io::Result<()> {
        let mut record = match outcome {
            Ok(Outcome::Checked(verdict)) => to_json(verdict, true),
            Ok(Outcome::Skipped {
                is_ordinary: true, ..
            }) => return Ok(()),
            Ok(Outcome::Skipped { reason, .. }) => json!({"skipped": reason}),
            Err(cause) => json!({"error": cause}),
        };
        record["file"] = json!(file);
        if let Some(line) = place.line {
            record["line"] = json!(line);
        }
        if let Some(item) = place.item {
            record["item"] = json!(item);
        }
        self.progress.make_way();
        writeln!(self.out, "{record}")
    }

    pub fn finish(mut self, unanswered: u64) -> Result<(), Failure> {
        self.progress.erase();
        let (tally, out) = (&self.tally, &mut self.out);
        let written = self.written.and_then(|()| {
            match self.is_json {
                true => writeln!(out, "{}", tally.to_json(unanswered))?,
                false => tally.write(out, unanswered)?,
            }
            out.flush()
        });
        // The verdict stands even if nobody read the list.
        match written.map_err(Failure::of_output) {
            Ok(()) | Err(Failure::ClosedPipe) => tally.verdict(),
            Err(failure) => Err(failure),
        }
    }
}

/// The JSON on a line of a log. A logger that copies bodies leaves the lines of an event stream
/// among the others, and only their data is of interest.
fn json_in(line: &str) -> Option<&str> {
    let json = match line.strip_prefix("data:") {
        Some(data) if stream::is_meant_as_json(data) => data,
        _ if stream::is_stream(line.as_bytes()) => "",
        _ => line,
    };
    (!json.trim_ascii().is_empty()).then_some(json)
}
