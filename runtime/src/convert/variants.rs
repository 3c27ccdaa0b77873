//! P7: which form of the source a value takes.

use crate::json::{Document, Kind, ValueId};
use crate::tables::{Counterpart, Pair, Variant};

/// A valid arm if there is one. Among several, or with none, the one that declares the most of the
/// value's members. An arm whose constants contradict the value is never taken.
pub(super) fn choose(document: &Document, value: ValueId, pair: &Pair) -> Option<&'static Variant> {
    let tables = document.tables;
    let kind = document.kind(value);
    let mut possible = pair.variants.of(tables.variants).iter().filter(|variant| {
        kind.is_in(variant.types)
            && variant
                .constants
                .of(tables.keyed_nodes)
                .iter()
                .all(|&(name, node)| {
                    document
                        .named_member(value, name)
                        .is_none_or(|member| document.is_valid(member, node))
                })
    });
    let first = possible.next()?;
    let Some(second) = possible.next() else {
        return Some(first);
    };
    let merit = |variant: &&Variant| {
        let declared = variant.declared.of(tables.numbers);
        let members = document.children(value).filter(|_| kind == Kind::Object);
        (
            document.is_valid(value, variant.arms),
            members
                .filter(|member| declared.binary_search(&document.key_name(*member)).is_ok())
                .count(),
            variant.counterpart != Counterpart::Missing,
        )
    };
    // A tie goes to the earlier arm.
    [first, second]
        .into_iter()
        .chain(possible)
        .min_by_key(|variant| std::cmp::Reverse(merit(variant)))
}
