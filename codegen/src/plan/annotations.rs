//! Works out what the lint must know of a release's objects, beyond what they assert.

use crate::changes::{ChangesFile, Rule};
use crate::graph::{Graph, Release, SchemaId, Types};

/// It becomes the runtime's variant of the same name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Annotation<'g> {
    /// A member, and what takes its place.
    Deprecated(&'g str, Option<&'g str>),
    Open,
    HoldsResult,
    AlsoDeclaredBy(SchemaId),
}

/// Each schema of the release that declares members, with its annotations. Most have none.
pub(crate) fn annotations<'g>(
    graph: &'g Graph,
    release: &'g Release,
    changes: &'g [ChangesFile],
) -> impl Iterator<Item = (SchemaId, Vec<Annotation<'g>>)> {
    let rules = changes.iter().flat_map(|file| &file.rules);
    let tasks = rules.filter(|entry| entry.rule == Rule::EmbeddedResult);
    let tasks: Vec<_> = tasks.flat_map(|entry| &entry.at).collect();
    let schemas = release.addresses.values().flatten().copied();
    let objects = schemas.filter(|id| !graph[*id].properties.is_empty());
    objects.map(move |id| {
        let schema = &graph[id];
        let is_here = |address: &String| **address == *schema.address;
        let mut neighbours = release.addresses[&schema.address].iter();
        let is_open = neighbours.any(|id| graph[*id].is_open_payload)
            || changes.iter().flat_map(|file| &file.open).any(is_here);
        let holds_result = tasks.iter().copied().any(is_here);
        let sibling = (changes.iter())
            .find_map(|file| file.also_declared_by.get(schema.file()))
            .filter(|_| release.documents.get(schema.file()) == Some(&id))
            .and_then(|path| release.documents.get(path));

        let mut annotations = Vec::from_iter(deprecations(graph, id, changes));
        annotations.extend(is_open.then_some(Annotation::Open));
        annotations.extend(holds_result.then_some(Annotation::HoldsResult));
        annotations.extend(sibling.copied().map(Annotation::AlsoDeclaredBy));
        (id, annotations)
    })
}

/// A member that is required is left out, since nobody can stop sending it.
fn deprecations<'g>(
    graph: &'g Graph,
    object: SchemaId,
    changes: &'g [ChangesFile],
) -> impl Iterator<Item = Annotation<'g>> {
    let members = graph[object].properties.iter();
    let optional = members.filter(move |(name, _)| !graph[object].required.contains(name));
    optional.filter_map(|(name, member)| {
        let address = &*graph[deprecation(graph, name, *member)?].address;
        let mut files = changes.iter().rev();
        let replacement = files.find_map(|file| file.replacements.get(address));
        Some(Annotation::Deprecated(
            name,
            replacement.map(String::as_str),
        ))
    })
}

/// The schema that marks the member: its own, or that of a namesake which it refers to, as a patch
/// does. A deprecated type or arm does not make a deprecated member.
fn deprecation(graph: &Graph, name: &str, member: SchemaId) -> Option<SchemaId> {
    graph.conjuncts(&[member]).into_iter().find_map(|id| {
        let schema = &graph[id];
        let is_namesake = || schema.address.rsplit('/').next() == Some(name);
        if schema.is_deprecated && (id == member || is_namesake()) {
            return Some(id);
        }
        let arms = schema.unions.iter().flat_map(|union| &union.arms);
        let arms = arms.filter(|arm| graph.types(&[**arm]) != Types::NULL);
        match arms.collect::<Vec<_>>()[..] {
            [only] => deprecation(graph, name, *only),
            _ => None,
        }
    })
}
