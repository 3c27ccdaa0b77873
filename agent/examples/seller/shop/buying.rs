//! `create_media_buy`. A buy reads its account, and inserts one row.

use adcp::Model;
use adcp::v3_2::{CreateMediaBuyRequest, CreateMediaBuyResponse, ErrorCode, MediaBuyStatus};
use adcp_agent::{AdcpError, Context, State};

use super::book::{Book, digest, is_contended, own_fault, retrying};
use super::catalogue::Catalogue;
use super::orders::{Order, Purchase, now};
use super::{Shop, accounts, receipts, sandbox, terms};

pub async fn create_media_buy(
    shop: State<Shop>,
    request: CreateMediaBuyRequest,
    context: Context,
) -> Result<CreateMediaBuyResponse, AdcpError> {
    let (book, claim_id) = (shop.book(&context), receipts::claim_of(&context)?);
    let mut order = draft(
        Order::id_for(claim_id),
        &request,
        &shop.catalogue(&book).await?,
    )?;
    // The ledger stores the task with the answer, and only then can a reviewer find it.
    let task = order
        .is_under_review
        .then(|| context.start_task())
        .transpose()?;
    let asked = request
        .packages
        .as_ref()
        .map(Model::to_json)
        .transpose()
        .map_err(own_fault)?;
    order.purchase = Some(Purchase {
        claim_id: claim_id.to_owned(),
        terms: digest(&[
            &request.start_time,
            &request.end_time,
            &asked.unwrap_or_default(),
        ]),
        task_id: task.map(|task| task.id().to_owned()),
    });
    retrying(|| async {
        let mut transaction = book.begin();
        accounts::open(&mut transaction, &request.account).await?;
        order.save(&mut transaction)?;
        match transaction.commit().await {
            Ok(()) => Ok(order.answer()),
            Err(lost) if is_contended(&lost) => earlier(&book, claim_id, &order).await?.ok_or(lost),
            Err(error) => Err(error),
        }
    })
    .await
}

/// The answer of a run that stalled past its lease and then bought, or of a key so old that the
/// ledger has forgotten it.
async fn earlier(
    book: &Book,
    claim_id: &str,
    wanted: &Order,
) -> Result<Option<CreateMediaBuyResponse>, AdcpError> {
    let terms = |order: &Order| Some(order.purchase.as_ref()?.terms.clone());
    match Order::of_claim(book, claim_id)
        .await
        .map_err(AdcpError::uncertain)?
    {
        Some(made) if terms(&made) != terms(wanted) || made.account_id != wanted.account_id => {
            let message = "This idempotency key was used for a different request.";
            Err(AdcpError::from_code(
                ErrorCode::IdempotencyConflict,
                message,
            ))
        }
        made => Ok(made.map(|made| made.answer())),
    }
}

fn draft(
    id: String,
    request: &CreateMediaBuyRequest,
    catalogue: &Catalogue,
) -> Result<Order, AdcpError> {
    let packages = request.packages.as_ref().ok_or_else(|| {
        let message = "This seller makes no proposals; send packages.";
        AdcpError::from_code(ErrorCode::ProposalNotFound, message).with_field("/proposal_id")
    })?;
    let confirmed_at = now();
    let start_time = if request.start_time == "asap" {
        &confirmed_at
    } else {
        &request.start_time
    };
    terms::check_end(start_time, &request.end_time)?;
    terms::check_start(start_time)?;

    let (mut lines, mut currency, mut is_under_review) = (Vec::new(), None, false);
    for (index, package) in packages.iter().enumerate() {
        let (product, price) = terms::check_package(catalogue, package, index)?;
        if *currency.get_or_insert(price.currency()) != price.currency() {
            let field = format!("/packages/{index}/pricing_option_id");
            return Err(terms::invalid(&field, "A buy has one currency."));
        }
        let line = terms::line(format!("{id}-{}", index + 1), package, price)?;
        is_under_review |= terms::needs_approval(product, line.budget())
            || sandbox::is_held_for_webhook(catalogue, product, request);
        lines.push(line);
    }
    let mut order = Order {
        id,
        account_id: Some(accounts::id_of(&request.account)?),
        purchase: None,
        status: MediaBuyStatus::Paused,
        is_under_review,
        revision: 1,
        currency: currency
            .ok_or_else(|| terms::invalid("/packages", "A buy needs a package."))?
            .to_owned(),
        start_time: start_time.clone(),
        end_time: request.end_time.clone(),
        confirmed_at,
        daily_budget_cap: request.daily_budget_cap.clone(),
        budget_cap_timezone: request.budget_cap_timezone.clone(),
        context: request.context.clone(),
        cancellation: None,
        lines,
        delivery: None,
    };
    terms::check_total(order.total_budget())?;
    if request.paused != Some(true) {
        order.status = order.running_status();
    }
    Ok(order)
}
