//! Creatives. Whatever the buyer's release, they name their format by this seller's own option.

use std::collections::{HashMap, HashSet};

use adcp::v3_2::{
    CreativeAction, CreativeAssignment, CreativeStatus, Error, ErrorCode, ListCreativesRequest,
    ListCreativesResponse, ListCreativesResponseCreative as Listed,
    ListCreativesResponseQuerySummary as Summary, SyncCreativesRequest,
    SyncCreativesRequestAssignment as Assignment, SyncCreativesRequestCreative as Sent,
    SyncCreativesResponse, SyncCreativesResponseSuccess,
    SyncCreativesResponseSuccessCreative as Row, TaskStatus,
};
use adcp::{Json, Map, Model};
use adcp_agent::{AdcpError, Context, State};
use serde::{Deserialize, Serialize};

use super::book::{Record, Transaction, digest, own_fault, retrying};
use super::catalogue::{Catalogue, offers};
use super::orders::{Order, now};
use super::{Shop, accounts, pages, receipts};

#[derive(Serialize, Deserialize)]
pub struct Creative {
    /// A seeded creative may have none, and then every account of its caller sees it.
    pub account_id: Option<String>,
    pub sent: Sent,
    pub status: CreativeStatus,
    pub created_at: String,
    pub updated_at: String,
}

impl Record for Creative {
    const TABLE: &str = "shop_creatives";
}

impl Creative {
    /// Those that share an id lie together, whatever their accounts.
    pub fn name(id: &str, account_id: Option<&str>) -> String {
        digest(&[id]) + &digest(account_id.as_slice())
    }
}

pub async fn sync_creatives(
    shop: State<Shop>,
    request: SyncCreativesRequest,
    context: Context,
) -> Result<SyncCreativesResponse, AdcpError> {
    if request.assignment_operations.is_some() || request.delete_missing == Some(true) {
        let message = "This seller neither deletes creatives nor takes assignment_operations.";
        return Err(AdcpError::from_code(ErrorCode::UnsupportedFeature, message));
    }
    let (book, claim) = (shop.book(&context), receipts::claim_of(&context)?);
    let catalogue = shop.catalogue(&book).await?;
    let scope = request
        .creative_ids
        .as_ref()
        .map(HashSet::<&String>::from_iter);
    retrying(|| async {
        let mut transaction = book.begin();
        if let Some(answer) = receipts::earlier(&mut transaction, claim).await? {
            return Ok(answer);
        }
        let account_id = accounts::open(&mut transaction, &request.account).await?;
        let mut rows = Vec::new();
        for sent in request.creatives() {
            if scope
                .as_ref()
                .is_none_or(|ids| ids.contains(&sent.creative_id))
            {
                rows.push(keep(&mut transaction, &catalogue, &account_id, sent).await?);
            }
        }
        assign_all(
            &mut transaction,
            &account_id,
            request.assignments(),
            &mut rows,
        )
        .await?;
        let mut response = SyncCreativesResponseSuccess::new(rows, TaskStatus::Completed);
        response.dry_run = request.dry_run;
        match request.dry_run {
            Some(true) => Ok(response.into()),
            _ => receipts::commit(transaction, claim, response.into()).await,
        }
    })
    .await
}

async fn keep(
    transaction: &mut Transaction<'_>,
    catalogue: &Catalogue,
    account_id: &str,
    sent: &Sent,
) -> Result<Row, AdcpError> {
    let id = &sent.creative_id;
    if !has_a_place(catalogue, sent) {
        let message = "The creative's format_option_ref must name an option of a product.";
        let error = Error::new(ErrorCode::FormatNotSupported.as_str(), message);
        return Ok(Row::new(id, CreativeAction::Failed).with_errors([error]));
    }
    let name = Creative::name(id, Some(account_id));
    let (action, created_at) = match transaction.get::<Creative>(&name).await? {
        Some(kept) if kept.sent == *sent => return Ok(Row::new(id, CreativeAction::Unchanged)),
        Some(kept) => (CreativeAction::Updated, kept.created_at),
        None => (CreativeAction::Created, now()),
    };
    let creative = Creative {
        account_id: Some(account_id.to_owned()),
        sent: sent.clone(),
        status: CreativeStatus::Approved,
        created_at,
        updated_at: now(),
    };
    transaction.put(&name, &creative)?;
    Ok(Row::new(id, action))
}

/// Seeded products may share a legacy id, which then leads to a kind and to no one option.
fn has_a_place(catalogue: &Catalogue, sent: &Sent) -> bool {
    match (&sent.format_option_ref, &sent.format_kind) {
        (Some(option), _) => catalogue.products().any(|product| offers(product, option)),
        (None, Some(kind)) => (catalogue.seeds.products.iter())
            .flat_map(|product| product.format_options())
            .any(|option| option.format_kind() == kind.as_str()),
        (None, None) => false,
    }
}

