//! Logs what a conversion lost, in one line.

use adcp::Report;

/// Losses are routine for a seller, so each is only a debug record, and this sums them up.
pub(crate) fn log_summary(report: &Report) {
    if tracing::enabled!(target: "adcp::conversion", tracing::Level::INFO)
        && let Some(summary) = report.summary()
    {
        tracing::info!(target: "adcp::conversion", "{summary}");
    }
}
