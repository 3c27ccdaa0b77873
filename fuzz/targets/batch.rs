//! A batch gives one well-formed outcome for each job, however its bytes arrive.

#![no_main]
#![allow(
    dead_code,
    unexpected_cfgs,
    unused_imports,
    reason = "the command's modules are included whole"
)]

#[path = "../../cli/src/arguments/mod.rs"]
mod arguments;
#[path = "../../cli/src/capture/mod.rs"]
mod capture;
#[path = "../../cli/src/convert/mod.rs"]
mod convert;
#[path = "../../cli/src/failure.rs"]
mod failure;
#[path = "../../cli/src/input/mod.rs"]
mod input;
#[path = "../../cli/src/job.rs"]
mod job;
#[path = "../../cli/src/lines.rs"]
mod lines;
#[path = "../../cli/src/names.rs"]
mod names;
#[path = "../../cli/src/outcomes.rs"]
mod outcomes;
#[path = "../../cli/src/output.rs"]
mod output;

use std::io::Read;
use std::sync::LazyLock;

use adcp_fuzz::replace_or_mutate;
use clap::Parser;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::arguments::{Arguments, Command};
use crate::convert::Policy;

const JOBS: [&str; 3] = [
    r#"{"id":1,"tool":"list_accounts","direction":"request","from":"3.2","to":"3.0","payload":{"n":[1.5,"é\n"]}}"#,
    r#"{"payload":{"task_id":"t"},"id":"a","schema":"core/mcp-webhook-payload.json","from":"3.0","to":"3.2","operation_id":"o"}"#,
    r#"{"tool":"get-products","payload":{"products":[]},"request":{},"stored_overlay":null,"direction":"response","from":"3.0.1","to":"3.1"}"#,
];

static POLICY: LazyLock<Policy> =
    LazyLock::new(
        || match Arguments::parse_from(["adcp-rs", "convert", "--batch"]).command {
            Command::Convert(arguments) => Policy::from(&arguments),
            _ => unreachable!(),
        },
    );

#[derive(Deserialize)]
struct Outcome {
    payload: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let longer = JOBS
        .get(seed as usize % 64)
        .map(|job| [job.as_bytes(), b"\n", &data[..size]].concat());
    replace_or_mutate(longer, data, size, max_size)
});

fuzz_target!(|input: &[u8]| {
    let answers = answer(input);
    let (head, tail) = input.split_at(input.len() / 3);
    assert_eq!(answer(head.chain(tail)), answers);

    let lines = input.split(|byte| *byte == b'\n');
    let jobs = lines.filter(|line| {
        !line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(line)
            .trim_ascii()
            .is_empty()
    });
    assert_eq!(answers.lines().count(), jobs.count());
    for line in answers.lines() {
        let outcome: Outcome =
            serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
        assert_ne!(outcome.payload.is_some(), outcome.error.is_some(), "{line}");
    }
});

fn answer(input: impl Read) -> String {
    let (mut blocks, mut outcomes, mut answers) = (
        lines::Blocks::new(input),
        outcomes::Outcomes::default(),
        String::new(),
    );
    while let Some(block) = blocks.next().unwrap() {
        outcomes.answer(*POLICY, &block);
        answers += &outcomes.json;
    }
    answers
}
