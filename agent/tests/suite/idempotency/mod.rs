//! A handler runs once for a key.

mod races;
mod replays;
pub mod rig;
mod setup;
mod takeovers;
mod uncertain;

use adcp::{RELEASES, V3_0, V3_1, V3_2};
use adcp_agent::{AdcpError, Ledger, Settlement};
use serde_json::{Value, json};

use self::rig::*;
use crate::support::{confirmation, model, with};
