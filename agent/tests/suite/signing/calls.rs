//! Our client against our server.

use std::future::pending;
use std::sync::{Arc, Mutex};

use adcp::{V3_0, V3_1, V3_2};
use adcp_agent::verifier::RequestSigning;
use adcp_agent::{AdcpError, CallOptions, ClientBuilder, Delivery, Listener, Server, Transport};
use axum::Router;
use axum::extract::Request;
use axum::middleware::map_request;
use axum::response::Redirect;
use axum::routing::any;
use serde_json::{Value, json};

use super::*;
use crate::support::wire::{self, JSON, tool_call};
use crate::support::{
    TRANSPORTS, builder, details, dispatch, error, list_accounts, serve, server, value,
};

/// The `Signature` of each POST that arrived, or nothing.
type Log = Arc<Mutex<Vec<Option<String>>>>;

async fn start(
    seller: SellerBuilder,
    signer: Signer,
    route: impl FnOnce(Server) -> Router,
) -> (String, Log) {
    let listener = Listener::loopback(0).await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let rules = RequestSigning::new(verifier([signer]), &origin).required_for(["list_accounts"]);
    let log = Log::default();
    let kept = log.clone();
    let note = move |request: Request| {
        if request.method() == Method::POST {
            let signature = request.headers().get("signature");
            (kept.lock().unwrap()).push(signature.map(|it| it.to_str().unwrap().to_owned()));
        }
        std::future::ready(request)
    };
    let router = route(server(seller.request_signing(rules))).layer(map_request(note));
    tokio::spawn(listener.serve(router, pending()));
    (origin, log)
}

/// Whom the handler saw, or else the signature's error or the call's.
async fn caller(builder: ClientBuilder) -> Value {
    let result = list_accounts(&builder.build().unwrap()).await;
    match &result.data {
        Some(data) if result.adcp_error.is_none() => value(data)["ext"]["caller"].take(),
        _ => (details(&result).get("signature_error").cloned())
            .unwrap_or(error(&result).code().into()),
    }
}

#[tokio::test]
async fn a_signer_is_the_caller_in_each_release_on_both_transports() {
    for algorithm in [Algorithm::Ed25519, Algorithm::EcdsaP256] {
        for release in [V3_0, V3_1, V3_2] {
            let key = SigningKey::generate(algorithm, "k").unwrap();
            let seller = identified_seller().releases([release]);
            let (origin, log) = start(seller, signer("buyer", &key), Server::into_router).await;
            for transport in TRANSPORTS {
                let client = || builder(transport, &origin);
                assert_eq!(caller(client()).await, "request_signature_required");
                assert_eq!(
                    caller(client().server_version(release).sign_with(key.clone())).await,
                    "buyer"
                );
                let signatures = Vec::from_iter(log.lock().unwrap().drain(..).flatten());
                assert_eq!(signatures.len(), 1);
                assert_eq!(signatures[0].ends_with("==:"), release == V3_2);
            }
        }
    }
}

#[tokio::test]
async fn an_older_buyer_is_read_in_the_profile_that_it_is_registered_with() {
    let key = key("k");
    for (signer, expected) in [
        (signer("buyer", &key), "request_signature_header_malformed"),
        (signer("buyer", &key).request_profile(LEGACY), "buyer"),
    ] {
        let (origin, _) = start(identified_seller(), signer, Server::into_router).await;
        for transport in TRANSPORTS {
            let client = || builder(transport, &origin).sign_with(key.clone());
            assert_eq!(caller(client().ceiling(V3_0)).await, expected);
            assert_eq!(caller(client()).await, "buyer");
        }
    }
}

#[tokio::test]
async fn a_refused_call_is_sent_once_and_a_large_one_is_verified() {
    let key = key("k");
    let (origin, log) = start(
        identified_seller(),
        signer("buyer", &key),
        Server::into_router,
    )
    .await;
    for transport in TRANSPORTS {
        let stranger = builder(transport, &origin).sign_with(super::key("j"));
        let result = list_accounts(&stranger.build().unwrap()).await;
        assert_eq!(
            (error(&result).code(), result.metadata.delivery),
            ("AUTH_INVALID", Delivery::Answered)
        );
        assert_eq!(log.lock().unwrap().drain(..).flatten().count(), 1);

        let client = builder(transport, &origin)
            .sign_with(key.clone())
            .build()
            .unwrap();
        let large = json!({"context": {"note": "x".repeat(64 << 10)}}).to_string();
        let result = client
            .call_json("list_accounts", large, CallOptions::new())
            .await;
        assert_eq!(
            value(&result.into_data().unwrap())["ext"]["caller"],
            "buyer"
        );
        log.lock().unwrap().clear();
    }
}

#[tokio::test]
async fn a_redirect_to_a_nested_router_is_signed_afresh() {
    let key = key("k");
    let route = |server: Server| {
        let moved = any(async || Redirect::temporary("/agents/a/mcp?tenant=1"));
        Router::new()
            .route("/mcp", moved)
            .nest("/agents/a", server.into_router())
    };
    let (origin, _) = start(identified_seller(), signer("buyer", &key), route).await;
    assert_eq!(
        caller(builder(Transport::Mcp, &origin).sign_with(key)).await,
        "buyer"
    );
}

