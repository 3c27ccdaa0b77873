//! `From` between twins: types whose members, arms or texts are the same all the way down.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;

use super::Writer;
use super::catalogue::{Catalogue, RustType, Slot};
use crate::models::api::Api;
use crate::models::model::{DeclIndex, Kind};
use crate::models::render::unknown_arm;

/// Pairs grow as the square, so in a larger family each converts only to and from the plainest.
const MAX_PAIRED: usize = 4;

/// For each type, the twins that it converts from, in the order of their names.
pub(super) fn sources(catalogue: &Catalogue, pinned: &Api) -> Vec<Vec<DeclIndex>> {
    let name = |index: DeclIndex| &*catalogue.decls[index].name;
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for (index, shape) in shapes(catalogue).into_iter().enumerate() {
        if may_have_twins(catalogue, index) {
            families.entry(shape).or_default().push(index);
        }
    }
    let promised = pinned.conversions();
    let mut pending = Vec::new();
    for family in families.values() {
        let plainest =
            (family.iter().copied()).min_by_key(|index| (name(*index).len(), name(*index)));
        for &target in family {
            let sources = family.iter().copied().filter(|&source| {
                family.len() <= MAX_PAIRED
                    || [Some(source), Some(target)].contains(&plainest)
                    || promised.contains(&(name(target), name(source)))
            });
            pending.extend(sources.map(|source| (target, source)));
        }
    }

    // A conversion needs those of its members.
    let mut sources = vec![BTreeSet::new(); catalogue.decls.len()];
    while let Some((target, source)) = pending.pop() {
        if target != source && sources[target].insert((name(source), source)) {
            let inner =
                counterparts(catalogue, target, source).filter_map(|(_, target, source)| {
                    catalogue
                        .find(innermost(target))
                        .zip(catalogue.find(innermost(source)))
                });
            pending.extend(inner);
        }
    }
    let indexes = |named: BTreeSet<_>| named.into_iter().map(|(_, index)| index).collect();
    sources.into_iter().map(indexes).collect()
}

/// One tool's message must not pass for another's, and a struct without fields is like too many.
fn may_have_twins(catalogue: &Catalogue, index: DeclIndex) -> bool {
    !catalogue.is_of_message(index)
        && match &catalogue.decls[index].kind {
            Kind::Struct(structure) => !structure.fields.is_empty(),
            Kind::Listed(_) | Kind::Union(_) => true,
            Kind::Alias(_) => false,
        }
}

/// A number for each type, which twins share. Each round looks one level deeper, until one tells no
/// more types apart.
fn shapes(catalogue: &Catalogue) -> Vec<usize> {
    let indexes = 0..catalogue.decls.len();
    let (outlines, inner): (Vec<_>, Vec<_>) =
        indexes.map(|index| outline(catalogue, index)).unzip();
    let mut shapes = numbered(outlines);
    loop {
        let deeper = shapes.iter().zip(&inner).map(|(own, inner)| {
            let inner: Vec<_> = inner.iter().map(|index| shapes[*index]).collect();
            (*own, inner)
        });
        let deeper = numbered(deeper);
        if deeper == shapes {
            return shapes;
        }
        shapes = deeper;
    }
}

/// Equal keys get equal numbers, counting from the first.
fn numbered<K: Eq + std::hash::Hash>(keys: impl IntoIterator<Item = K>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    keys.into_iter().map(number).collect()
}

