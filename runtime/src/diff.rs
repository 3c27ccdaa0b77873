//! Reads the field-diff tables as a list of changes.

use std::collections::HashSet;

use crate::convert::Stakes;
use crate::error::Error;
use crate::json::push_key;
use crate::release::{Leg, Release};
use crate::report::LossClass;
use crate::rules::Rule;
use crate::subject::Subject;
use crate::tables::{ChangeRow, NO_NAME, PairId};

/// One difference between two adjacent releases.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Change {
    /// A JSON Pointer into the message, with `*` for any item or map key.
    pub pointer: String,
    /// The release that the hop starts from.
    pub source_version: &'static str,
    /// The release that the hop leads to.
    pub target_version: &'static str,
    /// What changes, going from the source to the target.
    pub kind: ChangeKind,
    /// The types, values, keywords, arm or rule concerned, in words for people. It may be empty.
    pub detail: String,
    /// What losing it costs, for a member or value that only the newer release has in a mutating
    /// request or a check. In a read, only a binding one has a class.
    pub class: Option<LossClass>,
}

serialize_fields!(Change {
    pointer, source_version, target_version, kind, detail, class unless Option::is_none
});

wire_enum! {
    /// What kind of difference a [`Change`] is.
    pub enum ChangeKind {
        /// Only the target declares the member.
        MemberAdded = "member_added",
        /// Only the source declares the member.
        MemberRemoved = "member_removed",
        /// Only the target requires the member.
        BecameRequired = "became_required",
        /// Only the source requires the member.
        BecameOptional = "became_optional",
        /// Only the target allows these values.
        ValuesAdded = "values_added",
        /// Only the source allows these values.
        ValuesRemoved = "values_removed",
        /// Only the target has this arm of a union.
        ArmAdded = "arm_added",
        /// Only the source has this arm of a union.
        ArmRemoved = "arm_removed",
        /// The JSON types differ.
        TypeChanged = "type_changed",
        /// Bounds, patterns, conditions or other constraints differ.
        ConstraintsChanged = "constraints_changed",
        /// A conversion rule applies here.
        Rule = "rule",
    }
}

impl ChangeKind {
    pub(crate) fn reversed(self) -> Self {
        match self {
            Self::MemberAdded => Self::MemberRemoved,
            Self::MemberRemoved => Self::MemberAdded,
            Self::BecameRequired => Self::BecameOptional,
            Self::BecameOptional => Self::BecameRequired,
            Self::ValuesAdded => Self::ValuesRemoved,
            Self::ValuesRemoved => Self::ValuesAdded,
            Self::ArmAdded => Self::ArmRemoved,
            Self::ArmRemoved => Self::ArmAdded,
            Self::TypeChanged | Self::ConstraintsChanged | Self::Rule => self,
        }
    }
}

impl Release {
    /// What changes in `subject` on the way to `target`: hop by hop, and then by pointer.
    ///
    /// # Errors
    ///
    /// No hops join the releases, or one of them lacks the subject.
    pub fn diff(self, subject: Subject, target: Release) -> Result<Vec<Change>, Error> {
        let legs = self.legs_to(target)?;
        let mut topic = subject.resolve(self)?;
        let stakes = Stakes::of(topic, legs.clone());
        let mut changes = Vec::new();
        for leg in legs {
            let (root, next_topic) = topic.across(leg)?;
            let mut walk = Walk {
                leg,
                stakes,
                open: Vec::new(),
                changes: HashSet::new(),
            };
            walk.pair(root.pair, &mut String::new(), true);
            // The changes are all in the downgrade's table.
            if leg.is_upgrade() {
                walk.pair(
                    next_topic.across(leg.reversed())?.0.pair,
                    &mut String::new(),
                    false,
                );
            }
            let mut found: Vec<_> = walk.changes.into_iter().collect();
            found.sort_by_cached_key(|change| {
                (
                    change.pointer.clone(),
                    change.kind as u8,
                    change.detail.clone(),
                    change.class.map(|class| class as u8),
                )
            });
            changes.extend(found);
            topic = next_topic;
        }
        Ok(changes)
    }
}

struct Walk {
    leg: Leg,
    stakes: Stakes,
    /// The pairs above this one. A recursive schema is described once.
    open: Vec<PairId>,
    changes: HashSet<Change>,
}

impl Walk {
    fn pair(&mut self, pair: Option<PairId>, pointer: &mut String, has_own_rules: bool) {
        let tables = self.leg.source.tables;
        let Some(pair) = pair.filter(|pair| !self.open.contains(pair)) else {
            return;
        };
        self.open.push(pair);
        let row = tables.pair(pair);
        row.changes
            .of(tables.changes)
            .iter()
            .for_each(|change| self.change(change, pointer));
        for variant in row.variants.of(tables.variants) {
            // An account key changes nothing, and is policed only on request.
            for step in variant
                .steps
                .of(tables.steps)
                .iter()
                .filter(|step| has_own_rules && step.rule != Rule::AccountKey)
            {
                let (mut pointer, mut label) = (pointer.clone(), step.rule.label());
                if step.rule == Rule::Meaning {
                    let meaning = step.meaning(tables);
                    let path = meaning.path.of(tables.numbers).iter();
                    path.for_each(|name| push_key(&mut pointer, tables.text(*name)));
                    label = meaning.name;
                }
                self.record(pointer, ChangeKind::Rule, label.to_owned(), None);
            }
            for (key, child) in variant.children(tables) {
                let length = pointer.len();
                push_key(pointer, key);
                self.pair(Some(child), pointer, has_own_rules);
                pointer.truncate(length);
            }
        }
        self.open.pop();
    }

    fn change(&mut self, change: &ChangeRow, pointer: &str) {
        let tables = self.leg.source.tables;
        let mut pointer = pointer.to_owned();
        if change.member != NO_NAME {
            push_key(&mut pointer, tables.text(change.member));
        }
        let can_be_lost = matches!(
            change.kind,
            ChangeKind::MemberAdded | ChangeKind::ValuesAdded
        );
        let class = self.stakes.judge(tables, tables.cost(change.cost));
        let class = class.map(|(_, class)| class).filter(|class| {
            can_be_lost && (*class == LossClass::Binding || !matches!(self.stakes, Stakes::Read(_)))
        });
        let detail = tables.text(change.detail);
        let (kind, detail) = match detail.split_once(" -> ") {
            _ if self.leg.is_upgrade() => (change.kind, detail.to_owned()),
            Some((older, newer)) if change.kind == ChangeKind::TypeChanged => {
                (change.kind, format!("{newer} -> {older}"))
            }
            _ => (change.kind.reversed(), detail.to_owned()),
        };
        self.record(pointer, kind, detail, class);
    }

    fn record(
        &mut self,
        pointer: String,
        kind: ChangeKind,
        detail: String,
        class: Option<LossClass>,
    ) {
        let (source_version, target_version) = (self.leg.source.name(), self.leg.target.name());
        self.changes.insert(Change {
            pointer,
            source_version,
            target_version,
            kind,
            detail,
            class,
        });
    }
}
