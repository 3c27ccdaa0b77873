//! Results that are saved, and taken up by a client that knows nothing of the first.

use adcp::{App3_1, Json, LossClass, Map, Model, v3_1};
use adcp_agent::Transport::{A2a, Mcp};
use adcp_agent::accounts::AccountKey;
use adcp_agent::{CallOptions, Client, Validation};

use super::*;

type Buy = TaskResult<CreateMediaBuyResponse>;

const SAMPLE: &str = include_str!("first-format.json");

fn load(json: &str) -> serde_json::Result<Buy> {
    serde_json::from_value(json!({"format": 1, "json": json}))
}

fn account() -> Value {
    json!({"brand": {"domain": "boots.example"}, "operator": "agency.example", "currency": "EUR"})
}

async fn queueing(versions: &'static [&str], result: Value) -> Scripted {
    let done = task("completed", json!({"result": result}));
    seller(versions, BUY, queue(NAMES[0], done)).await
}

#[tokio::test]
async fn a_saved_buy_ends_as_it_would_have() {
    let releases: [&[&str]; 3] = [&["3.0"], &["3.1"], &["3.2"]];
    for (versions, transport) in (releases.into_iter()).flat_map(|it| [(it, Mcp), (it, A2a)]) {
        let mut result = confirmation();
        if versions == ["3.0"] {
            result.as_object_mut().unwrap().remove("media_buy_status");
            result["status"] = json!("active");
        }
        let seller = queueing(versions, result).await;
        let [first, second] = [(); 2].map(|()| eager(transport, &seller.origin));
        let request: adcp::v3_2::CreateMediaBuyRequest =
            model(with(value(&buy()), json!({"account": account()})));
        let pending = first.call(&request).await;
        let restored = reloaded(&pending);
        assert_eq!(restored.metadata, pending.metadata);
        assert_eq!(restored.data, pending.data);

        let expected = first.wait(pending, LIMIT).await;
        // It is saved again before any client has seen it.
        let done = second.wait(reloaded(&restored), LIMIT).await;
        assert_eq!(done.to_json().unwrap(), expected.to_json().unwrap());
        assert_eq!(wire_version(&done), Some(versions[0]));
        let is_reduced = versions != ["3.2"];
        assert_eq!(lost(&done).contains(&"/account/currency"), is_reduced);
        let data = value(&reloaded(&done).into_data().unwrap());
        assert_eq!(data["media_buy_status"], "active");

        let key = AccountKey::of(&account().into()).unwrap();
        let record = second.accounts().record(&key).await.unwrap();
        assert_eq!(record.is_some(), is_reduced);
        assert_eq!(record, first.accounts().record(&key).await.unwrap());
        let polls = seller.calls(NAMES[0]);
        assert_eq!(polls[0].arguments(), polls[1].arguments());
        assert_eq!(seller.calls(BUY).len(), 1);
    }
}

#[tokio::test]
async fn a_task_that_a2a_holds_is_taken_up() {
    let seller = seller(&["3.2"], BUY, |heard| match heard.method() {
        "SendMessage" => heard.result(json!({"task": a2a_task(state("WORKING"), json!({}))})),
        _ => heard.result(a2a_task(state("COMPLETED"), confirmation())),
    })
    .await;
    let pending = eager(A2a, &seller.origin).call(&buy()).await;
    assert!(pending.is_pending(), "{pending:?}");
    let done = eager(A2a, &seller.origin).poll(reloaded(&pending)).await;
    assert_eq!(value(&done.into_data().unwrap())["media_buy_id"], "buy-1");
}

#[tokio::test]
async fn the_answer_is_validated_as_the_call_asked() {
    let novel = with(confirmation(), json!({"media_buy_status": "dormant"}));
    let seller = queueing(&["3.2"], novel).await;
    for (mode, fails) in [(Validation::Strict, true), (Validation::Tolerant, false)] {
        let options = CallOptions::new().response_validation(mode);
        let pending = eager(Mcp, &seller.origin).call_with(&buy(), options).await;
        assert!(pending.is_pending(), "{pending:?}");
        let done = eager(Mcp, &seller.origin).poll(reloaded(&pending)).await;
        assert_eq!(done.is_failed(), fails, "{done:?}");
        let kept = reloaded(&done);
        assert_eq!(kept.adcp_error, done.adcp_error);
        assert_eq!(kept.metadata, done.metadata);
    }
}

#[tokio::test]
async fn only_a_client_of_the_same_application_takes_it_up() {
    let seller = queueing(&["3.1"], confirmation()).await;
    let older = || {
        let url = format!("{}/mcp", seller.origin);
        Client::builder_for::<App3_1>(Mcp, &url).build().unwrap()
    };
    let request: v3_1::CreateMediaBuyRequest = model(value(&buy()));
    let pending = reloaded(&older().call(&request).await);

    let refused = eager(Mcp, &seller.origin).wait(pending, LIMIT).await;
    let fault = refused.metadata.poll_error.as_ref().unwrap();
    assert_eq!(fault.code(), "CONFIGURATION_ERROR");
    assert!(fault.message().contains("a 3.1 application"), "{fault}");
    assert!(refused.is_pending() && polls(&seller).is_empty());

    let done: v3_1::CreateMediaBuyResponse = older().poll(refused).await.into_data().unwrap();
    assert_eq!(value(&done)["media_buy_id"], "buy-1");
}

