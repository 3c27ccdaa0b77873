//! Webhooks that are due, written in the commit that causes them.

pub(crate) mod event;
mod registration;

pub(crate) use self::event::{Body, Event, Kind};
pub(crate) use self::registration::{Authentication, Registration, Scheme};
