//! No output keeps a qualified thing without its qualifier. The qualifiers are read from the changes
//! files, and found in a payload, without any of the generator's code.

use std::collections::{BTreeMap, BTreeSet};

use adcp::{Conversion, Direction, LossReason, OnLoss, Release, Report, V3_0, V3_1, V3_2};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::case::response;
use crate::support::draw::draw;
use crate::support::mutate::mutate;
use crate::support::oracle::Kind;
use crate::support::samples::*;
use crate::support::schemas::Schema;
use crate::support::{child, parent, steps};
use crate::{properties, reviewed};

const DRAWS: usize = 12;

#[test]
fn nothing_outlives_its_qualifier_going_to_3_0() {
    check_hop(
        V3_1,
        V3_0,
        include_str!("../../codegen/changes/3.0-3.1.toml"),
    );
}

#[test]
fn nothing_outlives_its_qualifier_going_to_3_1() {
    check_hop(
        V3_2,
        V3_1,
        include_str!("../../codegen/changes/3.1-3.2.toml"),
    );
}

fn check_hop(source: Release, target: Release, changes: &str) {
    let qualifiers = qualifiers(changes);
    let mut met = BTreeSet::new();
    for (kind, payload) in inputs(source, &qualifiers) {
        if kind.path(target).is_none() || kind.refusal(source, &payload).is_some() {
            continue;
        }
        let run = |policy| {
            let conversion = Conversion::new(kind.subject(), source, target);
            conversion.on_loss(policy).run_value(&payload)
        };
        let Ok(dropped) = run(OnLoss::Drop) else {
            continue;
        };
        let safe = run(OnLoss::Safe);
        let root = Schema::load(source, kind.path(source).unwrap());
        let losses = dropped.report.losses().iter();
        for loss in losses.filter(|loss| loss.reason != LossReason::MeaningChanged) {
            for address in addresses(root, &loss.pointer) {
                let Some(verdict) = qualifiers.get(&address) else {
                    continue;
                };
                let Some(qualified) = qualified(verdict, &payload, &loss.pointer, &dropped.report)
                else {
                    continue;
                };
                let is_gone = |pointer: &String| {
                    payload.pointer(pointer).is_none()
                        || safe
                            .as_ref()
                            .map_or(true, |it| is_omitted(&it.report, pointer))
                };
                assert!(
                    qualified.iter().all(is_gone),
                    "{qualified:?} outlived {address} in {kind:?} {payload}"
                );
                met.insert(address);
            }
        }
    }
    // The rest are in required members, whose loss fails under every policy.
    assert!(met.len() * 3 > qualifiers.len() * 2, "only {met:?}");
}

fn qualifiers(changes: &str) -> BTreeMap<String, Value> {
    let file: Value = toml::from_str(changes).unwrap();
    let tables = ["response_classes", "essential"].map(|table| file[table].as_object().unwrap());
    let verdicts = tables.into_iter().flatten();
    verdicts
        .filter(|(_, verdict)| **verdict == "qualifier" || verdict["class"] == "qualifier")
        .map(|(address, verdict)| (address.clone(), verdict.clone()))
        .collect()
}

/// Seeded payloads of every response and of each schema that has a qualifier, and the examples
/// with their mutants.
fn inputs(source: Release, qualifiers: &BTreeMap<String, Value>) -> Vec<(Kind<'static>, Value)> {
    let mut inputs = Vec::new();
    for (kind, rng) in &mut properties::kinds(source) {
        let payloads = properties::payloads(source, *kind, rng);
        inputs.extend(payloads.into_iter().map(|payload| (*kind, payload)));
    }
    let mut rng = Rng::with_seed(11);
    let has_qualifier = |path: &&str| qualifiers.keys().any(|address| address.starts_with(*path));
    for path in source
        .schema_paths()
        .filter(has_qualifier)
        .collect::<BTreeSet<_>>()
    {
        let payloads = (0..DRAWS).filter_map(|_| draw(source, path, &mut rng));
        inputs.extend(payloads.map(|payload| (Kind::Document(path), payload)));
    }
    for example in reviewed::examples().iter().filter(|it| it.source == source) {
        let payload = &example.json["payload"];
        let mut rng = Rng::with_seed(payload.to_string().len() as u64);
        inputs.extend((0..3).map(|_| (example.kind, mutate(payload, &mut rng))));
        inputs.push((example.kind, payload.clone()));
    }
    inputs.retain(|(kind, _)| {
        let is_request = |path| {
            source
                .tools()
                .any(|it| it.schema_path(Direction::Request) == path)
        };
        !is_request(kind.path(source))
    });
    inputs
}

