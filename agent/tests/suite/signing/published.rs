//! The protocol's signing vectors. They hold private keys, so they are read where they are.

use std::path::{Path, PathBuf};
use std::{env, fs};

use adcp_agent::Transport;
use adcp_agent::signing::{SignatureError, Target};
use adcp_agent::verifier::{Operation, RequestSigning, SignedBy};
use serde_json::{Value, json};

use super::*;

fn path(name: &str) -> PathBuf {
    Path::new(&env::var_os("ADCP_VECTORS").expect("ADCP_VECTORS is not set")).join(name)
}

fn read(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

fn texts(list: &Value) -> Vec<&str> {
    (list.as_array().into_iter().flatten())
        .filter_map(Value::as_str)
        .collect()
}

/// A vector's verifier, in the state that it asks for.
async fn prepare(vector: &Value, keys: &[Value], profile: Profile, sample: &Sample) -> Verifier {
    let named = |key: &&Value| texts(&vector["jwks_ref"]).contains(&key["kid"].as_str().unwrap());
    let published = match &vector["jwks_override"] {
        Value::Null => json!({"keys": Vec::from_iter(keys.iter().filter(named))}),
        whole if whole["keys"].is_array() => whole.clone(),
        by_id => json!({"keys": Vec::from_iter(by_id.as_object().unwrap().values())}),
    };
    let (state, now) = (
        &vector["test_harness_state"],
        vector["reference_now"].as_u64().unwrap(),
    );
    let revoked = [
        texts(&state["revoked_kids"]),
        texts(&state["revocation_list"]["revoked_kids"]),
    ];
    let fresh_until = at(now - state["revocation_list_stale_seconds"].as_u64().unwrap_or(0));
    let signer = Signer::new(
        Identity::new("signer"),
        Jwks::from_json(published.to_string()).unwrap(),
    );
    let verifier = verifier([signer.revoked(revoked.concat(), fresh_until)]).clock(move || at(now));
    if state["replay_cache_entries"].is_array() {
        assert_eq!(verdict(&verifier, profile, sample).await, "signer");
    }
    let full = (state["per_keyid_cap_filled_for"].as_str())
        .or(state["replay_cache_per_keyid_cap_hit"]["keyid"].as_str());
    let Some(id) = full else {
        return verifier;
    };
    let verifier = verifier.max_nonces_per_key(1);
    let mut jwk = keys.iter().find(|key| key["kid"] == id).unwrap().clone();
    jwk["d"] = jwk["_private_d_for_test_only"].clone();
    let filler = Sample::plain().signed(
        &SigningKey::from_jwk(jwk.to_string()).unwrap(),
        profile,
        at(now),
    );
    assert_eq!(verdict(&verifier, profile, &filler).await, "signer");
    verifier
}

/// Whether it was accepted as signed.
async fn judge(folder: &str, vector: &Value, keys: &[Value]) -> Result<bool, SignatureError> {
    let (request, capability) = (&vector["request"], &vector["verifier_capability"]);
    let text = |name: &str| request[name].as_str().unwrap_or_default();
    let mut sample = Sample::new(text("url"), text("body"));
    (sample.method, sample.headers) = (text("method").parse().unwrap(), HeaderMap::new());
    for (name, value) in request["headers"].as_object().unwrap() {
        sample = sample.with(name, value.as_str().unwrap());
    }
    let profile = match capability["covers_content_digest"].as_str() {
        _ if folder == "webhook-signing" => Profile::Webhook,
        _ if vector["signing_profile_version"] == "3.2" => Profile::Request,
        Some("required") => LEGACY,
        Some("forbidden") => Profile::LegacyRequest(DigestCoverage::Forbidden),
        _ => Profile::LegacyRequest(DigestCoverage::Either),
    };
    let verifier = prepare(vector, keys, profile, &sample).await;
    if profile == Profile::Webhook {
        return verifier
            .verify(profile, sample.message())
            .await
            .map(|_| true);
    }
    let operations = match sample.url.rsplit('/').next().unwrap() {
        _ if folder.ends_with("a2a") => Operation::all_in(Transport::A2a, sample.message())?,
        "mcp" => Operation::all_in(Transport::Mcp, sample.message())?,
        tool => vec![Operation::of_tool(tool, &sample.body)],
    };
    if let Some(expected) = vector["expected_outcome"].get("resolved_operation") {
        assert_eq!(operations[0].tool(), expected.as_str());
    }
    let rules = RequestSigning::new(verifier, ORIGIN)
        .profile(profile)
        .required_for(texts(&capability["required_for"]))
        .methods_required_for(texts(&capability["protocol_methods_required_for"]));
    let credential = (sample.headers.get("authorization")).map(|_| Identity::new("token"));
    let caller = rules
        .admit(&operations, sample.message(), credential)
        .await?;
    Ok(caller.is_some_and(|it| it.get::<SignedBy>().is_some()))
}

#[tokio::test]
#[ignore = "needs ADCP_VECTORS, the test vectors of the protocol's compliance bundle"]
async fn each_message_gets_its_exact_outcome() {
    let mut wrong = Vec::new();
    for (folder, counts) in [
        ("request-signing", [15, 31]),
        ("request-signing/profile-3.2", [14, 32]),
        ("request-signing/a2a", [7, 26]),
        ("webhook-signing", [8, 21]),
    ] {
        let keys = read(&path(folder.split('/').next().unwrap()).join("keys.json"));
        for (side, count) in ["positive", "negative"].into_iter().zip(counts) {
            let mut matched = 0;
            for file in fs::read_dir(path(folder).join(side)).unwrap() {
                let file = file.unwrap().path();
                let vector = read(&file);
                let outcome = &vector["expected_outcome"];
                let expected = (outcome["error_code"].as_str())
                    .map_or(Ok(outcome["status"] != "unsigned"), |code| {
                        Err(code.to_owned())
                    });
                let found = judge(folder, &vector, keys["keys"].as_array().unwrap()).await;
                if found.map_err(|error| error.code()) == expected {
                    matched += 1;
                } else {
                    wrong.push(format!("{}: {found:?}", file.display()));
                }
            }
            println!("{folder}/{side}: {matched} of {count}");
            wrong.extend((matched != count).then(|| format!("the count of {folder}/{side}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs ADCP_VECTORS, the test vectors of the protocol's compliance bundle"]
fn each_url_gets_its_canonical_form() {
    let mut counts = [0, 0];
    for case in read(&path("request-signing/canonicalization.json"))["cases"]
        .as_array()
        .unwrap()
    {
        let url = case["input_url"].as_str().unwrap();
        if let Some(code) = case["expected_error_code"].as_str() {
            let refused = key("k").sign(Profile::Request, Sample::new(url, "").message(), at(NOW));
            assert_eq!(refused.unwrap_err().code(), code, "{url}");
            counts[1] += 1;
        } else {
            let target = Target::new(url).expect(url);
            assert_eq!(case["expected_target_uri"], target.uri());
            assert_eq!(case["expected_authority"], target.authority());
            counts[0] += 1;
        }
    }
    println!(
        "canonicalization: {} accepted and {} refused",
        counts[0], counts[1]
    );
    assert_eq!(counts, [33, 8]);
}

#[test]
#[ignore = "needs ADCP_VECTORS, the test vectors of the protocol's compliance bundle"]
fn only_well_formed_methods_can_be_listed() {
    let names = read(&path("request-signing/protocol-method-names.json"));
    let builds = |method: &str| {
        let rules = RequestSigning::new(verifier([]), ORIGIN).methods_required_for([method]);
        identified_seller().request_signing(rules).build()
    };
    let families = names["valid_declarations"].as_array().unwrap();
    let valid = Vec::from_iter(families.iter().flat_map(|it| texts(&it["methods"])));
    let invalid = texts(&names["invalid_declarations"]);
    valid.iter().for_each(|method| _ = builds(method).unwrap());
    invalid
        .iter()
        .for_each(|method| _ = builds(method).unwrap_err());
    println!(
        "method names: {} accepted and {} refused",
        valid.len(),
        invalid.len()
    );
    assert_eq!((valid.len(), invalid.len()), (21, 7));
}
