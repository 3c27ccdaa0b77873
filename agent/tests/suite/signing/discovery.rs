//! Keys that are fetched, from a site on 127.0.0.1.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use adcp_agent::verifier::Keys;
use adcp_agent::{KeyFetcher, Transport};
use axum::Router;
use axum::response::IntoResponse;
use futures_util::future::join_all;
use http::{StatusCode, Uri};
use serde_json::{Value, json};

use super::*;
use crate::support::serve_router;

const JWKS: &str = "/.well-known/jwks.json";

/// Serves documents by path. That at `/mcp` is the capabilities.
#[derive(Clone, Default)]
struct Site {
    origin: String,
    documents: Arc<Mutex<HashMap<&'static str, String>>>,
    requests: Arc<AtomicUsize>,
}

impl Site {
    async fn start(key: &SigningKey) -> Self {
        let site = Self::default();
        site.put(JWKS, Jwks::of([key]).to_json());
        let served = site.clone();
        let answer = move |uri: Uri, body: String| {
            served.requests.fetch_add(1, Ordering::Relaxed);
            let document = served.documents.lock().unwrap().get(uri.path()).cloned();
            let response = match (
                document.filter(|it| !it.is_empty()),
                serde_json::from_str::<Value>(&body),
            ) {
                (None, _) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
                (Some(document), Err(_)) => document.into_response(),
                (Some(document), Ok(frame)) => {
                    let content: Value = serde_json::from_str(&document).unwrap();
                    let result = json!({"protocolVersion": "2025-11-25", "content": [], "structuredContent": content});
                    json!({"jsonrpc": "2.0", "id": frame["id"], "result": result})
                        .to_string()
                        .into_response()
                }
            };
            std::future::ready(response)
        };
        Self {
            origin: serve_router(Router::new().fallback(answer)).await,
            ..site
        }
    }

    fn put(&self, path: &'static str, document: String) {
        self.documents.lock().unwrap().insert(path, document);
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }
}

async fn verdict_at(keys: &Keys, key: &SigningKey, profile: Profile, now: u64) -> String {
    let verifier = verifier([Signer::new(Identity::new("buyer"), keys.clone())]);
    let sample = Sample::plain().signed(key, profile, at(now));
    verdict(&verifier.clock(move || at(now)), profile, &sample).await
}

#[tokio::test]
async fn fetches_are_shared_rationed_and_repeated_in_time() {
    let [old, new] = ["old", "new"].map(key);
    let site = Site::start(&old).await;
    let keys = KeyFetcher::loopback()
        .unwrap()
        .jwks_uri(&site.url(JWKS))
        .unwrap();
    let first = join_all((0..8).map(|_| verdict_at(&keys, &old, Profile::Request, NOW))).await;
    assert_eq!(first, ["buyer"; 8]);

    let replaced = key("new");
    let (rotated, down) = (Jwks::of([&new]).to_json(), String::new());
    let (unknown, unavailable) = (
        "request_signature_key_unknown",
        "request_signature_jwks_unavailable",
    );
    for (document, key, later, expected, fetches) in [
        (&rotated, &new, 29, unknown, 1),
        (&rotated, &old, 30, "buyer", 1),
        (&rotated, &new, 30, "buyer", 2),
        (&rotated, &old, 31, unknown, 2),
        (&down, &old, 60, unavailable, 3),
        (&down, &replaced, 61, unavailable, 3),
        (&down, &new, 1829, "buyer", 3),
        (&down, &new, 1830, unavailable, 4),
        (&rotated, &new, 1889, unavailable, 4),
        (&rotated, &new, 1890, "buyer", 5),
    ] {
        site.put(JWKS, document.clone());
        let found = verdict_at(&keys, key, Profile::Request, NOW + later).await;
        assert_eq!(
            (&*found, site.requests.load(Ordering::Relaxed)),
            (expected, fetches),
            "at {later}"
        );
    }
}

