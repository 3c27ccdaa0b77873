//! Choosing the tools that an agent offers.

use std::collections::BTreeSet;

use crate::error::Error;
use crate::printable::Printable;
use crate::release::{Release, Tool};
use crate::tables::Name;

/// The protocol of the test controller, which a production agent never offers.
const COMPLIANCE: &str = "compliance";

/// Which of the tools that an agent implements it offers: those of the named protocols and
/// catalogs, and those named exactly. A scope that names nothing selects them all.
///
/// See [`Release::select_tools`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Scope {
    protocols: Vec<String>,
    catalogs: Vec<String>,
    tools: Vec<String>,
    is_production: bool,
}

impl Scope {
    /// A scope that names nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the tools of a protocol. `media_buy` and `media-buy` are the same.
    pub fn protocol(mut self, name: &str) -> Self {
        self.protocols.push(name.replace('_', "-"));
        self
    }

    /// Adds the tools of one of the release's [catalogs](Release::catalogs). It implies
    /// [`Self::forbid_compliance`], since every catalog is meant for production.
    pub fn catalog(mut self, name: &str) -> Self {
        self.catalogs.push(name.replace('_', "-"));
        self.forbid_compliance()
    }

    /// Adds one tool, which must be implemented.
    pub fn tool(mut self, name: &str) -> Self {
        self.tools.push(name.to_owned());
        self
    }

    /// Makes it an error to select a compliance tool, as production requires.
    pub fn forbid_compliance(mut self) -> Self {
        self.is_production = true;
        self
    }

    fn names_nothing(&self) -> bool {
        self.protocols.is_empty() && self.catalogs.is_empty() && self.tools.is_empty()
    }
}

impl Release {
    /// The names of the published tool catalogs, in order. Those of 3.2 are `creative`, `media-buy`
    /// and `production`, and older releases have none.
    pub fn catalogs(self) -> impl Iterator<Item = &'static str> {
        let names = self
            .catalog_rows()
            .iter()
            .map(|row| self.tables.text(row.0));
        names.collect::<BTreeSet<_>>().into_iter()
    }

    /// The tools that an agent lists, sorted by name: those of `implemented` that are in `scope`.
    /// Nothing is added implicitly, and a deprecated tool is selected like any other.
    ///
    /// # Errors
    ///
    /// A name is unknown or repeated, the scope names a tool that is not implemented, or it
    /// selects a compliance tool in production.
    pub fn select_tools<'a>(
        self,
        implemented: impl IntoIterator<Item = &'a str>,
        scope: &Scope,
    ) -> Result<Vec<Tool>, Error> {
        let texts = |names| <[String]>::iter(names).map(String::as_str);
        let tool_names = self.tools().map(Tool::name).collect();
        let implemented = self.distinct("tool", implemented, &tool_names)?;
        let named = self.distinct("tool", texts(&scope.tools), &tool_names)?;
        let protocol_names = self.tools().map(Tool::protocol).collect();
        let protocols = self.distinct("protocol", texts(&scope.protocols), &protocol_names)?;
        let catalogs = self.distinct(
            "catalog",
            texts(&scope.catalogs),
            &self.catalogs().collect(),
        )?;
        if let Some(name) = named.difference(&implemented).next() {
            return Err(Error::unsupported(format!(
                "the scope names `{name}`, which is not implemented"
            )));
        }

        let text = |name| self.tables.text(name);
        let catalogued: BTreeSet<_> = (self.catalog_rows().iter())
            .filter(|(catalog, _)| catalogs.contains(text(*catalog)))
            .map(|(_, tool)| text(*tool))
            .collect();
        let selected: Vec<_> = (implemented.iter())
            .filter_map(|name| self.tool(name))
            .filter(|tool| {
                scope.names_nothing()
                    || protocols.contains(tool.protocol())
                    || catalogued.contains(tool.name())
                    || named.contains(tool.name())
            })
            .collect();
        match selected.iter().find(|tool| tool.protocol() == COMPLIANCE) {
            Some(tool) if scope.is_production => Err(Error::unsupported(format!(
                "`{}` is a compliance tool, which production must not offer",
                tool.name()
            ))),
            _ => Ok(selected),
        }
    }

    fn catalog_rows(self) -> &'static [(Name, Name)] {
        self.row().catalogs.of(self.tables.keyed_nodes)
    }

    fn distinct<'a>(
        self,
        what: &str,
        names: impl IntoIterator<Item = &'a str>,
        known: &BTreeSet<&'static str>,
    ) -> Result<BTreeSet<&'static str>, Error> {
        let mut distinct = BTreeSet::new();
        for name in names {
            let found = known.get(name).ok_or_else(|| {
                Error::misspelt(&format!("{self} {what}"), name, known.iter().copied())
            })?;
            if !distinct.insert(*found) {
                return Err(Error::unsupported(format!(
                    "the {what} `{}` is named twice",
                    Printable(name)
                )));
            }
        }
        Ok(distinct)
    }
}
