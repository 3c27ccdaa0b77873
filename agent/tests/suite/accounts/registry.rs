//! Reduce, correlate, retain, reuse and forget.

use std::sync::atomic::Ordering;

use adcp::{AccountKeys, OnLoss, V3_0, V3_1, V3_2};
use adcp_agent::{CallOptions, Delivery};
use serde_json::{Value, json};

use super::buyer::*;
use super::stores::key;

#[test]
fn a_reduced_key_is_retained_until_its_migration_is_completed() {
    let withheld = |at| {
        ["brand/countries", "currency", "operator_unit", "timezone"]
            .map(|name| format!("{at}/{name}"))
    };
    for release in [V3_0, V3_1] {
        let buyer = Buyer::new(AccountKeys::Share);
        let provisioned = buyer.provision(release, full());
        assert_eq!(
            provisioned.wire["accounts"],
            provisioning(&[plain()])["accounts"]
        );
        assert_eq!(
            provisioned.lost("field_unavailable"),
            withheld("/accounts/0")
        );
        assert_eq!(
            json!(buyer.record(&full())),
            json!({
                "key": key(&full()), "account_id": "acct-1", "status": "active", "wire_key": plain(), "wire_version": release.name(),
            })
        );
        assert_eq!(*buyer.read(release, full()).migrations(), Value::Null);

        // Neither the order of countries nor a unit's name is part of the key.
        let mut respelt = with(
            full(),
            "operator_unit",
            json!({"id": "emea", "name": "EMEA"}),
        );
        respelt["brand"]["countries"] = json!(["NO", "SE"]);
        let later = buyer.read(V3_2, respelt);
        assert_eq!(later.wire["account"], plain());
        assert_eq!(
            later.lost("account_identity_migration_pending"),
            withheld("/account")
        );
        assert_eq!(
            *later.migrations(),
            json!([
                {"pointer": "/account", "provisioned_wire_version": release.name(), "wire_version": "3.2"},
            ])
        );
        assert_eq!(
            buyer.read(V3_2, paying("USD")).wire["account"],
            paying("USD")
        );

        // Syncing again, at the upgraded seller, completes nothing.
        let again = buyer.sync(
            V3_2,
            &[full()],
            &[with(row(plain(), "acct-1"), "status", "suspended")],
        );
        assert_eq!(again.wire["accounts"], provisioned.wire["accounts"]);
        let record = buyer.record(&full()).unwrap();
        assert_eq!(
            (record.status.as_deref(), record.wire_version.as_deref()),
            (Some("suspended"), Some(release.name()))
        );

        assert!(now(buyer.registry.complete_migration(&key(&full()))).unwrap());
        assert!(!now(buyer.registry.complete_migration(&key(&full()))).unwrap());
        let migrated = buyer.read(V3_2, full());
        assert_eq!(
            (&migrated.wire["account"], migrated.migrations()),
            (&full(), &Value::Null)
        );
        assert_eq!(buyer.account_id(&full()).unwrap(), "acct-1");
    }
}

#[test]
fn a_retained_key_is_substituted_wherever_a_request_can_hold_one() {
    let buyer = Buyer::new(AccountKeys::Share);
    buyer.provision(V3_1, paying("EUR"));
    let account = json!({"account": paying("EUR")});
    let agent = json!({"url": "https://governance.example/", "authentication": {"schemes": ["Bearer"], "credentials": "x".repeat(32)}});
    let usage = with(with(account.clone(), "vendor_cost", 5), "currency", "EUR");
    let period = json!({"start": "2030-01-01T00:00:00Z", "end": "2030-01-02T00:00:00Z"});
    for (tool, request, pointer) in [
        (
            "sync_accounts",
            mutation("accounts", json!([account])),
            "/accounts/0/account",
        ),
        (
            "sync_governance",
            mutation(
                "accounts",
                json!([with(account.clone(), "governance_agents", json!([agent]))]),
            ),
            "/accounts/0/account",
        ),
        (
            "report_usage",
            with(
                mutation("usage", json!([usage])),
                "reporting_period",
                period,
            ),
            "/usage/0/account",
        ),
        (
            "list_creatives",
            json!({"filters": {"accounts": [paying("USD"), paying("EUR")]}}),
            "/filters/accounts/1",
        ),
    ] {
        let called = buyer.call(V3_2, tool, &request, error("RATE_LIMITED"));
        assert_eq!(
            called.wire.pointer(pointer),
            Some(&plain()),
            "{}",
            called.result
        );
        assert_eq!(called.migrations()[0]["pointer"], pointer);
    }
}

