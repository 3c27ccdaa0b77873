//! Holds outside corpora of batch jobs, and mutations of them, to the oracle.

use std::collections::HashSet;
use std::{env, fs};

use adcp::RELEASES;
use fastrand::Rng;
use serde_json::Value;

use crate::model_checks;
use crate::properties::{check_mutant, check_verdict};
use crate::support::mutate::mutate;
use crate::support::oracle::Kind;

const MUTANTS: usize = 8;

#[test]
#[ignore = "needs ADCP_CORPUS, the path of a file of batch jobs"]
fn a_corpus_and_its_mutations_agree_with_the_oracle_and_with_the_models() {
    let jobs =
        fs::read_to_string(env::var_os("ADCP_CORPUS").expect("ADCP_CORPUS is not set")).unwrap();
    let (mut seen, mut rng) = (HashSet::new(), Rng::with_seed(1));
    for line in jobs.lines() {
        let job: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| job[key].as_str().unwrap();
        let (kind, payload) = (
            Kind::Message(text("tool"), text("direction").parse().unwrap()),
            &job["payload"],
        );
        let source = RELEASES.get(text("from")).unwrap();
        if seen.insert(format!("{source} {kind:?} {payload}")) {
            for release in RELEASES
                .iter()
                .filter(|release| kind.path(*release).is_some())
            {
                check_verdict(release, kind, payload);
            }
            model_checks::check(source, kind, payload, model_checks::Arms::Valid);
            for _ in 0..MUTANTS {
                check_mutant(source, kind, &mutate(payload, &mut rng));
            }
        }
    }
    assert!(!seen.is_empty());
    println!(
        "agreed on {} payloads in every release, and on {} mutations",
        seen.len(),
        seen.len() * MUTANTS
    );
}
