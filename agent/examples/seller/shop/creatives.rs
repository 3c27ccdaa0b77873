//! Creatives. Whatever the buyer's release, they name their format by this seller's own option.

use std::collections::HashMap;

use adcp::v3_2::{
    CreativeAction, Error, ErrorCode, FormatOptionRef, Product, SyncCreativesRequest,
    SyncCreativesRequestCreative as Creative, SyncCreativesResponse, SyncCreativesResponseSuccess,
    SyncCreativesResponseSuccessCreative as Row, TaskStatus,
};
use adcp_agent::AdcpError;

/// One account's creatives, by id.
#[derive(Default)]
pub struct Library(HashMap<String, Creative>);

impl Library {
    pub fn sync(
        &mut self,
        request: &SyncCreativesRequest,
        products: &[Product],
    ) -> Result<SyncCreativesResponse, AdcpError> {
        if request.assignments.is_some()
            || request.assignment_operations.is_some()
            || request.delete_missing == Some(true)
        {
            let message = "This seller keeps creatives, and neither assigns nor deletes them.";
            return Err(AdcpError::from_code(ErrorCode::UnsupportedFeature, message));
        }
        let is_in_scope = |creative: &&Creative| {
            (request.creative_ids.as_ref()).is_none_or(|ids| ids.contains(&creative.creative_id))
        };
        let mut rows = Vec::new();
        for creative in request.creatives().iter().filter(is_in_scope) {
            let (id, option) = (&creative.creative_id, creative.format_option_ref.as_ref());
            if !option.is_some_and(|option| products.iter().any(|product| offers(product, option)))
            {
                let message = "The creative's format_option_ref must name an option of a product.";
                let error = Error::new(ErrorCode::FormatNotSupported.as_str(), message);
                rows.push(Row::new(id, CreativeAction::Failed).with_errors([error]));
                continue;
            }
            let action = match self.0.get(id) {
                None => CreativeAction::Created,
                Some(kept) if kept == creative => CreativeAction::Unchanged,
                Some(_) => CreativeAction::Updated,
            };
            rows.push(Row::new(id, action));
            if request.dry_run != Some(true) {
                self.0.insert(id.clone(), creative.clone());
            }
        }
        let mut response = SyncCreativesResponseSuccess::new(rows, TaskStatus::Completed);
        response.dry_run = request.dry_run;
        Ok(response.into())
    }
}

pub fn offers(product: &Product, option: &FormatOptionRef) -> bool {
    let id = Some(option.format_option_id());
    option.is_product() && (product.format_options().iter()).any(|own| own.format_option_id() == id)
}
