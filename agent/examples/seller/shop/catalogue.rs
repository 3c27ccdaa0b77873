//! What is for sale to one caller.

use std::sync::Arc;

use adcp::Json;
use adcp::v3_2::{Format, FormatId, FormatOptionRef, Product};
use adcp_agent::AdcpError;
use serde::{Deserialize, Serialize};

use super::Shop;
use super::book::{Book, Record};

/// What the test controller has given one caller, newest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Seeds {
    pub products: Vec<Product>,
    pub formats: Vec<Format>,
}

impl Seeds {
    pub const NAME: &str = "seeds";
}

impl Record for Seeds {
    const TABLE: &str = "shop_seeds";
}

pub struct Catalogue {
    house: Arc<[Product]>,
    pub seeds: Seeds,
}

impl Shop {
    /// Without a test controller, this reads nothing.
    pub(super) async fn catalogue(&self, book: &Book) -> Result<Catalogue, AdcpError> {
        let seeds = match self.is_sandbox {
            true => book.get(Seeds::NAME).await?,
            false => None,
        };
        Ok(Catalogue {
            house: Arc::clone(&self.products),
            seeds: seeds.unwrap_or_default(),
        })
    }
}

impl Catalogue {
    pub fn products(&self) -> impl Iterator<Item = &Product> {
        self.seeds.products.iter().chain(&*self.house)
    }

    pub fn find(&self, id: &str) -> Option<&Product> {
        self.products().find(|product| product.product_id == id)
    }
}

/// One of this seller's own terms, which a product has in `ext.trails`.
pub fn term<'a>(product: &'a Product, name: &str) -> Option<&'a Json> {
    product.ext.as_ref()?.get("trails")?.get(name)
}

pub fn offers(product: &Product, option: &FormatOptionRef) -> bool {
    let id = Some(option.format_option_id());
    option.is_product() && (product.format_options().iter()).any(|own| own.format_option_id() == id)
}

/// The legacy ids that a product's options stand for.
pub fn legacy_ids(product: &Product) -> impl Iterator<Item = &FormatId> {
    (product.format_options().iter()).flat_map(|option| option.v1_format_ref().unwrap_or_default())
}

pub fn is_same_format(left: &FormatId, right: &FormatId) -> bool {
    left.id == right.id
        && left.agent_url.trim_end_matches('/') == right.agent_url.trim_end_matches('/')
}
