//! From schemas to types.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::model::{Decl, DeclIndex, Field, Kind, Origin, Presence, Struct, Ty};
use super::principal::principal;
use super::splitting::{meant_types, splitting_unions, value_types};
use crate::graph::{Graph, Schema, SchemaId, Types};
use crate::shape::{Alternative, AlternativeKey, live_arms, map_value};

pub(super) struct Lowerer<'g> {
    pub graph: &'g Graph,
    pub decls: Vec<Decl>,
    pub known: HashMap<AlternativeKey, DeclIndex>,
    /// The first place that no value can satisfy, and why.
    pub contradiction: Option<(SchemaId, String)>,
    /// The lists and maps that are being lowered. One that holds itself has no finite type.
    open: Vec<AlternativeKey>,
}

impl<'g> Lowerer<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self {
            graph,
            decls: Vec::new(),
            known: HashMap::new(),
            contradiction: None,
            open: Vec::new(),
        }
    }

    pub fn ty(&mut self, roots: &[SchemaId]) -> Ty {
        let all = Alternative::non_null(self.graph, roots);
        let is_nullable = meant_types(self.graph, roots).meets(Types::NULL);
        self.check_satisfiable(&all);
        match self.non_null(&all) {
            ty if ty == Ty::Json || !is_nullable => ty,
            ty => Ty::Nullable(Box::new(ty)),
        }
    }

    pub fn non_null(&mut self, all: &Alternative) -> Ty {
        if self.open.contains(&all.key()) {
            return Ty::Json;
        }
        match value_types(all) {
            Types::BOOLEAN => Ty::Bool,
            Types::INTEGER => Ty::Integer,
            Types::NUMBER => Ty::Number,
            Types::STRING => self.text(all),
            Types::ARRAY => {
                let items: Vec<_> = all.firm().filter_map(|schema| schema.items).collect();
                Ty::List(Box::new(self.inside(all, &items)))
            }
            types if types == Types::OBJECT || splitting_unions(all).next().is_some() => {
                self.structured(all)
            }
            _ => Ty::Json,
        }
    }

    fn check_satisfiable(&mut self, all: &Alternative) {
        if self.contradiction.is_none() {
            self.contradiction = contradiction(all).map(|cause| (all.firm_ids()[0], cause));
        }
    }

    fn inside(&mut self, container: &Alternative, roots: &[SchemaId]) -> Ty {
        self.open.push(container.key());
        let ty = self.ty(roots);
        self.open.pop();
        ty
    }

    /// A union of lists of texts is one enum. A single constant needs no type.
    fn text(&mut self, all: &Alternative) -> Ty {
        let graph = self.graph;
        let texts = |id: SchemaId| -> Option<Vec<String>> {
            let texts: BTreeSet<_> = graph
                .values(&[id])?
                .into_iter()
                .filter_map(Value::as_str)
                .collect();
            (texts.len() > 1).then(|| texts.into_iter().map(String::from).collect())
        };
        let lists_values = |id: &SchemaId| graph[*id].values.is_some() || has_choice(graph, *id);
        let listings = all
            .firm_ids()
            .iter()
            .copied()
            .filter(lists_values)
            .filter_map(|id| Some((id, texts(id)?)));
        // A list with a file of its own wins over one that narrows it.
        let Some((listing, texts)) =
            listings.min_by_key(|(id, _)| !graph[*id].pointer.ends_with('#'))
        else {
            return Ty::Text;
        };
        self.declare(
            &Alternative::non_null(graph, &[listing]),
            Origin::Places(vec![listing]),
            |_, _| Kind::Listed(texts),
        )
    }

    fn structured(&mut self, all: &Alternative) -> Ty {
        let graph = all.graph;
        let principal = principal(all);
        let narrowed = principal.map(|id| Alternative::non_null(graph, &[id]));
        let all = narrowed.as_ref().unwrap_or(all);
        if let Some(values) = map_values(all) {
            return Ty::Map(Box::new(self.inside(all, &values)));
        }
        let places = match principal {
            Some(principal) => vec![principal],
            None => {
                let schemas = all.firm_ids();
                let declaring = schemas
                    .iter()
                    .filter(|id| !graph[**id].properties.is_empty());
                declaring.rev().chain(schemas.first()).copied().collect()
            }
        };
        self.declare(all, Origin::Places(places), |lowerer, index| {
            lowerer.kind(all, index)
        })
    }

    pub fn declare(
        &mut self,
        all: &Alternative,
        origin: Origin,
        kind: impl FnOnce(&mut Self, DeclIndex) -> Kind,
    ) -> Ty {
        if let Some(index) = self.known.get(&all.key()) {
            return Ty::Named(*index);
        }
        let schema = if let Origin::Places(places) = &origin {
            places[0]
        } else {
            all.firm_ids()[0]
        };
        let index = self.reserve(origin, schema);
        self.known.insert(all.key(), index);
        // A named type ends any recursion through a list or a map.
        let open = std::mem::take(&mut self.open);
        self.decls[index].kind = kind(self, index);
        self.open = open;
        Ty::Named(index)
    }

    pub fn reserve(&mut self, origin: Origin, schema: SchemaId) -> DeclIndex {
        self.decls.push(Decl {
            name: String::new(),
            origin,
            schema,
            kind: Kind::Alias(Ty::Json),
        });
        self.decls.len() - 1
    }

    pub fn kind(&mut self, all: &Alternative, index: DeclIndex) -> Kind {
        self.check_satisfiable(all);
        let union = splitting_unions(all).next();
        match union.map(|union| self.arms(all, union, index)) {
            Some(arms) if arms.len() > 1 => Kind::Union(arms),
            _ => Kind::Struct(self.structure(all)),
        }
    }

    pub fn structure(&mut self, all: &Alternative) -> Struct {
        let graph = self.graph;
        let required: Vec<_> = all.firm().flat_map(|schema| &schema.required).collect();

        let (mut constants, mut fields) = (Vec::new(), Vec::new());
        for (key, member) in all.declarations() {
            let (ty, presence, schemas) = if member.firm.is_empty() {
                (
                    self.common_type(&member.loose),
                    Presence::Conditional,
                    member.loose,
                )
            } else if member.firm.iter().any(|id| graph.is_never(*id)) {
                continue;
            } else if required.iter().all(|name| *name != key) {
                (self.ty(&member.firm), Presence::Optional, member.firm)
            } else if let Some([constant @ (Value::String(_) | Value::Bool(_))]) =
                graph.values(&member.firm).as_deref()
            {
                constants.push((key.to_owned(), (*constant).clone()));
                continue;
            } else {
                (self.ty(&member.firm), Presence::Required, member.firm)
            };
            fields.push(Field {
                key: key.to_owned(),
                ty,
                presence,
                is_forbidden: member.is_forbidden,
                schemas,
            });
        }
        fields.sort_by_key(|field| {
            (
                field.presence,
                required.iter().position(|key| **key == field.key),
            )
        });

        let patterned: Vec<_> = all
            .firm()
            .flat_map(|schema| &schema.pattern_properties)
            .collect();
        let entries = (!patterned.is_empty()).then(|| {
            let values: Vec<_> = patterned.iter().map(|(_, value)| *value).collect();
            (
                patterned
                    .iter()
                    .map(|(pattern, _)| pattern.clone())
                    .collect(),
                self.common_type(&values),
            )
        });
        let has_conditional = fields
            .iter()
            .any(|field| field.presence == Presence::Conditional);
        Struct {
            constants,
            fields,
            entries,
            extra: if has_conditional {
                Ty::Json
            } else {
                self.ty(&other_members(all))
            },
            async_statuses: Vec::new(),
        }
    }

    /// The type that holds a value of any one of `alternatives`.
    pub fn common_type(&mut self, alternatives: &[SchemaId]) -> Ty {
        let graph = self.graph;
        let types = alternatives
            .iter()
            .map(|id| graph.types(&[*id]))
            .fold(Types::NONE, Types::or);
        let target = |id: &SchemaId| {
            Alternative::non_null(graph, &[*id])
                .firm_ids()
                .last()
                .copied()
        };
        match alternatives {
            [first, others @ ..] if others.iter().all(|other| target(other) == target(first)) => {
                self.ty(&[*first])
            }
            _ => match types {
                Types::BOOLEAN => Ty::Bool,
                Types::INTEGER => Ty::Integer,
                Types::NUMBER => Ty::Number,
                Types::STRING => Ty::Text,
                _ => Ty::Json,
            },
        }
    }
}

