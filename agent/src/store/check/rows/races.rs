//! Operations that overlap.

use futures_util::future::{join, join_all};

use super::{Bench, Checked, change, require};
use crate::store::check::{RACERS, RACES};
use crate::store::{Change, Row, Store, StoreError};

impl<S: Store> Bench<'_, S> {
    /// The first round races to create two rows, and the others to replace them.
    pub(super) async fn lets_one_racer_win(&self) -> Checked {
        let keys = [self.key("a", "p", "left"), self.key("b", "q", "right")];
        let mut current = None::<String>;
        for round in 0..RACES {
            let bid = |racer| format!("[{round},{racer}]");
            let entry = |racer| {
                let bid = bid(racer);
                let mut changes =
                    (keys.each_ref()).map(|key| change(key, current.as_deref(), Some(&bid)));
                // Opposite orders bring out a store that deadlocks.
                changes.rotate_left(racer / 2 % 2);
                changes
            };
            let winners = self.race((0..RACERS).map(entry).collect()).await?;
            require(
                winners.len() == 1,
                "of several commits that race, exactly one succeeds",
            )?;
            current = winners.first().copied().map(bid);
            let row = current.as_ref().map(Row::new);
            require(
                self.fetch(&keys).await? == [row.clone(), row],
                "the winner of a race writes all of its rows",
            )?;
        }
        self.empty().await
    }

    /// A store may take a shorter way for one change, which must exclude the longer way too.
    pub(super) async fn lets_one_racer_win_one_row(&self) -> Checked {
        let [key, absent] = ["one", "absent"].map(|name| self.key("a", "p", name));
        let mut current = None::<String>;
        for round in 0..RACES {
            let bid = |racer| format!("[{round},{racer}]");
            let entry = |racer| {
                let mut changes = vec![change(&key, current.as_deref(), Some(&bid(racer)))];
                changes.extend(((racer + round) % 3 == 0).then(|| change(&absent, None, None)));
                changes
            };
            let winners = self.race((0..RACERS).map(entry).collect()).await?;
            current = winners.first().copied().map(bid);
            require(
                winners.len() == 1 && self.row(&key).await? == current.as_ref().map(Row::new),
                "of commits of any size that race for one row, exactly one succeeds",
            )?;
        }
        self.empty().await
    }

    /// Each creates its own row if the other's is absent. Locks on rows alone would let both do so.
    pub(super) async fn guards_absent_rows(&self) -> Checked {
        for round in 0..RACES {
            let [left, right] = ["a", "b"].map(|table| self.key(table, "p", &round.to_string()));
            let entry = |(own, other)| [change(own, None, Some("1")), change(other, None, None)];
            let winners = self
                .race([(&left, &right), (&right, &left)].map(entry).to_vec())
                .await?;
            require(
                winners.len() == 1,
                "a row that a commit expects to be absent stays absent until the commit ends",
            )?;
        }
        self.empty().await
    }

    pub(super) async fn fetches_as_of_one_moment(&self) -> Checked {
        let keys = [self.key("a", "p", "left"), self.key("b", "q", "right")];
        let mut current = None::<String>;
        for round in 0..RACES {
            let next = round.to_string();
            let changes = (keys.each_ref()).map(|key| change(key, current.as_deref(), Some(&next)));
            let readers = join_all((0..RACERS).map(|_| self.fetch(&keys)));
            let (readings, is_committed) = join(readers, self.commit(&changes)).await;
            require(is_committed?, "a fetch does not make a commit fail")?;
            for rows in readings {
                let is_whole = matches!(&rows?[..], [left, right] if left == right);
                require(is_whole, "a fetch sees all of a commit or none of it")?;
            }
            current = Some(next);
        }
        self.empty().await
    }

    pub(super) async fn spares_a_renewed_row(&self) -> Checked {
        for round in 0..RACES {
            let key = self.key("a", "p", &round.to_string());
            self.create(&[(key.clone(), Row::new("1").with_expires_at(10))])
                .await?;
            let renewed = Some(Row::new("2").with_expires_at(20));
            let renewal = [Change::new(
                key.clone(),
                Some("1".to_owned()),
                renewed.clone(),
            )];
            let (purged, is_renewed) = join(self.purge(10, 1), self.commit(&renewal)).await;
            purged?;
            require(
                !is_renewed? || self.row(&key).await? == renewed,
                "a purge spares a row that a commit has just renewed",
            )?;
        }
        self.empty().await
    }

    /// The places of the commits that succeed. All of them end, so that none outlives the test.
    async fn race(&self, entries: Vec<impl AsRef<[Change]>>) -> Result<Vec<usize>, StoreError> {
        let mut commits = Vec::new();
        for (racer, changes) in entries.iter().enumerate() {
            commits.push(self.commit_at([self.store, self.twin][racer % 2], changes.as_ref()));
        }
        let outcomes = join_all(commits).await.into_iter().enumerate();
        let winner = |(racer, outcome): (_, Result<bool, _>)| {
            outcome.map(|won| won.then_some(racer)).transpose()
        };
        outcomes.filter_map(winner).collect()
    }
}
