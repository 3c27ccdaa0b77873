//! Inputs that are messages. Random bytes would seldom get past the first required member, so most
//! mutations work on the JSON, or draw a new message from its schema.

use std::sync::LazyLock;

use adcp::{RELEASES, Release};
use adcp_suite::draw::draw;
use adcp_suite::mutate::{mutate, places};
use adcp_suite::oracle::Kind;
use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::Value;

pub type Message = (Release, Kind<'static>);

/// Every message of every tool, and the documents that hold other messages or have rules.
pub static MESSAGES: LazyLock<Vec<Message>> = LazyLock::new(|| {
    let kinds = |release: Release| {
        let messages = release.tools().flat_map(|tool| {
            tool.directions()
                .map(move |direction| Kind::Message(tool.name(), direction))
        });
        let documents = [
            "adagents.json",
            "brand.json",
            "core/mcp-webhook-payload.json",
        ]
        .map(Kind::Document);
        messages.chain(documents).map(move |kind| (release, kind))
    };
    RELEASES.iter().flat_map(kinds).collect()
});

/// An input is two bytes that choose one of `choices`, and then the payload.
pub fn split<'a, T>(input: &'a [u8], choices: &'a [T]) -> Option<(&'a T, &'a [u8])> {
    let (index, payload) = input.split_first_chunk()?;
    Some((
        &choices[usize::from(u16::from_le_bytes(*index)) % choices.len()],
        payload,
    ))
}

/// The body of a `fuzz_mutator!`.
pub fn mutate_message(
    messages: &[Message],
    data: &mut [u8],
    size: usize,
    max_size: usize,
    seed: u32,
) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let mutant = match rng.u8(..16) {
        0 => drawn_input(messages, &mut rng),
        1..10 => split(&data[..size], messages).and_then(|(message, payload)| {
            let payload = serde_json::from_slice(payload)
                .ok()
                .filter(Value::is_object)?;
            let payload = if rng.bool() {
                mutate(&payload, &mut rng)
            } else {
                grafted(*message, payload, &mut rng)?
            };
            Some([&data[..2], payload.to_string().as_bytes()].concat())
        }),
        _ => None,
    };
    replace_or_mutate(mutant, data, size, max_size)
}

/// Without a `mutant` that fits, libFuzzer changes the bytes in its own way.
pub fn replace_or_mutate(
    mutant: Option<Vec<u8>>,
    data: &mut [u8],
    size: usize,
    max_size: usize,
) -> usize {
    match mutant.filter(|mutant| mutant.len() <= max_size) {
        Some(mutant) => {
            data[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
}

fn drawn_input(messages: &[Message], rng: &mut Rng) -> Option<Vec<u8>> {
    let index = rng.usize(..messages.len());
    let (release, kind) = messages[index];
    let payload = draw(release, kind.path(release)?, rng)?;
    Some(
        [
            &u16::try_from(index).ok()?.to_le_bytes(),
            payload.to_string().as_bytes(),
        ]
        .concat(),
    )
}

/// Adds a member of the same message in any release, which mixes spellings as real peers do.
fn grafted((_, kind): Message, mut payload: Value, rng: &mut Rng) -> Option<Value> {
    let release = RELEASES.iter().nth(rng.usize(..RELEASES.iter().len()))?;
    let donor = draw(release, kind.path(release)?, rng)?;
    let mut objects = places(&donor);
    objects.retain(|(pointer, value)| {
        value.is_object() && payload.pointer(pointer).is_some_and(Value::is_object)
    });
    let (pointer, object) = rng.choice(objects)?;
    let (key, member) = rng.choice(object.as_object()?)?;
    payload.pointer_mut(&pointer)?[key] = member.clone();
    Some(payload)
}

/// Whether a `Value` holds each number of this JSON exactly, so that it can judge the result.
pub fn is_exact(json: &[u8], value: &Value) -> bool {
    use adcp::{Json, Model};
    let is_small = |(_, value): &(String, &Value)| {
        value
            .as_f64()
            .is_none_or(|number| number.abs() < 2_f64.powi(53))
    };
    places(value).iter().all(is_small)
        && Json::from_json(json).is_ok_and(|exact| exact == Json::from(value.clone()))
}
