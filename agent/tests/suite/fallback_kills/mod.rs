//! Buyers that are killed at each step of a purchase through an older tool, and then retry.
//!
//! A step is either side of a use of the store, of the seller's work on a buy, or of a poll, or it is
//! a request of discovery. Nothing is timed: a purchase is held at its step until the kill.

mod buyer;
mod gate;
mod seller;
mod stage;

use std::env;

use adcp::{Release, V3_0, V3_1, V3_2};
use adcp_agent::idempotency_key;
use serde_json::json;

use self::seller::Habits;
use self::stage::{Case, Ending, Purchase, Stage, Way};
use crate::support::TRANSPORTS;
use crate::support::processes::{Backend, job};

/// The test that becomes a buyer when it is given a job.
const ENTRY: &str = "fallback_kills::without_a_store_an_upgrade_buys_twice";

/// When it is set, each test runs all of its cases, which takes minutes.
const EVERY_CASE: &str = "ADCP_EVERY_CASE";

macro_rules! on_each_backend {
    ($($test:ident)*) => {$(
        mod $test {
            #[test]
            fn on_sqlite() {
                super::$test(super::Backend::Sqlite);
            }

            #[test]
            #[ignore = "needs a PostgreSQL server"]
            fn on_postgres() {
                super::$test(super::Backend::Postgres);
            }
        }
    )*};
}

on_each_backend! {
    a_retry_has_bought_once
    a_retry_after_an_upgrade_has_bought_once
    a_retry_that_is_killed_too_has_bought_once
    a_seller_that_drops_the_release_never_sells_twice
    a_seller_that_replays_nothing_never_sells_twice
    a_token_that_processes_race_for_buys_once
}

/// It shows that the seller can tell, and that the store is what makes the difference.
#[test]
fn without_a_store_an_upgrade_buys_twice() {
    if let Some(job) = job() {
        return buyer::run(&job);
    }
    for case in some(1, cases().filter(|case| case.way == Way::BuyProducts)) {
        for ending in kill_at_each_step(None, case, &[case.release, V3_2]) {
            let mut tools: Vec<_> = ending.buys.iter().map(|buy| buy.tool).collect();
            tools.sort_unstable();
            let expected = &["buy_products", "create_media_buy"][..=ending.passed("before buy")];
            assert_eq!(tools, expected, "{case:?}: {ending:#?}");
        }
    }
}

fn a_retry_has_bought_once(backend: Backend) {
    for case in some(1, cases()) {
        for ending in kill_at_each_step(Some(backend), case, &[case.release]) {
            assert_bought_once(case, &ending, "create_media_buy");
        }
    }
}

fn a_retry_after_an_upgrade_has_bought_once(backend: Backend) {
    for case in some(4, cases()) {
        for ending in kill_at_each_step(Some(backend), case, &[case.release, V3_2]) {
            // Only a purchase that has left no trace is free to take the new tool.
            let tool = match (case.way, ending.passed("after commit")) {
                (Way::BuyProducts, 0) => "buy_products",
                _ => "create_media_buy",
            };
            assert_bought_once(case, &ending, tool);
        }
    }
}

fn a_retry_that_is_killed_too_has_bought_once(backend: Backend) {
    for case in some(1, cases().rev()) {
        let stage = Stage::new(Some(backend), case);
        let unanswered = |count| {
            stage.serve(&[case.release]);
            let mut buyer = stage.buyer();
            let pilot = stage.purchase(&mut buyer);
            let steps = stage.steps_of(&mut buyer, &pilot);
            let purchases: Vec<_> = (0..count).map(|_| stage.purchase(&mut buyer)).collect();
            for purchase in &purchases {
                stage.hold(&mut buyer, purchase, up_to(&steps, "after buy"));
            }
            buyer.kill();
            stage.serve(&[case.release, V3_2]);
            purchases
        };
        let pilot = unanswered(1).remove(0);
        let mut buyer = stage.buyer();
        let steps = stage.steps_of(&mut buyer, &pilot);
        let purchases = unanswered(steps.len());
        stage.kill(buyer, &purchases, &steps);
        for ending in stage.retry(&purchases, &steps) {
            assert_bought_once(case, &ending, "create_media_buy");
        }
    }
}

fn a_seller_that_drops_the_release_never_sells_twice(backend: Backend) {
    // A 3.0 request names no release, and a task in a dropped release could not be polled.
    let refusable = cases().filter(|case| case.release == V3_1 && !case.habits.submits);
    for case in some(1, refusable) {
        for ending in kill_at_each_step(Some(backend), case, &[V3_2]) {
            match (case.way, ending.passed("after commit")) {
                (Way::BuyProducts, 0) => assert_bought_once(case, &ending, "buy_products"),
                (Way::Redemption, 0) => {
                    let code = &ending.result["adcp_error"]["code"];
                    assert_eq!(code, "VERSION_UNSUPPORTED", "{case:?}: {ending:#?}");
                    assert!(ending.buys.is_empty(), "{case:?}: {ending:#?}");
                }
                (_, 1) => assert_in_doubt(case, &ending, "VERSION_UNSUPPORTED"),
                _ => assert_bought_once(case, &ending, "create_media_buy"),
            }
        }
    }
}

