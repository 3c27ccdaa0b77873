//! The whole forms of a report and a loss, which add what the plain ones leave out.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::FORMAT;
use crate::report::{Loss, Report};

impl Report {
    /// The form for keeping a report, which deserialises to an equal one.
    ///
    /// A report's own `Serialize` leaves out its subject, its releases and the class of each loss.
    pub fn whole(&self) -> impl Serialize + '_ {
        Whole(self)
    }

    /// Serialises [`Self::whole`], for a field with
    /// `#[serde(serialize_with = "Report::serialize_whole")]`.
    ///
    /// # Errors
    ///
    /// Those of the serialiser.
    pub fn serialize_whole<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.whole().serialize(serializer)
    }
}

impl Loss {
    /// The form for keeping a loss, which deserialises to an equal one.
    ///
    /// A loss's own `Serialize` leaves out its class.
    pub fn whole(&self) -> impl Serialize + '_ {
        Whole(self)
    }
}

struct Whole<'a, T>(&'a T);

impl Serialize for Whole<'_, Report> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let report = self.0;
        let mut map = serializer.serialize_map(Some(8))?;
        map.serialize_entry("format", &FORMAT)?;
        map.serialize_entry("subject", report.subject)?;
        map.serialize_entry("source_version", report.versions[0])?;
        map.serialize_entry("target_version", report.versions[1])?;
        map.serialize_entry("losses", &Vec::from_iter(report.losses.iter().map(Whole)))?;
        map.serialize_entry("rewrites", &report.rewrites)?;
        map.serialize_entry("source_problems", &report.source_problems)?;
        map.serialize_entry("warnings", &report.warnings)?;
        map.end()
    }
}

impl Serialize for Whole<'_, Loss> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let loss = self.0;
        let mut map = serializer.serialize_map(Some(6))?;
        map.serialize_entry("format", &FORMAT)?;
        map.serialize_entry("pointer", &loss.pointer)?;
        map.serialize_entry("source_version", loss.source_version)?;
        map.serialize_entry("target_version", loss.target_version)?;
        map.serialize_entry("reason", &loss.reason)?;
        map.serialize_entry("class", &loss.class)?;
        map.end()
    }
}
