//! Checks a detached Sigstore signature offline.
//!
//! Sigstore's own verifiers want a transparency-log entry, which the published sidecars lack.

mod sct;
#[cfg(test)]
mod tests;

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, SubjectPublicKeyInfoDer, UnixTime};
use sigstore_trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TimeRange, TrustedRoot};
use webpki::ring::{ECDSA_P256_SHA256, ECDSA_P384_SHA384};
use webpki::{EndEntityCert, KeyUsage};
use x509_cert::der::Decode;
use x509_cert::der::asn1::{ObjectIdentifier, Utf8StringRef};
use x509_cert::{Certificate, TbsCertificate};

use crate::base::printable;

/// The branch or tag that follows is left open, because each maintenance line has its own.
const WORKFLOW: &str =
    "https://github.com/adcontextprotocol/adcp/.github/workflows/release.yml@refs/";
const ISSUER: &str = "https://token.actions.githubusercontent.com";

const ISSUER_AS_DER: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.57264.1.8");
const ISSUER_AS_TEXT: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.57264.1.1");
/// 1.3.6.1.5.5.7.3.3
const CODE_SIGNING: &[u8] = &[43, 6, 1, 5, 5, 7, 3, 3];

/// The authorities and logs of Sigstore's public instance.
pub(super) fn production_root() -> Result<TrustedRoot, String> {
    TrustedRoot::from_json(SIGSTORE_PRODUCTION_TRUSTED_ROOT)
        .map_err(|cause| format!("cannot read the built-in Sigstore trust root: {cause}"))
}

/// Returns the URI of the release workflow that signed `message`, or why it did not.
pub(super) fn verify(
    root: &TrustedRoot,
    message: &[u8],
    signature: &[u8],
    certificate: &[u8],
) -> Result<String, String> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        let cause = printable(cause);
        format!("its .crt is not a PEM certificate ({cause}); download it again")
    };
    let der = CertificateDer::from_pem_slice(certificate).map_err(|cause| unreadable(&cause))?;
    let leaf = EndEntityCert::try_from(&der).map_err(|cause| unreadable(&cause))?;
    let fields = Certificate::from_der(&der).map_err(|cause| unreadable(&cause))?;
    let fields = fields.tbs_certificate;

    check_signature(&leaf, message, signature)?;
    // The certificate lasted ten minutes, so it is judged as of when it was issued.
    let issued = fields.validity.not_before.to_unix_duration();
    let issuer_key = check_chain(root, &leaf, issued)?;
    sct::check(root, &fields, &issuer_key)?;
    let signer = check_workflow(&leaf)?;
    check_issuer(&fields)?;
    Ok(signer)
}

fn check_signature(leaf: &EndEntityCert, message: &[u8], signature: &[u8]) -> Result<(), String> {
    let mut base64 = signature.to_vec();
    base64.retain(|byte| !byte.is_ascii_whitespace());
    let signature = BASE64_STANDARD
        .decode(base64)
        .map_err(|_| "its .sig is not base64; download it again")?;
    leaf.verify_signature(ECDSA_P256_SHA256, message, &signature)
        .map_err(|_| {
            "the signature does not match: the tarball was changed, or its .sig and .crt belong \
             to another; download all three again"
                .to_owned()
        })
}

/// Returns the public key of the certificate that issued the leaf.
fn check_chain(
    root: &TrustedRoot,
    leaf: &EndEntityCert,
    issued: Duration,
) -> Result<SubjectPublicKeyInfoDer<'static>, String> {
    let (mut roots, mut intermediates) = (Vec::new(), Vec::new());
    for authority in &root.certificate_authorities {
        if covers(authority.valid_for.as_ref(), issued) {
            let chain = authority.cert_chain.certificates.iter();
            let mut chain = chain.map(|entry| CertificateDer::from(entry.raw_bytes.as_bytes()));
            roots.extend(chain.next_back());
            intermediates.extend(chain);
        }
    }
    let anchors: Vec<_> = roots
        .iter()
        .filter_map(|root| webpki::anchor_from_trusted_cert(root).ok())
        .collect();
    match leaf.verify_for_usage(
        &[ECDSA_P384_SHA384, ECDSA_P256_SHA256],
        &anchors,
        &intermediates,
        UnixTime::since_unix_epoch(issued),
        KeyUsage::required(CODE_SIGNING),
        None,
        None,
    ) {
        Ok(path) => Ok(path.issuer_spki().into_owned()),
        Err(webpki::Error::RequiredEkuNotFoundContext(_)) => {
            Err("its certificate is not for code signing; do not use this tarball".to_owned())
        }
        Err(cause) => Err(format!(
            "its certificate does not chain to Sigstore's authority ({cause}); \
             if the authority has new keys, update adcp-codegen"
        )),
    }
}

fn check_workflow(leaf: &EndEntityCert) -> Result<String, String> {
    let is_release_workflow = |uri: &str| {
        uri.strip_prefix(WORKFLOW)
            .is_some_and(|rest| rest.starts_with("heads/") || rest.starts_with("tags/"))
    };
    match leaf.valid_uri_names().collect::<Vec<_>>()[..] {
        [uri] if is_release_workflow(uri) => Ok(uri.to_owned()),
        ref uris => Err(format!(
            "it was signed by {uris:?}, not by the protocol's release workflow on a branch or tag \
             ({WORKFLOW}); do not use this tarball"
        )),
    }
}

/// Fulcio names the identity provider in two extensions, and older certificates have only one.
fn check_issuer(fields: &TbsCertificate) -> Result<(), String> {
    let mut issuers = Vec::new();
    for extension in fields.extensions.iter().flatten() {
        let value = extension.extn_value.as_bytes();
        if extension.extn_id == ISSUER_AS_DER {
            let text = Utf8StringRef::from_der(value);
            issuers.push(text.map(|text| text.to_string()).unwrap_or_default());
        } else if extension.extn_id == ISSUER_AS_TEXT {
            issuers.push(String::from_utf8_lossy(value).into_owned());
        }
    }
    issuers.dedup();
    if issuers != [ISSUER] {
        return Err(format!(
            "its signer was vouched for by {issuers:?}, not by {ISSUER}; do not use this tarball"
        ));
    }
    Ok(())
}

/// Whether an authority or a log was in service at a time since the epoch.
fn covers(period: Option<&TimeRange>, time: Duration) -> bool {
    let time = i64::try_from(time.as_millis()).unwrap_or(i64::MAX);
    period.is_none_or(|period| {
        period.start.as_millisecond() <= time
            && period.end.is_none_or(|end| time <= end.as_millisecond())
    })
}
