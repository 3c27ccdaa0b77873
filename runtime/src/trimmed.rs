//! Tables that a build script trimmed to some tools.
//!
//! They still list every tool, but not the schemas of those that were left out. Whole tables have a
//! schema for every path in a manifest.

use crate::error::Error;
use crate::printable::Printable;
use crate::release::Release;
use crate::subject::Topic;
use crate::tables::ToolRow;

impl Topic {
    /// Whether whole tables may have had this, where these do not.
    pub fn is_left_out(self, release: Release) -> bool {
        let releases = || release.siblings().iter();
        match self {
            Self::Message(tool, _) => (release.tool_row(tool)).is_some_and(|it| release.lacks(it)),
            // A document that stays does so in every release that has it.
            Self::Document(path) => {
                releases().all(|release| release.schema(path).is_none())
                    && releases().any(Release::is_trimmed)
            }
        }
    }
}

impl Release {
    fn is_trimmed(self) -> bool {
        self.tool_rows().iter().any(|tool| self.lacks(tool))
    }

    fn lacks(self, tool: &ToolRow) -> bool {
        (tool.schemas.iter().flatten()).any(|path| self.schema(*path).is_none())
    }
}

pub(crate) fn absence(what: &str, name: &str) -> Error {
    Error::unsupported(format!(
        "these tables have no {what} `{}`, because `Config::trim_tables` keeps only what \
         `Config::tools` reach",
        Printable(name)
    ))
}
