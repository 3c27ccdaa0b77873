//! Releases and their tools, as values found in the tables.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::error::Error;
use crate::json::{Document, ValueId};
use crate::recovery::Recovery;
use crate::subject::{Direction, Subject};
use crate::tables::{Name, NodeId, ReleaseRow, Root, Tables, ToolRow, find_node};
use crate::validate::{MAX_FAULTS, Problem};

/// The releases that a program was built with.
#[derive(Clone, Copy)]
pub struct Releases {
    pub(crate) tables: &'static Tables,
}

/// One release of the protocol, such as 3.1. Releases compare by age.
#[derive(Clone, Copy)]
pub struct Release {
    pub(crate) tables: &'static Tables,
    pub(crate) index: usize,
}

/// A tool, as one release's manifest lists it.
#[derive(Clone, Copy)]
pub struct Tool {
    pub(crate) release: Release,
    row: &'static ToolRow,
}

/// One hop, in the direction of travel.
#[derive(Clone, Copy)]
pub(crate) struct Leg {
    pub source: Release,
    pub target: Release,
}

impl Releases {
    /// Every release: the stable ones from oldest to newest, then any prereleases.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Release> + ExactSizeIterator {
        (0..self.tables.releases.len()).map(move |index| Release {
            tables: self.tables,
            index,
        })
    }

    /// The release that a version names: `3.1`, any patch such as `3.1.27`, or an alias.
    ///
    /// # Errors
    ///
    /// No release has that name. A prerelease never stands for the release that followed it,
    /// unless it is a declared alias.
    pub fn get(self, version: &str) -> Result<Release, Error> {
        let named = |name: &str| {
            self.iter().find(|release| {
                release.name() == name || release.aliases().any(|alias| alias == name)
            })
        };
        named(version)
            .or_else(|| named(&without_patch(version)?))
            .ok_or_else(|| {
                let hint = format!("; the releases are {}", self.names());
                Error::unknown_name("release", version, &hint)
            })
    }

    pub(crate) fn names(self) -> String {
        let names: Vec<_> = self.iter().map(Release::name).collect();
        names.join(", ")
    }

    /// The name of a tool that some release has.
    pub(crate) fn tool_name(self, tool: &str) -> Result<Name, Error> {
        let name = self.tables.name(tool);
        if self.tables.tools.iter().any(|row| row.name == name) {
            return Ok(name);
        }
        Err(Error::misspelt(
            "tool",
            tool,
            self.iter().flat_map(Release::tools).map(Tool::name),
        ))
    }
}

fn without_patch(version: &str) -> Option<String> {
    let (numbers, prerelease) = version.split_at(version.find('-').unwrap_or(version.len()));
    let (release, patch) = numbers.rsplit_once('.')?;
    let is_number = !patch.is_empty() && patch.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| format!("{release}{prerelease}"))
}