/// The pointers to what the lost value qualifies, if it qualifies anything.
fn qualified(verdict: &Value, payload: &Value, lost: &str, report: &Report) -> Option<Vec<String>> {
    let holder_of = |pointer: &str| {
        let mut holder = parent(pointer);
        while !payload.pointer(holder).unwrap().is_object() {
            holder = parent(holder);
        }
        holder.to_owned()
    };
    let passes = |test: &str, pointer: &str| {
        (verdict.get(test)).is_none_or(|test| {
            jsonschema::draft7::is_valid(test, payload.pointer(pointer).unwrap())
        })
    };
    let (value, holder) = (payload.pointer(lost)?, holder_of(lost));
    let is_empty = *value == json!([]) && verdict.get("when").is_none();
    let mut items = 0..payload
        .pointer(parent(lost))?
        .as_array()
        .map_or(0, Vec::len);
    let has_others = items.any(|index| !is_omitted(report, &format!("{}/{index}", parent(lost))));
    // A rule that gives the qualifier its older spelling leaves nothing to refuse.
    let mut rewrites = report.rewrites().iter();
    let is_respelled = rewrites.any(|it| parent(&it.pointer) == holder && it.rule.starts_with('M'));
    if !passes("when", lost)
        || !passes("beside", &holder)
        || (verdict["if_last"] == true && has_others)
        || (verdict["if_shared"] == true && !has_twin(payload, &holder, &verdict["rows_by"]))
        || (is_empty || is_respelled || *value == false)
    {
        return None;
    }
    let outward = verdict["outward"].as_u64().unwrap_or(0);
    let object = (0..outward).fold(holder, |object, _| holder_of(&object));
    Some(match verdict["qualifies"].as_array() {
        Some(members) => (members.iter())
            .map(|member| child(&object, member.as_str().unwrap()))
            .collect(),
        None => vec![object],
    })
}

fn has_twin(payload: &Value, row: &str, key: &Value) -> bool {
    let key = |row: &Value| -> Vec<_> {
        let names = key.as_array().unwrap().iter();
        names
            .map(|name| row[name.as_str().unwrap()].clone())
            .collect()
    };
    let rows = payload.pointer(parent(row)).and_then(Value::as_array);
    let own = key(payload.pointer(row).unwrap());
    rows.into_iter()
        .flatten()
        .filter(|row| key(row) == own)
        .count()
        > 1
}

fn is_omitted(report: &Report, pointer: &str) -> bool {
    report.losses().iter().any(|loss| {
        loss.reason != LossReason::MeaningChanged
            && format!("{pointer}/").starts_with(&format!("{}/", loss.pointer))
    })
}

/// The addresses of the schemas that declare the value at `pointer`, in any arm.
fn addresses(root: Schema, pointer: &str) -> BTreeSet<String> {
    let mut places = vec![(root, format!("{}#", root.file))];
    for step in steps(pointer) {
        let mut holders = std::mem::take(&mut places);
        while let Some((schema, address)) = holders.pop() {
            let at = |pointer: &str| Some(schema.with(schema.json.pointer(pointer)?));
            if let Some(reference) = schema.json["$ref"].as_str() {
                let inside = reference.split_once('#').map_or("", |(_, inside)| inside);
                let inside = inside.replace("/properties", "").replace("/items", "/*");
                let target = schema.referent();
                holders.push((target, format!("{}#{inside}", target.file)));
            }
            let lists = ["allOf", "anyOf", "oneOf"].map(|keyword| schema.json[keyword].as_array());
            let parts = lists.into_iter().flatten().flatten();
            holders.extend(parts.map(|json| (schema.with(json), address.clone())));
            let member = at(&child("/properties", &step));
            places.extend(member.map(|member| (member, child(&address, &step))));
            places.extend(at("/items").map(|items| (items, format!("{address}/*"))));
        }
    }
    let referents = places
        .iter()
        .filter(|(schema, _)| schema.json["$ref"].is_string());
    let files: Vec<_> = (referents.map(|(schema, _)| schema.referent()))
        .map(|schema| format!("{}#", schema.file))
        .collect();
    (places.into_iter().map(|(_, address)| address))
        .chain(files)
        .collect()
}

fn accepted_proposal() -> Value {
    let allocation = json!({"product_id": "trail-display", "allocation_percentage": 100});
    let proposal = json!({"proposal_id": "plan-1", "name": "Summer", "allocations": [allocation]});
    with(proposal, json!({"proposal_status": "accepted"}))
}

#[test]
fn dropping_leaves_the_qualified_thing() {
    let offer = with(
        catalogue(json!([product(json!({}))])),
        json!({"proposals": [accepted_proposal()]}),
    );
    let offer = || response("get_products", V3_2, offer.clone());
    offer().to(V3_1).has("/proposals", json!([]));
    (offer().dropping().to(V3_1))
        .has("/proposals/0/name", json!("Summer"))
        .loses(&["/proposals/0/proposal_status enum_unavailable"]);
}

#[test]
fn a_proposal_goes_with_a_product_or_a_price_that_it_names() {
    let proposal = |price: &str| {
        let allocation = json!({"product_id": "trail-display", "pricing_option_id": price, "allocation_percentage": 100});
        json!({"proposal_id": price, "name": "Summer", "allocations": [allocation]})
    };
    let offer = |prices: Value| {
        let products = json!([product(json!({"pricing_options": prices}))]);
        let proposals = json!({"proposals": [proposal("share"), proposal("cpm-eur")]});
        response("get_products", V3_2, with(catalogue(products), proposals)).to(V3_1)
    };
    offer(json!([revenue_share(), cpm()])).has("/proposals", json!([proposal("cpm-eur")]));
    offer(json!([revenue_share()])).has("/proposals", json!([]));
}

#[test]
fn rows_go_together_only_when_the_qualifier_alone_told_them_apart() {
    let placement = |publisher: &str, id: &str| json!({"kind": "seller_inline", "mode": "targetable", "name": "Top", "placement_id": id, "publisher_domain": publisher});
    let offer = |second: &str| {
        let placements = [placement("a.test", "top"), placement("b.test", second)];
        let products = json!([product(json!({"placements": placements}))]);
        response("get_products", V3_1, catalogue(products)).to(V3_0)
    };
    offer("top").lacks("/products/0/placements");
    offer("side").has("/products/0/placements/1/placement_id", json!("side"));
}
