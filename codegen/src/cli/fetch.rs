//! Downloads a release from the published layout into a cache that is keyed by digest.

use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::TlsConfig;

use super::import::trust_lines;
use crate::base::{Error, Result, Version, printable};
use crate::bundle::tarball::{self, MAX_SIDECAR_BYTES, MAX_TARBALL_BYTES, Tarball};
use crate::bundle::{Policy, SIDECARS, checksum, sidecar};

const MAX_INDEX_BYTES: u64 = 4 << 20;
const MAX_REDIRECTS: u32 = 5;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  adcp-codegen import \"$(adcp-codegen fetch latest)\"")]
pub(super) struct Args {
    /// An exact version such as 3.1.27, an alias such as v3 or v3.1, or `latest` for the newest
    /// stable release
    #[arg(value_name = "VERSION", value_parser = Wanted::parse)]
    wanted: Wanted,
    /// The site that holds protocol/ and schemas/
    #[arg(long, value_name = "URL", value_parser = parse_base_url)]
    #[arg(default_value = "https://adcontextprotocol.org")]
    base_url: String,
    /// The folder that keeps downloads, each under its SHA-256
    #[arg(long, value_name = "DIR", default_value = "target/adcp-bundles")]
    cache: PathBuf,
    /// Refuse a release that the protocol's release workflow did not sign
    #[arg(long)]
    require_signature: bool,
    /// The longest that one download may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
}

/// Prints the tarball's path. Returns lines that say what it is, and how far it can be trusted.
pub(super) fn run(args: Args) -> Result<String> {
    let site = Site::new(args.base_url, Duration::from_secs(args.timeout));
    let version = args.wanted.resolve(&site)?;
    let url = site.url(&format!("protocol/{version}.tgz"));

    // Sidecars never come from the cache: they are small, and a signature may have been added.
    let get_sidecar = |kind| site.get_if_published(&format!("{url}.{kind}"), MAX_SIDECAR_BYTES);
    let checksum_url = format!("{url}.sha256");
    let checksum = site.get(&checksum_url, MAX_SIDECAR_BYTES)?;
    let sha256 = checksum::parse(checksum_url.as_ref(), &checksum)?;
    let sidecars = [Some(checksum), get_sidecar("sig")?, get_sidecar("crt")?];

    let folder = args.cache.join(&sha256);
    let path = folder.join(format!("{version}.tgz"));
    let cached = tarball::read_at_most(&path, MAX_TARBALL_BYTES).ok();
    let (bytes, action) = match cached.filter(|bytes| tarball::sha256(bytes) == sha256) {
        Some(bytes) => (bytes, "Reused the cached"),
        None => (site.get(&url, MAX_TARBALL_BYTES)?, "Downloaded"),
    };

    let tarball = Tarball::new(url.as_ref(), bytes, sidecars);
    let (trust, archive) = tarball.open(Policy {
        allow_unverified: false,
        require_signature: args.require_signature,
    })?;
    // An older release has a good signature too.
    if archive.version != version.to_string() {
        let cause = format!(
            "it holds {}, not {version}; check `--base-url`",
            archive.version
        );
        return Err(Error::new(url, cause));
    }
    store(&tarball, &folder, &path).map_err(|cause| {
        let cause = format!("{cause}; choose another folder with `--cache`");
        Error::new(folder.display(), cause)
    })?;

    writeln!(io::stdout(), "{}", printable(path.display()))
        .map_err(|cause| Error::new("standard output", cause))?;
    Ok(format!("{action} {version}{}", trust_lines(&trust)))
}

/// Each file appears whole, and the tarball last, so it is never found with too few sidecars.
fn store(tarball: &Tarball, folder: &Path, path: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let staging = tempfile::tempdir_in(folder)?;
    let put = |path: &Path, bytes: &[u8]| {
        let staged = staging.path().join("download");
        fs::write(&staged, bytes).and_then(|()| fs::rename(&staged, path))
    };
    for (kind, bytes) in SIDECARS.into_iter().zip(&tarball.sidecars) {
        let path = sidecar(path, kind);
        match bytes {
            Some(bytes) => put(&path, bytes)?,
            None => match fs::remove_file(path) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                removed => removed?,
            },
        }
    }
    put(path, &tarball.bytes)
}

