//! Buys that wait for approval. Each is a task, which any replica can finish.

use std::time::{Duration, SystemTime};

use adcp_agent::{AdcpError, Task};

use super::Shop;
use super::book::{Book, digest, retrying};
use super::orders::{Order, now};

/// A timer stands in for the person who would approve a buy.
pub const REVIEW_TIME: Duration = Duration::from_secs(1);
const BATCH: usize = 100;

impl Shop {
    /// Approves the buys whose review is over at `time`. One that fails does not hold up the rest,
    /// and is tried again by the next call.
    pub async fn review(&self, time: SystemTime) -> Result<(), AdcpError> {
        let (mut after, mut outcome) = (None, Ok(()));
        loop {
            let mut tasks = self.ledger.open_tasks(after.as_ref(), BATCH).await?;
            tasks.retain(|task| task.created_at() + REVIEW_TIME <= time);
            for task in &tasks {
                outcome = outcome.and(self.approve(task).await);
            }
            if tasks.len() < BATCH {
                return outcome;
            }
            after = tasks.pop();
        }
    }

    /// The buy goes live before its task ends, so a crash between the two leaves the task to be found.
    async fn approve(&self, task: &Task) -> Result<(), AdcpError> {
        let Some(claim_id) = task
            .claim_id()
            .filter(|_| task.tool() == "create_media_buy")
        else {
            return Ok(());
        };
        let book = Book::of(&self.database, task.caller());
        let name = digest(&[&Order::id_for(claim_id)]);
        let approved = retrying(|| async {
            let mut transaction = book.begin();
            let mut order: Option<Order> = transaction.get(&name).await?;
            if let Some(order) = order.as_mut().filter(|order| order.is_under_review) {
                (order.is_under_review, order.confirmed_at) = (false, now());
                order.save(&mut transaction)?;
            }
            transaction.commit().await.map(|()| order)
        });
        // A task that the test controller has forced has no buy.
        if let Some(order) = approved.await? {
            task.complete(&order.confirmation()).await?;
        }
        Ok(())
    }
}
