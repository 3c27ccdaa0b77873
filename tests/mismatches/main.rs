//! Pins what the compiler says about a conversion between the wrong types.
//! `TRYBUILD=overwrite` writes the expected messages anew, as another compiler may need.

#[test]
fn a_wrong_pair_does_not_compile() {
    trybuild::TestCases::new().compile_fail("cases/wrong_pairs.rs");
}
