//! What the buyer and the seller add to the runtime's conversion.

pub(crate) mod summary;
pub(crate) mod tolerance;
pub(crate) mod validation;
