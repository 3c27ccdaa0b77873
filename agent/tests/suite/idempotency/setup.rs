//! Settings, capabilities, other application releases, and stored rows.

use adcp::{App3_1, Direction, Json, Release, Speaks, v3_1};
use adcp_agent::store::{Change, Key, MemoryStore, Row, Store};
use adcp_agent::{Identity, Invocation, Seller, Transport};
use futures_util::FutureExt;

use super::*;
use crate::older_sellers::Untyped3_0;
use crate::support::bare_seller;

#[tokio::test]
async fn the_capabilities_declare_the_ledgers_window() {
    everywhere(async |rig| {
        let rig = rig
            .replica(|it| it.replay_window(2 * DAY).lease(2 * MINUTE))
            .await;
        let declared = rig.call("get_adcp_capabilities", json!({})).await;
        let expected =
            json!({"supported": true, "replay_ttl_seconds": 172_800, "in_flight_max_seconds": 120});
        assert_eq!(declared["adcp"]["idempotency"], expected);
    })
    .await;
}

#[test]
fn settings_out_of_range_are_refused() {
    let new = || Ledger::builder(MemoryStore::new());
    for (builder, setting) in [
        (new().replay_window(59 * MINUTE), "replay_window"),
        (new().replay_window(8 * DAY), "replay_window"),
        (new().lease(2 * DAY), "lease"),
        (new().rate_limit(0, 1), "rate_limit"),
    ] {
        assert!(
            builder
                .build()
                .unwrap_err()
                .to_string()
                .starts_with(setting)
        );
    }
    let ledger = new().build().unwrap();
    bare_seller().ledger(ledger.clone()).build().unwrap();
    let other = Seller::builder_for::<App3_1>("Old")
        .protocol("signals")
        .ledger(ledger);
    assert!(other.build().unwrap_err().to_string().starts_with("ledger"));
}

#[test]
fn dispatch_needs_no_runtime() {
    let seller = Handlers::default()
        .seller()
        .ledger(Ledger::new(MemoryStore::new()));
    let seller = seller.build().unwrap();
    for is_replay in [false, true] {
        let call = Invocation::new(Transport::Mcp, BUY, order(json!({})).to_string());
        let reply = seller
            .dispatch(call.identity(Identity::new("ann")))
            .now_or_never();
        let reply = serde_json::from_str(&reply.unwrap().json).unwrap();
        assert_eq!(bought(&reply), ("buy-1", is_replay));
    }
}

impl Speaks<Json> for Untyped3_0 {
    type Response = Json;
    const TOOL: &str = BUY;
    const DIRECTION: Direction = Direction::Request;
    const MESSAGE_RELEASE: Release = V3_0;
}

#[tokio::test]
async fn answers_and_tasks_outlive_the_applications_release() {
    let rig = Rig::new().await.speaking(V3_0);
    let old_buy = json!({"media_buy_id": "old", "status": "active", "confirmed_at": "2030-01-01T00:00:00Z", "revision": 1, "packages": []});
    let (ledger, answer) = (Ledger::new(rig.store.clone()), old_buy.clone());
    let oldest = Seller::builder_for::<Untyped3_0>("Old")
        .protocol("signals")
        .ledger(ledger.clone());
    let oldest = oldest.handle(move |request: Json, context| {
        std::future::ready(match request.get("po_number") {
            Some(_) => context.start_task().and_then(|task| task.submitted()),
            None => Ok(model(answer.clone())),
        })
    });
    let older = Seller::builder_for::<App3_1>("Old").protocol("signals");
    let older = (older.ledger(Ledger::new(rig.store.clone())))
        .handle(async |_: v3_1::CreateMediaBuyRequest, _| Ok(model(confirmation())));
    let (oldest, older) = (
        rig.at(oldest.build().unwrap()).await,
        rig.at(older.build().unwrap()).await,
    );

    assert_eq!(bought(&oldest.buy().await), ("old", false));
    let submitted = oldest
        .call(BUY, order(with(keyed(1), json!({"po_number": "7"}))))
        .await;
    let task = ledger.open_tasks(None, 9).await.unwrap().remove(0);
    assert_eq!(task.complete(&model::<Json>(old_buy)).await, Ok(true));
    for buyer in [oldest, older.speaking(V3_1), rig.speaking(V3_2)] {
        let state = if buyer.release == V3_0 {
            "status"
        } else {
            "media_buy_status"
        };
        let replay = buyer.buy().await;
        assert_eq!(
            (bought(&replay), &replay[state]),
            (("old", true), &json!("active"))
        );
        let question = json!({"task_id": submitted["task_id"], "include_result": true});
        assert_eq!(
            buyer.call("tasks/get", question).await["result"][state],
            "active"
        );
        assert_eq!(
            buyer.call("tasks/list", json!({})).await["tasks"][0]["status"],
            "completed"
        );
    }
}

#[tokio::test]
async fn claims_of_the_first_format_are_read() {
    const ID: &str = "4174805cac71282c0f61ceac987e4bd9fbb3da3cb204a2f672fea91f9c11759e";
    const SENT: &str = "sha256:6g2doiIfmZa3d2CcAkgpD4STk4KIX19CLG2pGLE6SF4";
    let response = r#"{"response":{"release":"3.2","json":{"media_buy_id":"kept","confirmed_at":null,"revision":1,"packages":[]}}}"#;
    let error = r#"{"error":{"code":"COMMITTED_RESOURCE_PURGED","message":"Gone"}}"#;
    let kept = |state, answer| {
        format!(r#"{{"{state}":{{"answer":{answer},"replay_until":99999999999999}}}}"#)
    };
    for (state, outcome) in [
        (
            r#"{"running":{"attempt":"a","lease_until":2}}"#.to_owned(),
            "IDEMPOTENCY_IN_FLIGHT",
        ),
        (kept("answered", response), ""),
        (kept("settled", response), ""),
        (kept("answered", error), "COMMITTED_RESOURCE_PURGED"),
    ] {
        let row = format!(
            r#"{{"version":1,"record":{{"request":{{"tool":"create_media_buy","release":"3.2","sent":"{SENT}","upgraded":[]}},"caller":"ann","key_prefix":"5b1f0c1e","claimed_at":1,"state":{state}}}}}"#
        );
        let (rig, key) = (Rig::new().await, Key::new("claims", "all", ID));
        rig.store
            .rows
            .commit(&[Change::new(key, None, Some(Row::new(row)))])
            .await
            .unwrap();
        assert_eq!((code(&rig.buy().await), rig.runs()), (outcome, 0));
    }
}
