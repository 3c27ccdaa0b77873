//! Turns a `postgres://` URL into a pool of connections.

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{
    ConfigConnectImpl, Connect, Manager, ManagerConfig, Pool, RecyclingMethod, Runtime,
};
use futures_util::future::BoxFuture;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::form_urlencoded;
use webpki::{RawPublicKeyEntity, anchor_from_trusted_cert, spki_for_anchor};

use crate::net::crypto::provider;
use crate::store::StoreError;

const DEFAULT_CONNECTIONS: usize = 4;
/// Short enough that a whole pool of silent connections leaves an operation most of its time.
const CHECK_TIMEOUT: Duration = Duration::from_secs(1);

/// What a URL asks for. The driver lacks libpq's `allow`, `verify-full` and `sslrootcert`.
struct Target {
    config: Config,
    root_file: Option<String>,
    tries_plain_first: bool,
}

/// The pool, and a name for it that holds no credential.
pub(super) fn open(url: &str) -> Result<(Pool, String), StoreError> {
    let target = parse(url).map_err(|error| error.in_store("postgres://…"))?;
    let name = name(&target.config);
    let pool = build(target).map_err(|error| error.in_store(&name))?;
    Ok((pool, name))
}

fn parse(url: &str) -> Result<Target, StoreError> {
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
    let (mut root_file, mut is_allow, mut passed_on) = (None, false, Vec::new());
    for parameter in query.split('&') {
        match form_urlencoded::parse(parameter.replace('+', "%2B").as_bytes()).next() {
            None => {}
            Some((name, path)) if name == "sslrootcert" => root_file = Some(path.into_owned()),
            Some((name, mode)) if name == "sslmode" => {
                is_allow = mode == "allow";
                passed_on.push(match &*mode {
                    "allow" => "sslmode=prefer",
                    "verify-ca" | "verify-full" => "sslmode=require",
                    _ => parameter,
                });
            }
            Some(_) => passed_on.push(parameter),
        }
    }
    let url = format!("{base}?{}", passed_on.join("&"));
    let mut config: Config = url.parse().map_err(|_| malformed())?;
    if root_file.is_some() && config.get_ssl_mode() == SslMode::Prefer {
        config.ssl_mode(SslMode::Require);
    }
    Ok(Target {
        config,
        tries_plain_first: is_allow && root_file.is_none(),
        root_file: root_file.filter(|path| path != "system"),
    })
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

fn build(target: Target) -> Result<Pool, StoreError> {
    let tls = connector(target.config.get_ssl_mode(), target.root_file)?;
    // A connection that the server or a firewall has dropped would otherwise fail one call.
    let settings = ManagerConfig {
        recycling_method: RecyclingMethod::Verified,
    };
    let manager = if target.tries_plain_first {
        Manager::from_connect(
            target.config,
            PlainFirst(ConfigConnectImpl { tls }),
            settings,
        )
    } else {
        Manager::from_config(target.config, tls, settings)
    };
    Pool::builder(manager)
        .max_size(DEFAULT_CONNECTIONS)
        .runtime(Runtime::Tokio1)
        .recycle_timeout(Some(CHECK_TIMEOUT))
        .build()
        .map_err(StoreError::unavailable)
}

/// `sslmode=allow`: without TLS, and if that fails, as under `prefer`.
struct PlainFirst(ConfigConnectImpl<MakeRustlsConnect>);

impl Connect for PlainFirst {
    fn connect(
        &self,
        config: &Config,
    ) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        let (mut plain, preferring) = (config.clone(), config.clone());
        plain.ssl_mode(SslMode::Disable);
        Box::pin(async move {
            match self.0.connect(&plain).await {
                Err(_) => self.0.connect(&preferring).await,
                connected => connected,
            }
        })
    }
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
///
/// The server must still prove that it holds the key, since SCRAM's channel binding relies on that.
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
        let key = public_key(certificate)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        // In TLS 1.2 a scheme does not name its curve, so it stands for several algorithms.
        (self.0.mapping.iter())
            .filter(|(scheme, _)| *scheme == signature.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .find_map(|algorithm| {
                key.verify_signature(*algorithm, message, signature.signature())
                    .ok()
            })
            .map(|()| HandshakeSignatureValid::assertion())
            .ok_or_else(|| CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature_with_raw_key(message, &public_key(certificate)?, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

/// Only the parser of roots reads X.509 v1, which `openssl x509 -req` makes before OpenSSL 3.2.
fn public_key(
    certificate: &CertificateDer,
) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
    let parsed =
        anchor_from_trusted_cert(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(spki_for_anchor(&parsed))
}
