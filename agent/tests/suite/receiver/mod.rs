//! A buyer's receiver, with sellers on loopback.

mod checks;
mod envelopes;
mod once;

use std::future::pending;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use adcp::{Release, V3_0, V3_2};
use adcp_agent::signing::{Jwks, LegacyScheme, Message, Profile, SigningKey};
use adcp_agent::store::{MemoryStore, Store};
use adcp_agent::verifier::{Signer, Verifier};
use adcp_agent::{AdcpError, Identity, Listener, Subscription, WebhookEvent, WebhookReceiver};
use http::{HeaderMap, Method};
use serde_json::{Value, json};
use tokio::sync::{Notify, RwLock};

use crate::outbox::{SECRET, TOKEN, key};
use crate::support::wire::{Response, send};
use crate::support::{confirmation, value, with};

/// A receiver that knows the sellers `trails` and `peaks`.
struct Buyer {
    receiver: WebhookReceiver,
    verifier: Verifier,
    origin: String,
    trails: SigningKey,
    peaks: SigningKey,
    handler: Arc<Handler>,
}

#[derive(Default)]
struct Handler {
    events: Mutex<Vec<WebhookEvent>>,
    has_begun: Notify,
    /// It cannot end while this is held for writing.
    gate: RwLock<()>,
    fails_next: AtomicBool,
}

impl Buyer {
    async fn new(release: Release) -> Self {
        let buyer = Self::on(MemoryStore::new()).await;
        buyer
            .subscribe(Subscription::new("trails", release, "op-1"))
            .await;
        buyer
    }

    async fn on(store: impl Store) -> Self {
        let listener = Listener::loopback(0).await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (trails, peaks, verifier) = (key(), key(), Verifier::new(MemoryStore::new()));
        for (id, key) in [("trails", &trails), ("peaks", &peaks)] {
            verifier.register(Signer::new(Identity::new(id), Jwks::of([key])));
        }
        let handler = Arc::new(Handler::default());
        let own = handler.clone();
        let handle = move |event| {
            let own = own.clone();
            async move {
                own.events.lock().unwrap().push(event);
                own.has_begun.notify_one();
                drop(own.gate.read().await);
                if own.fails_next.swap(false, Ordering::Relaxed) {
                    return Err(AdcpError::new("INTERNAL_ERROR", "private"));
                }
                Ok(())
            }
        };
        let receiver =
            WebhookReceiver::new(store, &format!("{origin}/hooks/"), verifier.clone(), handle)
                .unwrap();
        tokio::spawn(listener.serve(receiver.router(), pending()));
        Self {
            receiver,
            verifier,
            origin,
            trails,
            peaks,
            handler,
        }
    }

    async fn subscribe(&self, subscription: Subscription) -> String {
        self.receiver.subscribe(&subscription).await.unwrap()
    }

    fn signed(&self, key: &SigningKey, id: &str, body: &str) -> HeaderMap {
        let (url, headers) = (format!("{}/hooks/{id}", self.origin), json_type());
        let message = Message::new(&Method::POST, &url, &headers, body.as_bytes());
        key.sign(Profile::Webhook, message, SystemTime::now())
            .unwrap()
    }

    async fn send(&self, id: &str, proof: HeaderMap, body: &str) -> Response {
        let mut headers = json_type();
        headers.extend(proof);
        let lines = headers
            .iter()
            .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()));
        let lines = Vec::from_iter(lines);
        let lines = Vec::from_iter(lines.iter().map(String::as_str));
        send(&self.origin, &format!("POST /hooks/{id}"), &lines, body).await
    }

    async fn post(&self, body: impl ToString) -> Response {
        let body = body.to_string();
        self.send("op-1", self.signed(&self.trails, "op-1", &body), &body)
            .await
    }

    fn handled(&self) -> Vec<Value> {
        let events = self.handler.events.lock().unwrap();
        Vec::from_iter(events.iter().map(|event| value(&event.webhook.payload)))
    }
}

fn json_type() -> HeaderMap {
    HeaderMap::from_iter([(
        http::header::CONTENT_TYPE,
        "application/json".parse().unwrap(),
    )])
}

fn legacy(scheme: &str, secret: &str, body: &str) -> HeaderMap {
    LegacyScheme::new(scheme, secret)
        .unwrap()
        .sign(body.as_bytes(), SystemTime::now())
}

fn event(number: u32, status: &str) -> Value {
    let event = json!({
        "idempotency_key": format!("event-{number:016}"), "operation_id": "op-1", "task_id": "t1",
        "task_type": "create_media_buy", "status": status, "timestamp": "2030-01-01T00:00:00Z",
    });
    match status {
        "completed" => with(event, json!({"result": confirmation()})),
        _ => event,
    }
}

fn answer(response: &Response) -> (u16, &str) {
    (
        response.status,
        response.json["error"].as_str().unwrap_or_default(),
    )
}
