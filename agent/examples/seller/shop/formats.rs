//! `list_creative_formats`, for buyers that know formats by their legacy ids.

use adcp::v3_2::{
    Format, FormatId, ListCreativeFormatsRequest, ListCreativeFormatsResponse,
    ProductFormatDeclaration, TaskStatus,
};
use adcp::{Json, Model};
use adcp_agent::{AdcpError, Context, State};
use serde_json::json;

use super::book::own_fault;
use super::catalogue::is_same_format;
use super::{Shop, pages};

pub async fn list_creative_formats(
    shop: State<Shop>,
    request: ListCreativeFormatsRequest,
    context: Context,
) -> Result<ListCreativeFormatsResponse, AdcpError> {
    let catalogue = shop.catalogue(&shop.book(&context)).await?;
    let mut formats = catalogue.seeds.formats.clone();
    for option in catalogue
        .products()
        .flat_map(|product| product.format_options())
    {
        for id in option.v1_format_ref().unwrap_or_default() {
            if !formats
                .iter()
                .any(|known| is_same_format(&known.format_id, id))
            {
                formats.push(definition(id, option)?);
            }
        }
    }
    let (ids, words) = (request.format_ids(), request.name_search.as_deref());
    let words = words.unwrap_or_default().to_lowercase();
    formats.retain(|format| {
        (ids.is_empty() || ids.iter().any(|id| is_same_format(id, &format.format_id)))
            && format.name.to_lowercase().contains(&words)
    });
    let (formats, pagination) = pages::of_list(formats, request.pagination.as_ref())?;
    Ok(
        ListCreativeFormatsResponse::new(formats, TaskStatus::Completed)
            .with_pagination(pagination),
    )
}

fn definition(id: &FormatId, option: &ProductFormatDeclaration) -> Result<Format, AdcpError> {
    let format = Format::new(id.clone(), option.display_name().unwrap_or(&id.id));
    let (asset_id, asset_type, requirements) = match option {
        ProductFormatDeclaration::Image(image) => {
            let size = image
                .params
                .width
                .as_ref()
                .zip(image.params.height.as_ref());
            let bounds = size.map(|(width, height)| {
                json!({"min_width": width, "max_width": width, "min_height": height, "max_height": height})
            });
            ("image_main", "image", bounds)
        }
        ProductFormatDeclaration::VideoHosted(_) => ("video_main", "video", None),
        _ => return Ok(format),
    };
    let asset = Json::from(json!({
        "item_type": "individual", "asset_id": asset_id, "asset_type": asset_type,
        "required": true, "requirements": requirements.unwrap_or_else(|| json!({})),
    }));
    Ok(format.with_assets([asset.cast().map_err(own_fault)?]))
}
