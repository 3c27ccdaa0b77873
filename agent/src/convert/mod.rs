//! What the buyer and the seller add to the runtime's conversion.

pub(crate) mod tolerance;
