//! Keys, canonical URLs, and the schemes that rest on a shared secret.

use adcp_agent::signing::{LegacyScheme, Signature, Target};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::hmac;
use serde_json::{Value, json};

use super::*;

#[test]
fn a_kept_key_reads_back_and_shows_no_secret() {
    for algorithm in [Algorithm::Ed25519, Algorithm::EcdsaP256] {
        let der = algorithm.generate_pkcs8().unwrap();
        let pem = format!(
            "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n",
            STANDARD.encode(&der)
        );
        let key = SigningKey::from_pkcs8(r#"a"\b"#, pem).unwrap();
        let published = Jwks::of([&SigningKey::from_pkcs8(key.id(), &der).unwrap()]).to_json();
        let sample = Sample::plain().signed(&key, Profile::Request, at(NOW));
        let signature = Signature::parse(Profile::Request, sample.message(), at(NOW)).unwrap();
        assert_eq!(
            signature.verify(&Jwks::from_json(published).unwrap()),
            Ok(())
        );
        let shown = format!(
            "SigningKey {{ id: {:?}, algorithm: {algorithm:?}, .. }}",
            key.id()
        );
        assert_eq!(format!("{key:?}"), shown);
        assert!(SigningKey::from_pkcs8("a\nb", &der).is_err());
        assert!(SigningKey::from_pkcs8("a", &der[1..]).is_err());
    }
}

#[test]
fn a_private_jwk_must_match_its_public_part_and_is_never_published() {
    use ring::signature::{Ed25519KeyPair, KeyPair};
    let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
    let jwk = |seed| {
        json!({
            "kid": "k", "kty": "OKP", "crv": "Ed25519",
            "x": URL_SAFE_NO_PAD.encode(pair.public_key()), "d": URL_SAFE_NO_PAD.encode([seed; 32]),
        })
    };
    assert_eq!(SigningKey::from_jwk(jwk(7).to_string()).unwrap().id(), "k");
    assert!(SigningKey::from_jwk(jwk(8).to_string()).is_err());
    let kept = Jwks::from_json(json!({"keys": [jwk(7)]}).to_string()).unwrap();
    let kept: Value = serde_json::from_str(&kept.to_json()).unwrap();
    assert_eq!(
        (&kept["keys"][0]["x"], kept["keys"][0].get("d")),
        (&jwk(7)["x"], None)
    );
    assert!(Jwks::from_json(json!({"keys": [jwk(7), jwk(7)]}).to_string()).is_err());
}

#[test]
fn a_file_of_keys_is_read_as_an_editor_saves_it() {
    let der = STANDARD.encode(Algorithm::Ed25519.generate_pkcs8().unwrap());
    let pem = format!(
        "\u{feff}-----BEGIN PRIVATE KEY-----\r\n{der}\r\n-----END PRIVATE KEY-----\r\n\r\n"
    );
    let published = Jwks::of([&SigningKey::from_pkcs8("k", &pem).unwrap()]).to_json();
    let marked = format!("\u{feff}{published}\r\n");
    assert_eq!(Jwks::from_json(&marked).unwrap().to_json(), published);

    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for error in [
        SigningKey::from_pkcs8("k", wide(&pem)).unwrap_err(),
        SigningKey::from_jwk(wide(&marked)).unwrap_err(),
        Jwks::from_json(wide(&marked)).unwrap_err(),
    ] {
        assert!(error.to_string().contains("UTF-16"), "{error}");
    }
}

#[test]
fn a_url_has_one_canonical_form_or_none() {
    for (url, canonical) in [
        (
            "HTTPS://me@Shop.Example.:443#top",
            Some("https://shop.example/"),
        ),
        (
            "http://café.example:81/a/./b/..//%7e%2f?",
            Some("http://xn--caf-dma.example:81/a//~%2F?"),
        ),
        (
            "https://[2001:DB8::A]/a/..?b[]=%7e|",
            Some("https://[2001:db8::a]/?b[]=%7e|"),
        ),
        ("https://shop..example/", None),
        ("https://:8/", None),
        ("https://shop.example:65536/", None),
        ("https://[fe80::1%25a]/", None),
        ("https://shop.example/%é", None),
        ("https://shop.example/%4", None),
        ("ftp://shop.example/", None),
    ] {
        assert_eq!(
            Target::new(url).map(|it| it.uri()).as_deref(),
            canonical,
            "{url}"
        );
    }
}

#[test]
fn a_legacy_webhook_needs_its_own_scheme_and_secret() {
    let secret = "s".repeat(32);
    let scheme = |name, secret: &str| LegacyScheme::new(name, secret).unwrap();
    let (bearer, mac) = (scheme("Bearer", &secret), scheme("HMAC-SHA256", &secret));
    let sent = |scheme: &LegacyScheme, body| {
        let mut sample = Sample::new(ORIGIN, body);
        sample.headers.extend(scheme.sign(body.as_bytes(), at(NOW)));
        sample
    };
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let tag = hex::encode(hmac::sign(&key, b"1800000000.{}"));
    assert_eq!(
        sent(&mac, "{}").header("x-adcp-signature"),
        format!("sha256={tag}")
    );
    assert_eq!(
        sent(&bearer, "{}").header("authorization"),
        format!("Bearer {secret}")
    );

    let altered = Sample {
        body: "[]".into(),
        ..sent(&mac, "{}")
    };
    let modern = Sample::plain().signed(&super::key("k"), Profile::Webhook, at(NOW));
    for (scheme, sample, now, code) in [
        (&bearer, sent(&bearer, "{}"), NOW, None),
        (&mac, sent(&mac, "{}"), NOW + 300, None),
        (&mac, sent(&mac, "{}"), NOW - 300, None),
        (
            &mac,
            sent(&mac, "{}"),
            NOW + 301,
            Some("signature_window_invalid"),
        ),
        (
            &mac,
            sent(&mac, "{}"),
            NOW - 301,
            Some("signature_window_invalid"),
        ),
        (&mac, altered, NOW, Some("signature_invalid")),
        (
            &bearer,
            sent(&scheme("Bearer", &"t".repeat(32)), "{}"),
            NOW,
            Some("signature_invalid"),
        ),
        (
            &mac,
            sent(&mac, r#"{"a":1,"a":2}"#),
            NOW,
            Some("body_malformed"),
        ),
        (
            &mac,
            sent(&mac, "{}").with("x-adcp-timestamp", "soon"),
            NOW,
            Some("signature_header_malformed"),
        ),
        (&mac, sent(&bearer, "{}"), NOW, Some("mode_mismatch")),
        (&bearer, sent(&mac, "{}"), NOW, Some("mode_mismatch")),
        (&mac, modern, NOW, Some("mode_mismatch")),
        (&mac, Sample::plain(), NOW, Some("signature_required")),
    ] {
        let found = scheme.verify(sample.message(), at(now)).err();
        assert_eq!(
            found.map(|it| it.code()),
            code.map(|it| format!("webhook_{it}"))
        );
    }
    let refused = Signature::parse(Profile::Webhook, sent(&mac, "{}").message(), at(NOW)).err();
    assert_eq!(refused.unwrap().code(), "webhook_mode_mismatch");
    assert!(LegacyScheme::new("Bearer", &secret[1..]).is_err());
    assert!(LegacyScheme::new("Bearer", &format!("{secret}\r\na: b")).is_err());
}
