//! A seller and a buyer on 127.0.0.1, written against the 3.1 types that `build.rs` generated.
//!
//! `cargo run -p adcp-own-types-example`

mod wire {
    include!(concat!(env!("OUT_DIR"), "/adcp.rs"));
}

use std::error::Error;
use std::future::pending;

use adcp_agent::{Client, Context, Listener, Seller, Server, TaskResult, Transport};
use adcp_runtime::Release;
use wire::v3_1::{
    AccountRefAccountId, AccountStatus, AccountWithAuthorization, DatetimeRange,
    ListAccountsRequest, ListAccountsResponse, ReportUsageRequest, ReportUsageRequestUsageItem,
    ReportUsageResponse, TaskStatus,
};
use wire::{App3_1, RELEASES};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    for release in RELEASES.iter() {
        let url = sell(release).await?;
        let accepted = report_usage(&url).await?.into_data()?.accepted;
        println!("The {release} seller accepted {accepted} usage record");
    }
    Ok(())
}

/// Starts a seller that speaks only `release`, and gives its URL.
async fn sell(release: Release) -> Result<String, Box<dyn Error>> {
    let seller = Seller::builder_for::<App3_1>("Trails")
        .protocol("signals")
        .releases([release])
        .handle(async |_: ListAccountsRequest, _: Context| {
            let account = AccountWithAuthorization::new("acct-7", "Boots", AccountStatus::Active);
            Ok(ListAccountsResponse::new([account], TaskStatus::Completed))
        })
        .handle(async |request: ReportUsageRequest, _: Context| {
            let accepted = request.usage.len();
            Ok(ReportUsageResponse::new(accepted, TaskStatus::Completed))
        })
        .build()?;
    let listener = Listener::loopback(0).await?;
    let url = format!("http://{}/mcp", listener.local_addr()?);
    tokio::spawn(listener.serve(Server::new(seller).into_router(), pending()));
    Ok(url)
}

/// Reports a cost for each of the buyer's accounts, in whichever release the seller speaks.
async fn report_usage(url: &str) -> Result<TaskResult<ReportUsageResponse>, Box<dyn Error>> {
    let client = Client::builder_for::<App3_1>(Transport::Mcp, url).build()?;
    let listed = client.call(&ListAccountsRequest::new()).await.into_data()?;
    let usage = listed.accounts.into_iter().map(|account| {
        ReportUsageRequestUsageItem::new(AccountRefAccountId::new(account.account_id), 120, "EUR")
    });
    let june = DatetimeRange::new("2027-06-01T00:00:00Z", "2027-07-01T00:00:00Z");
    let request = ReportUsageRequest::new("usage-of-june-2027", june, Vec::from_iter(usage));
    Ok(client.call(&request).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_same_types_serve_and_call_both_releases() -> Result<(), Box<dyn Error>> {
        for release in [wire::V3_0, wire::V3_1] {
            let result = report_usage(&sell(release).await?).await?;
            let version = result.metadata.conversion.wire_version;
            assert_eq!(version.map(|version| version.name()), Some(release.name()));
            let expected = (1.into(), TaskStatus::Completed);
            let response = result.into_data()?;
            assert_eq!((response.accepted, response.status), expected);
        }
        Ok(())
    }

    #[test]
    fn a_webhook_is_upgraded_to_the_applications_release() -> Result<(), Box<dyn Error>> {
        let body = r#"{
            "idempotency_key": "whk-4f1c-9a02-77d3", "task_id": "task-3", "task_type": "sync_accounts",
            "status": "completed", "timestamp": "2027-06-01T00:00:00Z", "result": {"accounts": []}
        }"#;
        let webhook = adcp_agent::webhook::decode_for::<App3_1>(body, wire::V3_0, Some("op-5"))?;
        let result = webhook.payload.get("result");
        let version = result.and_then(|result| result.get("adcp_version")?.as_str());
        assert_eq!(version, Some("3.1"));
        Ok(())
    }
}