fn a_seller_that_replays_nothing_never_sells_twice(backend: Backend) {
    for mut case in some(1, cases()) {
        case.habits.replays = false;
        for ending in kill_at_each_step(Some(backend), case, &[case.release]) {
            // The first commit records the operation, and the second its answer.
            match ending.passed("after commit") {
                1 => assert_in_doubt(case, &ending, "INVALID_STATE"),
                _ => assert_bought_once(case, &ending, "create_media_buy"),
            }
        }
    }
}

/// Each has found the token free before any of them claims it.
fn a_token_that_processes_race_for_buys_once(backend: Backend) {
    let case = cases().find(|case| case.way == Way::Redemption);
    let stage = Stage::new(Some(backend), case.unwrap());
    let mut buyers: Vec<_> = (0..4).map(|_| stage.buyer()).collect();
    let pilot = stage.purchase(&mut buyers[0]);
    let steps = stage.steps_of(&mut buyers[0], &pilot);
    for _ in 0..5 {
        let purchase = stage.purchase(&mut buyers[0]);
        for buyer in &mut buyers {
            stage.hold(buyer, &rekeyed(&purchase), up_to(&steps, "before commit"));
        }
        stage.catch_up();
        let (won, lost): (Vec<_>, Vec<_>) = (buyers.iter_mut().map(|buyer| buyer.hear()))
            .partition(|result| result["status"] == "completed");
        let sold: Vec<_> = (stage.buys_of(&purchase).into_iter().map(|buy| buy.id)).collect();
        assert_eq!((won.len(), sold.len()), (1, 1), "{won:?} {lost:?}");
        assert_eq!(won[0]["data"]["media_buy_id"], sold[0]);
        for result in lost {
            assert_eq!(result["adcp_error"]["code"], "INVALID_STATE", "{result}");
            assert_eq!(result["adcp_error"]["field"], "/continuation_token");
            assert_eq!(result["metadata"]["delivery"], "not_sent");
        }
    }
}

/// Each bit chooses one thing. The second case of a pair differs from the first in all four, and the
/// first eight have every combination of any three.
fn cases() -> impl DoubleEndedIterator<Item = Case> {
    let pairs = [
        0b0000, 0b0110, 0b0011, 0b0101, 0b0001, 0b0010, 0b0111, 0b0100,
    ];
    let numbers = pairs.into_iter().flat_map(|first| [first, 0b1111 - first]);
    numbers.map(|bits: usize| Case {
        way: [Way::BuyProducts, Way::Redemption][bits >> 3],
        release: [V3_0, V3_1][(bits >> 2) & 1],
        transport: TRANSPORTS[(bits >> 1) & 1],
        habits: Habits {
            replays: true,
            submits: bits & 1 == 1,
        },
    })
}

fn some(count: usize, cases: impl Iterator<Item = Case>) -> impl Iterator<Item = Case> {
    cases.take(env::var_os(EVERY_CASE).map_or(count, |_| usize::MAX))
}

/// The seller has the releases `later` by the time of the retries.
fn kill_at_each_step(backend: Option<Backend>, case: Case, later: &[Release]) -> Vec<Ending> {
    let stage = Stage::new(backend, case);
    let mut buyer = stage.buyer();
    let pilot = stage.purchase(&mut buyer);
    let steps = stage.steps_of(&mut buyer, &pilot);
    let count = |step| steps.iter().filter(|it| *it == step).count();
    let submits = usize::from(case.habits.submits);
    assert_eq!(
        [
            "before get_adcp_capabilities",
            "after buy",
            "after poll",
            "after commit"
        ]
        .map(count),
        [1, 1, 2 * submits, backend.map_or(0, |_| 2 + submits)],
        "{case:?}: {steps:?}"
    );

    let purchases: Vec<_> = steps.iter().map(|_| stage.purchase(&mut buyer)).collect();
    stage.kill(buyer, &purchases, &steps);
    stage.serve(later);
    stage.retry(&purchases, &steps)
}

fn up_to<'a>(steps: &'a [String], last: &str) -> &'a [String] {
    &steps[..=steps.iter().position(|step| step == last).unwrap()]
}

/// Another operation with the same token, which the seller would not take for a repeat.
fn rekeyed(purchase: &Purchase) -> Purchase {
    let mut rival = purchase.clone();
    rival.request["idempotency_key"] = idempotency_key().into();
    rival.request["legacy_create_request"]["idempotency_key"] = idempotency_key().into();
    rival
}

#[track_caller]
fn assert_bought_once(case: Case, ending: &Ending, tool: &str) {
    let [buy] = &ending.buys[..] else {
        panic!("{case:?}: {ending:#?}");
    };
    let result = &ending.result;
    let release = if tool == "buy_products" {
        V3_2
    } else {
        case.release
    };
    assert_eq!(
        json!([
            buy.tool,
            result["status"],
            result["data"]["media_buy_id"],
            result["metadata"]["sent_version"]
        ]),
        json!([tool, "completed", buy.id, release.name()]),
        "{case:?}: {ending:#?}"
    );
}

/// The retry has bought nothing, and does not claim that the first attempt bought nothing.
#[track_caller]
fn assert_in_doubt(case: Case, ending: &Ending, code: &str) {
    let (error, delivery) = (
        &ending.result["adcp_error"],
        &ending.result["metadata"]["delivery"],
    );
    assert_eq!(
        json!([
            ending.buys.len(),
            error["code"],
            error["recovery"],
            delivery
        ]),
        json!([ending.passed("before buy"), code, "terminal", "unknown"]),
        "{case:?}: {ending:#?}"
    );
}
