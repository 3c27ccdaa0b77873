//! A creative's assets in an older release. Each rule runs on its map of them.

use crate::convert::{Engine, Flow};
use crate::json::{Document, Kind, New, ValueId};
use crate::report::{LossClass, LossReason};
use crate::tables::Step;

const IMPRESSION: &str = "impression_tracker";
const CLICK: &str = "click_tracker";
const VIEWABILITY: &str = "viewability_tracker";

/// From 3.1 a slot may hold a list of assets. A list of one is that asset.
pub(super) fn unwrap_single(engine: &mut Engine, assets: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let lists = (document.children(assets)).filter(|slot| document.kind(*slot) == Kind::Array);
    let singles: Vec<_> = lists
        .filter_map(|list| Some((list, document.first_child(list)?)))
        .filter(|(_, asset)| {
            document.member(*asset, "asset_type").is_some()
                && document.next_sibling(*asset).is_none()
        })
        .collect();
    for (list, asset) in singles {
        engine.rewrote(list, step.rule.label())?;
        engine.document.replace(list, New::Copy(asset))?;
    }
    Ok(())
}

/// A `pixel_tracker` becomes a `url` asset, whose key alone says when it fires.
pub(super) fn respell_pixels(engine: &mut Engine, assets: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let pixels: Vec<_> = (document.children(assets))
        .filter(|asset| document.member_str(*asset, "asset_type") == Some("pixel_tracker"))
        .filter_map(|asset| {
            let event = document.member(asset, "event")?;
            Some((asset, event, older_key(document.as_str(event)?)))
        })
        .collect();
    if pixels.is_empty() {
        return Ok(());
    }
    // A key that is taken, or that two pixels want, goes to nobody.
    let free = [IMPRESSION, CLICK, VIEWABILITY].map(|key| {
        let claims = pixels.iter().filter(|(_, _, (wanted, _))| *wanted == key);
        (claims.count() == 1 && document.member(assets, key).is_none()).then_some(key)
    });

    for (asset, event, (key, is_exact)) in pixels {
        let is_moving = free.contains(&Some(key));
        if is_exact && (is_moving || engine.document.key(asset) == key) {
            engine.absorb(event, step)?;
        } else {
            engine.lose_harmlessly(event, LossReason::FieldUnavailable)?;
        }
        respell_pixel(engine, asset, step)?;
        if is_moving {
            engine.rewrote(asset, step.rule.label())?;
            engine.document.rename(asset, key)?;
        }
    }
    Ok(())
}

/// The 3.0 key of an event, and whether the key says all that the event does.
fn older_key(event: &str) -> (&'static str, bool) {
    match event {
        "impression" => (IMPRESSION, true),
        "click" => (CLICK, true),
        "custom" => (IMPRESSION, false),
        _ => (VIEWABILITY, false),
    }
}

fn respell_pixel(engine: &mut Engine, asset: ValueId, step: &Step) -> Flow {
    match engine.document.member(asset, "method") {
        Some(method) if engine.document.text(method) == "img" => engine.absorb(method, step)?,
        // The URL is still fetched, but the script does not run.
        Some(method) => engine.lose_harmlessly(method, LossReason::FieldUnavailable)?,
        None => {}
    }
    if let Some(name) = engine.document.member(asset, "custom_event_name") {
        engine.lose_harmlessly(name, LossReason::FieldUnavailable)?;
    }
    for (member, text) in [("asset_type", "url"), ("url_type", "tracker_pixel")] {
        engine.write(asset, member, New::String(text), step.rule.label())?;
    }
    Ok(())
}

/// Runs once the assets have been projected. The creative stays, since it may have been paid for.
pub(super) fn report_omissions(engine: &mut Engine, assets: ValueId, _: &Step) -> Flow {
    let count = |document: &Document| document.children(assets).count();
    if engine.document.with_dropped(count) == count(&engine.document) {
        return Ok(());
    }
    let why = "these are only some of the creative's assets";
    engine.misread(assets, LossClass::Advisory, why)
}
