//! Reads what a request needs to claim its key.

use adcp::{Json, Tool};
use adcp_runtime::__private::{Payload, ValueRef};

use crate::accounts::AccountKey;
use crate::idempotency::{Applicant, Fingerprint, Scope};
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::Exchange;
use crate::protocol::idempotency::KEY;
use crate::protocol::identity::peer_name;
use crate::protocol::tree::Object;

/// It can finalize a proposal or start a task, although only 3.2 calls it a mutation.
const GET_PRODUCTS: &str = "get_products";

/// A mutation that has an idempotency key.
pub(in crate::seller) struct Keyed {
    tool: &'static str,
    key: String,
    /// A fault in it waits until the request has been validated.
    fingerprint: Result<Fingerprint, AdcpError>,
}

impl Keyed {
    /// `request` is as the buyer sent it.
    pub fn of(exchange: &Exchange, request: &Payload) -> Option<Box<Self>> {
        let (tool, key) = (exchange.tool, request.root().text(&[KEY])?);
        let is_mutating = (exchange.application.tool(tool)).is_some_and(Tool::is_mutating);
        (is_mutating || tool == GET_PRODUCTS).then(|| {
            let sent = members(tool, request);
            Box::new(Self {
                tool,
                key: key.to_owned(),
                fingerprint: sent.and_then(|sent| Fingerprint::new(tool, exchange.peer, sent)),
            })
        })
    }

    /// Notes a form of the request that a retry in another release would have too.
    pub fn add_upgraded(&mut self, request: &Payload) -> Result<(), AdcpError> {
        let mut members = members(self.tool, request)?;
        if let Some(account) = account_of(request.root()) {
            members.insert("account", Json::Object(account.reduced().members()));
        }
        (self.fingerprint.as_mut().map_err(|error| error.clone())?).add_upgraded(members)
    }

    pub(super) fn applicant<'a>(
        &'a self,
        caller: Option<&'a str>,
        request: ValueRef,
    ) -> Result<Applicant<'a>, AdcpError> {
        let account = account_of(request).map(|account| account.reduced().to_string());
        let session = (request.text(&["session_id"])).filter(|_| self.tool == "si_send_message");
        Ok(Applicant {
            scope: Scope {
                caller: peer_name(caller),
                account: account.unwrap_or_default(),
                session: session.unwrap_or_default().to_owned(),
            },
            key: &self.key,
            caller,
            request: self.fingerprint.clone()?,
            is_read: self.tool == GET_PRODUCTS,
        })
    }
}

pub(super) fn account_of(request: ValueRef) -> Option<AccountKey> {
    AccountKey::of_value(request.get("account")?)
}

fn members(tool: &str, request: &Payload) -> Result<Object, AdcpError> {
    (request.root().read()).map_err(|error| AdcpError::unreadable(tool, Side::Request, &error))
}
