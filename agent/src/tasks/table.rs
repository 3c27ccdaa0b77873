//! Reads and writes tasks.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{TaskRecord, TaskResultRecord};
use crate::protocol::identity::peer_name;
use crate::store::{Change, Key, Records, Slot, StoreError, digest, time_of};

const TASKS: &str = "tasks";
const RESULTS: &str = "task_results";
const OPEN: &str = "open_tasks";
/// How long a task is kept after it ends.
const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
/// How many rows are read at a time.
const PAGE: usize = 256;

pub(crate) struct Tasks(pub Records);

/// A task's rows, as of one moment.
pub(crate) struct Stored {
    pub task: Slot<TaskRecord>,
    pub result: Slot<TaskResultRecord>,
}

/// An entry in the index of open tasks. It never changes, so it can be removed without a read.
#[derive(Serialize, Deserialize)]
struct Open {
    partition: String,
    name: String,
}

impl Tasks {
    /// The rows of a task that is taken to be new. Its changes do not commit if it is not.
    pub fn vacant(&self, caller: Option<&str>, id: &str) -> Stored {
        Stored {
            task: self.0.vacant(key(TASKS, caller, id)),
            result: self.0.vacant(key(RESULTS, caller, id)),
        }
    }

    pub async fn find(
        &self,
        caller: Option<&str>,
        id: &str,
    ) -> Result<Option<TaskRecord>, StoreError> {
        Ok(self.0.load(key(TASKS, caller, id)).await?.value)
    }

    pub async fn load(&self, caller: Option<&str>, id: &str) -> Result<Stored, StoreError> {
        let keys = [TASKS, RESULTS].map(|table| key(table, caller, id));
        let (task, result) = self.0.load_pair(keys).await?;
        Ok(Stored { task, result })
    }

    /// What makes `stored` into `task`, with this result in place of any earlier one.
    pub fn changes(
        &self,
        stored: &Stored,
        task: &TaskRecord,
        result: Option<&TaskResultRecord>,
    ) -> Result<Vec<Change>, StoreError> {
        let expiry = time_of(task.updated_at).checked_add(RETENTION);
        let expiry = expiry.filter(|_| !task.is_open());
        let mut changes = vec![stored.task.put_timed(task, expiry, None)?];
        match result {
            Some(result) => changes.push(stored.result.put_timed(result, expiry, None)?),
            None if stored.result.value.is_some() => changes.push(stored.result.remove()),
            None => {}
        }
        let was_open = stored.task.value.as_ref().is_some_and(TaskRecord::is_open);
        if was_open != task.is_open() {
            let Key {
                partition, name, ..
            } = stored.task.key().clone();
            let (slot, open) = (self.0.vacant(index_key(task)), Open { partition, name });
            let entry = slot.put_timed(&open, None, None)?;
            changes.push(if was_open {
                slot.after(entry, open).remove()
            } else {
                entry
            });
        }
        Ok(changes)
    }

    /// The open tasks of all callers that were started after `after`, oldest first.
    pub async fn open(
        &self,
        after: Option<&TaskRecord>,
        limit: usize,
    ) -> Result<Vec<TaskRecord>, StoreError> {
        let mut after = after.map_or_else(|| Key::new(OPEN, "all", ""), index_key);
        let mut open = Vec::new();
        // A task may end between the two reads, and a short list must mean that there are no more.
        while open.len() < limit {
            let wanted = PAGE.min(limit - open.len());
            let entries = self.0.page::<Open>(&after, wanted).await?;
            let Some(last) = entries.last() else {
                break;
            };
            after = last.key().clone();
            let keys = (entries.iter().filter_map(|entry| entry.value.as_ref()))
                .map(|entry| Key::new(TASKS, &*entry.partition, &*entry.name));
            let tasks = self.0.load_all(keys.collect()).await?;
            let tasks = tasks.into_iter().filter_map(|slot| slot.value);
            open.extend(tasks.filter(TaskRecord::is_open));
            if entries.len() < wanted {
                break;
            }
        }
        Ok(open)
    }

    /// Shows `visit` each of a caller's tasks, and holds one page of them at a time.
    pub async fn scan(
        &self,
        caller: Option<&str>,
        mut visit: impl FnMut(TaskRecord),
    ) -> Result<(), StoreError> {
        let mut after = Some(Key::new(TASKS, partition(caller), ""));
        while let Some(key) = after {
            let page = self.0.page(&key, PAGE).await?;
            after = page.get(PAGE - 1).map(|last| last.key().clone());
            (page.into_iter().filter_map(|slot| slot.value)).for_each(&mut visit);
        }
        Ok(())
    }
}

fn partition(caller: Option<&str>) -> String {
    digest(&[&peer_name(caller)])
}

fn key(table: &str, caller: Option<&str>, id: &str) -> Key {
    Key::new(table, partition(caller), digest(&[id]))
}

fn index_key(task: &TaskRecord) -> Key {
    let name = digest(&[&peer_name(task.caller.as_deref()), &task.id]);
    Key::new(OPEN, "all", format!("{:016}-{name}", task.created_at))
}
