//! Names a union's arms by what they are, never by where they stand.

use serde_json::Value;

use super::idents;
use crate::graph::{Graph, SchemaId, Types};
use crate::shape::Alternative;

/// Gives a label, or none, for each of a union's arms.
type Scheme = fn(&Graph, &[SchemaId]) -> Vec<Option<String>>;

/// Each arm takes its label from the first scheme that gives it one of its own. Scalars and lists,
/// and objects that nothing tells apart, are named after their JSON type.
pub(super) fn of_arms(graph: &Graph, arms: &[SchemaId]) -> Vec<String> {
    const SCHEMES: [Scheme; 6] = [
        by_outcome,
        by_tag,
        by_reference,
        by_constant,
        by_requirement,
        by_requirements,
    ];
    let types = |arm: &SchemaId| graph.types(&[*arm]).without(Types::NULL);
    let objects: Vec<_> = arms
        .iter()
        .copied()
        .filter(|arm| types(arm).meets(Types::OBJECT))
        .collect();
    let others: Vec<_> = arms
        .iter()
        .filter(|arm| !objects.contains(arm))
        .map(|arm| type_label(types(arm)))
        .collect();

    let mut labels = vec![None; objects.len()];
    // The arms that are left after one round have only each other to differ from.
    let rounds: &[&[Scheme]] = if objects.len() == 1 {
        &[&[by_reference]]
    } else {
        &[&SCHEMES, &[by_requirement, by_member, by_everything]]
    };
    for round in rounds {
        let open: Vec<_> = (0..objects.len())
            .filter(|index| labels[*index].is_none())
            .collect();
        for scheme in *round {
            let (earlier, offered) = (
                labels.clone(),
                scheme(
                    graph,
                    &open.iter().map(|index| objects[*index]).collect::<Vec<_>>(),
                ),
            );
            for (index, offer) in open
                .iter()
                .zip(&offered)
                .filter(|(index, _)| earlier[**index].is_none())
            {
                let is_unique = offered.iter().filter(|other| *other == offer).count() == 1;
                labels[*index] = offer.clone().filter(|name| {
                    is_unique && !earlier.contains(offer) && !others.contains(&name.as_str())
                });
            }
        }
    }
    let label = |arm: &SchemaId| labels[objects.iter().position(|object| object == arm)?].clone();
    arms.iter()
        .map(|arm| label(arm).unwrap_or_else(|| type_label(types(arm)).to_owned()))
        .collect()
}

/// Beside an arm for errors, the one arm with no constant to go by is the success.
fn by_outcome(graph: &Graph, arms: &[SchemaId]) -> Vec<Option<String>> {
    let is_error = |arm: &SchemaId| required(graph, *arm) == ["errors"];
    let is_plain = |arm: &SchemaId| {
        constants(graph, *arm)
            .iter()
            .all(|(name, _)| !required(graph, *arm).contains(name))
    };
    let label = |arm| if is_error(arm) { "Error" } else { "Success" }.to_owned();
    arms.iter()
        .map(|arm| (is_plain(arm) && arms.iter().any(is_error)).then(|| label(arm)))
        .collect()
}

fn by_tag(graph: &Graph, arms: &[SchemaId]) -> Vec<Option<String>> {
    let texts = graph
        .tag(arms)
        .filter(|tag| tag.is_decisive())
        .map(|tag| tag.arms)
        .unwrap_or_default();
    let label = |index: usize| {
        texts
            .get(index)
            .filter(|texts| texts.len() == 1)?
            .first()
            .map(|text| idents::variant(text))
    };
    (0..arms.len()).map(label).collect()
}

fn by_reference(graph: &Graph, arms: &[SchemaId]) -> Vec<Option<String>> {
    let label = |arm: &SchemaId| match graph[*arm].all_of[..] {
        [target] if graph[*arm].properties.is_empty() => {
            let name = graph[target]
                .pointer
                .trim_end_matches(".json#")
                .rsplit('/')
                .next();
            name.filter(|name| name.starts_with(|c: char| c.is_ascii_alphabetic()))
                .map(idents::word)
                .map(|word| idents::variant(&word))
        }
        _ => None,
    };
    arms.iter().map(label).collect()
}

