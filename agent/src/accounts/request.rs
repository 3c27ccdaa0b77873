//! The accounts that one request names: how they are sent, claimed and then recorded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use adcp::{AccountKeys, OnLoss, Release, Tool, V3_2};
use adcp_runtime::__private::{Payload, ValueRef};

use super::correlate::correlate;
use super::entries::{Entries, record_name};
use super::key::{self, AccountKey};
use super::registry::{AccountRecord, AccountRegistry};
use crate::protocol::error::AdcpError;
use crate::protocol::tools::SYNC_ACCOUNTS;
use crate::store::StoreError;

const NOT_FOUND: &str = "ACCOUNT_NOT_FOUND";

/// Where a tool's request holds account keys, beside `/account`.
fn nested_places(tool: &str) -> &'static [&'static str] {
    match tool {
        SYNC_ACCOUNTS => &["/accounts/*", "/accounts/*/account"],
        "sync_governance" => &["/accounts/*/account"],
        "report_usage" => &["/usage/*/account"],
        "list_creatives" => &["/filters/accounts/*"],
        _ => &[],
    }
}

/// How a call is made.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub tool: Tool,
    pub wire: Release,
    pub policy: AccountKeys,
    pub on_loss: OnLoss,
    pub buyer_selects_timezone: bool,
}

pub(crate) struct RequestAccounts {
    terms: Terms,
    is_dry_run: bool,
    /// Each place in the request, with its key.
    places: Vec<(String, AccountKey)>,
    /// The record of each distinct key when the call began.
    known: BTreeMap<AccountKey, Option<AccountRecord>>,
    /// It is cleared by the first settling, so that no claim is taken back twice.
    has_claimed: AtomicBool,
}

/// A key that went to a 3.2 seller reduced.
pub(crate) struct Withheld {
    pub pointer: String,
    pub provisioned_wire_version: String,
    /// The pointers to the members that were left out.
    pub members: Vec<String>,
}

