//! The test controller's scenarios. They write the records that the tools read, in the caller's own
//! book.

mod delivery;
mod legacy;
mod products;
mod records;
mod states;

use adcp::v3_2::ComplyTestControllerRequestParams as Params;
use adcp::{Json, Map, Message, Model};
use adcp_agent::compliance::{Outcome, Refusal, TestController};
use serde_json::Value;

pub use self::legacy::formats;
pub use self::products::is_held_for_webhook;
use super::Shop;
use super::book::{Book, Record, own_fault, retrying};

/// Marks the identity of a caller that spends real money.
#[derive(Clone)]
pub struct Live;

pub fn controller(shop: &Shop) -> TestController {
    let controller = TestController::new().sandbox(|_, context| async move {
        Ok(context
            .identity()
            .is_none_or(|caller| caller.get::<Live>().is_none()))
    });
    Scenarios(controller, shop)
        .add("seed_product", products::seed_product)
        .add("seed_pricing_option", products::seed_pricing_option)
        .add("seed_creative_format", products::seed_creative_format)
        .add("seed_account", records::seed_account)
        .add("seed_creative", records::seed_creative)
        .add("seed_media_buy", records::seed_media_buy)
        .add("force_account_status", states::force_account_status)
        .add("force_creative_status", states::force_creative_status)
        .add("force_media_buy_status", states::force_media_buy_status)
        .add("simulate_delivery", delivery::simulate_delivery)
        .add("simulate_budget_spend", delivery::simulate_budget_spend)
        .0
}

struct Scenarios<'a>(TestController, &'a Shop);

impl Scenarios<'_> {
    fn add<F>(self, name: &str, run: fn(Book, Params) -> F) -> Self
    where
        F: Future<Output = Result<Outcome, Refusal>> + Send + 'static,
    {
        let shop = self.1.clone();
        let controller = (self.0).scenario(name, move |params, context| {
            run(shop.book(&context), params)
        });
        Self(controller, self.1)
    }
}

/// The library has refused a request that lacks a parameter of its scenario, unless the schema
/// gives a choice.
fn required<'a, T>(parameter: &'a Option<T>, name: &str) -> Result<&'a T, Refusal> {
    (parameter.as_ref()).ok_or_else(|| Refusal::invalid_params(format!("Give `{name}`.")))
}

/// Gives a partial object the members that it lacks.
fn fill(object: &mut Map<Json>, defaults: Value) {
    for (name, value) in defaults.as_object().into_iter().flatten() {
        if !object.contains_key(name) {
            object.insert(name, value.clone());
        }
    }
}

/// The objects in one of a fixture's lists.
fn items<'a>(
    fixture: &'a mut Map<Json>,
    name: &str,
) -> impl Iterator<Item = &'a mut Map<Json>> + use<'a> {
    let list = fixture.get_mut(name).and_then(Json::as_array_mut);
    list.into_iter().flatten().filter_map(Json::as_object_mut)
}

fn typed<T: Model>(fixture: &impl Model) -> Result<T, Refusal> {
    (fixture.cast()).map_err(|error| Refusal::invalid_params(format!("The fixture: {error}")))
}

/// Refuses a fixture that would make every later answer of this kind invalid.
fn check(answer: &impl Message) -> Result<(), Refusal> {
    match answer.validate().map_err(own_fault)?.first() {
        Some(problem) => Err(Refusal::invalid_params(format!("The fixture: {problem}"))),
        None => Ok(()),
    }
}

/// Changes one record, or makes it.
async fn rewrite<T: Record>(
    book: &Book,
    name: &str,
    change: impl Fn(Option<T>) -> Result<(T, Outcome), Refusal>,
) -> Result<Outcome, Refusal> {
    retrying(|| async {
        let mut transaction = book.begin();
        let outcome = match change(transaction.get(name).await?) {
            Ok((record, outcome)) => transaction.put(name, &record).map(|()| outcome)?,
            Err(refusal) => return Ok(Err(refusal)),
        };
        transaction.commit().await.map(|()| Ok(outcome))
    })
    .await?
}
