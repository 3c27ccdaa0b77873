//! The seller's business: a catalogue, and the buys made from it. Nothing here knows a release.

mod accounts;
mod approvals;
mod creatives;
mod replays;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use adcp::v3_2::{
    BillingParty, CreateMediaBuyRequest, CreateMediaBuyResponse, CreateMediaBuyResponseSubmitted,
    CreateMediaBuyResponseSuccess, ErrorCode, GetAdcpCapabilitiesResponseAccount,
    GetMediaBuysRequest, GetMediaBuysRequestStatusFilter as StatusFilter, GetMediaBuysResponse,
    GetMediaBuysResponseMediaBuy as MediaBuy, GetMediaBuysResponseMediaBuyPackage as BoughtPackage,
    GetProductsRequest, GetProductsResponse, GetProductsResponseCacheScope as CacheScope,
    GetTaskStatusRequest, GetTaskStatusResponse, MediaBuyStatus, Package, PackageRequest, Product,
    SyncAccountsRequest, SyncAccountsResponse, SyncCreativesRequest, SyncCreativesResponse,
    TaskStatus,
};
use adcp::{App3_2, Model, Nullable};
use adcp_agent::formats::Formats;
use adcp_agent::{AdcpError, Context, Seller, SellerBuilder, State};

use self::accounts::Accounts;
use self::approvals::{Approvals, Review, needs_approval};
use self::creatives::{Library, offers};
use self::replays::Replays;

const CURRENCY: &str = "USD";

/// Buys are kept until the process ends, so a key is replayed for at least this long.
const REPLAY_WINDOW: Duration = Duration::from_secs(24 * 3600);

/// A seller with an empty order book.
pub fn seller() -> Result<SellerBuilder<App3_2, Shop>, adcp::Error> {
    Shop::open()?.seller()
}

/// Clones share the order book.
#[derive(Clone)]
pub struct Shop {
    products: Arc<[Product]>,
    /// Each caller sees only its own book. Anonymous callers share one.
    books: Arc<Mutex<HashMap<Option<String>, Book>>>,
}

/// One lock covers all of a book, so that racing retries buy once.
#[derive(Default)]
struct Book {
    accounts: Accounts,
    orders: Vec<Order>,
    approvals: Approvals,
    libraries: HashMap<String, Library>,
    replays: Replays,
}

struct Order {
    account_id: String,
    buy: MediaBuy,
    /// The buy is not listed until this is over.
    review: Option<Review>,
}

impl Shop {
    pub fn open() -> Result<Self, adcp::Error> {
        Ok(Self {
            products: Vec::from_json(include_str!("../products.json"))?.into(),
            books: Arc::default(),
        })
    }

    pub fn seller(self) -> Result<SellerBuilder<App3_2, Self>, adcp::Error> {
        // With these, a legacy id leads to its option even if the buyer discovered it long ago.
        let formats = Formats::new();
        formats.add_products(&self.products)?;
        let account = GetAdcpCapabilitiesResponseAccount::new([BillingParty::Operator]);
        Ok(Seller::builder("Trail guides")
            .protocol("media_buy")
            .specialism("sales-guaranteed")
            .idempotency(REPLAY_WINDOW)
            .capabilities(|capabilities| capabilities.with_account(account))
            .formats(formats)
            .with_state(self)
            .handle_with_state(Self::get_products)
            .handle_with_state(Self::create_media_buy)
            .handle_with_state(Self::get_media_buys)
            .handle_with_state(Self::sync_accounts)
            .handle_with_state(Self::sync_creatives)
            .handle_with_state(Self::get_task_status))
    }

