//! Seeds of accounts, creatives and buys. One that is seeded again is replaced.

use adcp::v3_2::{
    AccountWithAuthorization as Account, ComplyTestControllerRequestParams as Params,
    CreativeStatus, GetMediaBuysResponse, GetMediaBuysResponseMediaBuy as MediaBuy,
    ListAccountsResponse, ListCreativesResponse, ListCreativesResponseQuerySummary as Summary,
    PaginationResponse, SyncCreativesRequestCreative as Sent, TaskStatus,
};
use adcp::{Json, Map, Nullable};
use adcp_agent::compliance::{Outcome, Refusal};
use serde_json::json;

use super::super::book::{Book, digest};
use super::super::creatives::{Creative, listed};
use super::super::orders::{Line, Order, now};
use super::legacy::OWNER;
use super::{check, fill, required, rewrite, typed};

pub async fn seed_account(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let id = required(&params.account_id, "account_id")?;
    let mut fixture = params.fixture.clone().unwrap_or_default();
    fixture.insert("account_id", id.as_str());
    fill(
        &mut fixture,
        json!({"name": id, "status": "active", "sandbox": true}),
    );
    let account: Account = typed(&fixture)?;
    check(&ListAccountsResponse::new(
        [account.clone()],
        TaskStatus::Completed,
    ))?;
    rewrite(&book, &digest(&[id]), |_| {
        Ok((account.clone(), Outcome::seeded()))
    })
    .await
}

pub async fn seed_creative(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let id = required(&params.creative_id, "creative_id")?;
    let mut fixture = params.fixture.clone().unwrap_or_default();
    fixture.insert("creative_id", id.as_str());
    fill(&mut fixture, json!({"name": id, "assets": {}}));
    if !fixture.contains_key("format_kind") {
        fill(
            &mut fixture,
            json!({"format_id": {"id": "display_300x250"}}),
        );
    }
    if let Some(format) = fixture.get_mut("format_id").and_then(Json::as_object_mut) {
        fill(format, json!({"agent_url": OWNER}));
    }
    let (sent, account_id): (Sent, _) = (typed(&fixture)?, owner(&fixture));
    let creative = || Creative {
        account_id: account_id.clone(),
        status: sent.status.clone().unwrap_or(CreativeStatus::Approved),
        sent: sent.clone(),
        created_at: now(),
        updated_at: now(),
    };
    let (summary, page) = (Summary::new(1, 1), PaginationResponse::new(false));
    check(&ListCreativesResponse::new(
        summary,
        page,
        [listed(creative())?],
        TaskStatus::Completed,
    ))?;
    let name = Creative::name(id, account_id.as_deref());
    rewrite(&book, &name, |_| Ok((creative(), Outcome::seeded()))).await
}

pub async fn seed_media_buy(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let id = required(&params.media_buy_id, "media_buy_id")?;
    let mut fixture = params.fixture.clone().unwrap_or_default();
    fixture.insert("media_buy_id", id.as_str());
    fill(
        &mut fixture,
        json!({
            "status": "active", "currency": "USD", "total_budget": 1000, "confirmed_at": now(), "revision": 1,
        }),
    );
    let whole = json!([{"package_id": format!("{id}-1"), "budget": fixture.get("total_budget")}]);
    fill(&mut fixture, json!({"packages": whole}));
    let account_id = owner(&fixture);
    fixture.remove("account");
    let buy: MediaBuy = typed(&fixture)?;
    check(&GetMediaBuysResponse::new(
        [buy.clone()],
        TaskStatus::Completed,
    ))?;
    rewrite(&book, &digest(&[id]), |_| {
        Ok((order(buy.clone(), account_id.clone())?, Outcome::seeded()))
    })
    .await
}

fn order(buy: MediaBuy, account_id: Option<String>) -> Result<Order, Refusal> {
    let line = |package| {
        Ok(Line {
            package: typed(package)?,
            pricing_model: "cpm".to_owned(),
            rate: 0.0,
        })
    };
    let confirmed_at = match buy.confirmed_at {
        Nullable::Value(time) => time,
        Nullable::Null => now(),
    };
    let order = Order {
        id: buy.media_buy_id,
        account_id,
        purchase: None,
        status: buy.status,
        is_under_review: false,
        revision: buy.revision.to_u64().unwrap_or(1).min(u32::MAX.into()),
        currency: buy.currency,
        start_time: buy.start_time.unwrap_or_else(|| confirmed_at.clone()),
        end_time: buy
            .end_time
            .unwrap_or_else(|| "2099-12-31T00:00:00Z".to_owned()),
        confirmed_at,
        daily_budget_cap: buy.daily_budget_cap,
        budget_cap_timezone: buy.budget_cap_timezone,
        context: buy.context,
        cancellation: buy.cancellation,
        lines: buy
            .packages
            .iter()
            .map(line)
            .collect::<Result<_, Refusal>>()?,
        delivery: None,
    };
    match order.total_budget().is_finite() {
        true => Ok(order),
        false => Err(Refusal::invalid_params("The budget is too large.")),
    }
}

fn owner(fixture: &Map<Json>) -> Option<String> {
    let id = (fixture.get("account_id")).or_else(|| fixture.get("account")?.get("account_id"));
    Some(id?.as_str()?.to_owned())
}
