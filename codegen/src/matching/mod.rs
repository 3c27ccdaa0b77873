//! Pairs the alternatives of a place in one release with their counterparts across a hop.

mod arms;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

pub(crate) use self::arms::Profile;
use crate::changes::{Anchors, Hop, RuleEntry, Way};
use crate::graph::{Graph, Identities, Release};
use crate::shape::{Alternative, Place};

/// One direction of a hop. Its plan and its comparison both ask it, so they see the same pairs.
pub(crate) struct Matcher<'g> {
    pub graph: &'g Graph,
    pub identities: &'g Identities,
    pub hop: &'g Hop<'g>,
    pub way: Way,
    pub source: &'g Release,
    pub target: &'g Release,
    /// The rules at each source schema.
    pub rules: Anchors<'g, RuleEntry>,
    known: RefCell<HashMap<(Place, Place), Rc<Matching<'g>>>>,
}

/// The alternatives of one place in both releases.
pub(crate) struct Matching<'g> {
    pub sources: Vec<Alternative<'g>>,
    pub targets: Vec<Alternative<'g>>,
    pub source_profiles: Vec<Profile<'g>>,
    pub target_profiles: Vec<Profile<'g>>,
    /// The [counterparts](arms::counterparts) of each source.
    pub matches: Vec<Vec<usize>>,
    /// For each source with several counterparts, all of them as one.
    merged: Vec<OnceCell<Alternative<'g>>>,
}

impl<'g> Matching<'g> {
    /// What a source converts into.
    pub fn counterpart(&self, source: usize) -> Option<&Alternative<'g>> {
        let (first, others) = self.matches[source].split_first()?;
        let first = &self.targets[*first];
        if others.is_empty() {
            return Some(first);
        }
        let others = others.iter().map(|other| &self.targets[*other]);
        Some(self.merged[source].get_or_init(|| first.merged_with(&Vec::from_iter(others))))
    }
}

impl<'g> Matcher<'g> {
    pub fn new(graph: &'g Graph, identities: &'g Identities, hop: &'g Hop<'g>, way: Way) -> Self {
        let (source, target) = hop.ends(way);
        Self {
            graph,
            identities,
            hop,
            way,
            source,
            target,
            rules: Anchors::new(source, hop.rules(way).map(|entry| (entry, &*entry.at))),
            known: RefCell::default(),
        }
    }

    /// Whether two places assert the same all the way down.
    pub fn are_same(&self, source: &Place, target: &Place) -> bool {
        self.identities.are_same(&source.firm, &target.firm)
            && self.identities.are_same(&source.loose, &target.loose)
    }

    pub fn matching(&self, source: &Place, target: &Place) -> Rc<Matching<'g>> {
        let mut known = self.known.borrow_mut();
        let matching = known.entry((source.clone(), target.clone()));
        Rc::clone(matching.or_insert_with(|| Rc::new(self.match_up(source, target))))
    }

    fn match_up(&self, source: &Place, target: &Place) -> Matching<'g> {
        let graph = self.graph;
        let (sources, targets) = (source.alternatives(graph), target.alternatives(graph));
        let source_profiles: Vec<_> = sources
            .iter()
            .map(|alternative| self.profile(alternative))
            .collect();
        let target_profiles: Vec<_> = targets
            .iter()
            .map(|alternative| Profile::new(graph, alternative, &[], false))
            .collect();
        let matches = (0..sources.len())
            .map(|index| arms::counterparts(index, &source_profiles, &target_profiles))
            .collect();
        Matching {
            merged: vec![OnceCell::new(); sources.len()],
            sources,
            targets,
            source_profiles,
            target_profiles,
            matches,
        }
    }

    fn profile(&self, alternative: &Alternative<'g>) -> Profile<'g> {
        let rules = self.alternative_rules(alternative);
        let renames: Vec<_> = rules
            .iter()
            .filter_map(|entry| entry.rename(self.way))
            .collect();
        Profile::new(self.graph, alternative, &renames, !rules.is_empty())
    }

    /// The rules that run code on a value of this alternative.
    pub fn alternative_rules(&self, alternative: &Alternative<'g>) -> Vec<&'g RuleEntry> {
        let mut rules = self.rules.at(alternative.schemas());
        rules.retain(|entry| {
            entry.rule.runs_code()
                && entry
                    .requires
                    .as_deref()
                    .is_none_or(|name| alternative.required().contains(name))
        });
        rules
    }
}
