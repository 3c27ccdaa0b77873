//! P7: which form of the source a value takes.

use crate::json::{Document, Kind, ValueId};
use crate::tables::{AlternativePlan, Counterpart, NO_NAME, Pair};

/// A valid arm if there is one. Among several, or with none, the one that declares the most of the
/// value's members. An arm whose constants contradict the value is never taken.
pub(super) fn choose(
    document: &Document,
    value: ValueId,
    pair: &Pair,
) -> Option<&'static AlternativePlan> {
    let tables = document.tables;
    let kind = document.kind(value);
    // The variants of a pair mostly share their tag, so it is looked for once.
    let (mut tag, mut text) = (NO_NAME, None);
    let mut possible = pair.variants.of(tables.variants).iter().filter(|variant| {
        if variant.tag.0 != tag {
            tag = variant.tag.0;
            let member = document.find(document.cursor(value), tag);
            text = member.map(|member| document.text_name(member));
        }
        text.is_none_or(|text| text == variant.tag.1)
            && kind.is_in(variant.types)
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
    let merit = |variant: &&AlternativePlan| {
        let declared = tables.names(variant.declared);
        let members = document.children(value).filter(|_| kind == Kind::Object);
        (
            document.is_valid(value, variant.arms),
            members
                .filter(|member| declared.get(document.key_name(*member)).is_some())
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
