//! Reads a seller's versions, targeting support and features from its capabilities.
//!
//! `cargo run --example capabilities`

use adcp::v3_2::{
    GetAdcpCapabilitiesResponse,
    GetAdcpCapabilitiesResponseMediaBuyExecutionTargetingGeoRegions as Regions,
};

const ANSWER: &str = r#"{
    "status": "completed",
    "adcp": {
        "major_versions": [3],
        "supported_versions": ["3.1", "3.2"],
        "idempotency": {"supported": true, "replay_ttl_seconds": 86400}
    },
    "supported_protocols": ["media_buy"],
    "media_buy": {
        "features": {"inline_creative_management": true, "night_rates": true},
        "execution": {"targeting": {
            "geo_countries": true,
            "geo_regions": {"countries": {"NO": {"all_values": true}}},
            "language": {"supported": true, "supported_languages": ["nb", "en"]}
        }}
    }
}"#;

fn main() -> Result<(), adcp::Error> {
    let seller = GetAdcpCapabilitiesResponse::from_json(ANSWER)?;
    println!("Releases: {}", seller.adcp.supported_versions().join(", "));
    if let Some(seconds) = seller.adcp.idempotency.replay_ttl_seconds() {
        println!("Replays a request for {seconds} s");
    }

    let media_buy = seller.media_buy.unwrap_or_default();
    let features = media_buy.features.unwrap_or_default();
    println!(
        "Takes creatives inline: {}",
        features.inline_creative_management == Some(true)
    );
    for (name, is_on) in &features.extra {
        println!("Its own feature {name}: {is_on}");
    }

    let targeting = media_buy
        .execution
        .and_then(|execution| execution.targeting)
        .unwrap_or_default();
    println!(
        "Targets countries: {}",
        targeting.geo_countries == Some(true)
    );
    match targeting.geo_regions {
        Some(Regions::GeoRegionSupport(support)) => support
            .countries
            .iter()
            .for_each(|(country, _)| println!("Targets regions in {country}")),
        Some(Regions::Bool(true)) => println!("Targets regions"),
        _ => println!("Does not target regions"),
    }
    if let Some(languages) = (targeting.language.as_ref()).and_then(|it| it.supported_languages()) {
        println!("Targets languages: {}", languages.join(", "));
    }
    Ok(())
}
