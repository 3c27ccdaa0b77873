//! Outcomes that are lost to a panic, a timeout or the store.

use super::Fate::{Fails, Unacknowledged, Works};
use super::*;

async fn time_out(rig: &Rig) {
    (rig.handlers).next_gives(Err(
        AdcpError::new("INTERNAL_ERROR", "Timed out").uncertain()
    ));
    assert_eq!(rig.buy().await["adcp_error"]["recovery"], "transient");
}

async fn reconciling(rig: &Rig, settlement: Result<Settlement, AdcpError>) -> Rig {
    let id = rig.handlers.claim_ids()[0].clone().unwrap();
    let hook = move |claim: adcp_agent::Claim| {
        assert_eq!((&claim.id, &*claim.tool), (&id, BUY));
        std::future::ready(settlement.clone())
    };
    rig.replica(|it| it.reconcile(hook)).await
}

fn found() -> Settlement {
    Settlement::Done(model(with(
        confirmation(),
        json!({"media_buy_id": "found"}),
    )))
}

#[tokio::test]
async fn a_panic_keeps_the_claim_until_an_operator_settles_it() {
    everywhere(async |rig| {
        rig.handlers
            .next(async |_| panic!("in the middle of a buy"));
        let error = rig.buy().await["adcp_error"].take();
        assert_eq!(
            [&error["code"], &error["recovery"]],
            ["INTERNAL_ERROR", "transient"]
        );
        let (operator, id) = (
            Ledger::new(rig.store.clone()),
            rig.handlers.claim_ids().remove(0).unwrap(),
        );
        assert_eq!(operator.uncertain_claims(None, 9).await.unwrap(), []);
        assert_eq!(operator.settle(&id, Settlement::NotDone).await, Ok(false));

        rig.store.age(1000 * DAY).await;
        assert_eq!(code(&rig.buy().await), rig.in_flight());
        let [claim] = &operator.uncertain_claims(None, 9).await.unwrap()[..] else {
            panic!()
        };
        assert_eq!(
            [&claim.id, &claim.tool, &claim.key_prefix],
            [&id, BUY, "5b1f0c1e"]
        );
        assert_eq!(claim.caller.as_deref(), Some("ann"));

        let wrong = Settlement::Done(model(json!({"products": []})));
        assert_eq!(
            operator.settle(&id, wrong).await.unwrap_err().code(),
            "VALIDATION_ERROR"
        );
        assert_eq!(operator.settle("no\0such", found()).await, Ok(false));
        assert_eq!(operator.settle(&id, found()).await, Ok(true));
        assert_eq!(operator.settle(&id, Settlement::NotDone).await, Ok(false));
        for _ in 0..2 {
            assert_eq!(bought(&rig.buy().await), ("found", true));
        }
        assert_eq!(
            (
                operator.uncertain_claims(None, 9).await.unwrap(),
                rig.runs()
            ),
            (vec![], 1)
        );
    })
    .await;
}

#[tokio::test]
async fn an_operator_can_free_a_key_or_call_it_purged() {
    for (settlement, outcome, runs) in [
        (Settlement::NotDone, "", 2),
        (Settlement::Purged, "COMMITTED_RESOURCE_PURGED", 1),
    ] {
        let rig = Rig::new().await;
        time_out(&rig).await;
        rig.store.age(2 * MINUTE).await;
        let id = rig.handlers.claim_ids().remove(0).unwrap();
        assert_eq!(rig.ledger.settle(&id, settlement).await, Ok(true));
        for _ in 0..2 {
            assert_eq!((code(&rig.buy().await), rig.runs()), (outcome, runs));
        }
    }
}

#[tokio::test]
async fn the_hook_is_asked_once_the_lease_is_over() {
    everywhere(async |rig| {
        time_out(&rig).await;
        let knowing = reconciling(&rig, Ok(found())).await;
        assert_eq!(code(&knowing.buy().await), rig.in_flight());
        rig.store.age(2 * MINUTE).await;
        for unknown in [
            Ok(Settlement::Unknown),
            Err(AdcpError::new("INVALID_STATE", "No")),
        ] {
            assert_eq!(
                code(&reconciling(&rig, unknown).await.buy().await),
                rig.in_flight()
            );
            assert_eq!(rig.ledger.uncertain_claims(None, 9).await.unwrap().len(), 1);
        }
        assert_eq!(bought(&knowing.buy().await), ("found", true));
        assert_eq!((bought(&rig.buy().await), rig.runs()), (("found", true), 1));
    })
    .await;
}

#[tokio::test]
async fn what_was_not_done_runs_again_under_the_same_id() {
    everywhere(async |rig| {
        time_out(&rig).await;
        rig.store.age(2 * MINUTE).await;
        let replica = reconciling(&rig, Ok(Settlement::NotDone)).await;
        assert_eq!(bought(&replica.buy().await), ("buy-2", false));
        let ids = rig.handlers.claim_ids();
        assert_eq!(ids[0], ids[1]);
    })
    .await;
}

#[tokio::test]
async fn a_store_that_fails_at_any_step_never_buys_twice() {
    // The fates, the first reply's code, and whether the retry is answered.
    let cases: [(&[Fate], &str, bool); 7] = [
        (&[Fails, Fails], "SERVICE_UNAVAILABLE", true),
        (&[Unacknowledged], "SERVICE_UNAVAILABLE", true),
        (&[Unacknowledged, Fails], "SERVICE_UNAVAILABLE", false),
        (&[Works, Fails], "", true),
        (&[Works, Unacknowledged], "", true),
        (&[Works, Unacknowledged, Fails], "", true),
        (&[Works, Fails, Fails], "", false),
    ];
    for (fates, first, is_answered) in cases {
        let rig = Rig::new().await;
        rig.store.will(fates);
        let reply = rig.buy().await;
        assert_eq!(
            (code(&reply), rig.runs()),
            (first, usize::from(first.is_empty()))
        );
        assert!(!reply.to_string().contains("db.internal"));
        let retry = rig.buy().await;
        if is_answered {
            assert_eq!(bought(&retry), ("buy-1", first.is_empty()));
        } else {
            assert_eq!(code(&retry), rig.in_flight());
        }
    }
}

#[tokio::test]
async fn a_store_that_fails_a_replay_or_a_release_changes_nothing() {
    let rig = Rig::new().await;
    rig.store.will(&[Works, Fails]);
    rig.handlers
        .next_gives(Err(AdcpError::new("BUDGET_TOO_LOW", "More")));
    assert_eq!(code(&rig.buy().await), "BUDGET_TOO_LOW");
    assert_eq!(bought(&rig.buy().await), ("buy-2", false));
    for fates in [&[Fails][..], &[Works, Fails]] {
        rig.store.will(fates);
        assert_eq!(code(&rig.buy().await), "SERVICE_UNAVAILABLE");
    }
    assert_eq!(bought(&rig.buy().await), ("buy-2", true));
}

#[tokio::test]
async fn uncertain_claims_are_listed_in_pages() {
    let rig = Rig::new().await;
    for number in 0..7 {
        (rig.handlers).next_gives(Err(AdcpError::new("CONFLICT", "Timed out").uncertain()));
        rig.call(BUY, order(keyed(number))).await;
    }
    rig.store.age(2 * MINUTE).await;
    let mut listed = Vec::new();
    for size in [2, 2, 2, 1, 0] {
        let page = rig.ledger.uncertain_claims(listed.last(), 2).await.unwrap();
        assert_eq!(page.len(), size);
        listed.extend(page);
    }
    assert_eq!(listed, rig.ledger.uncertain_claims(None, 9).await.unwrap());
}
