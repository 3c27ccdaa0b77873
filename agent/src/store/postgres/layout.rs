//! Makes a trait's tables, and keeps their version.

use tokio_postgres::types::Type;
use tokio_postgres::{Client, GenericClient, Transaction};

use super::{Failure, begin_alone};
use crate::store::StoreError;

/// A table, whose version is the one row of the table that has its name and `_version`.
pub(super) struct Layout {
    pub table: &'static str,
    /// Each step leads to the next version. Never edit one that has been released.
    pub migrations: &'static [&'static str],
}

impl Layout {
    /// Makes or migrates the tables, in a transaction that the caller commits.
    pub async fn migrate<'a>(&self, client: &'a mut Client) -> Result<Transaction<'a>, Failure> {
        let table = self.table;
        let transaction = begin_alone(client, "migration").await?;
        let tables = format!(
            "SELECT to_regclass('{table}') IS NOT NULL OR to_regclass('{table}_version') IS NOT NULL"
        );
        let mut found = 0;
        if transaction
            .query_typed_one(&tables, &[])
            .await?
            .try_get(0)?
        {
            found = self.version(&transaction).await?;
        }
        for (step, reached) in self.migrations.iter().zip(1_i32..).skip(found) {
            transaction.batch_execute(step).await?;
            let advance = format!("UPDATE {table}_version SET version = $1");
            transaction
                .query_typed(&advance, &[(&reached, Type::INT4)])
                .await?;
        }
        Ok(transaction)
    }

    /// How many migrations the tables have had.
    pub async fn version(&self, client: &(impl GenericClient + Sync)) -> Result<usize, Failure> {
        let (table, known) = (self.table, self.migrations.len());
        let select = format!("SELECT version FROM {table}_version");
        let found = match &client.query_typed(&select, &[]).await?[..] {
            [row] => (row.try_get::<_, i32>(0).ok()).and_then(|found| usize::try_from(found).ok()),
            _ => None,
        };
        match found {
            Some(found) if found > known => Err(StoreError::newer_tables(found, known).into()),
            Some(found @ 1..) => Ok(found),
            _ => Err(
                StoreError::damaged(format!("{table}_version does not hold one version")).into(),
            ),
        }
    }
}