/// All of a type's shape but the generated types that it holds, and then those.
fn outline(catalogue: &Catalogue, index: DeclIndex) -> (String, Vec<DeclIndex>) {
    let mut outline = match &catalogue.decls[index].kind {
        Kind::Alias(_) => format!("alias {index}"),
        Kind::Listed(texts) => format!("listed {texts:?}"),
        Kind::Union(arms) => format!("union {:?}", unknown_arm(arms)),
        Kind::Struct(structure) => {
            let fields = structure.fields.iter();
            let presences: BTreeMap<_, _> = fields
                .map(|field| (&field.key, field.presence as u8))
                .collect();
            let patterns = structure.entries.as_ref().map(|(patterns, _)| patterns);
            format!(
                "struct {:?} {presences:?} {patterns:?}",
                structure.constants
            )
        }
    };
    let mut slots: Vec<_> = catalogue.slots(index).iter().collect();
    slots.sort_by_key(|slot| &slot.name);
    let mut inner = Vec::new();
    for slot in slots {
        _ = write!(outline, " {}:", slot.name);
        for ty in layers(&slot.ty) {
            match catalogue.find(ty).filter(|_| ty.argument.is_none()) {
                Some(index) => inner.push(index),
                None => _ = write!(outline, "{}<", ty.name),
            }
        }
    }
    (outline, inner)
}

fn layers(ty: &RustType) -> impl Iterator<Item = &RustType> {
    std::iter::successors(Some(ty), |ty| ty.argument.as_deref())
}

fn innermost(ty: &RustType) -> &RustType {
    layers(ty).last().unwrap_or(ty)
}

/// Each field or arm, with its type in the target and in the source.
fn counterparts<'a>(
    catalogue: &'a Catalogue,
    target: DeclIndex,
    source: DeclIndex,
) -> impl Iterator<Item = (&'a Slot, &'a RustType, &'a RustType)> {
    catalogue.slots(target).iter().filter_map(move |slot| {
        let other = (catalogue.slots(source).iter()).find(|other| other.name == slot.name)?;
        Some((slot, &slot.ty, &other.ty))
    })
}

pub(super) fn write(
    catalogue: &Catalogue,
    target: DeclIndex,
    sources: &[DeclIndex],
    writer: &mut Writer,
) {
    for &source in sources {
        let (name, twin) = (writer.name, &catalogue.decls[source].name);
        let slots = counterparts(catalogue, target, source);
        let body = match &catalogue.decls[target].kind {
            Kind::Union(arms) => {
                let case = |label: &str, value: &str| {
                    format!("{twin}::{label}(arm) => Self::{label}({value})")
                };
                let known = slots.map(|(slot, to, from)| case(&slot.name, &moved("arm", to, from)));
                let unknown = unknown_arm(arms).map(|label| case(&label, "arm"));
                format!(
                    "match twin {{ {} }}",
                    Vec::from_iter(known.chain(unknown)).join(", ")
                )
            }
            Kind::Struct(_) => {
                let fields = slots.map(
                    |(
                        Slot {
                            name, is_optional, ..
                        },
                        to,
                        from,
                    )| {
                        match *is_optional && to != from {
                            true => format!(
                                "{name}: twin.{name}.map(|value| {})",
                                moved("value", to, from)
                            ),
                            false => {
                                format!("{name}: {}", moved(&format!("twin.{name}"), to, from))
                            }
                        }
                    },
                );
                format!("Self {{ {} }}", Vec::from_iter(fields).join(", "))
            }
            Kind::Listed(_) | Kind::Alias(_) => "Self::from(twin.as_str())".to_owned(),
        };
        writer.methods.text += &format!(
            "impl From<{twin}> for {name} {{ #[inline] fn from(twin: {twin}) -> Self {{ {body} }} }}\n"
        );
        writer.methods.api.push(format!("{name}: From<{twin}>"));
    }
}

/// An expression of the type `to`, from `value` of the type `from`.
fn moved(value: &str, to: &RustType, from: &RustType) -> String {
    let inner = |value: &str| match (&to.argument, &from.argument) {
        (Some(to), Some(from)) => moved(value, to, from),
        _ => format!("{to}::from({value})"),
    };
    match &*to.name {
        _ if to == from => value.to_owned(),
        "Box" => format!("{{ let value = *{value}; Box::new({}) }}", inner("value")),
        "Nullable" => format!("{value}.map(|value| {})", inner("value")),
        "Vec" => format!(
            "{value}.into_iter().map(|value| {}).collect()",
            inner("value")
        ),
        "Map" => format!(
            "{value}.into_iter().map(|(key, value)| (key, {})).collect()",
            inner("value")
        ),
        _ => inner(value),
    }
}