/// Each creative's row says what became of its assignments.
async fn assign_all(
    transaction: &mut Transaction<'_>,
    account_id: &str,
    assignments: &[Assignment],
    rows: &mut Vec<Row>,
) -> Result<(), AdcpError> {
    let mut places: HashMap<_, _> = (rows.iter().map(|row| row.creative_id.clone()))
        .zip(0..)
        .collect();
    let mut faults = HashMap::<usize, Map<Json>>::new();
    for assignment in assignments {
        let (id, package_id) = (&assignment.creative_id, &assignment.package_id);
        let place = *places.entry(id.clone()).or_insert_with(|| {
            rows.push(Row::new(id, CreativeAction::Unchanged));
            rows.len() - 1
        });
        match assign(transaction, account_id, assignment).await? {
            Ok(()) => rows[place]
                .assigned_to
                .get_or_insert_default()
                .push(package_id.clone()),
            Err(fault) => drop(faults.entry(place).or_default().insert(package_id, fault)),
        }
    }
    for (place, faults) in faults {
        rows[place].assignment_errors = Some(faults.cast().map_err(own_fault)?);
    }
    Ok(())
}

async fn assign(
    transaction: &mut Transaction<'_>,
    account_id: &str,
    assignment: &Assignment,
) -> Result<Result<(), &'static str>, AdcpError> {
    let name = Creative::name(&assignment.creative_id, Some(account_id));
    if transaction.get::<Creative>(&name).await?.is_none() {
        return Ok(Err("The account has no such creative."));
    }
    // A package's id is its buy's, and a number.
    let buy_id = assignment.package_id.rsplit_once('-').unwrap_or_default().0;
    let order: Option<Order> = transaction.get(&digest(&[buy_id])).await?;
    let mut order =
        order.filter(|order| order.is_visible_to(Some(account_id)) && !order.has_ended());
    let mut packages =
        (order.iter_mut().flat_map(|order| &mut order.lines)).map(|line| &mut line.package);
    let Some(package) = packages.find(|package| package.package_id == assignment.package_id) else {
        return Ok(Err("The account has no such package that is still open."));
    };
    let mut added = CreativeAssignment::new(&assignment.creative_id);
    added.weight.clone_from(&assignment.weight);
    added.placement_ids.clone_from(&assignment.placement_ids);
    let assigned = package.creative_assignments.get_or_insert_default();
    assigned.retain(|earlier| earlier.creative_id != added.creative_id);
    assigned.push(added);
    if let Some(order) = &mut order {
        order.revision += 1;
        if order.is_pending() {
            order.status = order.running_status();
        }
        order.save(transaction)?;
    }
    Ok(Ok(()))
}

pub async fn list_creatives(
    shop: State<Shop>,
    request: ListCreativesRequest,
    context: Context,
) -> Result<ListCreativesResponse, AdcpError> {
    let account_id = request.account.as_ref().map(accounts::id_of).transpose()?;
    let filters = request.filters.unwrap_or_default();
    let ids = filters
        .creative_ids
        .as_ref()
        .map(HashSet::<&String>::from_iter);
    let words = filters
        .name_contains
        .as_deref()
        .unwrap_or_default()
        .to_lowercase();
    let is_wanted = |creative: &Creative| {
        let both = account_id.as_ref().zip(creative.account_id.as_ref());
        both.is_none_or(|(asker, owner)| asker == owner)
            && ids
                .as_ref()
                .is_none_or(|ids| ids.contains(&creative.sent.creative_id))
            && creative.sent.name.to_lowercase().contains(&words)
            && match filters.statuses() {
                [] => creative.status != CreativeStatus::Archived,
                statuses => statuses.contains(&creative.status),
            }
    };
    let (book, mut total) = (shop.book(&context), 0_u64);
    let count = |_: &str, creative| {
        total += u64::from(is_wanted(&creative));
        true
    };
    book.scan("", count).await?;
    let (page, pagination) = pages::of_table(&book, request.pagination.as_ref(), is_wanted).await?;
    let summary = Summary::new(total, page.len() as u64);
    let creatives = page
        .into_iter()
        .map(listed)
        .collect::<Result<Vec<_>, _>>()?;
    Ok(ListCreativesResponse::new(
        summary,
        pagination,
        creatives,
        TaskStatus::Completed,
    ))
}

pub fn listed(creative: Creative) -> Result<Listed, AdcpError> {
    let Creative {
        sent,
        status,
        created_at,
        updated_at,
        ..
    } = creative;
    let mut listed = Listed::new(sent.creative_id, sent.name, status, created_at, updated_at);
    listed.assets = Some(sent.assets.cast().map_err(own_fault)?);
    listed.format_id = sent.format_id;
    listed.format_kind = sent.format_kind;
    listed.format_option_ref = sent.format_option_ref;
    listed.tags = sent.tags;
    Ok(listed)
}
