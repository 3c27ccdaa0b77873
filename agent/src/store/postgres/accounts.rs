//! [`AccountStore`] in the table `adcp_accounts`.

use std::collections::HashMap;

use futures_util::future::try_join;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, GenericClient, Transaction};

use super::layout::Layout;
use super::{Failure, PostgresStore, begin_alone};
use crate::store::{AccountStore, StoreError, Swap};

const LAYOUT: Layout = Layout {
    table: "adcp_accounts",
    migrations: &[r#"
    CREATE TABLE adcp_accounts_version (version integer NOT NULL);
    INSERT INTO adcp_accounts_version VALUES (0);
    CREATE TABLE adcp_accounts (
        partition text COLLATE "C" NOT NULL,
        name text COLLATE "C" NOT NULL,
        value text NOT NULL,
        PRIMARY KEY (partition, name)
    )"#],
};

impl AccountStore for PostgresStore {
    fn name(&self) -> String {
        self.name.to_string()
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        self.with_client(async |client| values(client, partition, names).await)
            .await
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.with_client(async |client| entries(client, partition, None).await)
            .await
    }

    async fn swap(&self, partition: &str, swaps: &[Swap]) -> Result<bool, StoreError> {
        self.with_client(async |client| swap(client, partition, swaps).await)
            .await
    }
}

pub(super) async fn migrate(client: &mut Client) -> Result<(), Failure> {
    let transaction = LAYOUT.migrate(client).await?;
    // This finds a missing table or column now, and not on the first call.
    values(&transaction, "", &[]).await?;
    // Likewise a standby or a missing privilege, which would lose a record after the seller acted.
    write(&transaction, "", &[]).await?;
    Ok(transaction.commit().await?)
}

async fn swap(client: &mut Client, partition: &str, swaps: &[Swap]) -> Result<bool, Failure> {
    let transaction = begin_alone(client, partition).await?;
    let names: Vec<_> = swaps.iter().map(|swap| swap.name.clone()).collect();
    let current = values(&transaction, partition, &names).await?;
    if !current.iter().eq(swaps.iter().map(|swap| &swap.expected)) {
        transaction.rollback().await?;
        return Ok(false);
    }
    write(&transaction, partition, swaps).await?;
    transaction.commit().await?;
    Ok(true)
}

async fn write(
    transaction: &Transaction<'_>,
    partition: &str,
    swaps: &[Swap],
) -> Result<(), Failure> {
    let changes = swaps
        .iter()
        .filter(|swap| swap.replacement != swap.expected);
    let (names, values): (Vec<_>, Vec<_>) =
        changes.map(|swap| (&swap.name, &swap.replacement)).unzip();
    let write = "
        WITH changes AS (SELECT * FROM unnest($2, $3) AS change (name, value)),
        deletions AS (
            DELETE FROM adcp_accounts
            WHERE partition = $1 AND name IN (SELECT name FROM changes WHERE value IS NULL)
        )
        INSERT INTO adcp_accounts (partition, name, value)
        SELECT $1, name, value FROM changes WHERE value IS NOT NULL
        ON CONFLICT (partition, name) DO UPDATE SET value = excluded.value";
    transaction
        .query_typed(
            write,
            &[
                (&partition, Type::TEXT),
                (&names, Type::TEXT_ARRAY),
                (&values, Type::TEXT_ARRAY),
            ],
        )
        .await?;
    Ok(())
}

async fn values(
    client: &(impl GenericClient + Sync),
    partition: &str,
    names: &[String],
) -> Result<Vec<Option<String>>, Failure> {
    let found: HashMap<_, _> = entries(client, partition, Some(names))
        .await?
        .into_iter()
        .collect();
    Ok(names.iter().map(|name| found.get(name).cloned()).collect())
}

/// Those of a partition's entries that have one of `names`, or all of them.
async fn entries(
    client: &(impl GenericClient + Sync),
    partition: &str,
    names: Option<&[String]>,
) -> Result<Vec<(String, String)>, Failure> {
    let select = "SELECT name, value FROM adcp_accounts \
                  WHERE partition = $1 AND ($2 IS NULL OR name = ANY ($2))";
    let rows = async {
        let parameters = [
            (&partition as _, Type::TEXT),
            (&names as _, Type::TEXT_ARRAY),
        ];
        Ok(client.query_typed(select, &parameters).await?)
    };
    // A newer replica may have migrated the tables since this one connected.
    let (_, rows) = try_join(LAYOUT.version(client), rows).await?;
    let entry = |row: tokio_postgres::Row| Some((row.try_get(0).ok()?, row.try_get(1).ok()?));
    let entries: Option<_> = rows.into_iter().map(entry).collect();
    Ok(entries.ok_or_else(|| StoreError::damaged("an entry is not text"))?)
}
