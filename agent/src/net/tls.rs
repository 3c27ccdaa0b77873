//! The client's TLS settings.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;

use super::crypto::provider;
use crate::protocol::error::ConfigError;

const ROOTS: &str = "root_certificates";
const IDENTITY: &str = "client_certificate";

/// PEM texts, as they were given.
#[derive(Default)]
pub(crate) struct Tls {
    pub roots: Vec<Vec<u8>>,
    pub identity: Option<Vec<u8>>,
}

impl Tls {
    /// The system's roots are loaded only if they can be used, since that is slow and a machine may
    /// have none.
    pub fn config(&self, is_used: bool) -> Result<ClientConfig, ConfigError> {
        let mut roots = Vec::new();
        for pem in &self.roots {
            roots.extend(certificates(ROOTS, pem)?);
        }
        let provider = provider();
        let config = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| ConfigError::new("tls", error))?;
        let config = if is_used {
            let verifier = Verifier::new_with_extra_roots(roots, provider)
                .map_err(|error| ConfigError::new(ROOTS, error))?;
            // rustls calls every verifier but its own dangerous. This one is the platform's.
            config
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(verifier))
        } else {
            config.with_root_certificates(RootCertStore::empty())
        };
        let Some(pem) = &self.identity else {
            return Ok(config.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(pem).map_err(|_| {
            ConfigError::new(IDENTITY, "the PEM text holds no readable private key")
        })?;
        (config.with_client_auth_cert(certificates(IDENTITY, pem)?, key))
            .map_err(|error| ConfigError::new(IDENTITY, error))
    }
}

/// The parser's own errors quote the text, which may be a key.
fn certificates(setting: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, ConfigError> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    (parsed.ok().filter(|certificates| !certificates.is_empty()))
        .ok_or_else(|| ConfigError::new(setting, "the PEM text holds no readable certificate"))
}
