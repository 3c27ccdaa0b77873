//! The account registry and its stores.

mod buyer;
mod client;
mod exclusive;
mod postgres;
mod processes;
mod registry;
mod sqlite;
mod stores;
mod upgrading;
