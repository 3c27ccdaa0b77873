//! What the tests, the benchmarks and the fuzz targets share.

#![allow(missing_docs, reason = "it is not published")]

pub mod case;
pub mod draw;
pub mod mutate;
pub mod oracle;
pub mod promises;
pub mod samples;
pub mod schemas;

/// The steps of a JSON Pointer.
pub fn steps(pointer: &str) -> Vec<String> {
    pointer
        .split('/')
        .skip(1)
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
        .collect()
}

pub fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub fn parent(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}
