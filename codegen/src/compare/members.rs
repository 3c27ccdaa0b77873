//! Compares the members, items and map entries of two alternatives.

use super::model::Kind;
use super::{Comparer, Finding, Found, text};
use crate::changes::Rule;
use crate::graph::{Schema, SchemaId, Types};
use crate::shape::{Alternative, Place};

impl<'g> Comparer<'_, 'g> {
    pub(super) fn alternatives(&self, newer: &Alternative<'g>, older: &Alternative<'g>) -> Found {
        let types = newer.types.and(older.types);
        let mut found = self.constraints(newer, older, types);
        if types.meets(Types::ARRAY) {
            self.subschemas(&mut found, "items", newer.items(), older.items());
        }
        if types.meets(Types::OBJECT) {
            self.members(&mut found, newer, older);
            self.entries(&mut found, newer, older);
            let keys = |alternative: &Alternative| {
                let firm = alternative.key_schemas();
                (!firm.is_empty()).then(|| Place {
                    firm,
                    loose: Vec::new(),
                })
            };
            self.subschemas(&mut found, "propertyNames", keys(newer), keys(older));
        }
        found
            .below
            .retain(|(newer, older)| !self.matcher.are_same(newer, older));
        found
    }

    fn members(&self, found: &mut Found, newer: &Alternative<'g>, older: &Alternative<'g>) {
        let graph = self.matcher.graph;
        let (new_members, old_members) = (newer.members(), older.members());
        let mut add = |kind, alternative: &Alternative, name: &str, detail: String| {
            let says_so = |schema: &Schema| match kind {
                Kind::BecameRequired | Kind::BecameOptional => {
                    schema.required.iter().any(|known| known == name)
                }
                _ => schema.properties.contains_key(name),
            };
            found.findings.push(Finding {
                kind,
                cause: alternative.schemas().find(|id| says_so(&graph[*id])),
                member: Some(name.to_owned()),
                detail,
            });
        };

        let mut renames = Vec::new();
        for (&name, place) in old_members {
            if let Some(successor) = new_members.get(name) {
                if newer.is_closed() && !newer.allows(name) && older.allows(name) {
                    let detail = "outside a closed object".to_owned();
                    add(Kind::Narrowed, newer, name, detail);
                }
                found.below.push((successor.clone(), place.clone()));
            } else if let Some((&new_name, successor)) = self
                .new_name(newer, name)
                .and_then(|name| new_members.get_key_value(name))
            {
                let detail = format!("to {}", text::word(new_name));
                add(Kind::MemberRenamed, older, name, detail);
                found.below.push((successor.clone(), place.clone()));
                renames.push((name, new_name));
            }
        }
        for (kind, name, detail) in self.member_differences(newer, &[], older, &renames) {
            let (ours, theirs) = match kind {
                Kind::MemberAdded | Kind::BecameRequired => (newer, older),
                _ => (older, newer),
            };
            if kind == Kind::MemberAdded {
                // In a map, the name already had a meaning.
                let entry = older.entry(name);
                (found.below).extend(entry.map(|entry| (new_members[name].clone(), entry)));
            }
            let is_declaration = matches!(kind, Kind::MemberAdded | Kind::MemberRemoved);
            if !(is_declaration && self.declares(theirs, name)) {
                add(kind, ours, name, detail);
            }
        }
    }

    /// The members that only one side has or requires, each with its detail.
    ///
    /// `siblings` are the other newer alternatives that share the older one's values. `renames`
    /// give the older and the newer name of members that count as one.
    pub(super) fn member_differences(
        &self,
        newer: &Alternative<'g>,
        siblings: &[&Alternative<'g>],
        older: &Alternative<'g>,
        renames: &[(&'g str, &'g str)],
    ) -> Vec<(Kind, &'g str, String)> {
        let (new_members, old_members) = (newer.members(), older.members());
        let (mut new_required, mut old_required) = (newer.required(), older.required());
        for sibling in siblings {
            let required = sibling.required();
            new_required.retain(|name| required.contains(name));
        }
        for (from, to) in renames {
            if old_required.remove(from) {
                old_required.insert(to);
            }
        }

        let mut differences = Vec::new();
        for (&name, place) in new_members {
            if !old_members.contains_key(name) && renames.iter().all(|(_, to)| *to != name) {
                let types = self.matcher.graph.types(&place.firm);
                differences.push((Kind::MemberAdded, name, types.to_string()));
            }
        }
        let mut add = |kind, name| differences.push((kind, name, String::new()));
        for &name in old_members.keys() {
            let has = |alternative: &&Alternative| alternative.members().contains_key(name);
            if !has(&newer)
                && !siblings.iter().any(has)
                && renames.iter().all(|(from, _)| *from != name)
            {
                add(Kind::MemberRemoved, name);
            }
        }
        for name in new_required.difference(&old_required) {
            add(Kind::BecameRequired, name);
        }
        for name in old_required.difference(&new_required) {
            if new_members.contains_key(name) || !old_members.contains_key(name) {
                add(Kind::BecameOptional, name);
            }
        }
        differences
    }

    /// A member that is declared and also forbidden shows as the constraint that forbids it.
    fn declares(&self, alternative: &Alternative, name: &str) -> bool {
        let graph = self.matcher.graph;
        let mut declarations = alternative
            .firm()
            .filter_map(|schema| schema.properties.get(name));
        declarations.any(|id| !graph.is_never(*id))
    }

    /// What a `rename` rule that runs in both directions calls an older member.
    fn new_name(&self, newer: &Alternative<'g>, name: &str) -> Option<&'g str> {
        let mut rules = self.matcher.alternative_rules(newer).into_iter();
        let rename = rules.find(|entry| {
            entry.rule == Rule::Rename
                && entry.direction.is_none()
                && entry.older.as_deref() == Some(name)
        });
        rename?.newer.as_deref()
    }

    fn entries(&self, found: &mut Found, newer: &Alternative<'g>, older: &Alternative<'g>) {
        let (new, old) = (newer.entries(), older.entries());
        let find = |entries: &[(Option<&str>, Place)], key: Option<&str>| {
            let entry = entries.iter().find(|(known, _)| *known == key);
            entry.map(|(_, place)| place.clone())
        };
        let keyword = |key: Option<&str>| match key {
            Some(key) => format!("patternProperties {}:", text::word(key)),
            None => "additionalProperties".to_owned(),
        };
        for (key, place) in &new {
            let before = find(&old, *key).or_else(|| find(&old, None));
            if before.is_none() && older.is_closed() {
                found.add(
                    Kind::Widened,
                    self.holder(place),
                    self.spell_place(&keyword(*key), place),
                );
            } else {
                self.subschemas(found, &keyword(*key), Some(place.clone()), before);
            }
        }
        for (key, place) in old.iter().filter(|(key, _)| find(&new, *key).is_none()) {
            let after = find(&new, None);
            if after.is_none() && newer.is_closed() {
                let detail = format!("no room for {}", self.spell_place(&keyword(*key), place));
                found.add(Kind::Narrowed, self.holder(place), detail);
            } else {
                self.subschemas(found, &keyword(*key), after, Some(place.clone()));
            }
        }
    }

    /// A side that lacks the keyword allows anything.
    fn subschemas(
        &self,
        found: &mut Found,
        keyword: &str,
        newer: Option<Place>,
        older: Option<Place>,
    ) {
        let graph = self.matcher.graph;
        let asserts = |place: &Place| place.firm.iter().any(|id| !graph[*id].is_always());
        match (newer, older) {
            (Some(newer), Some(older)) => found.below.push((newer, older)),
            (Some(newer), None) if asserts(&newer) => {
                found.add(
                    Kind::Narrowed,
                    self.holder(&newer),
                    self.spell_place(keyword, &newer),
                );
            }
            (None, Some(older)) if asserts(&older) => {
                let detail = format!("no longer {}", self.spell_place(keyword, &older));
                let declares = |id: &SchemaId| !graph[*id].properties.is_empty();
                // Members that were declared down there are gone with it.
                let has_members = graph.possibilities(&older.firm).iter().any(declares);
                let kind = if has_members {
                    Kind::TypeChanged
                } else {
                    Kind::Widened
                };
                found.add(kind, self.holder(&older), detail);
            }
            _ => {}
        }
    }

    fn holder(&self, place: &Place) -> Option<SchemaId> {
        self.outline.parent(*place.schemas().first()?)
    }

    pub(super) fn spell_place(&self, keyword: &str, place: &Place) -> String {
        let texts = place
            .schemas()
            .into_iter()
            .map(|id| self.text(id).to_string());
        format!("{keyword} {}", text::list(texts))
    }
}
