//! What a seller's handlers share.

use std::ops::{Deref, DerefMut};

/// One call's clone of the value given to [`with_state`](crate::SellerBuilder::with_state).
#[derive(Clone, Copy, Debug, Default)]
pub struct State<S>(pub S);

impl<S> Deref for State<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.0
    }
}

impl<S> DerefMut for State<S> {
    fn deref_mut(&mut self) -> &mut S {
        &mut self.0
    }
}
