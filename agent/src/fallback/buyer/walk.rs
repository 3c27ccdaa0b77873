//! Reads the pages of `get_products` that a result needs, and marks what is missing from them.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;

use adcp::v3_2::TaskStatus;
use adcp::{Json, Recovery};

use super::Line;
use super::request;
use crate::buyer::{Call, Metadata, Outgoing, Pending, TaskResult, UNSUPPORTED};
use crate::continuations::progress::{Progress, Walk};
use crate::convert::tolerance::says_left_out;
use crate::fallback::feed::{MAX_PAGES, is_same_feed, is_unchanged};
use crate::fallback::gaps::{Gap, mark};
use crate::fallback::rows::{LIST_PRODUCTS, put};
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exact::Exact;
use crate::protocol::tree::{Lookup, Object};

/// What the caller sent, and the flag by which a seller says that it was applied.
const RECEIPTS: [(&[&str], &str); 2] = [
    (&["criteria", "catalog"], "catalog_applied"),
    (
        &["criteria", "offer_filters", "property_list"],
        "property_list_applied",
    ),
];

/// Takes the result of one page. A search by id reads on, and gives its matches as one page.
pub(super) async fn gather(
    line: &dyn Line,
    progress: &mut Progress,
    outgoing: &Outgoing,
    mut result: TaskResult<Object>,
) -> TaskResult<Object> {
    let request = &progress.request.0;
    let ids = request.items(&["criteria", "product_ids"]);
    let mut missing: HashSet<_> = ids.iter().filter_map(Json::as_str).collect();
    let found = (progress.walk.iter()).flat_map(|walk| walk.merged.0.items(&["products"]));
    for id in found.filter_map(|product| product.text(&["product_id"])) {
        missing.remove(id);
    }
    let (mut own_losses, mut earlier) =
        (outgoing.exchange.report.losses.len(), Metadata::default());
    loop {
        let is_page = result.status == TaskStatus::Completed;
        let Some(mut page) = result.data.take_if(|_| is_page) else {
            return with_earlier(result, earlier);
        };
        let gaps = gaps(&result.metadata, own_losses);
        if let Err(error) = check_receipts(request, &page) {
            return failure(error, page, with_earlier(result, earlier));
        }
        if progress.tool != LIST_PRODUCTS || ids.is_empty() {
            mark(&mut page, gaps.into_iter().map(Gap::entry));
            result.data = Some(page);
            return result;
        }

        let cursor = match absorb(&mut progress.walk, &mut page, &gaps, &mut missing) {
            Ok(Some(cursor)) => cursor,
            Ok(None) => {
                result.data = (progress.walk.take()).map(|walk| finish(walk, missing.is_empty()));
                return with_earlier(result, earlier);
            }
            Err(error) => return failure(error, page, with_earlier(result, earlier)),
        };
        (earlier.conversion.losses).append(&mut result.metadata.conversion.losses);
        earlier.warnings.append(&mut result.metadata.warnings);
        (result, own_losses) = (next_page(line, outgoing, cursor).await, 0);
    }
}

/// What was omitted on the way from the wire.
fn gaps(metadata: &Metadata, own_losses: usize) -> Vec<Gap> {
    let losses = metadata.conversion.losses.iter().skip(own_losses);
    let warnings = metadata.warnings.iter().filter(|it| says_left_out(it));
    let pointers = (losses.map(|loss| &loss.pointer)).chain(warnings.map(|it| &it.pointer));
    let mut gaps = Vec::new();
    for gap in pointers.filter_map(|pointer| Gap::at(pointer)) {
        gaps.extend(Some(gap).filter(|gap| !gaps.contains(gap)));
    }
    gaps
}

/// A seller may ignore a catalog or a property list, and its products would then pass for matches.
fn check_receipts(request: &Object, page: &Object) -> Result<(), AdcpError> {
    let ignored = (RECEIPTS.into_iter())
        .find(|(sent, flag)| request.at(sent).is_some() && !page.is_true(&[flag]));
    match ignored.filter(|_| !page.is_true(&["unchanged"])) {
        Some((sent, flag)) => {
            let message = format!("the seller's answer does not have `{flag}: true`");
            Err(AdcpError::new(UNSUPPORTED, message).with_field(format!("/{}", sent.join("/"))))
        }
        None => Ok(()),
    }
}

