//! The small parsers: numbers, versions, and a certificate's list of transparency timestamps.

#![no_main]

#[path = "../../codegen/src/bundle/sigstore/sct.rs"]
mod sct;
#[allow(dead_code, reason = "the generator's module is included whole")]
#[path = "../../codegen/src/base/version.rs"]
mod version;

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::time::Duration;

use adcp::{Number, RELEASES};
use libfuzzer_sys::fuzz_target;
use sigstore_trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TimeRange, TrustedRoot};
use x509_cert::Certificate;
use x509_cert::der::asn1::{ObjectIdentifier, OctetString};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;

static ROOT: LazyLock<TrustedRoot> =
    LazyLock::new(|| TrustedRoot::from_json(SIGSTORE_PRODUCTION_TRUSTED_ROOT).unwrap());
static CERTIFICATE: LazyLock<Certificate> = LazyLock::new(|| {
    Certificate::from_der(
        ROOT.certificate_authorities[0].cert_chain.certificates[0]
            .raw_bytes
            .as_bytes(),
    )
    .unwrap()
});

fuzz_target!(|input: &[u8]| match input {
    [0, list @ ..] => check_timestamps(list),
    _ => {
        let text = String::from_utf8_lossy(input);
        check_version(&text);
        let numbers: Vec<_> = text.split(' ').take(3).filter_map(check_number).collect();
        for left in &numbers {
            numbers.iter().for_each(|right| check_order(left, right));
        }
    }
});

fn check_number(text: &str) -> Option<Number> {
    let number: Number = text.parse().ok()?;
    assert_eq!(number.to_string().parse::<Number>().unwrap(), number);
    if let Some(whole) = number.to_i64() {
        assert_eq!(Number::from(whole), number);
    }
    Some(number)
}

/// Rounding to a float never swaps two numbers.
fn check_order(left: &Number, right: &Number) {
    assert_eq!(left.cmp(right), right.cmp(left).reverse());
    assert!(
        left > right || left.to_f64() <= right.to_f64(),
        "{left} {right}"
    );
    let hasher = RandomState::new();
    assert!(
        left != right || hasher.hash_one(left) == hasher.hash_one(right),
        "{left} {right}"
    );
}

/// A version becomes the name of a folder and of a Rust module.
fn check_version(text: &str) {
    if let Some(version) = version::Version::parse(text) {
        assert!(
            version
                .module()
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        );
        assert_eq!(version::Version::parse(&version.to_string()), Some(version));
    }
    if let Err(error) = RELEASES.get(text) {
        assert!(!error.to_string().contains(char::is_control), "{error:?}");
    }
}

fn check_timestamps(list: &[u8]) {
    let mut certificate = CERTIFICATE.tbs_certificate.clone();
    certificate.extensions = Some(vec![Extension {
        extn_id: ObjectIdentifier::new_unwrap("1.3.6.1.4.1.11129.2.4.2"),
        critical: false,
        extn_value: OctetString::new(OctetString::new(list).unwrap().to_der().unwrap()).unwrap(),
    }]);
    assert!(
        sct::check(&ROOT, &certificate, &[]).is_err(),
        "no log signed this"
    );
}

/// For `sct`. Every key counts as current, so that the search reaches the signature.
fn covers(_: Option<&TimeRange>, _: Duration) -> bool {
    true
}
