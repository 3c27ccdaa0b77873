//! What identifies an account.

use std::collections::BTreeSet;
use std::fmt;

use adcp::{Json, RELEASES};
use adcp_runtime::__private::{Payload, ValueId, ValueRef};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::protocol::tree::Object;

/// The identity in an account reference: a seller's `account_id`, or a natural key.
///
/// A natural key is `brand.domain`, `brand.brand_id`, the set of `brand.countries`, `operator`,
/// `operator_unit.id`, `currency`, `timezone` and `sandbox`. Labels such as `operator_unit.name`
/// play no part. A key prints, serializes and deserializes as an account reference.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountKey(pub(super) Identity);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Identity {
    Assigned(String),
    Natural(Box<Natural>),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Natural {
    pub domain: String,
    pub operator: String,
    pub brand_id: Option<String>,
    pub countries: BTreeSet<String>,
    pub operator_unit: Option<String>,
    pub currency: Option<String>,
    pub timezone: Option<String>,
    pub sandbox: bool,
}

impl AccountKey {
    /// The key of an account reference, or of a provisioning entry of `sync_accounts`. It is `None`
    /// for anything else.
    ///
    /// ```
    /// use adcp::{Json, Model};
    /// use adcp_agent::accounts::AccountKey;
    ///
    /// let reference = r#"{"brand": {"domain": "boots.example"}, "operator": "agency.example", "currency": "EUR"}"#;
    /// let key = AccountKey::of(&Json::from_json(reference)?).unwrap();
    /// assert_eq!(
    ///     key.reduced().to_string(),
    ///     r#"{"brand":{"domain":"boots.example"},"operator":"agency.example"}"#
    /// );
    /// # Ok::<(), adcp::Error>(())
    /// ```
    pub fn of(reference: &Json) -> Option<Self> {
        Self::of_value(Payload::of(RELEASES, reference).ok()?.root())
    }

    /// The key as 3.0 and 3.1 know it: with no countries, operator unit, currency or time zone.
    #[must_use]
    pub fn reduced(&self) -> Self {
        let Identity::Natural(natural) = &self.0 else {
            return self.clone();
        };
        Self(Identity::Natural(Box::new(Natural {
            countries: BTreeSet::new(),
            operator_unit: None,
            currency: None,
            timezone: None,
            ..Natural::clone(natural)
        })))
    }

    pub(crate) fn of_value(reference: ValueRef) -> Option<Self> {
        let assigned = || {
            Some(Identity::Assigned(
                reference.text(&["account_id"])?.to_owned(),
            ))
        };
        Natural::of(reference)
            .map(|natural| Identity::Natural(natural.into()))
            .or_else(assigned)
            .map(Self)
    }

    pub(super) fn account_id(&self) -> Option<&str> {
        match &self.0 {
            Identity::Assigned(id) => Some(id),
            Identity::Natural(_) => None,
        }
    }

    /// Whether other keys can reduce to this one.
    pub(super) fn can_be_shared(&self) -> bool {
        matches!(self.0, Identity::Natural(_)) && self.reduced() == *self
    }

    /// Whether two keys may be one account's, as different releases spell it.
    pub(crate) fn may_be(&self, other: &Self) -> bool {
        self == other || self.reduced() == *other || *self == other.reduced()
    }

    /// Stores find an entry by a digest of this, so its members and their order must never change.
    pub(crate) fn members(&self) -> Object {
        let natural = match &self.0 {
            Identity::Assigned(id) => return Object::from([("account_id", id.as_str())]),
            Identity::Natural(natural) => natural,
        };
        let optional = |name, value: &Option<String>| Some((name, Json::from(value.clone()?)));
        let mut brand = Object::from([("domain", natural.domain.as_str())]);
        brand.extend(optional("brand_id", &natural.brand_id));
        if !natural.countries.is_empty() {
            let countries = natural.countries.iter().cloned().map(Json::from);
            brand.insert("countries", countries.collect::<Vec<_>>());
        }
        let mut reference = Object::from([("brand", brand)]);
        reference.insert("operator", natural.operator.as_str());
        if let Some(id) = &natural.operator_unit {
            reference.insert("operator_unit", Object::from([("id", id.as_str())]));
        }
        reference.extend(optional("currency", &natural.currency));
        reference.extend(optional("timezone", &natural.timezone));
        if natural.sandbox {
            reference.insert("sandbox", true);
        }
        reference
    }
}

impl Natural {
    pub fn of(reference: ValueRef) -> Option<Self> {
        let text = |path: &[&str]| reference.text(path).map(str::to_owned);
        let countries = reference.items(&["brand", "countries"]);
        let countries = countries.filter_map(|code| code.text(&[]));
        Some(Self {
            domain: text(&["brand", "domain"])?,
            operator: text(&["operator"])?,
            brand_id: text(&["brand", "brand_id"]),
            countries: countries.map(str::to_owned).collect(),
            operator_unit: text(&["operator_unit", "id"]),
            currency: text(&["currency"]),
            timezone: text(&["timezone"]),
            sandbox: reference.is_true(&["sandbox"]),
        })
    }
}

/// Takes out of a reference what a reduced key lacks, and gives the pointers to it.
pub(super) fn reduce(request: &mut Payload, reference: ValueId) -> Vec<String> {
    const LACKING: [&[&str]; 4] = [
        &["brand", "countries"],
        &["operator_unit"],
        &["currency"],
        &["timezone"],
    ];
    let withhold = |path: &[&str]| {
        let member = request.value(reference).at(path)?;
        let pointer = member.pointer();
        request.remove(member.id());
        Some(pointer)
    };
    LACKING.into_iter().filter_map(withhold).collect()
}

impl fmt::Display for AccountKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for AccountKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AccountKey({self})")
    }
}

impl Serialize for AccountKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.members().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for AccountKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(&Json::deserialize(deserializer)?).ok_or_else(|| {
            D::Error::custom("an account reference needs `account_id`, or `brand` and `operator`")
        })
    }
}
