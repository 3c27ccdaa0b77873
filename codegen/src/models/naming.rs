//! Names types after their file and their place in it. Titles and positions play no part, so
//! retitling a schema or reordering arms renames nothing.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::model::{Decl, Kind, Origin};
use super::{idents, labels};
use crate::graph::{Graph, Release, SchemaId};
use crate::shape::live_arms;

/// What generated modules import, or use from the prelude.
const RESERVED: [&str; 20] = [
    "Box",
    "Clone",
    "Default",
    "Err",
    "From",
    "Integer",
    "Into",
    "Json",
    "Map",
    "None",
    "Nullable",
    "Number",
    "Ok",
    "Option",
    "PartialEq",
    "Result",
    "Self",
    "Some",
    "String",
    "Vec",
];

/// Folders whose file names say too little alone, with a prefix and a suffix for them.
const AFFIXES: [(&str, &str, &str); 3] = [
    ("a2ui", "A2ui", ""),
    ("error-details", "", "Details"),
    ("formats/canonical", "CanonicalFormat", ""),
];

/// What a type may be called, best first, and the text that identifies it from run to run.
#[derive(Clone)]
struct Proposal {
    names: Vec<String>,
    key: String,
    /// Lower wins a name that two types want.
    precedence: u8,
}

/// Names every type, and returns each one's key. `pinned` has the names that keys had before: a
/// newcomer never takes one.
pub(super) fn assign(
    graph: &Graph,
    release: &Release,
    decls: &mut [Decl],
    pinned: &BTreeMap<String, String>,
) -> Vec<String> {
    let messages = decls.iter().filter_map(|decl| match &decl.origin {
        Origin::Message(name) => Some((decl.schema, name.as_str())),
        _ => None,
    });
    let sole = messages.filter(|(id, _)| {
        release
            .manifest
            .schema_paths()
            .filter(|path| *path == graph[*id].file())
            .count()
            == 1
    });
    let namer = Namer {
        graph,
        by_pointer: release
            .addresses
            .values()
            .flatten()
            .map(|id| (&*graph[*id].pointer, *id))
            .collect(),
        messages: sole
            .map(|(id, name)| (graph[id].file(), name.to_owned()))
            .collect(),
    };
    let mut proposals = Vec::<Proposal>::new();
    for decl in decls.iter() {
        proposals.push(namer.propose(decl, &proposals));
    }
    separate_keys(decls, &mut proposals);

    let mut order: Vec<_> = (0..decls.len()).collect();
    order.sort_by_key(|index| {
        let Proposal {
            key, precedence, ..
        } = &proposals[*index];
        (
            *precedence > 0,
            !pinned.contains_key(key),
            *precedence,
            key.len(),
            key.clone(),
        )
    });
    let mut taken: HashSet<String> = RESERVED.map(String::from).into();
    for index in order {
        let Proposal { names, key, .. } = &proposals[index];
        let suffix = match decls[index].kind {
            Kind::Listed(_) => "Kind",
            Kind::Union(_) => "Choice",
            _ => "Data",
        };
        let last_resorts = [
            format!("{}{suffix}", names[0]),
            format!("{}{}", names[0], idents::word(&idents::tie_breaker(key))),
        ];
        let mut wanted = pinned
            .get(key)
            .into_iter()
            .chain(names)
            .chain(&last_resorts);
        decls[index].name = wanted
            .find(|name| taken.insert((*name).clone()))
            .unwrap_or(&last_resorts[1])
            .clone();
    }
    proposals.into_iter().map(|proposal| proposal.key).collect()
}

/// Conditions can put two types at one place. What they hold tells them apart.
fn separate_keys(decls: &[Decl], proposals: &mut [Proposal]) {
    let mut counts = HashMap::<String, usize>::new();
    proposals
        .iter()
        .for_each(|proposal| *counts.entry(proposal.key.clone()).or_default() += 1);
    let mut seen = HashSet::new();
    for (decl, proposal) in decls
        .iter()
        .zip(proposals)
        .filter(|(_, proposal)| counts[&proposal.key] > 1)
    {
        let contents: Vec<&str> = match &decl.kind {
            Kind::Struct(structure) => structure.fields.iter().map(|field| &*field.key).collect(),
            Kind::Listed(texts) => texts.iter().map(String::as_str).collect(),
            Kind::Union(arms) => arms.iter().map(|arm| &*arm.label).collect(),
            Kind::Alias(_) => Vec::new(),
        };
        proposal.key += &format!("~{}", idents::tie_breaker(&contents.join(" ")));
        while !seen.insert(proposal.key.clone()) {
            proposal.key.push('~');
        }
    }
}

struct Namer<'g> {
    graph: &'g Graph,
    by_pointer: HashMap<&'g str, SchemaId>,
    /// The files that are one message alone, with its name.
    messages: HashMap<&'g str, String>,
}

