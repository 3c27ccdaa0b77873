//! What a schema of the application's release takes, asked of JSON trees.

use adcp::{Json, LossReason, Problem, Release, Subject};
use adcp_runtime::__private::model::Codec;
use adcp_runtime::__private::{Payload, siblings};

/// Without one of these a price would be another price, so it goes as a whole.
const TERMS_OF_A_PRICE: [&str; 5] = [
    "fixed_price",
    "floor_price",
    "min_spend_per_package",
    "commission_rate",
    "parameters",
];

/// What is left of a value that was cut down to a schema.
pub(super) struct Kept {
    pub value: Json,
    /// The pointer to each thing that was taken out, from the value as it was given.
    pub removed: Vec<(String, LossReason)>,
}

/// Keeps what the schema at `path` allows, at every depth, and leaves out the nearest optional member
/// or list item around what it refuses. It is `None` if nothing valid is left.
pub(super) fn keep_declared(release: Release, path: &str, value: &Json) -> Option<Kept> {
    let mut payload = Payload::of(siblings(release), value).ok()?;
    let is_essential = |name: &str| TERMS_OF_A_PRICE.contains(&name);
    let removed = (payload.prune(release, Subject::schema(path), is_essential)).ok()??;
    let value = payload.root().read().ok()?;
    Some(Kept { value, removed })
}

/// Where an object breaks its schema.
pub(super) fn problems(
    release: Release,
    subject: Subject,
    value: &dyn Codec,
) -> Result<Vec<Problem>, adcp::Error> {
    Payload::of(siblings(release), value)?.validate(release, subject)
}
