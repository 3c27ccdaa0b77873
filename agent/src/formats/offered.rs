//! The format options of one product, and which of them an older kind of selector means.

use std::collections::{BTreeSet, HashMap, HashSet};

use adcp::{Json, Release, V3_0};
use adcp_runtime::__private::formats::{LegacyId, Translator};
use adcp_runtime::__private::{Payload, siblings};

use super::peer::PeerRoutes;
use super::{Formats, id};
use crate::protocol::tree::{Lookup, Object, list};

const OPTIONS: &str = "format_options";
const IDS: &str = "format_ids";
const REFERENCES: &str = "format_option_refs";
const KIND: &str = "format_kind";

/// A product's options, each with the legacy ids that a buyer is shown for it.
pub(crate) struct OfferedFormats(Vec<(Json, Vec<LegacyId>)>);

/// A package's selectors, as references alone.
pub(crate) struct Selection {
    /// `None` stands for all of the product's options.
    pub references: Option<Json>,
    /// Whether an option also has ids that were not asked for.
    pub is_wider: bool,
}

/// Why a package's selectors have no such form, with the member at fault.
pub(crate) enum Unselectable {
    /// It fits no option, or one that has no id.
    Unnamed(&'static str),
    Conflicting(&'static str),
}

/// The legacy ids of a filter, by owner and name.
pub(crate) struct FormatFilter(HashMap<(String, String), Vec<LegacyId>>);

impl Formats {
    /// Finds a product's ids as a listing to `peer` would, and remembers its routes likewise.
    pub(crate) fn offered(&self, release: Release, peer: String, product: &Json) -> OfferedFormats {
        const TOOL: &str = "get_products";
        let options = product.items(&[OPTIONS]);
        // A placement is given the ids of its own options, so one for each tells them apart.
        let alone = |option: &Json| Object::from([(OPTIONS, list([option.clone()]))]);
        let probe = Object::from([
            ("product_id", product["product_id"].clone()),
            (OPTIONS, list(options.iter().cloned())),
            ("placements", list(options.iter().map(alone))),
        ]);
        let listing = Object::from([("products", list([probe]))]);
        let listed = Payload::of(siblings(release), &listing).and_then(|mut listing| {
            let routes = PeerRoutes::new(self.clone(), peer);
            // It fails if no option has an id, which is an answer too.
            let _unrouted = Translator::new(routes, V3_0, None, TOOL, &listing)
                .response_to_legacy(TOOL, &mut listing);
            listing.root().read::<Json>()
        });
        let listed = listed.unwrap_or(Json::Null);
        let ids =
            |index: usize| identified(listed["products"][0]["placements"][index].items(&[IDS]));
        let options = options.iter().enumerate();
        OfferedFormats(Vec::from_iter(
            options.map(|(index, option)| (option.clone(), ids(index))),
        ))
    }
}

impl OfferedFormats {
    /// Whether a package names formats in any way but by the seller's own references.
    pub fn are_needed_by(package: &Json) -> bool {
        let mut names = (package.items(&[REFERENCES]).iter()).filter_map(option_id);
        package.get(IDS).or(package.get(KIND)).is_some()
            || names.any(|name| name.starts_with(LegacyId::GENERATED_PREFIX))
    }

    /// The `format_ids` that the product is listed with.
    pub fn ids(&self) -> Vec<Json> {
        let ids = self.0.iter().flat_map(|(_, ids)| ids);
        ids.map(|id| id.json().clone()).collect()
    }

    /// The options that a package means. If it names them in several ways, those must agree.
    pub fn select(&self, package: &Json) -> Result<Selection, Unselectable> {
        let mut chosen: Option<(&'static str, BTreeSet<usize>)> = None;
        for member in [REFERENCES, KIND, IDS] {
            let found = match (member, package.get(member)) {
                (_, None) => continue,
                (REFERENCES, _) => each(package.items(&[member]), |it| self.referenced(it)),
                (IDS, _) => each(package.items(&[member]), |it| self.naming(it)),
                _ => self.described(package),
            };
            let found = found.ok_or(Unselectable::Unnamed(member))?;
            if chosen.as_ref().is_some_and(|(_, other)| *other != found) {
                return Err(Unselectable::Conflicting(member));
            }
            chosen = Some((member, found));
        }
        let (member, chosen) = chosen.ok_or(Unselectable::Unnamed(REFERENCES))?;
        let options = || chosen.iter().map(|index| &self.0[*index]);
        let references: Option<Vec<_>> = options().map(|(option, _)| reference(option)).collect();
        if references.is_none() && chosen.len() < self.0.len() {
            return Err(Unselectable::Unnamed(member));
        }
        let asked = identified(package.items(&[IDS]));
        let asked: HashSet<_> = asked.iter().map(LegacyId::key).collect();
        let mut selected = options().flat_map(|(_, ids)| ids);
        Ok(Selection {
            references: references.map(list),
            is_wider: member == IDS && selected.any(|id| !asked.contains(id.key())),
        })
    }

    /// A buyer's SDK may have made the reference up from a legacy id.
    fn referenced(&self, reference: &Json) -> Vec<usize> {
        let (name, publisher) = (option_id(reference), reference.get("publisher_domain"));
        let own = self.those(|option, _| {
            option_id(option) == name && option.get("publisher_domain") == publisher
        });
        if !own.is_empty() {
            return own;
        }
        self.those(|_, ids| ids.iter().any(|id| Some(&*id::generated_name(id)) == name))
    }

    fn naming(&self, id: &Json) -> Vec<usize> {
        let id = id::identify(id.clone());
        self.those(|_, ids| id.as_ref().is_some_and(|id| ids.contains(id)))
    }

    /// A direct selector names one format, so it must not fit several options.
    fn described(&self, package: &Json) -> Option<BTreeSet<usize>> {
        let wanted = || package.object(&["params"]).into_iter().flatten();
        let found = self.those(|option, _| {
            option.get(KIND) == package.get(KIND)
                && wanted().all(|(name, value)| option.at(&["params", name]) == Some(value))
        });
        (found.len() == 1).then(|| BTreeSet::from_iter(found))
    }

    fn those(&self, fits: impl Fn(&Json, &[LegacyId]) -> bool) -> Vec<usize> {
        let indexes = 0..self.0.len();
        Vec::from_iter(indexes.filter(|index| fits(&self.0[*index].0, &self.0[*index].1)))
    }
}

impl FormatFilter {
    pub fn new(ids: &[Json]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for id in identified(ids) {
            by_name.entry(family(&id)).or_default().push(id);
        }
        Self(by_name)
    }

    /// An id without a size or a duration is a template, and fits any.
    pub fn admits(&self, product: &OfferedFormats) -> bool {
        let fits = |own: &LegacyId, wanted: &LegacyId| {
            (["width", "height", "duration_ms"].into_iter())
                .filter_map(|name| own.parameter(name).zip(wanted.parameter(name)))
                .all(|(own, wanted)| own == wanted)
        };
        (product.0.iter().flat_map(|(_, ids)| ids)).any(|own| {
            (self.0.get(&family(own)).into_iter().flatten()).any(|wanted| fits(own, wanted))
        })
    }
}

/// The options that `selectors` find, unless one of them finds none.
fn each(selectors: &[Json], find: impl Fn(&Json) -> Vec<usize>) -> Option<BTreeSet<usize>> {
    let mut all = BTreeSet::new();
    for selector in selectors {
        all.extend(Some(find(selector)).filter(|found| !found.is_empty())?);
    }
    Some(all).filter(|all| !all.is_empty())
}

fn reference(option: &Json) -> Option<Object> {
    let publisher = option.text(&["publisher_domain"]);
    let mut reference = Object::from([("scope", publisher.map_or("product", |_| "publisher"))]);
    reference.extend(publisher.map(|domain| ("publisher_domain", domain)));
    reference.insert("format_option_id", option_id(option)?);
    Some(reference)
}

fn option_id(value: &Json) -> Option<&str> {
    value.text(&["format_option_id"])
}

fn identified(ids: &[Json]) -> Vec<LegacyId> {
    ids.iter().cloned().filter_map(id::identify).collect()
}

fn family(id: &LegacyId) -> (String, String) {
    (id.owner().to_owned(), id.name().to_owned())
}
