//! What a seller does with unsigned and badly signed requests.

use std::future::ready;

use adcp::v3_2::{BuyProductsRequest, ListProductsRequest};
use adcp_agent::verifier::{Operation, RequestSigning, SignedBy};
use adcp_agent::{AdcpError, Transport};
use serde_json::json;

use super::*;
use crate::support::wire::{message, rpc, tool_call};
use crate::support::{dispatch, observant_seller};

#[tokio::test]
async fn the_lists_and_the_credential_decide() {
    let key = key("k");
    let rules = RequestSigning::new(verifier([signer("signer", &key)]), ORIGIN)
        .required_for(["create_media_buy", "get_task_status"])
        .warn_for(["sync_creatives"])
        .methods_required_for(["tools/list"]);
    let call = |tool| tool_call(tool, json!({}));
    let config = json!({"url": "https://buyer.example", "authentication": {}});
    let with = |arguments| tool_call("get_products", arguments);
    let (required, invalid) = ("request_signature_required", "request_signature_invalid");
    let unknown = "request_signature_key_unknown";
    let [open, strict, lenient, always] = [
        ["nobody", "token", invalid],
        [required, "token", invalid],
        [required, "token", "token"],
        [required, required, unknown],
    ];
    // Unsigned and alone, unsigned with a token, and badly signed with a token.
    for (body, expected) in [
        (call("get_products"), open),
        (call("create_media_buy"), strict),
        (call("tasks_get"), strict),
        (rpc("tools/list", json!({})), strict),
        (call("sync_creatives"), lenient),
        (
            json!([call("get_products"), call("create_media_buy")]),
            strict,
        ),
        (
            json!([call("get_products"), call("sync_creatives")]),
            strict,
        ),
        (with(json!({"push_notification_config": config})), always),
        (
            with(json!({"accounts": [{"notification_configs": [{}, config]}]})),
            always,
        ),
        (
            with(json!({"push_notification_config": {"authentication": null}})),
            open,
        ),
        (
            with(json!({"context": {"push_notification_config": config}})),
            open,
        ),
    ] {
        let unsigned = Sample::new(ORIGIN, &body.to_string());
        let signed = |key| {
            unsigned
                .clone()
                .signed(key, Profile::Request, SystemTime::now())
        };
        let admit = async |sample: &Sample, token: bool| {
            let operations = Operation::all_in(Transport::Mcp, sample.message()).unwrap();
            let credential = token.then(|| Identity::new("token"));
            match rules.admit(&operations, sample.message(), credential).await {
                Ok(None) => "nobody".to_owned(),
                Ok(Some(it)) => it.id().to_owned() + it.get::<SignedBy>().map_or("", |_| " signed"),
                Err(error) => error.code(),
            }
        };
        let stranger = super::key("k");
        let forged = signed(&stranger);
        let found = [
            admit(&unsigned, false).await,
            admit(&unsigned, true).await,
            admit(&forged, true).await,
        ];
        assert_eq!(found, expected, "{body}");
        assert_eq!(admit(&forged, false).await, invalid);
        assert_eq!(admit(&signed(&key), false).await, "signer signed");
        // Only the token's own holder can vouch for a webhook's secret.
        let vouched = if expected == always {
            unknown
        } else {
            "token signed"
        };
        assert_eq!(admit(&signed(&key), true).await, vouched);
        let lone = unsigned.clone().with("signature", "sig1=::");
        assert_eq!(
            admit(&lone, true).await,
            "request_signature_header_malformed"
        );
    }
}

#[tokio::test]
async fn a_caller_that_is_a_signer_must_sign_for_itself() {
    let [own, other] = ["own", "other"].map(key);
    let signers = [
        signer("ann", &own),
        signer("copy", &own),
        signer("bob", &other),
    ];
    let rules = RequestSigning::new(verifier(signers), ORIGIN);
    let secret = r#"{"push_notification_config": {"authentication": {}}}"#;
    for arguments in ["{}", secret] {
        let operations = [Operation::of_tool("create_media_buy", arguments)];
        for (key, is_admitted) in [(&own, true), (&other, false)] {
            let sample = Sample::plain().signed(key, Profile::Request, SystemTime::now());
            let caller = rules.admit(&operations, sample.message(), Some(Identity::new("ann")));
            assert_eq!(caller.await.is_ok(), is_admitted);
        }
    }
}