/// Moves a page's matches into the walk, and gives the cursor of the next page if that is needed.
fn absorb(
    walk: &mut Option<Walk>,
    page: &mut Object,
    gaps: &[Gap],
    missing: &mut HashSet<&str>,
) -> Result<Option<Json>, AdcpError> {
    let is_of_other_feed = |walk: &Walk| !is_same_feed(&walk.merged.0, page);
    if walk.as_ref().is_some_and(is_of_other_feed) || is_unchanged(page) {
        let message = "the seller's feed changed while its pages were read";
        return Err(AdcpError::new("CONFLICT", message).with_recovery(Recovery::Transient));
    }
    let products = page.get_mut("products").and_then(Json::as_array_mut);
    let mut products = products.map(take).unwrap_or_default();
    products.retain(|product| {
        product
            .text(&["product_id"])
            .is_some_and(|id| missing.remove(id))
    });
    let walk = walk.get_or_insert_with(|| Walk {
        pages: 0,
        merged: Exact(page.clone()),
        doubts: Exact(Vec::new()),
    });
    walk.pages += 1;
    let merged = &mut walk.merged.0;
    let mut incomplete = page.items(&["incomplete"]).to_vec();
    incomplete.extend((gaps.contains(&Gap::Price)).then(|| Gap::Price.entry()));
    let mut lists = vec![("products", products), ("incomplete", incomplete)];
    lists.extend((walk.pages > 1).then(|| ("errors", page.items(&["errors"]).to_vec())));
    for (name, mut items) in lists {
        match merged.get_mut(name).and_then(Json::as_array_mut) {
            Some(all) => all.append(&mut items),
            None => merged.extend((!items.is_empty()).then_some((name, items))),
        }
    }

    let has_more = page.at(&["pagination", "has_more"]).and_then(Json::as_bool);
    let cursor = (page.at(&["pagination", "cursor"])).filter(|_| has_more != Some(false));
    let doubts = [
        gaps.contains(&Gap::Product).then_some(Gap::Product),
        (has_more == Some(true) && cursor.is_none()).then_some(Gap::Unreachable),
    ];
    (walk.doubts.0).extend(doubts.into_iter().flatten().map(Gap::entry));
    match cursor.filter(|_| !missing.is_empty()) {
        Some(_) if walk.pages >= MAX_PAGES => {
            let message = format!("the products were not all among the first {MAX_PAGES} pages");
            Err(AdcpError::new(UNSUPPORTED, message).with_field("/criteria/product_ids"))
        }
        cursor => Ok(cursor.cloned()),
    }
}

fn finish(Walk { merged, doubts, .. }: Walk, has_found_all: bool) -> Object {
    let mut response = merged.0;
    response.remove("pagination");
    mark(
        &mut response,
        doubts.0.into_iter().filter(|_| !has_found_all),
    );
    response
}

/// The first page's request, with a cursor. It goes without the key, which in 3.2 stands for one request.
async fn next_page(line: &dyn Line, first: &Outgoing, cursor: Json) -> TaskResult<Object> {
    let (call, version) = (&first.call, first.version);
    let next = async {
        let mut request = (call.request.root().read::<Json>())
            .map_err(|error| AdcpError::unreadable(first.tool(), Side::Request, &error))?;
        request::take(&mut request, "/idempotency_key");
        put(&mut request, "/pagination/cursor", cursor);
        let mut options = call.options.clone();
        options.a2a_task_id = None;
        let mut next = Call::of_model(call.application, first.tool(), &request, options)?;
        line.fill_in(&mut next, version).await.map(|()| next)
    };
    let outgoing = match next.await {
        Ok(next) => line.registry().address(&next, version).await,
        Err(error) => Err(call.refuse(error, Default::default())),
    };
    match outgoing {
        Ok(mut outgoing) => {
            // The first page has reported them.
            outgoing.exchange.report.losses.clear();
            line.transmit(&outgoing).await.typed()
        }
        Err(refused) => refused.typed(),
    }
}

/// Puts what the earlier pages reported before what the last one did.
fn with_earlier(mut result: TaskResult<Object>, mut earlier: Metadata) -> TaskResult<Object> {
    let losses = earlier.conversion.losses;
    if let Some(Pending::Sent(sent)) = &mut result.pending {
        (Arc::make_mut(sent).exchange.report.losses).splice(..0, losses.iter().cloned());
    }
    result.metadata.conversion.losses.splice(..0, losses);
    (result.metadata.warnings).splice(..0, take(&mut earlier.warnings));
    result
}

fn failure(error: AdcpError, page: Object, mut result: TaskResult<Object>) -> TaskResult<Object> {
    result.metadata.wire_response = Some(page.into());
    TaskResult::failed_locally(error, *result.metadata)
}
