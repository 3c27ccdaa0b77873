//! Opens the stores of `--accounts` and `--operations`.

use std::path::{self, Path};
use std::{fs, io};

use adcp_agent::ClientBuilder;
use adcp_agent::accounts::{AccountRegistry, AccountStore, Swap};
use adcp_agent::fallback::OperationLog;
use adcp_agent::store::{Change, Key, PostgresStore, Row, SqliteStore, Store, StoreError};

use crate::arguments::Call;
use crate::failure::Failure;

#[derive(Clone, Copy)]
enum Role {
    Accounts,
    Operations,
}

pub async fn attach(
    mut builder: ClientBuilder,
    arguments: &Call,
) -> Result<ClientBuilder, Failure> {
    for (role, flag, place) in [
        (Role::Accounts, "--accounts", &arguments.accounts),
        (Role::Operations, "--operations", &arguments.operations),
    ] {
        let Some(place) = place else { continue };
        let failed = |error: StoreError| Failure::Input(format!("{flag}: {error}"));
        builder = match place.split_once(':') {
            // Other tools read `sqlite://x.db` and `sqlite:///x.db` as relative, and `:memory:` as no file.
            Some(("sqlite", path))
                if path.starts_with("//") || ["", ":memory:"].contains(&path) =>
            {
                return Err(Failure::Input(format!(
                    "{flag} takes a file's path after sqlite:, as in sqlite:records.db or sqlite:/var/records.db"
                )));
            }
            // Opening would make the file, which could then hold no more than the client's memory.
            Some(("sqlite", path)) if arguments.dry_run && is_new(path) => builder,
            Some(("sqlite", path)) => {
                let store = SqliteStore::open(path).await.map_err(failed)?;
                role.give(builder, store, arguments)
            }
            Some(("postgres" | "postgresql", _)) => {
                let store = PostgresStore::connect(place).await.map_err(failed)?;
                role.give(builder, store, arguments)
            }
            // The value is not repeated, since it may hold a password.
            _ => {
                return Err(Failure::Input(format!(
                    "{flag} takes sqlite:PATH or a postgres:// URL"
                )));
            }
        };
    }
    Ok(builder)
}

fn is_new(path: &str) -> bool {
    match fs::metadata(path) {
        Ok(file) => file.is_file() && file.len() == 0,
        // Without its folder, a real run could not make it either.
        Err(error) => {
            error.kind() == io::ErrorKind::NotFound
                && path::absolute(path).is_ok_and(|file| file.parent().is_some_and(Path::is_dir))
        }
    }
}

impl Role {
    fn give(
        self,
        builder: ClientBuilder,
        store: impl AccountStore + Store,
        arguments: &Call,
    ) -> ClientBuilder {
        let buyer = &arguments.buyer_name;
        let seller = arguments.seller_name.as_ref().unwrap_or(&arguments.url);
        match (self, arguments.dry_run) {
            (Self::Accounts, false) => builder.accounts(AccountRegistry::new(store, buyer, seller)),
            (Self::Accounts, true) => {
                builder.accounts(AccountRegistry::new(Unwritten(store), buyer, seller))
            }
            (Self::Operations, false) => {
                builder.operations(OperationLog::new(store, buyer, seller))
            }
            (Self::Operations, true) => {
                builder.operations(OperationLog::new(Unwritten(store), buyer, seller))
            }
        }
    }
}

/// A store for a dry run. It is read, since its records shape the request, and every write is dropped.
struct Unwritten<S>(S);

impl<S: AccountStore> AccountStore for Unwritten<S> {
    fn name(&self) -> String {
        self.0.name()
    }

    async fn read(
        &self,
        partition: &str,
        names: &[String],
    ) -> Result<Vec<Option<String>>, StoreError> {
        self.0.read(partition, names).await
    }

    async fn list(&self, partition: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.0.list(partition).await
    }

    async fn swap(&self, _: &str, _: &[Swap]) -> Result<bool, StoreError> {
        Ok(true)
    }
}

impl<S: Store> Store for Unwritten<S> {
    fn label(&self) -> String {
        self.0.label()
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        self.0.fetch(keys).await
    }

    async fn commit(&self, _: &[Change]) -> Result<bool, StoreError> {
        Ok(true)
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.0.page(after, limit).await
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        self.0.due(table, by, limit).await
    }

    async fn purge(&self, _: i64, _: usize) -> Result<usize, StoreError> {
        Ok(0)
    }
}