    /// Products that share more words with the brief come first.
    async fn get_products(
        shop: State<Self>,
        request: GetProductsRequest,
        _: Context,
    ) -> Result<GetProductsResponse, AdcpError> {
        let brief = request.brief.as_deref().unwrap_or_default().to_lowercase();
        // A product is too large to move about, so it is copied once, in its place.
        let mut ranked: Vec<_> = shop.products.iter().collect();
        ranked.sort_by_cached_key(|product| {
            let name = product.name.to_lowercase();
            std::cmp::Reverse(name.split(' ').filter(|word| brief.contains(word)).count())
        });
        // Every account pays the same prices.
        Ok(GetProductsResponse::new(TaskStatus::Completed)
            .with_products(Vec::from_iter(ranked.into_iter().cloned()))
            .with_cache_scope(CacheScope::Public))
    }

    async fn sync_accounts(
        shop: State<Self>,
        request: SyncAccountsRequest,
        context: Context,
    ) -> Result<SyncAccountsResponse, AdcpError> {
        let mut books = shop.books();
        let book = books.entry(caller(&context)).or_default();
        let key = &request.idempotency_key;
        (book.replays).once(None, key, &request, || book.accounts.sync(&request))
    }

    async fn sync_creatives(
        shop: State<Self>,
        request: SyncCreativesRequest,
        context: Context,
    ) -> Result<SyncCreativesResponse, AdcpError> {
        let mut books = shop.books();
        let book = books.entry(caller(&context)).or_default();
        let (account_id, key) = (
            book.accounts.open(&request.account)?,
            &request.idempotency_key,
        );
        let library = book.libraries.entry(account_id.clone()).or_default();
        (book.replays).once(Some(&account_id), key, &request, || {
            library.sync(&request, &shop.products)
        })
    }

    async fn create_media_buy(
        shop: State<Self>,
        request: CreateMediaBuyRequest,
        context: Context,
    ) -> Result<CreateMediaBuyResponse, AdcpError> {
        let mut books = shop.books();
        let book = books.entry(caller(&context)).or_default();
        let (account_id, key) = (
            book.accounts.open(&request.account)?,
            &request.idempotency_key,
        );
        book.replays.once(Some(&account_id), key, &request, || {
            let id = format!("buy-{}", book.orders.len() + 1);
            let (confirmation, buy, review) = shop.book(id, &request)?;
            book.orders.push(Order {
                account_id: account_id.clone(),
                buy,
                review,
            });
            let Some(review) = review else {
                return Ok(confirmation.into());
            };
            let task_id = book.approvals.submit(&account_id, review, confirmation);
            Ok(CreateMediaBuyResponseSubmitted::new(task_id).into())
        })
    }

    async fn get_task_status(
        shop: State<Self>,
        request: GetTaskStatusRequest,
        context: Context,
    ) -> Result<GetTaskStatusResponse, AdcpError> {
        let mut books = shop.books();
        let book = books.entry(caller(&context)).or_default();
        let account_id = (request.account.as_ref()).map(|account| book.accounts.find(account));
        book.approvals.status(&request, |owner| {
            (account_id.as_ref()).is_none_or(|id| id.as_deref() == Some(owner))
        })
    }

    async fn get_media_buys(
        shop: State<Self>,
        request: GetMediaBuysRequest,
        context: Context,
    ) -> Result<GetMediaBuysResponse, AdcpError> {
        let mut books = shop.books();
        let book = books.entry(caller(&context)).or_default();
        let account_id = (request.account.as_ref()).map(|account| book.accounts.find(account));
        let is_wanted = |order: &&Order| {
            let has_status = match &request.status_filter {
                Some(StatusFilter::List(statuses)) => statuses.contains(&order.buy.status),
                Some(StatusFilter::Text(status)) => *status == order.buy.status,
                _ => true,
            };
            has_status
                && order.review.is_none_or(Review::is_over)
                && (account_id.as_ref()).is_none_or(|id| id.as_ref() == Some(&order.account_id))
                && (request.media_buy_ids.as_ref())
                    .is_none_or(|ids| ids.contains(&order.buy.media_buy_id))
        };
        let buys: Vec<_> = (book.orders.iter())
            .filter(is_wanted)
            .map(|order| order.buy.clone())
            .collect();
        Ok(GetMediaBuysResponse::new(buys, TaskStatus::Completed))
    }