impl Release {
    /// The name on the wire, such as `3.1`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The exact version of the schemas behind this release, such as `3.1.27`.
    pub fn schema_version(self) -> &'static str {
        self.row().version
    }

    /// The major version, as `adcp_major_version` gives it.
    pub fn major(self) -> u16 {
        self.row().major
    }

    /// The prereleases that stand for this release on the wire, such as `3.2-rc.7`.
    pub fn aliases(self) -> impl Iterator<Item = &'static str> {
        let aliases = self.row().aliases.of(self.tables.numbers);
        aliases.iter().map(move |alias| self.tables.text(*alias))
    }

    /// What the manifest says a caller should do about an error code, if it lists the code.
    pub fn recovery(self, code: &str) -> Option<Recovery> {
        let recoveries = self.row().recoveries.of(self.tables.keyed_nodes);
        let recovery = find_node(recoveries, self.tables.name(code))?;
        Recovery::from_name(self.tables.text(recovery))
    }

    /// The release's tools, by name.
    pub fn tools(self) -> impl ExactSizeIterator<Item = Tool> {
        self.tool_rows()
            .iter()
            .map(move |row| Tool { release: self, row })
    }

    /// The tool with exactly this name.
    pub fn tool(self, name: &str) -> Option<Tool> {
        self.tool_row(self.tables.name(name))
            .map(|row| Tool { release: self, row })
    }

    /// The path of every schema, in no particular order.
    pub fn schema_paths(self) -> impl ExactSizeIterator<Item = &'static str> {
        self.row()
            .schemas
            .of(self.tables.keyed_nodes)
            .iter()
            .map(move |row| self.tables.text(row.0))
    }

    /// Checks a JSON payload against this release, and returns its problems: none when it is valid,
    /// and at most 100,000.
    ///
    /// In a union, the problems are those of the arm that the payload comes closest to.
    ///
    /// # Errors
    ///
    /// The release lacks the subject, or the payload is not a JSON object within the limits.
    pub fn validate(self, subject: Subject, json: impl AsRef<[u8]>) -> Result<Vec<Problem>, Error> {
        let mut topic = subject.resolve(self)?;
        let document = Document::parse_object(self.tables, json.as_ref())?;
        if subject.follows_status() {
            topic = topic.following_status(self, &document, ValueId::ROOT);
        }
        Ok(document.problems(ValueId::ROOT, topic.node(self)?, MAX_FAULTS))
    }

    pub(crate) const fn row(self) -> &'static ReleaseRow {
        &self.tables.releases[self.index]
    }

    pub(crate) fn siblings(self) -> Releases {
        Releases {
            tables: self.tables,
        }
    }

    pub(crate) fn tool_rows(self) -> &'static [ToolRow] {
        self.row().tools.of(self.tables.tools)
    }

    pub(crate) fn tool_row(self, name: Name) -> Option<&'static ToolRow> {
        self.tool_rows().iter().find(|row| row.name == name)
    }

    pub(crate) fn schema(self, path: Name) -> Option<NodeId> {
        find_node(self.row().schemas.of(self.tables.keyed_nodes), path)
    }

    /// The hops that lead to `target`. There are none to the same release.
    pub(crate) fn legs_to(self, target: Self) -> Result<impl Iterator<Item = Leg> + Clone, Error> {
        let between = self.index.min(target.index) + 1..self.index.max(target.index) + 1;
        if !std::ptr::eq(self.tables, target.tables) {
            return Err(Error::unsupported(format!(
                "{self} and {target} come from different generated tables"
            )));
        }
        if self.tables.releases[between.clone()]
            .iter()
            .any(|row| row.hop.is_none())
        {
            return Err(Error::unsupported(format!(
                "no chain of adjacent stable releases joins {self} and {target}"
            )));
        }
        let at = move |steps| Self {
            index: if self.index < target.index {
                self.index + steps
            } else {
                self.index - steps
            },
            ..self
        };
        Ok((0..between.len()).map(move |steps| Leg {
            source: at(steps),
            target: at(steps + 1),
        }))
    }

    /// The major, the minor, and whether this is the stable release.
    fn age(self) -> (u16, u16, bool, &'static str) {
        let (numbers, prerelease) = self.name().split_once('-').unwrap_or((self.name(), ""));
        let minor = numbers
            .rsplit('.')
            .next()
            .and_then(|minor| minor.parse().ok())
            .unwrap_or(0);
        (self.row().major, minor, prerelease.is_empty(), prerelease)
    }
}

impl Leg {
    pub fn is_upgrade(self) -> bool {
        self.source.index < self.target.index
    }

    pub fn reversed(self) -> Self {
        Self {
            source: self.target,
            target: self.source,
        }
    }

    /// The roots that start from a schema path.
    pub fn roots(self, source_path: Name) -> impl Iterator<Item = &'static Root> {
        let newer = if self.is_upgrade() {
            self.target
        } else {
            self.source
        };
        let span = newer
            .row()
            .hop
            .as_ref()
            .map(|hop| if self.is_upgrade() { hop.up } else { hop.down });
        let roots = span.map_or(&[][..], |span| span.of(newer.tables.roots));
        let first = roots.partition_point(|root| root.source < source_path);
        roots[first..]
            .iter()
            .take_while(move |root| root.source == source_path)
    }
}

impl Tool {
    /// The name in the manifest, such as `get_products`.
    pub fn name(self) -> &'static str {
        self.release.tables.text(self.row.name)
    }

    /// The protocol that the tool belongs to, such as `media-buy`.
    pub fn protocol(self) -> &'static str {
        self.release.tables.text(self.row.protocol)
    }

    /// Whether it changes something. This follows the manifest, except that
    /// `get_products` is always a read.
    pub fn is_mutating(self) -> bool {
        self.row.is_mutating
    }

    /// The older tool that the manifest names for sellers that lack this one.
    pub fn legacy_fallback(self) -> Option<&'static str> {
        let name = self.row.legacy_fallback?;
        Some(self.release.tables.text(name))
    }

    /// The tools that the manifest names in place of this one, if it is deprecated.
    pub fn superseded_by(self) -> impl Iterator<Item = &'static str> {
        let tables = self.release.tables;
        let names = self.row.superseded_by.of(tables.numbers);
        names.iter().map(|name| tables.text(*name))
    }

    /// The messages that have a schema of their own.
    pub fn directions(self) -> impl Iterator<Item = Direction> {
        Direction::ALL
            .into_iter()
            .filter(move |direction| self.schema_path(*direction).is_some())
    }

    /// The path of one message's schema, if it has one of its own.
    pub fn schema_path(self, direction: Direction) -> Option<&'static str> {
        self.row.schemas[direction as usize].map(|path| self.release.tables.text(path))
    }
}

impl PartialEq for Release {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Release {}

impl PartialOrd for Release {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Release {
    fn cmp(&self, other: &Self) -> Ordering {
        self.age().cmp(&other.age())
    }
}

impl Hash for Release {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Release")
            .field(&self.schema_version())
            .finish()
    }
}

impl fmt::Debug for Releases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool").field(&self.name()).finish()
    }
}
