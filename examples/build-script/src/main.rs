//! Uses types and tables that this crate's own build script generated.
#![deny(warnings)]

mod wire {
    pub mod adcp {
        include!(concat!(env!("OUT_DIR"), "/adcp.rs"));
    }
}

use adcp_runtime::{Converted, Error};
use wire::adcp::{downgrade, v3_1, v3_2};

fn main() -> Result<(), Error> {
    let brand = v3_2::BrandRef::new("boots.example");
    let account = v3_2::AccountRefBrand::new(brand, "agency.example").with_currency("EUR");
    let request = v3_2::ListAccountsRequest::new().with_account(account);

    let older: Converted<v3_1::ListAccountsRequest> = downgrade(&request)?;
    println!("{}", older.value.to_json()?);
    older.report.losses().iter().for_each(|loss| println!("Lost {loss}"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXACT: &str = r#"{"context":{"z":0.1000000000000000055,"a":123456789012345678901234567890}}"#;

    #[test]
    fn our_own_json_is_exact_with_any_features() {
        let older: Converted<v3_1::ListAccountsRequest> = downgrade(&v3_2::ListAccountsRequest::from_json(EXACT).unwrap()).unwrap();
        assert_eq!(older.value.to_json().unwrap(), EXACT);
    }

    #[test]
    fn serde_is_as_exact_as_its_features_allow() {
        let through_serde = |json| serde_json::to_string(&serde_json::from_str::<v3_2::ListAccountsRequest>(json).unwrap()).unwrap();
        let ordinary = r#"{"adcp_major_version":3.0,"context":{"n":1000,"share":95.24000000000001,"big":18446744073709551615}}"#;
        assert_eq!(through_serde(ordinary), ordinary);
        assert_eq!(through_serde(EXACT) == EXACT, cfg!(feature = "arbitrary-precision"));
    }
}
