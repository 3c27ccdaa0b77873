//! What the runtime's `Payload` lacks, on top of its public methods.

use adcp::{Conversion, Converted, Subject, V3_2};
use adcp_runtime::__private::Payload;

/// Writes a converted payload, and keeps its report.
pub(crate) fn written(converted: Converted<Payload>) -> Result<Converted<String>, adcp::Error> {
    // Only a conversion can make a `Converted`, so an empty one lends its shell.
    let mut text = Conversion::new(Subject::schema("core/ext.json"), V3_2, V3_2).run("{}")?;
    (text.value, text.report) = (converted.value.to_json(), converted.report);
    Ok(text)
}
