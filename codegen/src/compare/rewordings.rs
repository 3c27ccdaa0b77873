//! Finds the descriptions and defaults that differ. No assertion shows them, and any of them may
//! change what a message means.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::Comparer;
use crate::base::digest;
use crate::graph::{Release, SchemaId};
use crate::tree::Description;

/// One changed description or default.
pub(crate) struct Rewording {
    /// The address, what changed, and a digest of both sides, so that a verdict lapses when either
    /// changes again.
    pub key: String,
    /// The older address, when another schema took its place.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub was: Option<String>,
    /// What only the older release says here. The arms of a union share an address.
    pub older: Vec<Description>,
    /// What only the newer release says here.
    pub newer: Vec<Description>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Aspect<'g> {
    Description,
    Value(&'g str),
    Default,
}

/// The newer and the older schemas of one place.
type Sides = [Vec<SchemaId>; 2];

impl<'g> Comparer<'_, 'g> {
    pub(super) fn rewordings(&self) -> Vec<Rewording> {
        let by_address = |release: &Release| -> BTreeMap<_, _> {
            let lists = release.addresses.values();
            lists
                .filter_map(|ids| Some((self.outline.address(*ids.first()?), ids.clone())))
                .collect()
        };
        let mut older = by_address(self.matcher.target);
        let mut pending: Vec<Sides> = (by_address(self.matcher.source).into_iter())
            .filter_map(|(address, newer)| Some([newer, older.remove(&address)?]))
            .collect();

        let (mut seen, mut found) = (HashSet::new(), BTreeMap::new());
        while let Some(sides) = pending.pop() {
            let graph = self.matcher.graph;
            let reached = sides.each_ref().map(|ids| graph.possibilities(ids));
            let strangers = self.without_shared_addresses(&reached);
            for rewording in self.compare_words(&sides, &strangers) {
                found.entry(rewording.key.clone()).or_insert(rewording);
            }
            if strangers.iter().any(|ids| !ids.is_empty()) {
                let moved = self.moved_children(&reached).into_iter();
                pending.extend(moved.filter(|sides| seen.insert(sides.clone())));
            }
        }
        found.into_values().collect()
    }

    fn without_shared_addresses(&self, sides: &Sides) -> Sides {
        let addresses = |ids: &[SchemaId]| -> Vec<Cow<str>> {
            ids.iter().map(|id| self.outline.address(*id)).collect()
        };
        [0, 1].map(|side| {
            let others = addresses(&sides[1 - side]);
            let own = sides[side].iter().copied();
            own.filter(|id| !others.contains(&self.outline.address(*id)))
                .collect()
        })
    }

    /// The members and items that each release declares at an address of its own, as when an
    /// inline object becomes a type.
    fn moved_children(&self, reached: &Sides) -> Vec<Sides> {
        let mut children = BTreeMap::<Option<&str>, Sides>::new();
        for (side, ids) in reached.iter().enumerate() {
            for schema in ids.iter().map(|id| &self.matcher.graph[*id]) {
                let members = schema.properties.iter();
                let members = members.map(|(name, id)| (Some(name.as_str()), *id));
                let patterned = schema.pattern_properties.iter().map(|(_, id)| *id);
                let others = patterned
                    .chain(schema.items)
                    .chain(schema.additional_properties);
                for (name, id) in members.chain(others.map(|id| (None, id))) {
                    children.entry(name).or_default()[side].push(id);
                }
            }
        }
        let strangers = children.values();
        strangers
            .map(|sides| self.without_shared_addresses(sides))
            .filter(|sides| sides.iter().all(|ids| !ids.is_empty()))
            .collect()
    }

    fn compare_words(&self, sides: &Sides, strangers: &Sides) -> Vec<Rewording> {
        let [newer, older] = [0, 1].map(|side| self.words(&sides[side], &strangers[side]));
        let [address, was] = [0, 1].map(|side| self.outline.address(sides[side][0]));
        let aspects: BTreeSet<_> = newer.keys().chain(older.keys()).collect();
        let aspects = aspects.into_iter();
        let aspects = aspects.filter(|aspect| self.is_comparable(aspect, sides));
        let changed = aspects.filter_map(|aspect| {
            let [newer, older] = [&newer, &older].map(|words| words.get(aspect));
            let (older, newer) = (only_in(older, newer), only_in(newer, older));
            if older.is_empty() && newer.is_empty() {
                return None;
            }
            let digests = [&older, &newer].map(|side| {
                let digests: Vec<_> = side.iter().map(|text| text.digest.as_str()).collect();
                digests.join(" ")
            });
            let what = match aspect {
                Aspect::Description => "description".to_owned(),
                Aspect::Value(value) => format!("value {}", Value::from(*value)),
                Aspect::Default => "default".to_owned(),
            };
            Some(Rewording {
                key: format!("{address} {what} {}", digest(&digests.join(" -> "))),
                was: (was != address).then(|| was.to_string()),
                older,
                newer,
            })
        });
        changed.collect()
    }

    /// A value that only one release has is an addition or a removal instead.
    fn is_comparable(&self, aspect: &Aspect, sides: &Sides) -> bool {
        let matcher = self.matcher;
        let are_described = matcher.source.has_descriptions && matcher.target.has_descriptions;
        let allows = |id: &SchemaId, text: &str| {
            let values = matcher.graph.values(&[*id]);
            values.is_none_or(|values| values.iter().any(|value| *value == text))
        };
        match aspect {
            Aspect::Default => true,
            Aspect::Description => are_described,
            Aspect::Value(text) => {
                are_described && (sides.iter()).all(|ids| ids.iter().any(|id| allows(id, text)))
            }
        }
    }

    /// What the schemas say, by digest. Where they are silent they borrow from a type that the
    /// other release does not use here. Any other type is compared at its own address.
    fn words(
        &self,
        schemas: &[SchemaId],
        strangers: &[SchemaId],
    ) -> BTreeMap<Aspect<'g>, BTreeMap<String, Description>> {
        let graph = self.matcher.graph;
        let (mut words, mut layer) = (BTreeMap::new(), schemas.to_vec());
        while !layer.is_empty() {
            let mut said = BTreeMap::<_, BTreeMap<_, _>>::new();
            for schema in layer.iter().map(|id| &graph[*id]) {
                let described = schema.descriptions.iter().map(|(value, description)| {
                    let aspect = value.as_deref().map_or(Aspect::Description, Aspect::Value);
                    (aspect, description.clone())
                });
                let default = schema.default.iter();
                let default =
                    default.map(|value| (Aspect::Default, Description::new(&value.to_string())));
                for (aspect, description) in described.chain(default) {
                    let known = said.entry(aspect).or_default();
                    known.insert(description.digest.clone(), description);
                }
            }
            said.append(&mut words);
            words = said;
            let referents = layer.iter().filter_map(|id| self.outline.referent(*id));
            layer = referents.filter(|id| strangers.contains(id)).collect();
        }
        words
    }
}

fn only_in(
    ours: Option<&BTreeMap<String, Description>>,
    theirs: Option<&BTreeMap<String, Description>>,
) -> Vec<Description> {
    let ours = ours.into_iter().flatten();
    ours.filter(|(digest, _)| !theirs.is_some_and(|theirs| theirs.contains_key(*digest)))
        .map(|(_, description)| description.clone())
        .collect()
}
