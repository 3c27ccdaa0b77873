//! Small random changes to a payload, most of which make it invalid.

use fastrand::Rng;
use serde_json::{Value, json};

use super::child;
use super::draw::remove;

/// Every value with its pointer, the root first.
pub fn places(value: &Value) -> Vec<(String, &Value)> {
    let mut places = vec![(String::new(), value)];
    let mut next = 0;
    while let Some((pointer, value)) = places.get(next).cloned() {
        match value {
            Value::Array(items) => places.extend(
                items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| (format!("{pointer}/{index}"), item)),
            ),
            Value::Object(members) => places.extend(
                members
                    .iter()
                    .map(|(key, member)| (child(&pointer, key), member)),
            ),
            _ => {}
        }
        next += 1;
    }
    places
}

/// The root stays an object.
pub fn mutate(payload: &Value, rng: &mut Rng) -> Value {
    let places = places(payload);
    let mut mutant = payload.clone();
    let (pointer, value) = &places[rng.usize(..places.len())];
    let (donor_pointer, donor) = &places[rng.usize(..places.len())];
    let oddities = [
        json!(null),
        json!(true),
        json!(0),
        json!(-1),
        json!(1.0),
        json!(0.5),
        json!(1e12),
        json!(""),
        json!([]),
        json!({}),
    ];
    let replacement = match (value, rng.u8(..6)) {
        (Value::Object(members), kind) if pointer.is_empty() || kind < 2 => {
            let mut members = members.clone();
            members.insert(
                donor_pointer.rsplit('/').next().unwrap().to_owned(),
                (*donor).clone(),
            );
            members.into()
        }
        (Value::Array(items), 0..3) => items.iter().chain(items.first()).cloned().collect(),
        (Value::String(text), 0..3) => garbled(text, rng).into(),
        (_, 3) => {
            remove(&mut mutant, pointer);
            return mutant;
        }
        (_, 4) => (*donor).clone(),
        _ => rng.choice(oddities).unwrap(),
    };
    *mutant.pointer_mut(pointer).unwrap() = replacement;
    mutant
}

fn garbled(text: &str, rng: &mut Rng) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    let at = rng.usize(..=characters.len());
    let stray = rng
        .choice(" \n-_.:/@%{#9Zzé٣😀".chars().collect::<Vec<_>>())
        .unwrap();
    match rng.u8(..5) {
        0 => characters.truncate(at),
        1 => characters = characters.repeat(20),
        2 if at < characters.len() => characters[at] = stray,
        3 => return text.to_uppercase(),
        _ => characters.insert(at, stray),
    }
    characters.into_iter().collect()
}
