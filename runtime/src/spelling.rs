//! Finds the name that somebody meant.

/// A longer text is no slip of a name, and comparing all of it would cost time.
const MAX_CHARACTERS: usize = 120;

/// As much of a name as is compared.
pub(crate) fn start(name: &str) -> &str {
    let end = name.char_indices().nth(MAX_CHARACTERS);
    &name[..end.map_or(name.len(), |(end, _)| end)]
}

/// The most alike of `known`, if any is alike enough. Of equals, it is the last.
pub(crate) fn closest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = start(name);
    let scored = known.map(|known| {
        let likeness = strsim::sorensen_dice(name, known)
            + strsim::normalized_damerau_levenshtein(name, known);
        (is_slip(name, known), likeness, known)
    });
    let alike = scored.filter(|(is_slip, likeness, _)| *is_slip || *likeness > 1.0);
    let best = alike.max_by(|left, right| left.0.cmp(&right.0).then(left.1.total_cmp(&right.1)));
    Some(best?.2)
}

/// Whether one letter is missing, added, wrong, or swapped with the next, or only the case differs.
pub(crate) fn is_slip(name: &str, known: &str) -> bool {
    name.len().abs_diff(known.len()) <= 1
        && (name.eq_ignore_ascii_case(known)
            || (known.len() > 1 && strsim::osa_distance(name, known) == 1))
}

pub(crate) fn hint(meant: &str) -> String {
    format!("; did you mean `{meant}`?")
}