#[test]
fn rows_are_matched_by_what_they_echo_and_not_by_their_order() {
    let buyer = Buyer::new(AccountKeys::Share);
    let sandbox = |key, flag: bool| with(key, "sandbox", flag);
    let socks = |key| with(key, "brand", json!({"domain": "socks.example"}));
    let keys = [
        paying("EUR"),
        sandbox(paying("EUR"), true),
        socks(paying("USD")),
    ];
    let rows = [
        row(socks(plain()), "socks"),
        row(sandbox(plain(), true), "trial"),
        row(sandbox(plain(), false), "live"),
    ];
    buyer.sync(V3_1, &keys, &rows);
    assert_eq!(
        keys.map(|key| buyer.account_id(&key).unwrap()),
        ["live", "trial", "socks"]
    );

    let buyer = Buyer::new(AccountKeys::Share);
    buyer.sync(
        V3_2,
        &[paying("EUR"), paying("USD")],
        &[row(paying("USD"), "dollars"), row(paying("EUR"), "euros")],
    );
    let record = buyer.record(&paying("EUR")).unwrap();
    assert_eq!(
        (record.account_id.as_deref(), record.wire_key),
        (Some("euros"), None)
    );
}

#[test]
fn what_is_in_doubt_is_not_recorded_and_the_result_says_so() {
    let (euros, both) = ([paying("EUR")], [paying("EUR"), paying("USD")]);
    let twice = |second| vec![row(plain(), "acct-1"), row(plain(), second)];
    for (keys, rows, unrecorded) in [
        (
            &both[..],
            twice("acct-1"),
            json!(["/accounts/0", "/accounts/1"]),
        ),
        (&euros, twice("acct-2"), json!(["/accounts/0"])),
        (
            &euros,
            vec![row(with(plain(), "operator", "other.example"), "acct-1")],
            json!(["/accounts/0"]),
        ),
        (
            &euros,
            vec![with(plain(), "status", "active")],
            json!(["/accounts/0"]),
        ),
        (
            &euros,
            vec![failed_row("BILLING_NOT_SUPPORTED")],
            Value::Null,
        ),
    ] {
        let buyer = Buyer::new(AccountKeys::Share);
        let called = buyer.sync(V3_1, keys, &rows);
        assert_eq!(
            called.wire["accounts"].as_array().unwrap().len(),
            keys.len()
        );
        assert_eq!(
            called.result["metadata"]["unrecorded_accounts"], unrecorded,
            "{rows:?}"
        );
        assert_eq!(now(buyer.registry.records()).unwrap(), []);
    }
}

#[test]
fn a_dry_run_is_not_recorded() {
    let (buyer, rows) = (Buyer::new(AccountKeys::Share), [row(plain(), "acct-1")]);
    let request = provisioning(&[paying("EUR")]);
    buyer.call(
        V3_1,
        "sync_accounts",
        &with(request.clone(), "dry_run", true),
        synced(&rows),
    );
    buyer.call(
        V3_1,
        "sync_accounts",
        &request,
        Reply::Data(json!({"status": "completed", "dry_run": true, "accounts": rows})),
    );
    assert_eq!(buyer.record(&paying("EUR")), None);
}

#[test]
fn a_time_zone_that_the_seller_chose_is_ignored() {
    let buyer = Buyer::new(AccountKeys::Share);
    buyer.sync(
        V3_2,
        &[paying("EUR")],
        &[row(with(paying("EUR"), "timezone", "UTC"), "acct-1")],
    );
    assert_eq!(buyer.account_id(&paying("EUR")).unwrap(), "acct-1");
}

#[test]
fn a_buy_under_a_key_that_was_never_synced_retains_it_too() {
    let request = json!({
        "idempotency_key": "0123456789abcdef", "account": paying("EUR"), "brand": {"domain": "boots.example"},
        "start_time": "asap", "end_time": "2031-01-01T00:00:00Z",
        "packages": [{"product_id": "guides", "pricing_option_id": "cpm", "budget": 500}],
    });
    let bought = json!({"media_buy_id": "buy-1", "packages": []});
    let unsent = json!({"code": "VERSION_UNSUPPORTED", "message": "no", "details": {"handler_completed": true}});
    for (reply, is_retained) in [
        (Reply::Data(with(bought.clone(), "revision", 1)), true),
        // Without a revision the answer cannot be converted, but the buy has been made.
        (Reply::Data(bought), true),
        (Reply::Error(unsent), true),
        (error("BUDGET_TOO_LOW"), false),
        (Reply::None(Delivery::NotSent), false),
    ] {
        let buyer = Buyer::new(AccountKeys::Share);
        buyer.read(V3_0, paying("EUR"));
        let called = buyer.call(V3_0, "create_media_buy", &request, reply);
        assert_eq!(
            buyer.read(V3_2, paying("EUR")).wire["account"] == plain(),
            is_retained,
            "{}",
            called.result
        );
    }
}

