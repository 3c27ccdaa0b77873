//! Turns a `postgres://` URL into a pool of connections.

use std::sync::Arc;

use deadpool_postgres::{Manager, ManagerConfig, Pool, RecyclingMethod};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::form_urlencoded;

use super::StoreError;
use crate::tls::provider;

const MAX_CONNECTIONS: usize = 4;

/// The pool, and a name for it that holds no credential.
pub(super) fn open(url: &str) -> Result<(Pool, String), StoreError> {
    let (config, root_file) = parse(url).map_err(|error| error.in_store("postgres://…"))?;
    let name = name(&config);
    let pool = build(config, root_file).map_err(|error| error.in_store(&name))?;
    Ok((pool, name))
}

/// The driver lacks libpq's `verify-full` and `sslrootcert`, which hosted databases put in URLs.
fn parse(url: &str) -> Result<(Config, Option<String>), StoreError> {
    // The driver's own complaint may quote a part of the password.
    let malformed = || {
        StoreError::unavailable(
            "its URL is not postgres://USER:PASSWORD@HOST:PORT/DATABASE with known parameters",
        )
    };
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(malformed());
    }
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    // The driver ends the password at the first `@`, and would take the rest for a host's name.
    if base.matches('@').count() > 1 || query.contains('@') {
        return Err(StoreError::unavailable(
            "its URL has a second `@` or a `?` in the password; percent-encode it",
        ));
    }
    let (mut root_file, mut passed_on) = (None, Vec::new());
    for parameter in query.split('&') {
        match form_urlencoded::parse(parameter.replace('+', "%2B").as_bytes()).next() {
            None => {}
            Some((name, path)) if name == "sslrootcert" => root_file = Some(path.into_owned()),
            Some((name, mode))
                if name == "sslmode" && matches!(&*mode, "verify-ca" | "verify-full") =>
            {
                passed_on.push("sslmode=require");
            }
            Some(_) => passed_on.push(parameter),
        }
    }
    let url = format!("{base}?{}", passed_on.join("&"));
    let mut config: Config = url.parse().map_err(|_| malformed())?;
    if root_file.is_some() && config.get_ssl_mode() == SslMode::Prefer {
        config.ssl_mode(SslMode::Require);
    }
    Ok((config, root_file.filter(|path| path != "system")))
}

fn name(config: &Config) -> String {
    let host = match config.get_hosts().first() {
        Some(Host::Tcp(host)) => host.clone(),
        #[cfg(unix)]
        Some(Host::Unix(folder)) => folder.display().to_string(),
        None => String::new(),
    };
    let port = config.get_ports().first().unwrap_or(&5432);
    format!(
        "postgres://{host}:{port}/{}",
        config.get_dbname().unwrap_or_default()
    )
}

fn build(config: Config, root_file: Option<String>) -> Result<Pool, StoreError> {
    let tls = connector(config.get_ssl_mode(), root_file)?;
    // A connection that the server has dropped would otherwise fail one call.
    let settings = ManagerConfig {
        recycling_method: RecyclingMethod::Verified,
    };
    let manager = Manager::from_config(config, tls, settings);
    let pool = Pool::builder(manager).max_size(MAX_CONNECTIONS).build();
    pool.map_err(StoreError::unavailable)
}

fn connector(mode: SslMode, root_file: Option<String>) -> Result<MakeRustlsConnect, StoreError> {
    let provider = provider();
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(StoreError::unavailable)?;
    let builder = match (mode, root_file) {
        (SslMode::Disable | SslMode::Prefer, _) => builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms))),
        (_, Some(path)) => builder.with_root_certificates(roots(&path)?),
        (_, None) => builder
            .with_platform_verifier()
            .map_err(StoreError::unavailable)?,
    };
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

fn roots(path: &str) -> Result<RootCertStore, StoreError> {
    let unusable = |cause: String| StoreError::unavailable(format!("sslrootcert {path}: {cause}"));
    let certificates = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(|error| unusable(error.to_string()))?;
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(certificates) {
        (0, _) => Err(unusable("it holds no certificate".to_owned())),
        _ => Ok(roots),
    }
}

/// Under `sslmode=prefer`, as in libpq, any certificate will do: whoever could forge one could as
/// well say that the server has no TLS. It still keeps the traffic from those who only listen.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