impl Namer<'_> {
    fn propose(&self, decl: &Decl, earlier: &[Proposal]) -> Proposal {
        match &decl.origin {
            Origin::Message(name) => Proposal {
                names: vec![name.clone()],
                key: name.clone(),
                precedence: 0,
            },
            Origin::Arm(union, label) => {
                let Proposal { names, key, .. } = &earlier[*union];
                Proposal {
                    names: names.iter().map(|name| format!("{name}{label}")).collect(),
                    key: format!("{key}/{label}"),
                    precedence: 4,
                }
            }
            Origin::Places(places) => {
                let all: Vec<_> = places.iter().map(|place| self.at(*place)).collect();
                let nth = |n: usize| {
                    all.iter()
                        .filter_map(move |proposal| proposal.names.get(n).cloned())
                };
                let mut keys: Vec<_> = all.iter().map(|proposal| &*proposal.key).collect();
                keys.dedup();
                Proposal {
                    names: nth(0).chain(nth(1)).collect(),
                    key: keys.join("+"),
                    precedence: if keys.len() == 1 {
                        all[0].precedence
                    } else {
                        5
                    },
                }
            }
        }
    }

    fn at(&self, place: SchemaId) -> Proposal {
        let (file, pointer) = self.graph[place]
            .pointer
            .split_once('#')
            .unwrap_or_default();
        let mut proposal = self.of_file(file);
        let mut here = format!("{file}#");
        let mut steps = pointer.split('/').skip(1);
        while let Some(keyword) = steps.next() {
            let has_argument =
                !matches!(keyword, "items" | "additionalProperties" | "then" | "else");
            let argument = has_argument
                .then(|| steps.next())
                .flatten()
                .unwrap_or_default();
            let word = match keyword {
                "properties" | "definitions" | "$defs" => idents::word(argument),
                "oneOf" | "anyOf" => self.label(&here, keyword, argument),
                "items" => "Item".to_owned(),
                "additionalProperties" | "patternProperties" => "Entry".to_owned(),
                _ => String::new(),
            };
            for name in &mut proposal.names {
                *name = if keyword == "items" {
                    singular(name)
                } else {
                    format!("{name}{word}")
                };
            }
            // A definition that is already spelt like a type was meant as its name.
            if matches!(keyword, "definitions" | "$defs")
                && argument.starts_with(|c: char| c.is_ascii_uppercase())
            {
                proposal.names.insert(0, word.clone());
            }
            if !word.is_empty() {
                proposal.key += &format!("/{word}");
            }
            here += &if has_argument {
                format!("/{keyword}/{argument}")
            } else {
                format!("/{keyword}")
            };
            proposal.precedence = 4;
        }
        proposal
    }

    fn of_file(&self, file: &str) -> Proposal {
        let (folder, stem) = file
            .trim_end_matches(".json")
            .rsplit_once('/')
            .unwrap_or(("", file));
        let affixes = AFFIXES.iter().find(|(known, ..)| *known == folder);
        let (prefix, suffix) = affixes.map_or(("", ""), |(_, prefix, suffix)| (*prefix, *suffix));
        let short = format!("{prefix}{}{suffix}", idents::word(stem));
        let names = [
            self.messages.get(file).cloned().unwrap_or(short),
            idents::word(&format!("{folder} {stem}")),
        ];
        Proposal {
            names: names
                .map(|name| {
                    if name.starts_with(|c: char| c.is_ascii_uppercase()) {
                        name
                    } else {
                        format!("X{name}")
                    }
                })
                .into(),
            key: file.escape_default().to_string().replace(' ', "%20"),
            precedence: match folder.split('/').next() {
                Some("core") => 1,
                Some("enums") => 2,
                _ => 3,
            },
        }
    }

    /// A union with one arm besides null adds nothing to a name.
    fn label(&self, holder: &str, keyword: &str, index: &str) -> String {
        let label = || {
            let (holder, arm) = (
                *self.by_pointer.get(holder)?,
                *self
                    .by_pointer
                    .get(&*format!("{holder}/{keyword}/{index}"))?,
            );
            let union = self.graph[holder]
                .unions
                .iter()
                .find(|union| union.arms.contains(&arm))?;
            let arms = Some(live_arms(self.graph, union)).filter(|arms| arms.len() > 1)?;
            labels::of_arms(self.graph, &arms)
                .into_iter()
                .nth(arms.iter().position(|other| *other == arm)?)
        };
        label().unwrap_or_default()
    }
}

fn singular(name: &str) -> String {
    // A word of two letters, such as `Us`, is a code.
    let is_word = name
        .rsplit(char::is_uppercase)
        .next()
        .is_some_and(|tail| tail.len() > 1);
    let is_plural = is_word
        && name.ends_with('s')
        && !["ss", "us", "is", "ses", "xes", "ches"]
            .iter()
            .any(|ending| name.ends_with(ending));
    match name.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if is_plural => name[..name.len() - 1].to_owned(),
        None => format!("{name}Item"),
    }
}