#[test]
fn only_forgetting_and_account_not_found_delete_a_record() {
    let (buyer, request) = (
        Buyer::new(AccountKeys::Share),
        json!({"account": paying("EUR")}),
    );
    buyer.provision(V3_1, paying("EUR"));
    for reply in [
        error("ACCOUNT_SUSPENDED"),
        error("ACCOUNT_MOVED"),
        error("INTERNAL_ERROR"),
        Reply::None(Delivery::Unknown),
    ] {
        buyer.call(V3_2, "get_media_buys", &request, reply);
    }
    buyer.sync(
        V3_2,
        &[paying("EUR")],
        &[failed_row("BILLING_NOT_SUPPORTED")],
    );
    assert!(now(buyer.registry.forget(&key(&paying("EUR")))).unwrap());
    assert!(!now(buyer.registry.forget(&key(&paying("EUR")))).unwrap());

    buyer.provision(V3_1, paying("EUR"));
    buyer.call(V3_2, "get_media_buys", &request, error("ACCOUNT_NOT_FOUND"));
    assert_eq!(
        buyer.read(V3_2, paying("EUR")).wire["account"],
        paying("EUR")
    );

    buyer.provision(V3_1, paying("EUR"));
    buyer.sync(V3_2, &[paying("EUR")], &[failed_row("ACCOUNT_NOT_FOUND")]);
    assert_eq!(buyer.record(&paying("EUR")), None);
}

#[test]
fn of_several_accounts_only_the_one_that_the_error_names_is_forgotten() {
    let (buyer, keys) = (
        Buyer::new(AccountKeys::Share),
        [paying("EUR"), paying("USD")],
    );
    for key in &keys {
        buyer.provision(V3_1, key.clone());
    }
    let known_after = |reply| {
        buyer.call(
            V3_2,
            "list_creatives",
            &json!({"filters": {"accounts": keys}}),
            reply,
        );
        keys.each_ref().map(|key| buyer.record(key).is_some())
    };
    assert_eq!(known_after(error("ACCOUNT_NOT_FOUND")), [true, true]);
    let placed =
        json!({"code": "ACCOUNT_NOT_FOUND", "message": "no", "field": "filters.accounts[1]"});
    assert_eq!(known_after(Reply::Error(placed)), [true, false]);
}

#[test]
fn the_keys_on_one_account_can_be_listed() {
    let buyer = Buyer::new(AccountKeys::Share);
    buyer.provision(V3_1, paying("EUR"));
    buyer.provision(V3_0, paying("USD"));
    buyer.sync(V3_2, &[paying("NOK")], &[row(paying("NOK"), "acct-2")]);
    let sharing =
        |currency| json!(now(buyer.registry.keys_sharing(&key(&paying(currency)))).unwrap());
    assert_eq!(sharing("USD"), json!([paying("EUR"), paying("USD")]));
    assert_eq!(sharing("NOK"), json!([paying("NOK")]));
    let by_id = now(buyer
        .registry
        .keys_sharing(&key(&json!({"account_id": "acct-1"}))))
    .unwrap();
    assert_eq!(json!(by_id), sharing("EUR"));
}

#[test]
fn a_policy_that_refuses_sends_neither_a_reduced_key_nor_a_second_one() {
    for options in [
        CallOptions::new().account_keys(AccountKeys::Refuse),
        CallOptions::new().on_loss(OnLoss::Refuse),
    ] {
        let mut buyer = Buyer::new(AccountKeys::Share);
        buyer.provision(V3_1, paying("EUR"));
        buyer.options = options;
        for (release, pointer) in [(V3_1, "/account/currency"), (V3_2, "/account")] {
            let called = buyer.read(release, paying("EUR"));
            assert_eq!(called.wire, Value::Null);
            assert_eq!(called.result["adcp_error"]["code"], "UNSUPPORTED_FEATURE");
            assert_eq!(called.result["adcp_error"]["field"], pointer);
        }
        assert_eq!(buyer.read(V3_1, plain()).wire["account"], plain());
    }
}

#[test]
fn a_store_that_cannot_be_read_stops_only_calls_that_name_an_account() {
    let buyer = Buyer::new(AccountKeys::Share);
    buyer.store.fails_reads.store(true, Ordering::Relaxed);
    let Called { wire, result } = buyer.provision(V3_2, paying("EUR"));
    assert_eq!(
        (wire, &result["metadata"]["delivery"]),
        (Value::Null, &json!("not_sent"))
    );
    assert_eq!(
        result["adcp_error"]["message"],
        "the account store faulty is unavailable: the disk is gone"
    );
    assert_eq!(result["adcp_error"]["recovery"], "transient");
    assert_eq!(result["metadata"]["idempotency_key"], "0123456789abcdef");
    assert_ne!(
        buyer
            .call(V3_2, "list_accounts", &json!({}), synced(&[]))
            .wire,
        Value::Null
    );
}

#[test]
fn a_store_that_cannot_be_written_leaves_the_sellers_answer_standing() {
    let mut buyer = Buyer::new(AccountKeys::Share);
    buyer.store.fails_writes.store(true, Ordering::Relaxed);
    let result = buyer.provision(V3_1, paying("EUR")).result;
    assert_eq!(
        json!([result["status"], result["adcp_error"]]),
        json!(["completed", null])
    );
    assert_eq!(result["data"]["accounts"][0]["account_id"], "acct-1");
    assert_eq!(
        result["metadata"]["account_store_error"]["details"]["account_store"],
        "unavailable"
    );

    // A claim is written first, so this request is never sent.
    buyer.options = buyer.options.account_keys(AccountKeys::Exclusive);
    assert_eq!(buyer.provision(V3_1, paying("EUR")).wire, Value::Null);
}
