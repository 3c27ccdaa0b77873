//! A getter on a union for each member that has one type in all the arms that declare it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Writer;
use super::catalogue::{Catalogue, RustType, Slot};
use crate::models::idents;
use crate::models::model::{DeclIndex, Kind};
use crate::models::render::unknown_arm;

/// An arm that is not itself a union.
struct Leaf {
    /// The variants that lead to it, outermost first.
    path: Vec<String>,
    content: Content,
}

enum Content {
    Struct(DeclIndex),
    /// An object whose tag names no arm.
    Unknown,
    Opaque,
}

/// What one arm has for a member.
#[derive(Clone, Copy)]
enum Source<'a> {
    Field(&'a Slot),
    Constant(&'a Value),
}

/// The type of a getter, apart from its `Option`.
#[derive(Clone, Copy, PartialEq)]
enum Output<'a> {
    Text,
    Flag,
    Borrowed(&'a RustType),
}

pub(super) fn write(catalogue: &Catalogue, union: DeclIndex, writer: &mut Writer) {
    let Some(leaves) = leaves(catalogue, union, "Self") else {
        return;
    };
    let arms = catalogue.slots(union).iter();
    let inner = arms.filter_map(|arm| Some(&catalogue.decls[catalogue.find(&arm.ty)?]));
    let unions = inner.filter(|inner| matches!(inner.kind, Kind::Union(_)));
    writer.methods.inner_unions = unions.map(|inner| inner.name.clone()).collect();

    let keys = Vec::from_iter(keys(catalogue, &leaves));
    for (key, name) in keys.iter().zip(idents::fields(&keys)) {
        write_getter(catalogue, &leaves, key, &name, writer);
    }
}

/// `None` if an inner union is in a box, which no pattern can see through.
fn leaves(catalogue: &Catalogue, union: DeclIndex, name: &str) -> Option<Vec<Leaf>> {
    let mut found = Vec::new();
    for arm in catalogue.slots(union) {
        let path = vec![format!("{name}::{}", arm.name)];
        let content = match (catalogue.find(&arm.ty)).map(|index| (index, &catalogue.decls[index]))
        {
            Some((index, inner)) if matches!(inner.kind, Kind::Union(_)) => {
                if arm.ty.inside("Box").is_some() {
                    return None;
                }
                found.extend(
                    leaves(catalogue, index, &inner.name)?
                        .into_iter()
                        .map(|leaf| Leaf {
                            path: [&path[..], &leaf.path].concat(),
                            ..leaf
                        }),
                );
                continue;
            }
            Some((index, inner)) if matches!(inner.kind, Kind::Struct(_)) => Content::Struct(index),
            _ => Content::Opaque,
        };
        found.push(Leaf { path, content });
    }
    found.extend(unknown_arm(catalogue.arms(union)).map(|label| Leaf {
        path: vec![format!("{name}::{label}")],
        content: Content::Unknown,
    }));
    Some(found)
}

/// The members that some arm allows.
fn keys<'a>(catalogue: &'a Catalogue, leaves: &[Leaf]) -> BTreeSet<&'a str> {
    let mut keys = BTreeSet::new();
    for leaf in leaves {
        if let Content::Struct(index) = leaf.content
            && let Kind::Struct(structure) = &catalogue.decls[index].kind
        {
            let allowed = structure.fields.iter().filter(|field| !field.is_forbidden);
            keys.extend(allowed.map(|field| &*field.key));
            keys.extend(structure.constants.iter().map(|(key, _)| &**key));
        }
    }
    keys
}

