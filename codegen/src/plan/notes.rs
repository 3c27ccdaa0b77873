//! Describes a pair's differences for people. The source is always the newer release here.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Cost, Note, NoteKind, Planner};
use crate::graph::{SchemaId, Types};
use crate::matching::Profile;
use crate::shape::{Form, Place};

/// Keywords with their arguments, in a form that compares across releases.
type Constraints = BTreeSet<(String, String)>;

impl<'g> Planner<'_, 'g> {
    pub(super) fn scalar_notes(&self, newer: &Place, older: &Place) -> Vec<Note<'g>> {
        let graph = self.graph;
        let mut notes = Vec::new();
        let (new_types, old_types) = (graph.types(&newer.firm), graph.types(&older.firm));
        if new_types != old_types {
            notes.push(note(
                NoteKind::TypeChanged,
                None,
                format!("{old_types} -> {new_types}"),
            ));
        }
        if !new_types.and(old_types).meets(Types::SCALAR) {
            return notes;
        }

        let (new_values, old_values) = (graph.values(&newer.firm), graph.values(&older.firm));
        if let Some(added) = only_in(new_values.as_deref(), old_values.as_deref()) {
            let schemas = graph.possibilities(&newer.schemas());
            notes.push(self.addition(note(NoteKind::ValuesAdded, None, added), &schemas));
        }
        if let Some(removed) = only_in(old_values.as_deref(), new_values.as_deref()) {
            notes.push(note(NoteKind::ValuesRemoved, None, removed));
        }

        let constraints = |place: &Place| -> Constraints {
            let schemas = graph.possibilities(&place.firm).into_iter();
            let scalars = schemas.filter(|id| graph.types(&[*id]).meets(Types::SCALAR));
            scalars.flat_map(|id| graph[id].constraints()).collect()
        };
        notes.extend(constraint_note(&constraints(newer), &constraints(older)));
        notes
    }

    /// `siblings` are all the newer forms that have `older` as their counterpart.
    pub(super) fn form_notes(
        &self,
        newer: &Form<'g>,
        siblings: &[&Form<'g>],
        older: &Form<'g>,
    ) -> Vec<Note<'g>> {
        let (new_members, old_members) = (newer.members(), older.members());
        let declared: BTreeSet<_> = siblings
            .iter()
            .flat_map(|form| form.members().keys().copied())
            .collect();
        let (mut new_required, old_required) = (newer.required(), older.required());
        new_required.retain(|name| siblings.iter().all(|form| form.required().contains(name)));
        let added = new_members
            .iter()
            .filter(|(name, _)| !old_members.contains_key(*name));
        let mut notes: Vec<_> = added
            .map(|(name, place)| {
                let schemas = place.schemas();
                let detail = self.graph.types(&place.firm).to_string();
                self.addition(note(NoteKind::MemberAdded, Some(name), detail), &schemas)
            })
            .collect();
        let removed = old_members.keys().filter(|name| !declared.contains(*name));
        let optional = old_required
            .difference(&new_required)
            .filter(|name| new_members.contains_key(*name));
        let others = (removed.map(|name| (NoteKind::MemberRemoved, name)))
            .chain(
                new_required
                    .difference(&old_required)
                    .map(|name| (NoteKind::BecameRequired, name)),
            )
            .chain(optional.map(|name| (NoteKind::BecameOptional, name)));
        notes.extend(others.map(|(kind, name)| note(kind, Some(name), String::new())));
        notes.extend(constraint_note(
            &self.form_constraints(newer),
            &self.form_constraints(older),
        ));
        notes
    }

    fn addition(&self, note: Note<'g>, schemas: &[SchemaId]) -> Note<'g> {
        Note {
            cost: self.cost(schemas),
            ..note
        }
    }

    fn form_constraints(&self, form: &Form<'g>) -> Constraints {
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
        if form.is_closed() {
            add("additionalProperties", String::new());
        }
        for union in &form.constraint_unions {
            let arms: Vec<_> = union.arms.iter().copied().map(Some).collect();
            add(
                if union.is_exclusive { "oneOf" } else { "anyOf" },
                identities(&arms),
            );
        }
        for schema in form.firm() {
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

pub(super) fn arm_added(form: &Form, profile: &Profile) -> Note<'static> {
    note(NoteKind::ArmAdded, None, arm_label(form, profile))
}

pub(super) fn arm_removed(form: &Form, profile: &Profile) -> Note<'static> {
    note(NoteKind::ArmRemoved, None, arm_label(form, profile))
}

/// The arms of a union often share a change.
pub(super) fn distinct(notes: Vec<Note>) -> Vec<Note> {
    let mut kept = Vec::new();
    for note in notes {
        if !kept.contains(&note) {
            kept.push(note);
        }
    }
    kept
}

fn arm_label(form: &Form, profile: &Profile) -> String {
    let tags: Vec<_> = profile
        .tags()
        .map(|(name, value)| format!("{name} = {value}"))
        .collect();
    let required: Vec<_> = form.required().into_iter().collect();
    match (&tags[..], &required[..]) {
        ([], []) => form.types.to_string(),
        ([], _) => format!("with {}", required.join(", ")),
        _ => tags.join(", "),
    }
}

fn note(kind: NoteKind, member: Option<&str>, detail: String) -> Note<'static> {
    Note {
        kind,
        member: member.map(str::to_owned),
        detail,
        cost: Cost::default(),
    }
}

fn constraint_note(newer: &Constraints, older: &Constraints) -> Option<Note<'static>> {
    let keywords: BTreeSet<_> = newer
        .symmetric_difference(older)
        .map(|(keyword, _)| keyword.as_str())
        .collect();
    let keywords: Vec<_> = keywords.into_iter().collect();
    (!keywords.is_empty()).then(|| note(NoteKind::ConstraintsChanged, None, keywords.join(", ")))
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