#[derive(Clone)]
enum Wanted {
    Exact(Version),
    Latest,
    /// A major or a minor, without its `v`.
    Alias(String),
}

impl Wanted {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        if text == "latest" {
            Ok(Self::Latest)
        } else if let Some(version) = Version::parse(bare) {
            Ok(Self::Exact(version))
        } else if bare.splitn(2, '.').all(is_number) {
            Ok(Self::Alias(bare.to_owned()))
        } else {
            Err("expected a version such as 3.1.27, an alias such as v3 or v3.1, or `latest`")
        }
    }

    /// `protocol/latest.tgz` is a development build, and the list of versions has prereleases in
    /// it, so neither is used.
    fn resolve(self, site: &Site) -> Result<Version> {
        let (document, pointer, prefix) = match self {
            Self::Exact(version) => return Ok(version),
            Self::Latest => ("latest", "/latest_stable".to_owned(), String::new()),
            Self::Alias(line) => ("index", format!("/aliases/v{line}"), format!("{line}.")),
        };
        let url = site.url(&format!("schemas/{document}.json"));
        let index: Value = serde_json::from_slice(&site.get(&url, MAX_INDEX_BYTES)?)
            .map_err(|cause| Error::new(&url, format!("{cause}; check `--base-url`")))?;
        let error = |cause: String| {
            let cause = format!("{}; ask for an exact version", printable(cause));
            Error::new(format!("{url}#{pointer}"), cause)
        };
        let Some(target) = index.pointer(&pointer) else {
            let aliases = index["aliases"].as_object().into_iter().flatten();
            let aliases: Vec<_> = aliases.map(|(alias, _)| alias).collect();
            return Err(error(format!("not found (the aliases are {aliases:?})")));
        };
        target
            .as_str()
            .filter(|text| text.starts_with(&prefix))
            .and_then(Version::parse)
            .filter(|version| version.prerelease.is_none())
            .ok_or_else(|| error(format!("{target} is not a stable version of that name")))
    }
}

fn parse_base_url(text: &str) -> Result<String, &'static str> {
    let is_site = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    // Errors print URLs, which must then hold no password.
    if text.parse().is_ok_and(is_site) && !text.contains(['?', '#', '@']) {
        Ok(text.trim_end_matches('/').to_owned())
    } else {
        Err("expected an http or https URL with no credentials, query or fragment")
    }
}

struct Site {
    base_url: String,
    agent: Agent,
}

impl Site {
    fn new(base_url: String, timeout: Duration) -> Self {
        // It lacks post-quantum key exchange, which public downloads do not need. The provider
        // that has it would add a second, much larger C library to the build.
        #[allow(deprecated)]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(cryptography);
        let agent = Agent::config_builder()
            .tls_config(tls.build())
            // A redirect must not take TLS away.
            .https_only(base_url.to_ascii_lowercase().starts_with("https:"))
            .max_redirects(MAX_REDIRECTS)
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            .user_agent(concat!("adcp-codegen/", env!("CARGO_PKG_VERSION")))
            .build()
            .new_agent();
        Self { base_url, agent }
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.base_url)
    }

    fn get(&self, url: &str, limit: u64) -> Result<Vec<u8>> {
        self.get_if_published(url, limit)?
            .ok_or_else(|| Error::new(url, "not found; check the version and `--base-url`"))
    }

    /// Only 404 means absent, or an outage would turn a signed release into an unsigned one.
    fn get_if_published(&self, url: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let failed = |cause: ureq::Error| {
            let fix = match cause {
                ureq::Error::Timeout(_) => "try again, or raise `--timeout`",
                _ => "try again, or check `--base-url`",
            };
            Error::new(url, format!("{}; {fix}", printable(cause)))
        };
        let too_large = || Error::new(url, tarball::over_limit(limit));

        let response = self.agent.get(url).call().map_err(failed)?;
        match response.status().as_u16() {
            200 => {}
            404 => return Ok(None),
            status => return Err(failed(ureq::Error::StatusCode(status))),
        }
        let body = response.into_body();
        if body.content_length().is_some_and(|length| length > limit) {
            return Err(too_large());
        }
        let mut bytes = Vec::new();
        let read = body.into_reader().take(limit + 1).read_to_end(&mut bytes);
        if read.map_err(|cause| failed(cause.into()))? as u64 > limit {
            return Err(too_large());
        }
        Ok(Some(bytes))
    }
}
