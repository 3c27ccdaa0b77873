#!/usr/bin/env python3
"""The Python SDK verifies our signatures and we verify its. An altered message must fail."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peers import example, python_with

Case = dict[str, Any]

URL = "https://Peer.example:443/a/./%7eb?z=1&a=2"
BODY = '{"idempotency_key":"0123456789abcdef","budget":100}'
PROFILES = ["3.2", "3.1 required", "3.0 either", "3.0 forbidden", "webhook"]
ALGORITHMS = {"ed25519": "ed25519", "es256": "ecdsa-p256-sha256"}


def ours(action: str, case: Case) -> Case:
    line = json.dumps({**case, "action": action})
    output = subprocess.check_output([example("signatures")], input=line, text=True)
    answer: Case = json.loads(output)
    return answer


def we_sign(case: Case) -> Case:
    return {**case, **ours("sign", case)}


def we_verify(case: Case) -> str:
    return str(ours("verify", case)["verdict"])


def parts(case: Case) -> Case:
    body = case["body"].encode()
    return {"method": "POST", "url": case["url"], "headers": case["headers"], "body": body}


def sdk_signs(case: Case) -> Case:
    from adcp import signing, webhooks

    if "secret" in case:
        headers, body = webhooks.sign_legacy_webhook(case["secret"], json.loads(case["body"]))
        return {**case, "headers": headers, "body": body.decode()}
    pem, jwk = signing.generate_signing_keypair(alg=case["alg"], kid="theirs")
    key = signing.load_private_key_pem(pem)
    given = {**parts(case), "private_key": key, "key_id": "theirs", "alg": ALGORITHMS[case["alg"]]}
    if case["profile"] == "webhook":
        signed = webhooks.sign_webhook(**given)
    else:
        version, _, coverage = case["profile"].partition(" ")
        covers = coverage != "forbidden"
        signed = signing.sign_request(
            **given, signing_profile_version=version, cover_content_digest=covers
        )
    headers = {**case["headers"], **signed.as_dict()}
    return {**case, "headers": headers, "keys": json.dumps({"keys": [jwk]})}


def sdk_verifies(case: Case) -> str:
    from adcp import signing, webhooks

    try:
        if "secret" in case:
            options = webhooks.LegacyWebhookHmacOptions(
                secret=case["secret"].encode(), sender_identity="ours", now=time.time()
            )
            body = case["body"].encode()
            webhooks.verify_webhook_hmac(headers=case["headers"], body=body, options=options)
            return "ok"
        keys = signing.StaticJwksResolver(json.loads(case["keys"]))
        if case["profile"] == "webhook":
            options = webhooks.WebhookVerifyOptions(jwks_resolver=keys)
            webhooks.verify_webhook_signature(**parts(case), options=options)
            return "ok"
        version, _, coverage = case["profile"].partition(" ")
        options = signing.VerifyOptions(
            now=time.time(),
            capability=signing.VerifierCapability(covers_content_digest=coverage or "required"),
            operation="create_media_buy",
            jwks_resolver=keys,
            signing_profile_version=version,
        )
        signing.verify_request_signature(**parts(case), options=options)
    except signing.SignatureVerificationError as error:
        return str(error.code)
    except webhooks.LegacyWebhookHmacError:
        return "webhook_signature_invalid"
    return "ok"


def altered(case: Case) -> tuple[Case, str]:
    """A message that must fail, and its code. A signature with no digest binds only the URL."""
    if case["profile"].endswith("forbidden"):
        return {**case, "url": URL + "0"}, "request_signature_invalid"
    subject = "webhook" if case["profile"] == "webhook" else "request"
    fault = "invalid" if "secret" in case else "digest_mismatch"
    return {**case, "body": case["body"].replace("100", "900")}, f"{subject}_signature_{fault}"


def main() -> int:
    python = python_with("adcp==9.3.0")
    if Path(sys.prefix).resolve() != python.parents[1].resolve():
        os.execv(python, [str(python), __file__])
    message = {"url": URL, "headers": {"content-type": "application/json"}, "body": BODY}
    cases: list[Case] = [{"profile": name, "alg": alg} for name in PROFILES for alg in ALGORITHMS]
    cases.append({"profile": "webhook", "alg": "hmac", "secret": os.urandom(24).hex()})
    directions: list[tuple[str, Callable[[Case], Case], Callable[[Case], str]]] = [
        ("the SDK verifies ours", we_sign, sdk_verifies),
        ("we verify the SDK's", sdk_signs, we_verify),
    ]
    failures = 0
    for title, sign, verify in directions:
        passed = 0
        for case in cases:
            signed = sign({**message, **case})
            control, code = altered(signed)
            found = (verify(signed), verify(control))
            if found == ("ok", code):
                passed += 1
            else:
                print(f"{title}, {case['profile']}, {case['alg']}: {found}")
        print(f"{title}: {passed} of {len(cases)}")
        failures += len(cases) - passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
