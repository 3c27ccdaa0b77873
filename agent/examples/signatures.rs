//! Signs and verifies the messages on standard input, one JSON object a line, for
//! `interop/signatures.py`.
//!
//! Each has an `action`, a `profile`, a `url`, `headers` and a `body`. It is signed with a new key
//! of its `alg`, or verified with its `keys`. A `secret` chooses HMAC instead.

use std::error::Error;
use std::io::stdin;
use std::time::SystemTime;

use adcp_agent::signing::{
    Algorithm, DigestCoverage, Jwks, LegacyScheme, Message, Profile, Signature, SigningKey,
};
use http::{HeaderMap, HeaderName, Method};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    for line in stdin().lines() {
        println!("{}", answer(&serde_json::from_str(&line?)?)?);
    }
    Ok(())
}

fn answer(case: &Value) -> Result<Value, Box<dyn Error>> {
    let text = |name: &str| case[name].as_str().unwrap_or_default();
    let mut headers = HeaderMap::new();
    for (name, value) in case["headers"].as_object().into_iter().flatten() {
        headers.insert(
            HeaderName::try_from(name)?,
            value.as_str().unwrap_or_default().parse()?,
        );
    }
    let (body, now) = (text("body").as_bytes(), SystemTime::now());
    let message = Message::new(&Method::POST, text("url"), &headers, body);
    let profile = match text("profile") {
        "3.2" => Profile::Request,
        "3.1 required" => Profile::LegacyRequest(DigestCoverage::Required),
        "3.0 either" => Profile::LegacyRequest(DigestCoverage::Either),
        "3.0 forbidden" => Profile::LegacyRequest(DigestCoverage::Forbidden),
        _ => Profile::Webhook,
    };
    let shared = case["secret"]
        .as_str()
        .map(|secret| LegacyScheme::new("HMAC-SHA256", secret))
        .transpose()?;

    if text("action") == "verify" {
        let outcome = match shared {
            Some(scheme) => scheme.verify(message, now),
            None => {
                let keys = Jwks::from_json(text("keys"))?;
                Signature::parse(profile, message, now)
                    .and_then(|signature| signature.verify(&keys))
            }
        };
        return Ok(json!({"verdict": outcome.map_or_else(|error| error.code(), |()| "ok".into())}));
    }
    let algorithm = match text("alg") {
        "es256" => Algorithm::EcdsaP256,
        _ => Algorithm::Ed25519,
    };
    let key = SigningKey::generate(algorithm, "ours")?;
    let added = match shared {
        Some(scheme) => scheme.sign(body, now),
        None => key.sign(profile, message, now)?,
    };
    let mut signed = json!({"keys": Jwks::of([&key]).to_json()});
    for (name, value) in headers.iter().chain(&added) {
        signed["headers"][name.as_str()] = value.to_str()?.into();
    }
    Ok(signed)
}
