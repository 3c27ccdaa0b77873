//! Holds the README, `CONTRIBUTING.md` and `docs/` together as one manual.

mod links;
mod page;
mod rules;
