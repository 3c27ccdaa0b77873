//! What this seller agrees to.

use adcp::Model;
use adcp::v3_2::{ErrorCode, Package, PackageRequest, PricingOption, Product};
use adcp_agent::AdcpError;
use jiff::{SignedDuration, Timestamp};

use super::catalogue::{Catalogue, offers, term};
use super::orders::Line;

/// How far in the past a flight may start, for a buyer whose clock is slow or whose call was queued.
const START_GRACE: SignedDuration = SignedDuration::from_hours(24);
/// Two parties' counts differ by this much in the ordinary course of things.
const MIN_VARIANCE_PERCENT: f64 = 5.0;

pub fn check_start(start: &str) -> Result<(), AdcpError> {
    if time(start, "/start_time")? < Timestamp::now() - START_GRACE {
        return Err(invalid("/start_time", "The flight starts in the past."));
    }
    Ok(())
}

pub fn check_end(start: &str, end: &str) -> Result<(), AdcpError> {
    if time(end, "/end_time")? <= time(start, "/start_time")? {
        return Err(invalid("/end_time", "The flight must end after it starts."));
    }
    Ok(())
}

/// Whether a budget is over the product's `approval_above`.
pub fn needs_approval(product: &Product, budget: f64) -> bool {
    let limit = term(product, "approval_above").and_then(|limit| limit.as_f64());
    limit.is_some_and(|limit| budget > limit)
}

/// The product and the price of a package that can be bought.
pub fn check_package<'a>(
    catalogue: &'a Catalogue,
    package: &PackageRequest,
    index: usize,
) -> Result<(&'a Product, &'a PricingOption), AdcpError> {
    let refuse = |code, member, message: &str| {
        Err(AdcpError::from_code(code, message).with_field(format!("/packages/{index}/{member}")))
    };
    let Some(product) = catalogue.find(&package.product_id) else {
        return refuse(
            ErrorCode::ProductNotFound,
            "product_id",
            "No product has this id.",
        );
    };
    let mut prices = product.pricing_options.iter();
    let Some(price) = prices.find(|price| price.pricing_option_id() == package.pricing_option_id)
    else {
        return refuse(
            ErrorCode::InvalidPricingOption,
            "pricing_option_id",
            "The product has no such price.",
        );
    };
    if !(package.format_option_refs().iter()).all(|option| offers(product, option)) {
        return refuse(
            ErrorCode::FormatNotSupported,
            "format_option_refs",
            "The product has no such format.",
        );
    }
    if package.format_option_refs().is_empty() && !meets_an_option(product, package) {
        return refuse(
            ErrorCode::UnsupportedFeature,
            "format_kind",
            "No format of the product has this kind and size.",
        );
    }
    if package.creatives.is_some() {
        return refuse(
            ErrorCode::UnsupportedFeature,
            "creatives",
            "Sync creatives, and assign them by id.",
        );
    }
    if !(package.budget.as_ref()).is_some_and(|budget| budget.to_f64() > 0.0) {
        return refuse(
            ErrorCode::BudgetTooLow,
            "budget",
            "Each package needs a budget.",
        );
    }
    let billing =
        (package.measurement_terms.as_ref()).and_then(|terms| terms.billing_measurement.as_ref());
    let variance = billing.and_then(|billing| billing.max_variance_percent.as_ref());
    if variance.is_some_and(|percent| percent.to_f64() < MIN_VARIANCE_PERCENT) {
        let message = format!("Allow a variance of {MIN_VARIANCE_PERCENT}% or more.");
        return refuse(ErrorCode::TermsRejected, "measurement_terms", &message);
    }
    Ok((product, price))
}

/// A package that names its format by kind must also give the size that an option fixes.
fn meets_an_option(product: &Product, package: &PackageRequest) -> bool {
    let Some(kind) = &package.format_kind else {
        return true;
    };
    let asked = |name| package.params.as_ref()?.get(name)?.as_u64();
    product.format_options().iter().any(|option| {
        let sides = (option.as_image().into_iter()).flat_map(|image| {
            [
                ("width", &image.params.width),
                ("height", &image.params.height),
            ]
        });
        let mut fixed = sides.filter_map(|(name, side)| Some((name, side.as_ref()?.to_u64())));
        option.format_kind() == kind.as_str() && fixed.all(|(name, side)| asked(name) == side)
    })
}

/// The line that the ad server is given for a package.
pub fn line(id: String, wanted: &PackageRequest, price: &PricingOption) -> Result<Line, AdcpError> {
    let mut package = Package::new(id)
        .with_product_id(&wanted.product_id)
        .with_pricing_option_id(&wanted.pricing_option_id);
    package.budget.clone_from(&wanted.budget);
    package
        .daily_budget_cap
        .clone_from(&wanted.daily_budget_cap);
    package.bid_price.clone_from(&wanted.bid_price);
    package.context.clone_from(&wanted.context);
    package
        .creative_assignments
        .clone_from(&wanted.creative_assignments);
    package
        .format_option_refs
        .clone_from(&wanted.format_option_refs);
    package
        .measurement_terms
        .clone_from(&wanted.measurement_terms);
    package.pacing.clone_from(&wanted.pacing);
    package.paused = wanted.paused;
    package.targeting_overlay = (wanted
        .targeting_overlay
        .as_ref()
        .map(Model::cast)
        .transpose())
    .map_err(|_| invalid("/packages", "A new package has no targeting to clear."))?;
    let rate = (price.fixed_price().or(wanted.bid_price.as_ref())).or(price.floor_price());
    Ok(Line {
        package,
        pricing_model: price.pricing_model().to_owned(),
        rate: rate
            .map(|rate| rate.to_f64())
            .filter(|rate| rate.is_finite())
            .unwrap_or_default(),
    })
}

pub fn check_total(total: f64) -> Result<(), AdcpError> {
    if !total.is_finite() {
        let error = AdcpError::from_code(ErrorCode::BudgetExceeded, "The budget is too large.");
        return Err(error.with_field("/packages"));
    }
    Ok(())
}

fn time(text: &str, field: &str) -> Result<Timestamp, AdcpError> {
    (text.parse()).map_err(|_| invalid(field, "This is not a time that the seller can book."))
}

pub fn invalid(field: &str, message: &str) -> AdcpError {
    AdcpError::from_code(ErrorCode::InvalidRequest, message).with_field(field)
}
