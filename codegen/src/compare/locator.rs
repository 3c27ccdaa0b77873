//! Gives a difference the address of the schema that changed, and not of each place that uses it.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::outline::Outline;
use super::{Finding, Impact, text};
use crate::base::segment;
use crate::graph::SchemaId;
use crate::shape::{Alternative, Place};

/// The schemas of one place, or of two of its alternatives.
pub(super) struct Locator<'a, 'g> {
    outline: &'a Outline<'g>,
    /// The newer and the older schemas that the rest hang from.
    roots: [Vec<SchemaId>; 2],
    /// All the newer and the older schemas, outermost first.
    sides: [Vec<SchemaId>; 2],
    /// The addresses that both releases use here.
    shared: OnceCell<Vec<Cow<'g, str>>>,
}

impl<'a, 'g> Locator<'a, 'g> {
    pub fn new(outline: &'a Outline<'g>, newer: &Place, older: &Place) -> Self {
        let roots = [newer, older].map(Place::schemas);
        Self {
            outline,
            sides: roots
                .each_ref()
                .map(|roots| outline.graph.possibilities(roots)),
            roots,
            shared: OnceCell::new(),
        }
    }

    /// Leaves out the arms that two alternatives do not take.
    pub fn of_alternatives(&self, newer: &Alternative<'g>, older: &Alternative<'g>) -> Self {
        Self {
            outline: self.outline,
            roots: self.roots.clone(),
            sides: [newer, older].map(|alternative| alternative.schemas().collect()),
            shared: OnceCell::new(),
        }
    }

    /// The address of a finding, its detail, and the union arms that it is confined to.
    pub fn locate(&self, finding: Finding) -> Option<(String, String, Option<String>)> {
        let site = self.site(finding.cause)?;
        let mut address = self.outline.address(site).into_owned();
        address.extend(finding.member.as_deref().map(segment));
        let mut detail = finding.detail;
        // The older release does not use this type here. Neither need have changed, so name both.
        if !self.is_shared(site)
            && self.sides[0].contains(&site)
            && finding.kind.impact() != Impact::Additive
        {
            let replaced = self.outline.address(*self.roots[1].first()?);
            text::append(&mut detail, &format!("(was {replaced})"));
        }
        Some((address, detail, self.outline.enclosing_arms(site)))
    }

    /// The innermost type of both releases, by its first schema in each, that passes a test.
    pub fn innermost(&self, test: impl Fn(SchemaId, SchemaId) -> bool) -> Option<SchemaId> {
        self.shared().iter().rev().find_map(|address| {
            let [newer, older] = self.sides.each_ref().map(|side| {
                let mut ids = side.iter().copied();
                ids.find(|id| self.outline.address(*id) == *address)
            });
            test(newer?, older?).then_some(newer?)
        })
    }

    /// A cause in a type that only one release uses here belongs to the schema that brings it in.
    pub fn site(&self, cause: Option<SchemaId>) -> Option<SchemaId> {
        let is_shared = |id: &SchemaId| self.is_shared(*id);
        let [new_roots, old_roots] = &self.roots;
        if let Some(cause) = cause {
            if is_shared(&cause) {
                return Some(cause);
            }
            let leads_to_cause =
                |id: &SchemaId| self.outline.graph.possibilities(&[*id]).contains(&cause);
            let side = &self.sides[usize::from(!self.sides[0].contains(&cause))];
            let shared = side.iter().rev().copied().filter(is_shared);
            if let Some(site) = shared.chain(new_roots.iter().copied()).find(leads_to_cause) {
                return Some(site);
            }
        }
        let mut roots = new_roots.iter().chain(old_roots).copied();
        roots
            .find(|id| !is_shared(id))
            .or(new_roots.first().copied())
    }

    fn is_shared(&self, id: SchemaId) -> bool {
        self.shared().contains(&self.outline.address(id))
    }

    fn shared(&self) -> &[Cow<'g, str>] {
        self.shared.get_or_init(|| {
            let [newer, older] = self.sides.each_ref().map(|side| self.entrances(side));
            let shared = newer
                .into_iter()
                .filter(|entrance| older.contains(entrance));
            shared.map(|(address, _)| address).collect()
        })
    }

    /// Each address, and whether a `$ref` enters it at one arm, which is not the same type.
    fn entrances(&self, side: &[SchemaId]) -> Vec<(Cow<'g, str>, bool)> {
        let mut entrances: Vec<(Cow<str>, bool)> = Vec::new();
        for id in side {
            let address = self.outline.address(*id);
            if entrances.iter().all(|(known, _)| *known != address) {
                entrances.push((address, self.outline.union_of(*id).is_some()));
            }
        }
        entrances
    }
}
