//! Who may sign, and with which keys.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::BoxFuture;

use crate::protocol::identity::Identity;
use crate::signing::{DigestCoverage, Jwk, Jwks, Profile, SignatureErrorKind as Kind, seconds};

/// An agent whose signatures are accepted. A message names no agent, so each must be registered.
#[derive(Clone, Debug)]
#[must_use]
pub struct Signer {
    pub(super) identity: Identity,
    keys: Keys,
    key_id_prefix: String,
    profile: Option<Profile>,
    revoked: Option<Dated<HashSet<String>>>,
    pinned: Option<Dated<Jwks>>,
}

/// Where a [`Signer`]'s public keys come from: a [`Jwks`], or a `KeyFetcher`. Clones share a cache.
#[derive(Clone)]
pub struct Keys(Origin);

#[derive(Clone)]
enum Origin {
    Given(Jwks),
    #[cfg_attr(not(feature = "client"), allow(dead_code))]
    Fetched(Arc<dyn KeySource>),
}

/// Keys that are fetched, and cached.
pub(crate) trait KeySource: Send + Sync {
    fn key<'a>(&'a self, wanted: Wanted<'a>) -> BoxFuture<'a, Result<Option<Jwk>, Kind>>;
}

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "client"), allow(dead_code))]
pub(crate) struct Wanted<'a> {
    pub key_id: &'a str,
    pub is_for_webhook: bool,
    /// No key that is at hand has verified the message, so one may have been added or replaced.
    pub is_missing: bool,
    pub now: i64,
}

#[derive(Clone, Debug)]
struct Dated<T> {
    value: T,
    until: i64,
}

/// The signer of a request, which is attached to the caller's [`Identity`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SignedBy {
    /// The id of the [`Signer`]'s identity.
    pub signer: String,
    /// The key that it used.
    pub key_id: String,
}

impl Signer {
    /// Whoever signs with one of `keys` is `identity`.
    pub fn new(identity: Identity, keys: impl Into<Keys>) -> Self {
        Self {
            identity,
            keys: keys.into(),
            key_id_prefix: String::new(),
            profile: None,
            revoked: None,
            pinned: None,
        }
    }

    /// Reserves the key ids that start with `prefix` for this signer, and gives it no others. Of
    /// two prefixes that fit, the longer holds.
    ///
    /// A message names only its key. So without this, another signer that copies this one's public
    /// key into its own fetched set can be taken for the sender of what this one signs.
    pub fn key_id_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.key_id_prefix = prefix.into();
        self
    }

    /// Reads this signer's requests in another profile than the route's, as a 3.0 or 3.1 buyer
    /// needs. A route that requires the body's digest still does. It has no bearing on webhooks,
    /// which have one profile.
    pub fn request_profile(mut self, profile: Profile) -> Self {
        self.profile = Some(profile).filter(|profile| *profile != Profile::Webhook);
        self
    }

    /// Refuses the keys with these ids. After `fresh_until` all of the signer's keys are refused,
    /// so register it again with a newer list before then.
    pub fn revoked(
        mut self,
        key_ids: impl IntoIterator<Item = impl Into<String>>,
        fresh_until: SystemTime,
    ) -> Self {
        self.revoked = Some(Dated {
            value: key_ids.into_iter().map(Into::into).collect(),
            until: seconds(fresh_until),
        });
        self
    }

    /// Accepts webhooks only under a publisher's `signing_keys`, whatever the signer publishes.
    /// After `fresh_until` its webhooks are put off, until it is registered again.
    pub fn pinned(mut self, keys: Jwks, fresh_until: SystemTime) -> Self {
        self.pinned = Some(Dated {
            value: keys,
            until: seconds(fresh_until),
        });
        self
    }

    /// Those of `signers` that may have a key with this id.
    pub(super) fn owners_of<'a>(key_id: &str, signers: &[&'a Self]) -> Vec<&'a Self> {
        let fitting = (signers.iter().copied()).filter(|it| key_id.starts_with(&it.key_id_prefix));
        let longest = fitting.clone().map(|it| it.key_id_prefix.len()).max();
        Vec::from_iter(fitting.filter(|it| Some(it.key_id_prefix.len()) == longest))
    }

    pub(super) fn profile(&self, route: Profile) -> Profile {
        match (self.profile, route.coverage()) {
            (None, _) => route,
            _ if route == Profile::Webhook => route,
            // The seller declares it to every buyer.
            (Some(Profile::LegacyRequest(_)), coverage @ DigestCoverage::Required) => {
                Profile::LegacyRequest(coverage)
            }
            (Some(own), _) => own,
        }
    }

    pub(super) fn is_fetched(&self, is_for_webhook: bool) -> bool {
        matches!(self.keys.0, Origin::Fetched(_)) && !(is_for_webhook && self.pinned.is_some())
    }

    pub(super) async fn key(&self, wanted: Wanted<'_>) -> Result<Option<Jwk>, Kind> {
        match (
            self.pinned.as_ref().filter(|_| wanted.is_for_webhook),
            &self.keys.0,
        ) {
            (Some(pin), _) if pin.until < wanted.now => Err(Kind::JwksUnavailable),
            (Some(Dated { value: keys, .. }), _) | (None, Origin::Given(keys)) => {
                Ok(keys.get(wanted.key_id).cloned())
            }
            (None, Origin::Fetched(source)) => source.key(wanted).await,
        }
    }

    pub(super) fn check_revocation(&self, key_id: &str, key: &Jwk, now: i64) -> Result<(), Kind> {
        match &self.revoked {
            _ if key.is_revoked(now) => Err(Kind::KeyRevoked),
            Some(list) if list.value.contains(key_id) => Err(Kind::KeyRevoked),
            Some(list) if list.until < now => Err(Kind::RevocationStale),
            _ => Ok(()),
        }
    }
}

impl From<Jwks> for Keys {
    fn from(keys: Jwks) -> Self {
        Self(Origin::Given(keys))
    }
}

impl Keys {
    #[cfg(feature = "client")]
    pub(crate) fn fetched(source: impl KeySource + 'static) -> Self {
        Self(Origin::Fetched(Arc::new(source)))
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Origin::Given(keys) => f.debug_tuple("Keys").field(keys).finish(),
            Origin::Fetched(_) => f.debug_tuple("Keys").finish_non_exhaustive(),
        }
    }
}
