//! A message that is parsed apart from what is done with it.

use crate::convert::Conversion;
use crate::error::Error;
use crate::json::{Document, ValueId};
use crate::release::{Release, Releases};
use crate::report::Report;
use crate::subject::Subject;
use crate::validate::{MAX_FAULTS, Problem};

/// It lets the batch command parse a payload where it lies in its line, before it knows the rest of
/// the job, and lets the benchmarks time validation alone.
pub struct Parsed<'a>(Document<'a>);

impl<'a> Parsed<'a> {
    /// The object that `text` starts with, and its length. `None` if a conversion would refuse it.
    pub fn at_start_of(releases: Releases, text: &'a str) -> Option<(Self, usize)> {
        let (document, length) = Document::parse_leading_object(releases.tables, text)?;
        Some((Self(document), length))
    }

    /// As [`Release::validate`], for one of the releases that it was parsed with.
    pub fn validate(&self, release: Release, subject: Subject) -> Result<Vec<Problem>, Error> {
        let node = subject
            .resolve(release)?
            .refined(subject, release, &self.0)
            .node(release)?;
        Ok(self.0.problems(ValueId::ROOT, node, MAX_FAULTS))
    }

    /// As [`Conversion::run`], but adds the result to `json`.
    pub fn convert(self, conversion: &Conversion, json: &mut String) -> Result<Report, Error> {
        let (document, report) = conversion.convert(|_| Ok(self.0))?;
        document.append_json(ValueId::ROOT, json);
        Ok(report)
    }
}
