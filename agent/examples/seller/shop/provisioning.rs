//! `sync_accounts`, which opens accounts and changes their settings.

use std::collections::HashSet;

use adcp::v3_2::{
    AccountRef, AccountRefBrand, AccountWithAuthorization as Account, Error, ErrorCode,
    SyncAccountsRequest, SyncAccountsRequestAccount as Entry, SyncAccountsResponse,
    SyncAccountsResponseSuccess, SyncAccountsResponseSuccessAccount as Row,
    SyncAccountsResponseSuccessAccountAction as Action,
    SyncAccountsResponseSuccessAccountStatus as Status, TaskStatus,
};
use adcp_agent::{AdcpError, Context, State};

use super::book::{Transaction, digest, retrying};
use super::{Shop, accounts, receipts};

pub async fn sync_accounts(
    shop: State<Shop>,
    request: SyncAccountsRequest,
    context: Context,
) -> Result<SyncAccountsResponse, AdcpError> {
    let is_beyond_us = |entry: &Entry| {
        entry.operator_identity.is_some()
            || entry.destination_billing_entity.is_some()
            || entry.reporting_delivery_configs.is_some()
    };
    if request.delete_missing == Some(true) || request.accounts.iter().any(is_beyond_us) {
        let message =
            "This seller neither moves nor closes accounts, and delivers no report files.";
        return Err(AdcpError::from_code(
            ErrorCode::UnsupportedProvisioning,
            message,
        ));
    }
    let (book, claim) = (shop.book(&context), receipts::claim_of(&context)?);
    retrying(|| async {
        let mut transaction = book.begin();
        if let Some(answer) = receipts::earlier(&mut transaction, claim).await? {
            return Ok(answer);
        }
        let mut rows = Vec::new();
        for entry in &request.accounts {
            rows.push(sync(&mut transaction, entry).await?);
        }
        let mut response = SyncAccountsResponseSuccess::new(rows, TaskStatus::Completed);
        response.dry_run = request.dry_run;
        match request.dry_run {
            Some(true) => Ok(response.into()),
            _ => receipts::commit(transaction, claim, response.into()).await,
        }
    })
    .await
}

async fn sync(transaction: &mut Transaction<'_>, entry: &Entry) -> Result<Row, AdcpError> {
    let key = key_of(entry)?;
    let id = accounts::id_of(&key)?;
    let name = digest(&[&id]);
    let before: Option<Account> = transaction.get(&name).await?;
    if before.is_none() && entry.account.is_some() {
        let message = "Open the account before changing its settings.";
        return Err(AdcpError::from_code(ErrorCode::AccountNotFound, message));
    }
    let mut account = before.clone().unwrap_or_else(|| accounts::new(&id, &key));

    let mut row = Row::new(Action::Failed);
    // The buyer tells the rows apart by the keys that they echo.
    let natural =
        |member: Option<&str>, kept: &Option<String>| member.map(str::to_owned).or(kept.clone());
    row.brand = key.brand().or(account.brand.as_ref()).cloned();
    row.operator = natural(key.operator(), &account.operator);
    row.operator_unit = (key.operator_unit().or(account.operator_unit.as_ref())).cloned();
    row.currency = natural(key.currency(), &account.currency);
    row.timezone = natural(key.timezone(), &account.timezone);
    row.sandbox = key
        .sandbox()
        .or(account.sandbox.filter(|is_sandbox| *is_sandbox));
    if let Some(fault) = subscribers_fault(entry) {
        return Ok(row.with_status(Status::Rejected).with_errors([fault]));
    }

    account.billing = entry.billing.clone().or(account.billing);
    account.payment_terms = entry.payment_terms.clone().or(account.payment_terms);
    if let Some(subscribers) = &entry.notification_configs {
        // Nothing is sent to them, so their credentials are not kept.
        let kept = account.notification_configs.insert(subscribers.clone());
        for scheme in kept
            .iter_mut()
            .filter_map(|config| config.authentication.as_mut())
        {
            scheme.credentials = None;
        }
    }
    // An account that was opened by its first use gets its billing with its first sync.
    let settings = |account: &Account| {
        (
            account.payment_terms.clone(),
            account.notification_configs.clone(),
        )
    };
    row.action = match &before {
        None => Action::Created,
        Some(before) if before.billing.is_some() && *before != account => Action::Updated,
        Some(before) if settings(before) != settings(&account) => Action::Updated,
        Some(_) => Action::Unchanged,
    };
    if before.as_ref() != Some(&account) {
        transaction.put(&name, &account)?;
    }
    row.status = Some(account.status.as_str().into());
    row.payment_terms = account.payment_terms;
    row.notification_configs = account.notification_configs;
    Ok(row.with_account_id(id))
}

fn key_of(entry: &Entry) -> Result<AccountRef, AdcpError> {
    match (&entry.account, &entry.brand, &entry.operator) {
        (Some(key), ..) => Ok(key.clone()),
        (None, Some(brand), Some(operator)) => {
            let mut key = AccountRefBrand::new(brand.clone(), operator);
            key.operator_unit.clone_from(&entry.operator_unit);
            key.currency.clone_from(&entry.currency);
            key.timezone.clone_from(&entry.timezone);
            key.sandbox = entry.sandbox;
            Ok(key.into())
        }
        _ => {
            let message = "An account needs a brand and an operator.";
            Err(AdcpError::from_code(ErrorCode::InvalidRequest, message))
        }
    }
}

/// This seller sends no account events, so it keeps only subscribers that are paused.
fn subscribers_fault(entry: &Entry) -> Option<Error> {
    let mut seen = HashSet::new();
    let mut subscribers = entry.notification_configs().iter().enumerate();
    subscribers.find_map(|(index, config)| {
        let (code, member, message) = if !seen.insert(&config.subscriber_id) {
            (
                ErrorCode::InvalidRequest,
                "subscriber_id",
                "Two subscribers have this id.",
            )
        } else if config.active != Some(false) {
            (
                ErrorCode::UnsupportedFeature,
                "active",
                "This seller sends no account events.",
            )
        } else {
            return None;
        };
        let field = format!("notification_configs[{index}].{member}");
        Some(Error::new(code.as_str(), message).with_field(field))
    })
}
