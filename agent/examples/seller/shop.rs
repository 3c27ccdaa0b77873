//! The seller's business: a catalogue, and the buys made from it. Nothing here knows a release.

use std::collections::HashMap;
use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use adcp::v3_2::{
    AccountRef, BillingParty, CreateMediaBuyRequest, CreateMediaBuyResponse,
    CreateMediaBuyResponseSuccess, GetAdcpCapabilitiesResponseAccount, GetMediaBuysRequest,
    GetMediaBuysRequestStatusFilter as StatusFilter, GetMediaBuysResponse,
    GetMediaBuysResponseMediaBuy as MediaBuy, GetMediaBuysResponseMediaBuyPackage as BoughtPackage,
    GetProductsRequest, GetProductsResponse, GetProductsResponseCacheScope as CacheScope,
    MediaBuyStatus, Package, PackageRequest, PricingOption, Product, TaskStatus,
};
use adcp::{Model, Nullable};
use adcp_agent::{AdcpError, Context, Seller, SellerBuilder};

const CURRENCY: &str = "USD";

/// Buys are kept until the process ends, so a key is replayed for at least this long.
const REPLAY_WINDOW: Duration = Duration::from_secs(24 * 3600);

/// A seller with an empty order book.
pub fn seller() -> Result<SellerBuilder, adcp::Error> {
    let shop = Arc::new(Shop {
        products: Vec::from_json(include_str!("products.json"))?,
        books: Mutex::default(),
    });
    let (catalogue, desk) = (shop.clone(), shop.clone());
    let account = GetAdcpCapabilitiesResponseAccount::new([BillingParty::Operator]);
    Ok(Seller::builder("Trail guides")
        .protocol("media_buy")
        .specialism("sales-guaranteed")
        .idempotency(REPLAY_WINDOW)
        .capabilities(|capabilities| capabilities.with_account(account))
        .handle(move |request, _| ready(Ok(catalogue.get_products(&request))))
        .handle(move |request, context| ready(desk.create_media_buy(request, &context)))
        .handle(move |request, context| ready(Ok(shop.get_media_buys(&request, &context)))))
}

struct Shop {
    products: Vec<Product>,
    /// Each caller sees only its own book. Anonymous callers share one.
    books: Mutex<HashMap<Option<String>, Book>>,
}

#[derive(Default)]
struct Book {
    orders: Vec<Order>,
    by_idempotency_key: HashMap<String, Vec<usize>>,
}

struct Order {
    request: CreateMediaBuyRequest,
    confirmation: CreateMediaBuyResponseSuccess,
    buy: MediaBuy,
}

impl Shop {
    /// Products that share more words with the brief come first.
    fn get_products(&self, request: &GetProductsRequest) -> GetProductsResponse {
        let brief = request.brief.as_deref().unwrap_or_default().to_lowercase();
        let mut products = self.products.clone();
        products.sort_by_cached_key(|product| {
            let name = product.name.to_lowercase();
            std::cmp::Reverse(name.split(' ').filter(|word| brief.contains(word)).count())
        });
        // Every account pays the same prices.
        GetProductsResponse::new(TaskStatus::Completed)
            .with_products(products)
            .with_cache_scope(CacheScope::Public)
    }

    fn create_media_buy(
        &self,
        mut request: CreateMediaBuyRequest,
        context: &Context,
    ) -> Result<CreateMediaBuyResponse, AdcpError> {
        // A retry may differ in these, and is still the same request.
        (
            request.context,
            request.adcp_version,
            request.adcp_major_version,
        ) = (None, None, None);
        // One lock covers the look-up and the booking, so that racing retries buy once.
        let mut books = self.books();
        let book = books.entry(caller(context)).or_default();
        if let Some(earlier) = book.find(&request.account, &request.idempotency_key) {
            if earlier.request != request {
                let message = "This idempotency key was used for a different request.";
                return Err(AdcpError::new("IDEMPOTENCY_CONFLICT", message));
            }
            return Ok(earlier.confirmation.clone().with_replayed(true).into());
        }
        let order = self.book(format!("buy-{}", book.orders.len() + 1), request)?;
        let confirmation = order.confirmation.clone();
        let key = order.request.idempotency_key.clone();
        book.by_idempotency_key
            .entry(key)
            .or_default()
            .push(book.orders.len());
        book.orders.push(order);
        Ok(confirmation.into())
    }

