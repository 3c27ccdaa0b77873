//! The handlers. Nothing here knows a release or an old tool.
//!
//! This shop authenticates nobody, so all buyers share its book. A real one keeps a book for each
//! `Context::identity` and account.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use adcp::v3_2::{
    AcceptProposalRequest, AcceptProposalResponse, BuyProductsRequest, BuyProductsResponse,
    CanonicalProduct, CanonicalProposal, CanonicalProposalProposalKind as Kind, CommercialTerms,
    ControlMediaBuyRequest, ControlMediaBuyResponse, ControlMediaBuyResponseCompleted, ErrorCode,
    GetMediaBuysRequest, GetMediaBuysResponse, GetMediaBuysResponseMediaBuy as MediaBuy,
    GetMediaBuysResponseMediaBuyPackage as Package, ListProductsRequest, ListProductsResponse,
    ListProductsResponseCacheScope as CacheScope, ListProductsResponseOutcome as Listing,
    MediaBuyCommitmentResponseCompleted as Commitment,
    MediaBuyCommitmentResponseCompletedPurchaseBinding as Binding, MediaBuyStatus,
    ProposalRefinementAction as Action, ProposalRefinementReason, ProposalStatus,
    RefineProposalsRequest, RefineProposalsResponse, RefineProposalsResponseCompleted,
    RefineProposalsResponseResult as Refined, RefineProposalsResponseResultOutcome as Outcome,
    RequestProposalsRequest, RequestProposalsResponse, RequestProposalsResponseProposed,
    TaskStatus,
};
use adcp::{Json, Map, Message, Model, Nullable};
use adcp_agent::{AdcpError, Context, State, terms_digest};

use super::replays::{Replays, recast};
use super::terms::{self, CURRENCY, in_days};

type Answer<T> = Result<T, AdcpError>;

const DEFAULT_PAGE_SIZE: usize = 25;
/// What any change may have, and which asks nothing of a shop that answers at once.
const ENVELOPE: &str = "account adcp_major_version adcp_version context ext idempotency_key
    push_notification_config";

/// One lock covers everything, so that racing retries buy once.
#[derive(Clone)]
pub struct Shop(Arc<Mutex<(Book, Replays)>>);

#[derive(Default)]
struct Book {
    products: Vec<CanonicalProduct>,
    feed_version: u64,
    has_rising_prices: bool,
    proposals: HashMap<String, CanonicalProposal>,
    buys: Vec<MediaBuy>,
}

impl Shop {
    pub fn open(has_rising_prices: bool) -> Result<Self, adcp::Error> {
        let book = Book {
            products: Vec::from_json(include_str!("products.json"))?,
            has_rising_prices,
            ..Book::default()
        };
        Ok(Self(Arc::new(Mutex::new((book, Replays::default())))))
    }

    pub async fn list_products(
        shop: State<Self>,
        request: ListProductsRequest,
        _: Context,
    ) -> Answer<ListProductsResponse> {
        let (book, _) = &*shop.lock();
        let criteria = request.criteria.unwrap_or_default();
        refuse_all_but(&criteria, "/criteria", "product_ids")?;
        let version = book.feed_version.to_string();
        let response = ListProductsResponse::new()
            .with_feed_version(&version)
            .with_cache_scope(CacheScope::Public);
        // The prices are part of the feed's version.
        if request.if_feed_version == Some(version) {
            return Ok(response.with_outcome(Listing::Unchanged));
        }
        let mut products = book.products.clone();
        if let Some(ids) = &criteria.product_ids {
            products.retain(|product| ids.contains(&product.product_id));
        }
        let start = (request.cursor.as_ref())
            .map_or(Some(0), |cursor| {
                cursor.parse().ok().filter(|start| *start < products.len())
            })
            .ok_or_else(|| AdcpError::from(ErrorCode::InvalidRequest).with_field("/cursor"))?;
        let size = (request.max_results.as_ref())
            .and_then(|size| usize::try_from(size.to_i64()?).ok())
            .unwrap_or(DEFAULT_PAGE_SIZE);
        let end = products.len().min(usize::saturating_add(start, size));
        let mut response = response.with_outcome(Listing::Listed);
        response.next_cursor = (end < products.len()).then(|| end.to_string());
        Ok(response.with_products(&products[start..end]))
    }

    pub async fn request_proposals(
        shop: State<Self>,
        request: RequestProposalsRequest,
        _: Context,
    ) -> Answer<RequestProposalsResponse> {
        shop.once(&request.idempotency_key, &request, |book| {
            refuse_all_but(
                &request.criteria.clone().unwrap_or_default(),
                "/criteria",
                "",
            )?;
            let brand = terms::brand(request.brand.as_ref(), request.account.as_ref())?;
            let draft = book.propose(
                terms::plan(brand, &book.products),
                ProposalStatus::Draft,
                None,
            )?;
            Ok(RequestProposalsResponseProposed::new([draft], book.products.clone()).into())
        })
    }

