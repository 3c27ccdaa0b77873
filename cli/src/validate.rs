//! `adcp-rs validate`.

use adcp::{Conversion, RELEASES};
use serde_json::json;

use crate::arguments::Validate;
use crate::failure::Failure;
use crate::names::Named;
use crate::{input, output};

pub fn run(arguments: &Validate) -> Result<(), Failure> {
    let release = RELEASES.get(&arguments.release)?;
    let named = Named::from(&arguments.subject);
    // A misspelt name is reported before anyone waits on standard input.
    let known = Conversion::new(named.subject(), release, release).check_supported();
    known.map_err(|error| Failure::Input(error.to_string()))?;

    let problems = release.validate(named.subject(), input::read(&arguments.file)?);
    let problems = problems.map_err(|error| Failure::of_message(&arguments.file, error))?;
    let (file, expected) = (
        output::file_name(&arguments.file),
        format!("{release} {named}"),
    );
    let printed = if arguments.json {
        output::print_json(&json!({"valid": problems.is_empty(), "problems": problems}))
    } else if problems.is_empty() {
        output::print(|out| writeln!(out, "{file} is a valid {expected}"))
    } else {
        output::print(|out| {
            problems
                .iter()
                .try_for_each(|problem| writeln!(out, "{problem}"))
        })
    };
    // The verdict stands even if nobody read the list.
    if problems.is_empty() {
        return printed;
    }
    Err(Failure::Refused(format!(
        "{file} is not a valid {expected}: {}",
        output::count(problems.len(), "problem")
    )))
}
