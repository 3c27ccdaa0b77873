//! The formats of fixtures, which have legacy ids that no catalogue defines.

use adcp::Json;
use adcp_agent::formats::Formats;
use serde_json::{Value, json};

/// The owner of an id whose fixture names none.
pub const OWNER: &str = "https://trails.example/";

/// Lets a creative of any format reach the handler, which fails that one and keeps the others.
pub fn formats() -> Formats {
    Formats::new().converter(|id| Some(declaration(id.get("id")?.as_str()?).into()))
}

/// Guesses a format from its name, which will do for tests.
pub fn declaration(id: &str) -> Value {
    let size = id.split('_').find_map(|word| {
        let (width, height) = word.split_once('x')?;
        Some((width.parse::<u16>().ok()?, height.parse::<u16>().ok()?))
    });
    let (kind, params) = match (id.split('_').next(), size) {
        (Some("video"), _) => ("video_hosted", json!({})),
        (Some("audio"), _) => ("audio_hosted", json!({})),
        (Some("native"), _) => ("native_in_feed", json!({})),
        (_, Some((width @ 1.., height @ 1..))) => {
            ("image", json!({"width": width, "height": height}))
        }
        _ => ("image", json!({})),
    };
    json!({"format_kind": kind, "params": params})
}

/// The option that stands for a legacy id.
pub fn option(id: &Json) -> Json {
    let name = id.get("id").and_then(Json::as_str).unwrap_or_default();
    let mut option = declaration(name);
    option["format_option_id"] = name.into();
    option["v1_format_ref"] = json!([id]);
    option.into()
}