    /// It holds a draft as it is, and does not haggle.
    pub async fn refine_proposals(
        shop: State<Self>,
        request: RefineProposalsRequest,
        _: Context,
    ) -> Answer<RefineProposalsResponse> {
        shop.once(&request.idempotency_key, &request, |book| {
            let drafts = (request.refinements.iter())
                .map(|it| book.find(&it.proposal_id, ProposalStatus::Draft));
            let drafts = drafts.collect::<Answer<Vec<_>>>()?;
            let mut results = Vec::new();
            for (refinement, draft) in request.refinements.iter().zip(drafts) {
                let id = &draft.proposal_id;
                results.push(if refinement.action == Some(Action::Finalize) {
                    let held =
                        book.propose(draft.commercial_terms, ProposalStatus::Committed, Some(id))?;
                    Refined::new(id, Outcome::Finalized).with_proposal(held)
                } else {
                    Refined::new(id, Outcome::Unable)
                        .with_reason_code(ProposalRefinementReason::CommerciallyDeclined)
                        .with_reason("This plan is not negotiable.")
                });
            }
            Ok(RefineProposalsResponseCompleted::new(results, []).into())
        })
    }

    pub async fn accept_proposal(
        shop: State<Self>,
        request: AcceptProposalRequest,
        _: Context,
    ) -> Answer<AcceptProposalResponse> {
        shop.once(&request.idempotency_key, &request, |book| {
            let known = "proposal_id proposal_terms_digest purchase_order_ref total_budget";
            refuse_all_but(&request, "", &format!("{ENVELOPE} {known}"))?;
            let proposal = book.find(&request.proposal_id, ProposalStatus::Committed)?;
            if proposal.terms_digest != request.proposal_terms_digest {
                return Err(
                    AdcpError::from(ErrorCode::InvalidRequest).with_field("/proposal_terms_digest")
                );
            }
            terms::check_total(&request, &proposal.commercial_terms)?;
            Ok(book.commit(proposal, MediaBuyStatus::Active).into())
        })
    }

    pub async fn buy_products(
        shop: State<Self>,
        request: BuyProductsRequest,
        _: Context,
    ) -> Answer<BuyProductsResponse> {
        shop.once(&request.idempotency_key, &request, |book| {
            let known =
                "advertiser_industry agency_estimate_number brand end_time feed_version paused
                purchase_order_ref purchases start_time total_budget";
            refuse_all_but(&request, "", &format!("{ENVELOPE} {known}"))?;
            if request.feed_version != book.feed_version.to_string() {
                return Err(AdcpError::from(ErrorCode::ProductExpired).with_field("/feed_version"));
            }
            let terms = terms::direct(&request, &book.products)?;
            terms::check_total(&request, &terms)?;
            let proposal = book.propose(terms, ProposalStatus::Committed, None)?;
            Ok(book
                .commit(proposal, status(request.paused == Some(true)))
                .into())
        })
    }

    /// A buy can be paused and resumed.
    pub async fn control_media_buy(
        shop: State<Self>,
        request: ControlMediaBuyRequest,
        _: Context,
    ) -> Answer<ControlMediaBuyResponse> {
        shop.once(&request.idempotency_key, &request, |book| {
            refuse_all_but(
                &request,
                "",
                &format!("{ENVELOPE} media_buy_id paused revision"),
            )?;
            let buy = (book
                .buys
                .iter_mut()
                .find(|buy| buy.media_buy_id == request.media_buy_id))
            .ok_or(ErrorCode::MediaBuyNotFound)?;
            let revision = (buy
                .revision
                .to_i64()
                .filter(|_| buy.revision == request.revision))
            .ok_or_else(|| AdcpError::from(ErrorCode::Conflict).with_field("/revision"))?;
            buy.revision = (revision + 1).into();
            buy.status = status(request.paused == Some(true));
            let done =
                ControlMediaBuyResponseCompleted::new(&buy.media_buy_id, buy.revision.clone());
            Ok(done.with_media_buy_status(buy.status.clone()).into())
        })
    }

    /// An old buyer need not send a `revision`, so the facade of its update reads it here.
    pub async fn get_media_buys(
        shop: State<Self>,
        request: GetMediaBuysRequest,
        _: Context,
    ) -> Answer<GetMediaBuysResponse> {
        let mut buys = shop.lock().0.buys.clone();
        if let Some(ids) = &request.media_buy_ids {
            buys.retain(|buy| ids.contains(&buy.media_buy_id));
        }
        Ok(GetMediaBuysResponse::new(buys, TaskStatus::Completed))
    }

