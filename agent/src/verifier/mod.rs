//! Decides who signed a request or a webhook, and accepts each signature once.
//!
//! ```
//! use adcp_agent::Identity;
//! use adcp_agent::signing::Jwks;
//! use adcp_agent::store::MemoryStore;
//! use adcp_agent::verifier::{Signer, Verifier};
//!
//! # let published = r#"{"keys": []}"#;
//! let verifier = Verifier::new(MemoryStore::new());
//! verifier.register(Signer::new(Identity::new("trails"), Jwks::from_json(published)?));
//! # Ok::<(), adcp_agent::ConfigError>(())
//! ```

mod nonces;
mod operation;
mod policy;
mod signer;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::SystemTime;

use futures_util::future::join_all;

use self::nonces::{Ledger, Nonces};
pub use self::operation::Operation;
pub use self::policy::RequestSigning;
#[cfg(feature = "client")]
pub(crate) use self::signer::KeySource;
pub(crate) use self::signer::Wanted;
pub use self::signer::{Keys, SignedBy, Signer};
use crate::protocol::identity::Identity;
use crate::signing::{
    Jwk, Message, Profile, SKEW, Signature, SignatureError, SignatureErrorKind as Kind, seconds,
};
use crate::store::{Records, Store};

const REQUEST_NONCES: u64 = 1_000_000;
const WEBHOOK_NONCES: u64 = 100_000;

type Signers = BTreeMap<String, Arc<Signer>>;

/// The registered signers, and the nonces that they have used. Clones share both.
#[derive(Clone)]
pub struct Verifier {
    /// Copied on a change, so that no lock is held while a message is checked.
    signers: Arc<RwLock<Arc<Signers>>>,
    nonces: Arc<Nonces>,
    max_nonces: Option<u64>,
    clock: Arc<dyn Fn() -> SystemTime + Send + Sync>,
}

/// A message's signature, as each profile that some signer has reads it. The route's is first.
struct Readings<'a>(Vec<(Profile, Result<Signature<'a>, Kind>)>);

/// A signer whose key has verified the message.
struct Match<'a> {
    signer: &'a Signer,
    signature: &'a Signature<'a>,
    ledger: Ledger<'a>,
}

impl Verifier {
    /// A verifier with no signers, which keeps nonces in `store`. Replicas must share one store, or
    /// each would accept the same message.
    pub fn new(store: impl Store) -> Self {
        Self::on(Records::new(store))
    }

    pub(crate) fn on(records: Records) -> Self {
        Self {
            signers: Arc::default(),
            nonces: Arc::new(Nonces::new(records)),
            max_nonces: None,
            clock: Arc::new(SystemTime::now),
        }
    }

    /// Limits the live nonces of one key. At the limit its messages are refused, and no nonce is
    /// forgotten early. The default is a million for requests, and 100,000 for webhooks.
    #[must_use]
    pub fn max_nonces_per_key(mut self, limit: u64) -> Self {
        self.max_nonces = Some(limit);
        self
    }

