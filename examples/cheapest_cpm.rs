//! Picks the cheapest CPM option that a budget can afford, builds the `create_media_buy` request
//! for it, and reads the seller's answer.

use std::error::Error;

use adcp::{Message, Number, v3_2};
use jiff::Timestamp;

struct Offer<'a> {
    product: &'a v3_2::Product,
    option: &'a v3_2::CpmOption,
    price: &'a Number,
}

fn cheapest<'a>(
    products: &'a [v3_2::Product],
    currency: &str,
    budget: &Number,
) -> Option<Offer<'a>> {
    products
        .iter()
        .flat_map(|product| {
            product
                .pricing_options
                .iter()
                .map(move |option| (product, option))
        })
        .filter_map(|(product, option)| {
            let option = option.as_cpm()?;
            let affordable = option
                .min_spend_per_package
                .as_ref()
                .is_none_or(|minimum| minimum <= budget);
            // An auction without a floor has no price to compare.
            let price = option
                .fixed_price
                .as_ref()
                .or(option.floor_price.as_ref())?;
            (option.currency == currency && affordable).then_some(Offer {
                product,
                option,
                price,
            })
        })
        .min_by_key(|offer| offer.price)
}

fn build_request(offer: &Offer, budget: &Number, end: Timestamp) -> v3_2::CreateMediaBuyRequest {
    let targeting = v3_2::TargetingInput::new()
        .with_geo_countries_from(["DE", "AT"])
        .with_language_from(["de"]);
    let mut package =
        v3_2::PackageRequest::new(&offer.product.product_id, &offer.option.pricing_option_id)
            .with_budget(budget.clone())
            .with_pacing(v3_2::Pacing::Even)
            .with_targeting_overlay(targeting);
    if offer.option.fixed_price.is_none() {
        package = package.with_bid_price(offer.price.clone());
    }
    v3_2::CreateMediaBuyRequest::new(
        "autumn-tents-2027-0001",
        v3_2::AccountRefAccountId::new("acct-tents"),
        v3_2::BrandRef::new("tents.example"),
        "asap",
        end.to_string(),
    )
    .with_po_number("PO-2027-114")
    .with_packages([package])
}

/// Prints the outcome, and returns the buy if the seller confirmed one.
fn read_answer(json: &str) -> Result<Option<v3_2::CreateMediaBuyResponseSuccess>, adcp::Error> {
    match v3_2::CreateMediaBuyResponse::from_json(json)?.into_result() {
        Ok(buy) => {
            println!("bought {}", buy.media_buy_id);
            for package in &buy.packages {
                println!("  package {}", package.package_id);
            }
            return Ok(Some(buy));
        }
        Err(other) if other.is_pending() => println!(
            "pending: poll task {}",
            other.task_id().unwrap_or("(no id)")
        ),
        Err(other) => {
            println!(
                "{}",
                if other.is_failed() {
                    "nothing was bought"
                } else {
                    "outcome unknown"
                }
            );
            for error in other.errors() {
                println!("  {}: {}", error.code, error.message);
            }
        }
    }
    Ok(None)
}

const CONFIRMED: &str = r#"{"status": "completed", "media_buy_id": "buy-301", "revision": 1,
    "confirmed_at": "2027-09-01T08:00:00Z", "packages": [{"package_id": "pkg-301-a"}]}"#;
const PENDING: &str = r#"{"status": "submitted", "task_id": "task-88"}"#;
const FAILED: &str = r#"{"status": "failed",
    "errors": [{"code": "BUDGET_TOO_LOW", "message": "The budget is below the seller's minimum."}]}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let catalogue =
        v3_2::GetProductsResponse::from_json(include_str!("products-3.2.json"))?.into_result()?;
    let budget = Number::from(20_000);
    let end: Timestamp = "2027-10-31T23:00:00Z".parse()?;

    let offer =
        cheapest(catalogue.products(), "EUR", &budget).ok_or("no affordable CPM option in EUR")?;
    println!(
        "cheapest: {} at {:.2} {}",
        offer.product.name, offer.price, offer.option.currency
    );

    let request = build_request(&offer, &budget, end);
    let problems = request.validate()?;
    assert!(problems.is_empty(), "invalid request: {problems:?}");
    assert_eq!(request.end_time_as_timestamp()?, end);
    assert_eq!(
        request.packages()[0].bid_price.is_some(),
        offer.option.fixed_price.is_none()
    );
    println!("request: {}", request.to_json()?);

    let buy = read_answer(CONFIRMED)?.ok_or("the buy was not confirmed")?;
    assert_eq!(buy.media_buy_id, "buy-301");
    assert_eq!(buy.packages.len(), request.packages().len());
    assert!(read_answer(PENDING)?.is_none());
    assert!(read_answer(FAILED)?.is_none());
    Ok(())
}
