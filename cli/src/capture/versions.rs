//! The release that a payload says it is in.

use std::sync::LazyLock;

use adcp::{RELEASES, Release};
use adcp_runtime::__private::{Payload, ValueRef};
use memchr::memmem::Finder;

pub const VERSION: &str = "adcp_version";

/// A task or a webhook may leave that to the result inside it.
pub fn stated(payload: ValueRef) -> Option<Release> {
    let in_result = || {
        payload
            .get("task_type")
            .and(payload.text(&["result", VERSION]))
    };
    RELEASES
        .get(payload.text(&[VERSION]).or_else(in_result)?)
        .ok()
}

/// The warning for a bare payload that is read in another release than it names.
pub fn mismatch(payload: ValueRef, release: Release, named_by: &str) -> Option<String> {
    let stated = stated(payload).filter(|stated| *stated != release)?;
    Some(format!(
        "its adcp_version says {stated}, but it is read as {release}, since {named_by} says so"
    ))
}

/// As [`mismatch`]. A batch can afford to parse a payload again only where a search gives cause to.
pub fn mismatch_in_text(json: &[u8], release: Release, named_by: &str) -> Option<String> {
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\"adcp_version\""));

    let names_another = |at: usize| {
        let mut pieces = json[at + KEY.needle().len()..].split(|byte| *byte == b'"');
        pieces
            .nth(1)
            .is_some_and(|value| value != release.name().as_bytes())
    };
    KEY.find_iter(json).find(|at| names_another(*at))?;
    mismatch(
        Payload::parse(RELEASES, json).ok()?.root(),
        release,
        named_by,
    )
}
