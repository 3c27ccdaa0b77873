//! The 2020-12 schemas of `tools/list` against the draft-07 ones, both run by an outside validator.

use std::collections::{HashMap, HashSet};
use std::{env, fs};

use adcp::{Direction, RELEASES, Release};
use adcp_suite::draw::draw;
use adcp_suite::mutate::mutate;
use adcp_suite::oracle::Kind;
use fastrand::Rng;
use jsonschema::Validator;
use serde_json::Value;

#[test]
fn drawn_requests_and_their_mutations_get_the_same_verdicts() {
    let (mut verdicts, mut rng) = (Verdicts::default(), Rng::with_seed(1));
    let release = adcp::V3_2;
    for tool in release.tools() {
        let path = tool.schema_path(Direction::Request).unwrap();
        let drawn = (0..100).filter_map(|_| draw(release, path, &mut rng));
        let requests: Vec<_> = drawn.take(3).collect();
        assert!(!requests.is_empty(), "nothing was drawn for {path}");
        for request in &requests {
            verdicts.compare_with_mutations(release, tool.name(), request, &mut rng);
        }
    }
    verdicts.conclude();
}

#[test]
#[ignore = "needs ADCP_CORPUS, the path of a file of batch jobs"]
fn a_corpus_and_its_mutations_get_the_same_verdicts() {
    let path = env::var_os("ADCP_CORPUS").expect("ADCP_CORPUS is not set");
    let (mut verdicts, mut rng) = (Verdicts::default(), Rng::with_seed(1));
    let mut seen = HashSet::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        let job: Value = serde_json::from_str(line).unwrap();
        let (name, request) = (job["tool"].as_str().unwrap(), &job["payload"]);
        if job["direction"] != "request" || !seen.insert(format!("{name} {request}")) {
            continue;
        }
        for release in RELEASES.iter() {
            if let Some(tool) = release.tool(name) {
                verdicts.compare_with_mutations(release, tool.name(), request, &mut rng);
            }
        }
    }
    println!("{} distinct requests", seen.len());
    verdicts.conclude();
}

#[derive(Default)]
struct Verdicts {
    derived: HashMap<(Release, &'static str), Validator>,
    accepted: usize,
    refused: usize,
}

impl Verdicts {
    const MUTANTS: usize = 12;

    fn compare_with_mutations(
        &mut self,
        release: Release,
        tool: &'static str,
        request: &Value,
        rng: &mut Rng,
    ) {
        let derived = (self.derived.entry((release, tool))).or_insert_with(|| {
            let schema = Value::from(release.tool(tool).unwrap().input_schema());
            // With no retriever, a schema that is not self-contained does not build.
            let options = jsonschema::draft202012::options().should_validate_formats(true);
            options.build(&schema).unwrap()
        });
        let mutants = (0..Self::MUTANTS).map(|_| mutate(request, rng));
        for request in mutants.chain([request.clone()]) {
            let refusal = Kind::Message(tool, Direction::Request).refusal(release, &request);
            assert_eq!(
                derived.is_valid(&request),
                refusal.is_none(),
                "{release} {tool}\ndraft-07: {refusal:?}\n{request}"
            );
            match refusal {
                None => self.accepted += 1,
                Some(_) => self.refused += 1,
            }
        }
    }

    /// Agreeing on only one kind of verdict would show little.
    fn conclude(&self) {
        let (accepted, refused) = (self.accepted, self.refused);
        println!(
            "{} schemas agreed on {accepted} valid requests and {refused} invalid ones",
            self.derived.len()
        );
        assert!(accepted.min(refused) * 10 > accepted + refused);
    }
}
