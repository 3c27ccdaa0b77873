//! Pairs the rows of a `sync_accounts` response with the keys of its request. Order means nothing,
//! and a row that could answer two keys answers neither.

use std::collections::{BTreeSet, HashMap};

use adcp_runtime::__private::ValueRef;

use super::key::{AccountKey, Identity, Natural};

/// The rows that answer each key, and no other key.
pub(super) fn correlate<'k, 'r>(
    keys: &BTreeSet<&'k AccountKey>,
    rows: impl Iterator<Item = ValueRef<'r>>,
    buyer_selects_timezone: bool,
) -> HashMap<&'k AccountKey, Vec<ValueRef<'r>>> {
    // Rows that echo the same members share an index, so the work is linear.
    let mut indexes = HashMap::new();
    let mut answers = HashMap::<_, Vec<_>>::new();
    for row in rows {
        // A settings update is echoed under `account`, and a provisioning entry in the row itself.
        let echo = row.get("account").unwrap_or(row);
        let mut candidates = Vec::new();
        if let Some(id) = echo.text(&["account_id"]).or(row.text(&["account_id"])) {
            candidates.extend(keys.get(&AccountKey(Identity::Assigned(id.to_owned()))));
        }
        if let Some(natural) = Natural::of(echo) {
            let echoed = Echoed::of(echo, &natural, buyer_selects_timezone);
            let index = indexes.entry(echoed).or_insert_with(|| echoed.index(keys));
            let matching = index.get(&echoed.part_of(&natural));
            candidates.extend(matching.into_iter().flatten().take(2).copied());
        }
        if let [key] = candidates[..] {
            answers.entry(key).or_default().push(row);
        }
    }
    answers
}

/// Which of the optional identity members a row states.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Echoed {
    brand_id: bool,
    countries: bool,
    operator_unit: bool,
    currency: bool,
    timezone: bool,
    sandbox: bool,
}

impl Echoed {
    fn of(echo: ValueRef, natural: &Natural, buyer_selects_timezone: bool) -> Self {
        Self {
            brand_id: natural.brand_id.is_some(),
            countries: !natural.countries.is_empty(),
            operator_unit: natural.operator_unit.is_some(),
            currency: natural.currency.is_some(),
            // Every 3.2 seller echoes a time zone, but most choose it themselves.
            timezone: natural.timezone.is_some() && buyer_selects_timezone,
            sandbox: echo.get("sandbox").is_some(),
        }
    }

    fn index<'k>(self, keys: &BTreeSet<&'k AccountKey>) -> HashMap<Natural, Vec<&'k AccountKey>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for key in keys {
            if let Identity::Natural(natural) = &key.0 {
                index.entry(self.part_of(natural)).or_default().push(*key);
            }
        }
        index
    }

    fn part_of(self, natural: &Natural) -> Natural {
        let mut part = natural.clone();
        part.brand_id.take_if(|_| !self.brand_id);
        part.countries.retain(|_| self.countries);
        part.operator_unit.take_if(|_| !self.operator_unit);
        part.currency.take_if(|_| !self.currency);
        part.timezone.take_if(|_| !self.timezone);
        part.sandbox &= self.sandbox;
        part
    }
}
