//! Sends small operations that wait as one statement. Planning a statement and syncing its commit
//! cost the server far more than a row does.

use std::collections::HashSet;
use std::future::ready;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{PostgresStore, TIMEOUT, late};
use crate::store::group::{Group, Outcome, Queue};
use crate::store::{Change, Key, Row};

/// Groups of one kind that are under way. With more, each would be smaller.
const TURNS: usize = 2;
const MAX_KEYS: usize = 8;
const MAX_KEY_PART_BYTES: usize = 128;
const MAX_VALUE_BYTES: usize = 64 << 10;

#[derive(Clone, Default)]
pub(super) struct Groups {
    fetches: Lane<Vec<Key>, Vec<Option<Row>>>,
    puts: Lane<Change, bool>,
}

struct Lane<R, A> {
    queue: Queue<R, A>,
    turns: Arc<Semaphore>,
}

impl PostgresStore {
    pub(super) async fn fetch_in_group(&self, keys: &[Key]) -> Outcome<Vec<Option<Row>>> {
        if keys.len() > MAX_KEYS || !keys.iter().all(is_plain) {
            return self.fetch_alone(keys.iter()).await;
        }
        let serve = |queue: &Queue<Vec<Key>, Vec<Option<Row>>>| {
            let (store, group) = (self.clone(), queue.take(|_| true));
            async move {
                let keys = Vec::from_iter(group.requests().flatten());
                let counts = Vec::from_iter(group.requests().map(Vec::len));
                let answers = store.fetch_alone(keys.into_iter()).await.map(|rows| {
                    let mut rows = rows.into_iter();
                    let share = |count| Vec::from_iter(rows.by_ref().take(count));
                    Vec::from_iter(counts.into_iter().map(share))
                });
                answer(group, answers);
            }
        };
        self.groups.fetches.ask(keys.to_vec(), serve).await
    }

    pub(super) async fn change_in_group(&self, change: &Change) -> Outcome<bool> {
        let is_small = |value: &String| value.len() <= MAX_VALUE_BYTES && !value.contains('\0');
        let is_put = (change.replacement.as_ref()).is_some_and(|row| is_small(&row.value));
        if !(is_put && is_plain(&change.key) && change.expected.iter().all(is_small)) {
            return self.change_one(change).await;
        }
        let serve = |queue: &Queue<Change, bool>| {
            // One statement cannot change a row twice.
            let mut keys = HashSet::new();
            let (store, group) = (self.clone(), queue.take(|it| keys.insert(it.key.clone())));
            async move {
                let changes = Vec::from_iter(group.requests());
                let verdicts = store.put_each(&changes).await;
                answer(group, verdicts);
            }
        };
        self.groups.puts.ask(change.clone(), serve).await
    }
}

impl<R, A> Lane<R, A> {
    /// `serve` takes a group at once, and gives the work that answers it.
    async fn ask<F>(&self, request: R, serve: impl Fn(&Queue<R, A>) -> F) -> Outcome<A>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let start = |turn| {
            let work = serve(&self.queue);
            tokio::spawn(async move {
                work.await;
                drop(turn);
            });
            ready(Ok(()))
        };
        let turn = || Arc::clone(&self.turns).acquire_owned();
        let answer = timeout(TIMEOUT, self.queue.ask(request, turn, start)).await;
        answer.map_err(|_| late())?
    }
}

impl<R, A> Clone for Lane<R, A> {
    fn clone(&self) -> Self {
        Self {
            queue: self.queue.clone(),
            turns: Arc::clone(&self.turns),
        }
    }
}

impl<R, A> Default for Lane<R, A> {
    fn default() -> Self {
        Self {
            queue: Queue::default(),
            turns: Arc::new(Semaphore::new(TURNS)),
        }
    }
}

fn answer<R, A>(group: Group<R, A>, answers: Outcome<Vec<A>>) {
    match answers {
        Ok(answers) => group.answer(answers.into_iter().map(Ok)),
        Err(error) => group.fail(&error),
    }
}

/// Whether the server is sure to take it. What it may refuse goes alone, so that no other fails too.
fn is_plain(key: &Key) -> bool {
    let parts = [&key.table, &key.partition, &key.name];
    (parts.iter()).all(|part| part.len() <= MAX_KEY_PART_BYTES && !part.contains('\0'))
}