    /// Reads the time from `clock`, as for checking recorded messages.
    #[must_use]
    pub fn clock(mut self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    /// Adds a signer, or replaces the one whose identity has the same id. It holds from the next
    /// message on, in this process.
    pub fn register(&self, signer: Signer) {
        let id = signer.identity.id().to_owned();
        self.edit(|signers| signers.insert(id, Arc::new(signer)));
    }

    /// Removes the signer with this id, and says whether there was one.
    pub fn unregister(&self, id: &str) -> bool {
        self.edit(|signers| signers.remove(id)).is_some()
    }

    /// Runs every check, and uses up the nonce. Gives the signer's identity, with a [`SignedBy`].
    ///
    /// # Errors
    ///
    /// The first check that fails. Answer with its status and, for a 401, its challenge.
    pub async fn verify(
        &self,
        profile: Profile,
        message: Message<'_>,
    ) -> Result<Identity, SignatureError> {
        let signer = self.identify(profile, None, message).await;
        signer.map_err(|kind| SignatureError::new(profile, kind))
    }

    /// As [`Self::verify`], for a message that only the signer with this id may have sent. No other
    /// signer's keys are looked at or fetched, so prefer it wherever the sender is known.
    ///
    /// # Errors
    ///
    /// As for [`Self::verify`]. The kind is `KeyUnknown` if no such signer is registered.
    pub async fn verify_as(
        &self,
        id: &str,
        profile: Profile,
        message: Message<'_>,
    ) -> Result<Identity, SignatureError> {
        let signer = self.identify(profile, Some(id), message).await;
        signer.map_err(|kind| SignatureError::new(profile, kind))
    }

    pub(crate) fn knows(&self, id: &str) -> bool {
        self.signers().contains_key(id)
    }

    async fn identify(
        &self,
        route: Profile,
        only: Option<&str>,
        message: Message<'_>,
    ) -> Result<Identity, Kind> {
        let (signers, now) = (self.signers(), seconds((self.clock)()));
        let signers = Vec::from_iter(signers.values().map(Arc::as_ref));
        let readings = Readings::new(route, &signers, message, now);
        let mut owners = Signer::owners_of(readings.key_id()?, &signers);
        owners.retain(|signer| only.is_none_or(|id| signer.identity.id() == id));
        let found = self.find(route, &owners, &readings, now).await?;
        let signature = found.signature;
        found
            .ledger
            .record(&signature.nonce, signature.expires)
            .await?;
        // After a slow fetch, the nonce of an earlier copy may have been forgotten.
        if seconds((self.clock)()) > signature.expires + SKEW {
            return Err(match route {
                Profile::Webhook => Kind::Unavailable,
                _ => Kind::WindowInvalid,
            });
        }
        signature.check_body()?;
        let identity = &found.signer.identity;
        Ok(identity.clone().with(SignedBy {
            signer: identity.id().to_owned(),
            key_id: signature.key_id().to_owned(),
        }))
    }

    /// Signers choose their own key ids, so two may have one, and the signature tells them apart.
    /// Given keys are tried first, then cached ones, and only then is anything fetched anew.
    async fn find<'a>(
        &'a self,
        route: Profile,
        signers: &[&'a Signer],
        readings: &'a Readings<'a>,
        now: i64,
    ) -> Result<Match<'a>, Kind> {
        let (key_id, is_for_webhook) = (readings.key_id()?, route == Profile::Webhook);
        let (mut refusal, mut outage) = (None, None);
        for (is_fetched, is_missing) in [(false, false), (true, false), (true, true)] {
            let wanted = Wanted {
                key_id,
                is_for_webhook,
                is_missing,
                now,
            };
            let asked = (signers.iter().copied())
                .filter(|signer| signer.is_fetched(is_for_webhook) == is_fetched);
            let asked = Vec::from_iter(asked);
            let keys = join_all(asked.iter().map(|signer| signer.key(wanted))).await;
            let mut matches = Vec::new();
            for (signer, key) in asked.into_iter().zip(keys) {
                match key {
                    Ok(None) => {}
                    Ok(Some(key)) => match self.check(route, signer, readings, &key, now).await {
                        Ok(found) => matches.push(found),
                        // A stranger's key of the same id must not hide what the signer's own says.
                        Err(kind) => {
                            refusal = refusal.filter(|kept| *kept != Kind::Invalid).or(Some(kind))
                        }
                    },
                    // Among several, a lasting fault is most likely some other signer's.
                    Err(kind)
                        if (is_missing || !is_fetched)
                            && (kind.is_transient() || signers.len() == 1) =>
                    {
                        outage = Some(kind)
                    }
                    Err(_) => {}
                }
            }
            if matches.len() > 1 {
                tracing::warn!(target: "adcp::signing", "two signers publish one key, so it is refused");
                return Err(Kind::KeyUnknown);
            }
            if let Some(found) = matches.pop() {
                return Ok(found);
            }
        }
        // A lone signer whose keys are out of reach may have replaced the one that is cached.
        let may_be_replaced = signers.len() == 1 && outage.is_some_and(Kind::is_transient);
        Err(refusal
            .filter(|kind| !(*kind == Kind::Invalid && may_be_replaced))
            .or(outage)
            .unwrap_or_else(|| readings.fault_or(Kind::KeyUnknown)))
    }

    async fn check<'a>(
        &'a self,
        route: Profile,
        signer: &'a Signer,
        readings: &'a Readings<'a>,
        key: &Jwk,
        now: i64,
    ) -> Result<Match<'a>, Kind> {
        let signature = readings.get(signer.profile(route))?;
        let bytes = signature.check_purpose(key)?;
        signer.check_revocation(signature.key_id(), key, now)?;
        let cap = self.max_nonces.unwrap_or(match route {
            Profile::Webhook => WEBHOOK_NONCES,
            _ => REQUEST_NONCES,
        });
        let name = [route.tag(), signature.key_id(), &hex::encode(&bytes)];
        let ledger = self.nonces.open(&name, cap, now).await?;
        signature.check_message(&bytes)?;
        Ok(Match {
            signer,
            signature,
            ledger,
        })
    }

    fn signers(&self) -> Arc<Signers> {
        (self.signers.read().unwrap_or_else(PoisonError::into_inner)).clone()
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Signers) -> T) -> T {
        let mut signers = self.signers.write().unwrap_or_else(PoisonError::into_inner);
        edit(Arc::make_mut(&mut signers))
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier")
            .field("signers", &self.signers().keys())
            .finish_non_exhaustive()
    }
}

impl<'a> Readings<'a> {
    fn new(route: Profile, signers: &[&Signer], message: Message<'a>, now: i64) -> Self {
        let mut readings = Vec::new();
        let profiles = signers.iter().map(|signer| signer.profile(route));
        for profile in [route].into_iter().chain(profiles) {
            if readings.iter().all(|(read, _)| *read != profile) {
                readings.push((profile, Signature::read(profile, message, now)));
            }
        }
        Self(readings)
    }

    fn get(&self, profile: Profile) -> Result<&Signature<'a>, Kind> {
        let (_, reading) =
            (self.0.iter().find(|(read, _)| *read == profile)).ok_or(Kind::HeaderMalformed)?;
        reading.as_ref().map_err(|kind| *kind)
    }

    /// If no profile reads it, one that can at least decode it has the more useful complaint.
    fn key_id(&self) -> Result<&str, Kind> {
        let mut read = self
            .0
            .iter()
            .filter_map(|(_, reading)| reading.as_ref().ok());
        let mut faults = self
            .0
            .iter()
            .filter_map(|(_, reading)| reading.as_ref().err().copied());
        (read.next().map(Signature::key_id)).ok_or_else(|| {
            (faults.find(|kind| *kind != Kind::HeaderMalformed)).unwrap_or(Kind::HeaderMalformed)
        })
    }

    /// What the route's own profile finds wrong, for a message of no known signer.
    fn fault_or(&self, kind: Kind) -> Kind {
        let route = self
            .0
            .first()
            .and_then(|(_, reading)| reading.as_ref().err());
        route.copied().unwrap_or(kind)
    }
}
