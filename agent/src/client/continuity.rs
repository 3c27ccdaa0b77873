//! What a call takes over from earlier ones: account keys and format routes.

use adcp::{Application, V3_1};

use super::Client;
use super::connection::Connection;
use crate::accounts::AccountRegistry;
use crate::buyer::Call;
use crate::formats::{Formats, Translation, declared_dialect};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::tools::SYNC_ACCOUNTS;
use crate::protocol::tree::Lookup;

impl<A: Application> Client<A> {
    /// The buyer's accounts at this seller.
    pub fn accounts(&self) -> &AccountRegistry {
        &self.connection.accounts
    }

    /// What the client knows about creative formats. Catalogues and products that are added to it
    /// hold for later calls.
    pub fn formats(&self) -> &Formats {
        &self.connection.formats.0
    }
}

impl Connection {
    /// Fills in the options that the call leaves to the client and to the seller's capabilities.
    pub async fn inform(&self, call: &mut Call, version: WireVersion) -> Result<(), AdcpError> {
        let (tool, options) = (call.tool.name(), &mut call.options);
        options.seller_lacks_3_1 = self.is_known_to_lack_3_1();
        options.account_keys.get_or_insert(self.account_keys);
        let names_formats = Translation::covers(tool);
        if names_formats {
            (options.formats).get_or_insert_with(|| self.formats.clone());
        }
        let needs_dialect =
            names_formats && version.release() == V3_1 && options.creative_dialect.is_none();
        // A pinned call needs these too, or a repeat could be spelt otherwise than the first.
        if self.server_version.is_none() && (needs_dialect || tool == SYNC_ACCOUNTS) {
            let capabilities = &self.discovery().await?.capabilities;
            if needs_dialect {
                options.creative_dialect = declared_dialect(capabilities);
            }
            let selection = capabilities.text(&["account", "timezone", "account_selection"]);
            options.buyer_selects_timezone = selection == Some("buyer_selected");
        }
        Ok(())
    }
}
