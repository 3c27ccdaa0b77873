//! Pairs the forms of a place in one release with their counterparts across a hop.

mod arms;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

pub(crate) use self::arms::Profile;
use crate::changes::{Anchors, Hop, RuleEntry, Way};
use crate::graph::{Graph, Identities, Release};
use crate::shape::{Form, Place};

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

/// The forms of one place in both releases.
pub(crate) struct Matching<'g> {
    pub sources: Vec<Form<'g>>,
    pub targets: Vec<Form<'g>>,
    pub source_profiles: Vec<Profile<'g>>,
    pub target_profiles: Vec<Profile<'g>>,
    /// The [counterparts](arms::counterparts) of each source.
    pub matches: Vec<Vec<usize>>,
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
        let (sources, targets) = (source.forms(graph), target.forms(graph));
        let source_profiles: Vec<_> = sources.iter().map(|form| self.profile(form)).collect();
        let target_profiles: Vec<_> = targets
            .iter()
            .map(|form| Profile::new(graph, form, &[], false))
            .collect();
        let matches = (0..sources.len())
            .map(|index| arms::counterparts(index, &source_profiles, &target_profiles))
            .collect();
        Matching {
            sources,
            targets,
            source_profiles,
            target_profiles,
            matches,
        }
    }

    fn profile(&self, form: &Form<'g>) -> Profile<'g> {
        let rules = self.form_rules(form);
        let renames: Vec<_> = rules
            .iter()
            .filter_map(|entry| entry.rename(self.way))
            .collect();
        Profile::new(self.graph, form, &renames, !rules.is_empty())
    }

    /// The rules that run code on a value of this form.
    pub fn form_rules(&self, form: &Form<'g>) -> Vec<&'g RuleEntry> {
        let mut rules = self.rules.at(form.schemas());
        rules.retain(|entry| {
            entry.rule.runs_code()
                && entry
                    .requires
                    .as_deref()
                    .is_none_or(|name| form.required().contains(name))
        });
        rules
    }
}
