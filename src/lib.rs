//! x
pub use adcp_runtime::{
    AccountKeys, Change, ChangeKind, Conversion, Converted, Direction, Error, ErrorKind,
    FormatOwner, FormatQuery, Loss, LossClass, LossReason, MAX_DEPTH, MAX_MESSAGE_BYTES, OnLoss,
    Problem, Release, Releases, Report, Rewrite, Subject, Tool,
};

include!(concat!(env!("OUT_DIR"), "/adcp.rs"));
