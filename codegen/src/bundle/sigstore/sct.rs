//! The signed certificate timestamp of RFC 6962: a log's promise to publish a certificate.

use std::time::Duration;

use ring::digest::{SHA256, digest};
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use sigstore_trust_root::TrustedRoot;
use x509_cert::TbsCertificate;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::sct::{
    HashAlgorithm, SignatureAlgorithm, SignedCertificateTimestamp, SignedCertificateTimestampList,
};
use x509_cert::spki::SubjectPublicKeyInfoRef;

const VERSION_1: u8 = 0;
const CERTIFICATE_TIMESTAMP: u8 = 0;
const PRECERTIFICATE_ENTRY: [u8; 2] = [0, 1];

/// Requires one timestamp that a trusted log signed for this very certificate.
pub(super) fn check(
    root: &TrustedRoot,
    certificate: &TbsCertificate,
    issuer_key: &[u8],
) -> Result<(), String> {
    let mut extensions = certificate.extensions.iter().flatten();
    let timestamps = extensions
        .find(|extension| extension.extn_id == SignedCertificateTimestampList::OID)
        .and_then(|extension| parse_list(extension.extn_value.as_bytes()))
        .ok_or("its certificate has no readable transparency timestamp; do not use this tarball")?;
    let holds = |entry: Vec<u8>| {
        timestamps
            .iter()
            .any(|sct| is_signed_by_a_log(root, sct, &entry))
    };
    if !log_entry(certificate, issuer_key).is_some_and(holds) {
        return Err(
            "no trusted log signed its certificate's transparency timestamp; \
                    if Sigstore has a new log, update adcp-codegen"
                .to_owned(),
        );
    }
    Ok(())
}

/// Skips timestamps of other versions and algorithms, since one good one is enough.
fn parse_list(der: &[u8]) -> Option<Vec<SignedCertificateTimestamp>> {
    let list = SignedCertificateTimestampList::from_der(der).ok()?;
    let serialized = list.parse_timestamps().ok()?;
    let timestamps = serialized
        .iter()
        .filter_map(|sct| sct.parse_timestamp().ok());
    let is_supported = |sct: &SignedCertificateTimestamp| {
        let algorithm = &sct.signature.algorithm;
        algorithm.hash == HashAlgorithm::Sha256 && algorithm.signature == SignatureAlgorithm::Ecdsa
    };
    Some(timestamps.filter(is_supported).collect())
}

fn is_signed_by_a_log(root: &TrustedRoot, sct: &SignedCertificateTimestamp, entry: &[u8]) -> bool {
    let extensions = sct.extensions.as_slice();
    let signed = [
        &[VERSION_1, CERTIFICATE_TIMESTAMP][..],
        &sct.timestamp.to_be_bytes(),
        entry,
        // It was read with a length of two bytes.
        &(extensions.len() as u16).to_be_bytes(),
        extensions,
    ]
    .concat();
    let time = Duration::from_millis(sct.timestamp);
    root.ctlogs
        .iter()
        .filter(|log| super::covers(log.public_key.valid_for.as_ref(), time))
        .map(|log| log.public_key.raw_bytes.as_bytes())
        .filter(|key| digest(&SHA256, key).as_ref() == sct.log_id.key_id)
        .filter_map(|key| SubjectPublicKeyInfoRef::from_der(key).ok())
        .any(|key| {
            UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, key.subject_public_key.raw_bytes())
                .verify(&signed, sct.signature.signature.as_slice())
                .is_ok()
        })
}

/// What the log saw: the issuer's key, and the certificate before the timestamps were added.
fn log_entry(certificate: &TbsCertificate, issuer_key: &[u8]) -> Option<Vec<u8>> {
    let mut precertificate = certificate.clone();
    let extensions = precertificate.extensions.as_mut()?;
    extensions.retain(|extension| extension.extn_id != SignedCertificateTimestampList::OID);
    let der = precertificate.to_der().ok()?;
    let [0, length @ ..] = u32::try_from(der.len()).ok()?.to_be_bytes() else {
        return None;
    };
    let issuer = digest(&SHA256, issuer_key);
    Some([&PRECERTIFICATE_ENTRY, issuer.as_ref(), &length, &der].concat())
}