/// Why a request must not be sent.
pub(crate) enum Refusal {
    Store(StoreError),
    Policy {
        pointer: String,
        reason: &'static str,
    },
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// What became of a request. When nobody knows, the call is not settled, and its claims stand.
#[derive(Clone, Copy)]
pub(crate) enum Fate<'a> {
    /// The seller's response, in any release, if there is one to read.
    Accepted(Option<ValueRef<'a>>),
    /// The seller did nothing, with this error if it was asked at all.
    Refused(Option<&'a AdcpError>),
}

/// What the answer says about one key.
enum Finding<'a> {
    /// The seller took the call, and said nothing about the account.
    Accepted,
    /// The seller keeps something under the key as it was sent.
    Used,
    Synced(ValueRef<'a>),
    Refused,
    NotFound,
}

impl RequestAccounts {
    /// Reads the records of the request's keys. It is `None` for a request that names no account.
    pub(crate) async fn read(
        registry: &AccountRegistry,
        terms: Terms,
        request: &Payload,
    ) -> Result<Option<Self>, StoreError> {
        let places: Vec<_> = (references(terms.tool, request))
            .map(|(reference, key)| (reference.pointer(), key))
            .collect();
        if places.is_empty() {
            return Ok(None);
        }
        let keys: BTreeSet<_> = places.iter().map(|(_, key)| key).collect();
        let names = keys.iter().map(|key| record_name(key)).collect();
        let entries = registry.read(names).await?;
        let known = keys
            .into_iter()
            .map(|key| (key.clone(), entries.record(key).cloned()));
        Ok(Some(Self {
            terms,
            is_dry_run: request.root().is_true(&["dry_run"]),
            known: known.collect(),
            places,
            has_claimed: AtomicBool::new(false),
        }))
    }

    /// Puts each retained key in the place of its full key. For an older seller it leaves the
    /// request alone, since the conversion reduces every key.
    pub(crate) fn substitute(&self, request: &mut Payload) -> Vec<Withheld> {
        if self.terms.wire < V3_2 {
            return Vec::new();
        }
        let retained: Vec<_> = (references(self.terms.tool, request))
            .filter_map(|(reference, key)| Some((reference.id(), self.retained_since(&key)?)))
            .collect();
        let withheld = retained.into_iter().map(|(reference, version)| Withheld {
            pointer: request.value(reference).pointer(),
            provisioned_wire_version: version.to_owned(),
            members: key::reduce(request, reference),
        });
        withheld.collect()
    }

    /// Fails if a key has to go reduced to a 3.2 seller, and the policy allows no such loss.
    pub(crate) fn admit_substitutes(&self) -> Result<(), Refusal> {
        let Terms {
            wire,
            policy,
            on_loss,
            ..
        } = self.terms;
        let is_forbidden =
            wire >= V3_2 && (policy == AccountKeys::Refuse || on_loss == OnLoss::Refuse);
        match self
            .places
            .iter()
            .find(|(_, key)| self.retained_since(key).is_some())
        {
            Some((pointer, _)) if is_forbidden => Err(Refusal::Policy {
                pointer: pointer.clone(),
                reason: "the account was opened under a reduced key, which the policy does not \
                         send; the full key could open a second one, so complete the migration first",
            }),
            _ => Ok(()),
        }
    }

    /// Under `exclusive`, claims every reduced key of the request, or none. Nothing else may
    /// refuse the request between this and sending it.
    pub(crate) async fn claim(&mut self, registry: &AccountRegistry) -> Result<(), Refusal> {
        let keys: Vec<_> = self
            .known
            .keys()
            .filter(|key| self.must_claim(key))
            .collect();
        if keys.is_empty() {
            return Ok(());
        }
        let claim_all = |entries: &mut Entries| {
            let mut claimed = BTreeSet::new();
            let mut places = self.places.iter();
            match places
                .find(|(_, key)| self.must_claim(key) && claimed.insert(key) && !entries.claim(key))
            {
                Some((pointer, _)) => Err(Refusal::Policy {
                    pointer: pointer.clone(),
                    reason: "a different key already holds the account that this one would reach, \
                             and the policy is exclusive",
                }),
                None => Ok(()),
            }
        };
        if self.is_dry_run {
            let names = Entries::names(keys.into_iter());
            return claim_all(&mut registry.read(names).await?);
        }
        registry.try_change(&keys, claim_all).await?;
        *self.has_claimed.get_mut() = true;
        Ok(())
    }

    /// The places in a `sync_accounts` request whose key no row answers beyond doubt.
    pub(crate) fn unanswered(&self, fate: Fate) -> Vec<String> {
        if self.terms.tool.name() != SYNC_ACCOUNTS {
            return Vec::new();
        }
        let findings = self.findings(fate);
        let places = self.places.iter();
        places
            .filter(|(_, key)| matches!(findings.get(key), Some(Finding::Accepted)))
            .map(|(pointer, _)| pointer.clone())
            .collect()
    }

    /// Records what the answer says, all at once.
    pub(crate) async fn settle(
        &self,
        registry: &AccountRegistry,
        fate: Fate<'_>,
    ) -> Result<(), StoreError> {
        let has_claimed = self.has_claimed.swap(false, Ordering::Relaxed);
        let is_claimed = |key: &AccountKey| has_claimed && self.must_claim(key);
        let mut findings = self.findings(fate);
        // Most calls say nothing new, and should cost the store nothing more.
        findings.retain(|key, finding| match finding {
            Finding::Synced(_) | Finding::NotFound => true,
            _ if is_claimed(key) => true,
            Finding::Used => self.is_newly_reduced(key) && self.record_before(key).is_none(),
            Finding::Accepted | Finding::Refused => false,
        });
        if findings.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> = findings.keys().copied().collect();
        let apply_all = |entries: &mut Entries| {
            for (key, finding) in &findings {
                match finding {
                    _ if !is_claimed(key) => {}
                    Finding::Refused | Finding::NotFound => entries.withdraw_claim(key),
                    _ => entries.confirm_claim(key),
                }
                self.record(entries, key, finding);
            }
        };
        registry.change(&keys, apply_all).await
    }

    fn findings<'r>(&self, fate: Fate<'r>) -> BTreeMap<&AccountKey, Finding<'r>> {
        let keys = self.known.keys();
        let response = match fate {
            Fate::Accepted(response) => response,
            Fate::Refused(error) => {
                let missing = error.and_then(|error| self.missing_key(error));
                let finding = |key| match missing {
                    Some(missing) if missing == key => Finding::NotFound,
                    _ => Finding::Refused,
                };
                return keys.map(|key| (key, finding(key))).collect();
            }
        };
        if self.is_dry_run || response.is_some_and(|it| it.is_true(&["dry_run"])) {
            return keys.map(|key| (key, Finding::Refused)).collect();
        }
        let mut findings: BTreeMap<_, _> = keys.map(|key| (key, Finding::Accepted)).collect();
        if self.terms.tool.name() == SYNC_ACCOUNTS {
            let keys = self.known.keys().collect();
            let rows = response.into_iter().flat_map(|it| it.items(&["accounts"]));
            let answers = correlate(&keys, rows, self.terms.buyer_selects_timezone);
            findings.extend(answers.into_iter().map(|(key, rows)| (key, judge(&rows))));
        } else if self.is_mutation() {
            // A seller may open an account on first use, with no `sync_accounts`.
            let account = self.places.iter().find(|(place, _)| place == "/account");
            findings.extend(account.map(|(_, key)| (key, Finding::Used)));
        }
        findings
    }

