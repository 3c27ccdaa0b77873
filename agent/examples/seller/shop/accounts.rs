//! Accounts. Every distinct key has its own, from the first time that it is synced or used.

use std::collections::HashMap;

use adcp::v3_2::{
    AccountRef, ErrorCode, SyncAccountsRequest, SyncAccountsResponse, SyncAccountsResponseSuccess,
    SyncAccountsResponseSuccessAccount as Row, SyncAccountsResponseSuccessAccountAction as Action,
    SyncAccountsResponseSuccessAccountStatus as Status, TaskStatus,
};
use adcp::{Json, Model};
use adcp_agent::AdcpError;
use adcp_agent::accounts::AccountKey;

use super::replays::recast;

#[derive(Clone, Default)]
pub struct Accounts(HashMap<AccountKey, String>);

impl Accounts {
    /// The id of an account that is open. An `account_id` is taken on trust.
    pub fn find(&self, account: &AccountRef) -> Option<String> {
        match account.account_id() {
            Some(id) => Some(id.to_owned()),
            None => self.0.get(&key_of(account).ok()?).cloned(),
        }
    }

    pub fn open(&mut self, account: &AccountRef) -> Result<String, AdcpError> {
        match self.find(account) {
            Some(id) => Ok(id),
            None => Ok(self.provision(key_of(account)?).0),
        }
    }

    pub fn sync(
        &mut self,
        request: &SyncAccountsRequest,
    ) -> Result<SyncAccountsResponse, AdcpError> {
        let has_settings = request.accounts.iter().any(|entry| entry.account.is_some());
        if has_settings || request.delete_missing == Some(true) {
            let message = "This seller opens accounts, and neither changes nor closes them.";
            return Err(AdcpError::from_code(
                ErrorCode::UnsupportedProvisioning,
                message,
            ));
        }
        let mut rehearsal = (request.dry_run == Some(true)).then(|| self.clone());
        let accounts = rehearsal.as_mut().unwrap_or(self);
        let mut rows = Vec::new();
        for entry in &request.accounts {
            let (id, action) = accounts.provision(key_of(entry)?);
            let mut row = Row::new(action)
                .with_account_id(id)
                .with_status(Status::Active);
            // The buyer tells the rows apart by the keys that they echo.
            row.brand.clone_from(&entry.brand);
            row.operator.clone_from(&entry.operator);
            row.operator_unit.clone_from(&entry.operator_unit);
            row.currency.clone_from(&entry.currency);
            row.timezone.clone_from(&entry.timezone);
            row.sandbox = entry.sandbox;
            rows.push(row);
        }
        let mut response = SyncAccountsResponseSuccess::new(rows, TaskStatus::Completed);
        response.dry_run = request.dry_run;
        Ok(response.into())
    }

    fn provision(&mut self, key: AccountKey) -> (String, Action) {
        if let Some(id) = self.0.get(&key) {
            return (id.clone(), Action::Unchanged);
        }
        let id = format!("account-{}", self.0.len() + 1);
        self.0.insert(key, id.clone());
        (id, Action::Created)
    }
}

fn key_of(account: &impl Model) -> Result<AccountKey, AdcpError> {
    AccountKey::of(&recast::<Json>(account)?).ok_or_else(|| {
        AdcpError::from_code(
            ErrorCode::InvalidRequest,
            "An account needs a brand and an operator.",
        )
    })
}
