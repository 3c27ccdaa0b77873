//! Says a new tool's request in the older tool. Both are in the application's release.

use adcp::{Json, Release};

use super::members::{self, Members, NO_COUNTERPART, has};
use super::refusal::{Fault, Refusal};
use super::route::predates_new_tools;
use crate::fallback::FallbackOptions;
use crate::fallback::rows::{
    self, ACCEPT_PROPOSAL, BUY_PRODUCTS, CONTROL_MEDIA_BUY, CRITERIA, LIST_PRODUCTS, LISTING,
    PURCHASE, REFINE_PROPOSALS, REQUEST_PROPOSALS, Row, put,
};
use crate::protocol::digest::verify_terms_digest;
use crate::protocol::error::AdcpError;
use crate::protocol::report::ConversionReport;
use crate::protocol::tree::{Lookup, Object, list, member_pointer};

pub(super) const ONLY_IN_3_2: &str =
    "before 3.2 the older tool lacks it, or gives it another meaning";

/// The older tool's request, less whatever the refusal names.
#[derive(Default)]
pub(super) struct Mapped {
    pub request: Object,
    pub places: Places,
    pub refusal: Refusal,
}

/// Leads from the older tool's request back to the caller's.
#[derive(Default)]
pub(super) struct Places(pub Vec<Row>);

pub(super) fn map(tool: &str, new: &Object, wire: Release, options: &FallbackOptions) -> Mapped {
    let is_older = predates_new_tools(wire);
    let sifted = |members, rows: &[&[Row]]| Mapped::sift(new, members, rows, is_older);
    match tool {
        LIST_PRODUCTS => (sifted(&members::LIST_PRODUCTS, &[&LISTING, &CRITERIA]))
            .discover("wholesale")
            .search(new),
        REQUEST_PROPOSALS => sifted(&members::REQUEST_PROPOSALS, &[&CRITERIA]).discover("brief"),
        BUY_PRODUCTS => sifted(&members::BUY_PRODUCTS, &[&PURCHASE]).buy(is_older),
        ACCEPT_PROPOSAL if is_older => Mapped::refused(Refusal::hopeless(
            "before 3.2 a proposal's id does not fix its terms",
        )),
        ACCEPT_PROPOSAL => {
            sifted(&members::ACCEPT_PROPOSAL, &[&PURCHASE]).accept(new, options.proposal.as_ref())
        }
        CONTROL_MEDIA_BUY => sifted(&members::CONTROL_MEDIA_BUY, &[]),
        REFINE_PROPOSALS => Mapped::refused(refinement(new)),
        _ => Mapped::refused(Refusal::hopeless(
            "this library has no mapping for the tool",
        )),
    }
}

impl Mapped {
    fn refused(refusal: Refusal) -> Self {
        Self {
            refusal,
            ..Self::default()
        }
    }

    fn sift(new: &Object, members: &Members, rows: &[&[Row]], is_older: bool) -> Self {
        let mut sieve = Sieve {
            is_older,
            faults: Vec::new(),
        };
        let mut request = Json::from(sieve.object(new, members, ""));
        let rows = rows.concat();
        for (from, to) in &rows {
            if let Some(value) = take(&mut request, from) {
                put(&mut request, to, value);
            }
        }
        // The moves have left it empty.
        take(&mut request, "/criteria");
        if request.object(&["filters"]).is_some_and(Object::is_empty) {
            take(&mut request, "/filters");
        }
        Self {
            request: request
                .as_object_mut()
                .map(std::mem::take)
                .unwrap_or_default(),
            places: Places(rows),
            refusal: Refusal {
                faults: sieve.faults,
                ..Refusal::default()
            },
        }
    }

    fn discover(mut self, mode: &str) -> Self {
        self.request.insert("buying_mode", mode);
        if let Some(catalog) = self.request.get("catalog") {
            if catalog.get("type").is_none() {
                self.fault("/criteria/catalog/type", "the older tool needs it");
            }
            self.copy_brand();
        }
        self
    }

    /// The older tool cannot select by id, so the whole feed is read from its start.
    fn search(mut self, new: &Object) -> Self {
        if new.at(&["criteria", "product_ids"]).is_some() {
            for name in ["cursor", "if_feed_version", "if_pricing_version"] {
                if new.contains_key(name) {
                    let why = "a search by `product_ids` reads the whole feed, from its start";
                    self.fault(member_pointer("", name), why);
                }
            }
        }
        self
    }

    fn buy(mut self, is_older: bool) -> Self {
        self.copy_brand();
        let is_shared =
            self.request.text(&["budget_allocation", "mode"]) == Some("seller_optimized");
        let packages = self.request.items(&["packages"]).iter().enumerate();
        let unfunded = packages.filter(|(_, package)| package.get("budget").is_none());
        let faults = unfunded.map(|(index, _)| {
            Fault::new(
                format!("/purchases/{index}/budget"),
                "the older tool needs it",
            )
        });
        (self.refusal.faults).extend(faults.filter(|_| is_older || !is_shared));
        self
    }

