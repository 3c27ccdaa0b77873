//! Whatever a model reads, it writes back the same; and it reads whatever is valid.

#![no_main]

use std::sync::LazyLock;

use adcp::{Json, Message, Model, v3_2};
use adcp_fuzz::{mutate_message, split};
use adcp_suite::oracle::Kind;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

macro_rules! models {
    ($($model:ident),*) => {
        static MESSAGES: LazyLock<Vec<adcp_fuzz::Message>> = LazyLock::new(|| vec![$(message::<v3_2::$model>()),*]);
        const CHECKS: &[fn(&[u8])] = &[$(check::<v3_2::$model>),*];
    };
}

// Between them, these reach the deepest nesting and the hardest unions.
models!(
    BuildCreativeRequest,
    BuildCreativeResponse,
    CheckGovernanceRequest,
    ComplyTestControllerResponse,
    CreateMediaBuyRequest,
    CreateMediaBuyResponse,
    GetAdcpCapabilitiesResponse,
    GetMediaBuyDeliveryResponse,
    GetMediaBuysResponse,
    GetProductsRequest,
    GetProductsResponse,
    GetSignalsResponse,
    GetTaskStatusResponse,
    ListCreativeFormatsResponse,
    PreviewCreativeResponse,
    SyncAccountsRequest,
    SyncCreativesRequest,
    UpdateMediaBuyRequest
);

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let messages = &*MESSAGES;
    mutate_message(messages, data, size, max_size, seed)
});

fuzz_target!(|input: &[u8]| {
    if let Some((check, json)) = split(input, CHECKS) {
        check(json);
    }
});

fn message<T: Message>() -> adcp_fuzz::Message {
    (T::RELEASE, Kind::Message(T::TOOL, T::DIRECTION))
}

fn check<T: Message>(json: &[u8]) {
    let (release, kind) = message::<T>();
    match T::from_json(json) {
        Ok(model) => {
            let written = model.to_json().unwrap();
            assert_eq!(
                Json::from_json(&written).unwrap(),
                Json::from_json(json).unwrap()
            );
            assert_eq!(T::from_json(&written).unwrap(), model);
        }
        Err(error) => {
            let is_valid = release
                .validate(kind.subject(), json)
                .is_ok_and(|problems| problems.is_empty());
            assert!(
                !is_valid,
                "{kind:?} {error}\n{}",
                String::from_utf8_lossy(json)
            );
        }
    }
}
