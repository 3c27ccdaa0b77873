//! What a build script asks for, and the generator's stages in order.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::base::{Error, Result};
use crate::bundle::{self, Policy};
use crate::changes::{ChangesFile, Hop, Way};
use crate::compare::{Comparer, Comparison};
use crate::emit::{self, modules, typed};
use crate::graph::{Graph, Identities, Release};
use crate::matching::Matcher;
use crate::models::ModelOptions;
#[cfg(feature = "models")]
use crate::models::{DocSources, Notes};
use crate::plan::{HopPlans, Trim, plan, undescribed};
use crate::review::{Builder, Gate};

/// What a build script asks the generator for. The [crate documentation](crate) has an example.
#[derive(Clone, Debug, Default)]
pub struct Config {
    releases: Vec<PathBuf>,
    changes: Vec<PathBuf>,
    out_dir: Option<PathBuf>,
    accepts_unreviewed: bool,
    trims_tables: bool,
    trust: Policy,
    models: ModelSource,
    model_options: ModelOptions,
}

#[derive(Clone, Debug, Default)]
enum ModelSource {
    #[default]
    Inline,
    /// Crates whose names start with this.
    Crates(String),
    None,
}

impl Config {
    /// A configuration with no releases yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a release: a schema tree, an unpacked release that holds one in `schemas/`, or a
    /// published tarball.
    ///
    /// A tarball needs the `verify` feature. It is checked offline against the `.sha256`, `.sig`
    /// and `.crt` files beside it, and Cargo prints a warning if it is not signed.
    ///
    /// Releases may come in any order. Adjacent minors are joined by a hop.
    pub fn release(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.releases.push(path.as_ref().to_owned());
        self
    }

    /// Accepts tarballs that have neither a checksum nor a signature. The default is `false`.
    ///
    /// A checksum or a signature that is present must still hold.
    pub fn allow_unverified(&mut self, allow: bool) -> &mut Self {
        self.trust.allow_unverified = allow;
        self
    }

    /// Accepts only tarballs that the protocol's release workflow signed, and so no folders.
    /// The default is `false`. It overrules [`allow_unverified`](Self::allow_unverified).
    pub fn require_signature(&mut self, require: bool) -> &mut Self {
        self.trust.require_signature = require;
        self
    }

    /// Adds a changes file of your own, after the built-in ones.
    pub fn changes(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.changes.push(path.as_ref().to_owned());
        self
    }

    /// Generates only the types that these tools' messages reach, instead of every schema's.
    ///
    /// The tables stay whole, unless you call [`trim_tables`](Self::trim_tables) too.
    pub fn tools(&mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.model_options
            .tools
            .get_or_insert_default()
            .extend(tools.into_iter().map(Into::into));
        self
    }

    /// Generates only the tables that the [`tools`](Self::tools) reach, and those that every client
    /// and seller needs: capabilities, polled tasks, webhooks and errors.
    ///
    /// A message of any other tool is then an `unsupported` error, and so is its result in a polled
    /// task or a webhook.
    pub fn trim_tables(&mut self) -> &mut Self {
        self.trims_tables = true;
        self
    }

    /// Derives one more trait for every struct and enum, by its path. They all have `Eq` and `Hash`
    /// already, so those two change nothing.
    pub fn derive(&mut self, path: impl AsRef<str>) -> &mut Self {
        self.attribute(format!("#[derive({})]", path.as_ref()))
    }

    /// Puts an attribute, such as `#[must_use]`, on every struct and enum.
    pub fn attribute(&mut self, attribute: impl Into<String>) -> &mut Self {
        self.model_options.attributes.push((None, attribute.into()));
        self
    }

    /// Puts an attribute on the struct or enum with this name, in every release that has one.
    pub fn type_attribute(
        &mut self,
        name: impl Into<String>,
        attribute: impl Into<String>,
    ) -> &mut Self {
        self.model_options
            .attributes
            .push((Some(name.into()), attribute.into()));
        self
    }

    /// Quotes the schemas' own descriptions in the docs of the types, as plain text. The default
    /// is `false`.
    ///
    /// The prose is the protocol's, under its licence. Only a published release has it: a tree that
    /// `adcp-codegen import` wrote has none to quote.
    pub fn descriptions(&mut self, quote: bool) -> &mut Self {
        self.model_options.has_descriptions = quote;
        self
    }

    /// Generates no types. Untyped conversion needs none, and nor does this need the `models` feature.
    pub fn tables_only(&mut self) -> &mut Self {
        self.models = ModelSource::None;
        self
    }

    /// Takes each release's types from a crate that `adcp-codegen generate` wrote.
    ///
    /// With the prefix `adcp`, the module `v3_2` is the crate `adcp-v3-2`, behind your crate's
    /// feature `v3_2`. This does not need the `models` feature.
    pub fn model_crates(&mut self, prefix: impl Into<String>) -> &mut Self {
        self.models = ModelSource::Crates(prefix.into());
        self
    }

