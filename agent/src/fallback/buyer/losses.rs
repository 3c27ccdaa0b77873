//! Finds every part of a mapped request that would not reach the seller.

use adcp::{AccountKeys, Json, Loss, LossClass, OnLoss, Subject};

use super::refusal::Fault;
use super::request::take;
use crate::buyer::{Call, UNSUPPORTED};
use crate::convert::validation::Validation;
use crate::fallback::rows::{CREATE_MEDIA_BUY, GET_PRODUCTS};
use crate::fallback::schema::problems;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::tree::Lookup;

/// A conversion stops at the first thing that it cannot drop, so each of those costs a round.
const MAX_ROUNDS: usize = 100;

/// `request` is the call's. Unless it `is_whole`, what the mapping took out may have left it invalid,
/// which is then no fault of its own.
pub(super) fn faults(
    call: &Call,
    version: WireVersion,
    mut request: Json,
    is_whole: bool,
) -> Vec<Fault> {
    let (application, tool) = (call.application, call.tool.name());
    let mut faults = Vec::new();
    if is_whole {
        let problems = problems(application, Subject::request(tool), &request).unwrap_or_default();
        faults.extend(problems.into_iter().map(|problem| {
            Fault::new(
                problem.pointer,
                format!("in `{tool}` it {}", problem.message),
            )
        }));
    }

    // Nothing of these trials is sent. Account keys are judged later, by their own policy.
    let options = (call.options.clone().on_loss(OnLoss::Drop))
        .account_keys(AccountKeys::Share)
        .request_validation(Validation::Off);
    for _ in 0..MAX_ROUNDS {
        let Ok(trial) = Call::of_model(application, tool, &request, options.clone()) else {
            break;
        };
        let (losses, error) = match trial.prepare(version) {
            Ok(outgoing) => (outgoing.exchange.report.losses, None),
            Err(refused) => (refused.metadata.conversion.losses, refused.adcp_error),
        };
        let obstacle = error
            .filter(|error| error.code() == UNSUPPORTED)
            .map(|error| {
                let why = error.members().text(&["details", "reason"]);
                Fault::new(
                    error.field().unwrap_or_default(),
                    why.unwrap_or(error.message()),
                )
            });
        let is_cleared = (obstacle.as_ref()).is_some_and(|it| clear(&mut request, &it.pointer));
        faults.extend(obstacle);
        if !is_cleared {
            let refused = losses.into_iter().filter(|loss| !is_allowed(call, loss));
            faults.extend(refused.map(|loss| {
                let why = format!("{} would lose it ({})", loss.target_version, loss.reason);
                Fault::new(loss.pointer, why)
            }));
            break;
        }
    }
    faults
}

fn is_allowed(call: &Call, loss: &Loss) -> bool {
    let is_harmless = match call.tool.name() {
        CREATE_MEDIA_BUY => loss.class == LossClass::Advisory,
        GET_PRODUCTS => loss.pointer == "/idempotency_key",
        _ => false,
    };
    loss.class == LossClass::Identity || (is_harmless && call.options.on_loss != OnLoss::Refuse)
}

/// Takes out the nearest member at or around a pointer. Items stay, so that the others keep their
/// places, and so do the packages.
fn clear(request: &mut Json, pointer: &str) -> bool {
    let member = pointer.trim_end_matches(|it: char| it.is_ascii_digit());
    let member = member.strip_suffix('/').unwrap_or(pointer);
    member != "/packages" && take(request, member).is_some()
}
