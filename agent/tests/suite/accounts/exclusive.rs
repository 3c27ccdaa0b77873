//! Who holds an account under the `exclusive` policy.

use adcp::{AccountKeys, Release, V3_1, V3_2};
use adcp_agent::{AdcpError, Call, Delivery};
use serde_json::{Value, json};

use super::buyer::*;
use super::stores::key;

fn is_admitted(buyer: &Buyer, release: Release, account: Value) -> bool {
    buyer.read(release, account).wire != Value::Null
}

#[test]
fn the_first_key_holds_the_account_until_it_is_forgotten() {
    for (first, second) in [
        (paying("EUR"), paying("USD")),
        (plain(), paying("USD")),
        (paying("EUR"), plain()),
    ] {
        let buyer = Buyer::new(AccountKeys::Exclusive);
        buyer.provision(V3_1, first.clone());
        let refused = buyer.provision(V3_1, second.clone());
        assert_eq!(refused.wire, Value::Null);
        assert_eq!(refused.result["adcp_error"]["code"], "UNSUPPORTED_FEATURE");
        assert_eq!(
            refused.result["adcp_error"]["details"]["pointer"],
            "/accounts/0"
        );
        assert!(is_admitted(&buyer, V3_1, first.clone()));
        assert!(!is_admitted(&buyer, V3_1, second.clone()));
        assert!(now(buyer.registry.forget(&key(&first))).unwrap());
        assert!(is_admitted(&buyer, V3_1, second));
    }
}

#[test]
fn after_an_upgrade_only_the_reduced_key_is_taken() {
    let mut buyer = Buyer::new(AccountKeys::Share);
    buyer.provision(V3_1, paying("EUR"));
    buyer.options = buyer.options.account_keys(AccountKeys::Exclusive);
    assert!(is_admitted(&buyer, V3_2, paying("EUR")));
    assert!(is_admitted(&buyer, V3_2, paying("USD")));
    assert!(!is_admitted(&buyer, V3_2, plain()));
    now(buyer.registry.complete_migration(&key(&paying("EUR")))).unwrap();
    assert!(is_admitted(&buyer, V3_2, plain()));
}

#[test]
fn a_refused_request_claims_nothing() {
    let buyer = Buyer::new(AccountKeys::Exclusive);
    let socks = |currency| {
        with(
            paying(currency),
            "brand",
            json!({"domain": "socks.example"}),
        )
    };
    assert_eq!(
        buyer.sync(V3_1, &[socks("EUR"), socks("USD")], &[]).wire,
        Value::Null
    );
    let invalid = json!({"account": socks("EUR"), "media_buy_ids": 7});
    assert_eq!(
        buyer
            .call(V3_1, "get_media_buys", &invalid, synced(&[]))
            .wire,
        Value::Null
    );
    buyer.provision(V3_1, paying("EUR"));
    assert_eq!(
        buyer.sync(V3_1, &[socks("EUR"), paying("USD")], &[]).wire,
        Value::Null
    );
    assert!(is_admitted(&buyer, V3_1, socks("NOK")));
}

#[test]
fn a_claim_stands_unless_the_seller_is_known_to_have_done_nothing() {
    let request = provisioning(&[paying("EUR")]);
    let rehearsal = with(request.clone(), "dry_run", true);
    for (index, (request, reply, stands)) in [
        (&request, Reply::None(Delivery::Unknown), true),
        (&request, error("INTERNAL_ERROR"), true),
        (&request, synced(&[]), true),
        (&request, Reply::None(Delivery::NotSent), false),
        (&request, error("RATE_LIMITED"), false),
        (
            &request,
            synced(&[failed_row("BILLING_NOT_SUPPORTED")]),
            false,
        ),
        (&rehearsal, synced(&[row(plain(), "acct-1")]), false),
    ]
    .into_iter()
    .enumerate()
    {
        let buyer = Buyer::new(AccountKeys::Exclusive);
        buyer.call(V3_1, "sync_accounts", request, reply);
        assert_eq!(
            !is_admitted(&buyer, V3_1, paying("USD")),
            stands,
            "case {index}"
        );
    }
}

#[test]
fn one_calls_failure_does_not_release_the_claim_of_another() {
    let buyer = Buyer::new(AccountKeys::Exclusive);
    let call = Call::new(
        "sync_accounts",
        provisioning(&[paying("EUR")]).to_string(),
        buyer.options.clone(),
    )
    .unwrap();
    let [first, second] =
        [(); 2].map(|()| now(buyer.registry.prepare(&call, V3_1.into())).unwrap());
    for (outgoing, stands) in [(&first, true), (&first, true), (&second, false)] {
        let mut result = outgoing.fail(
            AdcpError::new("SERVICE_UNAVAILABLE", "gone"),
            Delivery::NotSent,
        );
        now(buyer.registry.settle(outgoing, &mut result));
        assert_eq!(!is_admitted(&buyer, V3_1, paying("USD")), stands);
    }
}
