//! The products and proposals of an answer to a brief or a refinement.

use std::collections::{HashMap, HashSet};

use adcp::Json;

use super::call::Call;
use super::draft::keep;
use super::members::PROPOSED;
use super::product::{self, Findings, Wanted};
use super::proposal::{self, covers, listed_price, purchases};
use super::records::ShownProposal;
use super::shape::{Search, Shape};
use super::{listing, pages};
use crate::fallback::rows::{LIST_PRODUCTS, below};
use crate::fallback::schema::keep_declared;
use crate::protocol::error::AdcpError;
use crate::protocol::tree::{Lookup, Object, list};

/// What a handler has answered with.
pub(super) struct Offers<'a> {
    pub products: &'a [Json],
    /// Each with its pointer.
    pub proposals: Vec<(String, &'a Json)>,
    /// The products of the proposals that were refined.
    pub earlier: Vec<&'a Json>,
}

/// What the buyer is shown of that.
#[derive(Default)]
struct Shown<'a> {
    products: HashMap<&'a str, Json>,
    /// Each in its new form and its old one.
    proposals: Vec<(&'a Json, Json)>,
    findings: Findings,
}

/// From the response of `request_proposals`.
pub(super) async fn proposed(
    call: &mut Call<'_>,
    shape: &Shape,
    new: &Object,
) -> Result<Object, AdcpError> {
    let mut losses = Vec::new();
    let mut old = keep(new, "", &PROPOSED, &mut losses);
    call.lose(losses);
    if new.text(&["outcome"]) == Some("rejected") {
        old.insert("status", "rejected");
        return Ok(old);
    }
    let proposals = new.items(&["proposals"]).iter().enumerate();
    let offers = Offers {
        products: new.items(&["products"]),
        proposals: Vec::from_iter(proposals.map(|(index, it)| (format!("/proposals/{index}"), it))),
        earlier: Vec::new(),
    };
    for (id, shown) in offers.add_to(call, &shape.search, &mut old).await {
        call.records.keep_proposal(id, shown).await?;
    }
    pages::first(call, shape, old).await
}

impl<'a> Offers<'a> {
    /// Completes an old response, and gives the record of each proposal that it shows.
    pub async fn add_to(
        &self,
        call: &mut Call<'_>,
        search: &Search,
        old: &mut Object,
    ) -> Vec<(&'a str, ShownProposal)> {
        let (wanted, ids) = (Wanted::new(search), self.product_ids());
        let mut feed = Ok(HashMap::new());
        if !ids.is_empty() && call.backend.can_run(LIST_PRODUCTS) {
            let (scope, all) = (search.scope.0.clone(), ids.iter().copied().collect());
            feed = (listing::look_up(call, scope, all).await).map(|feed| feed.products);
        }
        // The handler has acted, so a partial answer is better than none.
        let mut shown = self.show(
            call,
            &wanted,
            &ids,
            feed.as_ref().unwrap_or(&HashMap::new()),
        );
        if let Err(error) = feed {
            tracing::warn!(target: "adcp::seller", "proposals were not checked against the feed: {error}");
            shown.findings.lacks_prices = true;
        }

        let records = (shown.proposals.iter()).filter_map(|(new, _)| {
            let own = distinct(purchases(new)).into_iter();
            let products = own
                .filter_map(|id| shown.products.get(id).cloned())
                .collect();
            Some((
                new.text(&["proposal_id"])?,
                proposal::to_record(new, search, products),
            ))
        });
        let records = records.collect();
        old.insert("status", "completed");
        old.insert(
            "products",
            list(ids.iter().filter_map(|id| shown.products.remove(id))),
        );
        if !shown.proposals.is_empty() {
            old.insert(
                "proposals",
                list(shown.proposals.into_iter().map(|(_, old)| old)),
            );
        }
        let has_account = search.scope.0.contains_key("account");
        old.insert(
            "cache_scope",
            if has_account { "account" } else { "public" },
        );
        wanted.confirm(old);
        shown.findings.add_to(call, old);
        records
    }

