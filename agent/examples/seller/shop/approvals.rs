//! Buys that wait for approval. Each is a task, which its buyer polls.

use std::collections::HashMap;
use std::time::Duration;

use adcp::v3_2::{
    AdcpProtocol, CreateMediaBuyResponseSuccess, ErrorCode, GetTaskStatusRequest,
    GetTaskStatusResponse, Product, TaskStatus, TaskType,
};
use adcp_agent::AdcpError;
use jiff::Timestamp;
use tokio::time::Instant;

use super::replays::recast;

/// A timer stands in for the person who would approve a buy.
const REVIEW_TIME: Duration = Duration::from_secs(1);

/// Whether a package's budget is over the product's `ext.trails.approval_above`.
pub fn needs_approval(product: &Product, budget: f64) -> bool {
    let terms = product.ext.as_ref().and_then(|ext| ext.get("trails"));
    let limit = terms.and_then(|terms| terms.get("approval_above")?.as_f64());
    limit.is_some_and(|limit| budget > limit)
}

/// The time that a buy spends waiting.
#[derive(Clone, Copy)]
pub struct Review {
    began: Timestamp,
    deadline: Instant,
}

impl Review {
    pub fn begin() -> Self {
        Self {
            began: Timestamp::now(),
            deadline: Instant::now() + REVIEW_TIME,
        }
    }

    pub fn end(self) -> Timestamp {
        self.began + REVIEW_TIME
    }

    pub fn is_over(self) -> bool {
        Instant::now() >= self.deadline
    }
}

/// One caller's tasks, by id.
#[derive(Default)]
pub struct Approvals(HashMap<String, Task>);

struct Task {
    account_id: String,
    review: Review,
    confirmation: CreateMediaBuyResponseSuccess,
}

impl Approvals {
    /// Holds a confirmation back until its review is over, and gives the task's id.
    pub fn submit(
        &mut self,
        account_id: &str,
        review: Review,
        confirmation: CreateMediaBuyResponseSuccess,
    ) -> String {
        let id = format!("task-{}", self.0.len() + 1);
        let task = Task {
            account_id: account_id.to_owned(),
            review,
            confirmation,
        };
        self.0.insert(id.clone(), task);
        id
    }

    /// Another account's task is refused as an unknown one is, so that ids cannot be probed.
    pub fn status(
        &self,
        request: &GetTaskStatusRequest,
        is_visible: impl Fn(&str) -> bool,
    ) -> Result<GetTaskStatusResponse, AdcpError> {
        let task = (self.0.get(&request.task_id))
            .filter(|task| is_visible(&task.account_id))
            .ok_or_else(|| {
                AdcpError::from_code(ErrorCode::ReferenceNotFound, "No task has this id.")
                    .with_field("/task_id")
            })?;
        let began = format!("{:.0}", task.review.began);
        let mut response = GetTaskStatusResponse::new(
            &request.task_id,
            TaskType::CreateMediaBuy,
            AdcpProtocol::MediaBuy,
            TaskStatus::Submitted,
            &began,
            &began,
        );
        if task.review.is_over() {
            response.status = TaskStatus::Completed;
            response.updated_at = format!("{:.0}", task.review.end());
            response.completed_at = Some(response.updated_at.clone());
            if request.include_result == Some(true) {
                response.result = Some(recast(&task.confirmation)?);
            }
        }
        Ok(response)
    }
}