    fn once<R: Message>(
        &self,
        key: &str,
        request: &R,
        act: impl FnOnce(&mut Book) -> Answer<R::Response>,
    ) -> Answer<R::Response> {
        let (book, replays) = &mut *self.lock();
        replays.once(None, key, request, || act(book))
    }

    fn lock(&self) -> MutexGuard<'_, (Book, Replays)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Book {
    fn propose(
        &mut self,
        terms: CommercialTerms,
        status: ProposalStatus,
        parent: Option<&String>,
    ) -> Answer<CanonicalProposal> {
        let (id, digest) = (
            format!("plan-{}", self.proposals.len() + 1),
            terms_digest(&terms)?,
        );
        let mut proposal =
            CanonicalProposal::new(&id, Kind::NewMediaBuy, status, "Trail plan", terms, digest)
                .with_expires_at(in_days(1));
        proposal.parent_proposal_id = parent.cloned();
        self.proposals.insert(id, proposal.clone());
        Ok(proposal)
    }

    fn find(&self, id: &str, status: ProposalStatus) -> Answer<CanonicalProposal> {
        let proposal = self.proposals.get(id).ok_or(ErrorCode::ProposalNotFound)?;
        // A draft is bought once, however often it has been held.
        let draft_id = proposal.parent_proposal_id.as_deref().unwrap_or(id);
        let is_consumed = self.proposals.values().any(|it| {
            it.parent_proposal_id.as_deref() == Some(draft_id)
                && it.proposal_status == ProposalStatus::Accepted
        });
        match &proposal.proposal_status {
            _ if is_consumed => Err(ErrorCode::InvalidState.into()),
            // Both times are written by `in_days`, so they compare as text.
            _ if proposal.expires_at < Some(in_days(0)) => Err(ErrorCode::ProposalExpired.into()),
            own if *own == status => Ok(proposal.clone()),
            ProposalStatus::Draft => Err(ErrorCode::ProposalNotCommitted.into()),
            _ => Err(ErrorCode::InvalidState.into()),
        }
    }

    fn commit(&mut self, proposal: CanonicalProposal, status: MediaBuyStatus) -> Commitment {
        let (id, now) = (format!("buy-{}", self.buys.len() + 1), in_days(0));
        let mut accepted = proposal.with_media_buy_id(&id).with_accepted_at(&now);
        accepted.proposal_status = ProposalStatus::Accepted;
        (self.proposals).insert(accepted.proposal_id.clone(), accepted.clone());

        let (mut bindings, mut packages) = (Vec::new(), Vec::new());
        for (index, purchase) in (0..).zip(&accepted.commercial_terms.purchases) {
            let mut package =
                Package::new(format!("{id}-{index}")).with_product_id(&purchase.product_id);
            package.budget = purchase.budget.clone();
            bindings.push(Binding::new(
                index,
                &purchase.product_id,
                &package.package_id,
            ));
            packages.push(package);
        }
        let (total, confirmed_at) = (
            terms::total(&accepted.commercial_terms),
            Nullable::Value(now),
        );
        (self.buys).push(MediaBuy::new(
            &id,
            status.clone(),
            CURRENCY,
            total,
            confirmed_at.clone(),
            1,
            packages,
        ));
        if self.has_rising_prices {
            self.raise_prices();
        }
        let mut commitment =
            Commitment::new(id, 1, accepted, bindings, []).with_media_buy_status(status);
        commitment.confirmed_at = Some(confirmed_at);
        commitment
    }

    fn raise_prices(&mut self) {
        self.feed_version += 1;
        let options = self
            .products
            .iter_mut()
            .flat_map(|it| it.pricing_options.iter_mut().flatten());
        for price in options.filter_map(|option| option.fixed_price.as_mut()) {
            *price = (price.to_f64() + 0.25).into();
        }
    }
}

fn status(is_paused: bool) -> MediaBuyStatus {
    if is_paused {
        MediaBuyStatus::Paused
    } else {
        MediaBuyStatus::Active
    }
}

/// To ignore a filter or a change would tell the buyer that it had been applied.
fn refuse_all_but(object: &impl Model, at: &str, known: &str) -> Answer<()> {
    let members: Map<Json> = recast(object)?;
    let is_known = |name| known.split_ascii_whitespace().any(|known| known == name);
    match members.keys().find(|name| !is_known(*name)) {
        Some(name) => {
            Err(AdcpError::from(ErrorCode::UnsupportedFeature).with_field(format!("{at}/{name}")))
        }
        None => Ok(()),
    }
}