    /// Those of the handler's products, and then of any others that its proposals buy.
    fn product_ids(&self) -> Vec<&'a str> {
        let bought = self.proposals.iter().flat_map(|(_, it)| purchases(it));
        distinct(self.products.iter().chain(bought))
    }

    fn show(
        &self,
        call: &Call,
        wanted: &Wanted,
        ids: &[&'a str],
        listed: &HashMap<String, Json>,
    ) -> Shown<'a> {
        let mut shown = Shown::default();
        let id_of = |product: &'a Json| product.text(&["product_id"]);
        let returned: HashMap<_, _> = (self.products.iter().enumerate())
            .filter_map(|(index, product)| Some((id_of(product)?, (index, product))))
            .collect();
        let earlier: HashMap<_, _> = (self.earlier.iter())
            .filter_map(|it| Some((id_of(it)?, *it)))
            .collect();
        let place = |id| {
            returned
                .get(id)
                .map_or("/products".into(), |(at, _)| format!("/products/{at}"))
        };

        let mut agreed = HashMap::<_, Vec<_>>::new();
        for purchase in self.proposals.iter().flat_map(|(_, it)| purchases(it)) {
            (agreed.entry(id_of(purchase)).or_default()).extend(purchase.get("pricing"));
        }

        // A compact product may have only its id and name, so the rest comes from what is known.
        let mut whole = HashMap::new();
        for &id in ids {
            let own = returned.get(id).map(|(_, product)| *product);
            let layers = [listed.get(id), earlier.get(id).copied(), own]
                .into_iter()
                .flatten();
            let members = layers.filter_map(Json::as_object).flat_map(Object::clone);
            let mut product = Json::Object(members.collect());
            let agreed = agreed.get(&Some(id)).map_or(&[][..], Vec::as_slice);
            settle_prices(&mut product, listed.get(id), agreed);
            if wanted.admits(call, &product) {
                let old = product::to_old(call, &product, &place(id), &mut shown.findings);
                whole.extend(old.map(|old| (id, old)));
            }
        }

        let mut bought = HashSet::new();
        for (at, new) in &self.proposals {
            let old = proposal::to_old(new, at, &whole, &mut shown.findings.losses);
            let Some(old) = old.and_then(|old| intact(call, old)) else {
                shown.findings.lacks_proposals = true;
                shown.findings.omitted.push(at.clone());
                continue;
            };
            bought.extend(purchases(new).iter().filter_map(id_of));
            shown.proposals.push((new, old));
        }

        for &id in ids {
            let product = match (returned.get(id), listed.get(id)) {
                _ if bought.contains(id) => whole.remove(id),
                (None, _) => continue,
                (Some(_), Some(listed)) if !wanted.admits(call, listed) => continue,
                // With no proposal it is bought from the feed, and so at the feed's prices.
                (Some((_, own)), Some(listed)) => {
                    let listed = with_relevance(listed, own);
                    product::to_old(call, &listed, &place(id), &mut shown.findings)
                }
                (Some(_), None) => {
                    shown.findings.omitted.push(place(id));
                    None
                }
            };
            shown.findings.lacks_products |= product.is_none();
            shown.products.extend(product.map(|product| (id, product)));
        }
        shown.findings.omitted.sort_unstable();
        shown.findings.omitted.dedup();
        shown
    }
}

fn distinct<'a>(owners: impl IntoIterator<Item = &'a Json>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    let ids = owners.into_iter().filter_map(|it| it.text(&["product_id"]));
    ids.filter(|id| seen.insert(*id)).collect()
}

/// An old buyer may buy a product from the feed or by a proposal, and sees one price for both. So a
/// price is never shown below the feed's, and one that only a proposal has is added.
fn settle_prices(product: &mut Json, listed: Option<&Json>, agreed: &[&Json]) {
    let mut prices = product.items(&["pricing_options"]).to_vec();
    for price in &mut prices {
        let charged = listed.and_then(|listed| listed_price(listed, price));
        if let Some(charged) = charged.filter(|charged| !covers(price, charged)) {
            *price = charged.clone();
        }
    }
    let id = |price: &Json| price.text(&["pricing_option_id"]).map(str::to_owned);
    let mut known: HashSet<_> = prices.iter().map(id).collect();
    let feeds = listed
        .into_iter()
        .flat_map(|it| it.items(&["pricing_options"]));
    let others = feeds.chain(agreed.iter().copied());
    prices.extend(others.filter(|price| known.insert(id(price))).cloned());
    if let Some(product) = product.as_object_mut().filter(|_| !prices.is_empty()) {
        product.insert("pricing_options", prices);
    }
}

/// A proposal that loses a part, other than its forecast, would be another proposal.
fn intact(call: &Call, proposal: Object) -> Option<Json> {
    const SCHEMA: &str = "core/proposal.json";
    let kept = keep_declared(call.backend.application(), SCHEMA, &proposal.into())?;
    let is_whole = (kept.removed.iter()).all(|(it, _)| below(it, "/forecast").is_some());
    let is_allocation =
        |it: &String| below(it, "/allocations").is_some_and(|rest| rest.matches('/').count() < 2);
    let lost = call.rehearse(SCHEMA, &kept.value)?;
    (is_whole && !lost.iter().any(is_allocation)).then_some(kept.value)
}

fn with_relevance(listed: &Json, returned: &Json) -> Json {
    let mut product = listed.as_object().cloned().unwrap_or_default();
    let names = ["brief_relevance", "catalog_match"].into_iter();
    product.extend(names.filter_map(|name| Some((name, returned.get(name)?.clone()))));
    product.into()
}
