//! Builds the pair for one place: its scalars, its alternatives and their rules.

use super::roots::Envelope;
use super::{
    Action, AlternativePlan, ChangeRow, Counterpart, IfRefused, Pair, PairIndex, Planner, Step,
};
use crate::changes::{Effect, Rule, Way};
use crate::graph::Types;
use crate::shape::{Alternative, Place};

impl<'g> Planner<'_, 'g> {
    pub(super) fn pair(&mut self, source: Place, target: Place) -> Option<PairIndex> {
        let has_rules = source
            .schemas()
            .iter()
            .any(|id| self.leads_to_rule[id.index()]);
        // An upgrade passes everything through, apart from its rules.
        if !has_rules && (self.way == Way::Up || self.matcher.are_same(&source, &target)) {
            return None;
        }
        let places = (source, target);
        if let Some(known) = self.known.get(&places) {
            return *known;
        }
        // A recursive schema meets its own pair half built, and must assume that it matters.
        let index = self.pairs.len();
        self.pairs.push(Pair {
            is_active: true,
            ..Pair::default()
        });
        self.known.insert(places.clone(), Some(index));
        self.pairs[index] = self.build(&places.0, &places.1, None);
        let pair = Some(index).filter(|index| self.matters(*index));
        self.known.insert(places, pair);
        pair
    }

    pub(super) fn message_pair(
        &mut self,
        source: &Place,
        target: &Place,
        envelope: &Envelope<'g>,
    ) -> Option<PairIndex> {
        let pair = self.build(source, target, Some(envelope));
        self.pairs.push(pair);
        Some(self.pairs.len() - 1).filter(|index| self.matters(*index))
    }

    fn matters(&self, index: PairIndex) -> bool {
        let pair = &self.pairs[index];
        pair.is_active
            || !pair.changes.is_empty()
            || pair
                .alternatives
                .iter()
                .any(|plan| plan.children().next().is_some())
    }

    fn build(
        &mut self,
        source: &Place,
        target: &Place,
        envelope: Option<&Envelope<'g>>,
    ) -> Pair<'g> {
        let graph = self.graph;
        let matching = self.matcher.matching(source, target);
        let mut alternatives = Vec::new();
        for (index, alternative) in matching.sources.iter().enumerate() {
            let counterpart = matching.counterpart(index);
            let mut plan = self.idle_plan(alternative, matching.sources.len());
            plan.steps = self.steps(alternative, counterpart, envelope);
            if let Some(counterpart) = counterpart {
                let arms = counterpart.arms.iter().filter(|_| counterpart.is_exclusive);
                plan.counterpart = Counterpart::Arms(arms.copied().collect());
                self.plan_children(&mut plan, alternative, counterpart, envelope);
            } else if is_coarsened(
                alternative.types,
                graph.types(&source.firm),
                graph.types(&target.firm),
            ) {
                plan.counterpart = Counterpart::Boolean;
            }
            alternatives.push(plan);
        }

        let if_refused = self.if_refused(source, target);
        Pair {
            source: source.firm.clone(),
            target: target.firm.clone(),
            if_refused,
            cost: self.cost(&graph.possibilities(&source.schemas())),
            is_active: if_refused != IfRefused::Leave
                || alternatives.iter().any(|plan| self.has_work(plan)),
            alternatives,
            changes: self.change_rows(source, target),
        }
    }

    fn change_rows(&self, source: &Place, target: &Place) -> Vec<ChangeRow<'g>> {
        let mut rows = Vec::new();
        for change in (self.describe)(source, target) {
            let row = ChangeRow {
                kind: change.kind,
                member: change.member,
                detail: change.detail,
                cost: self.cost(&change.added),
            };
            // The arms of a union often share a change.
            if !rows.contains(&row) {
                rows.push(row);
            }
        }
        rows
    }

    /// A plan that is ready to be recognised, with nothing to do yet.
    fn idle_plan(
        &self,
        alternative: &Alternative<'g>,
        alternative_count: usize,
    ) -> AlternativePlan<'g> {
        let members = if alternative_count > 1 {
            alternative.members().clone()
        } else {
            Default::default()
        };
        let constants: Vec<_> = (members.iter())
            .filter_map(|(name, place)| match self.graph.values(&place.firm)?[..] {
                [value] => Some((*name, place, value)),
                _ => None,
            })
            .collect();
        AlternativePlan {
            types: alternative.types,
            arms: alternative.arms.clone(),
            tag: (constants.iter()).find_map(|(name, _, value)| {
                Some(((*name).to_owned(), value.as_str()?.to_owned()))
            }),
            constants: (constants.iter())
                .map(|(name, place, _)| ((*name).to_owned(), place.firm.clone()))
                .collect(),
            declared: members.keys().map(|name| (*name).to_owned()).collect(),
            counterpart: Counterpart::Missing,
            steps: Vec::new(),
            members: Vec::new(),
            items: None,
            entries: Vec::new(),
            keys: None,
        }
    }

    fn has_work(&self, plan: &AlternativePlan) -> bool {
        let is_unpaired =
            self.way == Way::Down && !matches!(plan.counterpart, Counterpart::Arms(_));
        is_unpaired
            || !plan.steps.is_empty()
            || plan.keys.is_some()
            || plan
                .actions()
                .any(|action| matches!(action, Action::Drop { .. } | Action::Discard))
            || plan.children().any(|child| self.pairs[child].is_active)
    }

    fn steps(
        &self,
        alternative: &Alternative<'g>,
        counterpart: Option<&Alternative<'g>>,
        envelope: Option<&Envelope<'g>>,
    ) -> Vec<Step<'g>> {
        let mut rules = self.matcher.alternative_rules(alternative);
        // A rename applies only where both spellings are declared, so not to an error arm.
        rules.retain(|entry| {
            entry.rename(self.way).is_none_or(|(from, to)| {
                alternative.members().contains_key(from)
                    && counterpart.is_some_and(|alternative| alternative.members().contains_key(to))
            })
        });
        if envelope.is_some_and(|envelope| !envelope.is_request) {
            rules.extend(self.hop.rules(self.way).filter(|entry| entry.at.is_empty()));
        }
        let rules = rules.into_iter().map(|entry| Step::Rule {
            rule: entry.rule,
            rename: entry.rename(self.way),
            schema: entry
                .schema
                .as_ref()
                .and_then(|path| self.hop.older.documents.get(path).copied()),
            is_error_arm: alternative
                .required()
                .into_iter()
                .filter(|name| *name != "status")
                .eq(["errors"]),
        });
        let meanings = self.meanings.at(alternative.schemas()).into_iter();
        let meanings = meanings.flat_map(|meaning| {
            // A closed object has no room to keep a member in.
            let applies = move |path: &&str| {
                meaning.effect != Effect::Keep
                    || counterpart.is_some_and(|alternative| alternative.allows(path))
            };
            let paths = meaning.paths().filter(applies);
            paths.map(move |path| Step::Meaning(meaning, path))
        });
        // A meaning is about the message as it was sent, so it looks before a rule moves anything.
        meanings.chain(rules).collect()
    }

    fn if_refused(&self, source: &Place, target: &Place) -> IfRefused {
        let graph = self.graph;
        let rules = self
            .matcher
            .rules
            .at(graph.possibilities(&source.schemas()));
        if let Some(policy) = rules.iter().find_map(|entry| refusal_policy(entry.rule)) {
            return policy;
        }
        if self.way == Way::Up {
            return IfRefused::Leave;
        }
        let scalars = graph.types(&source.firm).and(Types::SCALAR);
        let loses_values = scalars != Types::NONE
            && graph.values(&target.firm).is_some_and(|kept| {
                graph
                    .values(&source.firm)
                    .is_none_or(|offered| offered.iter().any(|value| !kept.contains(value)))
            });
        if loses_values {
            IfRefused::DropValue
        } else if scalars.without(graph.types(&target.firm)) != Types::NONE {
            IfRefused::DropNull
        } else {
            IfRefused::Leave
        }
    }
}

fn refusal_policy(rule: Rule) -> Option<IfRefused> {
    match rule {
        Rule::DropIfRefused => Some(IfRefused::DropValue),
        Rule::OmitIfRefused => Some(IfRefused::Omit),
        Rule::FailIfRefused => Some(IfRefused::Fail),
        _ => None,
    }
}

fn is_coarsened(alternative: Types, source: Types, target: Types) -> bool {
    alternative == Types::OBJECT
        && source.meets(Types::BOOLEAN)
        && target.without(Types::NULL) == Types::BOOLEAN
}
