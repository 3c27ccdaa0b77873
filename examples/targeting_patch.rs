//! A seller applies the package updates of an `update_media_buy` request, all or none, and answers
//! an unknown package with a protocol error.

use std::collections::HashMap;

use adcp::{Message, Model, Number, v3_2};

type Store = HashMap<String, v3_2::Package>;

const UPDATE: &str = r#"{
    "idempotency_key": "update-tents-2027-0001", "account": {"account_id": "acct-tents"}, "media_buy_id": "buy-301",
    "packages": [
        {"package_id": "pkg-a", "budget": 7500, "targeting_overlay": {"geo_countries": ["DE", "CH"], "language": null}},
        {"package_id": "pkg-b", "paused": true}
    ]
}"#;

const UNKNOWN_PACKAGE: &str = r#"{
    "idempotency_key": "update-tents-2027-0002", "account": {"account_id": "acct-tents"}, "media_buy_id": "buy-301",
    "packages": [{"package_id": "pkg-a", "budget": 100}, {"package_id": "pkg-z", "paused": true}]
}"#;

fn protocol_error(code: v3_2::ErrorCode, message: String, field: String) -> v3_2::Error {
    v3_2::Error::new(code.to_string(), message).with_field(field)
}

fn apply_update(
    package: &mut v3_2::Package,
    update: &v3_2::PackageUpdate,
) -> Result<(), adcp::Error> {
    if let Some(budget) = &update.budget {
        // A null clears the budget.
        package.budget = budget.value().cloned();
    }
    if let Some(paused) = update.paused {
        package.paused = Some(paused);
    }
    if let Some(patch) = &update.targeting_overlay {
        package
            .targeting_overlay
            .get_or_insert_default()
            .apply(patch)?;
    }
    Ok(())
}

fn apply_all(
    store: &mut Store,
    request: &v3_2::UpdateMediaBuyRequest,
) -> Result<(), Box<v3_2::Error>> {
    // Changes go to a copy, so a late failure leaves the store as it was.
    let mut staged = store.clone();
    for (index, update) in request.packages().iter().enumerate() {
        let package = staged.get_mut(&update.package_id).ok_or_else(|| {
            let message = format!(
                "{} has no package {}",
                request.media_buy_id, update.package_id
            );
            protocol_error(
                v3_2::ErrorCode::PackageNotFound,
                message,
                format!("packages[{index}].package_id"),
            )
        })?;
        apply_update(package, update).map_err(|error| {
            protocol_error(
                v3_2::ErrorCode::InvalidRequest,
                error.to_string(),
                format!("packages[{index}]"),
            )
        })?;
    }
    *store = staged;
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let targeting = v3_2::Targeting::new()
        .with_geo_countries_from(["DE", "AT"])
        .with_language_from(["de"])
        .with_geo_regions_exclude_from(["DE-BE"]);
    let packages = [
        v3_2::Package::new("pkg-a")
            .with_budget(5000)
            .with_targeting_overlay(targeting),
        v3_2::Package::new("pkg-b")
            .with_budget(2000)
            .with_paused(false),
    ];
    let mut store: Store = packages
        .into_iter()
        .map(|package| (package.package_id.clone(), package))
        .collect();

    let request = v3_2::UpdateMediaBuyRequest::from_json(UPDATE)?;
    assert!(request.validate()?.is_empty());
    apply_all(&mut store, &request)
        .map_err(|error| format!("{}: {}", error.code, error.message))?;
    println!("applied {} updates", request.packages().len());

    let wanted = v3_2::Targeting::new()
        .with_geo_countries_from(["DE", "CH"])
        .with_geo_regions_exclude_from(["DE-BE"]);
    assert_eq!(store["pkg-a"].targeting_overlay, Some(wanted));
    assert_eq!(store["pkg-a"].budget, Some(Number::from(7500)));
    assert_eq!(store["pkg-b"].paused, Some(true));

    let before = store.clone();
    let request = v3_2::UpdateMediaBuyRequest::from_json(UNKNOWN_PACKAGE)?;
    let error = apply_all(&mut store, &request).expect_err("pkg-z is not stored");
    println!("refused: {}", error.to_json()?);
    assert_eq!(error.code, "PACKAGE_NOT_FOUND");
    assert_eq!(store, before);

    let mut stored: Vec<_> = store.values().collect();
    stored.sort_by(|a, b| a.package_id.cmp(&b.package_id));
    for package in stored {
        println!("{}", package.to_json()?);
    }
    Ok(())
}
