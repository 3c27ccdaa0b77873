//! Translation keeps every valid message of the corpus in `ADCP_CORPUS` valid.

use std::collections::BTreeMap;
use std::{env, fs};

use adcp::RELEASES;

use super::seller::Shop;
use super::*;

/// A small request that is valid in every release, for each tool that names formats.
fn request_for(tool: &str) -> Option<Value> {
    Some(match tool {
        "get_products" => brief(),
        "create_media_buy" => buy("guides", json!({})),
        "update_media_buy" => mutation(json!({"media_buy_id": "buy-1"})),
        "get_media_buys" | "list_creatives" => json!({}),
        "get_creative_delivery" => json!({"creative_ids": ["c1"]}),
        "sync_creatives" => sync(json!({"format_id": standard("video_30s")})),
        _ => return None,
    })
}

/// Functions that always answer, so that the corpus's made-up ids get translated.
fn obliging() -> Formats {
    Formats::new()
        .resolver(|_| models(&[own("box")]))
        .converter(|_| Some(json!({"format_kind": "image", "params": {}}).into()))
}

#[test]
#[ignore = "needs a corpus"]
fn translation_never_makes_a_valid_message_invalid() {
    let corpus =
        fs::read_to_string(env::var("ADCP_CORPUS").expect("ADCP_CORPUS must name a corpus"))
            .unwrap();
    let (mut count, mut outcomes) = (0, BTreeMap::<_, u32>::new());
    for line in corpus.lines().filter(|line| line.contains("\"format_")) {
        let case: Value = serde_json::from_str(line).unwrap();
        let [tool, direction, from, to] =
            ["tool", "direction", "from", "to"].map(|name| case[name].as_str().unwrap());
        let [from, to] = [from, to].map(|name| RELEASES.get(name).unwrap());
        let (subject, payload) = (
            Subject::message(tool, direction.parse().unwrap()),
            &case["payload"],
        );
        let Some(request) = request_for(tool).filter(|_| {
            from.validate(subject, payload.to_string())
                .unwrap()
                .is_empty()
        }) else {
            continue;
        };
        count += 1;
        for formats in [Formats::new(), obliging()] {
            let shop = |release| Shop::new(release, |builder| builder.formats(formats.clone()));
            // The buyer and the shop validate whatever they send or hand on.
            let error = match (direction, from == V3_2) {
                ("request", true) => Buyer::knowing(to, &formats)
                    .send(tool, payload)
                    .err()
                    .unwrap_or_default(),
                ("request", false) => {
                    let exchange = shop(from).call(tool, payload, &json!("CONFLICT"));
                    match exchange.handled {
                        Value::Null => exchange.reply["adcp_error"].clone(),
                        _ => Value::Null,
                    }
                }
                ("response", true) => {
                    let reply = shop(to).call(tool, &request, payload).reply;
                    reply["adcp_error"].clone()
                }
                ("response", false) => Buyer::knowing(from, &formats)
                    .attempt(tool, &request, payload)["adcp_error"]
                    .clone(),
                _ => continue,
            };
            let is_ours = error["details"].get("issues").is_some()
                || error["message"] == "the seller failed while handling the request";
            assert!(!is_ours, "{}: {error}", case["id"]);
            let code = match error["code"].as_str() {
                Some(code) if payload.to_string().contains(code) => "a failure already",
                code => code.unwrap_or("passed"),
            };
            *outcomes.entry(code.to_owned()).or_default() += 1;
        }
    }
    println!("{count} messages, twice each: {outcomes:?}");
    assert!(
        outcomes["passed"] > count,
        "most are refused, so little was checked"
    );
}
