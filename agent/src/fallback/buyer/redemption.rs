//! Issues a purchase continuation, and checks the one purchase that it serves.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use adcp::{Conversion, Json, OnLoss, Release, Subject};
use adcp_runtime::__private::Payload;

use super::Line;
use super::job::{Job, Kind};
use super::operation::Entry;
use super::refusal::{Fault, Refusal};
use super::request::{Mapped, ONLY_IN_3_2, Places};
use super::route::{Route, losses_of, predates_new_tools, unknown_to_application, version_named};
use crate::accounts::AccountKey;
use crate::buyer::{Call, CallOptions, Outcome};
use crate::continuations::log::OperationLog;
use crate::continuations::progress::Progress;
use crate::continuations::report::PurchaseContinuation;
use crate::continuations::token::{Binding, LIFETIME, new_token};
use crate::fallback::rows::{BUY_PRODUCTS, CREATE_MEDIA_BUY};
use crate::fallback::schema::problems;
use crate::protocol::envelope::{MAJOR_VERSION, VERSION};
use crate::protocol::error::{AdcpError, Issue, Side};
use crate::protocol::negotiation::WireVersion;
use crate::protocol::tree::{Lookup, Object};
use crate::store::{Change, StoreError};

/// What records and errors call a redemption, which is no tool.
pub(super) const NAME: &str = "redeem";
pub(super) const REQUEST: &str = "/legacy_create_request";

const INPUT_SCHEMA: &str = "media-buy/legacy-purchase-continuation-input.json";

/// There is none without an account or a price, nor in 3.2, which a continuation cannot name.
pub(super) async fn issue(
    log: &OperationLog,
    progress: &Progress,
    version: WireVersion,
    products: &[Json],
) -> Result<Option<PurchaseContinuation>, StoreError> {
    let account = account_of(&progress.request.0).filter(|_| predates_new_tools(version.release()));
    let (mut offers, mut product_ids) = (BTreeMap::new(), Vec::new());
    for product in products {
        let prices = product.items(&["pricing_options"]).iter();
        let prices = prices.filter_map(|price| price.text(&["pricing_option_id"]));
        let prices: BTreeSet<_> = prices.map(String::from).collect();
        let id = product.text(&["product_id"]).filter(|_| !prices.is_empty());
        if let Some(id) = id.filter(|id| !offers.contains_key(*id)) {
            offers.insert(id.to_owned(), prices);
            product_ids.push(id.to_owned());
        }
    }
    let Some(account) = account.filter(|_| !offers.is_empty()) else {
        return Ok(None);
    };
    let continuation = PurchaseContinuation {
        token: new_token()?,
        expires_at: SystemTime::now() + LIFETIME,
        source_version: version.release().name().to_owned(),
        product_ids,
        losses: losses_of(BUY_PRODUCTS, progress.is_replayed),
    };
    let binding = Binding {
        account,
        version: version.to_string(),
        offers,
        losses: continuation.losses.clone(),
        expires_at: continuation.expires_at,
        claimed_by: None,
    };
    let slot = log.binding(&continuation.token).await?;
    let is_kept = log
        .commit(&[slot.put(&binding, binding.expires_at)?])
        .await?;
    Ok(is_kept.then_some(continuation))
}

pub(super) fn job(
    application: Release,
    input: Result<Object, adcp::Error>,
    options: CallOptions,
) -> Result<Job<'static>, AdcpError> {
    let unreadable = |error| AdcpError::unreadable(NAME, Side::Request, &error);
    let input = input.map_err(unreadable)?;
    let found = problems(application, Subject::schema(INPUT_SCHEMA), &input).map_err(unreadable)?;
    if !found.is_empty() {
        let issues = Issue::under("", &found, Some(INPUT_SCHEMA));
        return Err(AdcpError::invalid(NAME, Side::Request, &issues));
    }
    let call = Call::of_model(application, CREATE_MEDIA_BUY, &create(&input), options)?;
    Ok(Job::new(Kind::Redemption, input, call))
}

/// Checks a redemption against its token. The change claims the token, with the operation's record.
pub(super) async fn claim(
    line: &dyn Line,
    job: &Job<'_>,
    entry: Option<&Entry>,
) -> Result<(Route, Change), Outcome> {
    let refuse = |error| job.refuse(error);
    let token = job
        .request
        .text(&["continuation_token"])
        .unwrap_or_default();
    let slot = (line.log().binding(token).await).map_err(|error| refuse(error.into()))?;
    let token_fault =
        |code, why| refuse(AdcpError::new(code, why).with_field("/continuation_token"));
    let Some(mut binding) = slot.value.clone() else {
        let why = "the continuation has expired, or is not this buyer's at this seller";
        return Err(token_fault("REFERENCE_NOT_FOUND", why));
    };
    let claimant = entry.map(|entry| (entry.id.name.clone(), entry.id.hash.clone()));
    if binding.claimed_by.is_some() && binding.claimed_by != claimant {
        return Err(token_fault(
            "INVALID_STATE",
            "the continuation has served another operation",
        ));
    }
    check_purchase(&job.request, &binding).map_err(|(pointer, why)| {
        refuse(AdcpError::new("INVALID_REQUEST", format!("{pointer}: {why}")).with_field(pointer))
    })?;
    let version = version_named(job.call.application, &binding.version);
    let version = version.ok_or_else(|| refuse(unknown_to_application()))?;
    let consent = check_consent(&job.request, &binding);
    if !consent.is_empty() {
        return Err(consent.into_outcome(line, job, version).await);
    }

    let route = Route {
        tool: job.call.tool,
        version,
        losses: binding.losses.clone(),
        replay_window: line.declared().await.map_err(refuse)?.replay_window,
        dialect: None,
    };
    binding.claimed_by = claimant;
    let claim = slot.put(&binding, binding.expires_at);
    Ok((route, claim.map_err(|error| refuse(error.into()))?))
}

