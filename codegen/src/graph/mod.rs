//! Every release's schemas as one graph, with references resolved.

mod identities;
mod keywords;
mod lifecycle;
mod load;
pub(crate) mod messages;
mod query;
mod reference;
mod types;

use std::collections::BTreeMap;
use std::ops::Index;
use std::rc::Rc;

use serde_json::{Number, Value};

pub(crate) use self::identities::Identities;
use self::lifecycle::Lifecycle;
pub(crate) use self::types::Types;
use crate::base::{Result, Version};
use crate::tree::{Description, Manifest, Tree};

#[derive(Default)]
pub(crate) struct Graph {
    schemas: Vec<Schema>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SchemaId(usize);

/// A release whose schemas are in the graph.
pub(crate) struct Release {
    pub version: Version,
    pub manifest: Manifest,
    /// False for a tree that was stripped of its descriptions, and kept no digests.
    pub has_descriptions: bool,
    /// The root schema of each file, by path.
    pub documents: BTreeMap<String, SchemaId>,
    /// The schemas at each [`Schema::address`].
    pub addresses: BTreeMap<Rc<str>, Vec<SchemaId>>,
}

/// The assertions at one place in one file.
#[derive(Default)]
pub(crate) struct Schema {
    /// The file, `#`, and the path that the schema describes inside a payload, with `*` for any
    /// item or map key. Unlike a JSON Pointer into the file, it survives reordered union arms.
    pub address: Rc<str>,
    /// The file, `#`, and a JSON Pointer into the file.
    pub pointer: Rc<str>,
    pub is_deprecated: bool,
    /// `x-adcp-open-payload`: it holds whatever its sender likes.
    pub is_open_payload: bool,
    pub lifecycle: Lifecycle,
    pub default: Option<Value>,
    /// Its own description, under no key, and those of its enum values.
    pub descriptions: BTreeMap<Option<String>, Description>,
    pub types: Types,
    /// What `enum` and `const` both allow.
    pub values: Option<Vec<Value>>,
    pub limits: Vec<(Limit, u32)>,
    pub bounds: Vec<(Bound, Number)>,
    pub multiple_of: Option<Number>,
    pub pattern: Option<String>,
    pub format: Option<Format>,
    pub required: Vec<String>,
    pub properties: BTreeMap<String, SchemaId>,
    pub pattern_properties: Vec<(String, SchemaId)>,
    pub additional_properties: Option<SchemaId>,
    pub property_names: Option<SchemaId>,
    pub dependencies: Vec<(String, SchemaId)>,
    pub items: Option<SchemaId>,
    pub contains: Option<SchemaId>,
    pub unique_items: bool,
    /// `allOf`, or the target of a `$ref`.
    pub all_of: Vec<SchemaId>,
    pub unions: Vec<Union>,
    pub not: Option<SchemaId>,
    pub condition: Option<Condition>,
}

pub(crate) struct Union {
    /// `oneOf` rather than `anyOf`.
    pub is_exclusive: bool,
    /// A `oneOf` that was meant as an `anyOf`, and is read as one.
    pub overlaps_by_mistake: bool,
    pub arms: Vec<SchemaId>,
}

#[derive(Clone, Copy)]
pub(crate) struct Condition {
    pub test: SchemaId,
    pub then: Option<SchemaId>,
    pub otherwise: Option<SchemaId>,
}

// `Limit`, `Bound` and `Format` print as the runtime's variants of the same names.

#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    MinLength,
    MaxLength,
    MinItems,
    MaxItems,
    MinProperties,
    MaxProperties,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Bound {
    Minimum,
    Maximum,
    ExclusiveMinimum,
    ExclusiveMaximum,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Date,
    DateTime,
    Email,
    Hostname,
    Uri,
    UriTemplate,
}

impl Graph {
    pub fn add(&mut self, tree: &Tree) -> Result<Release> {
        let first = self.schemas.len();
        let documents = load::load(self, tree)?;
        let mut addresses = BTreeMap::<_, Vec<_>>::new();
        for id in self.ids().skip(first) {
            addresses
                .entry(self[id].address.clone())
                .or_default()
                .push(id);
        }
        Ok(Release {
            version: tree.version.clone(),
            manifest: tree.manifest.clone(),
            has_descriptions: tree.descriptions.are_known(),
            documents,
            addresses,
        })
    }

    /// Adds a schema that belongs to no release. `origin` names it in an error.
    pub fn add_loose(&mut self, origin: &str, json: &Value) -> Result<SchemaId> {
        load::load_loose(self, origin, json)
    }

    pub fn allow_overlap(&mut self, id: SchemaId) {
        for union in &mut self.schemas[id.0].unions {
            union.overlaps_by_mistake = union.is_exclusive;
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = SchemaId> + use<> {
        (0..self.schemas.len()).map(SchemaId)
    }
}

impl Index<SchemaId> for Graph {
    type Output = Schema;

    fn index(&self, id: SchemaId) -> &Schema {
        &self.schemas[id.0]
    }
}

impl SchemaId {
    pub fn index(self) -> usize {
        self.0
    }
}

impl Schema {
    pub fn file(&self) -> &str {
        self.address
            .split_once('#')
            .map_or(&self.address, |(file, _)| file)
    }

    /// Whether this is the schema `true`, or `{}`.
    pub fn is_always(&self) -> bool {
        self.types == Types::ANY
            && self.children().next().is_none()
            && self.required.is_empty()
            && self.values.is_none()
            && self.constraints().is_empty()
    }

    /// The simple constraints, each as its keyword and its argument.
    pub fn constraints(&self) -> Vec<(String, String)> {
        let keyword = |variant: &dyn std::fmt::Debug| {
            let name = format!("{variant:?}");
            name[..1].to_lowercase() + &name[1..]
        };
        let limits = self
            .limits
            .iter()
            .map(|(limit, count)| (keyword(limit), count.to_string()));
        let bounds = self
            .bounds
            .iter()
            .map(|(bound, number)| (keyword(bound), number.to_string()));
        let others = [
            (
                "multipleOf",
                self.multiple_of.as_ref().map(Number::to_string),
            ),
            ("pattern", self.pattern.clone()),
            ("format", self.format.map(|format| format!("{format:?}"))),
            ("uniqueItems", self.unique_items.then(String::new)),
        ];
        let others = others
            .into_iter()
            .filter_map(|(keyword, argument)| Some((keyword.to_owned(), argument?)));
        limits.chain(bounds).chain(others).collect()
    }

    /// The subschemas that apply to a value only in some cases.
    pub fn branches(&self) -> impl Iterator<Item = SchemaId> + '_ {
        let conditional = self
            .condition
            .iter()
            .flat_map(|c| [c.then, c.otherwise])
            .flatten();
        conditional.chain(self.dependencies.iter().map(|(_, id)| *id))
    }

    /// The subschemas that apply to the same value as this one.
    pub fn in_place(&self) -> impl Iterator<Item = SchemaId> + '_ {
        (self.all_of.iter().copied())
            .chain(
                self.unions
                    .iter()
                    .flat_map(|union| union.arms.iter().copied()),
            )
            .chain(self.not)
            .chain(self.condition.map(|condition| condition.test))
            .chain(self.branches())
    }

    /// Every direct subschema.
    pub fn children(&self) -> impl Iterator<Item = SchemaId> + '_ {
        self.in_place()
            .chain(self.properties.values().copied())
            .chain(self.pattern_properties.iter().map(|(_, id)| *id))
            .chain(self.additional_properties)
            .chain(self.property_names)
            .chain(self.items)
            .chain(self.contains)
    }
}
