//! Has typify declare the types. It lays out structs and enums, and boxes what is recursive.
//!
//! It gets only shape keywords, and placeholders for names: it panics on conditions, and on names
//! that differ only in case.

use std::collections::HashMap;

use schemars::schema::Schema;
use serde_json::{Map, Value, json};
use syn::{GenericArgument, Item, PathArguments, Type, parse_quote};
use typify::{TypeSpace, TypeSpaceSettings};

use super::model::{Decl, Kind, Ty};
use crate::base::{Error, Result};

const RUNTIME_TYPES: [&str; 3] = ["Json", "Integer", "Number"];

/// One item for each of `decls`, with its fields or variants in the same order, and its field
/// types as they are to be written.
pub(super) fn declare(decls: &[Decl]) -> Result<Vec<Item>> {
    let fail = |cause: &dyn std::fmt::Display| Error::new("declaring the models", cause);
    let mut settings = TypeSpaceSettings::default();
    settings.with_map_type("Map");
    for name in RUNTIME_TYPES {
        settings.with_replacement(name, name, std::iter::empty());
    }
    let ours = decls
        .iter()
        .enumerate()
        .map(|(index, decl)| (placeholder("Type", index), definition(&decl.kind)));
    let definitions = ours.chain(RUNTIME_TYPES.map(|name| (name.to_owned(), json!({}))));
    let definitions = definitions.map(|(name, json)| {
        Ok((
            name,
            serde_json::from_value::<Schema>(json).map_err(|error| fail(&error))?,
        ))
    });

    let mut space = TypeSpace::new(&settings);
    space
        .add_ref_types(definitions.collect::<Result<Vec<_>>>()?)
        .map_err(|error| fail(&error))?;
    let file: syn::File = syn::parse2(space.to_stream()).map_err(|error| fail(&error))?;

    let names: HashMap<_, _> = decls
        .iter()
        .enumerate()
        .map(|(index, decl)| (placeholder("Type", index), &*decl.name))
        .collect();
    let mut items = HashMap::new();
    for mut item in file.items {
        let (ident, fields): (_, Vec<_>) = match &mut item {
            Item::Struct(item) => (item.ident.to_string(), item.fields.iter_mut().collect()),
            Item::Enum(item) => (
                item.ident.to_string(),
                item.variants
                    .iter_mut()
                    .flat_map(|variant| &mut variant.fields)
                    .collect(),
            ),
            _ => continue,
        };
        fields
            .into_iter()
            .for_each(|field| field.ty = respelt(&field.ty, &names));
        items.insert(ident, item);
    }
    let in_order = decls.iter().enumerate().map(|(index, decl)| {
        items
            .remove(&placeholder("Type", index))
            .ok_or_else(|| fail(&format!("typify did not declare `{}`", decl.name)))
    });
    in_order.collect()
}

/// Padded, because typify sorts fields by name.
fn placeholder(prefix: &str, index: usize) -> String {
    format!("{prefix}{index:06}")
}

/// Every field is required here, so that an `Option` in the output always stands for null.
fn definition(kind: &Kind) -> Value {
    let object = |properties: Map<String, Value>| json!({"type": "object", "required": properties.keys().collect::<Vec<_>>(), "properties": properties, "additionalProperties": false});
    let numbered = |types: Vec<Value>| {
        object(
            types
                .into_iter()
                .enumerate()
                .map(|(index, ty)| (placeholder("field", index), ty))
                .collect(),
        )
    };
    match kind {
        Kind::Alias(ty) => numbered(vec![schema(ty)]),
        Kind::Struct(structure) => {
            let maps = structure
                .entries
                .iter()
                .map(|(_, ty)| ty)
                .chain([&structure.extra]);
            numbered(
                structure
                    .fields
                    .iter()
                    .map(|field| schema(&field.ty))
                    .chain(maps.map(map_of))
                    .collect(),
            )
        }
        Kind::Listed(texts) => {
            json!({"type": "string", "enum": (0..texts.len()).map(|index| placeholder("Text", index)).collect::<Vec<_>>()})
        }
        Kind::Union(arms) => {
            let tagged = arms.iter().enumerate().map(|(index, arm)| {
                object(Map::from_iter([(
                    placeholder("Arm", index),
                    schema(&arm.ty),
                )]))
            });
            json!({"oneOf": tagged.collect::<Vec<_>>()})
        }
    }
}

fn schema(ty: &Ty) -> Value {
    let reference = |name: &str| json!({"$ref": format!("#/definitions/{name}")});
    match ty {
        Ty::Json => reference("Json"),
        Ty::Integer => reference("Integer"),
        Ty::Number => reference("Number"),
        Ty::Named(index) => reference(&placeholder("Type", *index)),
        Ty::Bool => json!({"type": "boolean"}),
        Ty::Text => json!({"type": "string"}),
        Ty::List(item) => json!({"type": "array", "items": schema(item)}),
        Ty::Map(value) => map_of(value),
        Ty::Nullable(value) => json!({"oneOf": [schema(value), {"type": "null"}]}),
    }
}

fn map_of(value: &Ty) -> Value {
    json!({"type": "object", "additionalProperties": schema(value)})
}

/// Short paths, real names, `Nullable` for `Option`, and no key type for a map.
fn respelt(ty: &Type, names: &HashMap<String, &str>) -> Type {
    let Some(segment) = (if let Type::Path(path) = ty {
        path.path.segments.last()
    } else {
        None
    }) else {
        return ty.clone();
    };
    let name = segment.ident.to_string();
    let name = quote::format_ident!(
        "{}",
        if name == "Option" {
            "Nullable"
        } else {
            names.get(&name).copied().unwrap_or(&name)
        }
    );
    match &segment.arguments {
        PathArguments::AngleBracketed(arguments)
            if let Some(GenericArgument::Type(inner)) = arguments.args.last() =>
        {
            let inner = respelt(inner, names);
            parse_quote!(#name<#inner>)
        }
        _ => parse_quote!(#name),
    }
}
