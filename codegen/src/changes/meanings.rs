//! `[[meanings]]`: rules that are data, for a member that the two releases read differently.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{Test, Way};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Meaning {
    /// Verdicts, rewrites and the manual all call it this.
    pub name: String,
    /// A clause for errors.
    pub why: String,
    direction: Option<Way>,
    /// In a request the member is binding, and its loss says enough.
    #[serde(default)]
    pub spares_requests: bool,
    /// Addresses of objects in the release that is converted from.
    pub at: Vec<String>,
    /// What such an object must pass.
    pub when: Option<Test>,
    /// What the request must pass, for a response that the caller gave it with.
    pub request: Option<Test>,
    /// From the object to the values concerned, with `*` for any item or member.
    #[serde(default)]
    path: Paths,
    /// What each of those must pass.
    pub value: Option<Test>,
    pub effect: Effect,
    /// For a rewrite: members to write, each with the path to copy from.
    #[serde(default)]
    pub copy: BTreeMap<String, String>,
    #[serde(default)]
    pub set: BTreeMap<String, Value>,
    #[serde(default)]
    pub remove: Vec<String>,
    /// For a rewrite: what takes the place of the value itself.
    pub becomes: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(untagged, expecting = "expected a path, or a list of paths")]
enum Paths {
    One(String),
    Several(Vec<String>),
    /// The object itself.
    #[default]
    Empty,
}

/// It prints as the runtime's variant of the same name.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Effect {
    Report,
    Bind,
    Refuse,
    Omit,
    Fail,
    Keep,
    Rewrite,
}

impl Meaning {
    pub fn runs(&self, way: Way) -> bool {
        self.direction.is_none_or(|direction| direction == way)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let paths = match &self.path {
            Paths::One(path) => std::slice::from_ref(path),
            Paths::Several(paths) => paths,
            Paths::Empty => &[],
        };
        let itself = paths.is_empty().then_some("");
        paths.iter().map(String::as_str).chain(itself)
    }

    pub fn steps(path: &str) -> impl Iterator<Item = &str> {
        path.split('/').filter(|step| !step.is_empty())
    }

    /// What is wrong with the entry, whatever the schemas say.
    pub(super) fn fault(&self) -> Option<&'static str> {
        let has_edits = !(self.copy.is_empty() && self.set.is_empty() && self.remove.is_empty());
        let is_rewrite = self.effect == Effect::Rewrite;
        let mut lengths = self.paths().map(|path| Self::steps(path).count());
        match (has_edits, self.becomes.is_some()) {
            _ if self.at.is_empty() => Some("needs `at`"),
            (false, false) if is_rewrite => Some("needs `copy`, `set`, `remove` or `becomes`"),
            (true, true) => Some("has `becomes` beside other edits"),
            (true, _) | (_, true) if !is_rewrite => Some("has edits, so it must be a `rewrite`"),
            (_, true) if self.paths().any(|path| Self::steps(path).next().is_none()) => {
                Some("needs `path`, for `becomes`")
            }
            _ if self.effect == Effect::Keep && lengths.any(|length| length != 1) => {
                Some("needs the name of one member as its `path`")
            }
            _ => None,
        }
    }
}
