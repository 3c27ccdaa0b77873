//! Signs with a made-up authority and log, and spoils one thing at a time.

use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::json;

use super::*;
use crate::bundle::tarball::sha256;

const MESSAGE: &[u8] = b"a tarball";
/// 2020-06-01T00:00:01Z, just after the leaves were issued.
const LOGGED_AT: u64 = 1_590_969_601_000;

fn der(tag: u8, content: &[u8]) -> Vec<u8> {
    let header = match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, low @ ..0x80] => vec![tag, low],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [&header, content].concat()
}

fn sequence(items: &[Vec<u8>]) -> Vec<u8> {
    der(0x30, &items.concat())
}

fn oid(dotted: &str) -> Vec<u8> {
    der(0x06, ObjectIdentifier::new_unwrap(dotted).as_bytes())
}

fn bits(bytes: &[u8]) -> Vec<u8> {
    der(0x03, &[&[0], bytes].concat())
}

fn extension(id: &str, value: &[u8]) -> Vec<u8> {
    sequence(&[oid(id), der(0x04, value)])
}

fn prefixed(bytes: &[u8]) -> Vec<u8> {
    [&u16::try_from(bytes.len()).unwrap().to_be_bytes(), bytes].concat()
}

fn ecdsa_with_sha256() -> Vec<u8> {
    sequence(&[oid("1.2.840.10045.4.3.2")])
}

struct Key {
    name: &'static str,
    pair: EcdsaKeyPair,
}

impl Key {
    fn new(name: &'static str) -> Self {
        let (algorithm, random) = (&ECDSA_P256_SHA256_ASN1_SIGNING, SystemRandom::new());
        let secret = EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(algorithm, secret.as_ref(), &random).unwrap();
        Self { name, pair }
    }

    fn public(&self) -> Vec<u8> {
        let p256 = sequence(&[oid("1.2.840.10045.2.1"), oid("1.2.840.10045.3.1.7")]);
        sequence(&[p256, bits(self.pair.public_key().as_ref())])
    }

    fn sign(&self, message: &[u8]) -> Vec<u8> {
        let signature = self.pair.sign(&SystemRandom::new(), message).unwrap();
        signature.as_ref().to_vec()
    }

    /// The part of a certificate for `subject` that this key signs.
    fn describe(&self, subject: &Key, validity: [&str; 2], extensions: &[Vec<u8>]) -> Vec<u8> {
        let name = |key: &Key| {
            let common_name = sequence(&[oid("2.5.4.3"), der(0x0c, key.name.as_bytes())]);
            sequence(&[der(0x31, &common_name)])
        };
        sequence(&[
            der(0xa0, &der(0x02, &[2])),
            der(0x02, &[1]),
            ecdsa_with_sha256(),
            name(self),
            sequence(&validity.map(|time| der(0x17, time.as_bytes()))),
            name(subject),
            subject.public(),
            der(0xa3, &sequence(extensions)),
        ])
    }

    fn certify(&self, fields: Vec<u8>) -> Vec<u8> {
        let signature = bits(&self.sign(&fields));
        sequence(&[fields, ecdsa_with_sha256(), signature])
    }

    fn certify_authority(&self, subject: &Key) -> Vec<u8> {
        let is_authority = extension("2.5.29.19", &sequence(&[der(0x01, &[0xff])]));
        let usage = extension("2.5.29.37", &sequence(&[oid("1.3.6.1.5.5.7.3.3")]));
        let validity = ["200101000000Z", "210101000000Z"];
        self.certify(self.describe(subject, validity, &[is_authority, usage]))
    }

    /// The extension with which this key, as a log, vouches for a certificate's fields.
    fn timestamp(&self, issuer: &Key, fields: &[u8]) -> Vec<u8> {
        let time = LOGGED_AT.to_be_bytes();
        let issuer = digest(&SHA256, &issuer.public());
        let entry = [&[0, 1], issuer.as_ref(), &[0], &prefixed(fields)].concat();
        let signature = prefixed(&self.sign(&[&[0, 0][..], &time, &entry, &[0, 0]].concat()));
        let id = digest(&SHA256, &self.public());
        let sct = [&[0], id.as_ref(), &time, &[0, 0, 4, 3], &signature].concat();
        let list = der(0x04, &prefixed(&prefixed(&sct)));
        extension("1.3.6.1.4.1.11129.2.4.2", &list)
    }
}

