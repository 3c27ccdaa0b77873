//! Chooses the release of a call, as a buyer and as a seller.

use std::fmt;

use adcp::{Direction, Json, Map, RELEASES, Release, Releases, Speaks, V3_0, V3_2};
use adcp_runtime::__private::{ValueRef, siblings};

use super::envelope::{MAJOR_VERSION, VERSION};
use super::error::{AdcpError, Issue, Side};
use super::text::printable;
use super::tools::GET_CAPABILITIES;
use super::tree::{Lookup, list, whole_number};

/// How messages travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Transport {
    /// The Model Context Protocol, over streamable HTTP.
    Mcp,
    /// The Agent2Agent protocol, over JSON-RPC.
    A2a,
}

/// A release as a peer spells it: by its name, or by an alias such as `3.2-rc.7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WireVersion {
    release: Release,
    name: &'static str,
}

impl WireVersion {
    /// The version with exactly this spelling. Wire versions have no patch.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::among(releases_of(V3_2), name)
    }

    /// As [`Self::from_name`], for the releases of any tables.
    pub(crate) fn among(releases: impl IntoIterator<Item = Release>, name: &str) -> Option<Self> {
        releases.into_iter().find_map(|release| {
            let mut names = release.aliases().chain([release.name()]);
            let name = names.find(|known| *known == name)?;
            Some(Self { release, name })
        })
    }

    /// As [`Self::among`], but a full version such as `3.1.27` means its release.
    pub(crate) fn from_peer(releases: Releases, name: &str) -> Option<Self> {
        Self::among(releases.iter(), name).or_else(|| {
            let name = name.split_once('+').map_or(name, |(name, _build)| name);
            let (numbers, prerelease) = name.split_at(name.find('-').unwrap_or(name.len()));
            let (release, patch) = numbers.rsplit_once('.')?;
            component(patch)?;
            Self::among(releases.iter(), &format!("{release}{prerelease}"))
        })
    }

    /// The versions that we share with a seller, from its answer to an unversioned
    /// `get_adcp_capabilities`. A seller that lists only `major_versions` speaks 3.0, and a full
    /// version such as `3.1.27` means its release.
    pub fn advertised(capabilities: &Map<Json>) -> Vec<Self> {
        Self::advertised_among(RELEASES, capabilities)
    }

    /// As [`Self::advertised`], for the releases of any tables.
    pub(crate) fn advertised_among(releases: Releases, capabilities: &Map<Json>) -> Vec<Self> {
        let listed = capabilities.items(&["adcp", "supported_versions"]);
        if !listed.is_empty() {
            let names = listed.iter().filter_map(Json::as_str);
            let mut shared = Vec::new();
            for version in names.filter_map(|name| Self::from_peer(releases, name)) {
                if !shared.contains(&version) {
                    shared.push(version);
                }
            }
            return shared;
        }
        let mut majors = capabilities.items(&["adcp", "major_versions"]).iter();
        let has_ours = majors.any(|major| whole_number(major) == Some(V3_0.major().into()));
        Vec::from_iter(has_ours.then_some(V3_0.into()))
    }

    /// The release whose schemas apply.
    pub fn release(self) -> Release {
        self.release
    }

    /// The spelling on the wire.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether messages carry `adcp_version`.
    pub(crate) fn is_echoed(self) -> bool {
        self.release > V3_0
    }

    /// Orders versions, with a release above its alias.
    pub(crate) fn rank(&self) -> (Release, bool) {
        (self.release, self.name == self.release.name())
    }
}

impl From<Release> for WireVersion {
    fn from(release: Release) -> Self {
        let name = release.name();
        Self { release, name }
    }
}

impl fmt::Display for WireVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

/// The releases that an application can speak, oldest first: its own, and the older ones that were
/// generated with it.
pub(crate) fn releases_of(application: Release) -> impl Iterator<Item = Release> {
    // No hop leads to or from a prerelease.
    let is_stable = |release: Release| !release.name().contains('-');
    siblings(application).iter().filter(move |&release| {
        release == application
            || (release < application && is_stable(release) && is_stable(application))
    })
}

/// The release of this name among those that were generated with `application`.
pub(crate) fn sibling(application: Release, release: Release) -> Option<Release> {
    (siblings(application).iter()).find(|own| own.name() == release.name())
}

/// A well-formed `MAJOR.MINOR[-PRERELEASE]`, which need not be a version that we know.
#[derive(Clone, Copy)]
pub(crate) struct Claim<'a> {
    text: &'a str,
    pub number: (u64, u64),
    pub prerelease: Option<&'a str>,
}

impl<'a> Claim<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (number, prerelease) = match text.split_once('-') {
            Some((number, prerelease)) => (number, Some(prerelease)),
            None => (text, None),
        };
        let is_label = |label: &str| {
            let is_plain = |character: char| character.is_ascii_alphanumeric();
            label.starts_with(is_plain)
                && label.ends_with(is_plain)
                && (label.chars()).all(|character| is_plain(character) || ".-".contains(character))
        };
        let (major, minor) = number.split_once('.')?;
        prerelease.is_none_or(is_label).then_some(Self {
            text,
            number: (component(major)?, component(minor)?),
            prerelease,
        })
    }

    /// Whether `release` is at or below this claim. A prerelease admits nothing, unless it is an
    /// alias.
    pub fn admits(self, release: Release) -> bool {
        (self.prerelease.is_none() || WireVersion::from_name(self.text).is_some())
            && Claim::parse(release.name()).is_some_and(|own| own.number <= self.number)
    }
}

