//! `get_products`.

use std::cmp::Reverse;

use adcp::v3_2::{
    Error, ErrorSource, GetProductsRequest, GetProductsResponse,
    GetProductsResponseCacheScope as CacheScope, PricingOption, Product, ProductFilters,
    TaskStatus,
};
use adcp_agent::{AdcpError, Context, State};

use super::catalogue::{is_same_format, legacy_ids, offers};
use super::{Shop, pages};

/// Products that share more words with the brief come first.
pub async fn get_products(
    shop: State<Shop>,
    request: GetProductsRequest,
    context: Context,
) -> Result<GetProductsResponse, AdcpError> {
    let catalogue = shop.catalogue(&shop.book(&context)).await?;
    let filters = request.filters.as_ref();
    let brief = request.brief.as_deref().unwrap_or_default().to_lowercase();
    // A product is too large to move about, so it is copied once, in its place.
    let mut ranked: Vec<_> = (catalogue.products())
        .filter(|product| filters.is_none_or(|filters| passes(product, filters)))
        .collect();
    ranked.sort_by_cached_key(|product| {
        let name = product.name.to_lowercase();
        Reverse(name.split(' ').filter(|word| brief.contains(word)).count())
    });
    let (page, pagination) = pages::of_list(ranked, request.pagination.as_ref())?;
    let mut products = Vec::from_iter(page.into_iter().cloned());
    if let Some(filters) = filters {
        for product in &mut products {
            (product.pricing_options).retain(|price| is_wanted(price, filters));
        }
    }

    let faults = Vec::from_iter(products.iter().enumerate().filter_map(divergence));
    // Every account pays the same prices, but seeded products are one caller's own.
    let scope = match request.account {
        Some(_) if !catalogue.seeds.products.is_empty() => CacheScope::Account,
        _ => CacheScope::Public,
    };
    let mut response = GetProductsResponse::new(TaskStatus::Completed)
        .with_products(products)
        .with_cache_scope(scope);
    response.errors = (!faults.is_empty()).then_some(faults);
    response.pagination =
        (request.pagination.is_some() || pagination.has_more).then_some(pagination);
    Ok(response)
}

fn passes(product: &Product, filters: &ProductFilters) -> bool {
    let reporting = &product.reporting_capabilities;
    let has_kind =
        |kind: &str| (product.format_options().iter()).any(|own| own.format_kind() == kind);
    (filters.delivery_type.as_ref()).is_none_or(|wanted| *wanted == product.delivery_type)
        && (product.pricing_options.iter()).any(|price| is_wanted(price, filters))
        && any_of(filters.channels(), |channel| {
            product.channels().contains(channel)
        })
        && any_of(filters.format_option_refs(), |option| {
            offers(product, option)
        })
        && match filters.format_ids() {
            [] => any_of(filters.format_kinds(), |kind| has_kind(kind.as_str())),
            ids => legacy_ids(product).any(|own| ids.iter().any(|id| is_same_format(own, id))),
        }
        && (filters.required_metrics().iter())
            .all(|metric| reporting.available_metrics.contains(metric))
        && filters.required_vendor_metrics().iter().all(|wanted| {
            reporting.vendor_metrics().iter().any(|own| {
                (wanted.vendor.as_ref()).is_none_or(|vendor| vendor.domain == own.vendor.domain)
                    && (wanted.metric_id.as_ref()).is_none_or(|id| *id == own.metric_id)
            })
        })
}

fn is_wanted(price: &PricingOption, filters: &ProductFilters) -> bool {
    (filters.is_fixed_price).is_none_or(|is_fixed| is_fixed == price.fixed_price().is_some())
        && any_of(filters.pricing_currencies(), |code| {
            code == price.currency()
        })
}

/// A filter that lists nothing lets everything pass.
fn any_of<T>(listed: &[T], holds: impl FnMut(&T) -> bool) -> bool {
    listed.is_empty() || listed.iter().any(holds)
}

/// Warns of a product whose legacy ids say something else than its options.
fn divergence((index, product): (usize, &Product)) -> Option<Error> {
    let is_declared = |id| legacy_ids(product).any(|own| is_same_format(own, id));
    (!product.format_ids().iter().all(is_declared)).then(|| {
        let message = "The product's format_ids and format_options name different formats.";
        Error::new("FORMAT_DECLARATION_DIVERGENT", message)
            .with_field(format!("/products/{index}"))
            .with_source(ErrorSource::Producer)
    })
}
