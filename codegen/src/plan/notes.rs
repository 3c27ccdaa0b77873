//! Describes a pair's differences for people. The source is always the newer release here.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{ChangeKind, ChangeRow, Cost, Planner};
use crate::graph::{SchemaId, Types};
use crate::matching::Profile;
use crate::shape::{Alternative, Place};

/// Keywords with their arguments, in a form that compares across releases.
type Constraints = BTreeSet<(String, String)>;

impl<'g> Planner<'_, 'g> {
    pub(super) fn scalar_changes(&self, newer: &Place, older: &Place) -> Vec<ChangeRow<'g>> {
        let graph = self.graph;
        let mut changes = Vec::new();
        let (new_types, old_types) = (graph.types(&newer.firm), graph.types(&older.firm));
        if new_types != old_types {
            changes.push(change(
                ChangeKind::TypeChanged,
                None,
                format!("{old_types} -> {new_types}"),
            ));
        }
        if !new_types.and(old_types).meets(Types::SCALAR) {
            return changes;
        }

        let (new_values, old_values) = (graph.values(&newer.firm), graph.values(&older.firm));
        if let Some(added) = only_in(new_values.as_deref(), old_values.as_deref()) {
            let schemas = graph.possibilities(&newer.schemas());
            changes.push(self.addition(change(ChangeKind::ValuesAdded, None, added), &schemas));
        }
        if let Some(removed) = only_in(old_values.as_deref(), new_values.as_deref()) {
            changes.push(change(ChangeKind::ValuesRemoved, None, removed));
        }

        let constraints = |place: &Place| -> Constraints {
            let schemas = graph.possibilities(&place.firm).into_iter();
            let scalars = schemas.filter(|id| graph.types(&[*id]).meets(Types::SCALAR));
            scalars.flat_map(|id| graph[id].constraints()).collect()
        };
        changes.extend(constraint_change(&constraints(newer), &constraints(older)));
        changes
    }

    /// `siblings` are all the newer alternatives that have `older` as their counterpart.
    pub(super) fn alternative_changes(
        &self,
        newer: &Alternative<'g>,
        siblings: &[&Alternative<'g>],
        older: &Alternative<'g>,
    ) -> Vec<ChangeRow<'g>> {
        let (new_members, old_members) = (newer.members(), older.members());
        let declared: BTreeSet<_> = siblings
            .iter()
            .flat_map(|alternative| alternative.members().keys().copied())
            .collect();
        let (mut new_required, old_required) = (newer.required(), older.required());
        new_required.retain(|name| {
            siblings
                .iter()
                .all(|alternative| alternative.required().contains(name))
        });
        let added = new_members
            .iter()
            .filter(|(name, _)| !old_members.contains_key(*name));
        let mut changes: Vec<_> = added
            .map(|(name, place)| {
                let schemas = place.schemas();
                let detail = self.graph.types(&place.firm).to_string();
                self.addition(
                    change(ChangeKind::MemberAdded, Some(name), detail),
                    &schemas,
                )
            })
            .collect();
        let removed = old_members.keys().filter(|name| !declared.contains(*name));
        let optional = old_required
            .difference(&new_required)
            .filter(|name| new_members.contains_key(*name));
        let others = (removed.map(|name| (ChangeKind::MemberRemoved, name)))
            .chain(
                new_required
                    .difference(&old_required)
                    .map(|name| (ChangeKind::BecameRequired, name)),
            )
            .chain(optional.map(|name| (ChangeKind::BecameOptional, name)));
        changes.extend(others.map(|(kind, name)| change(kind, Some(name), String::new())));
        changes.extend(constraint_change(
            &self.alternative_constraints(newer),
            &self.alternative_constraints(older),
        ));
        changes
    }

    fn addition(&self, change: ChangeRow<'g>, schemas: &[SchemaId]) -> ChangeRow<'g> {
        ChangeRow {
            cost: self.cost(schemas),
            ..change
        }
    }

    fn alternative_constraints(&self, alternative: &Alternative<'g>) -> Constraints {
        let identities = |ids: &[Option<SchemaId>]| {
            format!(
                "{:?}",
                ids.iter()
                    .map(|id| id.map(|id| self.matcher.identities[id]))
                    .collect::<Vec<_>>()
            )
        };
        let mut constraints = Constraints::new();
        let mut add =
            |keyword: &str, argument: String| constraints.insert((keyword.to_owned(), argument));
        if alternative.is_closed() {
            add("additionalProperties", String::new());
        }
        for union in &alternative.constraint_unions {
            let arms: Vec<_> = union.arms.iter().copied().map(Some).collect();
            add(
                if union.is_exclusive { "oneOf" } else { "anyOf" },
                identities(&arms),
            );
        }
        for schema in alternative.firm() {
            for (keyword, argument) in schema.constraints() {
                add(&keyword, argument);
            }
            let subschemas = [
                ("not", schema.not),
                ("contains", schema.contains),
                ("propertyNames", schema.property_names),
            ];
            for (keyword, id) in subschemas.into_iter().filter(|(_, id)| id.is_some()) {
                add(keyword, identities(&[id]));
            }
            if let Some(condition) = schema.condition {
                add(
                    "if",
                    identities(&[Some(condition.test), condition.then, condition.otherwise]),
                );
            }
            for (name, id) in &schema.dependencies {
                add(
                    "dependencies",
                    format!("{name} {}", identities(&[Some(*id)])),
                );
            }
        }
        constraints
    }
}

