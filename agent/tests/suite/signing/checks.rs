//! Each of the verifier's checks, with its code.

use super::*;

const INPUT: &str = "signature-input";
const PROFILES: [(Profile, &str); 3] = [
    (Profile::Request, "request"),
    (LEGACY, "request"),
    (Profile::Webhook, "webhook"),
];

fn stopped(signers: impl IntoIterator<Item = Signer>) -> Verifier {
    verifier(signers).clock(|| at(NOW))
}

#[tokio::test]
async fn each_fault_of_a_message_has_its_code() {
    for algorithm in [Algorithm::Ed25519, Algorithm::EcdsaP256] {
        for (profile, subject) in PROFILES {
            let key = SigningKey::generate(algorithm, "k").unwrap();
            let verifier = stopped([signer("buyer", &key)]);
            let signed_at = |time| Sample::plain().signed(&key, profile, at(time));
            let good = signed_at(NOW);
            let set = |name, value: &str| good.clone().with(name, value);
            let edit = |from: &str, to| set(INPUT, &good.header(INPUT).replace(from, to));
            let twice = |name| set(name, &[good.header(name); 2].join(", "));
            let repeated = Sample::new(ORIGIN, r#"{"a":[{"b":1e999,"\u0062":2}]}"#);
            let mut lone = good.clone();
            lone.headers.remove(INPUT);
            let cases = [
                (Sample::plain(), "signature_required"),
                (lone, "signature_header_malformed"),
                (twice(INPUT), "signature_header_malformed"),
                (twice("signature"), "signature_header_malformed"),
                (twice("content-digest"), "signature_header_malformed"),
                (twice("content-type"), "signature_header_malformed"),
                (
                    set("signature", "sig1=:A+B-:"),
                    "signature_header_malformed",
                ),
                (
                    edit(r#"keyid="k""#, "keyid=k"),
                    "signature_header_malformed",
                ),
                (
                    edit(";keyid", r#";keyid="j";keyid"#),
                    "signature_header_malformed",
                ),
                (
                    edit(";nonce", r#";nonce="short";other"#),
                    "signature_header_malformed",
                ),
                (edit(";nonce", ";other"), "signature_params_incomplete"),
                (edit("/v1", "/v2"), "signature_tag_invalid"),
                (edit(r#"alg=""#, r#"alg="x"#), "signature_alg_not_allowed"),
                (edit("1800000300", "1800000301"), "signature_window_invalid"),
                (edit("1800000300", "1800000000"), "signature_window_invalid"),
                (signed_at(NOW + 61), "signature_window_invalid"),
                (signed_at(NOW - 361), "signature_window_invalid"),
                (
                    edit(r#" "@authority""#, ""),
                    "signature_components_incomplete",
                ),
                (
                    edit(r#" "content-digest""#, ""),
                    "signature_components_incomplete",
                ),
                (
                    edit("(", r#"("@status" "#),
                    "signature_components_unexpected",
                ),
                (
                    edit(r#"keyid="k""#, r#"keyid="j""#),
                    "signature_key_unknown",
                ),
                (set("host", "other.example"), "target_uri_malformed"),
                (
                    Sample {
                        url: "https://café.example/".into(),
                        ..good.clone()
                    },
                    "target_uri_malformed",
                ),
                (
                    Sample {
                        url: format!("{ORIGIN}/other"),
                        ..good.clone()
                    },
                    "signature_invalid",
                ),
                (
                    Sample {
                        method: Method::PUT,
                        ..good.clone()
                    },
                    "signature_invalid",
                ),
                (
                    Sample {
                        body: "{}".into(),
                        ..good.clone()
                    },
                    "signature_digest_mismatch",
                ),
                (repeated.signed(&key, profile, at(NOW)), "body_malformed"),
            ];
            for (index, (sample, code)) in cases.iter().enumerate() {
                let found = verdict(&verifier, profile, sample).await;
                assert_eq!(
                    found,
                    format!("{subject}_{code}"),
                    "case {index} of {profile:?}"
                );
            }
            // No refusal has used up the nonce.
            let spaced = edit("(", "( ").with("host", "Seller.Example:443");
            let ordinary =
                Sample::new(ORIGIN, r#"{"a":{"a":"\"a\":{"},"b":[{"a":1e999},{"a":2}]}"#);
            for sample in [
                spaced,
                signed_at(NOW + 60),
                signed_at(NOW - 360),
                ordinary.signed(&key, profile, at(NOW)),
            ] {
                assert_eq!(verdict(&verifier, profile, &sample).await, "buyer");
            }
            let replayed = verdict(&verifier, profile, &good).await;
            assert_eq!(replayed, format!("{subject}_signature_replayed"));
        }
    }
}

#[tokio::test]
async fn a_key_must_be_fit_and_in_force() {
    let key = key("k");
    let edited = |from, to| {
        let keys = Jwks::from_json(Jwks::of([&key]).to_json().replace(from, to));
        Signer::new(Identity::new("buyer"), keys.unwrap())
    };
    let own = || signer("buyer", &key);
    let unfit = "signature_key_purpose_invalid";
    let other = Jwks::of([&super::key("j")]);
    for (signer, for_request, for_webhook) in [
        (edited(r#""sig""#, r#""enc""#), unfit, unfit),
        (edited("verify", "sign"), unfit, unfit),
        (edited("EdDSA", "ES256"), unfit, unfit),
        (edited("Ed25519", "P-256"), unfit, unfit),
        (edited("request-", "governance-"), unfit, unfit),
        (edited("request-", "webhook-"), unfit, "buyer"),
        (
            edited(r#""kid""#, r#""revoked_at":"2020-01-01T00:00:00Z","kid""#),
            "signature_key_revoked",
            "signature_key_revoked",
        ),
        (
            own().revoked(["k"], at(NOW)),
            "signature_key_revoked",
            "signature_key_revoked",
        ),
        (own().revoked(["j"], at(NOW)), "buyer", "buyer"),
        (
            own().revoked(["j"], at(NOW - 1)),
            "signature_revocation_stale",
            "signature_revocation_stale",
        ),
        (
            own().pinned(other.clone(), at(NOW)),
            "buyer",
            "signature_key_unknown",
        ),
        (
            own().pinned(Jwks::of([&key]), at(NOW - 1)),
            "buyer",
            "signature_jwks_unavailable",
        ),
        (
            Signer::new(Identity::new("buyer"), other).pinned(Jwks::of([&key]), at(NOW)),
            "signature_key_unknown",
            "buyer",
        ),
    ] {
        let verifier = stopped([signer]);
        for (profile, expected) in [
            (Profile::Request, for_request),
            (Profile::Webhook, for_webhook),
        ] {
            let sample = Sample::plain().signed(&key, profile, at(NOW));
            let found = verdict(&verifier, profile, &sample).await;
            assert!(found.ends_with(expected), "{found} is not {expected}");
        }
    }
}

#[tokio::test]
async fn the_profile_is_the_signers_or_the_routes_and_never_a_second_try() {
    let [modern, old, unbound] = ["modern", "old", "unbound"].map(key);
    let forbidden = Profile::LegacyRequest(DigestCoverage::Forbidden);
    let verifier = stopped([
        signer("modern", &modern),
        signer("old", &old).request_profile(LEGACY),
        signer("unbound", &unbound).request_profile(forbidden),
    ]);
    for (key, profile, expected) in [
        (&modern, Profile::Request, "modern"),
        (&modern, LEGACY, "request_signature_header_malformed"),
        (&old, LEGACY, "old"),
        (&old, Profile::Request, "old"),
        (&old, forbidden, "request_signature_components_incomplete"),
        (&old, Profile::Webhook, "request_signature_tag_invalid"),
        (
            &unbound,
            forbidden,
            "request_signature_components_incomplete",
        ),
        (&unbound, LEGACY, "unbound"),
    ] {
        let sample = Sample::plain().signed(key, profile, at(NOW));
        assert_eq!(
            verdict(&verifier, Profile::Request, &sample).await,
            expected
        );
    }
    // Only a route that does not require the digest lets a signer go without it.
    let lenient = Profile::LegacyRequest(DigestCoverage::Either);
    for (profile, expected) in [
        (forbidden, "unbound"),
        (LEGACY, "request_signature_components_unexpected"),
    ] {
        let sample = Sample::plain().signed(&unbound, profile, at(NOW));
        assert_eq!(verdict(&verifier, lenient, &sample).await, expected);
    }
}

#[tokio::test]
async fn a_signature_that_runs_out_while_it_is_checked_is_refused() {
    let (key, readings) = (key("k"), std::sync::atomic::AtomicU64::new(0));
    let clock = move || at(NOW + 400 * readings.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
    let verifier = verifier([signer("buyer", &key)]).clock(clock);
    let sample = Sample::plain().signed(&key, Profile::Request, at(NOW));
    assert_eq!(
        verdict(&verifier, Profile::Request, &sample).await,
        "request_signature_window_invalid"
    );
}

#[tokio::test]
async fn signers_may_share_a_key_id_but_not_a_key() {
    let [first, second] = ["k", "k"].map(key);
    let verifier = stopped([signer("first", &first), signer("second", &second)]);
    let by = async |key| {
        let sample = Sample::plain().signed(key, Profile::Request, at(NOW));
        verdict(&verifier, Profile::Request, &sample).await
    };
    assert_eq!([by(&first).await, by(&second).await], ["first", "second"]);
    verifier.register(signer("copy", &second));
    assert_eq!(by(&second).await, "request_signature_key_unknown");
    assert!(verifier.unregister("copy"));
    assert_eq!(by(&second).await, "second");
}
