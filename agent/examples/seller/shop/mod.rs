//! The seller's business: a catalogue, and the buys made from it. Nothing here knows a release.
//!
//! All that changes is in the store, so any number of replicas can share it, and any of them can be
//! killed at any moment.

mod accounts;
mod approvals;
pub mod book;
mod buying;
mod catalogue;
mod creatives;
mod database;
mod discovery;
mod formats;
mod orders;
mod pages;
mod provisioning;
mod receipts;
mod reports;
mod sandbox;
mod terms;
mod updates;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use adcp::v3_2::{
    BillingParty, GetAdcpCapabilitiesResponseAccount, GetAdcpCapabilitiesResponseMediaBuy,
    GetAdcpCapabilitiesResponseMediaBuyBuyingMode as BuyingMode,
    GetAdcpCapabilitiesResponseMediaBuyPropagationSurface as Surface, Product,
};
use adcp::{App3_2, Model};
use adcp_agent::formats::Formats;
use adcp_agent::{Context, Ledger, Seller, SellerBuilder, Webhooks};

pub use self::approvals::REVIEW_TIME;
use self::book::Book;
pub use self::database::Database;
pub use self::sandbox::Live;

/// Clones share everything.
#[derive(Clone)]
pub struct Shop {
    products: Arc<[Product]>,
    database: Database,
    pub ledger: Ledger,
    is_sandbox: bool,
}

pub struct Settings {
    pub database: Database,
    /// Whether it has the test controller.
    pub is_sandbox: bool,
    /// How long after a crash a buyer's retry must wait for its answer.
    pub lease: Duration,
    /// How many new idempotency keys a caller may use for one account, each second.
    pub keys_per_second: u32,
    pub webhooks: Webhooks,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            database: Database::in_memory(),
            is_sandbox: false,
            lease: Duration::from_secs(60),
            keys_per_second: 100_000,
            webhooks: Webhooks::new(),
        }
    }
}

impl Shop {
    pub fn open(settings: Settings) -> Result<Self, Box<dyn Error>> {
        let database = settings.database.clone();
        let ledger = Ledger::builder(database.clone())
            .anonymous_callers_as_one()
            .lease(settings.lease)
            .rate_limit(
                settings.keys_per_second,
                settings.keys_per_second.saturating_mul(5),
            )
            .webhooks(settings.webhooks)
            .reconcile(move |claim| receipts::reconcile(database.clone(), claim))
            .build()?;
        Ok(Self {
            products: Vec::from_json(include_str!("../products.json"))?.into(),
            database: settings.database,
            ledger,
            is_sandbox: settings.is_sandbox,
        })
    }

    pub fn seller(&self) -> Result<SellerBuilder<App3_2, Self>, adcp::Error> {
        let formats = if self.is_sandbox {
            sandbox::formats()
        } else {
            Formats::new()
        };
        // With these, a legacy id leads to its option even if the buyer discovered it long ago.
        formats.add_products(&self.products)?;
        let account = GetAdcpCapabilitiesResponseAccount::new([BillingParty::Operator]);
        let media_buy = GetAdcpCapabilitiesResponseMediaBuy::new()
            .with_buying_modes([BuyingMode::Brief, BuyingMode::Wholesale])
            // The default would promise a buy's `health` in `get_media_buys`.
            .with_propagation_surfaces([Surface::OutOfBand]);
        let seller = Seller::builder("Trail guides")
            .protocol("media_buy")
            .specialism("sales-guaranteed")
            .capabilities(|declared| declared.with_account(account).with_media_buy(media_buy))
            .ledger(self.ledger.clone())
            .formats(formats)
            .with_state(self.clone())
            .handle_with_state(discovery::get_products)
            .handle_with_state(formats::list_creative_formats)
            .handle_with_state(provisioning::sync_accounts)
            .handle_with_state(accounts::list_accounts)
            .handle_with_state(buying::create_media_buy)
            .handle_with_state(updates::update_media_buy)
            .handle_with_state(reports::get_media_buys)
            .handle_with_state(reports::get_media_buy_delivery)
            .handle_with_state(creatives::sync_creatives)
            .handle_with_state(creatives::list_creatives);
        Ok(match self.is_sandbox {
            true => seller.test_controller(sandbox::controller(self)),
            false => seller,
        })
    }

    fn book(&self, context: &Context) -> Book {
        Book::of(&self.database, context.identity().map(|caller| caller.id()))
    }
}
