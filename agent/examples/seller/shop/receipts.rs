//! What each claim did, so that the ledger can ask after a crash.
//!
//! A buy is named after its claim, and is its own receipt. Every other change is committed together
//! with a copy of its answer.

use std::time::{Duration, SystemTime};

use adcp::{Json, Model};
use adcp_agent::{AdcpError, Claim, Context, Settlement};
use serde::{Deserialize, Serialize};

use super::book::{Book, Record, Transaction, digest, own_fault};
use super::database::Database;
use super::orders::Order;

const LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Serialize, Deserialize)]
struct Receipt {
    answer: Json,
}

impl Record for Receipt {
    const TABLE: &str = "shop_receipts";
    const LIFE: Option<Duration> = Some(LIFE);
}

/// The ledger's hook. `NotDone` is safe even if the first run has only stalled, since it and the
/// retry would insert the same row.
pub async fn reconcile(database: Database, claim: Claim) -> Result<Settlement, AdcpError> {
    let book = Book::of(&database, claim.caller.as_deref());
    if claim.tool == "create_media_buy" {
        let order = Order::of_claim(&book, &claim.id).await?;
        return order.map_or(Ok(Settlement::NotDone), |order| {
            Settlement::done(&order.answer())
        });
    }
    Ok(match book.get::<Receipt>(&digest(&[&claim.id])).await? {
        Some(receipt) => Settlement::Done(receipt.answer),
        None if SystemTime::now() < claim.claimed_at + LIFE => Settlement::NotDone,
        // Its receipt may have expired.
        None => Settlement::Unknown,
    })
}

pub fn claim_of(context: &Context) -> Result<&str, AdcpError> {
    let message = "The request needs an idempotency_key.";
    (context.claim_id()).ok_or_else(|| AdcpError::new("INVALID_REQUEST", message))
}

/// The answer of an earlier run under this claim, which may have stalled past its lease.
pub async fn earlier<T: Model>(
    transaction: &mut Transaction<'_>,
    claim: &str,
) -> Result<Option<T>, AdcpError> {
    let receipt: Option<Receipt> = transaction.get(&digest(&[claim])).await?;
    (receipt.map(|receipt| receipt.answer.cast().map_err(own_fault))).transpose()
}

pub async fn commit<T: Model>(
    mut transaction: Transaction<'_>,
    claim: &str,
    answer: T,
) -> Result<T, AdcpError> {
    let receipt = Receipt {
        answer: answer.cast().map_err(own_fault)?,
    };
    transaction.put(&digest(&[claim]), &receipt)?;
    transaction.commit().await?;
    Ok(answer)
}
