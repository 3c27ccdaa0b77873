//! Conversion from bytes keeps its promises, as judged by `serde_json` and the `jsonschema` crate.

#![no_main]

use adcp::{AccountKeys, Conversion, ErrorKind, Json, Model, OnLoss, RELEASES};
use adcp_fuzz::{MESSAGES, is_exact, mutate_message, split};
use adcp_suite::promises;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::Value;

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let messages = &*MESSAGES;
    mutate_message(messages, data, size, max_size, seed)
});

fuzz_target!(|input: &[u8]| {
    let Some((&(source, kind), json)) = split(input, &MESSAGES) else {
        return;
    };
    let problems = source.validate(kind.subject(), json);
    let payload = serde_json::from_slice(json)
        .ok()
        .filter(|payload: &Value| payload.is_object() && is_exact(json, payload));
    let is_valid = payload.as_ref().is_some_and(|payload| {
        let (problems, refusal) = (problems.as_ref().unwrap(), kind.refusal(source, payload));
        // The two differ on a few corners of the formats, which `docs/validation.md` lists.
        let is_format = problems.iter().any(|problem| problem.keyword == "format")
            || refusal
                .as_ref()
                .is_some_and(|refusal| refusal.contains(" is not a \""));
        assert!(
            is_format || problems.is_empty() == refusal.is_none(),
            "{source} {kind:?}\n{problems:?}\n{refusal:?}\n{payload}"
        );
        problems.is_empty() && refusal.is_none()
    });

    for target in RELEASES
        .iter()
        .filter(|target| *target != source && kind.path(*target).is_some())
    {
        let conversion = Conversion::new(kind.subject(), source, target).on_loss(OnLoss::Drop);
        let outcome = conversion.run(json);
        match (&outcome, &problems) {
            (Ok(converted), Ok(problems)) => {
                assert_eq!(
                    converted.report.source_problems().is_empty(),
                    problems.is_empty()
                );
                let left = target.validate(kind.subject(), &converted.value).unwrap();
                assert!(left.is_empty() || !problems.is_empty(), "{left:?}");
            }
            (Err(error), _) => assert_eq!(
                error.kind() == ErrorKind::InvalidInput,
                problems.is_err(),
                "{error}"
            ),
            (Ok(_), Err(error)) => panic!("converted what cannot be validated: {error}"),
        }
        // Any object will do as context, and this one has members that the rules look for.
        let _ = conversion
            .clone()
            .account_keys(AccountKeys::Exclusive)
            .request(json)
            .stored_overlay(json)
            .run(json);

        if let Some(payload) = payload.as_ref().filter(|_| is_valid) {
            let of_value = conversion.run_value(payload);
            if let Err(broken) = promises::check(kind, payload, target, &of_value) {
                panic!("{broken}\n{kind:?} {source} -> {target}\n{payload}\n{of_value:?}");
            }
            let of_text = outcome
                .ok()
                .map(|converted| Json::from_json(converted.value).unwrap());
            assert_eq!(
                of_text,
                of_value.ok().map(|converted| converted.value.into()),
                "{kind:?} {source} -> {target}"
            );
        }
    }
});