#[tokio::test]
async fn a_signature_lifts_a_hooks_401_and_not_its_403() {
    fn check(headers: &HeaderMap) -> Result<Option<Identity>, AdcpError> {
        match headers.get("authorization").map(|it| it.as_bytes()) {
            Some(b"Bearer good") => Ok(Some(Identity::new("token"))),
            Some(_) => Err(AdcpError::new("PERMISSION_DENIED", "barred")),
            None => Err(AdcpError::new("AUTH_MISSING", "no token")),
        }
    }
    let hooks: [fn(Server) -> Router; 2] = [
        |server| {
            server
                .authenticate_headers(async |it: http::Request<()>| check(it.headers()))
                .into_router()
        },
        |server| {
            server
                .authenticate(async |it: http::Request<axum::body::Bytes>| check(it.headers()))
                .into_router()
        },
    ];
    let key = key("k");
    for hook in hooks {
        let (origin, log) = start(identified_seller(), signer("buyer", &key), hook).await;
        for transport in TRANSPORTS {
            let plain = || builder(transport, &origin);
            let signing = || plain().sign_all_with(key.clone(), Profile::Request);
            assert_eq!(caller(signing()).await, "buyer");
            assert!(log.lock().unwrap().iter().all(Option::is_some));
            assert_eq!(caller(plain()).await, "AUTH_MISSING");
            assert_eq!(caller(plain().bearer("good")).await, "token");
            assert_eq!(caller(signing().bearer("good")).await, "token");
            assert_eq!(caller(signing().bearer("bad")).await, "PERMISSION_DENIED");
            log.lock().unwrap().clear();
        }
    }
}

#[tokio::test]
async fn a_batch_is_verified_whole_and_once() {
    let key = key("k");
    let (origin, _) = start(
        identified_seller(),
        signer("buyer", &key),
        Server::into_router,
    )
    .await;
    let batch = json!([
        tool_call("get_adcp_capabilities", json!({})),
        tool_call("list_accounts", json!({}))
    ])
    .to_string();
    let sample = Sample::new(&format!("{origin}/mcp"), &batch).signed(
        &key,
        Profile::Request,
        SystemTime::now(),
    );
    let lines = Vec::from_iter(
        sample
            .headers
            .keys()
            .map(|name| format!("{name}: {}", sample.header(name.as_str()))),
    );
    let signed = Vec::from_iter(lines.iter().map(String::as_str));
    let served = wire::send(&origin, "POST /mcp", &signed, &batch).await;
    assert_eq!(
        served.json[1]["result"]["structuredContent"]["ext"]["caller"],
        "buyer"
    );
    let endless = json!(vec![json!({}); 10_000]).to_string();
    let refused = wire::send(&origin, "POST /mcp", &signed, &endless).await;
    assert_eq!(refused.status, 400, "it is refused before it is verified");
    for (headers, code) in [(&[JSON][..], "required"), (&signed, "replayed")] {
        let refused = wire::send(&origin, "POST /mcp", headers, &batch).await;
        let challenge = format!(r#"www-authenticate: signature error="request_signature_{code}""#);
        assert_eq!(refused.status, 401);
        assert!(
            refused.head.to_lowercase().contains(&challenge),
            "{refused:?}"
        );
    }
}

#[tokio::test]
async fn a_seller_that_does_not_verify_ignores_signatures() {
    let origin = serve(identified_seller()).await;
    for transport in TRANSPORTS {
        let client = builder(transport, &origin).sign_all_with(key("k"), Profile::Request);
        assert_eq!(caller(client).await, Value::Null);
    }
}

#[tokio::test]
async fn the_capabilities_follow_the_settings_in_each_release() {
    let rules = RequestSigning::new(verifier([]), ORIGIN)
        .required_for(["list_accounts"])
        .methods_warn_for(["tasks/cancel"]);
    let seller = identified_seller().request_signing(rules).build().unwrap();
    for version in ["3.0", "3.1", "3.2"] {
        let request = json!({"adcp_version": version});
        let found = dispatch(&seller, Transport::Mcp, "get_adcp_capabilities", request).await;
        let signing = &found["request_signing"];
        assert_eq!(signing["covers_content_digest"], "required", "{found}");
        assert_eq!(signing["required_for"], json!(["list_accounts"]));
        assert_eq!(
            signing["supported_for"],
            json!(["get_adcp_capabilities", "list_accounts"])
        );
        assert_eq!(
            found["identity"]["key_origins"],
            json!({"request_signing": ORIGIN})
        );
        if version != "3.0" {
            assert_eq!(
                signing["protocol_methods_supported_for"],
                json!(["tasks/cancel"])
            );
            assert_eq!(
                found["identity"]["brand_json_url"],
                format!("{ORIGIN}/brand.json")
            );
        }
    }
}
