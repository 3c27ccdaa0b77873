//! The file of `--report`.

use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::Path;

use adcp::{Error, Loss, Report};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::failure::Failure;
use crate::input::{self, overlap};
use crate::job::Refusal;

const WOULD_OVERWRITE: &str = "--report would overwrite this input";

pub struct ReportFile<'a> {
    path: &'a Path,
    /// Whether this run has written it, or must not.
    is_settled: bool,
}

#[derive(Serialize)]
struct Refused<'a> {
    error: Refusal<'a>,
    losses: &'a [Loss],
}

impl<'a> ReportFile<'a> {
    pub fn new(path: &'a Path, inputs: &[&Path]) -> Result<Self, Failure> {
        if input::is_standard(path) {
            return Err(Failure::Input(
                "--report needs a file, because the message takes standard output".to_owned(),
            ));
        }
        if let existing @ Some(_) = overlap::regular_file(path) {
            if inputs
                .iter()
                .any(|input| overlap::regular_file(input) == existing)
            {
                return Err(Failure::in_file(path, WOULD_OVERWRITE));
            }
            if overlap::standard_output() == existing {
                return Err(Failure::in_file(
                    path,
                    "the message goes to this file, so --report needs another",
                ));
            }
        }
        Ok(Self {
            path,
            is_settled: false,
        })
    }

    /// A pipe hides which file its text came from, so the report's file is compared with that text.
    /// A filter such as `jq` may have respaced it, or taken it out of its frame.
    pub fn spare(&mut self, piped: &str) -> Result<(), Failure> {
        let is_source = |text: String| {
            let tree = |text| serde_json::from_str::<Value>(text).ok();
            let part = || tree(piped).filter(|part| *part != serde_json::json!({}));
            let holds_it = || Some(has_within(&tree(&text)?, &part()?));
            text == piped || (!is_report(&text) && holds_it() == Some(true))
        };
        if !piped.is_empty() && self.text().is_some_and(is_source) {
            self.is_settled = true;
            return Err(Failure::in_file(self.path, WOULD_OVERWRITE));
        }
        Ok(())
    }

    /// `reports` has one for each payload of a capture.
    pub fn write(&mut self, reports: &[Report]) -> Result<(), Failure> {
        #[derive(Serialize)]
        struct Several<'a> {
            messages: &'a [Report],
        }

        match reports {
            [] => self.write_json(&serde_json::json!({"losses": [], "rewrites": []})),
            [only] => self.write_json(only),
            messages => self.write_json(&Several { messages }),
        }
    }

    pub fn write_refusal(&mut self, error: &Error) -> Result<(), Failure> {
        self.write_json(&Refused {
            error: error.into(),
            losses: error.losses(),
        })
    }

    /// For a conversion that is refused before its input is read.
    pub fn write_unsupported(&mut self, error: &Error) -> Result<(), Failure> {
        self.replace_earlier(error.into())
    }

    pub fn write_failure(&mut self, reason: &str) -> Result<(), Failure> {
        self.replace_earlier(Refusal::of_bad_input(reason))
    }

    /// An earlier report must not pass for that of a run which failed. Any other file is left
    /// alone, since it may be the input, named in the wrong place.
    fn replace_earlier(&mut self, error: Refusal) -> Result<(), Failure> {
        let is_absent =
            || fs::symlink_metadata(self.path).is_err_and(|error| error.kind() == NotFound);
        if self.is_settled || !(is_absent() || self.text().is_some_and(|text| is_report(&text))) {
            return Ok(());
        }
        self.write_json(&Refused { error, losses: &[] })
    }

    fn text(&self) -> Option<String> {
        overlap::regular_file(self.path)?;
        input::read(self.path).ok()
    }

    fn write_json(&mut self, value: &impl Serialize) -> Result<(), Failure> {
        self.is_settled = true;
        let written = serde_json::to_string_pretty(value)
            .map_err(std::io::Error::from)
            .and_then(|json| fs::write(self.path, json + "\n"));
        written.map_err(|error| Failure::in_file(self.path, error))
    }
}

fn is_report(text: &str) -> bool {
    #[derive(serde::Deserialize)]
    struct Earlier {
        losses: Option<Vec<IgnoredAny>>,
        messages: Option<Vec<Earlier>>,
    }

    serde_json::from_str(text).is_ok_and(|Earlier { losses, messages }| {
        losses.is_some() || messages.iter().flatten().any(|it| it.losses.is_some())
    })
}

fn has_within(whole: &Value, part: &Value) -> bool {
    whole == part
        || match whole {
            Value::Object(members) => members.values().any(|it| has_within(it, part)),
            Value::Array(items) => items.iter().any(|it| has_within(it, part)),
            _ => false,
        }
}
