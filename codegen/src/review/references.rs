//! Finds the rules and settings of a changes file that name something their releases lack.

use crate::changes::{ChangesFile, Hop, Meaning, RuleEntry, Way};
use crate::graph::{Graph, Release, SchemaId};

/// A rule that cannot run at one of its addresses.
pub(super) struct LostRule<'a> {
    pub name: String,
    pub release: &'a Release,
    /// An address, or the path of the schema that the rule consults.
    pub address: &'a str,
    /// The member that the rule needs, when the address itself is there.
    pub member: Option<&'a str>,
    /// Whether a build from other patches goes on without it.
    pub is_optional: bool,
}

impl LostRule<'_> {
    pub fn cause(&self) -> String {
        let lack = lacks(self.release, self.address);
        match self.member {
            Some(member) => format!("{lack} with `{member}`, for the rule `{}`", self.name),
            None => format!("{lack}, for the rule `{}`", self.name),
        }
    }
}

pub(super) fn lost_rules<'a>(
    graph: &Graph,
    hop: &Hop<'a>,
    file: &'a ChangesFile,
) -> Vec<LostRule<'a>> {
    let mut lost = Vec::new();
    for entry in &file.rules {
        let mut lose = |release, address, member| {
            let name = entry.rule.name();
            lost.push(LostRule {
                name,
                release,
                address,
                member,
                is_optional: entry.optional,
            });
        };
        for (way, release) in [(Way::Up, hop.older), (Way::Down, hop.newer)] {
            for address in entry.at.iter().filter(|_| entry.runs(way)) {
                if let Some(schemas) = release.addresses.get(address.as_str()) {
                    if let Some(member) =
                        missing_member(graph, schemas, entry, way).filter(|_| file.hop.is_some())
                    {
                        lose(release, address.as_str(), Some(member));
                    }
                } else if is_expected(file, release, address) {
                    lose(release, address.as_str(), None);
                }
            }
        }
        if let Some(path) = &entry.schema
            && !hop.older.documents.contains_key(path)
        {
            lose(hop.older, path, None);
        }
    }
    for meaning in &file.meanings {
        for (way, release) in [(Way::Up, hop.older), (Way::Down, hop.newer)] {
            for address in meaning.at.iter().filter(|_| meaning.runs(way)) {
                let member = match release.addresses.get(address.as_str()) {
                    None if is_expected(file, release, address) => None,
                    None => continue,
                    Some(schemas) => match meaning
                        .paths()
                        .find_map(|path| missing_step(graph, schemas, path))
                    {
                        None => continue,
                        step => step,
                    },
                };
                lost.push(LostRule {
                    name: meaning.name.clone(),
                    release,
                    address,
                    member,
                    is_optional: true,
                });
            }
        }
    }
    lost
}

/// The first member on a meaning's path that is not declared where the path has got to.
fn missing_step<'a>(graph: &Graph, schemas: &[SchemaId], path: &'a str) -> Option<&'a str> {
    let mut schemas = schemas.to_vec();
    Meaning::steps(path).find(|step| {
        let holders = graph.possibilities(&schemas).into_iter();
        let children = holders.map(|id| &graph[id]).flat_map(|schema| {
            let patterned = schema.pattern_properties.iter().map(|(_, id)| *id);
            let any = patterned
                .chain(schema.items)
                .chain(schema.additional_properties);
            // A map, such as a creative's assets, may be entered by any name.
            let any = any.filter(|id| *step == "*" || !graph[*id].is_always());
            any.chain(schema.properties.get(*step).copied())
        });
        schemas = children.collect();
        schemas.is_empty()
    })
}

/// A release that a file without a hop meets may lack whole files.
fn is_expected(file: &ChangesFile, release: &Release, address: &str) -> bool {
    let path = address.split_once('#').map_or(address, |(path, _)| path);
    file.hop.is_some() || (file.is_built_in && release.documents.contains_key(path))
}

/// The member that a rule selects arms by, or renames, if no schema at the address has it.
fn missing_member<'a>(
    graph: &Graph,
    schemas: &[SchemaId],
    entry: &'a RuleEntry,
    way: Way,
) -> Option<&'a str> {
    let schemas = graph.possibilities(schemas);
    let schemas = || schemas.iter().map(|id| &graph[*id]);
    let required = entry
        .requires
        .as_ref()
        .filter(|name| !schemas().any(|schema| schema.required.contains(name)));
    let renamed = entry.rename(way).map(|(from, _)| from);
    let renamed =
        renamed.filter(|name| !schemas().any(|schema| schema.properties.contains_key(*name)));
    required.map(String::as_str).or(renamed)
}

/// Says what is wrong with each class, advisory value, lint setting and move that matches nothing.
pub(super) fn unused_settings(hop: &Hop, file: &ChangesFile) -> Vec<String> {
    let (older, newer) = (hop.older, hop.newer);
    if file.hop.is_none() {
        return Vec::new();
    }
    let has = |release: &Release, address: &str| release.addresses.contains_key(address);
    // From format 2, a class is held to the hop's additions instead.
    let classes = file.classes.keys().filter(|_| file.format == 1);
    let addresses = classes.chain(file.advisory_values.keys());
    let addresses = addresses.chain(&file.open).chain(file.replacements.keys());
    let unused = addresses.filter(|address| !has(newer, address) && !has(older, address));
    let mut causes: Vec<_> = unused.map(|address| lacks(newer, address)).collect();
    for (from, to) in &file.moved {
        for (release, prefix) in [(older, from), (newer, to)] {
            if !release
                .documents
                .keys()
                .any(|path| path.starts_with(prefix))
            {
                causes.push(lacks(release, prefix));
            }
        }
    }
    causes
}

pub(super) fn lacks(release: &Release, what: &str) -> String {
    format!("{} has no `{what}`", release.version)
}
