//! One caller's records, and the transactions that change them.

use std::collections::BTreeMap;
use std::time::Duration;

use adcp::v3_2::ErrorCode;
use adcp_agent::AdcpError;
use adcp_agent::store::{Change, Key, Row, Store, StoreError};
use jiff::Timestamp;
use ring::digest::{Context, SHA256};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::database::Database;

const VERSION: u64 = 1;
const ATTEMPTS: usize = 16;
const PAGE: usize = 128;
/// The detail that marks a commit which lost a race, and so changed nothing.
const CONTENDED: &str = "contended";

/// What is kept in one table.
pub trait Record: Serialize + DeserializeOwned {
    const TABLE: &str;
    /// How long a row lasts after it is written, if not for good.
    const LIFE: Option<Duration> = None;
}

/// Each caller sees only its own book. Anonymous callers share one.
pub struct Book {
    database: Database,
    partition: String,
}

/// Writes that are made all at once, and only if nobody has changed those rows since they were read.
pub struct Transaction<'a> {
    book: &'a Book,
    read: BTreeMap<Key, Option<String>>,
    written: BTreeMap<Key, Row>,
}

#[derive(Serialize, Deserialize)]
struct Envelope<R> {
    version: u64,
    record: R,
}

impl Book {
    pub fn of(database: &Database, caller: Option<&str>) -> Self {
        Self {
            database: database.clone(),
            partition: caller.map_or_else(|| "anonymous".to_owned(), |id| digest(&[id])),
        }
    }

    pub fn begin(&self) -> Transaction<'_> {
        Transaction {
            book: self,
            read: BTreeMap::new(),
            written: BTreeMap::new(),
        }
    }

    pub async fn get<T: Record>(&self, name: &str) -> Result<Option<T>, AdcpError> {
        self.begin().get(name).await
    }

    /// The records that exist under these names.
    pub async fn get_all<T: Record>(&self, names: &[String]) -> Result<Vec<T>, AdcpError> {
        let mut records = Vec::new();
        for names in names.chunks(PAGE) {
            let keys = Vec::from_iter(names.iter().map(|name| self.key::<T>(name)));
            for row in self
                .database
                .fetch(&keys)
                .await
                .map_err(for_buyer)?
                .into_iter()
                .flatten()
            {
                records.push(decode(&row.value)?);
            }
        }
        Ok(records)
    }

    /// Shows `visit` the records whose names follow `after`, until it gives `false`.
    pub async fn scan<T: Record>(
        &self,
        after: &str,
        mut visit: impl FnMut(&str, T) -> bool,
    ) -> Result<(), AdcpError> {
        let mut after = self.key::<T>(after);
        loop {
            let rows = self.database.page(&after, PAGE).await.map_err(for_buyer)?;
            let is_last = rows.len() < PAGE;
            for (key, row) in rows {
                if !visit(&key.name, decode(&row.value)?) {
                    return Ok(());
                }
                after = key;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    fn key<T: Record>(&self, name: &str) -> Key {
        Key::new(T::TABLE, &self.partition, name)
    }
}

impl Transaction<'_> {
    /// The record as this transaction has left it so far.
    pub async fn get<T: Record>(&mut self, name: &str) -> Result<Option<T>, AdcpError> {
        let key = self.book.key::<T>(name);
        if !self.read.contains_key(&key) && !self.written.contains_key(&key) {
            let mut rows = self
                .book
                .database
                .fetch(std::slice::from_ref(&key))
                .await
                .map_err(for_buyer)?;
            let value = rows.pop().flatten().map(|row| row.value);
            self.read.insert(key.clone(), value);
        }
        let written = self.written.get(&key).map(|row| &row.value);
        let value = written.or_else(|| self.read.get(&key)?.as_ref());
        value.map(|text| decode(text)).transpose()
    }

    /// Replaces a record that has been read. One that has not been read must be new.
    pub fn put<T: Record>(&mut self, name: &str, record: &T) -> Result<(), AdcpError> {
        let version = VERSION;
        let text = serde_json::to_string(&Envelope { version, record }).map_err(own_fault)?;
        let expiry = T::LIFE.map(|life| (Timestamp::now() + life).as_millisecond());
        let row = Row::new(text).with_expires_at(expiry);
        self.written.insert(self.book.key::<T>(name), row);
        Ok(())
    }

    pub async fn commit(mut self) -> Result<(), AdcpError> {
        let changes = Vec::from_iter(self.written.into_iter().map(|(key, row)| {
            let expected = self.read.remove(&key).flatten();
            Change::new(key, expected, Some(row))
        }));
        if changes.is_empty() {
            return Ok(());
        }
        match self.book.database.commit(&changes).await {
            Ok(true) => Ok(()),
            Ok(false) => {
                let message = "Other calls kept changing the same records.";
                Err(AdcpError::from_code(ErrorCode::ServiceUnavailable, message)
                    .with_detail(CONTENDED, true))
            }
            // The commit may have been made, so the request's key must stay claimed.
            Err(error) => Err(for_buyer(error).uncertain()),
        }
    }
}

/// Runs a transaction again while it loses to others, on this replica or another.
pub async fn retrying<T, F>(attempt: impl Fn() -> F) -> Result<T, AdcpError>
where
    F: Future<Output = Result<T, AdcpError>>,
{
    for _ in 1..ATTEMPTS {
        match attempt().await {
            Err(error) if is_contended(&error) => {}
            outcome => return outcome,
        }
    }
    attempt().await
}

pub fn is_contended(error: &AdcpError) -> bool {
    error.detail(CONTENDED).is_some()
}

/// A row's name for text that a buyer chose, which may be of any length and hold any character.
pub fn digest(parts: &[&str]) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_be_bytes());
        context.update(part.as_bytes());
    }
    hex::encode(&context.finish().as_ref()[..16])
}

/// The cause is left out, because it may quote a payload.
pub fn own_fault(_: impl std::error::Error) -> AdcpError {
    AdcpError::new(
        "INTERNAL_ERROR",
        "The seller could not handle its own data.",
    )
}

/// The store's own error names it, which is for the operator to read.
fn for_buyer(error: StoreError) -> AdcpError {
    tracing::error!("{error}");
    AdcpError::new(AdcpError::from(error).code(), "The seller's store failed.")
}

fn decode<T: Record>(text: &str) -> Result<T, AdcpError> {
    if let Ok(Envelope { version, record }) = serde_json::from_str(text)
        && version == VERSION
    {
        return Ok(record);
    }
    let state = match serde_json::from_str::<Envelope<IgnoredAny>>(text) {
        Ok(envelope) if envelope.version > VERSION => "newer_format",
        _ => "damaged",
    };
    let message = format!("A record of {} cannot be read.", T::TABLE);
    Err(AdcpError::new("CONFIGURATION_ERROR", message).with_detail("store", state))
}
