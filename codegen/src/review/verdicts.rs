//! Holds the changes files to the hop's changed descriptions and additions.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::entry::quoted;
use super::references::lacks;
use super::{Builder, Gate, span};
use crate::base::printable;
use crate::changes::{BUILT_IN_FOLDER, ChangesFile, FORMAT, Hop, WORDING};
use crate::compare::Rewording;
use crate::graph::Graph;
use crate::plan::{self, Addition, Plan, Side};
use crate::tree::Description;

/// A build script's warning names this many changed descriptions.
const MAX_NAMED: usize = 3;

type Additions = BTreeMap<Rc<str>, Addition>;

impl Gate {
    pub(super) fn check_verdicts(
        &mut self,
        graph: &Graph,
        hop: &Hop,
        plan: &Plan,
        rewordings: &[Rewording],
    ) {
        let own_files = || hop.changes.iter().filter(|file| file.hop.is_some());
        let answering = own_files().filter(|file| file.format == FORMAT);
        let answering: Vec<_> = answering
            .filter(|file| self.answers_for(hop, file))
            .collect();
        let is_repository = self.builder == Builder::Repository;
        // Nothing is said of additions to a build script that did not ask, so it need not list them.
        let additions = if is_repository || !answering.is_empty() {
            plan::additions(graph, hop, plan)
        } else {
            Additions::new()
        };
        for file in &answering {
            self.refuse_stale(hop, file, &stale(hop, file, rewordings, &additions));
        }

        let mut unread: Vec<_> = rewordings.iter().collect();
        unread.retain(|rewording| {
            let mut files = hop.changes.iter();
            !files.any(|file| file.descriptions.contains_key(&rewording.key))
        });
        let unclassified = unclassified(hop, &additions);
        let is_new_hop = is_repository && own_files().next().is_none();
        let must_stop = match answering.last() {
            _ if self.accepts_unreviewed => false,
            Some(_) => !(unread.is_empty() && unclassified.is_empty()),
            None => is_new_hop && !unread.is_empty(),
        };
        if must_stop {
            let cause = refusal(
                hop,
                answering.last().map(|file| **file),
                &unread,
                &unclassified,
            );
            return self.failures.push((span(hop), cause));
        }

        let span = span(hop);
        if !unread.is_empty() {
            let named = unread.iter().take(MAX_NAMED);
            let named: Vec<_> = named.map(|rewording| printable(&rewording.key)).collect();
            self.warnings.push(format!(
                "{span}: changed descriptions or defaults without a verdict: {}, such as {}; \
                 `adcp-codegen review` shows each",
                unread.len(),
                named.join(", "),
            ));
        }
        if hop.older.has_descriptions != hop.newer.has_descriptions && is_repository {
            self.warnings.push(format!(
                "{span}: only one release has descriptions, so none were compared; import the other again"
            ));
        }
        for address in unclassified.get(&Side::Response).into_iter().flatten() {
            self.warnings.push(format!(
                "{span}: {} has no verdict, and is taken as informative",
                printable(address)
            ));
        }
    }
}

/// The heading that a side's verdicts stand under.
pub(crate) fn table_name(side: Side) -> &'static str {
    match side {
        Side::Mutation => "classes",
        Side::Read => "read_classes",
        Side::Response => "response_classes",
    }
}

fn addresses(file: &ChangesFile, side: Side) -> Vec<&String> {
    match side {
        Side::Mutation => file.classes.keys().collect(),
        Side::Read => file.read_classes.keys().collect(),
        Side::Response => file.response_classes.keys().collect(),
    }
}

/// Whether some file has a verdict on an addition.
pub(crate) fn has_verdict(hop: &Hop, side: Side, address: &str) -> bool {
    hop.changes.iter().any(|file| match side {
        Side::Mutation => file.classes.contains_key(address),
        Side::Read => file.read_classes.contains_key(address),
        Side::Response => file.response_classes.contains_key(address),
    })
}

