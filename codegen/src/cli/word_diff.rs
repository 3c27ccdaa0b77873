//! Shows how a description changed, word by word.

use similar::{ChangeTag, TextDiff};

use crate::compare::Rewording;
use crate::tree::Description;

/// Below this share of common words, two texts are easier to read apart.
const MIN_LIKENESS: f32 = 0.4;

/// Both texts in one, with `[-removed-]` and `{+added+}` words. An imported tree has no texts.
pub(super) fn word_diff(rewording: &Rewording) -> Option<String> {
    let (older, newer) = (joined(&rewording.older)?, joined(&rewording.newer)?);
    let (older, newer): (Vec<_>, Vec<_>) = (
        older.split_whitespace().collect(),
        newer.split_whitespace().collect(),
    );
    let diff = TextDiff::from_slices(&older, &newer);
    let runs = if diff.ratio() < MIN_LIKENESS {
        vec![(ChangeTag::Delete, &older[..]), (ChangeTag::Insert, &newer)]
    } else {
        let operations = diff.ops().iter();
        operations
            .flat_map(|operation| operation.iter_slices(&older[..], &newer[..]))
            .collect()
    };
    let runs = runs.into_iter().filter(|(_, words)| !words.is_empty());
    let runs = runs.map(|(tag, words)| match tag {
        ChangeTag::Equal => words.join(" "),
        ChangeTag::Delete => format!("[-{}-]", words.join(" ")),
        ChangeTag::Insert => format!("{{+{}+}}", words.join(" ")),
    });
    Some(runs.collect::<Vec<_>>().join(" "))
}

/// The texts of the arms that share an address, as one.
pub(super) fn joined(descriptions: &[Description]) -> Option<String> {
    let texts = descriptions.iter().map(|known| known.text.as_deref());
    Some(texts.collect::<Option<Vec<_>>>()?.join(" | "))
}
