//! The metadata of a saved result.

use std::collections::BTreeMap;

use adcp::{Json, RELEASES};
use serde::{Deserialize, Deserializer, Serialize};

use super::fallback::SavedFallback;
use super::report::SavedReport;
use crate::buyer::Metadata;
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::warning::Warning;

const UNKNOWN_RELEASE: &str =
    "the saved versions and losses are left out, since the `adcp` crate lacks one of their names";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedMetadata {
    conversion: SavedReport,
    sent_version: Option<String>,
    /// Each pointer, with its message.
    warnings: Vec<(String, String)>,
    #[serde(with = "SavedDelivery")]
    delivery: Delivery,
    idempotency_key: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "even_if_null")]
    wire_response: Option<Exact<Json>>,
    identifiers: BTreeMap<String, String>,
    task_id: Option<String>,
    completes_by_webhook: bool,
    poll_error: Option<Exact<AdcpError>>,
    unrecorded_accounts: Vec<String>,
    account_store_error: Option<Exact<AdcpError>>,
    a2a_context_id: Option<String>,
    a2a_task_id: Option<String>,
    /// From format 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fallback: Option<SavedFallback>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Delivery", rename_all = "snake_case")]
enum SavedDelivery {
    NotSent,
    Unknown,
    Answered,
}

impl SavedMetadata {
    pub fn of(metadata: &Metadata) -> Self {
        let metadata = metadata.clone();
        let warnings = metadata.warnings.into_iter();
        Self {
            conversion: SavedReport::of(&metadata.conversion),
            sent_version: metadata.sent_version.map(|version| version.to_string()),
            warnings: warnings.map(|it| (it.pointer, it.message)).collect(),
            delivery: metadata.delivery,
            idempotency_key: metadata.idempotency_key,
            wire_response: metadata.wire_response.map(Exact),
            identifiers: metadata.identifiers,
            task_id: metadata.task_id,
            completes_by_webhook: metadata.completes_by_webhook,
            poll_error: metadata.poll_error.map(Exact),
            unrecorded_accounts: metadata.unrecorded_accounts,
            account_store_error: metadata.account_store_error.map(Exact),
            a2a_context_id: metadata.a2a_context_id,
            a2a_task_id: metadata.a2a_task_id,
            fallback: metadata.fallback.map(SavedFallback::of),
        }
    }

    /// A deserializer cannot know the application's tables, so names are looked up in the shipped ones.
    pub fn restore(self) -> Metadata {
        let conversion = self.conversion.restore(RELEASES);
        let sent_version = (self.sent_version.filter(|_| conversion.is_some()))
            .and_then(|name| WireVersion::among(RELEASES.iter(), &name));
        let omission = (conversion.is_none()).then(|| Warning::new("", UNKNOWN_RELEASE));
        let warnings = self.warnings.into_iter();
        let warnings = warnings.map(|(pointer, message)| Warning { pointer, message });
        Metadata {
            conversion: conversion.unwrap_or_default(),
            sent_version,
            warnings: warnings.chain(omission).collect(),
            delivery: self.delivery,
            idempotency_key: self.idempotency_key,
            wire_response: self.wire_response.map(|reply| reply.0),
            identifiers: self.identifiers,
            task_id: self.task_id,
            completes_by_webhook: self.completes_by_webhook,
            poll_error: self.poll_error.map(|error| error.0),
            unrecorded_accounts: self.unrecorded_accounts,
            account_store_error: self.account_store_error.map(|error| error.0),
            a2a_context_id: self.a2a_context_id,
            a2a_task_id: self.a2a_task_id,
            fallback: self.fallback.map(SavedFallback::restore),
        }
    }
}

fn even_if_null<'de, D: Deserializer<'de>>(reply: D) -> Result<Option<Exact<Json>>, D::Error> {
    Deserialize::deserialize(reply).map(Some)
}
