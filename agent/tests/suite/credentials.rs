//! Credentials reach the seller that they are for, and nothing else.

use std::sync::Arc;

use adcp::V3_2;
use adcp_agent::Transport::{A2a, Mcp};
use adcp_agent::{AdcpError, Client, Delivery, Identity};
use axum::response::IntoResponse;
use http::StatusCode;
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use crate::support::scripted::Scripted;
use crate::support::wire::{post, rpc};
use crate::support::*;

#[tokio::test]
async fn the_hook_decides_who_is_calling() {
    let server = server(observant_seller()).authenticate(async |request| {
        assert!(request.body().starts_with(b"{"));
        match request
            .headers()
            .get("authorization")
            .map(|value| value.as_bytes())
        {
            Some(b"Bearer good") => Ok(Some(Identity::new(
                request.headers()["x-tenant"].to_str().unwrap(),
            ))),
            Some(b"Bearer crash") => panic!("in the hook"),
            _ => Err(AdcpError::new("AUTH_INVALID", "Unknown token.")),
        }
    });
    let origin = serve_router(server.into_router()).await;
    for transport in TRANSPORTS {
        let client = |token| {
            builder(transport, &origin)
                .bearer(token)
                .header("X-Tenant", "boots")
                .build()
                .unwrap()
        };
        assert_eq!(
            error(&list_accounts(&client("bad")).await).message(),
            "Unknown token."
        );
        assert_eq!(
            error(&list_accounts(&client("crash")).await).code(),
            "INTERNAL_ERROR"
        );
        assert_eq!(
            value(&list_accounts(&client("good")).await.into_data().unwrap())["ext"]["caller"],
            "boots"
        );
    }
    let refused = post(&origin, "/mcp", &[], &rpc("tools/list", json!({}))).await;
    assert_eq!((refused.status, &refused.json["id"]), (401, &json!(7)));
    assert!(refused.head.contains("www-authenticate: Bearer"));
}

#[tokio::test]
async fn a_layer_can_say_who_is_calling() {
    let router = server(observant_seller())
        .into_router()
        .layer(axum::Extension(Identity::new("layer")));
    let result = list_accounts(&client(A2a, &serve_router(router).await)).await;
    assert_eq!(
        value(&result.into_data().unwrap())["ext"]["caller"],
        "layer"
    );
}

#[tokio::test]
async fn a_redirect_leaves_the_origin_only_for_a_trusted_one() {
    let other = Scripted::mcp(&["3.2"], |heard| heard.payload(value(&no_accounts()))).await;
    let target = other.origin.clone();
    let seller = Scripted::start(move |heard| {
        let location = if heard.path == "/mcp" {
            "/moved"
        } else {
            &target
        };
        (StatusCode::TEMPORARY_REDIRECT, [("location", location)]).into_response()
    })
    .await;
    let client = || builder(Mcp, &seller.origin).bearer("token");
    assert_eq!(
        error(&list_accounts(&client().build().unwrap()).await).code(),
        "CONFIGURATION_ERROR"
    );
    assert_eq!(
        (
            seller.heard()[1].header("authorization"),
            other.heard().len()
        ),
        (Some("Bearer token"), 0)
    );

    list_accounts(&client().trust_origin(&other.origin).build().unwrap())
        .await
        .into_data()
        .unwrap();
    assert_eq!(
        other.heard()[0].header("authorization"),
        Some("Bearer token")
    );
}

#[tokio::test]
async fn an_agent_card_cannot_send_calls_to_another_origin() {
    let other = Scripted::start(|_| StatusCode::FORBIDDEN.into_response()).await;
    let origin = serve_router(
        server(observant_seller())
            .a2a_url(&other.origin)
            .into_router(),
    )
    .await;
    let client = || builder(A2a, &origin).bearer("token");
    list_accounts(&client().build().unwrap())
        .await
        .into_data()
        .unwrap();
    assert_eq!(other.heard().len(), 0);
    let trusting = client().trust_origin(&other.origin).build().unwrap();
    assert_eq!(
        error(&list_accounts(&trusting).await).code(),
        "PERMISSION_DENIED"
    );
}

#[test]
fn settings_that_would_leak_are_refused_without_being_repeated() {
    let at = |url| Client::builder(Mcp, url);
    let refused = [
        at("http://seller.example/mcp").bearer("secret"),
        at("https://seller.example")
            .trust_origin("http://other.example")
            .header("x-key", "secret"),
        at("https://user:secret@seller.example"),
        at("https://seller.example").bearer("secret\r\nx-admin: 1"),
        at("https://seller.example").header("x-key: secret", ""),
        at("https://seller.example").client_certificate("-----BEGIN secret"),
        at("https://seller.example").root_certificates("secret"),
        at("ftp://seller.example/secret"),
        at("seller.example/?key=secret"),
    ];
    for builder in refused {
        let shown = format!("{builder:?} ") + &builder.build().unwrap_err().to_string();
        assert!(!shown.contains("secret"), "{shown}");
    }
    let allowed = at("http://seller.example/?key=secret")
        .bearer("secret")
        .allow_plain_http();
    assert!(!format!("{:?}", allowed.build().unwrap()).contains("secret"));
}

#[tokio::test]
async fn tls_needs_a_trusted_root_and_presents_the_client_certificate() {
    let [theirs, ours] = ["127.0.0.1", "buyer.example"]
        .map(|name| rcgen::generate_simple_self_signed([name.to_owned()]).unwrap());
    let mut buyers = rustls::RootCertStore::empty();
    buyers.add(ours.cert.der().clone()).unwrap();
    #[allow(deprecated, reason = "it is the provider that the client uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(
            WebPkiClientVerifier::builder_with_provider(buyers.into(), provider)
                .build()
                .unwrap(),
        )
        .with_single_cert(
            vec![theirs.cert.der().clone()],
            PrivateKeyDer::Pkcs8(theirs.signing_key.serialize_der().into()),
        )
        .unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let behind = serve(observant_seller()).await.replace("http://", "");
    let front = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("https://{}", front.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = front.accept().await {
            if let Ok(mut stream) = acceptor.accept(stream).await {
                let mut behind = TcpStream::connect(&behind).await.unwrap();
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut stream, &mut behind).await
                });
            }
        }
    });

    let client = || builder(Mcp, &origin).server_version(V3_2);
    let identity = ours.cert.pem() + &ours.signing_key.serialize_pem();
    let distrustful = client()
        .root_certificates(ours.cert.pem())
        .client_certificate(&*identity);
    for refused in [distrustful, client().root_certificates(theirs.cert.pem())] {
        assert_eq!(
            list_accounts(&refused.build().unwrap())
                .await
                .metadata
                .delivery,
            Delivery::NotSent
        );
    }
    let accepted = client()
        .root_certificates(theirs.cert.pem())
        .client_certificate(identity);
    list_accounts(&accepted.build().unwrap())
        .await
        .into_data()
        .unwrap();
}