    fn book(
        &self,
        id: String,
        request: &CreateMediaBuyRequest,
    ) -> Result<(CreateMediaBuyResponseSuccess, MediaBuy, Option<Review>), AdcpError> {
        let wanted = request.packages.as_ref().ok_or_else(|| {
            AdcpError::from_code(
                ErrorCode::ProposalNotFound,
                "This seller makes no proposals; send packages.",
            )
            .with_field("/proposal_id")
        })?;
        let (mut confirmed, mut bought, mut total) = (Vec::new(), Vec::new(), 0.0);
        let mut review = None;
        for (index, package) in wanted.iter().enumerate() {
            let (product, budget) = self.check(package, index)?;
            if needs_approval(product, budget) {
                review = Some(Review::begin());
            }
            total += budget;
            let id = format!("{id}-{}", index + 1);
            let mut confirmation = Package::new(&id)
                .with_product_id(&package.product_id)
                .with_pricing_option_id(&package.pricing_option_id)
                .with_budget(budget);
            let mut record = BoughtPackage::new(id)
                .with_product_id(&package.product_id)
                .with_budget(budget);
            confirmation.format_option_refs = package.format_option_refs.clone();
            record.format_option_refs = package.format_option_refs.clone();
            confirmed.push(confirmation);
            bought.push(record);
        }
        if !f64::is_finite(total) {
            return Err(AdcpError::from_code(
                ErrorCode::BudgetExceeded,
                "The budget is too large.",
            )
            .with_field("/packages"));
        }

        let now = format!(
            "{:.0}",
            review.map_or_else(jiff::Timestamp::now, Review::end)
        );
        let status = match request.paused {
            Some(true) => MediaBuyStatus::Paused,
            _ => MediaBuyStatus::Active,
        };
        let start_time = if request.start_time == "asap" {
            &now
        } else {
            &request.start_time
        };
        let confirmed_at = Nullable::Value(now.clone());
        Ok((
            CreateMediaBuyResponseSuccess::new(
                &id,
                confirmed_at.clone(),
                1,
                confirmed,
                TaskStatus::Completed,
            )
            .with_media_buy_status(status.clone()),
            MediaBuy::new(id, status, CURRENCY, total, confirmed_at, 1, bought)
                .with_start_time(start_time)
                .with_end_time(&request.end_time),
            review,
        ))
    }

    /// The product and the budget of a package that can be bought.
    fn check(&self, package: &PackageRequest, index: usize) -> Result<(&Product, f64), AdcpError> {
        let refusal = |code, member, message: &str| {
            AdcpError::from_code(code, message).with_field(format!("/packages/{index}/{member}"))
        };
        let product = (self.products.iter())
            .find(|product| product.product_id == package.product_id)
            .ok_or_else(|| {
                refusal(
                    ErrorCode::ProductNotFound,
                    "product_id",
                    "No product has this id.",
                )
            })?;
        let mut prices = product.pricing_options.iter();
        if !prices.any(|price| price.pricing_option_id() == package.pricing_option_id) {
            return Err(refusal(
                ErrorCode::InvalidPricingOption,
                "pricing_option_id",
                "The product has no such price.",
            ));
        }
        let mut options = package.format_option_refs().iter();
        if !options.all(|option| offers(product, option)) {
            let message = "The product has no such format.";
            return Err(refusal(
                ErrorCode::FormatNotSupported,
                "format_option_refs",
                message,
            ));
        }
        let budget = package.budget.as_ref().map(|budget| budget.to_f64());
        (budget.filter(|budget| *budget > 0.0))
            .map(|budget| (product, budget))
            .ok_or_else(|| {
                refusal(
                    ErrorCode::BudgetTooLow,
                    "budget",
                    "Each package needs a budget.",
                )
            })
    }

    fn books(&self) -> MutexGuard<'_, HashMap<Option<String>, Book>> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn caller(context: &Context) -> Option<String> {
    context.identity().map(|identity| identity.id().to_owned())
}
