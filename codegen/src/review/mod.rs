//! The review gate: generation stops at whatever is neither additive nor in a changes file.
//!
//! `docs/changes-files.md` describes it.

mod entry;
mod references;
mod verdicts;

use std::collections::BTreeSet;

use self::entry::Entry;
#[cfg(test)]
pub(crate) use self::entry::quoted;
#[cfg(feature = "cli")]
pub(crate) use self::verdicts::{has_verdict, table_name};
use crate::base::{Error, Result, printable};
use crate::changes::{BUILT_IN_FOLDER, ChangesFile, Hop};
use crate::compare::{Comparison, Impact};
use crate::graph::Graph;
use crate::plan::Plan;

/// Who is generating.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Builder {
    /// A build script, whose author cannot edit the built-in files.
    Script,
    /// `adcp-codegen generate`.
    Repository,
}

/// Judges every hop before it fails, so that one run lists all that there is to do.
pub(crate) struct Gate {
    builder: Builder,
    accepts_unreviewed: bool,
    /// The place and the cause of each.
    failures: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl Gate {
    pub fn new(builder: Builder, accepts_unreviewed: bool) -> Self {
        Self {
            builder,
            accepts_unreviewed,
            failures: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// `plan` is the hop's downgrade.
    pub fn check(&mut self, graph: &Graph, hop: &Hop, plan: &Plan, comparison: &Comparison) {
        self.check_differences(graph, hop, comparison);
        self.check_verdicts(graph, hop, plan, &comparison.rewordings);
    }

    fn check_differences(&mut self, graph: &Graph, hop: &Hop, comparison: &Comparison) {
        let differences = comparison.differences.iter();
        let breaking = differences.filter(|difference| difference.impact == Impact::Breaking);
        let mut entries: Vec<_> = breaking.map(Entry::of_difference).collect();
        let mut stale = Vec::new();
        for file in &hop.changes {
            let mut lost_rules = references::lost_rules(graph, hop, file);
            if !self.answers_for(hop, file) {
                let optional = lost_rules.extract_if(.., |rule| rule.is_optional);
                let causes = optional.map(|rule| printable(rule.cause()));
                self.warnings
                    .extend(causes.map(|cause| format!("{cause}, so it does not run there")));
            }
            let mut causes = Vec::new();
            if self.must_match(hop, file) {
                causes.extend(lost_rules.iter().map(references::LostRule::cause));
                causes.extend(references::unused_settings(hop, file));
            } else {
                entries.extend(lost_rules.iter().map(Entry::of_lost_rule));
            }
            stale.push(causes);
        }

        let keys: BTreeSet<_> = entries.iter().map(|entry| entry.key.as_str()).collect();
        for (file, mut causes) in hop.changes.iter().zip(stale) {
            if self.must_match(hop, file) {
                let unmatched = file
                    .reviewed
                    .keys()
                    .filter(|key| !keys.contains(key.as_str()));
                causes.extend(
                    unmatched.map(|key| format!("no difference matches {}", entry::quoted(key))),
                );
            }
            self.refuse_stale(hop, file, &causes);
        }

        let mut seen = BTreeSet::new();
        entries.retain(|entry| {
            !hop.changes
                .iter()
                .any(|file| file.reviewed.contains_key(&entry.key))
                && seen.insert(entry.key.clone())
        });
        let count = match entries.len() {
            0 => return,
            1 => "1 difference that is not additive".to_owned(),
            count => format!("{count} differences that are not additive"),
        };
        if self.accepts_unreviewed {
            self.warnings.push(format!(
                "{}: accepted without review {count}; remove `accept_unreviewed` for the list",
                span(hop)
            ));
        } else {
            let lines: String = entries.iter().map(Entry::lines).collect();
            let cause = format!(
                "no changes file accounts for {count}.\n{}\n\n{lines}\n{ESCAPE}",
                directions(hop)
            );
            self.failures.push((span(hop), cause));
        }
    }

    /// Returns the warnings, of one line each.
    pub fn finish(self) -> Result<Vec<String>> {
        let mut failures = self.failures.into_iter();
        let Some((place, mut cause)) = failures.next() else {
            return Ok(self.warnings);
        };
        for (place, next) in failures {
            cause += &format!("\n\n{place}: {next}");
        }
        Err(Error::new(place, cause))
    }

    fn refuse_stale(&mut self, hop: &Hop, file: &ChangesFile, causes: &[String]) {
        if !causes.is_empty() {
            let cause = format!(
                "correct or remove what is stale from {}:\n  {}",
                span(hop),
                causes.join("\n  ")
            );
            self.failures.push((file.name.clone(), cause));
        }
    }

    /// Whether the file was written for just these versions, and whoever generates can edit it.
    fn answers_for(&self, hop: &Hop, file: &ChangesFile) -> bool {
        (self.builder == Builder::Repository || !file.is_built_in) && self.must_match(hop, file)
    }

    /// Whether an entry that matches nothing is the file's fault, and its reader's to correct.
    fn must_match(&self, hop: &Hop, file: &ChangesFile) -> bool {
        let is_out_of_reach = file.is_built_in && (self.accepts_unreviewed || file.hop.is_none());
        !is_out_of_reach && file.was_reviewed_against(hop.older, hop.newer)
    }
}

const ESCAPE: &str = "A build script can instead call `Config::accept_unreviewed`. \
                      Conversions then still end valid or refused.";

fn span(hop: &Hop) -> String {
    format!("{} to {}", hop.older.version, hop.newer.version)
}

/// Says which file the lines belong in, and how to start one.
fn directions(hop: &Hop) -> String {
    let task = "Check that conversion handles each, or add a rule. Then paste these lines";
    let own_files = hop.changes.iter().filter(|file| file.hop.is_some());
    let (built_in, users): (Vec<&ChangesFile>, Vec<_>) =
        own_files.partition(|file| file.is_built_in);
    if let Some(file) = users.last() {
        let heading = if file.reviewed.is_empty() {
            ", adding that heading if it is missing"
        } else {
            ""
        };
        return format!("{task} under `[reviewed]` in {}{heading}:", file.name);
    }
    let (older, newer) = (&hop.older.version, &hop.newer.version);
    let name = format!("{}-{}.toml", older.release(), newer.release());
    let in_checkout = match built_in.first() {
        Some(file) if file.was_reviewed_against(hop.older, hop.newer) => {
            format!("add the entries to `[reviewed]` in {}", file.name)
        }
        Some(file) => format!(
            "add the entries to `[reviewed]` in {} and update its `reviewed_against`",
            file.name
        ),
        None => format!("save it as {BUILT_IN_FOLDER}/{name}"),
    };
    format!(
        "{task} into a new file, {name}, and pass it to `Config::changes`.\n\
         In the adcp repository itself, {in_checkout} instead.\n\n\
         format = 1\n\
         hop = [\"{}\", \"{}\"]\n\
         reviewed_against = [\"{older}\", \"{newer}\"]\n\n\
         [reviewed]",
        older.release(),
        newer.release(),
    )
}
