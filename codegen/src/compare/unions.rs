//! Gives each older object or array a successor, and judges the arms that are left over.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::locator::Locator;
use super::model::Kind;
use super::{Comparer, Finding, Found, text};
use crate::graph::SchemaId;
use crate::matching::{Matching, Profile};
use crate::shape::Alternative;

/// How many members of an object that no longer declares any are still listed one by one.
const MAX_UNDECLARED: usize = 10;

impl<'g> Comparer<'_, 'g> {
    pub(super) fn containers(&self, locator: &Locator<'_, 'g>, matching: &Matching<'g>) -> Found {
        let (new, old) = (&matching.sources, &matching.targets);
        let spellings: Vec<_> = new
            .iter()
            .map(|alternative| self.arm_texts(alternative))
            .collect();
        let (successors, outcomes): (Vec<_>, Vec<_>) = (0..old.len())
            .map(|older| self.successor(matching, &spellings, older).unzip())
            .unzip();

        let mut found = Found::default();
        for (older, outcome) in outcomes.into_iter().enumerate() {
            if let Some((newer, mut outcome)) = successors[older].zip(outcome) {
                self.overlaps(&mut outcome, matching, &successors, (newer, older));
                let locator = locator.of_alternatives(&new[newer], &old[older]);
                for finding in &mut outcome.findings {
                    finding.cause = locator.site(finding.cause);
                }
                found.extend(outcome);
            }
        }
        merge_undeclared(&mut found, new);

        let kept = old
            .iter()
            .zip(&successors)
            .filter(|(_, newer)| newer.is_some());
        let kept: BTreeSet<_> = kept
            .flat_map(|(alternative, _)| &alternative.arms)
            .collect();
        for (alternative, successor) in old.iter().zip(&successors) {
            if successor.is_none() && alternative.shares_a_type_with(new) {
                let (holder, label) = self.describe_unpaired(telling_arm(alternative, &kept), new);
                found.add(Kind::ArmRemoved, holder, label);
            }
        }
        let kept: BTreeSet<_> = successors
            .iter()
            .flatten()
            .flat_map(|newer| &new[*newer].arms)
            .collect();
        for (newer, alternative) in new.iter().enumerate() {
            if successors.contains(&Some(newer)) || !alternative.shares_a_type_with(old) {
                continue;
            }
            let arm = telling_arm(alternative, &kept);
            let (holder, label) = self.describe_unpaired(arm, old);
            let mut rivals = successors.iter().flatten();
            let is_safe = rivals.all(|rival| !self.may_clash(matching, newer, *rival));
            match arm.filter(|_| !is_safe) {
                Some(arm) => {
                    let detail = format!("oneOf gains an untagged arm: {}", self.text(arm));
                    found.add(Kind::UnionChanged, holder, detail);
                }
                None => found.add(Kind::ArmAdded, holder, label),
            }
        }
        found
    }

    /// The newer alternative that is written like an older one, or else its closest counterpart.
    fn successor(
        &self,
        matching: &Matching<'g>,
        spellings: &[Vec<Rc<str>>],
        older: usize,
    ) -> Option<(usize, Found)> {
        let (new, alternative) = (&matching.sources, &matching.targets[older]);
        let spelling = self.arm_texts(alternative);
        let mut candidates: Vec<_> = (0..new.len())
            .filter(|newer| {
                new[*newer].types.meets(alternative.types) && spellings[*newer] == spelling
            })
            .collect();
        if candidates.is_empty() {
            candidates
                .extend((0..new.len()).filter(|newer| matching.matches[*newer].contains(&older)));
        }
        let outcomes = candidates
            .iter()
            .map(|newer| (*newer, self.alternatives(&new[*newer], alternative)));
        let graph = self.matcher.graph;
        outcomes.min_by_key(|(newer, outcome)| {
            let below = outcome.below.iter();
            let retyped =
                below.filter(|(new, old)| graph.types(&new.firm) != graph.types(&old.firm));
            // The spelling breaks a tie, so that the order of the arms never does.
            (
                outcome.breaking(),
                retyped.count(),
                outcome.below.len() + outcome.findings.len(),
                &spellings[*newer],
            )
        })
    }

    /// A `oneOf` refuses a value that two arms accept, so a looser arm can narrow it.
    fn overlaps(
        &self,
        outcome: &mut Found,
        matching: &Matching<'g>,
        successors: &[Option<usize>],
        (newer, older): (usize, usize),
    ) {
        let (new, old) = (&matching.sources, &matching.targets);
        for (old_rival, new_rival) in successors.iter().enumerate() {
            let Some(new_rival) = new_rival.filter(|rival| self.may_clash(matching, newer, *rival))
            else {
                continue;
            };
            let Some(arm) = self.exclusive_fork(&new[newer], &new[new_rival]) else {
                continue;
            };
            let (holder, text) = (self.outline.parent(arm), self.text(arm));
            let Some(old_arm) = self.exclusive_fork(&old[older], &old[old_rival]) else {
                outcome.add(Kind::UnionChanged, holder, "anyOf -> oneOf");
                continue;
            };
            let own = self.matcher.graph.conjuncts(&[old_arm]);
            let is_looser = outcome.findings.iter().any(|finding| {
                matches!(finding.kind, Kind::BecameOptional | Kind::Widened)
                    && finding.cause.is_some_and(|cause| own.contains(&cause))
            });
            let was_apart = are_apart(old, &matching.target_profiles, older, old_rival);
            if is_looser
                || was_apart
                || self.rests_on_changed_values(outcome, &new[newer], &new[new_rival])
            {
                outcome.add(
                    Kind::UnionChanged,
                    holder,
                    format!("oneOf arms may overlap: {text}"),
                );
            }
        }
    }

    /// Whether only the members' values tell an alternative from its rival, and some have changed.
    fn rests_on_changed_values(
        &self,
        outcome: &Found,
        alternative: &Alternative,
        rival: &Alternative,
    ) -> bool {
        let is_known =
            |name: &str| rival.members().contains_key(name) || rival.required().contains(name);
        let mut below = outcome.below.iter();
        alternative.required().into_iter().all(is_known)
            && below.any(|(new, old)| self.spell_place("", new) != self.spell_place("", old))
    }

    /// Whether two newer alternatives are rivals in a `oneOf` that nothing surely tells apart.
    fn may_clash(&self, matching: &Matching<'g>, ours: usize, theirs: usize) -> bool {
        let alternatives = &matching.sources;
        self.exclusive_fork(&alternatives[ours], &alternatives[theirs])
            .is_some()
            && !are_apart(alternatives, &matching.source_profiles, ours, theirs)
    }

    /// The arm where `ours` first parts from `theirs`, if that is in a `oneOf`.
    pub(super) fn exclusive_fork(
        &self,
        ours: &Alternative,
        theirs: &Alternative,
    ) -> Option<SchemaId> {
        let mut arms = ours.arms.iter().zip(&theirs.arms);
        let (arm, _) = arms.find(|(ours, theirs)| ours != theirs)?;
        self.outline.union_of(*arm)?.is_exclusive.then_some(*arm)
    }

    fn arm_texts(&self, alternative: &Alternative) -> Vec<Rc<str>> {
        let mut texts: Vec<_> = alternative.arms.iter().map(|arm| self.text(*arm)).collect();
        texts.sort();
        texts
    }

    /// The schema that holds an arm's union, and the arm's name. A union is not to blame for an
    /// arm that only the schemas around it bring in or rule out.
    fn describe_unpaired(
        &self,
        arm: Option<SchemaId>,
        others: &[Alternative],
    ) -> (Option<SchemaId>, String) {
        let Some(arm) = arm else {
            return (None, "the only form".to_owned());
        };
        let (holder, label) = (self.outline.parent(arm), self.outline.arm_label(arm));
        let has_changed = |holder: &SchemaId| {
            let address = self.outline.address(*holder);
            let schemas = others.iter().flat_map(Alternative::firm_ids);
            let twins = schemas.filter(|id| self.outline.address(**id) == address);
            let unions = twins.flat_map(|id| &self.matcher.graph[*id].unions);
            let arms: BTreeSet<_> = unions.flat_map(|union| &union.arms).collect();
            !arms.is_empty()
                && arms
                    .iter()
                    .all(|arm| self.outline.arm_label(**arm) != label)
        };
        (holder.filter(has_changed), label)
    }
}

