//! A buy as it is kept.

use adcp::Nullable;
use adcp::v3_2::{
    CreateMediaBuyResponse, CreateMediaBuyResponseSubmitted, CreateMediaBuyResponseSuccess,
    DeliveryMetricsViewability, ErrorCode,
    GetMediaBuysResponseMediaBuyCancellation as Cancellation, MediaBuyStatus, Package, TaskStatus,
    VendorMetricValue,
};
use adcp::{Json, Map, Number};
use adcp_agent::AdcpError;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::book::{Book, Record, Transaction, digest};

/// Its row is named by the digest of its id.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub id: String,
    /// A seeded buy may have none, and then every account of its caller sees it.
    pub account_id: Option<String>,
    /// A seeded buy has none.
    pub purchase: Option<Purchase>,
    pub status: MediaBuyStatus,
    /// It is not listed, and cannot be changed, until this is over.
    pub is_under_review: bool,
    pub revision: u64,
    pub currency: String,
    pub confirmed_at: String,
    pub start_time: String,
    pub end_time: String,
    pub daily_budget_cap: Option<Number>,
    pub budget_cap_timezone: Option<String>,
    pub context: Option<Map<Json>>,
    pub cancellation: Option<Cancellation>,
    pub lines: Vec<Line>,
    pub delivery: Option<Delivery>,
}

/// The call that made a buy.
#[derive(Serialize, Deserialize)]
pub struct Purchase {
    pub claim_id: String,
    /// A digest of what was asked for.
    pub terms: String,
    /// The task that the buyer waits on, if the buy needed approval.
    pub task_id: Option<String>,
}

/// A package, with the price that held when it was bought.
#[derive(Serialize, Deserialize)]
pub struct Line {
    pub package: Package,
    pub pricing_model: String,
    pub rate: f64,
}

/// What the ad server has reported so far.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Delivery {
    pub impressions: f64,
    pub clicks: f64,
    pub conversions: f64,
    pub spend: f64,
    pub viewability: Option<DeliveryMetricsViewability>,
    pub vendor_metric_values: Option<Vec<VendorMetricValue>>,
    pub measurement_window: Option<String>,
    pub is_final: Option<bool>,
    pub finalized_at: Option<String>,
}

impl Record for Order {
    const TABLE: &str = "shop_buys";
}

impl Order {
    /// Every run of one claim gives the same id, so only one of them can insert its buy.
    pub fn id_for(claim_id: &str) -> String {
        format!("buy-{}", digest(&[claim_id]))
    }

    pub async fn of_claim(book: &Book, claim_id: &str) -> Result<Option<Self>, AdcpError> {
        book.get(&digest(&[&Self::id_for(claim_id)])).await
    }

    /// Another account's buy is refused as an unknown one is, so that ids cannot be probed.
    pub async fn find(
        transaction: &mut Transaction<'_>,
        id: &str,
        account_id: Option<&str>,
    ) -> Result<Self, AdcpError> {
        let order: Option<Self> = transaction.get(&digest(&[id])).await?;
        order
            .filter(|order| order.is_visible_to(account_id))
            .ok_or_else(|| {
                AdcpError::from_code(ErrorCode::MediaBuyNotFound, "No buy has this id.")
                    .with_field("/media_buy_id")
            })
    }

    pub fn save(&self, transaction: &mut Transaction) -> Result<(), AdcpError> {
        transaction.put(&digest(&[&self.id]), self)
    }

    /// No account means any of the caller's.
    pub fn is_visible_to(&self, account_id: Option<&str>) -> bool {
        let both = account_id.zip(self.account_id.as_deref());
        !self.is_under_review && both.is_none_or(|(asker, owner)| asker == owner)
    }

    pub fn has_ended(&self) -> bool {
        use MediaBuyStatus::{Canceled, Completed, Rejected};
        matches!(self.status, Canceled | Completed | Rejected)
    }

    /// The status of a buy that is neither paused nor over. House ads fill a flight that has
    /// started with no creatives.
    pub fn running_status(&self) -> MediaBuyStatus {
        let has_creatives = |line: &Line| !line.package.creative_assignments().is_empty();
        match self.start_time.parse::<Timestamp>() {
            Ok(start) if start > Timestamp::now() => match self.lines.iter().all(has_creatives) {
                true => MediaBuyStatus::PendingStart,
                false => MediaBuyStatus::PendingCreatives,
            },
            _ => MediaBuyStatus::Active,
        }
    }

    pub fn is_pending(&self) -> bool {
        use MediaBuyStatus::{PendingCreatives, PendingStart};
        matches!(self.status, PendingCreatives | PendingStart)
    }

    pub fn total_budget(&self) -> f64 {
        self.lines.iter().fold(0.0, |sum, line| sum + line.budget())
    }

    /// What its `create_media_buy` is answered with.
    pub fn answer(&self) -> CreateMediaBuyResponse {
        match self
            .purchase
            .as_ref()
            .and_then(|purchase| purchase.task_id.as_ref())
        {
            Some(task_id) => CreateMediaBuyResponseSubmitted::new(task_id).into(),
            None => self.confirmation().into(),
        }
    }

    pub fn confirmation(&self) -> CreateMediaBuyResponseSuccess {
        let packages = Vec::from_iter(self.lines.iter().map(|line| line.package.clone()));
        let confirmed_at = Nullable::Value(self.confirmed_at.clone());
        let mut buy = CreateMediaBuyResponseSuccess::new(
            &self.id,
            confirmed_at,
            self.revision,
            packages,
            TaskStatus::Completed,
        );
        buy.daily_budget_cap.clone_from(&self.daily_budget_cap);
        buy.budget_cap_timezone
            .clone_from(&self.budget_cap_timezone);
        buy.with_media_buy_status(self.status.clone())
    }
}

impl Line {
    pub fn budget(&self) -> f64 {
        self.package
            .budget
            .as_ref()
            .map_or(0.0, |budget| budget.to_f64())
    }
}

pub fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
