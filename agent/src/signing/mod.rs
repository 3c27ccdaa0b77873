//! HTTP message signatures (RFC 9421) in AdCP's profiles, and the two older webhook schemes.
//!
//! Nothing here does I/O or keeps state. A [`Verifier`](crate::verifier::Verifier) adds what a
//! receiver needs beyond that: who the signers are, revocation, and refusing a replay.
//!
//! ```
//! use std::time::SystemTime;
//!
//! use adcp_agent::signing::{Algorithm, Jwks, Message, Profile, Signature, SigningKey};
//! use http::{HeaderMap, Method};
//!
//! let key = SigningKey::generate(Algorithm::Ed25519, "2026-a")?;
//! let (url, body, now) = ("https://buyer.example/hooks", b"{}", SystemTime::now());
//! let mut headers = HeaderMap::new();
//! headers.insert("content-type", "application/json".parse()?);
//! let message = Message::new(&Method::POST, url, &headers, body);
//! let signed = key.sign(Profile::Webhook, message, now)?;
//! headers.extend(signed);
//!
//! let message = Message::new(&Method::POST, url, &headers, body);
//! Signature::parse(Profile::Webhook, message, now)?.verify(&Jwks::of([&key]))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod base;
pub(crate) mod body;
mod error;
mod fields;
mod jwks;
mod key;
mod legacy;
mod message;
mod profile;
mod signature;
mod target;

pub use self::error::{SignatureError, SignatureErrorKind};
pub(crate) use self::jwks::Jwk;
pub use self::jwks::Jwks;
pub use self::key::{Algorithm, SigningKey};
pub use self::legacy::LegacyScheme;
pub use self::message::Message;
pub use self::profile::{DigestCoverage, Profile};
pub use self::signature::Signature;
pub(crate) use self::signature::{SKEW, seconds};
pub use self::target::Target;