/// The request is read in the application's release if it can be. In an older one, its newer members
/// would be valid, and ignored.
pub(super) fn map(job: &Job, wire: Release) -> Mapped {
    let (application, mut refusal) = (job.call.application, Refusal::default());
    let mut request = create(&job.request);
    let subject = Subject::request(CREATE_MEDIA_BUY);
    let is_valid_in = |release| problems(release, subject, &request).is_ok_and(|it| it.is_empty());
    if !is_valid_in(application) && is_valid_in(wire) {
        let upgrade = Conversion::new(subject, wire, application).on_loss(OnLoss::Refuse);
        let upgraded = Payload::clone(&job.call.request).convert(&upgrade);
        request = (upgraded.and_then(|it| it.value.root().read())).unwrap_or(request);
    }
    request.remove(VERSION);
    request.remove(MAJOR_VERSION);
    if predates_new_tools(wire) && request.remove("total_budget").is_some() {
        (refusal.faults).push(Fault::new(format!("{REQUEST}/total_budget"), ONLY_IN_3_2));
    }
    Mapped {
        request,
        places: Places(vec![(REQUEST, "")]),
        refusal,
    }
}

fn check_purchase(input: &Object, binding: &Binding) -> Result<(), (String, &'static str)> {
    let request = create(input);
    for (holder, outer) in [(input, ""), (&request, REQUEST)] {
        if account_of(holder).as_ref() != Some(&binding.account) {
            return Err((
                format!("{outer}/account"),
                "the products were seen for another account",
            ));
        }
    }
    let selected = input.items(&["selected_product_ids"]).iter();
    let selected: Vec<_> = selected.filter_map(Json::as_str).collect();
    if let Some(index) = (selected.iter()).position(|id| !binding.offers.contains_key(*id)) {
        return Err((
            format!("/selected_product_ids/{index}"),
            "the continuation lacks this product",
        ));
    }
    if request.contains_key("proposal_id") {
        return Err((
            format!("{REQUEST}/proposal_id"),
            "a continuation buys only packages",
        ));
    }

    let (selected, mut bought) = (BTreeSet::from_iter(selected), BTreeSet::new());
    for (index, package) in request.items(&["packages"]).iter().enumerate() {
        let fault = |name, why| (format!("{REQUEST}/packages/{index}/{name}"), why);
        let product = package
            .text(&["product_id"])
            .filter(|id| selected.contains(id));
        let product = product.ok_or_else(|| fault("product_id", "it is not a selected product"))?;
        let price = package
            .text(&["pricing_option_id"])
            .zip(binding.offers.get(product));
        if !price.is_some_and(|(price, seen)| seen.contains(price)) {
            return Err(fault(
                "pricing_option_id",
                "the product was not seen with this price",
            ));
        }
        bought.insert(product);
    }
    if bought != selected {
        return Err((
            format!("{REQUEST}/packages"),
            "a selected product has no package",
        ));
    }
    Ok(())
}

/// Consent to more than is lost was given for something else.
fn check_consent(input: &Object, binding: &Binding) -> Refusal {
    let accepted = input.items(&["accepted_losses"]);
    let is_lost =
        |name: &Json| (binding.losses.iter()).any(|it| name.as_str() == Some(it.as_str()));
    let needless = accepted
        .iter()
        .enumerate()
        .filter(|(_, name)| !is_lost(name));
    let faults = needless.map(|(index, _)| {
        Fault::new(
            format!("/accepted_losses/{index}"),
            "the continuation does not have this loss",
        )
    });
    let losses = binding.losses.iter().copied();
    Refusal {
        faults: faults.collect(),
        unaccepted: (losses.filter(|loss| !accepted.contains(&loss.as_str().into()))).collect(),
        ..Refusal::default()
    }
}

fn create(input: &Object) -> Object {
    input.object(&[&REQUEST[1..]]).cloned().unwrap_or_default()
}

fn account_of(message: &Object) -> Option<String> {
    AccountKey::of(message.get("account")?).map(|key| key.to_string())
}
