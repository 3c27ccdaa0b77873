//! `get_media_buys` and `get_media_buy_delivery`.

use std::collections::BTreeSet;

use adcp::Nullable;
use adcp::v3_2::{
    AccountRef, ErrorCode, GetMediaBuyDeliveryRequest,
    GetMediaBuyDeliveryRequestStatusFilter as DeliveryFilter, GetMediaBuyDeliveryResponse,
    GetMediaBuyDeliveryResponseMediaBuyDelivery as BuyDelivery,
    GetMediaBuyDeliveryResponseMediaBuyDeliveryByPackageItem as PackageDelivery,
    GetMediaBuyDeliveryResponseMediaBuyDeliveryStatus as DeliveryStatus,
    GetMediaBuyDeliveryResponseMediaBuyDeliveryTotals as Totals,
    GetMediaBuyDeliveryResponseReportingPeriod as Period, GetMediaBuysRequest,
    GetMediaBuysRequestStatusFilter as BuysFilter, GetMediaBuysResponse,
    GetMediaBuysResponseMediaBuy as MediaBuy, GetMediaBuysResponseMediaBuyPackage as BoughtPackage,
    MediaBuyStatus, Package, PaginationRequest, PaginationResponse, PricingModel, TaskStatus,
};
use adcp_agent::{AdcpError, Context, State};

use super::book::{Book, digest};
use super::orders::{Order, now};
use super::{Shop, accounts, pages};

pub async fn get_media_buys(
    shop: State<Shop>,
    request: GetMediaBuysRequest,
    context: Context,
) -> Result<GetMediaBuysResponse, AdcpError> {
    let query = Query {
        account: request.account.as_ref(),
        ids: request.media_buy_ids.as_deref(),
        statuses: match &request.status_filter {
            Some(BuysFilter::List(statuses)) => statuses,
            Some(BuysFilter::Text(status)) => std::slice::from_ref(status),
            _ => &[],
        },
        paging: request.pagination.as_ref(),
    };
    let (orders, pagination) = query.run(&shop.book(&context)).await?;
    let buys = Vec::from_iter(orders.into_iter().map(media_buy));
    Ok(GetMediaBuysResponse::new(buys, TaskStatus::Completed).with_pagination(pagination))
}

/// Reports each buy's whole life so far.
pub async fn get_media_buy_delivery(
    shop: State<Shop>,
    request: GetMediaBuyDeliveryRequest,
    context: Context,
) -> Result<GetMediaBuyDeliveryResponse, AdcpError> {
    if request.start_date.is_some() || request.end_date.is_some() {
        let message = "This seller reports only lifetime totals; leave the dates out.";
        return Err(AdcpError::from_code(ErrorCode::UnsupportedFeature, message));
    }
    let query = Query {
        account: request.account.as_ref(),
        ids: request.media_buy_ids.as_deref(),
        statuses: match &request.status_filter {
            Some(DeliveryFilter::List(statuses)) => statuses,
            Some(DeliveryFilter::Text(status)) => std::slice::from_ref(status),
            _ => &[],
        },
        paging: request.pagination.as_ref(),
    };
    let (orders, pagination) = query.run(&shop.book(&context)).await?;
    let first = orders.first();
    let period = Period::new(
        first.map_or_else(now, |order| order.confirmed_at.clone()),
        now(),
    );
    let deliveries = Vec::from_iter(orders.iter().map(delivery));
    let mut response = GetMediaBuyDeliveryResponse::new(period, deliveries, TaskStatus::Completed)
        .with_currency(first.map_or("USD", |order| &order.currency));
    response.pagination = pagination.has_more.then_some(pagination);
    Ok(response)
}

struct Query<'a> {
    account: Option<&'a AccountRef>,
    ids: Option<&'a [String]>,
    /// None means any.
    statuses: &'a [MediaBuyStatus],
    paging: Option<&'a PaginationRequest>,
}

impl Query<'_> {
    /// A page of buys, oldest first.
    async fn run(self, book: &Book) -> Result<(Vec<Order>, PaginationResponse), AdcpError> {
        let account_id = self.account.map(accounts::id_of).transpose()?;
        let is_wanted = |order: &Order| {
            order.is_visible_to(account_id.as_deref())
                && (self.statuses.is_empty() || self.statuses.contains(&order.status))
        };
        let (mut orders, pagination) = match self.ids {
            Some(ids) => {
                let names = BTreeSet::from_iter(ids.iter().map(|id| digest(&[id])));
                let mut orders = book.get_all(&Vec::from_iter(names)).await?;
                orders.retain(is_wanted);
                pages::of_list(orders, self.paging)?
            }
            None => pages::of_table(book, self.paging, is_wanted).await?,
        };
        orders.sort_by(|left, right| left.confirmed_at.cmp(&right.confirmed_at));
        Ok((orders, pagination))
    }
}

fn media_buy(order: Order) -> MediaBuy {
    let total = order.total_budget();
    let packages = Vec::from_iter(order.lines.into_iter().map(|line| bought(line.package)));
    let confirmed_at = Nullable::Value(order.confirmed_at);
    let mut buy = MediaBuy::new(
        order.id,
        order.status,
        order.currency,
        total,
        confirmed_at,
        order.revision,
        packages,
    )
    .with_start_time(order.start_time)
    .with_end_time(order.end_time);
    buy.daily_budget_cap = order.daily_budget_cap;
    buy.budget_cap_timezone = order.budget_cap_timezone;
    (buy.context, buy.cancellation) = (order.context, order.cancellation);
    buy
}

fn bought(package: Package) -> BoughtPackage {
    let mut bought = BoughtPackage::new(package.package_id);
    bought.product_id = package.product_id;
    bought.budget = package.budget;
    bought.bid_price = package.bid_price;
    bought.daily_budget_cap = package.daily_budget_cap;
    bought.context = package.context;
    bought.format_option_refs = package.format_option_refs;
    bought.pacing = package.pacing;
    bought.paused = package.paused;
    bought.targeting_overlay = package.targeting_overlay;
    bought
}

/// Packages share a buy's counts as they share its budget.
fn delivery(order: &Order) -> BuyDelivery {
    let (counts, budget) = (
        order.delivery.clone().unwrap_or_default(),
        order.total_budget(),
    );
    let packages = Vec::from_iter(order.lines.iter().map(|line| {
        let share = if budget > 0.0 {
            line.budget() / budget
        } else {
            0.0
        };
        let (id, model) = (
            &line.package.package_id,
            PricingModel::from(line.pricing_model.as_str()),
        );
        let mut package =
            PackageDelivery::new(id, counts.spend * share, model, line.rate, &order.currency)
                .with_impressions((counts.impressions * share).round())
                .with_clicks((counts.clicks * share).round());
        package
            .vendor_metric_values
            .clone_from(&counts.vendor_metric_values);
        package
            .measurement_window
            .clone_from(&counts.measurement_window);
        package.finalized_at.clone_from(&counts.finalized_at);
        package.is_final = counts.is_final;
        package
    }));
    let mut totals = Totals::new()
        .with_impressions(counts.impressions)
        .with_clicks(counts.clicks)
        .with_conversions(counts.conversions)
        .with_spend(counts.spend);
    totals.viewability = counts.viewability;
    let mut buy = BuyDelivery::new(
        &order.id,
        DeliveryStatus::from(order.status.as_str()),
        totals,
        packages,
    );
    (buy.is_final, buy.finalized_at) = (counts.is_final, counts.finalized_at);
    buy
}
