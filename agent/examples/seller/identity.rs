//! The key that signs webhooks, and the documents by which buyers find it.

use std::error::Error;
use std::future::ready;
use std::path::Path;

use adcp::v3_2::GetAdcpCapabilitiesResponseIdentity as Capability;
use adcp_agent::signing::{Algorithm, Jwks, SigningKey};
use axum::Router;
use axum::routing::get;
use http::header::CONTENT_TYPE;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::shop::Database;
use crate::shop::book::{Book, Record, digest, retrying};

const BRAND: &str = "/.well-known/brand.json";
const JWKS: &str = "/.well-known/jwks.json";

#[derive(Serialize, Deserialize)]
struct StoredKey {
    /// In hexadecimal.
    pkcs8: String,
}

impl Record for StoredKey {
    const TABLE: &str = "shop_keys";
}

/// The key in `file`, or else the one that the first replica made.
pub async fn signing_key(
    file: Option<&Path>,
    database: &Database,
) -> Result<SigningKey, Box<dyn Error>> {
    let document = match file {
        Some(file) => {
            std::fs::read(file).map_err(|error| format!("cannot read {file:?}: {error}"))?
        }
        None => hex::decode(stored_key(database).await?)?,
    };
    // A new key gets a new id, which makes buyers fetch it. How its file is saved does not count.
    let public = Jwks::of([&SigningKey::from_pkcs8("unnamed", &document)?]).to_json();
    Ok(SigningKey::from_pkcs8(&digest(&[&public]), document)?)
}

async fn stored_key(database: &Database) -> Result<String, Box<dyn Error>> {
    let (book, fresh) = (
        Book::of(database, None),
        hex::encode(Algorithm::Ed25519.generate_pkcs8()?),
    );
    let kept = retrying(|| async {
        let mut transaction = book.begin();
        if let Some(StoredKey { pkcs8 }) = transaction.get("webhooks").await? {
            return Ok(pkcs8);
        }
        transaction.put(
            "webhooks",
            &StoredKey {
                pkcs8: fresh.clone(),
            },
        )?;
        transaction.commit().await.map(|()| fresh.clone())
    });
    Ok(kept.await?)
}

/// Reads `--public-url`.
pub fn origin(text: &str) -> Result<String, &'static str> {
    match Url::parse(text) {
        Ok(url) if url.scheme() == "https" && url.path() == "/" => {
            Ok(url.origin().ascii_serialization())
        }
        _ => Err("give an https:// URL with no path"),
    }
}

pub fn capability(origin: &str) -> Capability {
    Capability::new().with_brand_json_url(format!("{origin}{BRAND}"))
}

pub fn documents(origin: &str, key: &SigningKey) -> Router {
    let agents = [("mcp", "/mcp"), ("a2a", "/")].map(|(transport, path)| {
        json!({
            "type": "sales", "id": format!("trails_{transport}"),
            "url": format!("{origin}{path}"), "jwks_uri": format!("{origin}{JWKS}"),
        })
    });
    let document =
        |text: String| get(move || ready(([(CONTENT_TYPE, "application/json")], text.clone())));
    Router::new()
        .route(BRAND, document(json!({"agents": agents}).to_string()))
        .route(JWKS, document(Jwks::of([key]).to_json()))
}
