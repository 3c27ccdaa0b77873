//! Turns a `postgres://` URL into a pool of connections.

use std::error::Error as _;
use std::sync::Arc;

use deadpool_postgres::{
    ConfigConnectImpl, Connect, Manager, ManagerConfig, Pool, RecyclingMethod,
};
use futures_util::future::BoxFuture;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config, Error, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::form_urlencoded;

use super::StoreError;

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

fn build(mut config: Config, root_file: Option<String>) -> Result<Pool, StoreError> {
    let tls = match (config.get_ssl_mode(), connector(root_file)) {
        (SslMode::Disable, _) | (SslMode::Prefer, Err(_)) => None,
        (_, tls) => Some(tls?),
    };
    // A connection that the server has dropped would otherwise fail one call.
    let settings = ManagerConfig {
        recycling_method: RecyclingMethod::Verified,
    };
    let manager = match tls {
        Some(tls) => Manager::from_connect(config, PreferTls(ConfigConnectImpl { tls }), settings),
        None => {
            config.ssl_mode(SslMode::Disable);
            Manager::from_config(config, NoTls, settings)
        }
    };
    let pool = Pool::builder(manager).max_size(MAX_CONNECTIONS).build();
    pool.map_err(StoreError::unavailable)
}

fn connector(root_file: Option<String>) -> Result<MakeRustlsConnect, StoreError> {
    // It lacks post-quantum key exchange. The provider that has it is a much larger C library.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(StoreError::unavailable)?;
    let builder = match root_file {
        None => builder
            .with_platform_verifier()
            .map_err(StoreError::unavailable)?,
        Some(path) => builder.with_root_certificates(roots(&path)?),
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

/// Under `sslmode=prefer`, a failed handshake is followed by a plain connection, as in libpq. The
/// self-signed certificate of a fresh local server would otherwise lock everyone out.
struct PreferTls(ConfigConnectImpl<MakeRustlsConnect>);

impl Connect for PreferTls {
    fn connect(&self, config: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        let mut config = config.clone();
        Box::pin(async move {
            match self.0.connect(&config).await {
                Err(error) if config.get_ssl_mode() == SslMode::Prefer && is_handshake(&error) => {
                    self.0.connect(config.ssl_mode(SslMode::Disable)).await
                }
                outcome => outcome,
            }
        })
    }
}

fn is_handshake(error: &Error) -> bool {
    let cause = error
        .source()
        .and_then(|cause| cause.downcast_ref::<std::io::Error>());
    cause
        .and_then(std::io::Error::get_ref)
        .is_some_and(|inner| inner.is::<rustls::Error>())
}
