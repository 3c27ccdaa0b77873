//! `matching-arm`: which form of the source a value takes.

use crate::json::{Cursor, Document, Kind, ValueId};
use crate::tables::{AlternativePlan, Counterpart, NO_NAME, Pair};

/// A valid arm if there is one. Among several, or with none, the one that declares the most of the
/// value's members. An arm whose constants contradict the value is never taken.
#[inline(always)]
pub(super) fn choose(
    document: &Document,
    value: ValueId,
    pair: &Pair,
) -> Option<&'static AlternativePlan> {
    match pair.variants.of(document.tables.variants) {
        [only] if only.constants.is_empty() && only.tag.0 == NO_NAME => {
            document.kind(value).is_in(only.types).then_some(only)
        }
        alternatives => choose_among(document, document.cursor(value), alternatives),
    }
}

#[inline(never)]
fn choose_among(
    document: &Document,
    value: Cursor,
    alternatives: &'static [AlternativePlan],
) -> Option<&'static AlternativePlan> {
    // The alternatives of a pair mostly share their tag, so it is looked for once.
    let (mut tag, mut text) = (NO_NAME, None);
    let (mut best, mut best_merit) = (None, None);
    for alternative in alternatives {
        if alternative.tag.0 != tag {
            tag = alternative.tag.0;
            text = (document.find(value, tag)).map(|member| document.text_name(member));
        }
        if text.is_some_and(|text| text != alternative.tag.1)
            || !is_possible(document, value, alternative)
        {
            continue;
        }
        let Some(earlier) = best else {
            best = Some(alternative);
            continue;
        };
        // A tie goes to the earlier arm.
        let to_beat = *best_merit.get_or_insert_with(|| merit(document, value, earlier));
        let merit = merit(document, value, alternative);
        if merit > to_beat {
            (best, best_merit) = (Some(alternative), Some(merit));
        }
    }
    best
}

fn is_possible(document: &Document, value: Cursor, alternative: &AlternativePlan) -> bool {
    let mut constants = alternative.constants.of(document.tables.keyed_nodes).iter();
    value.kind().is_in(alternative.types)
        && constants.all(|&(name, node)| {
            (document.find(value, name)).is_none_or(|member| document.is_valid(member.id, node))
        })
}

fn merit(document: &Document, value: Cursor, alternative: &AlternativePlan) -> (bool, usize, bool) {
    let declared = document.tables.names(alternative.declared);
    let members = (document.contents(value)).filter(|_| value.kind() == Kind::Object);
    (
        document.is_valid(value.id, alternative.arms),
        (members.filter(|member| declared.get(member.key_name()).is_some())).count(),
        alternative.counterpart != Counterpart::Missing,
    )
}
