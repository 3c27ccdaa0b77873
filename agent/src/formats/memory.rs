//! The routes that discovery has shown, in bounded memory.
//!
//! Each peer has routes of its own, so that one buyer never sees another's options.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use adcp_runtime::__private::formats::{
    Found, LegacyId, Note, Noted, Offer, OptionName, Route, ids_weight, weight,
};
use lru::LruCache;

use super::id::generated_name;
use crate::protocol::tree::Object;

/// A product with more options or ids is not remembered, which bounds every search within one.
const MAX_ROUTES: usize = 1000;
/// A buy may still name an option that its product no longer offers.
const MAX_RETIRED: usize = 64;
/// What an entry of a cache or of the index takes, beside its contents.
const ENTRY_BYTES: usize = 768;

pub(super) struct Memory {
    pinned: HashMap<String, Arc<Offer>>,
    discovered: Bounded<(String, String), Arc<Offer>>,
    /// These have a share of their own, so that a flood of them cannot displace the products.
    notes: Bounded<(String, Note), Noted>,
    /// Every route by its option and by its ids, for each peer. `None` is the pinned products.
    index: HashMap<(Option<String>, Term), Meanings>,
    /// The key of the latest lookup in `discovered`, kept so that the next need not allocate.
    sought: (String, String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    Option(Option<String>, String),
    Id(String),
    KindOfId(String),
    /// The option id that is generated from a legacy id.
    Generated(String),
}

/// The distinct things that a term leads to, each with the routes that say so, by address.
#[derive(Default)]
struct Meanings {
    routes: BTreeMap<Arc<str>, BTreeMap<usize, Arc<Route>>>,
    /// Forgetting one side of a disagreement must not settle it.
    was_ambiguous: bool,
}

impl Memory {
    pub fn new(limit: usize) -> Self {
        let mut memory = Self {
            pinned: HashMap::new(),
            discovered: Bounded::new(),
            notes: Bounded::new(),
            index: HashMap::new(),
            sought: Default::default(),
        };
        memory.set_limit(limit);
        memory
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.notes.limit = limit / 4;
        self.discovered.limit = limit - self.notes.limit;
    }

    pub fn pin(&mut self, product_id: &str, routes: &[Arc<Route>]) {
        let earlier = self.pinned.remove(product_id);
        if let Some(earlier) = &earlier {
            self.unindex(None, earlier, false);
        }
        if let Some(offer) = offer_of(routes, earlier.as_deref()) {
            self.index(None, &offer);
            self.pinned.insert(product_id.to_owned(), Arc::new(offer));
        }
    }

    pub fn discover(&mut self, peer: &str, product_id: &str, routes: &[Arc<Route>]) {
        let known = self.offer(peer, product_id);
        if known
            .as_ref()
            .is_some_and(|known| known.current() == routes)
        {
            return;
        }
        let key = (peer.to_owned(), product_id.to_owned());
        if let Some(earlier) = self.discovered.remove(&key) {
            self.unindex(Some(peer), &earlier, false);
        }
        let Some(offer) = offer_of(routes, known.as_deref()) else {
            return;
        };
        // The index has an entry for each option, and three for each id.
        let weights = offer
            .routes
            .iter()
            .map(|route| route.weight() + (ENTRY_BYTES + peer.len()) * (1 + 3 * route.ids.len()));
        let weight = weights.sum::<usize>() + peer.len() + product_id.len();
        self.index(Some(peer), &offer);
        for ((peer, _), evicted) in self.discovered.insert(key, Arc::new(offer), weight) {
            self.unindex(Some(&peer), &evicted, true);
        }
    }

    pub fn offer(&mut self, peer: &str, product_id: &str) -> Option<Arc<Offer>> {
        peer.clone_into(&mut self.sought.0);
        product_id.clone_into(&mut self.sought.1);
        let discovered = self.discovered.get(&self.sought);
        discovered.or_else(|| self.pinned.get(product_id).cloned())
    }

    pub fn named(&self, peer: &str, (publisher, id): OptionName) -> Found {
        self.find(
            peer,
            &Term::Option(publisher.map(str::to_owned), id.to_owned()),
        )
    }

    pub fn naming(&self, peer: &str, id: &LegacyId) -> Found {
        match self.find(peer, &Term::Id(id.key().to_owned())) {
            Found::Ambiguous => match self.find(peer, &Term::KindOfId(id.key().to_owned())) {
                Found::One(route) => Found::OneKind(route),
                _ => Found::Ambiguous,
            },
            found => found,
        }
    }

    /// The remembered id that an option id was generated from.
    pub fn generating(&self, peer: &str, option_id: &str) -> Option<LegacyId> {
        let term = Term::Generated(option_id.to_owned());
        [Some(peer.to_owned()), None].into_iter().find_map(|owner| {
            let meanings = self.index.get(&(owner, term.clone()))?;
            let (key, routes) = meanings.routes.first_key_value()?;
            let (_, route) = routes.first_key_value()?;
            route.ids.iter().find(|id| id.key() == &**key).cloned()
        })
    }

    pub fn note(&mut self, peer: &str, note: Note, selector: Object, ids: Vec<LegacyId>) {
        let name = match &note {
            Note::GeneratedOption(name) | Note::Creative(name) => name.len(),
            Note::Package(product_id, _) => product_id.as_ref().map_or(0, String::len),
        };
        let selector_weight = weight(&selector.clone().into());
        let weight = peer.len() + name + 2 * selector_weight + ids_weight(&ids);
        self.notes
            .insert((peer.to_owned(), note), Arc::new((selector, ids)), weight);
    }

