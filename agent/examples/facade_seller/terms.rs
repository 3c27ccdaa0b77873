//! The terms that the seller offers, and those that a buyer puts together from its feed.

use adcp::v3_2::{
    BrandKey, BuyProductsRequest, CanonicalAccountRef, CanonicalProduct, CommercialTerms,
    CommercialTermsTotalBudget as TotalBudget, ErrorCode, ProductPurchase,
};
use adcp::{Json, Map, Model};
use adcp_agent::AdcpError;
use jiff::{SignedDuration, Timestamp};

use super::replays::recast;

pub const CURRENCY: &str = "USD";
const PLANNED_BUDGET: f64 = 2500.0;

/// The time in this many days.
pub fn in_days(days: i64) -> String {
    format!(
        "{:.0}",
        Timestamp::now() + SignedDuration::from_hours(24 * days)
    )
}

/// A request names its brand at its root, or in its account.
pub fn brand(
    own: Option<&BrandKey>,
    account: Option<&CanonicalAccountRef>,
) -> Result<BrandKey, AdcpError> {
    let brand = match account {
        Some(CanonicalAccountRef::Brand(account)) => Some(&account.brand),
        _ => own,
    };
    brand
        .cloned()
        .ok_or_else(|| ErrorCode::InvalidRequest.into())
}

/// A month that starts in a week, with the same budget for each product at its first price.
pub fn plan(brand: BrandKey, products: &[CanonicalProduct]) -> CommercialTerms {
    let (start, end) = (in_days(7), in_days(37));
    let purchases = products.iter().filter_map(|product| {
        let price = product.pricing_options().first()?;
        let purchase = ProductPurchase::new(&product.product_id, &price.pricing_option_id)
            .with_pricing(price.clone())
            .with_budget(PLANNED_BUDGET);
        Some(purchase.with_start_time(&start).with_end_time(&end))
    });
    with_total(CommercialTerms::new(
        brand,
        Vec::from_iter(purchases),
        start,
        end,
    ))
}

pub fn direct(
    request: &BuyProductsRequest,
    products: &[CanonicalProduct],
) -> Result<CommercialTerms, AdcpError> {
    let start = match &*request.start_time {
        "asap" => in_days(0),
        time => time.to_owned(),
    };
    let mut purchases = Vec::new();
    for (index, input) in request.purchases.iter().enumerate() {
        let refusal = |code: ErrorCode, member| {
            AdcpError::from(code).with_field(format!("/purchases/{index}/{member}"))
        };
        let product = (products.iter().find(|it| it.product_id == input.product_id))
            .ok_or_else(|| refusal(ErrorCode::ProductNotFound, "product_id"))?;
        let price = (product.pricing_options().iter())
            .find(|it| it.pricing_option_id == input.pricing_option_id)
            .ok_or_else(|| refusal(ErrorCode::InvalidPricingOption, "pricing_option_id"))?;
        if !(input.budget.as_ref()).is_some_and(|it| (1.0..1e12).contains(&it.to_f64())) {
            return Err(refusal(ErrorCode::BudgetTooLow, "budget"));
        }
        // A null in the overlay clears a dimension, and terms hold only what applies.
        let mut members: Map<Json> = recast(input)?;
        if let Some(Json::Object(overlay)) = members.get_mut("targeting_overlay") {
            *overlay = overlay
                .clone()
                .into_iter()
                .filter(|(_, it)| !it.is_null())
                .collect();
        }
        let mut purchase = recast::<ProductPurchase>(&members)?.with_pricing(price.clone());
        purchase.start_time.get_or_insert_with(|| start.clone());
        purchase
            .end_time
            .get_or_insert_with(|| request.end_time.clone());
        purchases.push(purchase);
    }
    let brand = brand(request.brand.as_ref(), Some(&request.account))?;
    let mut terms = CommercialTerms::new(brand, purchases, start, &request.end_time);
    terms.advertiser_industry = request.advertiser_industry.clone();
    terms.agency_estimate_number = request.agency_estimate_number.clone();
    terms.purchase_order_ref = request.purchase_order_ref.clone();
    Ok(with_total(terms).with_source_feed_version(&request.feed_version))
}

/// Each purchase has its own budget here, so a request's `total_budget` can only be their sum.
pub fn check_total(request: &impl Model, terms: &CommercialTerms) -> Result<(), AdcpError> {
    let members: Map<Json> = recast(request)?;
    let Some(stated) = members.get("total_budget") else {
        return Ok(());
    };
    let stated: TotalBudget = recast(stated)?;
    if stated.currency == CURRENCY && (stated.amount.to_f64() - total(terms)).abs() < 0.005 {
        return Ok(());
    }
    Err(AdcpError::from(ErrorCode::InvalidRequest).with_field("/total_budget"))
}

pub fn total(terms: &CommercialTerms) -> f64 {
    let budgets = terms.purchases.iter().filter_map(|it| it.budget.as_ref());
    budgets.map(|budget| budget.to_f64()).sum()
}

fn with_total(terms: CommercialTerms) -> CommercialTerms {
    let total = TotalBudget::new(total(&terms), CURRENCY);
    terms.with_total_budget(total)
}
