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
//!         .generate()
//! }
//! ```
//!
//! Then put `include!(concat!(env!("OUT_DIR"), "/adcp.rs"));` in any module. It defines a module
//! (`v3_1`, `v3_2`) and a constant (`V3_1`, `V3_2`) for each release, `RELEASES`, which lists them,
//! and `upgrade` and `downgrade`.

mod bundle;
mod changes;
#[cfg(feature = "cli")]
mod cli;
mod config;
mod diff;
mod digest;
mod emit;
mod error;
mod files;
mod graph;
mod messages;
#[cfg(feature = "models")]
mod models;
mod pattern;
mod pointer;
mod printable;
mod review;
mod tree;
mod version;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use self::cli::main as __main;
pub use self::config::Config;
pub use self::error::Error;
