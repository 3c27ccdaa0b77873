//! Answers that the test controller puts in the place of a handler's.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use super::Ledger;
use crate::accounts::AccountKey;
use crate::protocol::tree::Object;

/// Beyond this, the oldest is dropped.
const MAX_WAITING: usize = 1024;

/// They are in memory, so that no ordinary call reads the store for them.
#[derive(Default)]
pub(super) struct Forced {
    was_used: AtomicBool,
    waiting: Mutex<VecDeque<Directive>>,
}

struct Directive {
    caller: Option<String>,
    account: Option<AccountKey>,
    tool: String,
    response: Object,
}

impl Ledger {
    /// Makes `response`, in the application's release, the answer to the caller's next call of
    /// `tool` in this process, for `account` if there is one. No handler runs for that call. An open
    /// response with a `task_id` starts a task, which [`Self::task`] finds.
    pub(crate) fn force_next(
        &self,
        caller: Option<&str>,
        account: Option<AccountKey>,
        tool: &str,
        response: Object,
    ) {
        let forced = &self.0.forced;
        let mut waiting = forced
            .waiting
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        waiting.retain(|it| {
            (it.caller.as_deref(), &it.account, &*it.tool) != (caller, &account, tool)
        });
        if waiting.len() == MAX_WAITING {
            waiting.pop_front();
        }
        waiting.push_back(Directive {
            caller: caller.map(str::to_owned),
            account,
            tool: tool.to_owned(),
            response,
        });
        forced.was_used.store(true, Ordering::Release);
    }
}

impl Forced {
    pub fn take(
        &self,
        caller: Option<&str>,
        account: Option<&AccountKey>,
        tool: &str,
    ) -> Option<Object> {
        if !self.was_used.load(Ordering::Acquire) {
            return None;
        }
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let index = waiting.iter().position(|it| {
            (it.caller.as_deref(), &*it.tool) == (caller, tool)
                && (it.account.as_ref().zip(account)).is_none_or(|(its, own)| its.may_be(own))
        })?;
        Some(waiting.remove(index)?.response)
    }
}
