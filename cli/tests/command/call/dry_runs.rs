//! `--dry-run` shows what a real run then sends, and changes nothing.

use std::fs;

use adcp::{V3_0, V3_1, V3_2};
use serde_json::json;
use tempfile::TempDir;

use super::sellers::Shop;
use super::{BUY, SYNC, edited};
use crate::shell::{Shell, run};
use crate::update;

#[test]
fn it_prints_exactly_what_a_real_run_sends() {
    let shop = Shop::of(&[V3_0]);
    shop.answers(
        "sync_accounts",
        json!({"status": "completed", "accounts": []}),
    );
    for call in shop.on_both_transports() {
        let sync = format!("{call} sync_accounts --wait 9");
        let shown = run(&format!("{sync} --dry-run"), SYNC).ends(
            0,
            &[
                "would send sync_accounts in 3.0",
                "loss: /accounts/0/currency",
            ],
        );
        assert!(shop.take("sync_accounts").is_empty());
        run(&sync, SYNC).json();
        assert_eq!(shop.take("sync_accounts"), [shown]);
    }
}

#[test]
fn with_a_server_version_it_connects_to_nothing() {
    let shop = Shop::of(&[V3_2]);
    let dry = format!("{} create_media_buy --dry-run", shop.call());
    assert_eq!(
        run(&format!("{dry} --server-version 3.1"), BUY).json()["adcp_version"],
        "3.1"
    );
    run(&format!("{dry} --server-version 3.1"), "{}").fails(1, "would not be sent");
    run(&format!("{dry} --server-version 3.2 --ceiling 3.0"), BUY)
        .fails(1, "the seller's releases are 3.2");
    run(
        &format!("{dry} --server-version 3.2"),
        r#"{"adcp_version": "x"}"#,
    )
    .fails(1, "would not be sent");
    assert_eq!(shop.take_authorizations(), []);
    assert_eq!(run(&dry, BUY).json()["adcp_version"], "3.2");
    assert_ne!(shop.take_authorizations(), []);
}

#[test]
fn it_reads_the_account_store_and_leaves_it_as_it_is() {
    let (shop, folder) = (Shop::of(&[V3_1]), TempDir::new().unwrap());
    let row = json!({"action": "created", "brand": {"domain": "boots.example"}, "operator": "agency.example", "status": "active"});
    shop.answers(
        "sync_accounts",
        json!({"status": "completed", "accounts": [row]}),
    );
    let file = folder.path().join("accounts.db");
    let sync = format!(
        "{} sync_accounts --account-keys exclusive --accounts sqlite:{}",
        shop.call(),
        file.display()
    );
    let dry = format!("{sync} --dry-run");
    run(&dry, SYNC).json();
    assert!(!file.exists());

    run(&sync, SYNC).json();
    let before = fs::read(&file).unwrap();
    let rival = edited(SYNC, |sync| sync["accounts"][0]["currency"] = "USD".into());
    run(&dry, &rival).fails(1, "a different key already holds the account");
    run(&format!("{dry} --buyer-name other"), &rival).json();
    run(&format!("{dry} --seller-name other"), &rival).json();
    assert!(fs::read(&file).unwrap() == before);
}

#[test]
fn a_patch_is_merged_with_the_stored_overlay() {
    let (shop, shell) = (
        Shop::of(&[V3_1]),
        Shell::new().file("stored.json", r#"{"language": ["nb"]}"#),
    );
    let patch = update(json!({"packages": [{"package_id": "p", "targeting_overlay": {}}]}));
    let dry = format!(
        "{} update_media_buy --dry-run --stored-overlay stored.json",
        shop.call()
    );
    let shown = shell.run(&dry, patch).json();
    assert_eq!(
        shown["packages"][0]["targeting_overlay"],
        json!({"language": ["nb"]})
    );
}
