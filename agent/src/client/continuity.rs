//! What a call takes over from earlier ones: account keys and format routes.

use adcp::V3_1;

use super::Client;
use crate::accounts::AccountRegistry;
use crate::buyer::Call;
use crate::formats::{Dialect, Formats, Translation};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::payload::{Lookup, SYNC_ACCOUNTS};

impl Client {
    /// The buyer's accounts at this seller.
    pub fn accounts(&self) -> &AccountRegistry {
        &self.0.accounts
    }

    /// What the client knows about creative formats. Catalogues and products that are added to it
    /// hold for later calls.
    pub fn formats(&self) -> &Formats {
        &self.0.formats.0
    }

    /// Fills in the options that the call leaves to the client and to the seller's capabilities.
    pub(super) async fn inform(
        &self,
        call: &mut Call,
        version: WireVersion,
    ) -> Result<(), AdcpError> {
        let (tool, options) = (call.tool.name(), &mut call.options);
        options.account_keys.get_or_insert(self.0.account_keys);
        let names_formats = Translation::covers(tool);
        if names_formats {
            (options.formats).get_or_insert_with(|| self.0.formats.clone());
        }
        let needs_dialect =
            names_formats && version.release() == V3_1 && options.creative_dialect.is_none();
        // A pinned call needs these too, or a repeat could be spelt otherwise than the first.
        if self.0.server_version.is_none() && (needs_dialect || tool == SYNC_ACCOUNTS) {
            let capabilities = &self.discovery().await?.capabilities;
            if needs_dialect {
                options.creative_dialect = Dialect::declared_in(capabilities);
            }
            let selection = capabilities.text(&["account", "timezone", "account_selection"]);
            options.buyer_selects_timezone = selection == Some("buyer_selected");
        }
        Ok(())
    }
}
