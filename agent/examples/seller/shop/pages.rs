//! Cursor pages.

use adcp::v3_2::{ErrorCode, PaginationRequest, PaginationResponse};
use adcp_agent::AdcpError;

use super::book::{Book, Record};

const DEFAULT_SIZE: u64 = 50;
const MAX_SIZE: u64 = 100;

/// One page of a list in memory. The cursor is a position.
pub fn of_list<T>(
    items: Vec<T>,
    request: Option<&PaginationRequest>,
) -> Result<(Vec<T>, PaginationResponse), AdcpError> {
    let start = cursor(request).map_or(Ok(0), |text| text.parse().map_err(|_| bad_cursor()))?;
    let (total, end) = (items.len(), size(request).saturating_add(start));
    let mut response = PaginationResponse::new(end < total).with_total_count(total as u64);
    response.cursor = (end < total).then(|| end.to_string());
    let page = items.into_iter().take(end).skip(start);
    Ok((page.collect(), response))
}

/// One page of the records that are wanted. The cursor is the last row's name.
pub async fn of_table<T: Record>(
    book: &Book,
    request: Option<&PaginationRequest>,
    is_wanted: impl Fn(&T) -> bool,
) -> Result<(Vec<T>, PaginationResponse), AdcpError> {
    let after = cursor(request).unwrap_or_default();
    if after.len() > 64 || !after.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(bad_cursor());
    }
    let (mut page, mut last, mut has_more) = (Vec::new(), String::new(), false);
    book.scan(after, |name, record| {
        if is_wanted(&record) {
            has_more = page.len() == size(request);
            if !has_more {
                page.push(record);
                name.clone_into(&mut last);
            }
        }
        !has_more
    })
    .await?;
    let mut response = PaginationResponse::new(has_more);
    response.cursor = has_more.then_some(last);
    Ok((page, response))
}

fn cursor(request: Option<&PaginationRequest>) -> Option<&str> {
    request?.cursor.as_deref()
}

fn size(request: Option<&PaginationRequest>) -> usize {
    let asked = request.and_then(|request| request.max_results.as_ref()?.to_u64());
    asked.unwrap_or(DEFAULT_SIZE).clamp(1, MAX_SIZE) as usize
}

fn bad_cursor() -> AdcpError {
    let message = "This seller gave no such cursor.";
    AdcpError::from_code(ErrorCode::InvalidRequest, message).with_field("/pagination/cursor")
}
