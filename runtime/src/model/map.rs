use std::fmt;
use std::hash::{Hash, Hasher};

use indexmap::IndexMap;

/// A JSON object with values of one type. It keeps its keys in order, and ignores that order when
/// it compares.
///
/// ```
/// # use adcp_runtime::{Json, Map};
/// let context = Map::<Json>::from([("trace", "t-1")]);
/// assert_eq!(context.get("trace").and_then(Json::as_str), Some("t-1"));
/// ```
#[derive(Clone)]
pub struct Map<V> {
    /// Every model has a map of unknown members, and it is nearly always empty.
    entries: Option<Box<Entries<V>>>,
}

/// Up to this many entries, a search in order is as quick as an index, and takes far less memory.
const MAX_UNINDEXED: usize = 12;

#[derive(Clone)]
enum Entries<V> {
    Few(Vec<(String, V)>),
    Many(Box<IndexMap<String, V>>),
}

fn position<V>(entries: &[(String, V)], key: &str) -> Option<usize> {
    entries.iter().position(|(other, _)| other == key)
}

impl<V> Map<V> {
    /// An empty map. It does not allocate.
    pub const fn new() -> Self {
        Self { entries: None }
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        match self.entries.as_deref() {
            None => 0,
            Some(Entries::Few(few)) => few.len(),
            Some(Entries::Many(many)) => many.len(),
        }
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value under a key.
    pub fn get(&self, key: &str) -> Option<&V> {
        match self.entries.as_deref()? {
            Entries::Few(few) => position(few, key).map(|index| &few[index].1),
            Entries::Many(many) => many.get(key),
        }
    }

    /// The value under a key.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut V> {
        match self.entries.as_deref_mut()? {
            Entries::Few(few) => position(few, key).map(|index| &mut few[index].1),
            Entries::Many(many) => many.get_mut(key),
        }
    }

    /// Whether there is a value under a key.
    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The keys, in order.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    /// The values, in order.
    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }

    /// Adds an entry last, or replaces one where it stands and returns the old value.
    pub fn insert(&mut self, key: impl Into<String>, value: impl Into<V>) -> Option<V> {
        let (key, value) = (key.into(), value.into());
        let entries =
            (self.entries).get_or_insert_with(|| Box::new(Entries::Few(Vec::with_capacity(1))));
        let few = match &mut **entries {
            Entries::Many(many) => return many.insert(key, value),
            Entries::Few(few) => few,
        };
        if let Some(index) = position(few, &key) {
            return Some(std::mem::replace(&mut few[index].1, value));
        }
        few.push((key, value));
        if few.len() > MAX_UNINDEXED {
            **entries = Entries::Many(Box::new(few.drain(..).collect()));
        }
        None
    }

    /// Takes an entry out, keeping the others in order.
    pub fn remove(&mut self, key: &str) -> Option<V> {
        match self.entries.as_deref_mut()? {
            Entries::Few(few) => position(few, key).map(|index| few.remove(index).1),
            Entries::Many(many) => many.shift_remove(key),
        }
    }

    /// Costs the compiler far less than [`Self::iter`], for each type of value.
    pub(super) fn entry_at(&self, index: usize) -> Option<(&str, &V)> {
        let (key, value) = match &**self.entries.as_ref()? {
            Entries::Few(few) => few.get(index).map(|(key, value)| (key, value))?,
            Entries::Many(many) => many.get_index(index)?,
        };
        Some((key, value))
    }

    /// The entries, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &V)> {
        let (few, many) = match self.entries.as_deref() {
            None => (&[][..], None),
            Some(Entries::Few(few)) => (&few[..], None),
            Some(Entries::Many(many)) => (&[][..], Some(many.iter())),
        };
        let few = few.iter().map(|(key, value)| (key, value));
        (few.chain(many.into_iter().flatten())).map(|(key, value)| (key.as_str(), value))
    }

    /// The entries, in order.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut V)> {
        let (few, many) = match self.entries.as_deref_mut() {
            None => (&mut [][..], None),
            Some(Entries::Few(few)) => (&mut few[..], None),
            Some(Entries::Many(many)) => (&mut [][..], Some(many.iter_mut())),
        };
        let few = few.iter_mut().map(|(key, value)| (&*key, value));
        (few.chain(many.into_iter().flatten())).map(|(key, value)| (key.as_str(), value))
    }
}

impl<V> Default for Map<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: fmt::Debug> fmt::Debug for Map<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<V: PartialEq> PartialEq for Map<V> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len()
            && self
                .iter()
                .all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<V: Eq> Eq for Map<V> {}

impl<V: Hash> Hash for Map<V> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut entries: Vec<_> = self.iter().collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        entries.hash(state);
    }
}

impl<K: Into<String>, T: Into<V>, V> Extend<(K, T)> for Map<V> {
    fn extend<I: IntoIterator<Item = (K, T)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Into<String>, V> FromIterator<(K, V)> for Map<V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<K: Into<String>, T: Into<V>, V, const N: usize> From<[(K, T); N]> for Map<V> {
    fn from(entries: [(K, T); N]) -> Self {
        entries
            .into_iter()
            .map(|(key, value)| (key, value.into()))
            .collect()
    }
}

impl<V> IntoIterator for Map<V> {
    type Item = (String, V);
    type IntoIter = std::vec::IntoIter<(String, V)>;

    fn into_iter(self) -> Self::IntoIter {
        let entries = match self.entries.map(|entries| *entries) {
            None => Vec::new(),
            Some(Entries::Few(few)) => few,
            Some(Entries::Many(many)) => many.into_iter().collect(),
        };
        entries.into_iter()
    }
}

impl<'a, V> IntoIterator for &'a Map<V> {
    type Item = (&'a str, &'a V);
    type IntoIter = Box<dyn Iterator<Item = Self::Item> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}