    pub fn forget_note(&mut self, peer: &str, note: Note) {
        self.notes.remove(&(peer.to_owned(), note));
    }

    pub fn noted(&mut self, peer: &str, note: Note) -> Option<Noted> {
        self.notes.get(&(peer.to_owned(), note))
    }

    fn find(&self, peer: &str, term: &Term) -> Found {
        let owners = [Some(peer.to_owned()), None].into_iter();
        let found: Vec<_> = owners
            .filter_map(|owner| self.index.get(&(owner, term.clone())))
            .collect();
        let mut routes = found.iter().flat_map(|meanings| &meanings.routes);
        let Some((meaning, agreeing)) = routes.next() else {
            return Found::Nothing;
        };
        if found.iter().any(|meanings| meanings.was_ambiguous)
            || routes.any(|(other, _)| other != meaning)
        {
            return Found::Ambiguous;
        }
        agreeing
            .values()
            .next()
            .cloned()
            .map_or(Found::Nothing, Found::One)
    }

    fn index(&mut self, peer: Option<&str>, offer: &Offer) {
        for (term, meaning, route) in terms(offer) {
            let meanings = self
                .index
                .entry((peer.map(str::to_owned), term))
                .or_default();
            let agreeing = meanings.routes.entry(meaning).or_default();
            agreeing.insert(Arc::as_ptr(route).addr(), Arc::clone(route));
        }
    }

    fn unindex(&mut self, peer: Option<&str>, offer: &Offer, is_evicted: bool) {
        for (term, meaning, route) in terms(offer) {
            let key = (peer.map(str::to_owned), term);
            let Some(meanings) = self.index.get_mut(&key) else {
                continue;
            };
            meanings.was_ambiguous |= is_evicted && meanings.routes.len() > 1;
            if let Some(agreeing) = meanings.routes.get_mut(&meaning) {
                agreeing.remove(&Arc::as_ptr(route).addr());
                if agreeing.is_empty() {
                    meanings.routes.remove(&meaning);
                }
            }
            if meanings.routes.is_empty() {
                self.index.remove(&key);
            }
        }
    }
}

/// A product's routes, and after them those of `earlier` that it no longer offers.
fn offer_of(routes: &[Arc<Route>], earlier: Option<&Offer>) -> Option<Offer> {
    let ids: usize = routes.iter().map(|route| route.ids.len()).sum();
    if routes.len().max(ids) > MAX_ROUTES {
        return None;
    }
    let mut offer = Offer {
        current: routes.len(),
        routes: routes.to_vec(),
    };
    let earlier = earlier.iter().flat_map(|earlier| &earlier.routes);
    let retired =
        earlier.filter(|route| route.name().is_some_and(|name| offer.named(name).is_none()));
    let retired: Vec<_> = retired.take(MAX_RETIRED).cloned().collect();
    offer.routes.extend(retired);
    Some(offer)
}

/// Each term that finds a route, with what the term means there.
fn terms(offer: &Offer) -> Vec<(Term, Arc<str>, &Arc<Route>)> {
    let mut terms = Vec::new();
    for route in &offer.routes {
        if let Some((publisher, id)) = route.name() {
            let mut keys: Vec<_> = route.ids.iter().map(LegacyId::key).collect();
            keys.sort_unstable();
            terms.push((
                Term::Option(publisher.map(str::to_owned), id.to_owned()),
                keys.concat().into(),
                route,
            ));
        }
        let option = Arc::<str>::from(format!("{:?}", (route.kind(), route.name())));
        let kind = Arc::<str>::from(route.kind().unwrap_or_default());
        for id in &route.ids {
            terms.push((Term::Generated(generated_name(id)), id.key().into(), route));
            terms.push((Term::Id(id.key().to_owned()), Arc::clone(&option), route));
            terms.push((
                Term::KindOfId(id.key().to_owned()),
                Arc::clone(&kind),
                route,
            ));
        }
    }
    terms
}

/// A cache that drops its least recently used entries to stay within a weight.
struct Bounded<K, V> {
    entries: LruCache<K, (V, usize)>,
    weight: usize,
    limit: usize,
}

impl<K: Hash + Eq, V: Clone> Bounded<K, V> {
    fn new() -> Self {
        Self {
            entries: LruCache::unbounded(),
            weight: 0,
            limit: 0,
        }
    }

    fn get(&mut self, key: &K) -> Option<V> {
        self.entries.get(key).map(|(value, _)| value.clone())
    }

    fn remove(&mut self, key: &K) -> Option<V> {
        let (value, weight) = self.entries.pop(key)?;
        self.weight -= weight;
        Some(value)
    }

    /// Gives what had to go. An entry that could never fit goes itself, and displaces nothing.
    fn insert(&mut self, key: K, value: V, weight: usize) -> Vec<(K, V)> {
        let weight = weight + ENTRY_BYTES;
        self.remove(&key);
        if weight > self.limit {
            return vec![(key, value)];
        }
        self.entries.put(key, (value, weight));
        self.weight += weight;
        let mut evicted = Vec::new();
        while self.weight > self.limit
            && let Some((key, (value, weight))) = self.entries.pop_lru()
        {
            self.weight -= weight;
            evicted.push((key, value));
        }
        evicted
    }
}
