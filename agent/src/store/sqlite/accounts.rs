//! [`AccountStore`] in the table `adcp_accounts`.

use rusqlite::{Connection, Row, TransactionBehavior};

use super::{Failure, SqliteStore};
use crate::store::{AccountStore, StoreError, Swap, digest};

impl AccountStore for SqliteStore {
    fn name(&self) -> String {
        self.name.to_string()
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        let (partition, names) = (partition.to_owned(), names.to_vec());
        self.transact(TransactionBehavior::Deferred, move |transaction| {
            values(transaction, &partition, names.iter())
        })
        .await
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        let partition = partition.to_owned();
        self.transact(TransactionBehavior::Deferred, move |transaction| {
            let mut select = transaction.prepare(
                "SELECT partition, name, value, checksum FROM adcp_accounts WHERE partition = ?1",
            )?;
            select.query_and_then([partition], checked)?.collect()
        })
        .await
    }

    async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
        let (partition, swaps) = (partition.to_owned(), swaps.to_vec());
        self.transact(TransactionBehavior::Immediate, move |transaction| {
            let current = values(transaction, &partition, swaps.iter().map(|swap| &swap.name))?;
            if !current.iter().eq(swaps.iter().map(|swap| &swap.expected)) {
                return Ok(false);
            }
            let mut put =
                transaction.prepare("REPLACE INTO adcp_accounts VALUES (?1, ?2, ?3, ?4)")?;
            let mut delete = transaction
                .prepare("DELETE FROM adcp_accounts WHERE partition = ?1 AND name = ?2")?;
            for swap in swaps
                .iter()
                .filter(|swap| swap.replacement != swap.expected)
            {
                let name = &swap.name;
                match &swap.replacement {
                    Some(value) => {
                        put.execute([&partition, name, value, &digest(&[&partition, name, value])])
                    }
                    None => delete.execute([&partition, name]),
                }?;
            }
            Ok(true)
        })
        .await
    }
}

/// Tests every entry against its checksum.
pub(super) fn verify(connection: &Connection) -> Result<(), Failure> {
    let mut select =
        connection.prepare("SELECT partition, name, value, checksum FROM adcp_accounts")?;
    let mut rows = select.query_and_then([], checked)?;
    rows.try_for_each(|row| row.map(drop))
}

fn values<'a>(
    connection: &Connection,
    partition: &str,
    names: impl Iterator<Item = &'a String>,
) -> Result<Vec<Option<String>>, Failure> {
    let mut select = connection.prepare(
        "SELECT partition, name, value, checksum FROM adcp_accounts WHERE partition = ?1 AND name = ?2",
    )?;
    let value = |name: &String| {
        let entry = select.query_and_then([partition, name], checked)?.next();
        Ok(entry.transpose()?.map(|(_, value)| value))
    };
    names.map(value).collect()
}

/// A row's name and value. SQLite itself does not notice when the bytes of a value change.
fn checked(row: &Row) -> Result<(String, String), Failure> {
    let columns = [0, 1, 2, 3].map(|index| row.get_ref(index).ok()?.as_str().ok());
    match columns {
        [Some(partition), Some(name), Some(value), Some(checksum)]
            if digest(&[partition, name, value]) == checksum =>
        {
            Ok((name.to_owned(), value.to_owned()))
        }
        _ => Err(StoreError::damaged("an entry does not match its checksum").into()),
    }
}
