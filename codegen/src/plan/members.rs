//! Decides what becomes of each member, item and map value of an alternative.

use std::collections::BTreeMap;

use super::roots::Envelope;
use super::{Action, AlternativePlan, Member, Planner, Step};
use crate::changes::{Rule, Way};
use crate::graph::Types;
use crate::shape::{Alternative, Place};

const VERSION_MEMBERS: [&str; 2] = ["adcp_major_version", "adcp_version"];
/// Wherever they are declared, these hold whatever their sender likes.
const BAGS: [&str; 2] = ["context", "ext"];

impl<'g> Planner<'_, 'g> {
    pub(super) fn plan_children(
        &mut self,
        plan: &mut AlternativePlan<'g>,
        source: &Alternative<'g>,
        target: &Alternative<'g>,
        envelope: Option<&Envelope<'g>>,
    ) {
        plan.items = source
            .items()
            .zip(target.items())
            .and_then(|(source, target)| self.pair(source, target));
        plan.entries = self.entries(source, target);
        let keys = [source.key_schemas(), target.key_schemas()];
        let narrows_keys = self.way == Way::Down
            && keys.iter().all(|schemas| !schemas.is_empty())
            && !self.matcher.identities.are_same(&keys[0], &keys[1]);
        plan.keys = narrows_keys.then_some(keys);

        let mut steps = plan.steps.iter();
        let has_embedded_result = steps
            .any(|step| matches!(step, Step::Rule { rule, .. } if *rule == Rule::EmbeddedResult));
        let mut actions = self.members(source, target, envelope, has_embedded_result);
        // In a map, a declared member must be listed so that it is not taken for an entry.
        if plan.entries.is_empty() {
            actions.retain(|_, action| !matches!(action, Action::Keep));
        }
        let required = target.required();
        let members = actions.into_iter().map(|(name, action)| Member {
            name: name.to_owned(),
            action,
            is_required: required.contains(name),
        });
        plan.members = members.collect();
    }

    fn members(
        &mut self,
        source: &Alternative<'g>,
        target: &Alternative<'g>,
        envelope: Option<&Envelope<'g>>,
        has_embedded_result: bool,
    ) -> BTreeMap<&'g str, Action<'g>> {
        let declared = target.members();
        // An object that declares nothing is a map of anything.
        let is_free_alternative = declared.is_empty() && target.entries().is_empty();
        let mut actions = BTreeMap::new();

        for (name, place) in source.members().clone() {
            let borrowed = envelope
                .and_then(|envelope| envelope.borrowed.get(name))
                .filter(|_| target.allows(name));
            let action = match declared.get(name).or(borrowed) {
                // The task's type says what a result is. The union that describes it does not.
                Some(_) if BAGS.contains(&name) || (has_embedded_result && name == "result") => {
                    Action::Keep
                }
                Some(counterpart) => self.convert(place, counterpart.clone()),
                None if self.way == Way::Up => Action::Keep,
                None => {
                    let belongs_anyway = is_free_alternative
                        || BAGS.contains(&name)
                        || target.required().contains(name)
                        || envelope.is_some_and(|envelope| {
                            name != "idempotency_key" && envelope.members.contains(name)
                        });
                    let entry = target.entry(name);
                    if belongs_anyway && entry.is_none() && target.allows(name) {
                        Action::Keep
                    } else {
                        self.loss(&place, entry)
                    }
                }
            };
            actions.insert(name, action);
        }

        // What the source holds as a map entry, the target may declare by name.
        for (&name, counterpart) in declared {
            if !actions.contains_key(name)
                && let Some(place) = source.entry(name)
            {
                actions.insert(name, self.convert(place, counterpart.clone()));
            }
        }

        if let Some(envelope) = envelope {
            for name in envelope
                .members
                .iter()
                .filter(|name| self.way == Way::Down && !target.allows(name))
            {
                actions
                    .entry(name)
                    .or_insert_with(|| self.envelope_loss(name));
            }
            for name in VERSION_MEMBERS {
                actions.insert(
                    name,
                    if target.allows(name) {
                        Action::Keep
                    } else {
                        Action::Discard
                    },
                );
            }
        }
        actions
    }

    fn entries(
        &mut self,
        source: &Alternative<'g>,
        target: &Alternative<'g>,
    ) -> Vec<(Option<String>, Action<'g>)> {
        let counterparts = target.entries();
        let mut entries = Vec::new();
        for (key, place) in source.entries() {
            let same_key = counterparts.iter().find(|(other, _)| *other == key);
            let action = match same_key.or(counterparts.last()) {
                Some((_, counterpart)) => self.convert(place, counterpart.clone()),
                None if self.way == Way::Down && target.is_closed() => self.loss(&place, None),
                None => Action::Keep,
            };
            entries.push((key.map(str::to_owned), action));
        }
        if entries
            .iter()
            .all(|(_, action)| matches!(action, Action::Keep))
        {
            entries.clear();
        }
        entries
    }

    fn convert(&mut self, source: Place, target: Place) -> Action<'g> {
        self.pair(source, target)
            .map_or(Action::Keep, Action::Convert)
    }

    fn loss(&self, place: &Place, entry: Option<Place>) -> Action<'g> {
        Action::Drop {
            cost: self.cost(&place.schemas()),
            is_nullable: place
                .schemas()
                .iter()
                .any(|id| self.graph.types(&[*id]).meets(Types::NULL))
                && self.graph.types(&place.firm).meets(Types::NULL),
            accepted_by: entry.map(|entry| entry.firm),
        }
    }

    /// The loss of an envelope member that the message's own schema does not declare.
    fn envelope_loss(&self, name: &str) -> Action<'g> {
        let envelope = self.source.documents.get(super::roots::PROTOCOL_ENVELOPE);
        let declaration = envelope.and_then(|id| self.graph[*id].properties.get(name));
        Action::Drop {
            cost: declaration.map(|id| self.cost(&[*id])).unwrap_or_default(),
            is_nullable: false,
            accepted_by: None,
        }
    }
}