#[tokio::test]
async fn a_copied_key_does_not_stand_in_for_its_owners_which_is_out_of_reach() {
    let key = key("ann-1");
    let (owner, copier) = (Site::start(&key).await, Site::start(&key).await);
    owner.put(JWKS, String::new());
    let fetched = |id, site: &Site| {
        let keys = KeyFetcher::loopback().unwrap().jwks_uri(&site.url(JWKS));
        Signer::new(Identity::new(id), keys.unwrap())
    };
    let sample = Sample::plain().signed(&key, Profile::Webhook, SystemTime::now());

    let expecting = verifier([fetched("ann", &owner), fetched("bob", &copier)]);
    let refusal = expecting.verify_as("ann", Profile::Webhook, sample.message());
    assert_eq!(refusal.await.unwrap_err().status(), 503);
    let reserving = verifier([
        fetched("ann", &owner).key_id_prefix("ann-"),
        fetched("bob", &copier),
        fetched("al", &copier).key_id_prefix("a"),
    ]);
    assert_eq!(
        verdict(&reserving, Profile::Webhook, &sample).await,
        "webhook_signature_jwks_unavailable"
    );
    let refusal = reserving.verify_as("bob", Profile::Webhook, sample.message());
    assert_eq!(refusal.await.unwrap_err().status(), 401);
    assert_eq!(copier.requests.load(Ordering::Relaxed), 0);
}

#[tokio::test]
async fn each_break_in_the_chain_to_an_agents_keys_has_its_code() {
    let key = key("k");
    let site = Site::start(&key).await;
    let capabilities = |identity: Value| {
        let adcp = json!({"major_versions": [3]});
        json!({"adcp": adcp, "identity": identity, "webhook_signing": {"supported": true}})
            .to_string()
    };
    let identity = |brand: &str, origins| {
        capabilities(json!({"brand_json_url": brand, "key_origins": origins}))
    };
    let (brand, entry) = (site.url("/brand.json"), json!({"url": site.url("/./mcp")}));
    let origins = json!({"webhook_signing": site.origin});
    let agents = |entries: Value| json!({"agents": entries}).to_string();
    let keys_at = |uri: &str| agents(json!([{"url": site.url("/mcp"), "jwks_uri": uri}]));
    let portfolio = json!({"brands": [{"agents": [entry]}, {"agents": [entry]}]});
    for (path, document, expected) in [
        ("/brand.json", agents(json!([entry])), "buyer"),
        ("/brand.json", portfolio.to_string(), "buyer"),
        ("/mcp", String::new(), "capabilities_unreachable"),
        ("/mcp", capabilities(json!({})), "brand_json_url_missing"),
        (
            "/mcp",
            identity(&brand.replace("127.0.0.1", "localhost"), origins.clone()),
            "brand_origin_mismatch",
        ),
        ("/mcp", identity(&brand, json!({})), "key_origin_missing"),
        (
            "/mcp",
            identity(&brand, json!({"webhook_signing": ORIGIN})),
            "key_origin_mismatch",
        ),
        ("/brand.json", String::new(), "brand_json_unreachable"),
        (
            "/brand.json",
            r#"{"agents":[],"agents":[]}"#.into(),
            "brand_json_malformed",
        ),
        (
            "/brand.json",
            agents(json!([entry])) + &" ".repeat(256 << 10),
            "brand_json_malformed",
        ),
        (
            "/brand.json",
            agents(json!([{"url": site.url("/other")}])),
            "agent_not_in_brand_json",
        ),
        (
            "/brand.json",
            agents(json!([entry, entry])),
            "brand_json_ambiguous",
        ),
        ("/brand.json", keys_at("keys.json"), "jwks_untrusted"),
        (JWKS, "<html>".into(), "jwks_unavailable"),
    ] {
        site.put("/mcp", identity(&brand, origins.clone()));
        site.put("/brand.json", agents(json!([entry])));
        site.put(path, document);
        let keys = KeyFetcher::loopback()
            .unwrap()
            .agent(Transport::Mcp, &site.url("/mcp"));
        let found = verdict_at(&keys.unwrap(), &key, Profile::Webhook, NOW).await;
        assert_eq!(found.trim_start_matches("webhook_signature_"), expected);
    }
}

#[tokio::test]
async fn by_default_this_machine_is_not_fetched_from() {
    let (site, fetcher) = (Site::start(&key("k")).await, KeyFetcher::new().unwrap());
    assert!(fetcher.jwks_uri(&site.url(JWKS)).is_err());
    assert!(
        fetcher
            .agent(Transport::Mcp, &site.url("/mcp").replace("http", "https"))
            .is_err()
    );
}
