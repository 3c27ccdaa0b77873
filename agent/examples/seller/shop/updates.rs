//! `update_media_buy`.

use std::collections::HashMap;

use adcp::v3_2::{
    CanceledBy, ErrorCode, GetMediaBuysResponseMediaBuyCancellation as Cancellation,
    MediaBuyStatus, Package, PackageUpdate, TaskStatus, UpdateMediaBuyRequest,
    UpdateMediaBuyResponse, UpdateMediaBuyResponseSuccess,
};
use adcp::{Json, Map, Model, Nullable};
use adcp_agent::{AdcpError, Context, State};

use super::book::{own_fault, retrying};
use super::catalogue::Catalogue;
use super::orders::{Order, now};
use super::{Shop, accounts, receipts, terms};

/// Any other member is refused, so that no buyer believes in a change that was not made.
const BUY_MEMBERS: [&str; 15] = [
    "account",
    "adcp_major_version",
    "adcp_version",
    "canceled",
    "cancellation_reason",
    "context",
    "end_time",
    "ext",
    "governance_context",
    "idempotency_key",
    "media_buy_id",
    "packages",
    "paused",
    "push_notification_config",
    "revision",
];
const PACKAGE_MEMBERS: [&str; 6] = [
    "budget",
    "context",
    "creative_assignments",
    "ext",
    "package_id",
    "paused",
];

pub async fn update_media_buy(
    shop: State<Shop>,
    request: UpdateMediaBuyRequest,
    context: Context,
) -> Result<UpdateMediaBuyResponse, AdcpError> {
    only(&request, &request.extra, &BUY_MEMBERS, "")?;
    let (book, claim) = (shop.book(&context), receipts::claim_of(&context)?);
    let (account_id, catalogue) = (
        accounts::id_of(&request.account)?,
        shop.catalogue(&book).await?,
    );
    retrying(|| async {
        let mut transaction = book.begin();
        if let Some(answer) = receipts::earlier(&mut transaction, claim).await? {
            return Ok(answer);
        }
        let mut order =
            Order::find(&mut transaction, &request.media_buy_id, Some(&account_id)).await?;
        // An account that may not spend may still stop.
        let is_stopping = request.canceled == Some(true)
            || (request.paused == Some(true) && request.packages.is_none());
        if !is_stopping {
            accounts::open(&mut transaction, &request.account).await?;
        }
        let affected = apply(&mut order, &request, &catalogue)?;
        order.save(&mut transaction)?;
        let response =
            UpdateMediaBuyResponseSuccess::new(order.id, order.revision, TaskStatus::Completed)
                .with_media_buy_status(order.status)
                .with_affected_packages(affected);
        receipts::commit(transaction, claim, response.into()).await
    })
    .await
}

/// Gives the packages that it changed.
fn apply(
    order: &mut Order,
    request: &UpdateMediaBuyRequest,
    catalogue: &Catalogue,
) -> Result<Vec<Package>, AdcpError> {
    let is_canceling = request.canceled == Some(true);
    if order.has_ended() {
        let code = if is_canceling {
            ErrorCode::NotCancellable
        } else {
            ErrorCode::InvalidState
        };
        return Err(AdcpError::from_code(
            code,
            format!("The buy is {}.", order.status),
        ));
    }
    if (request.revision.as_ref()).is_some_and(|seen| seen.to_u64() != Some(order.revision)) {
        let error = AdcpError::from_code(ErrorCode::Conflict, "The buy has changed since.");
        return Err(error.with_field("/revision"));
    }
    order.revision += 1;
    if is_canceling {
        let mut cancellation = Cancellation::new(now(), CanceledBy::Buyer);
        cancellation.reason.clone_from(&request.cancellation_reason);
        (order.status, order.cancellation) = (MediaBuyStatus::Canceled, Some(cancellation));
        return Ok(Vec::new());
    }
    if let Some(end) = &request.end_time {
        terms::check_end(&order.start_time, end)?;
        order.end_time.clone_from(end);
    }
    let mut packages: HashMap<_, _> = (order.lines.iter_mut())
        .map(|line| (line.package.package_id.clone(), &mut line.package))
        .collect();
    let mut affected = Vec::new();
    for (index, update) in request.packages().iter().enumerate() {
        let place = format!("/packages/{index}");
        // Taken out, so that a request which names one twice is refused.
        let package = packages.remove(&update.package_id).ok_or_else(|| {
            AdcpError::from_code(
                ErrorCode::PackageNotFound,
                "The buy has no such package to change.",
            )
            .with_field(format!("{place}/package_id"))
        })?;
        change(package, update, catalogue, &place)?;
        affected.push(package.clone());
    }
    terms::check_total(order.total_budget())?;
    if request.paused == Some(true) {
        order.status = MediaBuyStatus::Paused;
    } else if request.paused == Some(false) || order.is_pending() {
        order.status = order.running_status();
    }
    Ok(affected)
}

fn change(
    package: &mut Package,
    update: &PackageUpdate,
    catalogue: &Catalogue,
    place: &str,
) -> Result<(), AdcpError> {
    only(update, &update.extra, &PACKAGE_MEMBERS, place)?;
    let refuse = |code, message| {
        Err(AdcpError::from_code(code, message).with_field(format!("{place}/budget")))
    };
    match &update.budget {
        Some(Nullable::Value(budget)) if budget.to_f64() > 0.0 => {
            let product = (package.product_id.as_deref()).and_then(|id| catalogue.find(id));
            if Some(budget) > package.budget.as_ref()
                && product.is_some_and(|product| terms::needs_approval(product, budget.to_f64()))
            {
                return refuse(
                    ErrorCode::BudgetExceeded,
                    "So large a budget needs approval; make a new buy.",
                );
            }
            package.budget = Some(budget.clone());
        }
        Some(_) => return refuse(ErrorCode::BudgetTooLow, "Each package needs a budget."),
        None => {}
    }
    package.paused = update.paused.or(package.paused);
    if let Some(assignments) = &update.creative_assignments {
        package.creative_assignments = Some(assignments.clone());
    }
    Ok(())
}

/// Refuses a member that the protocol declares and this seller does not act on.
fn only(
    value: &impl Model,
    undeclared: &Map<Json>,
    known: &[&str],
    place: &str,
) -> Result<(), AdcpError> {
    let members: Map<Json> = value.cast().map_err(own_fault)?;
    match members
        .keys()
        .find(|name| !known.contains(name) && !undeclared.contains_key(name))
    {
        Some(name) => {
            let error = AdcpError::from_code(
                ErrorCode::UnsupportedFeature,
                "This seller cannot change this.",
            );
            Err(error.with_field(format!("{place}/{name}")))
        }
        None => Ok(()),
    }
}
