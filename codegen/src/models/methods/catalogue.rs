//! A release's types as they are declared in Rust, boxes included.

use std::collections::HashMap;
use std::fmt;

use syn::{GenericArgument, Item, PathArguments, Type};

use crate::graph::Graph;
use crate::models::idents;
use crate::models::model::{Arm, Decl, DeclIndex, Field, Kind, Origin, Presence};

pub(super) struct Catalogue<'a> {
    pub graph: &'a Graph,
    pub decls: &'a [Decl],
    /// For each type, its fields and then its maps, or else its arms.
    slots: Vec<Vec<Slot>>,
    by_name: HashMap<&'a str, DeclIndex>,
}

/// A field or a variant.
pub(super) struct Slot {
    pub name: String,
    /// Without the `Option` of an optional field.
    pub ty: RustType,
    pub is_optional: bool,
}

/// A name, with at most one argument.
#[derive(PartialEq)]
pub(super) struct RustType {
    pub name: String,
    pub argument: Option<Box<RustType>>,
}

impl<'a> Catalogue<'a> {
    pub fn new(graph: &'a Graph, decls: &'a [Decl], items: &[Item]) -> Self {
        let slots = decls.iter().zip(items);
        let names = decls.iter().map(|decl| &*decl.name);
        Self {
            graph,
            decls,
            slots: slots.map(|(decl, item)| slots_of(decl, item)).collect(),
            by_name: names.zip(0..).collect(),
        }
    }

    pub fn slots(&self, index: DeclIndex) -> &[Slot] {
        &self.slots[index]
    }

    /// None, unless the type is a struct.
    pub fn fields(&self, index: DeclIndex) -> impl Iterator<Item = (&Field, &Slot)> {
        let fields = match &self.decls[index].kind {
            Kind::Struct(structure) => &structure.fields[..],
            _ => &[],
        };
        fields.iter().zip(&self.slots[index])
    }

    pub fn field(&self, index: DeclIndex, key: &str) -> Option<(&Field, &Slot)> {
        self.fields(index).find(|(field, _)| field.key == key)
    }

    /// None, unless the type is a union.
    pub fn arms(&self, index: DeclIndex) -> &'a [Arm] {
        match &self.decls[index].kind {
            Kind::Union(arms) => arms,
            _ => &[],
        }
    }

    /// The generated type that this is, in a box or not.
    pub fn find(&self, ty: &RustType) -> Option<DeclIndex> {
        self.by_name.get(&*ty.unboxed().name).copied()
    }

    /// The texts, if the type is an enum of them.
    pub fn listed(&self, ty: &RustType) -> Option<&'a [String]> {
        match &self.decls[self.find(ty)?].kind {
            Kind::Listed(texts) => Some(texts),
            _ => None,
        }
    }

    /// Whether the type is a tool's message, or an arm that only a message has.
    pub fn is_of_message(&self, index: DeclIndex) -> bool {
        match self.decls[index].origin {
            Origin::Message(_) => true,
            Origin::Arm(union, _) => self.is_of_message(union),
            Origin::Places(_) => false,
        }
    }
}

fn slots_of(decl: &Decl, item: &Item) -> Vec<Slot> {
    let slot = |((name, is_optional), field): ((String, bool), &syn::Field)| Slot {
        name,
        ty: RustType::of(&field.ty),
        is_optional,
    };
    match (&decl.kind, item) {
        (Kind::Struct(structure), Item::Struct(item)) => {
            let is_optional = (structure.fields.iter())
                .map(|field| field.presence != Presence::Required)
                .chain([false; 2]);
            let names = idents::of_struct(structure).into_iter().zip(is_optional);
            names.zip(&item.fields).map(slot).collect()
        }
        (Kind::Union(arms), Item::Enum(item)) => {
            let names = arms.iter().map(|arm| (arm.label.clone(), false));
            let values = item.variants.iter().flat_map(|variant| &variant.fields);
            names.zip(values).map(slot).collect()
        }
        _ => Vec::new(),
    }
}

impl RustType {
    fn of(ty: &Type) -> Self {
        let segment = match ty {
            Type::Path(path) => path.path.segments.last(),
            _ => None,
        };
        let argument = segment.and_then(|segment| match &segment.arguments {
            PathArguments::AngleBracketed(arguments)
                if let Some(GenericArgument::Type(argument)) = arguments.args.last() =>
            {
                Some(Box::new(Self::of(argument)))
            }
            _ => None,
        });
        Self {
            name: segment.map_or_else(String::new, |segment| segment.ident.to_string()),
            argument,
        }
    }

    /// The argument, if this is that wrapper.
    pub fn inside(&self, wrapper: &str) -> Option<&Self> {
        self.argument.as_deref().filter(|_| self.name == wrapper)
    }

    pub fn unboxed(&self) -> &Self {
        self.inside("Box").unwrap_or(self)
    }

    /// What is left without a box and without null.
    pub fn non_null(&self) -> &Self {
        let unboxed = self.unboxed();
        unboxed.inside("Nullable").unwrap_or(unboxed).unboxed()
    }

    /// The type that a getter lends it as.
    pub fn borrowed(&self) -> String {
        match self.inside("Vec") {
            Some(item) => format!("&[{item}]"),
            None if self.name == "String" => "&str".to_owned(),
            None => format!("&{}", self.unboxed()),
        }
    }
}

impl fmt::Display for RustType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.argument {
            Some(argument) => write!(f, "{}<{argument}>", self.name),
            None => f.write_str(&self.name),
        }
    }
}