/// Whether a type, a tag, or a member that one requires and the other forbids parts the two.
fn are_apart<'g>(
    alternatives: &[Alternative<'g>],
    profiles: &[Profile<'g>],
    ours: usize,
    theirs: usize,
) -> bool {
    let forbids = |alternative: usize, other: usize| {
        !alternatives[alternative]
            .forbidden()
            .is_disjoint(&alternatives[other].required())
    };
    profiles[ours].excludes(&profiles[theirs]) || forbids(ours, theirs) || forbids(theirs, ours)
}

/// A large object that now declares nothing is one decision to review, not one for each member.
fn merge_undeclared(found: &mut Found, newer: &[Alternative]) {
    let is_removal = |finding: &Finding| finding.kind == Kind::MemberRemoved;
    let removals = found.findings.iter().filter(|finding| is_removal(finding));
    let names: BTreeSet<_> = removals
        .filter_map(|finding| finding.member.as_deref())
        .map(text::word)
        .collect();
    let mut schemas = newer.iter().flat_map(Alternative::firm);
    if names.len() > MAX_UNDECLARED && schemas.all(|schema| schema.properties.is_empty()) {
        found.findings.retain(|finding| !is_removal(finding));
        found.add(
            Kind::MemberRemoved,
            None,
            format!("{} members: {}", names.len(), text::list(names)),
        );
    }
}

/// Unions multiply, so one arm can account for many alternatives.
fn telling_arm(alternative: &Alternative, kept: &BTreeSet<&SchemaId>) -> Option<SchemaId> {
    let novel = alternative.arms.iter().find(|arm| !kept.contains(arm));
    novel.or(alternative.arms.last()).copied()
}