    /// Accepts the differences that are not additive and that no changes file accounts for, with
    /// a Cargo warning for each hop that has any. Without this, they stop generation.
    ///
    /// Conversions still end valid or refused. But a renamed member is lost rather than moved, and
    /// one whose meaning changed passes as it is.
    pub fn accept_unreviewed(&mut self) -> &mut Self {
        self.accepts_unreviewed = true;
        self
    }

    /// Sets the folder to write to. The default is the build script's `OUT_DIR`.
    pub fn out_dir(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.out_dir = Some(path.as_ref().to_owned());
        self
    }

    /// Writes `adcp.rs`, and tells Cargo to run the build script again when an input changes.
    ///
    /// # Errors
    ///
    /// An input cannot be read, a schema uses a keyword that is not supported, or a changes file
    /// names something that its releases lack. The error names the file and the place in it.
    ///
    /// A hop has differences that are not additive, and no changes file accounts for them. The
    /// error lists them as lines to paste into one.
    ///
    /// A changes file of your own is in format 2, and a changed description or an addition on its
    /// hop has no verdict. Without such a file, a changed description is a Cargo warning.
    pub fn generate(&self) -> Result<(), Error> {
        let out_dir = self.output_folder()?;
        self.watch_inputs();

        let (mut graph, releases) = self.load_releases()?;
        let (tables, warnings) = self.tables(&mut graph, &releases, Builder::Script)?;
        for warning in warnings {
            println!("cargo::warning={warning}");
        }
        let source = tables + emit::REGISTRATION + &self.typed(&graph, &releases)?;

        let (staged, path) = (out_dir.join("adcp.rs.partial"), out_dir.join("adcp.rs"));
        fs::write(&staged, source)
            .and_then(|()| fs::rename(&staged, &path))
            .map_err(Error::in_file(&path))
    }

    fn output_folder(&self) -> Result<PathBuf> {
        let chosen = self.out_dir.clone();
        let folder = chosen.or_else(|| env::var_os("OUT_DIR").map(PathBuf::from));
        folder.ok_or_else(|| {
            Error::new(
                "OUT_DIR",
                "not set; outside a build script, call `Config::out_dir`",
            )
        })
    }

    fn watch_inputs(&self) {
        // What the script wrote itself is newer than its start, and would rerun it on every build.
        let inputs = self.releases.iter().chain(&self.changes);
        let own_output = env::var_os("OUT_DIR");
        for path in inputs.filter(|path| !own_output.iter().any(|out| path.starts_with(out))) {
            // A line break in a path would start a directive of its own.
            println!(
                "cargo::rerun-if-changed={}",
                path.display().to_string().replace(['\n', '\r'], "?")
            );
        }
    }

    /// The tables and the warnings, once every hop has passed the review gate.
    pub(crate) fn tables(
        &self,
        graph: &mut Graph,
        releases: &[Release],
        builder: Builder,
    ) -> Result<(String, Vec<String>)> {
        let changes = ChangesFile::load(graph, &self.changes)?;
        let gate = Gate::new(builder, self.accepts_unreviewed);
        gated_tables(graph, releases, &changes, gate, self.tools_of_tables()?)
    }

    /// The tools that the tables are trimmed to, if they are.
    fn tools_of_tables(&self) -> Result<Option<&BTreeSet<String>>> {
        match &self.model_options.tools {
            None if self.trims_tables => Err(Error::new(
                "Config::trim_tables",
                "there are no tools to trim them to; call `Config::tools`",
            )),
            tools => Ok(tools.as_ref().filter(|_| self.trims_tables)),
        }
    }

    /// A module for each release, and the traits and functions that join them.
    pub(crate) fn typed(&self, graph: &Graph, releases: &[Release]) -> Result<String> {
        let tools = self.model_options.tools.as_ref();
        check_tools(releases, tools.into_iter().flatten())?;
        let (modules, is_gated) = match &self.models {
            ModelSource::None => return Ok(String::new()),
            ModelSource::Inline => (self.inline_models(graph, releases)?, false),
            ModelSource::Crates(prefix) => {
                (modules::from_crates(&crate_prefix(prefix)?, releases), true)
            }
        };
        Ok(modules + &typed::emit(releases, tools, is_gated))
    }

    #[cfg(feature = "models")]
    fn inline_models(&self, graph: &Graph, releases: &[Release]) -> Result<String> {
        let sources = self.doc_sources(Notes::built_in()?)?;
        let models = crate::models::generate(graph, releases, &self.model_options, &[], &sources)?;
        Ok(modules::inline(releases, &models))
    }