    /// In 3.2 an id fixes its terms, so the digest can be checked here in place of at the seller.
    fn accept(mut self, new: &Object, proposal: Option<&Json>) -> Self {
        let Some(proposal) = proposal else {
            self.fault("/proposal_id", "the call's options must give the proposal");
            return self;
        };
        let says = |name, text| proposal.text(&[name]) == Some(text);
        if proposal.get("proposal_id") != new.get("proposal_id") {
            self.fault("/proposal_id", "the given proposal has another id");
        } else if !says("proposal_status", "committed") || !says("proposal_kind", "new_media_buy") {
            let why = "the older tool takes only a committed proposal for a new buy";
            self.fault("/proposal_id", why);
        }
        if proposal.get("terms_digest") != new.get("proposal_terms_digest")
            || verify_terms_digest(proposal).is_err()
        {
            let why = "it is not the digest of the given proposal's terms";
            self.fault("/proposal_terms_digest", why);
        }

        let term = |name| proposal.at(&["commercial_terms", name]);
        match (term("total_budget"), new.get("total_budget")) {
            (Some(agreed), Some(asked)) if agreed != asked => {
                self.fault("/total_budget", "it differs from the proposal's");
            }
            (None, None) => self.fault("/total_budget", "the proposal has none, so it is needed"),
            _ => {}
        }
        for name in ["brand", "start_time", "end_time", "total_budget"] {
            (self.request).extend(term(name).map(|value| (name, value.clone())));
        }
        self
    }

    /// The new tools take a natural key's brand from the account alone.
    fn copy_brand(&mut self) {
        let of_account = self.request.at(&["account", "brand"]).cloned();
        if let Some(brand) = of_account.filter(|_| !self.request.contains_key("brand")) {
            self.request.insert("brand", brand);
            self.places.0.push(("/account/brand", "/brand"));
        }
    }

    fn fault(&mut self, pointer: impl Into<String>, why: &str) {
        self.refusal.faults.push(Fault::new(pointer, why));
    }
}

impl Places {
    pub fn relocate(&self, pointer: &mut String) {
        let reversed = self.0.iter().map(|(new, old)| (*old, *new));
        if let Some(place) = rows::follow(reversed, pointer) {
            *pointer = place;
        }
    }

    pub fn relocate_report(&self, report: &mut ConversionReport) {
        let losses = report.losses.iter_mut().map(|loss| &mut loss.pointer);
        let migrations = report.account_identity_migration_pending.iter_mut();
        (losses.chain(migrations.map(|migration| &mut migration.pointer)))
            .for_each(|pointer| self.relocate(pointer));
    }

    pub fn relocate_error(&self, error: AdcpError) -> AdcpError {
        let Some(mut pointer) = error.field().map(String::from) else {
            return error;
        };
        self.relocate(&mut pointer);
        match error.detail("pointer") {
            Some(_) => error.with_field(&pointer).with_detail("pointer", pointer),
            None => error.with_field(pointer),
        }
    }
}

/// Copies what the older tool can be sent, and finds fault with the rest.
struct Sieve {
    is_older: bool,
    faults: Vec<Fault>,
}

impl Sieve {
    fn object(&mut self, object: &Object, members: &Members, pointer: &str) -> Object {
        let mut kept = Object::new();
        for (name, value) in object {
            let pointer = member_pointer(pointer, name);
            let needs_3_2 = has(members.sent_in_3_2, name);
            if let Some(members) = find(members.inner, name) {
                kept.insert(name, self.inner(value, members, &pointer));
            } else if let (Some(members), Json::Array(items)) = (find(members.lists, name), value) {
                let item = |(index, item)| self.inner(item, members, &format!("{pointer}/{index}"));
                kept.insert(name, list(items.iter().enumerate().map(item)));
            } else if needs_3_2 && self.is_older {
                self.faults.push(Fault::new(pointer, ONLY_IN_3_2));
            } else if needs_3_2 || has(members.sent, name) {
                kept.insert(name, value.clone());
            } else if !has(members.unsent, name) {
                let why = find(members.refused, name).unwrap_or(NO_COUNTERPART);
                self.faults.push(Fault::new(pointer, why));
            }
        }
        kept
    }

    fn inner(&mut self, value: &Json, members: &Members, pointer: &str) -> Object {
        match value {
            Json::Object(object) => self.object(object, members, pointer),
            // Only a request that was not validated gets here.
            _ => {
                self.faults
                    .push(Fault::new(pointer, "it must be an object"));
                Object::new()
            }
        }
    }
}

fn find<T: Copy>(named: &[(&str, T)], name: &str) -> Option<T> {
    named
        .iter()
        .find(|(key, _)| *key == name)
        .map(|(_, it)| *it)
}

/// A refinement must leave its proposal as it was, and the older tool changes one in place.
fn refinement(new: &Object) -> Refusal {
    const WHY: &str = "the older tool changes a proposal in place";
    const GUARANTEES: [(&str, &str); 2] = [
        (
            "/constraints/total_budget",
            "proposal_total_budget_constraint",
        ),
        (
            "/criteria/offer_filters",
            "exact_discovery_offer_filter_state",
        ),
    ];
    let mut faults = Vec::new();
    for (index, entry) in new.items(&["refinements"]).iter().enumerate() {
        let finalizes = entry.text(&["action"]) == Some("finalize");
        let asked = GUARANTEES
            .into_iter()
            .filter(|(at, _)| entry.pointer(at).is_some());
        let lost = finalizes.then_some(("/action", "immutable_finalize_terms"));
        let before = faults.len();
        faults.extend(lost.into_iter().chain(asked).map(|(at, guarantee)| Fault {
            lost_guarantee: Some(guarantee),
            ..Fault::new(format!("/refinements/{index}{at}"), WHY)
        }));
        if faults.len() == before {
            faults.push(Fault::new(format!("/refinements/{index}"), WHY));
        }
    }
    Refusal {
        faults,
        suggestion: Some("Call `get_products` with `buying_mode: \"refine\"` yourself."),
        ..Refusal::hopeless(WHY)
    }
}

/// Takes out the member that a pointer leads to.
pub(super) fn take(tree: &mut Json, pointer: &str) -> Option<Json> {
    let (outer, name) = pointer.rsplit_once('/')?;
    tree.pointer_mut(outer)?.as_object_mut()?.remove(name)
}
