//! Signing and verifying, from one message up to a client against a server.

mod calls;
mod checks;
mod discovery;
mod keys;
mod nonces;
mod published;
mod rules;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use adcp_agent::signing::{Algorithm, DigestCoverage, Jwks, Message, Profile, SigningKey};
use adcp_agent::store::MemoryStore;
use adcp_agent::verifier::{Signer, Verifier};
use adcp_agent::{Identity, SellerBuilder};
use http::{HeaderMap, HeaderName, Method};

use crate::support::observant_seller;

const NOW: u64 = 1_800_000_000;
const ORIGIN: &str = "https://seller.example";
const LEGACY: Profile = Profile::LegacyRequest(DigestCoverage::Required);

/// A request that a test can alter after signing it.
#[derive(Clone)]
struct Sample {
    method: Method,
    url: String,
    headers: HeaderMap,
    body: String,
}

impl Sample {
    fn new(url: &str, body: &str) -> Self {
        let (url, body) = (url.to_owned(), body.to_owned());
        Self {
            method: Method::POST,
            url,
            headers: HeaderMap::new(),
            body,
        }
        .with("content-type", "application/json")
    }

    fn plain() -> Self {
        Self::new(&format!("{ORIGIN}/mcp"), r#"{"budget":1}"#)
    }

    fn message(&self) -> Message<'_> {
        Message::new(&self.method, &self.url, &self.headers, self.body.as_bytes())
    }

    fn signed(mut self, key: &SigningKey, profile: Profile, time: SystemTime) -> Self {
        let headers = key.sign(profile, self.message(), time).unwrap();
        self.headers.extend(headers);
        self
    }

    fn with(mut self, name: &str, value: &str) -> Self {
        (self.headers).insert(HeaderName::try_from(name).unwrap(), value.parse().unwrap());
        self
    }

    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds)
}

fn key(id: &str) -> SigningKey {
    SigningKey::generate(Algorithm::Ed25519, id).unwrap()
}

fn signer(id: &str, key: &SigningKey) -> Signer {
    Signer::new(Identity::new(id), Jwks::of([key]))
}

fn verifier(signers: impl IntoIterator<Item = Signer>) -> Verifier {
    let verifier = Verifier::new(MemoryStore::new());
    signers.into_iter().for_each(|it| verifier.register(it));
    verifier
}

fn identified_seller() -> SellerBuilder {
    observant_seller().identity(&format!("{ORIGIN}/brand.json"), ORIGIN)
}

/// The signer's id, or the code of the refusal.
async fn verdict(verifier: &Verifier, profile: Profile, sample: &Sample) -> String {
    let outcome = verifier.verify(profile, sample.message()).await;
    outcome.map_or_else(|error| error.code(), |signer| signer.id().to_owned())
}
