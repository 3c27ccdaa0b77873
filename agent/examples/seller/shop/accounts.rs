//! Accounts. Every distinct key has its own, from the first time that it is synced or used.

use adcp::v3_2::{
    AccountRef, AccountStatus, AccountWithAuthorization as Account, ErrorCode, ListAccountsRequest,
    ListAccountsResponse, TaskStatus,
};
use adcp::{Json, Model};
use adcp_agent::accounts::AccountKey;
use adcp_agent::{AdcpError, Context, State};

use super::book::{Record, Transaction, digest, own_fault};
use super::{Shop, pages};

impl Record for Account {
    const TABLE: &str = "shop_accounts";
}

/// An `account_id` is taken on trust. A natural key always gives the same id, so no replica need
/// look it up.
pub fn id_of(account: &AccountRef) -> Result<String, AdcpError> {
    if let Some(id) = account.account_id() {
        return Ok(id.to_owned());
    }
    let key = AccountKey::of(&account.cast::<Json>().map_err(own_fault)?).ok_or_else(|| {
        let message = "An account needs a brand and an operator.";
        AdcpError::from_code(ErrorCode::InvalidRequest, message)
    })?;
    Ok(format!("account-{}", digest(&[&key.to_string()])))
}

pub fn new(id: &str, key: &AccountRef) -> Account {
    let name = key.brand().map_or(id, |brand| &brand.domain);
    let mut account = Account::new(id, name, AccountStatus::Active);
    account.brand = key.brand().cloned();
    account.operator = key.operator().map(str::to_owned);
    account.operator_unit = key.operator_unit().cloned();
    account.currency = key.currency().map(str::to_owned);
    account.timezone = key.timezone().map(str::to_owned);
    account.sandbox = key.sandbox();
    account
}

/// The id of an account that may spend, which is opened if it is new.
pub async fn open(
    transaction: &mut Transaction<'_>,
    key: &AccountRef,
) -> Result<String, AdcpError> {
    let id = id_of(key)?;
    let name = digest(&[&id]);
    let Some(account) = transaction.get::<Account>(&name).await? else {
        transaction.put(&name, &new(&id, key))?;
        return Ok(id);
    };
    let code = match account.status {
        AccountStatus::Active => return Ok(id),
        AccountStatus::PaymentRequired => ErrorCode::AccountPaymentRequired,
        AccountStatus::PendingApproval => ErrorCode::AccountSetupRequired,
        AccountStatus::Suspended => ErrorCode::AccountSuspended,
        _ => ErrorCode::AccountNotFound,
    };
    let message = format!("The account's status is {}.", account.status);
    Err(AdcpError::from_code(code, message).with_field("/account"))
}

pub async fn list_accounts(
    shop: State<Shop>,
    request: ListAccountsRequest,
    context: Context,
) -> Result<ListAccountsResponse, AdcpError> {
    let (book, paging) = (shop.book(&context), request.pagination.as_ref());
    let is_wanted = |account: &Account| {
        (request.status.as_ref()).is_none_or(|status| status.as_str() == account.status.as_str())
            && (request.sandbox).is_none_or(|wanted| wanted == (account.sandbox == Some(true)))
    };
    let (accounts, pagination) = match &request.account {
        Some(key) => {
            let found = book.get(&digest(&[&id_of(key)?])).await?;
            pages::of_list(Vec::from_iter(found.filter(is_wanted)), paging)?
        }
        None => pages::of_table(&book, paging, is_wanted).await?,
    };
    Ok(ListAccountsResponse::new(accounts, TaskStatus::Completed).with_pagination(pagination))
}
