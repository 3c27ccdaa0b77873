//! Forced statuses. Each follows its record's life cycle, and one that is repeated succeeds.

use adcp::v3_2::{
    AccountStatus, AccountWithAuthorization as Account, CanceledBy,
    ComplyTestControllerRequestParams as Params, CreativeStatus,
    GetMediaBuysResponseMediaBuyCancellation as Cancellation, MediaBuyStatus,
};
use adcp_agent::compliance::{Outcome, Refusal};

use super::super::book::{Book, digest};
use super::super::creatives::Creative;
use super::super::orders::{Order, now};
use super::{required, rewrite};

pub async fn force_account_status(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let (id, status) = (
        required(&params.account_id, "account_id")?,
        required(&params.status, "status")?,
    );
    rewrite(&book, &digest(&[id]), |account: Option<Account>| {
        let mut account = account.ok_or_else(|| Refusal::not_found("No account has this id."))?;
        let is_final = matches!(
            account.status,
            AccountStatus::Closed | AccountStatus::Rejected
        );
        let outcome = transition(account.status.as_str(), status, !is_final)?;
        account.status = AccountStatus::from(&**status);
        Ok((account, outcome))
    })
    .await
}

pub async fn force_media_buy_status(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let (id, status) = (
        required(&params.media_buy_id, "media_buy_id")?,
        required(&params.status, "status")?,
    );
    rewrite(&book, &digest(&[id]), |order| {
        let mut order = live(order)?;
        let next = MediaBuyStatus::from(status.as_str());
        // Only a buy that has not started can still be rejected.
        let is_allowed =
            !order.has_ended() && (next != MediaBuyStatus::Rejected || order.is_pending());
        let outcome = transition(order.status.as_str(), status, is_allowed)?;
        if order.status != next {
            order.cancellation = (next == MediaBuyStatus::Canceled)
                .then(|| Cancellation::new(now(), CanceledBy::Seller));
            (order.status, order.revision) = (next, order.revision + 1);
        }
        Ok((order, outcome))
    })
    .await
}

/// The request names no account, so an id that several accounts use is refused.
pub async fn force_creative_status(book: Book, params: Params) -> Result<Outcome, Refusal> {
    let (id, status) = (
        required(&params.creative_id, "creative_id")?,
        required(&params.status, "status")?,
    );
    let (prefix, mut names) = (digest(&[id]), Vec::new());
    book.scan(&prefix, |name, _: Creative| {
        let is_match = name.starts_with(&prefix);
        names.extend(is_match.then(|| name.to_owned()));
        is_match && names.len() < 2
    })
    .await?;
    let unknown = || Refusal::not_found("No creative has this id.");
    let name = match &names[..] {
        [] => return Err(unknown()),
        [name] => name,
        _ => {
            return Err(Refusal::invalid_params(
                "Several accounts have a creative with this id.",
            ));
        }
    };
    rewrite(&book, name, |creative: Option<Creative>| {
        let mut creative = creative.ok_or_else(unknown)?;
        let next = CreativeStatus::from(status.as_str());
        // An archived creative can only be restored.
        let is_allowed =
            creative.status != CreativeStatus::Archived || next == CreativeStatus::Approved;
        let outcome = transition(creative.status.as_str(), status, is_allowed)?;
        (creative.status, creative.updated_at) = (next, now());
        Ok((creative, outcome))
    })
    .await
}

pub fn live(order: Option<Order>) -> Result<Order, Refusal> {
    (order.filter(|order| order.is_visible_to(None)))
        .ok_or_else(|| Refusal::not_found("No buy has this id."))
}

fn transition(from: &str, to: &str, is_allowed: bool) -> Result<Outcome, Refusal> {
    match is_allowed || from == to {
        true => Ok(Outcome::transition(from, to)),
        false => Err(Refusal::invalid_transition(
            from,
            format!("It cannot go from {from} to {to}."),
        )),
    }
}
