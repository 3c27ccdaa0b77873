//! Picks from the field diffs what can refuse a request or change a meaning.

mod chain;
mod demands;
mod homes;
mod shape;
mod verdicts;
mod walk;

use self::chain::{Chain, Found};
use crate::convert::Stakes;
use crate::error::Error;
use crate::release::Release;
use crate::subject::Subject;

/// One way in which a conversion can be refused, or a message be misread.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BindingChange {
    /// A JSON Pointer into the message, with `*` for any item or map key.
    pub pointer: String,
    /// The path of the innermost schema file that holds the place.
    pub schema: &'static str,
    /// The end of `pointer` that lies inside that schema.
    pub pointer_in_schema: String,
    /// The release that the hop starts from.
    pub source_version: &'static str,
    /// The release that the hop leads to.
    pub target_version: &'static str,
    /// What becomes of a message that it affects.
    pub consequence: Consequence,
    /// The name of the rule that brings that about.
    pub rule: String,
    /// The cause, in words for people.
    pub reason: String,
}

wire_enum! {
    /// What a conversion does, under the default policy, with a message that a change affects.
    pub enum Consequence {
        /// It fails.
        Refused = "refused",
        /// A response goes without the value, or without what the value qualifies.
        Omitted = "omitted",
        /// It succeeds, and reports that the target will read something else.
        Reported = "reported",
        /// It rewrites a value that would otherwise mean something else.
        Rewritten = "rewritten",
    }
}

/// What can refuse `subject` or change its meaning, on the way from `source` to `target`.
///
/// # Errors
///
/// No hops join the releases, or one of them lacks the subject.
pub fn binding_changes(
    subject: Subject,
    source: Release,
    target: Release,
) -> Result<Vec<BindingChange>, Error> {
    let legs = source.legs_to(target)?;
    let topic = subject.resolve(source)?;
    let stakes = Stakes::of(topic, legs.clone());
    let chain = Chain::new(topic, source, legs)?;
    let mut found = Found::default();
    for hop in &chain.hops {
        walk::walk(&chain, hop, stakes, &mut found);
    }
    Ok(chain.standing(found))
}
