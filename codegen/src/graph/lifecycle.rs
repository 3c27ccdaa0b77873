//! What a schema's annotations say of its past and future.

use serde_json::Value;

/// Annotations assert nothing, so one of another shape than expected is ignored.
#[derive(Default)]
#[cfg_attr(
    not(feature = "models"),
    expect(dead_code, reason = "only the models' docs tell of it")
)]
pub(crate) struct Lifecycle {
    pub added_in: Option<String>,
    pub deprecated_in: Option<String>,
    pub removed_in: Option<String>,
    pub is_experimental: bool,
    pub deprecated_values: Vec<String>,
}

impl Lifecycle {
    pub(super) fn of(schema: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let values = schema["x-deprecated-enum-values"].as_array();
        Self {
            added_in: text(&schema["x-added-in"]),
            deprecated_in: text(&schema["x-deprecated-in"]),
            removed_in: text(&schema["x-removed-in"]),
            is_experimental: schema["x-status"] == "experimental",
            deprecated_values: values.into_iter().flatten().filter_map(text).collect(),
        }
    }
}
