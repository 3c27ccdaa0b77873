//! Pairs the arms of a union in one release with their counterparts in the next.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::graph::{Graph, Types};
use crate::shape::Alternative;

/// What identifies an alternative, with renamed members under their names in the target.
pub(crate) struct Profile<'g> {
    types: Types,
    required: BTreeSet<&'g str>,
    /// The members that list their values.
    listed: BTreeMap<&'g str, Vec<&'g Value>>,
    traits: BTreeSet<Trait<'g>>,
    /// A rule may respell the alternative's constants, so they rule nothing out on their own.
    has_rules: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trait<'g> {
    Declares(&'g str),
    Requires(&'g str),
    Constant(&'g str, String),
    File(&'g str),
}

impl Trait<'_> {
    fn weight(&self) -> usize {
        match self {
            Self::Declares(_) => 1,
            Self::Requires(_) => 4,
            Self::Constant(..) | Self::File(_) => 8,
        }
    }
}

impl<'g> Profile<'g> {
    pub fn new(
        graph: &'g Graph,
        alternative: &Alternative<'g>,
        renames: &[(&'g str, &'g str)],
        has_rules: bool,
    ) -> Self {
        let members = alternative.members().iter();
        let mut members: BTreeMap<_, _> = members.map(|(name, place)| (*name, place)).collect();
        let mut required = alternative.required();
        for (from, to) in renames {
            if let Some(place) = members.remove(from) {
                members.insert(to, place);
                required.remove(to);
                if required.remove(from) {
                    required.insert(to);
                }
            }
        }
        let listed: BTreeMap<_, _> = members
            .iter()
            .filter_map(|(name, place)| Some((*name, graph.values(&place.firm)?)))
            .collect();
        let referenced = alternative
            .arms
            .iter()
            .filter_map(|arm| match graph[*arm].all_of[..] {
                [target] if graph[target].address.ends_with('#') => {
                    Some(Trait::File(graph[target].file()))
                }
                _ => None,
            });
        let traits = (members.keys().copied().map(Trait::Declares))
            .chain(required.iter().copied().map(Trait::Requires))
            .chain(constants(&listed).map(|(name, value)| Trait::Constant(name, value.to_string())))
            .chain(referenced)
            .collect();
        Self {
            types: alternative.types,
            required,
            listed,
            traits,
            has_rules,
        }
    }

    /// The constants that a value must carry to take this alternative.
    pub fn tags(&self) -> impl Iterator<Item = (&'g str, &'g Value)> + '_ {
        constants(&self.listed).filter(|(name, _)| self.required.contains(name))
    }

    /// Whether a value's type or a required member's value rules out one of the two alternatives.
    pub fn excludes(&self, other: &Self) -> bool {
        !self.types.meets(other.types) || self.contradicts(other)
    }

    /// Whether no value can take both alternatives, judging by a member that one of them requires.
    fn contradicts(&self, other: &Self) -> bool {
        self.listed.iter().any(|(name, ours)| {
            (self.required.contains(name) || other.required.contains(name))
                && other
                    .listed
                    .get(name)
                    .is_some_and(|theirs| !ours.iter().any(|value| theirs.contains(value)))
        })
    }

    /// The weight of the shared traits, in thousandths of the weight of them all.
    fn similarity(&self, other: &Self) -> usize {
        let shared: usize = self
            .traits
            .intersection(&other.traits)
            .map(Trait::weight)
            .sum();
        let all: usize = self.traits.union(&other.traits).map(Trait::weight).sum();
        (1000 * shared).checked_div(all).unwrap_or(1000)
    }

    fn declares(&self, name: &'g str) -> bool {
        self.traits.contains(&Trait::Declares(name))
    }

    fn declares_anything(&self) -> bool {
        self.traits
            .iter()
            .any(|known| matches!(known, Trait::Declares(_)))
    }

    /// Whether the two share more than optional members, as far as they have more.
    fn is_akin_to(&self, other: &Self) -> bool {
        self.required.is_empty()
            || other.required.is_empty()
            || self
                .traits
                .intersection(&other.traits)
                .any(|shared| matches!(shared, Trait::Requires(_) | Trait::File(_)))
    }

    fn carries_tags_of(&self, other: &Self) -> bool {
        other.tags().all(|(name, value)| {
            self.listed
                .get(name)
                .is_some_and(|values| *values == [value])
        })
    }
}

fn constants<'a, 'g>(
    listed: &'a BTreeMap<&'g str, Vec<&'g Value>>,
) -> impl Iterator<Item = (&'g str, &'g Value)> + 'a {
    listed.iter().filter_map(|(name, values)| match values[..] {
        [value] => Some((*name, value)),
        _ => None,
    })
}

/// The targets that `sources[index]` converts into: none, one, or several that it does not tell
/// apart.
pub(super) fn counterparts<'g>(
    index: usize,
    sources: &[Profile<'g>],
    targets: &[Profile<'g>],
) -> Vec<usize> {
    let source = &sources[index];
    let rivals = || {
        sources
            .iter()
            .filter(|rival| rival.types.meets(source.types))
    };
    let same_type: Vec<usize> = (0..targets.len())
        .filter(|t| targets[*t].types.meets(source.types))
        .collect();
    let possible: Vec<usize> = same_type
        .iter()
        .copied()
        .filter(|t| !source.contradicts(&targets[*t]))
        .collect();

    let best = possible
        .iter()
        .map(|t| source.similarity(&targets[*t]))
        .max()
        .unwrap_or(0);
    // Without this test, a new arm would pass for whichever old one it resembles most.
    let is_closest = |target: &Profile| {
        rivals().all(|rival| rival.contradicts(target) || rival.similarity(target) <= best)
    };

    let is_counterpart = |target: &Profile<'g>| {
        if same_type.len() == 1 {
            // The one older alternative was split. An arm that it cannot tell apart is new.
            let is_distinctive =
                |name: &&&str| !rivals().all(|rival| rival.required.contains(*name));
            let mut marks = source.required.iter().filter(is_distinctive);
            return !target.declares_anything()
                || marks.all(|name| target.declares(name))
                || is_closest(target);
        }
        let is_named_by_tags = target.tags().next().is_some()
            && source.carries_tags_of(target)
            && targets
                .iter()
                .filter(|other| other.carries_tags_of(target))
                .count()
                == 1;
        source.similarity(target) == best
            && (is_named_by_tags || (is_closest(target) && source.is_akin_to(target)))
    };
    match (rivals().count(), same_type.len()) {
        (1, 1) => same_type,
        (_, 1) if source.has_rules => same_type,
        (1, _) => possible,
        _ => possible
            .iter()
            .copied()
            .filter(|t| is_counterpart(&targets[*t]))
            .collect(),
    }
}