fn by_constant(graph: &Graph, arms: &[SchemaId]) -> Vec<Option<String>> {
    first_unshared(arms, |arm| constant_words(graph, arm))
}

fn by_requirement(graph: &Graph, arms: &[SchemaId]) -> Vec<Option<String>> {
    first_unshared(arms, |arm| {
        required(graph, arm).into_iter().map(String::from).collect()
    })
}

/// For an arm whose requirements are all another's too.
fn by_requirements(graph: &Graph, arms: &[SchemaId]) -> Vec<Option<String>> {
    let label = |arm: &SchemaId| {
        let constants = constants(graph, *arm);
        let members = required(graph, *arm)
            .into_iter()
            .filter(|name| constants.iter().all(|(constant, _)| constant != name));
        let words: Vec<_> = constant_words(graph, *arm)
            .into_iter()
            .chain(members.map(String::from))
            .collect();
        (1..=3)
            .contains(&words.len())
            .then(|| idents::variant(&words.join(" ")))
    };
    arms.iter().map(label).collect()
}

fn by_member(graph: &Graph, arms: &[SchemaId]) -> Vec<Option<String>> {
    first_unshared(arms, |arm| declared(graph, arm))
}

fn by_everything(graph: &Graph, arms: &[SchemaId]) -> Vec<Option<String>> {
    let label = |arm: &SchemaId| {
        let description = format!(
            "{:?} {:?} {:?}",
            declared(graph, *arm),
            required(graph, *arm),
            constant_words(graph, *arm)
        );
        Some(format!(
            "Object{}",
            idents::word(&idents::tie_breaker(&description))
        ))
    };
    arms.iter().map(label).collect()
}

fn first_unshared(
    arms: &[SchemaId],
    words: impl Fn(SchemaId) -> Vec<String>,
) -> Vec<Option<String>> {
    let lists: Vec<_> = arms.iter().map(|arm| words(*arm)).collect();
    let is_unshared = |word: &&String| lists.iter().filter(|list| list.contains(word)).count() == 1;
    lists
        .iter()
        .map(|list| {
            list.iter()
                .find(is_unshared)
                .map(|word| idents::variant(word))
        })
        .collect()
}

/// Flags come first: `supported` says more about an arm than the details that go with it.
fn constant_words(graph: &Graph, arm: SchemaId) -> Vec<String> {
    let mut constants = constants(graph, arm);
    constants
        .sort_by_key(|(name, value)| (!required(graph, arm).contains(name), !value.is_boolean()));
    let words = constants.into_iter().map(|(name, value)| match value {
        Value::String(text) => text.clone(),
        Value::Bool(false) => format!("not {name}"),
        _ => name.to_owned(),
    });
    words.collect()
}

fn declared(graph: &Graph, arm: SchemaId) -> Vec<String> {
    Alternative::non_null(graph, &[arm])
        .firm()
        .flat_map(|schema| schema.properties.keys().cloned())
        .collect()
}

fn required(graph: &Graph, arm: SchemaId) -> Vec<&str> {
    Alternative::non_null(graph, &[arm])
        .firm()
        .flat_map(|schema| &schema.required)
        .map(String::as_str)
        .collect()
}

fn constants(graph: &Graph, arm: SchemaId) -> Vec<(&str, &Value)> {
    let members = graph
        .conjuncts(&[arm])
        .into_iter()
        .flat_map(|id| &graph[id].properties);
    let constants = members.filter_map(|(name, member)| match graph.values(&[*member])?[..] {
        [value] => Some((name.as_str(), value)),
        _ => None,
    });
    constants.collect()
}

fn type_label(types: Types) -> &'static str {
    match types {
        Types::BOOLEAN => "Bool",
        Types::INTEGER | Types::NUMBER => "Number",
        Types::STRING => "Text",
        Types::ARRAY => "List",
        _ if types.meets(Types::OBJECT) => "Object",
        _ => "Value",
    }
}
