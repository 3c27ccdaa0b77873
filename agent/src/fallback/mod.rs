//! 3.2's buying tools, with peers that have only the older ones.

#[allow(dead_code)]
mod rows;
#[allow(dead_code, unused_imports)]
mod schema;
