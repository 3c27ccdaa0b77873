//! A buyer written against 3.2 goes from a brief to a buy, at a seller that speaks only 3.0.
//!
//! `cargo run --example brief_to_buy --features v3_0`

use adcp::v3_2::{
    AccountRefAccountId, BrandRef, CreateMediaBuyRequest, CreateMediaBuyResponse,
    GetProductsRequest, GetProductsRequestBuyingMode, GetProductsResponse, PackageRequest,
};
use adcp::{Converted, downgrade, upgrade};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let brief = GetProductsRequest::new(GetProductsRequestBuyingMode::Brief)
        .with_brief("Hikers in Norway, in June");
    let catalogue: Converted<GetProductsResponse> =
        upgrade(&seller::get_products(&downgrade(&brief)?.value)?)?;

    let catalogue = catalogue.value.into_result()?;
    let product = (catalogue.products().first()).ok_or("no product fits the brief")?;
    let price = (product.pricing_options.iter())
        .find_map(|option| option.as_cpm())
        .ok_or("the product has no CPM price")?;
    println!("Found {}, priced in {}", product.name, price.currency);

    let buy = CreateMediaBuyRequest::new(
        "0b9c1f6e-7a41-4d52-9e1d-3c8a5b7f2e90",
        AccountRefAccountId::new("acct-7"),
        BrandRef::new("boots.example"),
        "2027-06-01T00:00:00Z",
        "2027-07-01T00:00:00Z",
    )
    .with_name("Summer trails")
    .with_packages([
        PackageRequest::new(&product.product_id, &price.pricing_option_id).with_budget(2500),
    ]);

    // A 3.0 seller would ignore a daily cap, so a buy that has one is never sent.
    if let Err(refusal) =
        downgrade::<adcp::v3_0::CreateMediaBuyRequest, _>(&buy.clone().with_daily_budget_cap(100))
    {
        println!("Not sent: {refusal}");
    }

    // It can do without the name.
    let sent = downgrade(&buy)?;
    for loss in sent.report.losses() {
        println!("Sent without {loss}");
    }
    let answer: CreateMediaBuyResponse = upgrade(&seller::create_media_buy(&sent.value))?.value;
    let bought = answer.into_result()?;
    println!(
        "Bought {}, at revision {}",
        bought.media_buy_id, bought.revision
    );
    Ok(())
}

/// Stands in for the other end of the wire.
mod seller {
    use adcp::v3_0::*;

    pub fn get_products(_: &GetProductsRequest) -> Result<GetProductsResponse, adcp::Error> {
        let stock = adcp::v3_2::GetProductsResponse::from_json(include_str!("products-3.2.json"))?;
        Ok(adcp::downgrade(&stock)?.value)
    }

    pub fn create_media_buy(request: &CreateMediaBuyRequest) -> CreateMediaBuyResponse {
        let packages = (request.packages().iter())
            .map(|wanted| Package::new("pk-1").with_budget(&wanted.budget));
        CreateMediaBuyResponseSuccess::new("buy-12", packages.collect::<Vec<_>>())
            .with_status(MediaBuyStatus::PendingCreatives)
            .with_revision(1)
            .into()
    }
}
