//! The steps from the application's request to the text that is sent.

use std::sync::Arc;

use adcp::{Conversion, Json, MAX_MESSAGE_BYTES};
use adcp_runtime::__private::{Payload, ValueId, ValueRef};

use super::call::UNSUPPORTED;
use super::{Call, Outgoing};
use crate::convert::{self, part::Part};
use crate::formats::Translation;
use crate::protocol::envelope::{MAJOR_VERSION, VERSION};
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::Exchange;
use crate::protocol::negotiation::WireVersion;

impl Call {
    /// Converts a copy of the request, whose account keys may have been replaced.
    pub(super) fn convert(
        &self,
        exchange: &mut Exchange,
        version: WireVersion,
        mut request: Payload,
    ) -> Result<Outgoing, AdcpError> {
        let part = Part::request(self.tool.name(), self.options.request_validation);
        self.check_release(exchange)?;
        let translation = Translation::send(exchange, &self.options, &mut request);
        // The conversion cannot find fault with what has been replaced before it.
        if translation.is_err() || !is_unedited(request.root(), self.request.root()) {
            self.validate_as_written(part)?;
        }
        let translation = translation?;
        stamp_version(&mut request, version).map_err(|error| part.unreadable(&error))?;
        let sent = convert::outbound(exchange, part, request, |it| self.configure(it))?.value;
        let json = write(exchange, &sent).map_err(|error| part.unreadable(&error))?;
        Ok(Outgoing {
            call: self.clone(),
            version,
            exchange: exchange.clone(),
            accounts: None,
            translation,
            sent: Arc::new(sent),
            json,
            progress: None,
        })
    }

    fn check_release(&self, exchange: &Exchange) -> Result<(), AdcpError> {
        let (tool, release) = (exchange.tool, exchange.peer);
        if !self.can_speak(release) {
            let message = format!(
                "the call's release is {release}, which this {} application cannot be converted to",
                self.application
            );
            return Err(AdcpError::new(UNSUPPORTED, message));
        }
        if release.tool(tool).is_none() {
            let message = format!("the call's release is {release}, which has no `{tool}`");
            return Err(AdcpError::new(UNSUPPORTED, message).with_detail("tool", tool));
        }
        Ok(())
    }

    pub(crate) fn validate_as_written(&self, part: Part) -> Result<(), AdcpError> {
        let mut written = Payload::clone(&self.request);
        written.remove_member(ValueId::ROOT, VERSION);
        part.validate(self.application, &mut written)
    }

    fn configure<'a>(&'a self, conversion: Conversion<'a>) -> Conversion<'a> {
        let conversion = (conversion.on_loss(self.options.on_loss))
            .account_keys(self.options.account_keys.unwrap_or_default());
        match &self.options.stored_overlay {
            Some(overlay) => conversion.stored_overlay(overlay),
            None => conversion,
        }
    }
}

/// An edit hides a value or adds one, so a copy is unedited if it still has the original's ids.
fn is_unedited(copy: ValueRef, original: ValueRef) -> bool {
    fn children(parent: ValueRef<'_>) -> impl Iterator<Item = ValueRef<'_>> {
        (parent.members().map(|(_, member)| member)).chain(parent.items(&[]))
    }
    let (copies, originals) = (children(copy), children(original));
    copies.map(ValueRef::id).eq(originals.map(ValueRef::id))
        && (children(copy).zip(children(original)))
            .all(|(copy, original)| is_unedited(copy, original))
}

/// The conversion respells the envelope for an older release, and reports no loss for that.
fn stamp_version(request: &mut Payload, version: WireVersion) -> Result<(), adcp::Error> {
    let major = Json::from(u64::from(version.release().major()));
    request.set_text(ValueId::ROOT, VERSION, version.name())?;
    request.set(ValueId::ROOT, MAJOR_VERSION, &major).map(drop)
}

/// Edits can take a request over the limit of a message. The parser's refusal then says so.
fn write(exchange: &Exchange, request: &Payload) -> Result<String, adcp::Error> {
    let json = request.to_json();
    if json.len() > MAX_MESSAGE_BYTES {
        Payload::parse(exchange.releases(), json.as_str())?;
    }
    Ok(json)
}
