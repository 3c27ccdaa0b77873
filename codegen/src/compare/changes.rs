//! Words the findings at one place as `Release::diff` reports them.

use std::collections::BTreeSet;

use super::locator::Locator;
use super::model::Kind;
use super::scalars::ALL_BUT;
use super::{Comparer, Found};
use crate::changes::{Change, ChangeKind};
use crate::matching::{Matching, Profile};
use crate::shape::{Alternative, Place};

/// `Release::diff` lists these only for objects and arrays.
const CONDITIONS: [&str; 2] = ["if", "not"];

impl<'g> Comparer<'_, 'g> {
    /// What changes at the place itself. Its members and items are places of their own.
    pub fn changes(&self, newer: &Place, older: &Place) -> Vec<Change> {
        let mut changes = self.scalar_changes(newer, older);
        let matching = self.matcher.matching(newer, older);
        let (new, old) = (&matching.sources, &matching.targets);
        for (index, alternative) in new.iter().enumerate() {
            if let Some(counterpart) = matching.counterpart(index) {
                changes.extend(self.member_changes(&matching, index, counterpart));
                changes.extend(constraint_change(
                    &self.container_keywords(alternative, counterpart),
                ));
            } else if alternative.shares_a_type_with(old) {
                let label = arm_label(alternative, &matching.source_profiles[index]);
                changes.push(Change::new(ChangeKind::ArmAdded, label));
            }
        }
        for (index, alternative) in old.iter().enumerate() {
            let is_kept = matching.matches.iter().flatten().any(|kept| *kept == index);
            if !is_kept && alternative.shares_a_type_with(new) {
                let label = arm_label(alternative, &matching.target_profiles[index]);
                changes.push(Change::new(ChangeKind::ArmRemoved, label));
            }
        }
        changes
    }

    fn scalar_changes(&self, newer: &Place, older: &Place) -> Vec<Change> {
        let locator = Locator::new(&self.outline, newer, older);
        let Found {
            findings,
            mut keywords,
            ..
        } = self.scalars(&locator, newer, older);
        keywords.retain(|keyword| !CONDITIONS.contains(keyword));
        let changes = findings.into_iter().filter_map(|finding| {
            let detail = match finding.detail.starts_with(ALL_BUT) {
                true => "any other value".to_owned(),
                false => finding.detail,
            };
            let mut change = Change::new(change_kind(finding.kind)?, detail);
            if change.kind == ChangeKind::ValuesAdded {
                change.added = self.matcher.graph.possibilities(&newer.schemas());
            }
            Some(change)
        });
        changes.chain(constraint_change(&keywords)).collect()
    }

    /// A renamed member shows as removed and added, beside the rule that the runtime lists.
    fn member_changes(
        &self,
        matching: &Matching<'g>,
        index: usize,
        older: &Alternative<'g>,
    ) -> Vec<Change> {
        let Matching {
            sources, matches, ..
        } = matching;
        let siblings = (0..sources.len())
            .filter(|other| *other != index && matches[*other] == matches[index])
            .map(|other| &sources[other]);
        let newer = &sources[index];
        let differences = self.member_differences(newer, &Vec::from_iter(siblings), older, &[]);
        let changes = differences.into_iter().filter_map(|(kind, name, detail)| {
            let mut change = Change::new(change_kind(kind)?, detail);
            change.member = Some(name.to_owned());
            if kind == Kind::MemberAdded {
                change.added = newer.members()[name].schemas();
            }
            Some(change)
        });
        changes.collect()
    }

    fn container_keywords(
        &self,
        newer: &Alternative<'g>,
        older: &Alternative<'g>,
    ) -> BTreeSet<&'static str> {
        let types = newer.types.and(older.types);
        let mut keywords = self.constraints(newer, older, types).keywords;
        // A member that became `false` shows as removed.
        keywords.remove("false");
        if newer.is_closed() != older.is_closed() {
            keywords.insert("additionalProperties");
        }
        // A review compares keys as a place of their own, but no pointer leads to a key.
        let identities = self.matcher.identities;
        if !identities.are_same(&newer.key_schemas(), &older.key_schemas()) {
            keywords.insert("propertyNames");
        }
        keywords
    }
}

/// None for a constraint, since those of one alternative make one change together.
fn change_kind(kind: Kind) -> Option<ChangeKind> {
    Some(match kind {
        Kind::MemberAdded => ChangeKind::MemberAdded,
        Kind::MemberRemoved => ChangeKind::MemberRemoved,
        Kind::BecameRequired => ChangeKind::BecameRequired,
        Kind::BecameOptional => ChangeKind::BecameOptional,
        Kind::ValuesAdded => ChangeKind::ValuesAdded,
        Kind::ValuesRemoved => ChangeKind::ValuesRemoved,
        Kind::TypeChanged | Kind::TypeWidened => ChangeKind::TypeChanged,
        _ => return None,
    })
}

fn constraint_change(keywords: &BTreeSet<&str>) -> Option<Change> {
    let detail = Vec::from_iter(keywords.iter().copied()).join(", ");
    (!detail.is_empty()).then(|| Change::new(ChangeKind::ConstraintsChanged, detail))
}

/// Names an arm by what a payload shows of it, where a review names the schema.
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