    fn record(&self, entries: &mut Entries, key: &AccountKey, finding: &Finding) {
        let current = entries.record(key).cloned();
        let address = current.as_ref().map_or(key, AccountRecord::address);
        // Another process may have retained or migrated the key while this call was out.
        let is_about_current = self.sent_as(key) == *address;
        let mut record = match (finding, current) {
            (Finding::NotFound, Some(_)) if is_about_current => return entries.delete(key),
            (Finding::Used, None) if self.is_newly_reduced(key) => AccountRecord::new(key),
            (Finding::Synced(row), current) if is_about_current || self.is_newly_reduced(key) => {
                let record = current.filter(|_| is_about_current);
                let mut record = record.unwrap_or_else(|| AccountRecord::new(key));
                let account_id = row.text(&["account_id"]).or(key.account_id());
                record.account_id = account_id.map(str::to_owned).or(record.account_id);
                record.status = row.text(&["status"]).map(str::to_owned).or(record.status);
                record
            }
            _ => return,
        };
        if self.is_newly_reduced(key) && record.wire_key.is_none() {
            record.wire_key = Some(key.reduced());
            record.wire_version = Some(self.terms.wire.name().to_owned());
        }
        entries.put(record);
    }

    /// The key that an `ACCOUNT_NOT_FOUND` error is about, if that is beyond doubt.
    fn missing_key(&self, error: &AdcpError) -> Option<&AccountKey> {
        if error.code() != NOT_FOUND {
            return None;
        }
        if self.known.len() == 1 {
            return self.known.keys().next();
        }
        // `field` is a JSON Pointer, or a path such as `usage[1].account`.
        let field = error.field()?.replace(']', "");
        let field = format!("/{}/", field.replace(['[', '.'], "/").trim_matches('/'));
        let mut places = self.places.iter();
        let (_, key) = places.find(|(pointer, _)| field.starts_with(&format!("{pointer}/")))?;
        Some(key)
    }

    fn record_before(&self, key: &AccountKey) -> Option<&AccountRecord> {
        self.known.get(key)?.as_ref()
    }

    fn retained_since(&self, key: &AccountKey) -> Option<&str> {
        self.record_before(key)?.wire_version.as_deref()
    }

    fn sent_as(&self, key: &AccountKey) -> AccountKey {
        if self.terms.wire < V3_2 || self.retained_since(key).is_some() {
            key.reduced()
        } else {
            key.clone()
        }
    }

    /// Whether the release, and not the registry, made this call reduce the key.
    fn is_newly_reduced(&self, key: &AccountKey) -> bool {
        self.terms.wire < V3_2 && key.reduced() != *key
    }

    fn must_claim(&self, key: &AccountKey) -> bool {
        self.terms.policy == AccountKeys::Exclusive && self.sent_as(key).can_be_shared()
    }

    fn is_mutation(&self) -> bool {
        self.terms.tool.is_mutating() && self.terms.tool.name() != "get_products"
    }
}

fn judge<'r>(rows: &[ValueRef<'r>]) -> Finding<'r> {
    let verdict =
        |row: ValueRef<'r>| ["action", "account_id", "status"].map(|name| row.text(&[name]));
    let [row, others @ ..] = rows else {
        return Finding::Accepted;
    };
    // A key that was sent twice is `created` and then `unchanged`.
    let agrees = |other: &ValueRef<'r>| {
        let ([action, said @ ..], [other_action, other_said @ ..]) =
            (verdict(*row), verdict(*other));
        said == other_said && (action == Some("failed")) == (other_action == Some("failed"))
    };
    let is_not_found = |error: ValueRef| error.text(&["code"]) == Some(NOT_FOUND);
    match row.text(&["action"]) {
        _ if !others.iter().all(agrees) => Finding::Accepted,
        None => Finding::Accepted,
        Some("failed") if row.items(&["errors"]).any(is_not_found) => Finding::NotFound,
        Some("failed") => Finding::Refused,
        Some(_) => Finding::Synced(*row),
    }
}

/// Each account reference in a request, with its key.
fn references(tool: Tool, request: &Payload) -> impl Iterator<Item = (ValueRef<'_>, AccountKey)> {
    let patterns = ["/account"].iter().chain(nested_places(tool.name()));
    (patterns.flat_map(|pattern| request.root().objects_at(pattern)))
        .map(|reference| request.value(reference))
        .filter_map(|reference| Some((reference, AccountKey::of_value(reference)?)))
}