fn unclassified<'a>(hop: &Hop, additions: &'a Additions) -> BTreeMap<Side, Vec<&'a str>> {
    let mut missing = BTreeMap::<_, Vec<_>>::new();
    for (address, addition) in additions {
        let sides = addition.sides.keys();
        for side in sides.filter(|side| !has_verdict(hop, **side, address)) {
            missing.entry(*side).or_default().push(&**address);
        }
    }
    missing
}

/// Says what is wrong with each verdict that is about nothing, or names nothing.
fn stale(
    hop: &Hop,
    file: &ChangesFile,
    rewordings: &[Rewording],
    additions: &Additions,
) -> Vec<String> {
    let mut causes = Vec::new();
    let keys: BTreeSet<_> = rewordings.iter().map(|rewording| &rewording.key).collect();
    let are_compared = hop.older.has_descriptions && hop.newer.has_descriptions;
    let files = || hop.changes.iter();
    let rules = files().flat_map(|file| &file.rules);
    let meanings = files().flat_map(|file| &file.meanings);
    let names: BTreeSet<_> = (rules.map(|entry| entry.rule.name()))
        .chain(meanings.map(|meaning| meaning.name.clone()))
        .collect();
    for (key, verdict) in &file.descriptions {
        if are_compared && !keys.contains(key) {
            causes.push(format!("no changed description matches {}", quoted(key)));
        } else if verdict != WORDING && !names.contains(verdict) {
            causes.push(format!(
                "the verdict on {} is neither \"{WORDING}\" nor a rule of this hop",
                quoted(key)
            ));
        }
    }
    for side in Side::ALL {
        for address in addresses(file, side) {
            let addition = additions.get(address.as_str());
            if !addition.is_some_and(|addition| addition.sides.contains_key(&side)) {
                let (address, table) = (quoted(address), table_name(side));
                causes.push(format!("no addition matches {address} in `[{table}]`"));
            }
        }
    }
    let places = file.essential.keys().map(|address| (hop.newer, address));
    let errata = file
        .overlapping_arms
        .iter()
        .map(|address| (hop.older, address));
    for (release, address) in places.chain(errata) {
        if !release.addresses.contains_key(address.as_str()) {
            causes.push(lacks(release, address));
        }
    }
    let verdicts = file.classes.values().chain(file.read_classes.values());
    let tools = verdicts.flat_map(|verdict| &verdict.0.binding_in);
    let unknown = tools.filter(|tool| !hop.newer.manifest.tools.contains_key(*tool));
    causes.extend(unknown.map(|tool| lacks(hop.newer, tool)));
    causes
}

/// The cause of a stop, with TOML that is ready to paste and to fill in.
fn refusal(
    hop: &Hop,
    file: Option<&ChangesFile>,
    unread: &[&Rewording],
    unclassified: &BTreeMap<Side, Vec<&str>>,
) -> String {
    let (older, newer) = (&hop.older.version, &hop.newer.version);
    let (from, to) = (older.release(), newer.release());
    let mut text = format!(
        "these need a verdict, since a change of words can be a change of meaning.\n\
         `adcp-codegen review OLD NEW`, given the two published releases, shows their texts.\n\
         Fill them in, {}\n",
        match file {
            Some(file) => format!("under the same headings in {}:", file.name),
            None => format!(
                "in a new file, {BUILT_IN_FOLDER}/{from}-{to}.toml:\n\n\
                 format = {FORMAT}\n\
                 hop = [\"{from}\", \"{to}\"]\n\
                 reviewed_against = [\"{older}\", \"{newer}\"]"
            ),
        }
    );
    if !unread.is_empty() {
        text += "\n[descriptions]\n";
    }
    for rewording in unread {
        text += &comments("was", &rewording.older);
        text += &comments("now", &rewording.newer);
        text += &format!("{} = \"\"\n", quoted(&rewording.key));
    }
    for (side, addresses) in unclassified {
        text += &format!("\n[{}]\n", table_name(*side));
        text.extend(
            addresses
                .iter()
                .map(|key| format!("{} = \"\"\n", quoted(key))),
        );
    }
    text
}

fn comments(label: &str, descriptions: &[Description]) -> String {
    let texts = descriptions.iter().filter_map(|known| known.text.as_ref());
    texts
        .map(|text| format!("# {label}: {}\n", printable(text)))
        .collect()
}
