//! What a receiver refuses.

use super::*;
use crate::support::wire::{JSON, begin, finish};

#[tokio::test]
async fn type_size_and_address_are_checked_first() {
    let buyer = Buyer::new(V3_2).await;
    let line = "POST /hooks/op-1";
    assert_eq!(
        send(&buyer.origin, line, &["content-type: text/plain"], "{}")
            .await
            .status,
        415
    );
    assert_eq!(
        send(&buyer.origin, line, &[JSON], vec![b' '; (1 << 20) + 1])
            .await
            .status,
        413
    );
    assert_eq!(
        finish(begin(&buyer.origin, "GET /hooks/op-1", &[]).await)
            .await
            .status,
        405
    );
    assert_eq!(buyer.send("op-2", HeaderMap::new(), "{}").await.status, 404);
    buyer.receiver.unsubscribe("op-1").await.unwrap();
    assert_eq!(buyer.post(event(1, "working")).await.status, 404);
}

#[tokio::test]
async fn only_the_registered_seller_is_heard_and_in_the_registered_way() {
    let (buyer, body) = (Buyer::new(V3_2).await, event(1, "working").to_string());
    for (proof, code) in [
        (
            buyer.signed(&buyer.peaks, "op-1", &body),
            "webhook_signature_invalid",
        ),
        (
            buyer.signed(&buyer.trails, "op-2", &body),
            "webhook_signature_invalid",
        ),
        (
            buyer.signed(&buyer.trails, "op-1", "{}"),
            "webhook_signature_digest_mismatch",
        ),
        (legacy("Bearer", SECRET, &body), "webhook_mode_mismatch"),
    ] {
        let response = buyer.send("op-1", proof, &body).await;
        assert_eq!(answer(&response), (401, code));
        assert!(
            response
                .head
                .contains(&format!(r#"Signature error="{code}""#))
        );
    }
    assert_eq!(
        buyer.send("op-1", HeaderMap::new(), &body).await.status,
        401
    );
    for scheme in ["Bearer", "HMAC-SHA256"] {
        buyer
            .subscribe(Subscription::new("trails", V3_2, "op-1").authentication(scheme, SECRET))
            .await;
        assert_eq!(
            answer(&buyer.post(&body).await),
            (401, "webhook_mode_mismatch")
        );
        let wrong = legacy(scheme, &SECRET.repeat(2), &body);
        assert_eq!(buyer.send("op-1", wrong, &body).await.status, 401);
        assert_eq!(
            buyer
                .send("op-1", legacy(scheme, SECRET, &body), &body)
                .await
                .status,
            200
        );
    }
    assert_eq!(buyer.handled().len(), 1);
}

#[tokio::test]
async fn a_fault_of_the_buyers_own_does_not_end_the_retries() {
    let (buyer, body) = (Buyer::new(V3_2).await, event(1, "working"));
    let trails = || Signer::new(Identity::new("trails"), Jwks::of([&buyer.trails]));
    buyer.verifier.unregister("trails");
    assert_eq!(answer(&buyer.post(&body).await), (503, "unavailable"));
    (buyer.verifier).register(trails().revoked(["old"], SystemTime::UNIX_EPOCH));
    assert_eq!(
        answer(&buyer.post(&body).await),
        (503, "webhook_signature_revocation_stale")
    );
    // Nor can another seller lock this one out, by publishing its key.
    (buyer.verifier).register(Signer::new(
        Identity::new("peaks"),
        Jwks::of([&buyer.trails]),
    ));
    buyer.verifier.register(trails());
    assert_eq!(answer(&buyer.post(&body).await), (200, ""));
}

#[tokio::test]
async fn the_token_and_the_operation_must_be_those_registered() {
    let buyer = Buyer::new(V3_2).await;
    buyer
        .subscribe(Subscription::new("trails", V3_2, "op-1").token(TOKEN))
        .await;
    for (members, expected) in [
        (json!({}), (401, "token_invalid")),
        (json!({"token": SECRET}), (401, "token_invalid")),
        (
            json!({"token": TOKEN, "operation_id": "op-2"}),
            (400, "operation_id_mismatch"),
        ),
        (
            json!({"token": TOKEN, "status": "active"}),
            (400, "invalid_envelope_status"),
        ),
        (
            json!({"token": TOKEN, "result": 5}),
            (400, "invalid_payload"),
        ),
        (json!({"token": TOKEN}), (200, "")),
    ] {
        assert_eq!(
            answer(&buyer.post(with(event(1, "working"), members)).await),
            expected
        );
    }
    assert_eq!(buyer.handled().len(), 1);
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused() {
    let buyer = Buyer::new(V3_2).await;
    for subscription in [
        Subscription::new("peaks", V3_2, "op-1"),
        Subscription::new("trails", V3_2, "a/b"),
        Subscription::new("trails", V3_2, ".."),
        Subscription::new("trails", V3_2, "op-2").authentication("Bearer", "short"),
    ] {
        let refusal = buyer.receiver.subscribe(&subscription).await.unwrap_err();
        assert_eq!(refusal.code(), "INVALID_REQUEST");
    }
    for url in [
        "/hooks",
        "https://buyer.example/:id",
        "https://buyer.example/?a",
        "https://a@buyer.example/",
    ] {
        let verifier = Verifier::new(MemoryStore::new());
        WebhookReceiver::new(MemoryStore::new(), url, verifier, async |_| Ok(())).unwrap_err();
    }
}
