//! What it takes to read the answer to a request that another process sent.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::report::SavedReport;
use crate::accounts::SavedRecord;
use crate::buyer::Outgoing;
use crate::continuations::progress::Progress;
use crate::convert::validation::Validation;
use crate::formats::SavedOffer;

/// An [`Outgoing`] without its tables, which only a client can give back. It leaves out the options
/// that had their say before the request was sent.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedCall {
    application: String,
    pub(super) tool: String,
    pub(super) version: String,
    request: Box<RawValue>,
    pub(super) sent: Box<RawValue>,
    /// What converting the request lost.
    report: SavedReport,
    #[serde(with = "SavedValidation")]
    response_validation: Validation,
    keeps_partial_results: bool,
    seller_lacks_3_1: bool,
    buyer_selects_timezone: bool,
    timeout: Option<Duration>,
    /// What the registry knew when the call began, if the call has accounts to record.
    records: Option<Vec<SavedRecord>>,
    offers: Vec<SavedOffer>,
    /// From format 2, as is the next.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    keeps_formatless_products: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) progress: Option<Progress>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Validation", rename_all = "snake_case")]
enum SavedValidation {
    Strict,
    Warn,
    Off,
    Tolerant,
}

impl SavedCall {
    pub(super) fn of(outgoing: &Outgoing) -> serde_json::Result<Self> {
        let (call, options) = (&outgoing.call, &outgoing.call.options);
        let offers = (outgoing.translation.as_ref()).map(|it| it.save_offers(&call.request));
        Ok(Self {
            application: call.application.name().to_owned(),
            tool: call.tool.name().to_owned(),
            version: outgoing.version.to_string(),
            request: RawValue::from_string(call.request.to_json())?,
            sent: RawValue::from_string(outgoing.json.clone())?,
            report: SavedReport::of(&outgoing.exchange.report),
            response_validation: options.response_validation,
            keeps_partial_results: options.keeps_partial_results,
            seller_lacks_3_1: options.seller_lacks_3_1,
            buyer_selects_timezone: options.buyer_selects_timezone,
            timeout: options.timeout,
            records: outgoing.accounts.as_ref().map(|accounts| accounts.save()),
            offers: offers.unwrap_or_default(),
            keeps_formatless_products: options.keeps_formatless_products,
            progress: outgoing.progress.as_deref().cloned(),
        })
    }
}

/// It leaves out the request, which may hold credentials.
impl fmt::Debug for SavedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SavedCall")
            .field("tool", &self.tool)
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "client")]
mod restore {
    use std::sync::Arc;

    use adcp::{Recovery, Release};
    use adcp_runtime::__private::{Payload, siblings};
    use serde_json::value::RawValue;

    use super::SavedCall;
    use crate::accounts::RequestAccounts;
    use crate::buyer::accounts::terms;
    use crate::buyer::{Call, CallOptions, Outgoing};
    use crate::formats::{Formats, Translation};
    use crate::protocol::error::AdcpError;
    use crate::protocol::exchange::{Exchange, Role};
    use crate::protocol::negotiation::{WireVersion, releases_of};
    use crate::protocol::text::printable;

    impl SavedCall {
        /// The call with `request` in place of its own, and nothing that was taken from that.
        pub(in crate::buyer::saved) fn with_only(self, request: Box<RawValue>) -> Self {
            Self {
                sent: request.clone(),
                request,
                records: None,
                offers: Vec::new(),
                progress: None,
                ..self
            }
        }

        /// The request as it was sent, for a client of `application` whose routes are in `formats`.
        pub(crate) fn restore(
            &self,
            application: Release,
            formats: &(Formats, String),
        ) -> Result<Outgoing, AdcpError> {
            let releases = siblings(application);
            let call = self.restore_call(application)?;
            let version = WireVersion::among(releases_of(application), &self.version)
                .ok_or_else(|| refusal(&format!("is in {}", self.version), application))?;
            let report = (self.report.restore(releases))
                .ok_or_else(|| refusal("has an unknown name in its report", application))?;
            let sent = Payload::parse(releases, self.sent.get())
                .map_err(|_| refusal("has a damaged request", application))?;
            let exchange = Exchange {
                report,
                ..Exchange::new(Role::Buyer, call.tool.name(), application, version)
            };
            let accounts = self.records.as_ref().map(|records| {
                RequestAccounts::restore(terms(&call, &exchange), &call.request, records)
            });
            let translation = Translation::new(&exchange, || formats.clone(), None, &sent);
            let translation = translation.map(|mut new| {
                new.0.keeps_formatless_products = self.keeps_formatless_products;
                new.restored(exchange.report.creative_dialect, &self.offers)
            });
            Ok(Outgoing {
                call,
                version,
                exchange,
                accounts: accounts.map(Arc::new),
                translation,
                sent: Arc::new(sent),
                json: self.sent.get().to_owned(),
                progress: self.progress.clone().map(Arc::new),
            })
        }

        fn restore_call(&self, application: Release) -> Result<Call, AdcpError> {
            if self.application != application.name() {
                let fact = format!("was begun by a {} application", self.application);
                return Err(refusal(&fact, application));
            }
            let options = CallOptions {
                response_validation: self.response_validation,
                keeps_partial_results: self.keeps_partial_results,
                seller_lacks_3_1: self.seller_lacks_3_1,
                buyer_selects_timezone: self.buyer_selects_timezone,
                keeps_formatless_products: self.keeps_formatless_products,
                timeout: self.timeout,
                ..CallOptions::new()
            };
            let request = self.request.get().as_bytes();
            Call::of_json(application, &self.tool, request, options)
                .map_err(|_| refusal("has an unknown tool or a damaged request", application))
        }
    }

    fn refusal(fact: &str, application: Release) -> AdcpError {
        let fact = printable(fact);
        let message = format!("the saved task {fact}, so this {application} client cannot poll it");
        AdcpError::new("CONFIGURATION_ERROR", message).with_recovery(Recovery::Terminal)
    }
}
