//! Generates typed models, and the tables that `adcp-runtime` validates and converts with, from the
//! JSON schemas of Ad Context Protocol releases.
//!
//! Most programs depend on the `adcp` crate, which runs this generator on the releases that it
//! ships. Use it yourself for a few tools, or for other releases. Add `adcp-runtime` as a dependency,
//! add this crate as a build dependency with only its `models` feature, and write a `build.rs`:
//!
//! ```no_run
//! fn main() -> Result<(), adcp_codegen::Error> {
//!     adcp_codegen::Config::new()
//!         .release("vendor/adcp-3.1.27")
//!         .release("vendor/adcp-3.2.7")
//!         .tools(["get_products", "create_media_buy"])
//!         .trim_tables()
//!         .generate()
//! }
//! ```
//!
//! Then put `include!(concat!(env!("OUT_DIR"), "/adcp.rs"));` in any module. It defines a module
//! (`v3_1`, `v3_2`) and a constant (`V3_1`, `V3_2`) for each release, `RELEASES`, which lists them,
//! and `upgrade` and `downgrade`.

mod base;
mod bundle;
mod changes;
#[cfg(feature = "cli")]
mod cli;
mod compare;
mod config;
mod emit;
mod graph;
mod matching;
// `Config` takes the options whether or not it can write models.
#[cfg_attr(not(feature = "models"), path = "models/options.rs")]
mod models;
mod plan;
mod review;
mod shape;
mod tree;

pub use self::base::Error;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use self::cli::main as __main;
pub use self::config::Config;
