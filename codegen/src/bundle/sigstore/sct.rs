//! The signed certificate timestamp of RFC 6962: a log's promise to publish a certificate.

use std::time::Duration;

use ring::digest::{SHA256, digest};
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use sigstore_trust_root::TrustedRoot;
use x509_cert::TbsCertificate;
use x509_cert::der::asn1::{ObjectIdentifier, OctetStringRef};
use x509_cert::der::{Decode, Encode};
use x509_cert::spki::SubjectPublicKeyInfoRef;

const SCT_LIST: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.11129.2.4.2");
const VERSION_1: u8 = 0;
const CERTIFICATE_TIMESTAMP: u8 = 0;
const PRECERTIFICATE_ENTRY: [u8; 2] = [0, 1];
const SHA256_WITH_ECDSA: [u8; 2] = [4, 3];

/// Requires one timestamp that a trusted log signed for this very certificate.
pub(super) fn check(
    root: &TrustedRoot,
    certificate: &TbsCertificate,
    issuer_key: &[u8],
) -> Result<(), String> {
    let mut extensions = certificate.extensions.iter().flatten();
    let timestamps = extensions
        .find(|extension| extension.extn_id == SCT_LIST)
        .and_then(|extension| parse_list(extension.extn_value.as_bytes()))
        .ok_or("its certificate has no readable transparency timestamp; do not use this tarball")?;
    let holds = |entry: Vec<u8>| timestamps.iter().any(|sct| sct.holds(root, &entry));
    if !log_entry(certificate, issuer_key).is_some_and(holds) {
        return Err(
            "no trusted log signed its certificate's transparency timestamp; \
                    if Sigstore has a new log, update adcp-codegen"
                .to_owned(),
        );
    }
    Ok(())
}

struct Sct<'a> {
    log_id: [u8; 32],
    milliseconds: u64,
    extensions: &'a [u8],
    signature: &'a [u8],
}

impl<'a> Sct<'a> {
    fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let [version] = take(&mut bytes)?;
        let log_id = take(&mut bytes)?;
        let milliseconds = u64::from_be_bytes(take(&mut bytes)?);
        let extensions = take_prefixed(&mut bytes)?;
        let algorithm = take(&mut bytes)?;
        let signature = take_prefixed(&mut bytes)?;
        (version == VERSION_1 && algorithm == SHA256_WITH_ECDSA && bytes.is_empty()).then_some(
            Self {
                log_id,
                milliseconds,
                extensions,
                signature,
            },
        )
    }

    fn holds(&self, root: &TrustedRoot, entry: &[u8]) -> bool {
        let signed = [
            &[VERSION_1, CERTIFICATE_TIMESTAMP][..],
            &self.milliseconds.to_be_bytes(),
            entry,
            // It was read with a length of two bytes.
            &(self.extensions.len() as u16).to_be_bytes(),
            self.extensions,
        ]
        .concat();
        let time = Duration::from_millis(self.milliseconds);
        root.ctlogs
            .iter()
            .filter(|log| super::covers(log.public_key.valid_for.as_ref(), time))
            .map(|log| log.public_key.raw_bytes.as_bytes())
            .filter(|key| digest(&SHA256, key).as_ref() == self.log_id)
            .filter_map(|key| SubjectPublicKeyInfoRef::from_der(key).ok())
            .any(|key| {
                UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, key.subject_public_key.raw_bytes())
                    .verify(&signed, self.signature)
                    .is_ok()
            })
    }
}

/// Skips timestamps of other versions and algorithms, since one good one is enough.
fn parse_list(der: &[u8]) -> Option<Vec<Sct<'_>>> {
    let mut list = take_prefixed(&mut OctetStringRef::from_der(der).ok()?.as_bytes())?;
    let mut timestamps = Vec::new();
    while !list.is_empty() {
        timestamps.extend(Sct::parse(take_prefixed(&mut list)?));
    }
    Some(timestamps)
}

/// What the log saw: the issuer's key, and the certificate before the timestamps were added.
fn log_entry(certificate: &TbsCertificate, issuer_key: &[u8]) -> Option<Vec<u8>> {
    let mut precertificate = certificate.clone();
    let extensions = precertificate.extensions.as_mut()?;
    extensions.retain(|extension| extension.extn_id != SCT_LIST);
    let der = precertificate.to_der().ok()?;
    let [0, length @ ..] = u32::try_from(der.len()).ok()?.to_be_bytes() else {
        return None;
    };
    let issuer = digest(&SHA256, issuer_key);
    Some([&PRECERTIFICATE_ENTRY, issuer.as_ref(), &length, &der].concat())
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

/// Takes bytes that follow their length, which is itself two bytes long.
fn take_prefixed<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u16::from_be_bytes(take(bytes)?);
    bytes.split_off(..usize::from(length))
}