/// A signing that holds, until a test changes it.
struct Case {
    uris: Vec<String>,
    issuer_as_der: Option<&'static str>,
    issuer_as_text: Option<&'static str>,
    usage: Option<&'static str>,
    validity: [&'static str; 2],
    timestamp: Timestamp,
    forged_authority: bool,
    authority_retired: &'static str,
    log_retired: &'static str,
}

enum Timestamp {
    Good,
    Absent,
    FromAnotherLog,
    ForAnotherCertificate,
}

struct Signing {
    root: TrustedRoot,
    signature: String,
    certificate: Vec<u8>,
}

fn sign(change: impl FnOnce(&mut Case)) -> Signing {
    let mut case = Case {
        uris: vec![format!("{WORKFLOW}heads/main")],
        issuer_as_der: Some(ISSUER),
        issuer_as_text: Some(ISSUER),
        usage: Some("1.3.6.1.5.5.7.3.3"),
        validity: ["200601000000Z", "200601001000Z"],
        timestamp: Timestamp::Good,
        forged_authority: false,
        authority_retired: "2020-07-01T00:00:00Z",
        log_retired: "2020-07-01T00:00:00Z",
    };
    change(&mut case);
    let [root, authority, forger, log, other_log, leaf] =
        ["root", "authority", "authority", "log", "log", "leaf"].map(Key::new);

    let uris: Vec<_> = case.uris.iter().map(|u| der(0x86, u.as_bytes())).collect();
    let optional = [
        (case.usage).map(|usage| extension("2.5.29.37", &sequence(&[oid(usage)]))),
        (case.issuer_as_text).map(|text| extension("1.3.6.1.4.1.57264.1.1", text.as_bytes())),
        (case.issuer_as_der)
            .map(|text| extension("1.3.6.1.4.1.57264.1.8", &der(0x0c, text.as_bytes()))),
    ];
    let mut extensions = vec![extension("2.5.29.17", &sequence(&uris))];
    extensions.extend(optional.into_iter().flatten());

    let issuer = if case.forged_authority {
        &forger
    } else {
        &authority
    };
    let logged = |subject| issuer.describe(subject, case.validity, &extensions);
    let timestamp = match case.timestamp {
        Timestamp::Good => Some(log.timestamp(issuer, &logged(&leaf))),
        Timestamp::Absent => None,
        Timestamp::FromAnotherLog => Some(other_log.timestamp(issuer, &logged(&leaf))),
        Timestamp::ForAnotherCertificate => Some(log.timestamp(issuer, &logged(&forger))),
    };
    extensions.extend(timestamp);

    let until = |end| json!({"start": "2020-01-01T00:00:00Z", "end": end});
    let chain = [&authority, &root]
        .map(|key| json!({"rawBytes": BASE64_STANDARD.encode(root.certify_authority(key))}));
    let trusted = json!({
        "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
        "certificateAuthorities": [{
            "uri": "https://authority.example",
            "certChain": {"certificates": chain},
            "validFor": until(case.authority_retired),
        }],
        "ctlogs": [{
            "baseUrl": "https://log.example",
            "hashAlgorithm": "SHA2_256",
            "logId": {"keyId": BASE64_STANDARD.encode(digest(&SHA256, &log.public()))},
            "publicKey": {
                "rawBytes": BASE64_STANDARD.encode(log.public()),
                "keyDetails": "PKIX_ECDSA_P256_SHA_256",
                "validFor": until(case.log_retired),
            },
        }],
    });
    Signing {
        root: TrustedRoot::from_json(&trusted.to_string()).unwrap(),
        signature: BASE64_STANDARD.encode(leaf.sign(MESSAGE)) + "\r\n",
        certificate: issuer.certify(issuer.describe(&leaf, case.validity, &extensions)),
    }
}

impl Signing {
    fn verify(&self, message: &[u8]) -> Result<String, String> {
        let base64 = BASE64_STANDARD.encode(&self.certificate);
        let pem = format!("-----BEGIN CERTIFICATE-----\n{base64}\n-----END CERTIFICATE-----\n");
        verify(
            &self.root,
            message,
            self.signature.as_bytes(),
            pem.as_bytes(),
        )
    }
}

#[track_caller]
fn refused(expected: &str, change: impl FnOnce(&mut Case)) {
    let error = sign(change).verify(MESSAGE).unwrap_err();
    assert!(error.contains(expected), "{error}");
    assert!(!error.contains(char::is_control), "{error}");
}

#[test]
fn the_release_workflow_is_accepted_long_after_its_certificate_expired() {
    for reference in ["heads/3.0.x", "tags/v3.1.0"] {
        let uri = format!("{WORKFLOW}{reference}");
        let signing = sign(|case| case.uris = vec![uri.clone()]);
        assert_eq!(signing.verify(MESSAGE), Ok(uri));
    }
}

#[test]
fn a_signature_covers_one_message_under_one_key() {
    let mut signing = sign(|_| {});
    let error = signing.verify(b"another tarball").unwrap_err();
    assert!(error.contains("does not match"), "{error}");

    signing.signature = sign(|_| {}).signature;
    let error = signing.verify(MESSAGE).unwrap_err();
    assert!(error.contains("does not match"), "{error}");

    signing.signature = "<html>".to_owned();
    assert!(signing.verify(MESSAGE).unwrap_err().contains("not base64"));
}

#[test]
fn the_certificate_must_come_from_an_authority_in_service_and_be_for_code() {
    refused("does not chain", |case| case.forged_authority = true);
    refused("does not chain", |case| {
        case.authority_retired = "2020-05-01T00:00:00Z";
    });
    refused("does not chain", |case| {
        case.authority_retired = "2030-01-01T00:00:00Z";
        case.validity = ["220101000000Z", "220101001000Z"];
    });
    refused("not for code signing", |case| case.usage = None);
    refused("not for code signing", |case| {
        case.usage = Some("1.3.6.1.5.5.7.3.1");
    });
}

#[test]
fn a_log_in_service_must_have_seen_this_certificate() {
    refused("no readable", |case| case.timestamp = Timestamp::Absent);
    for timestamp in [Timestamp::FromAnotherLog, Timestamp::ForAnotherCertificate] {
        refused("no trusted log", |case| case.timestamp = timestamp);
    }
    refused("no trusted log", |case| {
        case.log_retired = "2020-05-01T00:00:00Z";
    });
}

#[test]
fn no_other_identity_is_accepted() {
    let good = format!("{WORKFLOW}heads/main");
    for uris in [
        vec![format!("{WORKFLOW}pull/1/merge")],
        vec![good.replace("/adcp/", "/adcp-fork/")],
        vec![good.replace("release.yml", "test.yml")],
        vec![format!("https://example.com/\u{1b}[2J\n{good}")],
        vec![good.clone(), "https://example.com/".to_owned()],
    ] {
        refused("not by the protocol's release", |case| case.uris = uris);
    }
}

#[test]
fn either_extension_may_name_the_issuer_and_neither_may_name_another() {
    let other = Some("https://accounts.example");
    for (as_der, as_text, accepted) in [
        (Some(ISSUER), None, true),
        (None, Some(ISSUER), true),
        (None, None, false),
        (other, other, false),
        (other, Some(ISSUER), false),
        (Some(ISSUER), other, false),
    ] {
        let signing = sign(|case| (case.issuer_as_der, case.issuer_as_text) = (as_der, as_text));
        match signing.verify(MESSAGE) {
            Ok(_) => assert!(accepted, "{as_der:?} {as_text:?}"),
            Err(error) => assert!(!accepted && error.contains("vouched for"), "{error}"),
        }
    }
}

#[test]
fn a_certificate_with_any_byte_changed_is_refused() {
    let mut signing = sign(|_| {});
    for index in 0..signing.certificate.len() {
        signing.certificate[index] ^= 0x21;
        assert!(signing.verify(MESSAGE).is_err(), "byte {index}");
        signing.certificate[index] ^= 0x21;
    }
    assert!(signing.verify(MESSAGE).is_ok());
}

/// This fails when an update of the trust root brings a new authority, which deserves a look.
#[test]
fn the_only_authority_in_service_is_the_known_fulcio_root() {
    let authorities = production_root().unwrap().certificate_authorities;
    let fingerprints: Vec<_> = authorities
        .iter()
        .filter(|authority| authority.valid_for.is_none_or(|time| time.end.is_none()))
        .map(|authority| authority.cert_chain.certificates.last().unwrap())
        .map(|root| sha256(root.raw_bytes.as_bytes()))
        .collect();
    assert_eq!(
        fingerprints,
        ["3ba7b6cc4e95469d4d334b49cb257ad8537076fa84b0ca87ff4ecfe6a54680c1"]
    );
}
