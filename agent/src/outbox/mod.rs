//! Webhooks that are due, written in the commit that causes them.

mod dead;
mod event;
mod registration;
mod reports;
mod settings;
#[cfg(test)]
mod tests;

pub use self::dead::DeadWebhook;
pub(crate) use self::dead::Graveyard;
#[cfg(feature = "client")]
pub(crate) use self::event::PENDING;
pub(crate) use self::event::{Body, Event, Kind};
#[cfg(feature = "server")]
pub(crate) use self::registration::Authentication;
pub(crate) use self::registration::Registration;
pub(crate) use self::reports::Reporting;
pub use self::settings::Webhooks;
