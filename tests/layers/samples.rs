//! Small crates that the check must refuse, and their near neighbours that it must pass.

use crate::check::{self, Layers, Sources};

const LAYERS: Layers = Layers {
    ranks: &[&["low"], &["mid", "peer"], &["high", "absent"]],
    may_use_tokio: &["high"],
};

/// The faults of a sound crate, once `changes` have replaced or added files.
fn faults(changes: &[(&str, &str)]) -> Vec<String> {
    let sound = [
        (
            "lib.rs",
            "mod low; mod mid; mod peer; mod high; pub use self::{high::H, low::L};",
        ),
        ("low.rs", ""),
        ("mid/mod.rs", "mod inner;"),
        ("mid/inner.rs", ""),
        ("peer.rs", ""),
        ("high.rs", ""),
    ];
    let files = sound.iter().chain(changes);
    let sources: Sources = files
        .map(|&(file, text)| (file.into(), text.into()))
        .collect();
    check::faults(&LAYERS, &sources).into_iter().collect()
}

#[track_caller]
fn assert_refused(rule: &str, samples: &[(&str, &str)]) {
    for (text, path) in samples {
        let expected = format!("mid/inner.rs: `{path}` {rule}");
        assert_eq!(faults(&[("mid/inner.rs", text)]), [expected], "{text}");
    }
}

#[test]
fn a_higher_rank_is_refused_wherever_it_is_written() {
    let anywhere = [
        "use crate::high::H;",
        "pub use crate::{low::L, high::{H as Renamed}};",
        "use {crate::r#high::H};",
        "fn f(_: Vec<crate::high::H>) {}",
        "fn f() { use crate::high::H; }",
        "fn f() { g::<crate::high::H>(); }",
        "fn f() { let crate::high::H { .. } = g(); }",
        "const C: u8 = <crate::high::H>::C;",
        "impl crate::high::H for u8 {}",
        "crate::high::H!();",
        "fn f() { assert!(g([crate::high::H::<u8>(1)])); }",
        "m! { use crate::{low::L, high::{H as Renamed},}; }",
        "macro_rules! m { () => { $crate::high::H } }",
        "#[derive(crate::high::H)] struct S;",
        r#"struct S(#[serde(with = "crate::high::H")] u8);"#,
        "#[cfg(test)] mod tests { use crate::high::H; }",
    ];
    let rule = "is in `high`, of rank 3, and `mid` has rank 2";
    assert_refused(rule, &anywhere.map(|text| (text, "crate::high::H")));
    assert_refused(
        rule,
        &[
            ("use crate::high;", "crate::high"),
            ("use crate::high::*;", "crate::high::*"),
            ("use super::super::high::H;", "super::super::high::H"),
            ("use super::{super::high};", "super::super::high"),
            (
                "type T = self::super::super::high::H;",
                "self::super::super::high::H",
            ),
            (
                "mod a { use super::super::super::high; }",
                "super::super::super::high",
            ),
            (
                "mod a {} m!(super::super::high::H);",
                "super::super::high::H",
            ),
        ],
    );
}

#[test]
fn the_same_rank_is_refused() {
    let rule = "is in `peer`, of rank 2, and `mid` has rank 2";
    assert_refused(rule, &[("use crate::peer::P;", "crate::peer::P")]);
}

#[test]
fn a_path_through_the_root_is_refused_even_to_a_lower_rank() {
    assert_refused(
        "goes through lib.rs, which hides its layer",
        &[
            ("use crate::L;", "crate::L"),
            ("use crate::*;", "crate::*"),
            ("use crate as root;", "crate"),
            ("use crate::{self as root};", "crate::self"),
            ("extern crate self as root;", "crate"),
            ("use super::super::*;", "super::super::*"),
            ("fn f() { crate::helper(); }", "crate::helper"),
            ("m! { use crate::*; }", "crate"),
        ],
    );
}

#[test]
fn a_module_without_a_rank_is_refused() {
    let root = "mod low; mod mid; mod peer; mod high; mod loose; mod inline {}";
    assert_eq!(
        faults(&[("lib.rs", root), ("loose.rs", ""), ("mid/stray.rs", "")]),
        [
            "lib.rs: `mod inline` has no rank",
            "lib.rs: `mod loose` has no rank",
            "mid/stray.rs: no `mod` declares it, so it has no rank",
        ]
    );
}

#[test]
fn tokio_is_refused_outside_its_modules() {
    assert_refused(
        "is tokio, in a layer without I/O",
        &[
            ("use tokio as runtime;", "tokio"),
            ("use tokio_postgres::Row;", "tokio_postgres::Row"),
            ("fn f() { ::tokio::spawn(g()); }", "tokio::spawn"),
            ("fn f() { tokio::select! {} }", "tokio::select"),
            ("m! { use ::tokio::spawn; }", "tokio::spawn"),
            ("#[tokio::main] async fn f() {}", "tokio::main"),
            ("#[cfg(not(test))] use tokio::spawn;", "tokio::spawn"),
            ("#[cfg(any(test, unix))] use tokio::spawn;", "tokio::spawn"),
            (
                "#[cfg(test)] mod tests {} use tokio::spawn;",
                "tokio::spawn",
            ),
        ],
    );
}

#[test]
fn tokio_passes_in_its_modules_and_in_tests() {
    let tests = "
        #[cfg(test)] mod tests { #[tokio::test] async fn t() {} }
        #[cfg(all(unix, test))] use tokio::spawn;
        impl S { #[cfg(test)] fn f() { tokio::spawn(g()); } }";
    let files = [
        ("high.rs", "use tokio::spawn;"),
        ("low.rs", tests),
        ("mid/mod.rs", "#[cfg(test)] mod inner;"),
        ("mid/inner.rs", "use tokio::spawn;"),
    ];
    assert_eq!(faults(&files), [""; 0]);
}

#[test]
fn lower_ranks_and_what_is_no_import_pass() {
    let text = r#"
        use crate::{low::*, mid::Own};
        use super::{high, super::low::L};
        use other::high::H;
        mod a { use super::super::high::H; }
        /// See [`crate::high::H`].
        pub(crate) fn f(&self) { g("crate::high::H", quote!(crate::high::H)); }
        m! { pub(crate) struct S(other::tokio::T); }"#;
    assert_eq!(faults(&[("mid/inner.rs", text)]), [""; 0]);
}
