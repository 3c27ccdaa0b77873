//! The one describer of a change between two releases. It has two readers.
//!
//! A review must ask of each older alternative whether a newer one still accepts it, and hears of
//! each difference once: that is [`Comparer::comparison`]. `Release::diff` follows a conversion,
//! from each newer alternative to its counterpart, at every place that uses it: that is
//! [`Comparer::changes`]. Both word the same findings.

mod changes;
mod constraints;
mod contents;
mod locator;
mod members;
mod model;
mod outline;
mod rewordings;
mod scalars;
mod text;
mod unions;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use self::locator::Locator;
use self::model::Kind;
pub(crate) use self::model::{Comparison, Difference, Impact};
use self::outline::Outline;
pub(crate) use self::rewordings::Rewording;
use crate::graph::SchemaId;
use crate::matching::Matcher;
use crate::shape::Place;

/// Compares the two releases of one hop.
pub(crate) struct Comparer<'a, 'g> {
    matcher: &'a Matcher<'g>,
    outline: Outline<'g>,
    clauses: text::Cache<[constraints::Clause]>,
    texts: text::Cache<str>,
    digests: text::Cache<str>,
}

impl<'a, 'g> Comparer<'a, 'g> {
    /// The source of `matcher` is the newer release.
    pub fn new(matcher: &'a Matcher<'g>) -> Self {
        Self {
            matcher,
            outline: Outline::new(matcher),
            clauses: Default::default(),
            texts: Default::default(),
            digests: Default::default(),
        }
    }

    /// Every difference, once, at the address of the schema that changed.
    pub fn comparison(&self) -> Comparison {
        let mut walk = Walk::default();
        let messages = self.contents(&mut walk);

        let mut below = Vec::new();
        while let Some(places) = walk.places.get(below.len()).cloned() {
            let (newer, older) = &places;
            let matching = self.matcher.matching(newer, older);
            let locator = Locator::new(&self.outline, newer, older);
            let mut found = self.scalars(&locator, newer, older);
            found.extend(self.containers(&locator, &matching));
            for finding in found.findings.into_iter().collect::<BTreeSet<_>>() {
                let kind = finding.kind;
                if let Some((address, detail, arms)) = locator.locate(finding) {
                    let evidence = walk.record(address, kind, detail);
                    evidence.arms.insert(arms);
                    evidence.places.insert(below.len());
                }
            }
            let children = found.below.into_iter();
            let children =
                children.filter_map(|(newer, older)| self.visit(&mut walk, newer, older));
            below.push(children.collect());
        }
        Comparison {
            differences: walk.differences(),
            rewordings: self.rewordings(),
            below,
            messages,
        }
    }

    /// Queues a place, unless it is the same all the way down, and returns its number.
    fn visit(&self, walk: &mut Walk, mut newer: Place, mut older: Place) -> Option<usize> {
        if self.matcher.are_same(&newer, &older) {
            return None;
        }
        // However many places refer to a type, it is compared once.
        while let Some(targets) = self.outline.shared_referent(&newer, &older) {
            (newer, older) = (Place::of(targets.0), Place::of(targets.1));
        }
        let number = walk
            .numbers
            .entry((newer, older))
            .or_insert_with_key(|places| {
                walk.places.push(places.clone());
                walk.places.len() - 1
            });
        Some(*number)
    }
}

#[derive(Default)]
struct Walk {
    /// The newer and the older side of each place, in the order of comparison.
    places: Vec<(Place, Place)>,
    numbers: HashMap<(Place, Place), usize>,
    recorded: BTreeMap<(String, Kind, String), Evidence>,
}

#[derive(Default)]
struct Evidence {
    /// The union arms that show a difference, since they all share one address.
    arms: BTreeSet<Option<String>>,
    places: BTreeSet<usize>,
    tool: Option<String>,
}

impl Walk {
    fn record(&mut self, address: String, kind: Kind, detail: String) -> &mut Evidence {
        self.recorded.entry((address, kind, detail)).or_default()
    }

    fn differences(self) -> Vec<Difference> {
        let recorded = self.recorded.into_iter();
        let differences = recorded.map(|((address, kind, mut detail), evidence)| {
            if evidence.arms.iter().any(Option::is_some) {
                let arms = evidence.arms.iter();
                let arms: Vec<_> = arms
                    .map(|arm| arm.as_deref().unwrap_or("all arms"))
                    .collect();
                text::append(&mut detail, &format!("(in {})", arms.join("; ")));
            }
            Difference {
                address,
                kind,
                impact: kind.impact(),
                detail,
                tool: evidence.tool,
                places: evidence.places,
            }
        });
        differences.collect()
    }
}

/// What the comparison of one place, or of two of its alternatives, has found.
#[derive(Default)]
struct Found {
    findings: Vec<Finding>,
    /// The keywords of the constraints that differ, here or in a type that they refer to.
    keywords: BTreeSet<&'static str>,
    /// The newer and the older side of what the place holds.
    below: Vec<(Place, Place)>,
}

/// A difference that has no address yet.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Finding {
    kind: Kind,
    /// The schema, of either release, that says what the other release does not.
    cause: Option<SchemaId>,
    member: Option<String>,
    detail: String,
}

impl Found {
    fn add(&mut self, kind: Kind, cause: Option<SchemaId>, detail: impl Into<String>) {
        self.findings.push(Finding {
            kind,
            cause,
            member: None,
            detail: detail.into(),
        });
    }

    fn extend(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.keywords.extend(other.keywords);
        self.below.extend(other.below);
    }

    fn breaking(&self) -> usize {
        let impacts = self.findings.iter().map(|finding| finding.kind.impact());
        impacts.filter(|impact| *impact == Impact::Breaking).count()
    }
}
