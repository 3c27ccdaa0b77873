//! Totals a delivery report's spend and impressions by currency, leaving out canceled and rejected
//! buys, and prints the length of the period and each currency's effective CPM.

use std::collections::BTreeMap;
use std::error::Error;

use adcp::v3_2::{
    self, GetMediaBuyDeliveryResponseMediaBuyDelivery as Buy,
    GetMediaBuyDeliveryResponseMediaBuyDeliveryStatus as Status,
};
use jiff::SignedDuration;
use rust_decimal::Decimal;

const REPORT: &str = r#"{
    "status": "completed",
    "reporting_period": {"start": "2027-09-01T00:00:00Z", "end": "2027-09-15T00:00:00Z"},
    "media_buy_deliveries": [
        {"media_buy_id": "buy-301", "status": "active", "totals": {"impressions": 200000}, "by_package": [
            {"package_id": "pkg-a", "impressions": 100000, "spend": 810.00, "currency": "EUR", "pricing_model": "cpm", "rate": 8.10},
            {"package_id": "pkg-b", "impressions": 60000, "spend": 726.00, "currency": "EUR", "pricing_model": "cpm", "rate": 12.10},
            {"package_id": "pkg-c", "impressions": 40000, "spend": 250.40, "currency": "USD", "pricing_model": "cpm", "rate": 6.26}
        ]},
        {"media_buy_id": "buy-302", "status": "canceled", "totals": {"impressions": 5000}, "by_package": [
            {"package_id": "pkg-d", "impressions": 5000, "spend": 45.00, "currency": "USD", "pricing_model": "cpm", "rate": 9}
        ]}
    ]
}"#;

#[derive(Debug, Default)]
struct Total {
    spend: Decimal,
    impressions: Decimal,
}

impl Total {
    /// `None` when there were no impressions.
    fn effective_cpm(&self) -> Option<Decimal> {
        (self.spend * Decimal::ONE_THOUSAND).checked_div(self.impressions)
    }
}

fn is_counted(buy: &Buy) -> bool {
    !matches!(buy.status, Status::Canceled | Status::Rejected)
}

fn totals_by_currency(buys: &[Buy]) -> Result<BTreeMap<&str, Total>, Box<dyn Error>> {
    let mut totals = BTreeMap::<&str, Total>::new();
    // A buy's packages may differ in currency, so its own totals cannot be used.
    for package in buys
        .iter()
        .filter(|buy| is_counted(buy))
        .flat_map(|buy| &buy.by_package)
    {
        let total = totals.entry(&package.currency).or_default();
        total.spend += Decimal::try_from(&package.spend)?;
        if let Some(impressions) = &package.impressions {
            total.impressions += Decimal::try_from(impressions)?;
        }
    }
    Ok(totals)
}

fn period_length(
    report: &v3_2::GetMediaBuyDeliveryResponse,
) -> Result<SignedDuration, Box<dyn Error>> {
    let period = &report.reporting_period;
    Ok(period
        .end_as_timestamp()?
        .duration_since(period.start_as_timestamp()?))
}

fn main() -> Result<(), Box<dyn Error>> {
    let report = v3_2::GetMediaBuyDeliveryResponse::from_json(REPORT)?.into_result()?;

    let length = period_length(&report)?;
    println!(
        "reporting period: {} days ({length:#})",
        length.as_hours() / 24
    );
    for buy in report
        .media_buy_deliveries
        .iter()
        .filter(|buy| !is_counted(buy))
    {
        println!("skipped {}, which is {}", buy.media_buy_id, buy.status);
    }

    let totals = totals_by_currency(&report.media_buy_deliveries)?;
    for (currency, total) in &totals {
        let cpm = total
            .effective_cpm()
            .map_or("n/a".to_owned(), |cpm| format!("{:.2}", cpm.round_dp(2)));
        println!(
            "{currency}: spent {:.2} on {} impressions, effective CPM {cpm}",
            total.spend, total.impressions
        );
    }

    assert_eq!(length, SignedDuration::from_hours(14 * 24));
    assert_eq!(totals["EUR"].spend, Decimal::from(1536));
    assert_eq!(totals["EUR"].effective_cpm(), Some(Decimal::new(960, 2)));
    assert_eq!(totals["USD"].spend, Decimal::new(25040, 2));
    assert_eq!(totals["USD"].impressions, Decimal::from(40_000));
    Ok(())
}
