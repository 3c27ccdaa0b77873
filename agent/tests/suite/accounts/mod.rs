//! The account registry and its stores.

mod buyer;
mod exclusive;
mod postgres;
mod registry;
mod sqlite;
mod stores;