    #[cfg(feature = "models")]
    pub(crate) fn doc_sources(&self, notes: Notes) -> Result<DocSources> {
        Ok(DocSources {
            notes,
            changes: ChangesFile::read(&self.changes)?,
            has_descriptions: self.model_options.has_descriptions,
        })
    }

    #[cfg(not(feature = "models"))]
    fn inline_models(&self, _: &Graph, _: &[Release]) -> Result<String> {
        Err(Error::new(
            "Config",
            "types need adcp-codegen's feature `models`; switch it on, or call `Config::tables_only`",
        ))
    }

    /// Stable releases come first, in ascending order, so that every hop joins two neighbours.
    pub(crate) fn load_releases(&self) -> Result<(Graph, Vec<Release>)> {
        let mut trees = self
            .releases
            .iter()
            .map(|path| bundle::open_for_cargo(path, self.trust))
            .collect::<Result<Vec<_>>>()?;
        if trees.is_empty() {
            return Err(Error::new(
                "Config",
                "there is nothing to generate; call `Config::release`",
            ));
        }
        trees.sort_by_key(|tree| (tree.version.prerelease.is_some(), tree.version.clone()));
        let mut graph = Graph::default();
        let mut releases = Vec::<Release>::new();
        for tree in &trees {
            if let Some(twin) = releases
                .iter()
                .find(|known| known.version.identifier() == tree.version.identifier())
            {
                return Err(Error::new(
                    &tree.version,
                    format!("{} is the same release; keep one of the two", twin.version),
                ));
            }
            releases.push(graph.add(tree)?);
        }
        Ok((graph, releases))
    }
}

/// The stages from resolved schemas to the text of the tables: diff, gate and emit.
fn gated_tables(
    graph: &mut Graph,
    releases: &[Release],
    changes: &[ChangesFile],
    mut gate: Gate,
    tools: Option<&BTreeSet<String>>,
) -> Result<(String, Vec<String>)> {
    let hops = Hop::all(releases, changes);
    for id in hops.iter().flat_map(Hop::overlapping_unions) {
        graph.allow_overlap(id);
    }
    let identities = Identities::of(graph);
    let trim = tools.map(|tools| Trim::to_tools(graph, releases, &hops, tools));
    let trim = trim.unwrap_or_default();

    let diffs = hops.iter().map(|hop| diff(graph, &identities, hop, &trim));
    let (comparisons, plans): (Vec<_>, Vec<_>) = diffs.unzip();

    for ((hop, comparison), plans) in hops.iter().zip(&comparisons).zip(&plans) {
        // A user's own verdicts are held to every addition, whichever tools reach it.
        let has_own_file = hop.changes.iter().any(|file| !file.is_built_in);
        let whole = (has_own_file && !trim.is_empty()).then(|| {
            let matcher = Matcher::new(graph, &identities, hop, Way::Down);
            plan(&matcher, &undescribed, &Trim::default())
        });
        gate.check(
            graph,
            hop,
            whole.as_ref().unwrap_or(&plans.down),
            comparison,
        );
    }
    let warnings = gate.finish()?;

    let source = emit::tables(graph, &identities, releases, &plans, changes, &trim)?;
    Ok((source, warnings))
}

/// What changed on one hop, and what a conversion does about it in each direction.
fn diff<'g>(
    graph: &'g Graph,
    identities: &'g Identities,
    hop: &'g Hop<'g>,
    trim: &Trim,
) -> (Comparison, HopPlans<'g>) {
    let [up, down] = [Way::Up, Way::Down].map(|way| Matcher::new(graph, identities, hop, way));
    let comparer = Comparer::new(&down);
    let plans = HopPlans {
        newer: hop.newer,
        up: plan(&up, &undescribed, trim),
        down: plan(&down, &|newer, older| comparer.changes(newer, older), trim),
    };
    (comparer.comparison(), plans)
}

fn check_tools<'a>(
    releases: &[Release],
    mut tools: impl Iterator<Item = &'a String>,
) -> Result<()> {
    let known: BTreeSet<_> = releases
        .iter()
        .flat_map(|release| release.manifest.tools.keys().map(String::as_str))
        .collect();
    let Some(unknown) = tools.find(|tool| !known.contains(tool.as_str())) else {
        return Ok(());
    };
    let known = Vec::from_iter(known).join(", ");
    let cause = format!("no release has a tool `{unknown}`; choose from {known}");
    Err(Error::new("Config::tools", cause))
}

/// The prefix as Rust code spells it.
fn crate_prefix(prefix: &str) -> Result<String> {
    let prefix = prefix.replace('-', "_");
    if prefix.starts_with(|c: char| c.is_ascii_alphabetic())
        && prefix
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Ok(prefix);
    }
    Err(Error::new(
        "Config::model_crates",
        "the prefix is not the start of a crate's name",
    ))
}

#[cfg(all(test, feature = "cli"))]
mod docs_tests;
#[cfg(test)]
mod tests;