fn component(digits: &str) -> Option<u64> {
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    (is_number && (digits == "0" || !digits.starts_with('0')))
        .then(|| digits.parse().unwrap_or(u64::MAX))
}

pub(crate) fn malformed_version(tool: &str) -> AdcpError {
    let message = "must be a string such as \"3.1\", with no patch";
    let issue = Issue::new("/adcp_version", "pattern", message);
    AdcpError::invalid(tool, Side::Request, &[issue])
}

/// The releases that a seller serves.
#[derive(Clone, Debug)]
pub(crate) struct Served {
    /// The release that its handlers are written against, which need not be served.
    application: Release,
    /// Oldest first, and from the application's tables. There is at least one.
    releases: Vec<Release>,
    /// One of those, for a request that has neither version member.
    default: Option<Release>,
}

/// The version that a request is served in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolution {
    pub version: WireVersion,
    /// An A2A request with no version says nothing about its buyer.
    pub is_negotiated: bool,
}

impl Served {
    pub fn new(application: Release, wanted: &[Release]) -> Option<Self> {
        let releases: Vec<_> = releases_of(application)
            .filter(|own| wanted.contains(own))
            .collect();
        (!releases.is_empty()).then_some(Self {
            application,
            releases,
            default: None,
        })
    }

    /// Gives `None` if the release is not served.
    pub fn with_default(mut self, release: Release) -> Option<Self> {
        self.default = Some(*self.releases.iter().find(|own| **own == release)?);
        Some(self)
    }

    pub fn application(&self) -> Release {
        self.application
    }

    pub fn releases(&self) -> &[Release] {
        &self.releases
    }

    pub fn names(&self) -> Json {
        list(self.releases.iter().map(|release| release.name()))
    }

    pub fn resolve(
        &self,
        transport: Transport,
        tool: &str,
        request: ValueRef,
    ) -> Result<Resolution, AdcpError> {
        let major = self.claimed_major(tool, request)?;
        let newest = self.releases.last().copied().unwrap_or(self.application);
        let is_unversioned = major.is_none() && request.get(VERSION).is_none();
        let is_negotiated = !is_unversioned || transport == Transport::Mcp;
        let version = match request.get(VERSION) {
            Some(claim) => self.resolve_claim(tool, claim)?,
            None if tool == GET_CAPABILITIES => newest.into(),
            None if is_unversioned && let Some(default) = self.default => default.into(),
            None if !is_negotiated => newest.into(),
            // Buyers that name no release were written before there was a second one.
            None if let Some(&first) = self.releases.iter().find(|own| **own == V3_0) => {
                first.into()
            }
            None if major.is_some() => newest.into(),
            None => {
                let message = "a request with no adcp_version means 3.0, which is not served";
                return Err(self.refusal(message, V3_0.name()));
            }
        };
        Ok(Resolution {
            version,
            is_negotiated,
        })
    }

    /// Every release has the same major, so any other one also contradicts `adcp_version`.
    fn claimed_major(&self, tool: &str, request: ValueRef) -> Result<Option<u64>, AdcpError> {
        let Some(claim) = request.get(MAJOR_VERSION) else {
            return Ok(None);
        };
        let message = "this adcp_major_version is not served";
        match (claim.whole_number(&[]), claim.text(&[])) {
            (Some(major), _) if major == u64::from(self.application.major()) => Ok(Some(major)),
            (Some(major), _) => Err(self.refusal(message, major)),
            (_, Some(text)) if component(text).is_some() => {
                let message = "adcp_major_version must be a number, not a string";
                Err(self.refusal(message, printable(text)))
            }
            _ => {
                let issue = Issue::new("/adcp_major_version", "type", "must be an integer");
                Err(AdcpError::invalid(tool, Side::Request, &[issue]))
            }
        }
    }

    fn resolve_claim(&self, tool: &str, claim: ValueRef) -> Result<WireVersion, AdcpError> {
        let text = claim.text(&[]).unwrap_or_default();
        let refusal = || self.refusal("this adcp_version is not served", printable(text));
        let Some(claim) = Claim::parse(text) else {
            return Err(component(text).map_or_else(|| malformed_version(tool), |_| refusal()));
        };
        let exact = WireVersion::among(self.releases.iter().copied(), text);
        let lower = || {
            let mut served = self.releases.iter().rev().copied();
            let release = served.find(|release| {
                claim.prerelease.is_none()
                    && claim.number.0 == u64::from(release.major())
                    && claim.admits(*release)
            });
            release.map(WireVersion::from)
        };
        exact.or_else(lower).ok_or_else(refusal)
    }

    fn refusal(&self, message: &str, claimed: impl Into<Json>) -> AdcpError {
        AdcpError::new("VERSION_UNSUPPORTED", message)
            .with_detail("claimed_version", claimed)
            .with_detail("supported_versions", self.names())
    }
}

/// Stops the build when a response, or another release's request, is used as a request of `A`.
pub(crate) const fn assert_is_request_of<A: Speaks<R>, R>() {
    let is_request = matches!(A::DIRECTION, Direction::Request);
    let is_own =
        (A::MESSAGE_RELEASE.name().as_bytes()).eq_ignore_ascii_case(A::RELEASE.name().as_bytes());
    assert!(
        is_request && is_own,
        "this type is not a request of the application's release"
    );
}
