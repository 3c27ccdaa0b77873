//! Shares a large release's types among several crates, because the compiler holds all of a crate
//! in memory at once.

use std::collections::{BTreeSet, HashMap};

use crate::models::TypeSource;

/// A crate of this many types takes about 1.5 GB to check.
pub(super) const MAX_TYPES: usize = 2400;

/// Parts of about equal size, and at least one. No type names one in a later part, so the last part
/// is larger than `max_types` if the types are too entangled for a cut.
pub(super) fn split(types: &[TypeSource], max_types: usize) -> Vec<Vec<&TypeSource>> {
    let indexes: HashMap<_, usize> = (types.iter().map(|source| &source.name).zip(0..)).collect();
    let mut needs: Vec<Vec<usize>> = (types.iter())
        .map(|source| source.mentions.iter().filter_map(|name| indexes.get(name)))
        .map(|needed| needed.copied().collect())
        .collect();
    for (outer, source) in types.iter().enumerate() {
        let inner = source.inner_unions.iter();
        (inner.filter_map(|name| indexes.get(name))).for_each(|inner| needs[*inner].push(outer));
    }

    let count = types.len().div_ceil(max_types).max(1);
    let mut left: BTreeSet<_> = (0..types.len()).collect();
    let mut parts = Vec::new();
    for _ in 1..count {
        let mut part = BTreeSet::new();
        for root in 0..types.len() {
            let room = types.len() / count - part.len();
            let taken = with_needs(root, &needs, &left, room).unwrap_or_default();
            taken.iter().for_each(|index| _ = left.remove(index));
            part.extend(taken);
        }
        parts.extend((!part.is_empty()).then_some(part));
    }
    parts.push(left);
    let sources = |part: BTreeSet<usize>| part.into_iter().map(|index| &types[index]).collect();
    parts.into_iter().map(sources).collect()
}

/// A type and all that it needs, among those that are `left`, unless that is more than `room`.
fn with_needs(
    root: usize,
    needs: &[Vec<usize>],
    left: &BTreeSet<usize>,
    room: usize,
) -> Option<BTreeSet<usize>> {
    let (mut taken, mut pending) = (BTreeSet::new(), vec![root]);
    while let Some(index) = pending.pop() {
        if left.contains(&index) && taken.insert(index) {
            (taken.len() <= room).then_some(())?;
            pending.extend(&needs[index]);
        }
    }
    Some(taken)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a type's one-letter name, and then the letters that it mentions. A capital
    /// is an inner union.
    fn split_of(words: &str, max_types: usize) -> Vec<String> {
        let types = words.split_whitespace().map(|word| TypeSource {
            name: word[..1].to_owned(),
            file: String::new(),
            text: String::new(),
            mentions: word.to_lowercase().chars().map(String::from).collect(),
            inner_unions: (word.matches(char::is_uppercase).map(str::to_lowercase)).collect(),
        });
        let types = Vec::from_iter(types);
        let names = |part: Vec<&TypeSource>| part.iter().map(|source| &*source.name).collect();
        split(&types, max_types).into_iter().map(names).collect()
    }

    #[test]
    fn a_release_within_the_limit_stays_whole() {
        assert_eq!(split_of("ab b c", 3), ["abc"]);
        assert_eq!(split_of("", 3), [""]);
    }

    #[test]
    fn a_type_never_comes_before_one_that_it_names() {
        assert_eq!(split_of("ab bc cd de ef fx", 2), ["ef", "cd", "ab"]);
    }

    #[test]
    fn types_that_name_each_other_stay_together() {
        assert_eq!(split_of("ad b c da", 2), ["ad", "bc"]);
        assert_eq!(split_of("ab bc cd da", 2), ["abcd"]);
    }

    #[test]
    fn an_inner_union_stays_with_the_one_that_matches_on_it() {
        assert_eq!(split_of("a b c da", 2), ["ab", "cd"]);
        assert_eq!(split_of("a b c dA", 2), ["ad", "bc"]);
    }
}