    fn get_media_buys(
        &self,
        request: &GetMediaBuysRequest,
        context: &Context,
    ) -> GetMediaBuysResponse {
        let is_wanted = |order: &&Order| {
            let has_status = match &request.status_filter {
                Some(StatusFilter::List(statuses)) => statuses.contains(&order.buy.status),
                Some(StatusFilter::Text(status)) => *status == order.buy.status,
                _ => true,
            };
            has_status
                && (request.account.as_ref())
                    .is_none_or(|account| *account == order.request.account)
                && (request.media_buy_ids.as_ref())
                    .is_none_or(|ids| ids.contains(&order.buy.media_buy_id))
        };
        let books = self.books();
        let orders = books
            .get(&caller(context))
            .into_iter()
            .flat_map(|book| &book.orders);
        let buys: Vec<_> = orders
            .filter(is_wanted)
            .map(|order| order.buy.clone())
            .collect();
        GetMediaBuysResponse::new(buys, TaskStatus::Completed)
    }

    fn book(&self, id: String, request: CreateMediaBuyRequest) -> Result<Order, AdcpError> {
        let wanted = request.packages.as_ref().ok_or_else(|| {
            AdcpError::new(
                "PROPOSAL_NOT_FOUND",
                "This seller makes no proposals; send packages.",
            )
            .with_field("/proposal_id")
        })?;
        let (mut confirmed, mut bought, mut total) = (Vec::new(), Vec::new(), 0.0);
        for (index, package) in wanted.iter().enumerate() {
            let budget = self.check(package, index)?;
            total += budget;
            let id = format!("{id}-{}", index + 1);
            confirmed.push(
                Package::new(&id)
                    .with_product_id(&package.product_id)
                    .with_pricing_option_id(&package.pricing_option_id)
                    .with_budget(budget),
            );
            bought.push(
                BoughtPackage::new(id)
                    .with_product_id(&package.product_id)
                    .with_budget(budget),
            );
        }
        if !f64::is_finite(total) {
            return Err(
                AdcpError::new("BUDGET_EXCEEDED", "The budget is too large.")
                    .with_field("/packages"),
            );
        }

        let now = format!("{:.0}", jiff::Timestamp::now());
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
        Ok(Order {
            confirmation: CreateMediaBuyResponseSuccess::new(
                &id,
                confirmed_at.clone(),
                1,
                confirmed,
                TaskStatus::Completed,
            )
            .with_media_buy_status(status.clone()),
            buy: MediaBuy::new(id, status, CURRENCY, total, confirmed_at, 1, bought)
                .with_start_time(start_time)
                .with_end_time(&request.end_time),
            request,
        })
    }

    /// The budget of a package that can be bought.
    fn check(&self, package: &PackageRequest, index: usize) -> Result<f64, AdcpError> {
        let refusal = |code, member, message: &str| {
            AdcpError::new(code, message).with_field(format!("/packages/{index}/{member}"))
        };
        let product = (self.products.iter())
            .find(|product| product.product_id == package.product_id)
            .ok_or_else(|| refusal("PRODUCT_NOT_FOUND", "product_id", "No product has this id."))?;
        let is_chosen = |option: &PricingOption| matches!(option, PricingOption::Cpm(price) if price.pricing_option_id == package.pricing_option_id);
        if !product.pricing_options.iter().any(is_chosen) {
            return Err(refusal(
                "INVALID_PRICING_OPTION",
                "pricing_option_id",
                "The product has no such price.",
            ));
        }
        let budget = package.budget.as_ref().map(|budget| budget.to_f64());
        (budget.filter(|budget| *budget > 0.0))
            .ok_or_else(|| refusal("BUDGET_TOO_LOW", "budget", "Each package needs a budget."))
    }

    fn books(&self) -> MutexGuard<'_, HashMap<Option<String>, Book>> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Book {
    /// A key belongs to one account.
    fn find(&self, account: &AccountRef, key: &str) -> Option<&Order> {
        let mut orders = self
            .by_idempotency_key
            .get(key)?
            .iter()
            .map(|index| &self.orders[*index]);
        orders.find(|order| order.request.account == *account)
    }
}

fn caller(context: &Context) -> Option<String> {
    context.identity().map(|identity| identity.id().to_owned())
}
