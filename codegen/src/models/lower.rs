//! From schemas to types.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::conjunction::{Conjunction, live_arms, map_value, meant_types};
use super::model::{Decl, DeclIndex, Field, Kind, Origin, Presence, Struct, Ty};
use crate::graph::{Graph, SchemaId, Types};

pub(super) struct Lowerer<'g> {
    pub graph: &'g Graph,
    pub decls: Vec<Decl>,
    pub known: HashMap<Conjunction, DeclIndex>,
    /// The first place that no value can satisfy, and why.
    pub contradiction: Option<(SchemaId, String)>,
    /// The lists and maps that are being lowered. One that holds itself has no finite type.
    open: Vec<Conjunction>,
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
        let all = Conjunction::of(self.graph, roots);
        let is_nullable = meant_types(self.graph, roots).meets(Types::NULL);
        self.check_satisfiable(&all);
        match self.non_null(all) {
            ty if ty == Ty::Json || !is_nullable => ty,
            ty => Ty::Nullable(Box::new(ty)),
        }
    }

    pub fn non_null(&mut self, all: Conjunction) -> Ty {
        if self.open.contains(&all) {
            return Ty::Json;
        }
        let graph = self.graph;
        match all.types(graph) {
            Types::BOOLEAN => Ty::Bool,
            Types::INTEGER => Ty::Integer,
            Types::NUMBER => Ty::Number,
            Types::STRING => self.text(&all),
            Types::ARRAY => {
                let items: Vec<_> = all.iter(graph).filter_map(|schema| schema.items).collect();
                Ty::List(Box::new(self.inside(all, &items)))
            }
            types if types == Types::OBJECT || all.splitting_union(graph).is_some() => {
                self.structured(all)
            }
            _ => Ty::Json,
        }
    }

    fn check_satisfiable(&mut self, all: &Conjunction) {
        if self.contradiction.is_none() {
            self.contradiction = all
                .contradiction(self.graph)
                .map(|cause| (all.schemas[0], cause));
        }
    }

    fn inside(&mut self, container: Conjunction, roots: &[SchemaId]) -> Ty {
        self.open.push(container);
        let ty = self.ty(roots);
        self.open.pop();
        ty
    }

    /// A union of lists of texts is one enum. A single constant needs no type.
    fn text(&mut self, all: &Conjunction) -> Ty {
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
            .schemas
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
            Conjunction::of(graph, &[listing]),
            Origin::Places(vec![listing]),
            |_, _| Kind::Listed(texts),
        )
    }

    fn structured(&mut self, all: Conjunction) -> Ty {
        let graph = self.graph;
        let (all, places) = match all.principal(graph) {
            Some(principal) => (Conjunction::of(graph, &[principal]), vec![principal]),
            None => (
                all.clone(),
                all.schemas
                    .iter()
                    .rev()
                    .copied()
                    .filter(|id| !graph[*id].properties.is_empty())
                    .chain(all.schemas.first().copied())
                    .collect(),
            ),
        };
        if let Some(values) = self.map_values(&all) {
            return Ty::Map(Box::new(self.inside(all, &values)));
        }
        self.declare(all.clone(), Origin::Places(places), |lowerer, index| {
            lowerer.kind(&all, index)
        })
    }

    /// The schemas of every member, for an object that is a plain map.
    fn map_values(&self, all: &Conjunction) -> Option<Vec<SchemaId>> {
        let graph = self.graph;
        let declares = |id: &SchemaId| {
            graph[*id]
                .properties
                .values()
                .any(|member| !graph.is_never(*member))
        };
        if all.splitting_union(graph).is_some()
            || all
                .schemas
                .iter()
                .chain(&all.conditional(graph))
                .any(declares)
        {
            return None;
        }
        let others: Vec<_> = all
            .iter(graph)
            .filter_map(|schema| map_value(graph, schema))
            .collect();
        let is_closed = all.iter(graph).any(|schema| {
            schema
                .additional_properties
                .is_some_and(|id| graph.is_never(id))
        });
        match all
            .iter(graph)
            .flat_map(|schema| &schema.pattern_properties)
            .collect::<Vec<_>>()[..]
        {
            [] => Some(others),
            [(_, value)] if is_closed => Some(vec![*value]),
            _ => None,
        }
    }

    pub fn declare(
        &mut self,
        all: Conjunction,
        origin: Origin,
        kind: impl FnOnce(&mut Self, DeclIndex) -> Kind,
    ) -> Ty {
        if let Some(index) = self.known.get(&all) {
            return Ty::Named(*index);
        }
        let schema = if let Origin::Places(places) = &origin {
            places[0]
        } else {
            all.schemas[0]
        };
        let index = self.reserve(origin, schema);
        self.known.insert(all, index);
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

    pub fn kind(&mut self, all: &Conjunction, index: DeclIndex) -> Kind {
        self.check_satisfiable(all);
        match all
            .splitting_union(self.graph)
            .map(|union| self.arms(all, union, index))
        {
            Some(arms) if arms.len() > 1 => Kind::Union(arms),
            _ => Kind::Struct(self.structure(all)),
        }
    }

    pub fn structure(&mut self, all: &Conjunction) -> Struct {
        let graph = self.graph;
        let conditional = all.conditional(graph);
        let declarations = |holders: &[SchemaId], key: &str| -> Vec<SchemaId> {
            holders
                .iter()
                .filter_map(|id| graph[*id].properties.get(key).copied())
                .collect()
        };
        let required: Vec<_> = all
            .iter(graph)
            .flat_map(|schema| &schema.required)
            .collect();
        let keys: BTreeSet<_> = all
            .schemas
            .iter()
            .chain(&conditional)
            .flat_map(|id| graph[*id].properties.keys())
            .collect();

        let (mut constants, mut fields) = (Vec::new(), Vec::new());
        for key in keys {
            let mut schemas = declarations(&all.schemas, key);
            let (ty, presence) = if schemas.is_empty() {
                schemas = declarations(&conditional, key);
                schemas.retain(|id| !graph.is_never(*id));
                (self.common_type(&schemas), Presence::Conditional)
            } else if schemas.iter().any(|id| graph.is_never(*id)) {
                continue;
            } else if !required.contains(&key) {
                (self.ty(&schemas), Presence::Optional)
            } else if let Some([constant @ (Value::String(_) | Value::Bool(_))]) =
                graph.values(&schemas).as_deref()
            {
                constants.push((key.clone(), (*constant).clone()));
                continue;
            } else {
                (self.ty(&schemas), Presence::Required)
            };
            if !schemas.is_empty() {
                fields.push(Field {
                    key: key.clone(),
                    ty,
                    presence,
                    schemas,
                });
            }
        }
        fields.sort_by_key(|field| {
            (
                field.presence,
                required.iter().position(|key| **key == field.key),
            )
        });

        let patterned: Vec<_> = all
            .iter(graph)
            .flat_map(|schema| &schema.pattern_properties)
            .collect();
        let others: Vec<_> = all
            .iter(graph)
            .filter_map(|schema| map_value(graph, schema))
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
                self.ty(&others)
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
        let target = |id: &SchemaId| Conjunction::of(graph, &[*id]).schemas.last().copied();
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
    (0..graph[id].unions.len()).any(|index| live_arms(graph, (id, index)).len() > 1)
}
