//! Lists products, buys the first and pauses the buy, with 3.2's tools, at a seller of any release.
//!
//! `cargo run -p adcp-agent --example purchase -- mcp URL`

use std::env;
use std::error::Error;
use std::time::Duration;

use adcp::v3_2::{
    AccountRef, BrandKey, BrandRef, BuyProductsRequest, CanonicalAccountRefBrand,
    ControlMediaBuyRequest, CreateMediaBuyRequest, ListProductsRequest, PackageRequest,
    ProductPurchaseInput,
};
use adcp::{Integer, Model};
use adcp_agent::fallback::{FallbackLoss, FallbackOptions, PurchaseContinuation, Response};
use adcp_agent::{CallOptions, Client, Transport, idempotency_key};

type Outcome<T> = Result<T, Box<dyn Error>>;
/// A media buy's id and revision.
type Bought = (String, Integer);

const BRAND: &str = "boots.example";
const BUDGET: f64 = 2500.0;
const END: &str = "2035-07-01T00:00:00Z";
const WAIT: Duration = Duration::from_secs(60);
/// An older tool cannot hold the seller to the offer and the price that were listed.
const CONSENT: [FallbackLoss; 2] = [
    FallbackLoss::FeedVersionNotAtomic,
    FallbackLoss::PricingVersionNotAtomic,
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let (transport, url) = match (env::args().nth(1).as_deref(), env::args().nth(2)) {
        (Some("mcp"), Some(url)) => (Transport::Mcp, url),
        (Some("a2a"), Some(url)) => (Transport::A2a, url),
        _ => return Err("usage: purchase mcp|a2a URL".into()),
    };
    // To buy once across a restart, add a durable log with `operations`, and repeat the same request.
    let client = Client::builder(transport, &url).build()?;

    let (id, revision) = list_and_buy(&client).await?;
    println!("Bought {id}");

    let pause = ControlMediaBuyRequest::new(idempotency_key(), account(), &id, revision);
    let paused = (client.call_or_fall_back(&pause.with_paused(true), FallbackOptions::new())).await;
    let paused = client.wait(paused, WAIT).await;
    let is_pending = paused.is_pending();
    paused.into_data()?;
    println!("{} {id}", if is_pending { "Pausing" } else { "Paused" });
    client.close().await;
    Ok(())
}

async fn list_and_buy(client: &Client) -> Outcome<Bought> {
    let list = ListProductsRequest::new().with_account(account());
    let listed = client
        .call_or_fall_back(&list, FallbackOptions::new())
        .await;
    let listed = client.wait(listed, WAIT).await;
    let continuation = (listed.metadata.fallback.clone()).and_then(|it| it.purchase_continuation);
    let listing = match listed.into_data()? {
        Response::New(listing) => listing,
        // `buy_products` needs a feed version, which this seller has not given. No 3.0 seller does.
        Response::View(listing) => {
            let product = listing.products().first().ok_or("no product is listed")?;
            let price = product.pricing_options.first().ok_or("it has no price")?;
            let package = PackageRequest::new(&product.product_id, price.pricing_option_id());
            let continuation = continuation.ok_or("the listing has no feed version")?;
            return redeem(client, continuation, package.with_budget(BUDGET)).await;
        }
    };

    let product = listing.products().first().ok_or("no product is listed")?;
    let price = product.pricing_options().first().ok_or("it has no price")?;
    let purchase = ProductPurchaseInput::new(&product.product_id, &price.pricing_option_id);
    let purchases = [purchase.with_budget(BUDGET)];
    let feed = (listing.feed_version).ok_or("the listing has no feed version")?;
    let mut buy =
        BuyProductsRequest::new(idempotency_key(), account(), feed, purchases, "asap", END);
    buy.pricing_version = listing.pricing_version;
    let bought = (client.call_or_fall_back(&buy, FallbackOptions::new().accept(CONSENT))).await;
    match client.wait(bought, WAIT).await.into_data()? {
        Response::New(buy) => confirmed(buy.media_buy_id(), buy.revision()),
        Response::View(buy) => confirmed(buy.media_buy_id(), buy.revision()),
    }
}

/// Buys one of the products that a continuation was given for.
async fn redeem(
    client: &Client,
    continuation: PurchaseContinuation,
    package: PackageRequest,
) -> Outcome<Bought> {
    let (account, brand) = (account().cast::<AccountRef>()?, BrandRef::new(BRAND));
    let create = CreateMediaBuyRequest::new(idempotency_key(), account, brand, "asap", END);
    let input = continuation.input(&create.with_packages([package]), CONSENT)?;
    let bought = client.redeem(&input, CallOptions::new()).await;
    let buy = client.wait(bought, WAIT).await.into_data()?;
    confirmed(buy.media_buy_id(), buy.revision())
}

fn account() -> CanonicalAccountRefBrand {
    CanonicalAccountRefBrand::new(BrandKey::new(BRAND), "agency.example")
}

fn confirmed(id: Option<&str>, revision: Option<&Integer>) -> Outcome<Bought> {
    let (id, revision) = id.zip(revision).ok_or("the buy is still pending")?;
    Ok((id.to_owned(), revision.clone()))
}
