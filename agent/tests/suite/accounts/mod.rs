//! The account registry and its stores.

mod buyer;
mod client;
mod exclusive;
pub mod postgres;
mod processes;
mod registry;
pub mod sqlite;
pub mod stores;
mod upgrading;
