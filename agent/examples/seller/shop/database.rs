//! The store that the command line chooses.

use std::sync::Arc;

use adcp_agent::store::{
    Change, Key, MemoryStore, PostgresStore, Row, SqliteStore, Store, StoreError,
};

/// For each replica. PostgreSQL syncs the commits of several connections at once.
const CONNECTIONS: usize = 16;

/// Clones share the store. A seller with one kind of database needs only an `Arc` of it.
#[derive(Clone)]
pub enum Database {
    Memory(Arc<MemoryStore>),
    Sqlite(Arc<SqliteStore>),
    Postgres(Arc<PostgresStore>),
}

impl Database {
    pub fn in_memory() -> Self {
        Self::Memory(Arc::new(MemoryStore::new()))
    }

    /// Opens `sqlite:PATH` or a `postgres://` URL.
    pub async fn open(address: &str) -> Result<Self, Box<dyn std::error::Error>> {
        Ok(match address.split_once(':') {
            // Other programs read `sqlite://shop.db` as relative, and `:memory:` as no file.
            Some(("sqlite", path)) if !path.starts_with("//") && path != ":memory:" => {
                Self::Sqlite(SqliteStore::open(path).await?.into())
            }
            Some(("postgres" | "postgresql", _)) => {
                let store = PostgresStore::connect(address).await?;
                Self::Postgres(store.max_connections(CONNECTIONS).into())
            }
            _ => {
                return Err(
                    "--store takes sqlite:PATH, as in sqlite:shop.db, or a postgres:// URL".into(),
                );
            }
        })
    }
}

macro_rules! on_store {
    ($database:expr, $store:ident => $call:expr) => {
        match $database {
            Database::Memory($store) => $call,
            Database::Sqlite($store) => $call,
            Database::Postgres($store) => $call,
        }
    };
}

// Boxed, so that no handler's future is as large as a database's.
impl Store for Database {
    fn label(&self) -> String {
        on_store!(self, store => Store::label(store))
    }

    async fn fetch(&self, keys: &[Key]) -> Result<Vec<Option<Row>>, StoreError> {
        on_store!(self, store => Box::pin(store.fetch(keys)).await)
    }

    async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        on_store!(self, store => Box::pin(store.commit(changes)).await)
    }

    async fn page(&self, after: &Key, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        on_store!(self, store => Box::pin(store.page(after, limit)).await)
    }

    async fn due(&self, table: &str, by: i64, limit: usize) -> Result<Vec<(Key, Row)>, StoreError> {
        on_store!(self, store => Box::pin(store.due(table, by, limit)).await)
    }

    async fn purge(&self, by: i64, limit: usize) -> Result<usize, StoreError> {
        on_store!(self, store => Box::pin(store.purge(by, limit)).await)
    }
}