#[tokio::test]
async fn another_name_for_what_is_listed_is_listed_too() {
    let rules = RequestSigning::new(verifier([]), ORIGIN)
        .required_for(["buy_products"])
        .warn_for(["list_products"])
        .methods_required_for(["SendMessage"]);
    let refusal = || AdcpError::new("PRODUCT_NOT_FOUND", "None.");
    let seller = identified_seller()
        .handle(move |_: ListProductsRequest, _| ready(Err(refusal())))
        .handle(move |_: BuyProductsRequest, _| ready(Err(refusal())))
        .facades(MemoryStore::new())
        .request_signing(rules);
    let (seller, request) = (seller.build().unwrap(), json!({"adcp_version": "3.2"}));
    let declared = dispatch(&seller, Transport::Mcp, "get_adcp_capabilities", request).await;
    let lists = ["required_for", "warn_for", "protocol_methods_required_for"];
    assert_eq!(
        json!(lists.map(|list| &declared["request_signing"][list])),
        json!([
            ["buy_products", "create_media_buy"],
            ["get_products", "list_products"],
            ["SendMessage", "message/send"],
        ])
    );
}

#[test]
fn an_older_application_can_list_the_method_that_it_can_spell() {
    let rules = RequestSigning::new(verifier([]), ORIGIN).methods_required_for(["message/send"]);
    let seller = adcp_agent::Seller::builder_for::<adcp::App3_1>("Trails")
        .protocol("signals")
        .identity(&format!("{ORIGIN}/brand.json"), ORIGIN);
    assert_eq!(seller.request_signing(rules).build().err(), None);
}

#[test]
fn a_body_must_name_one_operation() {
    let call = json!({"data": {"skill": "get_products", "parameters": {}}});
    let send = |parts| message("message/send", parts).to_string();
    let mcp = tool_call("get_products", json!({})).to_string();
    for (transport, body, is_clear) in [
        (Transport::A2a, send(json!([{"text": "buy"}, call])), true),
        (Transport::A2a, send(json!([call, {"data": {}}])), false),
        (Transport::A2a, send(json!([call, {"url": "a"}])), false),
        (Transport::A2a, send(json!([{"text": "buy"}])), false),
        (
            Transport::A2a,
            send(json!([{"data": {"skill": "a", "SKILL": "b"}}])),
            false,
        ),
        (
            Transport::Mcp,
            mcp.replace(r#""name""#, r#""name":"a","name""#),
            false,
        ),
        (
            Transport::Mcp,
            mcp.replace(r#""name""#, r#""title""#),
            false,
        ),
        (Transport::Mcp, mcp, true),
    ] {
        let found = Operation::all_in(transport, Sample::new(ORIGIN, &body).message());
        let found = found.map_or_else(|it| it.code(), |it| it[0].tool().unwrap().to_owned());
        assert_eq!(
            found,
            if is_clear {
                "get_products"
            } else {
                "request_body_malformed"
            },
            "{body}"
        );
    }
}

#[test]
fn settings_that_cannot_hold_are_refused() {
    let rules = || RequestSigning::new(verifier([]), ORIGIN);
    let either = Profile::LegacyRequest(DigestCoverage::Either);
    for (seller, rules, cause) in [
        (observant_seller(), rules(), "`identity`"),
        (
            observant_seller().identity("http://a.example", ORIGIN),
            rules(),
            "https://",
        ),
        (
            identified_seller(),
            RequestSigning::new(verifier([]), "seller"),
            "public origin",
        ),
        (
            identified_seller(),
            rules().required_for(["buy"]),
            "no AdCP tool",
        ),
        (
            identified_seller(),
            rules().methods_warn_for(["tools/call"]),
            "no method",
        ),
        (
            identified_seller(),
            rules()
                .required_for(["get_products"])
                .warn_for(["get_products"]),
            "both",
        ),
        (
            identified_seller(),
            rules().profile(either),
            "must require the digest",
        ),
    ] {
        let error = seller
            .request_signing(rules)
            .build()
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}
