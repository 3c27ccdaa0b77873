//! Finds what the open schemas let through.

mod envelope;
mod finding;
mod place;
mod walk;

pub use self::finding::{Finding, FindingKind};
pub(crate) use self::walk::findings;
use crate::error::Error;
use crate::json::Document;
use crate::release::Release;
use crate::subject::Subject;
use crate::tables::{Annotation, NodeId};

impl Release {
    /// Finds the members of a JSON payload that this release does not declare, or has deprecated.
    /// They come in the payload's order, and there are at most 100,000.
    ///
    /// The schemas are open, so [`validate`](Self::validate) accepts a misspelt member, and the
    /// receiver ignores it. This does not validate, and it reads an invalid payload as far as it can.
    ///
    /// Nothing is said of `ext`, `context`, the envelope's members, a map's keys, or an object that
    /// is open on purpose. The result in a polled task or a webhook is read as its tool's response.
    ///
    /// # Errors
    ///
    /// The release lacks the subject, the payload is not a JSON object within the limits, or it
    /// holds the result of a tool that a build script trimmed away.
    pub fn lint(self, subject: Subject, json: impl AsRef<[u8]>) -> Result<Vec<Finding>, Error> {
        let topic = subject.resolve(self)?;
        let document = Document::parse_object(self.tables, json.as_ref())?;
        findings(&document, self, topic.refined(subject, self, &document))
    }

    fn annotations(self, node: NodeId) -> impl Iterator<Item = Annotation> {
        let (rows, key) = (self.tables.annotations, (self.index as u16, node));
        let first = rows.partition_point(|row| (row.0, row.1) < key);
        let rows = rows[first..].iter();
        rows.take_while(move |row| (row.0, row.1) == key)
            .map(|row| row.2)
    }
}
