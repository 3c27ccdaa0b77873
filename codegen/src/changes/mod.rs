//! Changes files: the reviewed facts about a hop that its schemas cannot give.
//!
//! `docs/changes-files.md` describes the format.

mod anchors;
mod change;
mod hop;
mod meanings;
mod rules;
mod verdicts;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::anchors::Anchors;
pub(crate) use self::change::{Change, ChangeKind};
pub(crate) use self::hop::Hop;
pub(crate) use self::meanings::{Effect, Meaning};
pub(crate) use self::rules::{Rule, RuleEntry, Way, kebab_case};
pub(crate) use self::verdicts::{
    Class, RequestVerdict, ResponseClass, ResponseVerdict, Test, Verdict, WORDING,
};
use crate::base::{Error, Result, Version, files};
use crate::graph::{Graph, Release};

/// The newest format. A file in it answers for every description and addition of its hop.
pub(crate) const FORMAT: u32 = 2;

/// Where the built-in files are in the repository.
pub(crate) const BUILT_IN_FOLDER: &str = "codegen/changes";
/// The name and the text of each, as the build script found them.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/changes.rs"));

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ChangesFile {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub is_built_in: bool,
    pub format: u32,
    /// The older and the newer release. Without it, the file applies wherever it can.
    pub hop: Option<[String; 2]>,
    /// The exact versions that every entry must match. In other patches, some may not.
    reviewed_against: Option<[String; 2]>,
    /// Other wire names of a release.
    pub aliases: BTreeMap<String, String>,
    /// Tools that stay reads though a manifest calls them mutating.
    pub reads: Vec<String>,
    /// Reads that review a mutation, so that what binds the mutation binds them.
    pub checks: Vec<String>,
    /// Older path prefixes of schemas, with their newer ones.
    pub moved: BTreeMap<String, String>,
    /// Message schemas, each with a sibling whose root members a target accepts too.
    pub also_declared_by: BTreeMap<String, String>,
    /// Addresses in the older release whose `oneOf` was meant as an `anyOf`.
    pub overlapping_arms: Vec<String>,
    /// For what was added to a mutating request or a check.
    pub classes: BTreeMap<String, Verdict<RequestVerdict>>,
    pub read_classes: BTreeMap<String, Verdict<RequestVerdict>>,
    pub response_classes: BTreeMap<String, Verdict<ResponseVerdict>>,
    /// Places of both releases that qualify something, for when a refusal would omit them.
    pub essential: BTreeMap<String, Verdict<ResponseVerdict>>,
    /// For each changed description or default, [`WORDING`] or the name of a rule.
    pub descriptions: BTreeMap<String, String>,
    pub meanings: Vec<Meaning>,
    /// Values that state the older release's behaviour, so that losing them binds nobody.
    pub advisory_values: BTreeMap<String, Vec<Value>>,
    pub rules: Vec<RuleEntry>,
    /// Addresses of objects that are meant to hold more members than they declare.
    pub open: Vec<String>,
    /// What takes the place of the deprecated member at each address.
    pub replacements: BTreeMap<String, String>,
    /// The accepted differences that are not additive, each with its reviewer's note.
    pub reviewed: BTreeMap<String, String>,
}

impl ChangesFile {
    /// The built-in files, then those at `paths`. Their tests join the graph.
    pub fn load(graph: &mut Graph, paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut files = Self::read(paths)?;
        for file in &mut files {
            file.compile_tests(graph)?;
        }
        Ok(files)
    }

    /// The same files, for a reader that runs none of their tests.
    pub fn read(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let built_in = BUILT_IN.iter().map(|(name, text)| {
            Ok(Self {
                is_built_in: true,
                ..Self::parse(&format!("{BUILT_IN_FOLDER}/{name}"), text)?
            })
        });
        let mut files = built_in.collect::<Result<Vec<_>>>()?;
        // A later file wins, and what is said of one hop outranks what is said of all.
        files.sort_by_key(|file| file.hop.is_some());
        for path in paths {
            let name = path.display().to_string();
            files.push(Self::parse(&name, &files::read_text(path)?)?);
        }
        Ok(files)
    }

    fn compile_tests(&mut self, graph: &mut Graph) -> Result<()> {
        let requests = self.classes.iter_mut().chain(&mut self.read_classes);
        let requests = requests.map(|(key, Verdict(it))| (key, vec![&mut it.when, &mut it.beside]));
        let responses = self.response_classes.iter_mut().chain(&mut self.essential);
        let responses =
            responses.map(|(key, Verdict(it))| (key, vec![&mut it.when, &mut it.beside]));
        let meanings = self.meanings.iter_mut();
        let meanings =
            meanings.map(|it| (&it.name, vec![&mut it.when, &mut it.value, &mut it.request]));
        for (key, tests) in requests.chain(responses).chain(meanings) {
            for test in tests.into_iter().flatten() {
                test.compile(graph, &format!("{}, in a schema of `{key}`, at", self.name))?;
            }
        }
        Ok(())
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }

        let fail = |cause: &dyn std::fmt::Display| Error::new(name, cause);
        let Versioned { format } = toml::from_str(text).map_err(|error| fail(&error))?;
        if !(1..=FORMAT).contains(&format) {
            return Err(fail(&format!(
                "this version reads changes formats 1 to {FORMAT}, not {format}; update adcp-codegen"
            )));
        }
        let file = Self {
            name: name.to_owned(),
            ..toml::from_str(text).map_err(|error| fail(&error))?
        };
        if file.hop.is_none() && !file.reviewed.is_empty() {
            return Err(fail(
                &"`reviewed` needs `hop`, such as `hop = [\"3.1\", \"3.2\"]`",
            ));
        }
        if let Some(patches) = &file.reviewed_against {
            let releases = patches
                .each_ref()
                .map(|patch| Some(Version::parse(patch)?.release()));
            if file.hop.clone().map(|hop| hop.map(Some)) != Some(releases) {
                return Err(fail(
                    &"`reviewed_against` needs a full version, such as 3.1.27, of each release in `hop`",
                ));
            }
        }
        for (index, entry) in file.rules.iter().enumerate() {
            if let Some(missing) = entry.missing_keys() {
                return Err(fail(&format!("rule {} needs {missing}", index + 1)));
            }
        }
        for meaning in &file.meanings {
            if let Some(fault) = meaning.fault() {
                return Err(fail(&format!("the meaning `{}` {fault}", meaning.name)));
            }
        }
        Ok(file)
    }

    pub fn applies_to(&self, older: &Release, newer: &Release) -> bool {
        self.hop
            .as_ref()
            .is_none_or(|hop| *hop == [older.version.release(), newer.version.release()])
    }

    /// Whether the file's hop is one of those that lead from `older` to `newer`.
    #[cfg(feature = "cli")]
    pub fn lies_between(&self, older: &Release, newer: &Release) -> bool {
        let minor = |version: &Version| (version.major, version.minor);
        let named = |release: &String| {
            Version::parse(&format!("{release}.0")).map(|version| minor(&version))
        };
        self.hop.as_ref().is_none_or(|[from, to]| {
            named(from) >= Some(minor(&older.version)) && named(to) <= Some(minor(&newer.version))
        })
    }

    /// A file that names no patches answers for all of them.
    pub fn was_reviewed_against(&self, older: &Release, newer: &Release) -> bool {
        self.reviewed_against.as_ref().is_none_or(|patches| {
            *patches == [older.version.to_string(), newer.version.to_string()]
        })
    }
}
