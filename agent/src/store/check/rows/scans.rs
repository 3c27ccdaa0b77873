//! Pages, due times and expiry.

use super::{Bench, Checked, change, require};
use crate::store::{Change, Row, Store};

impl<S: Store> Bench<'_, S> {
    pub(super) async fn gives_pages(&self) -> Checked {
        // No language's collation, and no order of numbers, agrees with these bytes.
        let names = ["-", "10", "9", "B", "_", "a", "a-c", "ab"];
        let row = Row::new("1").with_expires_at(i64::MAX).with_due_at(7);
        let rows = names.map(|name| (self.key("a", "p", name), row.clone()));
        let others = [("a", "o"), ("a", "pp"), ("a", "q"), ("b", "p")]
            .map(|(table, partition)| (self.key(table, partition, "C"), row.clone()));
        let backwards: Vec<_> = rows.iter().rev().chain(&others).cloned().collect();
        self.create(&backwards).await?;
        for (after, limit, expected, promise) in [
            (
                "",
                usize::MAX,
                &rows[..],
                "a page holds one partition, in the order of its names' bytes",
            ),
            ("", 3, &rows[..3], "a page stops at its limit"),
            ("", 0, &[], "a page stops at its limit"),
            (
                "9",
                2,
                &rows[3..5],
                "a page starts after the name that is given",
            ),
            (
                "C",
                9,
                &rows[4..],
                "a page can start after a name that has no row",
            ),
            ("ab", 9, &[], "the page after the last name is empty"),
        ] {
            let page = self.page(&self.key("a", "p", after), limit).await?;
            require(page == expected, promise)?;
        }
        self.empty().await
    }

    pub(super) async fn gives_what_is_due(&self) -> Checked {
        let entry = |table, partition, name, time: Option<i64>| {
            (
                self.key(table, partition, name),
                Row::new("1").with_due_at(time),
            )
        };
        let rows = [
            entry("a", "q", "z", Some(9)),
            entry("a", "p", "y", Some(10)),
            entry("a", "q", "x", Some(200)),
            entry("a", "p", "w", Some(201)),
        ];
        let others = [
            entry("a", "p", "never", None),
            entry("b", "p", "y", Some(1)),
        ];
        let backwards: Vec<_> = rows.iter().rev().chain(&others).cloned().collect();
        self.create(&backwards).await?;
        for (by, limit, expected, promise) in [
            (
                i64::MAX,
                usize::MAX,
                &rows[..],
                "the due rows of one table come earliest first",
            ),
            (200, 9, &rows[..3], "a row is due from its due time on"),
            (8, 9, &[], "a row is due from its due time on"),
            (200, 2, &rows[..2], "a scan of due rows stops at its limit"),
            (200, 0, &[], "a scan of due rows stops at its limit"),
        ] {
            require(self.due("a", by, limit).await? == expected, promise)?;
        }
        let [removed, settled, postponed, kept] = rows;
        let later = postponed.1.with_due_at(300);
        self.commit(&[
            change(&removed.0, Some("1"), None),
            change(&settled.0, Some("1"), Some("1")),
            Change::new(
                postponed.0.clone(),
                Some("1".to_owned()),
                Some(later.clone()),
            ),
        ])
        .await?;
        require(
            self.due("a", 300, 9).await? == [kept, (postponed.0, later)],
            "a row is due only at the time that it was last given",
        )?;
        self.empty().await
    }

    pub(super) async fn purges_what_has_expired(&self) -> Checked {
        // A run that was cut short may have left rows, which would be counted.
        self.purge(59_999, usize::MAX).await?;
        let entry = |table, name, time: Option<i64>| {
            (
                self.key(table, "p", name),
                Row::new("1").with_expires_at(time).with_due_at(1),
            )
        };
        let rows = [
            entry("a", "early", Some(10)),
            entry("b", "elsewhere", Some(20)),
            entry("a", "on time", Some(30)),
            entry("a", "late", Some(31)),
            entry("a", "never", None),
            entry("a", "renewed", Some(10)),
        ];
        self.create(&rows).await?;
        let [.., (renewed, row)] = rows.clone();
        let keys = rows.map(|(key, _)| key);
        let left = async || self.fetch(&keys).await;
        let renewal = Change::new(renewed, Some("1".to_owned()), Some(row.with_expires_at(40)));
        require(
            left().await?.iter().flatten().count() == 6
                && self.page(&self.key("a", "p", ""), 9).await?.len() == 5
                && self.due("a", 99, 9).await?.len() == 5
                && self.commit(&[renewal]).await?,
            "a row that has expired is like any other until it is purged",
        )?;
        require(
            self.purge(30, 0).await? == 0
                && self.purge(30, 2).await? == 2
                && left().await?.iter().flatten().count() == 4,
            "a purge stops at its limit, and counts what it removes",
        )?;
        let count = self.purge(30, usize::MAX).await?;
        let kept: Vec<_> = left().await?.iter().map(Option::is_some).collect();
        require(
            count == 1 && kept == [false, false, false, true, true, true],
            "a purge removes the rows that have expired, in every table, and no others",
        )?;
        require(
            self.page(&self.key("a", "p", ""), 9).await?.len() == 3
                && self.due("a", 99, 3).await?.len() == 3
                && self.due("b", 99, 9).await?.is_empty(),
            "a row that was purged is neither listed nor due",
        )?;
        self.empty().await
    }
}
