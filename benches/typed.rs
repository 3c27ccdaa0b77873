//! Typed conversion, from struct to struct.

use adcp::{Converted, Error, Message, downgrade, upgrade, v3_0, v3_1, v3_2};

use crate::workload::Workload;
use crate::{Result, print_heading, timing};

type Products0 = v3_0::GetProductsResponse;
type Products1 = v3_1::GetProductsResponse;
type Products2 = v3_2::GetProductsResponse;

pub fn print(workloads: &[Workload]) -> Result {
    print_heading(
        "Typed conversion",
        &["Workload", "Ours", "Ours / parse and print"],
    );
    for workload in workloads {
        measure::<Products2, Products1>(workload, downgrade)?;
        measure::<Products2, Products0>(workload, downgrade)?;
        measure::<Products0, Products2>(workload, upgrade)?;
        measure::<v3_2::CreateMediaBuyRequest, v3_0::CreateMediaBuyRequest>(workload, downgrade)?;
    }
    Ok(())
}

/// Does nothing unless the workload is between these two types.
fn measure<S: Message, T: Message>(
    workload: &Workload,
    convert: fn(&S) -> std::result::Result<Converted<T>, Error>,
) -> Result {
    let wanted = (
        &*workload.tool,
        workload.direction,
        workload.source,
        workload.target,
    );
    if wanted != (S::TOOL, S::DIRECTION, S::RELEASE, T::RELEASE) {
        return Ok(());
    }
    let json = workload.payload().to_string();
    let message = S::from_json(&json)?;
    let ours = timing::compare(
        || timing::seconds(|| Ok(convert(&message)?)),
        || timing::parse_and_print(&json),
    )?;
    println!(
        "| {} | {:.1} µs | {:.2} |",
        workload.name,
        ours.seconds * 1e6,
        ours.ratio
    );
    Ok(())
}
