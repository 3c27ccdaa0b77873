//! The account registry and its stores.

mod postgres;
mod sqlite;
mod stores;
