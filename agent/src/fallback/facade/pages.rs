//! Pages of an answer that the new tool gives whole. Asking its handler again would make new
//! proposals, so the answer is stored.

use adcp::Json;

use super::call::Call;
use super::records::{PagedAnswer, fingerprint};
use super::shape::{Paging, Shape};
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::tree::{Lookup, Object, whole_number};
use crate::store::digest;

/// The old tool's `max_results`, unless the request has one.
pub(super) const DEFAULT_SIZE: u64 = 50;

/// A request that does not ask for pages gets everything at once.
pub(super) fn paging(old: &Object) -> Result<Option<Paging>, AdcpError> {
    let Some(pagination) = old.get("pagination") else {
        return Ok(None);
    };
    let size = pagination.get("max_results").and_then(whole_number);
    Ok(Some(Paging {
        request: fingerprint(old, &["ext", "fields", "pagination", "time_budget"])?,
        size: usize::try_from(size.unwrap_or(DEFAULT_SIZE)).map_or(usize::MAX, |size| size.max(1)),
    }))
}

pub(super) async fn first(
    call: &Call<'_>,
    shape: &Shape,
    whole: Object,
) -> Result<Object, AdcpError> {
    let Some(paging) = &shape.search.paging else {
        return Ok(whole);
    };
    if whole.items(&["products"]).len() <= paging.size {
        return Ok(cut(whole, "", 0, paging.size));
    }
    let mut answer = PagedAnswer {
        request: paging.request.clone(),
        response: Exact(whole.clone()),
    };
    for name in ["context", "replayed"] {
        answer.response.0.remove(name);
    }
    let id = digest(&[&paging.request, &fingerprint(&answer.response.0, &[])?]);
    call.records.keep_pages(&id, &answer).await?;
    Ok(cut(whole, &id, 0, paging.size))
}

pub(super) async fn later(
    call: &Call<'_>,
    shape: &Shape,
    cursor: &str,
) -> Result<Object, AdcpError> {
    if let Some(paging) = &shape.search.paging
        && let Some((id, start)) = cursor.split_once('.')
        && let Ok(start) = start.parse()
        && let Some(answer) = call.records.pages(id).await?
        && answer.request == paging.request
        && start < answer.response.0.items(&["products"]).len()
    {
        return Ok(cut(answer.response.0, id, start, paging.size));
    }
    let message = "this cursor has expired, or is from another request; start from the first page";
    Err(AdcpError::new("INVALID_REQUEST", message).with_field("/pagination/cursor"))
}

/// Every page repeats the proposals.
fn cut(mut response: Object, id: &str, start: usize, size: usize) -> Object {
    let Some(Json::Array(products)) = response.get_mut("products") else {
        return response;
    };
    let (total, end) = (products.len(), start.saturating_add(size));
    products.truncate(end);
    products.drain(..start);
    let mut pagination = Object::from([("has_more", end < total)]);
    pagination.extend((end < total).then(|| ("cursor", format!("{id}.{end}"))));
    pagination.insert("total_count", total as u64);
    response.insert("pagination", pagination);
    response
}
