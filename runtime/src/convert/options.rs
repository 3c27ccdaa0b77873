//! The caller's choices.

use serde_json::Value;
use tracing::level_filters::LevelFilter;

use crate::json::Document;

#[derive(Clone)]
pub(crate) struct Options<'a> {
    pub on_loss: OnLoss,
    pub account_keys: AccountKeys,
    pub request: Option<Request<'a>>,
    pub stored_overlay: Option<&'a [u8]>,
    pub operation_id: Option<&'a str>,
    /// The payload is the result of a task with this status.
    pub task_status: Option<&'a str>,
    /// The source release was agreed with the sender, so any version of its major means it.
    pub is_negotiated: bool,
    pub is_tolerant: bool,
    pub omits_items: bool,
    pub format_resolver: Option<&'a FormatResolver<'a>>,
    pub require_valid_target: bool,
    pub loss_log_level: LevelFilter,
}

/// The request that a response answers.
#[derive(Clone, Copy)]
pub(crate) enum Request<'a> {
    Json(&'a [u8]),
    Parsed(&'a Document<'a>),
}

type FormatResolver<'a> = dyn Fn(&FormatQuery) -> Vec<Value> + Sync + 'a;

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            on_loss: OnLoss::default(),
            account_keys: AccountKeys::default(),
            request: None,
            stored_overlay: None,
            operation_id: None,
            task_status: None,
            is_negotiated: false,
            is_tolerant: false,
            omits_items: false,
            format_resolver: None,
            require_valid_target: true,
            loss_log_level: LevelFilter::WARN,
        }
    }
}

wire_enum! {
    /// Which losses fail a conversion. No policy repairs a request by omitting part of it.
    #[derive(Default)]
    pub enum OnLoss {
        /// A [binding](crate::LossClass::Binding) loss fails the conversion, and what a lost
        /// qualifier limited is refused. Other losses are reported.
        #[default]
        Safe = "safe",
        /// Every loss is dropped and reported, even if what is left then claims too much.
        Drop = "drop",
        /// Any loss fails the conversion.
        Refuse = "refuse",
    }
}

wire_enum! {
    /// What to do with an account key that the target release cannot spell in full.
    #[derive(Default)]
    pub enum AccountKeys {
        /// Reduce it and report that. Keys that differ only in what was lost then share an account.
        #[default]
        Share = "share",
        /// As `Share`, but fail when two different keys in the request reduce to one.
        Exclusive = "exclusive",
        /// Fail rather than reduce a key.
        Refuse = "refuse",
    }
}

/// A canonical format whose 3.0 ids the message does not give.
/// See [`Conversion::format_resolver`](crate::Conversion::format_resolver).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FormatQuery<'a> {
    /// What kind of object names the format.
    pub owner: FormatOwner,
    /// The RFC 6901 pointer to that object in the caller's input.
    pub pointer: &'a str,
    /// The product that the format belongs to, when the object or its package names one.
    pub product_id: Option<&'a str>,
    /// For a product, one entry of its `format_options`. Otherwise an object with those of
    /// `format_option_ref`, `format_kind` and `params` that select the format.
    pub format: &'a Value,
}

/// The kind of object that a [`FormatQuery`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FormatOwner {
    /// A product that offers the format.
    Product,
    /// A package that selects the format.
    Package,
    /// A creative or a manifest that is in the format. It needs exactly one id.
    Creative,
}