fn write_getter(
    catalogue: &Catalogue,
    leaves: &[Leaf],
    key: &str,
    name: &str,
    writer: &mut Writer,
) {
    let sources: Vec<_> = (leaves.iter().map(|leaf| leaf.source(catalogue, key))).collect();
    let Some(output) = output(catalogue, sources.iter().flatten()) else {
        return;
    };
    // JSON can lend a text, and nothing else that a model holds.
    let reads_json =
        |leaf: &Leaf| matches!(leaf.content, Content::Unknown) && output == Output::Text;
    let is_certain = leaves
        .iter()
        .zip(&sources)
        .all(|(leaf, source)| match source {
            Some(Source::Field(field)) => !field.is_optional,
            Some(Source::Constant(_)) => true,
            None => reads_json(leaf),
        });

    let mut cases = Vec::new();
    for (leaf, source) in leaves.iter().zip(&sources) {
        let certain = |value: String| {
            if is_certain {
                value
            } else {
                format!("Some({value})")
            }
        };
        let (binding, value) = match *source {
            Some(Source::Constant(Value::String(text))) => ("_", certain(format!("{text:?}"))),
            Some(Source::Constant(flag)) => ("_", certain(flag.to_string())),
            Some(Source::Field(field)) if field.is_optional => {
                ("arm", lend_optional(field, output))
            }
            Some(Source::Field(field)) => ("arm", certain(lend(field, output))),
            None if reads_json(leaf) => {
                let or_empty = if is_certain {
                    ".unwrap_or_default()"
                } else {
                    ""
                };
                ("arm", format!("rt::unknown_text(arm, {key:?}){or_empty}"))
            }
            None => continue,
        };
        let ends = ")".repeat(leaf.path.len());
        cases.push(format!(
            "{}({binding}{ends} => {value}",
            leaf.path.join("(")
        ));
    }
    if cases.len() < leaves.len() {
        cases.push("_ => None".to_owned());
    }

    let ty = match output {
        Output::Text => "&str".to_owned(),
        Output::Flag => "bool".to_owned(),
        Output::Borrowed(ty) => ty.borrowed(),
    };
    let (ty, doc) = match (is_certain, leaves.iter().any(reads_json)) {
        (true, false) => (ty, ", which every arm has."),
        (true, true) => (
            ty,
            ", which every arm has. It is empty if an unknown arm lacks it.",
        ),
        (false, _) => (
            format!("Option<{ty}>"),
            ", if this arm declares it and it is present.",
        ),
    };
    writer.function(
        &format!("The arm's `{name}`{doc}"),
        name,
        &format!("(&self) -> {ty}"),
        &format!("match self {{ {} }}", cases.join(", ")),
    );
}

impl Leaf {
    fn source<'a>(&self, catalogue: &'a Catalogue, key: &str) -> Option<Source<'a>> {
        let Content::Struct(index) = self.content else {
            return None;
        };
        if let Kind::Struct(structure) = &catalogue.decls[index].kind
            && let Some((_, value)) = structure.constants.iter().find(|(name, _)| name == key)
        {
            return Some(Source::Constant(value));
        }
        Some(Source::Field(catalogue.field(index, key)?.1))
    }
}

/// Strings, constants and differing lists of strings meet as text.
fn output<'a, 'b: 'a>(
    catalogue: &Catalogue,
    sources: impl Iterator<Item = &'a Source<'b>>,
) -> Option<Output<'b>> {
    let outputs = sources.map(|source| match *source {
        Source::Constant(Value::String(_)) => Output::Text,
        Source::Constant(_) => Output::Flag,
        Source::Field(field) if field.ty.name == "String" => Output::Text,
        Source::Field(field) if field.ty.name == "bool" => Output::Flag,
        Source::Field(field) => Output::Borrowed(field.ty.unboxed()),
    });
    let outputs: Vec<_> = outputs.collect();
    let is_text = |output: &Output| match output {
        Output::Borrowed(ty) => catalogue.listed(ty).is_some(),
        _ => *output == Output::Text,
    };
    let first = *outputs.first()?;
    if outputs.iter().all(|output| *output == first) {
        Some(first)
    } else {
        outputs.iter().all(is_text).then_some(Output::Text)
    }
}

fn lend(Slot { name, .. }: &Slot, output: Output) -> String {
    match output {
        Output::Flag => format!("arm.{name}"),
        Output::Text => format!("arm.{name}.as_str()"),
        Output::Borrowed(_) => format!("&arm.{name}"),
    }
}

fn lend_optional(Slot { name, ty, .. }: &Slot, output: Output) -> String {
    match (output, &*ty.name) {
        (Output::Flag, _) => format!("arm.{name}"),
        (_, "String" | "Vec" | "Box") => format!("arm.{name}.as_deref()"),
        (Output::Text, _) => format!("arm.{name}.as_ref().map({ty}::as_str)"),
        (Output::Borrowed(_), _) => format!("arm.{name}.as_ref()"),
    }
}