#[tokio::test]
async fn it_holds_exact_numbers_and_the_request_but_no_header() {
    const LONG: &str = "0.1234567890123456789012345678901";
    let seller = Scripted::mcp(&["3.2"], |heard| {
        let payload = json!({"status": "submitted", "task_id": "t-1", "ext": {"share": "LONG"}});
        let frame = heard.frame(json!({"content": [], "structuredContent": payload}));
        frame.to_string().replace("\"LONG\"", LONG).into_response()
    })
    .await;
    let client = builder(Mcp, &seller.origin).bearer("secret-token");
    let ext = Map::<Json>::from_json(r#"{"serial": 123456789012345678901234567890}"#).unwrap();
    let pending = client.build().unwrap().call(&buy().with_ext(ext)).await;

    let restored = reloaded(&pending);
    assert!(restored.to_json().unwrap().contains(LONG));
    let saved = serde_json::to_string(&restored).unwrap();
    assert_eq!(saved.matches("123456789012345678901234567890}").count(), 2);
    assert!(!saved.contains("secret-token"));
    assert!(!format!("{restored:?}").contains("boots.example"));
}

#[tokio::test]
async fn the_first_format_is_still_read_and_written() {
    let pending = load(SAMPLE).unwrap();
    assert_eq!(
        pending.metadata.conversion.losses[0].class,
        LossClass::Identity
    );
    let written = serde_json::to_value(&pending).unwrap();
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    assert_eq!(written["format"], 1);
    assert_eq!(parse(written["json"].as_str().unwrap()), parse(SAMPLE));

    let id = json!({"agent_url": "https://formats.trails.example/", "id": "box"});
    let package = json!({"package_id": "p1", "product_id": "guides", "format_ids": [id]});
    let result = with(confirmation(), json!({"packages": [package]}));
    let seller = queueing(&["3.1"], result).await;
    let done = eager(Mcp, &seller.origin).wait(pending, LIMIT).await;
    assert_eq!(lost(&done), ["/account/currency"]);
    assert_eq!(
        value(&done.into_data().unwrap())["packages"][0]["format_option_refs"],
        json!([{"scope": "product", "format_option_id": "mrec"}])
    );
    let poll = seller.calls(NAMES[0])[0].arguments().clone();
    assert_eq!(poll["adcp_version"], "3.1");
    assert_eq!(poll["account"], parse(SAMPLE)["call"]["sent"]["account"]);
}

#[tokio::test]
async fn metadata_in_a_release_that_is_not_shipped_waits_for_a_client() {
    // Only the metadata is changed, as if the client's tables had a release that the crate's lack.
    let mut saved: Value = serde_json::from_str(SAMPLE).unwrap();
    saved["metadata"]["conversion"]["wire_version"] = json!("3.9");
    let pending = load(&saved.to_string()).unwrap();
    assert_eq!(
        (pending.metadata.sent_version, lost(&pending)),
        (None, vec![])
    );
    assert!(pending.metadata.warnings[1].message.contains("left out"));

    let seller = seller(&["3.1"], BUY, unknown_tool).await;
    let client = eager(Mcp, &seller.origin);
    let polled = client.poll(pending).await;
    assert_eq!(polled.metadata.sent_version, Some(adcp::V3_1.into()));
    assert_eq!(lost(&polled), ["/account/currency"]);

    saved["call"]["version"] = json!("3.9");
    let refused = client.poll(load(&saved.to_string()).unwrap()).await;
    let fault = refused.metadata.poll_error.unwrap();
    assert!(fault.message().contains("is in 3.9"), "{fault}");
}

#[test]
fn what_cannot_be_read_is_refused_without_being_quoted() {
    let later = serde_json::from_value::<Buy>(json!({"body": [], "format": 3}));
    let later = later.unwrap_err().to_string();
    assert!(
        later.contains("has format 3") && later.contains("reads up to format 2"),
        "{later}"
    );

    for damaged in [
        &SAMPLE[..200],
        &SAMPLE.replace("\"tolerant\"", "\"secret\""),
    ] {
        let fault = load(damaged).unwrap_err().to_string();
        assert!(
            fault.contains("damaged") && !fault.contains("secret"),
            "{fault}"
        );
    }

    let saved = json!({"format": 1, "json": SAMPLE});
    let other = serde_json::from_value::<TaskResult<adcp::v3_2::ListAccountsResponse>>(saved);
    assert!(other.unwrap_err().to_string().contains("another type"));
}
