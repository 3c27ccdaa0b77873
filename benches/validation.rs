//! Validating a document that is already parsed, beside the `jsonschema` crate with formats on.

use adcp_runtime::__private::Parsed;
use adcp_suite::oracle;

use crate::workload::Workload;
use crate::{Result, print_heading, timing};

pub fn print(workloads: &[Workload]) -> Result {
    print_heading(
        "Validating a parsed document",
        &["Workload", "Ours", "Ours / jsonschema"],
    );
    for workload in workloads {
        let (release, kind) = (workload.source, workload.kind());
        let peer = oracle::validator(
            release,
            kind.path(release).ok_or("the release lacks the tool")?,
        );
        let json = workload.payload().to_string();
        let ensure = |is_valid: bool| Ok(is_valid.then_some(()).ok_or("the payload is invalid")?);
        let ours = timing::compare(
            // A document remembers its verdicts, so each call gets a new one.
            || {
                timing::seconds_after(
                    || {
                        Ok(Parsed::at_start_of(adcp::RELEASES, &json)
                            .ok_or("the payload does not parse")?
                            .0)
                    },
                    |parsed| ensure(parsed.validate(release, kind.subject())?.is_empty()),
                )
            },
            || timing::seconds(|| ensure(peer.is_valid(workload.payload()))),
        )?;
        println!(
            "| {} | {:.1} µs | {:.2} |",
            workload.name,
            ours.seconds * 1e6,
            ours.ratio
        );
    }
    Ok(())
}
