//! What one caller writes is what another reads.

use super::{Bench, Checked, change, require};
use crate::store::{Change, Row, Store};

const LARGE_BATCH: usize = 1_000;

impl<S: Store> Bench<'_, S> {
    pub(super) async fn changes_one_row(&self) -> Checked {
        let key = self.key("a", "p", "one");
        let steps = [
            (
                Some("1"),
                Some("2"),
                "a commit that expects a value fails if there is none",
            ),
            (None, None, "an absent row can be left absent"),
            (None, Some("1"), "a commit creates a row"),
            (
                None,
                Some("2"),
                "a commit that expects no row fails if there is one",
            ),
            (
                Some("3"),
                Some("2"),
                "a commit fails if the value is another",
            ),
            (Some("3"), None, "a removal fails if the value is another"),
            (Some("1"), Some("1"), "a row can be left as it is"),
            (Some("1"), Some("2"), "a commit replaces a value"),
            (Some("2"), None, "a commit removes a row"),
        ];
        let mut current = None;
        for (expected, replacement, promise) in steps {
            let holds = expected == current;
            if holds {
                current = replacement;
            }
            let is_committed = self.commit(&[change(&key, expected, replacement)]).await?;
            let row = self.row(&key).await?;
            require(
                is_committed == holds && row == current.map(Row::new),
                promise,
            )?;
        }
        require(
            self.commit(&[]).await? && self.fetch(&[]).await?.is_empty(),
            "a commit or a fetch of nothing succeeds",
        )
    }

    pub(super) async fn keeps_keys_apart(&self) -> Checked {
        let long = "n".repeat(127);
        let keys = [
            self.key("a", "p", "n"),
            self.key("b", "p", "n"),
            self.key("a", "q", "n"),
            self.key("a", "p", "N"),
            self.key("a", "p", "n "),
            self.key("a", "p", "nn"),
            self.key("a", "pn", "n"),
            self.key("a", "p", "n:/n"),
            self.key("a", "p:/n", "n"),
            self.key("a", "p", &format!("{long}1")),
            self.key("a", "p", &format!("{long}2")),
        ];
        let promise = "keys that differ in any part have rows of their own";
        let mut rows = Vec::new();
        for (index, key) in keys.iter().enumerate() {
            let value = index.to_string();
            require(
                self.commit(&[change(key, None, Some(&value))]).await?,
                promise,
            )?;
            rows.push(Some(Row::new(value)));
        }
        self.commit(&[change(&keys[0], Some("0"), None)]).await?;
        rows[0] = None;
        require(self.fetch(&keys).await? == rows, promise)?;
        self.empty().await
    }

    pub(super) async fn commits_all_or_nothing(&self) -> Checked {
        let keys = [
            self.key("a", "p", "n"),
            self.key("b", "q", "n"),
            self.key("c", "r", "n"),
        ];
        let [first, held, last] = &keys;
        self.create(&[(held.clone(), Row::new("1"))]).await?;
        let batch = |middle| {
            [
                change(first, None, Some("1")),
                middle,
                change(last, None, Some("1")),
            ]
        };
        for stale in [
            change(held, Some("0"), Some("2")),
            change(held, Some("0"), Some("0")),
            change(held, None, None),
        ] {
            let is_committed = self.commit(&batch(stale)).await?;
            require(
                !is_committed && self.fetch(&keys).await? == [None, Some(Row::new("1")), None],
                "one unexpected value stops a whole commit, even where that row would not change",
            )?;
        }
        let is_committed = self.commit(&batch(change(held, Some("1"), None))).await?;
        let written = Some(Row::new("1"));
        require(
            is_committed && self.fetch(&keys).await? == [written.clone(), None, written],
            "one commit writes and removes rows in several tables",
        )?;
        self.empty().await
    }

    pub(super) async fn keeps_values_exactly(&self) -> Checked {
        let key = self.key("a", "p", "text");
        let long = format!("\"{}\"", "long ".repeat(200_000));
        for value in [
            r#"{"z":1.50, "a":"'); DROP TABLE x; -- %s $1 ? \\ \u0000"} "#,
            "\"Zürich 東京 🥾\"",
            &long,
        ] {
            self.create(&[(key.clone(), Row::new(value))]).await?;
            let row = self.row(&key).await?;
            require(
                row == Some(Row::new(value)),
                "a value comes back byte for byte",
            )?;
            for near_miss in [value.to_uppercase(), format!("{value} ")] {
                let is_committed = self.commit(&[change(&key, Some(&near_miss), None)]).await?;
                require(!is_committed, "values are compared byte for byte")?;
            }
            self.empty().await?;
        }
        Ok(())
    }

    pub(super) async fn keeps_times_exactly(&self) -> Checked {
        let key = self.key("a", "p", "times");
        self.create(&[(key.clone(), Row::new("1"))]).await?;
        for (expires_at, due_at) in [
            (Some(4_102_444_800_001), Some(4_102_444_800_999)),
            (Some(i64::MAX), None),
            (None, Some(0)),
            (None, None),
        ] {
            let row = Some(
                Row::new("1")
                    .with_expires_at(expires_at)
                    .with_due_at(due_at),
            );
            let change = Change::new(key.clone(), Some("1".to_owned()), row.clone());
            require(
                self.commit(&[change]).await? && self.row(&key).await? == row,
                "a commit replaces both times, to the millisecond, even if the value stays",
            )?;
        }
        self.empty().await
    }

    pub(super) async fn takes_a_large_batch(&self) -> Checked {
        let entry = |index: usize| {
            (
                self.key("a", "p", &index.to_string()),
                Row::new(index.to_string()),
            )
        };
        let rows: Vec<_> = (0..LARGE_BATCH).map(entry).collect();
        self.create(&rows).await?;
        let asked = rows.iter().rev().chain(rows.first());
        let asked = asked.map(|(key, row)| (key.clone(), Some(row.clone())));
        let absent = (self.key("a", "p", "absent"), None);
        let (keys, expected): (Vec<_>, Vec<_>) = std::iter::once(absent).chain(asked).unzip();
        require(
            self.fetch(&keys).await? == expected,
            "a fetch answers each of 1,000 keys, in their order",
        )?;
        self.empty().await
    }
}
