//! Stands in for the ad server.

use adcp::v3_2::ComplyTestControllerRequestParams as Params;
use adcp::{Integer, Json, Map};
use adcp_agent::compliance::{Outcome, Refusal};
use jiff::Timestamp;

use super::super::book::{Book, digest};
use super::super::orders::{Delivery, Order, now};
use super::states::live;
use super::{required, rewrite, typed};

/// Counts add up, and the other members replace what was there.
pub async fn simulate_delivery(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let id = required(&params.media_buy_id, "media_buy_id")?;
    let count = |number: &Option<Integer>| number.as_ref().map_or(0.0, Integer::to_f64);
    let text = |name| Some(params.extra.get(name)?.as_str()?.to_owned());
    let (spend, finalized_at) = (params.reported_spend.as_ref(), text("finalized_at"));
    if finalized_at
        .as_ref()
        .is_some_and(|time| time.parse::<Timestamp>().is_err())
    {
        return Err(Refusal::invalid_params("`finalized_at` is not a time."));
    }
    let mut simulated: Map<Json> = typed(&params)?;
    simulated.remove("media_buy_id");
    rewrite(&book, &digest(&[id]), |order| {
        let mut order = live(order)?;
        if spend.is_some_and(|spend| spend.currency != order.currency) {
            return Err(Refusal::invalid_params("The buy has another currency."));
        }
        let sums = order.delivery.get_or_insert_default();
        sums.impressions += count(&params.impressions);
        sums.clicks += count(&params.clicks);
        sums.conversions += count(&params.conversions);
        sums.spend += spend.map_or(0.0, |spend| spend.amount.to_f64());
        if !(sums.impressions + sums.clicks + sums.conversions + sums.spend).is_finite() {
            return Err(Refusal::invalid_params("A number is too large."));
        }
        sums.viewability = params.viewability.clone().or(sums.viewability.take());
        sums.vendor_metric_values =
            (params.vendor_metric_values.clone()).or(sums.vendor_metric_values.take());
        sums.measurement_window = text("measurement_window").or(sums.measurement_window.take());
        if let Some(is_final) = params.extra.get("is_final").and_then(Json::as_bool) {
            sums.is_final = Some(is_final);
            sums.finalized_at = is_final.then(|| finalized_at.clone().unwrap_or_else(now));
        }
        let outcome =
            Outcome::simulated(simulated.clone()).with_cumulative(totals(sums, &order.currency));
        Ok((order, outcome))
    })
    .await
}

/// Sets what has been spent, as a share of the budget.
pub async fn simulate_budget_spend(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let id = required(&params.media_buy_id, "media_buy_id")?;
    let percent = required(&params.spend_percentage, "spend_percentage")?.to_f64();
    rewrite(&book, &digest(&[id]), |order: Option<Order>| {
        let mut order = live(order)?;
        let budget = order.total_budget();
        let spend = budget * (percent / 100.0);
        order.delivery.get_or_insert_default().spend = spend;
        let simulated = [
            ("spend_percentage", percent),
            ("computed_spend", spend),
            ("budget", budget),
        ];
        Ok((order, Outcome::simulated(simulated.into())))
    })
    .await
}

fn totals(sums: &Delivery, currency: &str) -> Map<Json> {
    let spend = Map::<Json>::from([
        ("amount", Json::from(sums.spend)),
        ("currency", currency.into()),
    ]);
    let mut totals = Map::from([
        ("impressions", sums.impressions),
        ("clicks", sums.clicks),
        ("conversions", sums.conversions),
    ]);
    totals.insert("reported_spend", spend);
    totals
}
