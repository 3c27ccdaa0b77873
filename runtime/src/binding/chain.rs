//! The hops of one conversion, and which of their changes a message can meet from end to end.

use std::collections::HashSet;

use super::BindingChange;
use super::shape::Shape;
use super::verdicts::{NEW_MEMBER, REQUIRES_IT};
use crate::error::Error;
use crate::release::{Leg, Release};
use crate::subject::Topic;
use crate::tables::{NodeId, Root};

pub(super) struct Chain {
    pub hops: Vec<Crossing>,
    /// Each release on the way, with the message's schema there.
    stops: Vec<(Release, NodeId)>,
}

/// One message on one hop.
pub(super) struct Crossing {
    pub leg: Leg,
    pub root: &'static Root,
    /// Of the downgrade, whose table describes the changes.
    pub down: &'static Root,
}

/// What the walks of all the hops find.
#[derive(Default)]
pub(super) struct Found {
    pub changes: Vec<BindingChange>,
    /// The pointers to members that a rule renames, under both names.
    pub renamed: HashSet<String>,
}

impl Chain {
    pub fn new(
        mut topic: Topic,
        source: Release,
        legs: impl Iterator<Item = Leg>,
    ) -> Result<Self, Error> {
        let (mut hops, mut stops) = (Vec::new(), vec![(source, topic.node(source)?)]);
        for leg in legs {
            let (root, next) = topic.across(leg)?;
            let down = if leg.is_upgrade() {
                next.across(leg.reversed())?.0
            } else {
                root
            };
            hops.push(Crossing { leg, root, down });
            stops.push((leg.target, next.node(leg.target)?));
            topic = next;
        }
        Ok(Self { hops, stops })
    }

    /// The release that has to accept the result. No other on the way does.
    pub fn destination(&self) -> Release {
        self.stops[self.hops.len()].0
    }

    /// What the first and the last release allow at a pointer.
    pub fn ends(&self, pointer: &str) -> [Shape; 2] {
        [0, self.hops.len()].map(|stop| self.shape(stop, pointer))
    }

    /// Leaves out repeats, changes to what the first release cannot say, and changes inside what a
    /// later hop drops at no cost.
    pub fn standing(&self, found: Found) -> Vec<BindingChange> {
        let Found {
            mut changes,
            renamed,
        } = found;
        let listed = changes
            .iter()
            .map(|it| (it.source_version, it.pointer.clone()));
        let listed: HashSet<_> = listed.collect();
        // The outermost member around a change that one release has and another lacks.
        let lost = |pointer: &str, from: usize, to: usize| {
            let ends = pointer.match_indices('/').map(|(end, _)| end);
            let mut enclosing = ends.chain([pointer.len()]).map(|end| &pointer[..end]);
            let lost =
                enclosing.find(|it| self.shape(from, it).exists() && !self.shape(to, it).exists());
            // A rule may put the only item of a list in its place.
            lost.filter(|it| !renamed.contains(*it) && !it.ends_with("/*"))
                .map(str::to_owned)
        };
        let mut seen = HashSet::new();
        changes.retain(|change| {
            let hops = self.hops.iter();
            let hop = hops
                .take_while(|it| it.leg.source.name() != change.source_version)
                .count();
            // A member that one hop drops is not there for the next, though a namesake may be.
            let pointer = match change.pointer.rsplit_once('/') {
                Some((holder, _)) if change.rule == NEW_MEMBER => holder,
                _ => &change.pointer,
            };
            let is_dropped = |later: usize| {
                let leg = self.hops[later].leg;
                !leg.is_upgrade()
                    && lost(pointer, later, later + 1)
                        .is_some_and(|outer| !listed.contains(&(leg.source.name(), outer)))
            };
            // What the first release lacks can still be missed in the last.
            let is_missed =
                |it: &String| *it == change.pointer && change.reason.ends_with(REQUIRES_IT);
            let is_unsayable =
                || hop > 0 && lost(&change.pointer, hop, 0).is_some_and(|it| !is_missed(&it));
            let words = (change.rule.clone(), change.reason.clone());
            !is_unsayable()
                && !(hop + 1..self.hops.len()).any(is_dropped)
                && seen.insert((change.pointer.clone(), change.schema, words))
        });
        changes
    }

    fn shape(&self, stop: usize, pointer: &str) -> Shape {
        let (release, node) = self.stops[stop];
        let steps = pointer.split('/').skip(1);
        steps.fold(Shape::of(release.tables, node), |shape, step| {
            shape.child(&step.replace("~1", "/").replace("~0", "~"))
        })
    }
}