/// Whether a schema has a union of several arms besides null.
fn has_choice(graph: &Graph, id: SchemaId) -> bool {
    (graph[id].unions.iter()).any(|union| live_arms(graph, union).len() > 1)
}

/// The schemas of every member, for an object that is a plain map.
fn map_values(all: &Alternative) -> Option<Vec<SchemaId>> {
    let graph = all.graph;
    let mut members = all.schemas().flat_map(|id| graph[id].properties.values());
    if members.any(|member| !graph.is_never(*member)) || splitting_unions(all).next().is_some() {
        return None;
    }
    match Vec::from_iter(all.firm().flat_map(|schema| &schema.pattern_properties))[..] {
        [] => Some(other_members(all)),
        [(_, value)] if all.is_closed() => Some(vec![*value]),
        _ => None,
    }
}

/// The schemas of the members that no name and no pattern declares.
fn other_members(all: &Alternative) -> Vec<SchemaId> {
    all.firm()
        .filter_map(|schema| map_value(all.graph, schema))
        .collect()
}

/// Why no value satisfies the schemas together, when none of them says so outright.
fn contradiction(all: &Alternative) -> Option<String> {
    if all.firm_ids().iter().any(|id| all.graph.is_never(*id)) {
        return None;
    }
    let types = all.firm().map(|schema| schema.types);
    if types.fold(Types::ANY, Types::and) == Types::NONE {
        return Some("its parts ask for different JSON types".to_owned());
    }
    let is_closed = |schema: &&Schema| schema.pattern_properties.is_empty() && all.closes(schema);
    all.firm().filter(is_closed).find_map(|closed| {
        let mut required = all.firm().flat_map(|schema| &schema.required);
        let name = required.find(|name| !closed.properties.contains_key(*name))?;
        Some(format!(
            "it requires `{name}`, which the closed object {} does not allow",
            closed.pointer
        ))
    })
}