pub(super) fn arm_added(alternative: &Alternative, profile: &Profile) -> ChangeRow<'static> {
    change(ChangeKind::ArmAdded, None, arm_label(alternative, profile))
}

pub(super) fn arm_removed(alternative: &Alternative, profile: &Profile) -> ChangeRow<'static> {
    change(
        ChangeKind::ArmRemoved,
        None,
        arm_label(alternative, profile),
    )
}

/// The arms of a union often share a change.
pub(super) fn distinct(changes: Vec<ChangeRow>) -> Vec<ChangeRow> {
    let mut kept = Vec::new();
    for change in changes {
        if !kept.contains(&change) {
            kept.push(change);
        }
    }
    kept
}

fn arm_label(alternative: &Alternative, profile: &Profile) -> String {
    let tags: Vec<_> = profile
        .tags()
        .map(|(name, value)| format!("{name} = {value}"))
        .collect();
    let required: Vec<_> = alternative.required().into_iter().collect();
    match (&tags[..], &required[..]) {
        ([], []) => alternative.types.to_string(),
        ([], _) => format!("with {}", required.join(", ")),
        _ => tags.join(", "),
    }
}

fn change(kind: ChangeKind, member: Option<&str>, detail: String) -> ChangeRow<'static> {
    ChangeRow {
        kind,
        member: member.map(str::to_owned),
        detail,
        cost: Cost::default(),
    }
}

fn constraint_change(newer: &Constraints, older: &Constraints) -> Option<ChangeRow<'static>> {
    let keywords: BTreeSet<_> = newer
        .symmetric_difference(older)
        .map(|(keyword, _)| keyword.as_str())
        .collect();
    let keywords: Vec<_> = keywords.into_iter().collect();
    (!keywords.is_empty())
        .then(|| change(ChangeKind::ConstraintsChanged, None, keywords.join(", ")))
}

/// The values that only `ours` allows. `None` allows any. A null shows as a change of type instead.
fn only_in(ours: Option<&[&Value]>, theirs: Option<&[&Value]>) -> Option<String> {
    let theirs = theirs?;
    let Some(ours) = ours else {
        return Some("any other value".to_owned());
    };
    let values = ours
        .iter()
        .filter(|value| !value.is_null() && !theirs.contains(value));
    let values: Vec<_> = values
        .map(ToString::to_string)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    (!values.is_empty()).then(|| values.join(", "))
}
