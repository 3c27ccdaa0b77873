//! Seeds of the catalogue.

use adcp::v3_2::{
    Channels, ComplyTestControllerRequestParams as Params, CreateMediaBuyRequest, Format,
    GetProductsResponse, GetProductsResponseCacheScope as CacheScope, ListCreativeFormatsResponse,
    PricingOption, Product, TaskStatus,
};
use adcp::{Json, Map};
use adcp_agent::compliance::{Outcome, Refusal};
use serde_json::json;

use super::super::book::Book;
use super::super::catalogue::{Catalogue, Seeds};
use super::legacy::{self, OWNER};
use super::{fill, items, required, rewrite, typed};

/// Of products, of formats, and of one product's prices. Beyond it the oldest is dropped.
const MAX_SEEDS: usize = 200;

pub async fn seed_product(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let id = required(&params.product_id, "product_id")?;
    let fixture = params.fixture.clone().unwrap_or_default();
    let is_priced = fixture.contains_key("pricing_options");
    let product = product(id, fixture)?;
    edit(&book, |seeds| {
        let mut product = product.clone();
        if let Some(place) = seeds
            .products
            .iter()
            .position(|kept| kept.product_id == *id)
        {
            let earlier = seeds.products.remove(place);
            if !is_priced {
                product.pricing_options = earlier.pricing_options;
            }
        }
        put_first(&mut seeds.products, product);
        Ok(())
    })
    .await
}

pub async fn seed_pricing_option(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let product_id = required(&params.product_id, "product_id")?;
    let id = required(&params.pricing_option_id, "pricing_option_id")?;
    let mut fixture = params.fixture.clone().unwrap_or_default();
    fixture.insert("pricing_option_id", id.as_str());
    fill_price(&mut fixture);
    let price: PricingOption = typed(&fixture)?;
    edit(&book, |seeds| {
        let product = (seeds.products.iter_mut()).find(|product| product.product_id == *product_id);
        let product = product.ok_or_else(|| Refusal::not_found("Seed the product first."))?;
        product
            .pricing_options
            .retain(|kept| kept.pricing_option_id() != id);
        put_first(&mut product.pricing_options, price.clone());
        check(product)
    })
    .await
}

pub async fn seed_creative_format(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let id = required(&params.format_id, "format_id")?;
    let mut fixture = params.fixture.clone().unwrap_or_default();
    fixture.insert("format_id", json!({"agent_url": OWNER, "id": id}));
    fill(&mut fixture, json!({"name": id}));
    let format: Format = typed(&fixture)?;
    super::check(&ListCreativeFormatsResponse::new(
        [format.clone()],
        TaskStatus::Completed,
    ))?;
    edit(&book, |seeds| {
        seeds.formats.retain(|kept| kept.format_id.id != *id);
        put_first(&mut seeds.formats, format.clone());
        Ok(())
    })
    .await
}

/// Only a task sends a webhook, so a tester that waits for one about a seeded product gets a task.
/// The house's products are sold in the sandbox as they are outside it.
pub fn is_held_for_webhook(
    catalogue: &Catalogue,
    product: &Product,
    request: &CreateMediaBuyRequest,
) -> bool {
    (request.push_notification_config.as_ref()).is_some_and(|hook| hook.operation_id.is_some())
        && (catalogue.seeds.products.iter()).any(|seed| seed.product_id == product.product_id)
}

fn product(id: &str, mut fixture: Map<Json>) -> Result<Product, Refusal> {
    fixture.insert("product_id", id);
    fill(
        &mut fixture,
        json!({
            "name": id, "description": "A seeded product.", "delivery_type": "non_guaranteed",
            "publisher_properties": [{}], "pricing_options": [{}], "reporting_capabilities": {},
        }),
    );
    for property in items(&mut fixture, "publisher_properties") {
        fill(
            property,
            json!({"publisher_domain": "trails.example", "selection_type": "all"}),
        );
    }
    items(&mut fixture, "pricing_options").for_each(fill_price);
    if let Some(reporting) = fixture
        .get_mut("reporting_capabilities")
        .and_then(Json::as_object_mut)
    {
        fill(
            reporting,
            json!({
                "available_reporting_frequencies": ["daily"], "expected_delay_minutes": 0,
                "timezone": "UTC", "supports_webhooks": false, "date_range_support": "lifetime_only",
                "available_metrics": ["impressions", "spend", "clicks", "completed_views"],
            }),
        );
    }
    if !fixture.contains_key("format_options") {
        fill(
            &mut fixture,
            json!({"format_ids": [{"id": "display_300x250"}]}),
        );
        let options = Vec::from_iter(items(&mut fixture, "format_ids").map(|id| {
            fill(id, json!({"agent_url": OWNER}));
            legacy::option(&id.clone().into())
        }));
        fixture.insert("format_options", options);
    }

    let mut product: Product = typed(&fixture)?;
    let policy = product.creative_policy.as_ref();
    if product.signal_targeting_options.is_some()
        || policy.is_some_and(|policy| policy.provenance_required == Some(true))
    {
        return Err(Refusal::unsupported(
            "This seller neither sells signals nor verifies provenance.",
        ));
    }
    let mut channels = product.channels.take().unwrap_or_default();
    channels.retain(|channel| !matches!(channel, Channels::Other(_)));
    product.channels = (!channels.is_empty()).then_some(channels);
    check(&product).map(|()| product)
}

/// A product needs a price, and a fixture may give none. The protocol's runner asks for `default`
/// when it has discovered no price, even one that it has seeded.
fn fill_price(price: &mut Map<Json>) {
    fill(
        price,
        json!({"pricing_option_id": "default", "pricing_model": "cpm", "currency": "USD"}),
    );
}

fn check(product: &Product) -> Result<(), Refusal> {
    let response =
        GetProductsResponse::new(TaskStatus::Completed).with_cache_scope(CacheScope::Public);
    super::check(&response.with_products([product.clone()]))
}

fn put_first<T>(list: &mut Vec<T>, item: T) {
    list.insert(0, item);
    list.truncate(MAX_SEEDS);
}

async fn edit(
    book: &Book,
    change: impl Fn(&mut Seeds) -> Result<(), Refusal>,
) -> Result<Outcome, Refusal> {
    rewrite(book, Seeds::NAME, |seeds: Option<Seeds>| {
        let mut seeds = seeds.unwrap_or_default();
        change(&mut seeds).map(|()| (seeds, Outcome::seeded()))
    })
    .await
}
