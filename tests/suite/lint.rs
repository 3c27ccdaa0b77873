//! What the lint finds, and where it stays quiet.

use std::fs;
use std::path::Path;

use adcp::{ErrorKind, FindingKind, RELEASES, Release, Subject, V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::child;
use crate::support::draw::SECRET;
use crate::support::samples::*;
use crate::support::schemas::Schema;

const BUY: Subject = Subject::request("create_media_buy");
const SEARCH: Subject = Subject::request("get_products");
const CATALOGUE: Subject = Subject::response("get_products");
const POLL: Subject = Subject::response("get_task_status");
const WEBHOOK: Subject = Subject::schema("core/mcp-webhook-payload.json");
const NOTHING: [&str; 0] = [];

fn lint(release: Release, subject: Subject, payload: Value) -> Vec<String> {
    let findings = release.lint(subject, payload.to_string()).unwrap();
    findings.iter().map(ToString::to_string).collect()
}

fn in_repository(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

#[test]
fn our_own_examples_have_no_findings() {
    let mut count = 0;
    for folder in ["examples", "agent/examples/requests"] {
        for file in fs::read_dir(in_repository(folder)).unwrap() {
            let path = file.unwrap().path();
            let subject = match path
                .file_name()
                .unwrap()
                .to_str()
                .unwrap()
                .strip_suffix(".json")
            {
                None => continue,
                Some("products-3.2") => CATALOGUE,
                Some(tool) => Subject::request(tool),
            };
            let json = fs::read(&path).unwrap();
            assert_eq!(V3_2.lint(subject, json), Ok(Vec::new()), "{path:?}");
            count += 1;
        }
    }
    assert!(count >= 6);
}

#[test]
fn an_undeclared_member_gets_the_nearest_name_if_one_is_near() {
    let search = r#"{"buying_mode":"brief","brief":"x","filtres":{"nmae":1},"zzz":1,"Brand":{}}"#;
    assert_eq!(V3_2.validate(SEARCH, search), Ok(Vec::new()));
    assert_eq!(
        serde_json::to_value(V3_2.lint(SEARCH, search).unwrap()).unwrap(),
        json!([
            {"pointer": "/filtres", "kind": "undeclared", "suggestion": "filters",
             "message": "is not declared here; did you mean `filters`?"},
            {"pointer": "/zzz", "kind": "undeclared", "message": "is not declared here"},
            {"pointer": "/Brand", "kind": "undeclared", "suggestion": "brand",
             "message": "is not declared here; did you mean `brand`?"},
        ])
    );
}

#[test]
fn a_member_of_another_release_names_it() {
    let request =
        buy(json!({"paused": true, "packages": [package(json!({"bidding": {"oops": 1}}))]}));
    let mut found = lint(V3_0, BUY, request.clone());
    found.sort();
    assert_eq!(
        found,
        [
            "/packages/0/bidding: is a member of 3.2, not of 3.0",
            "/paused: is a member of 3.1 and 3.2, not of 3.0"
        ]
    );
    let finding = &V3_1.lint(BUY, request.to_string()).unwrap()[0];
    assert_eq!(
        (finding.kind, &finding.releases[..]),
        (FindingKind::OtherRelease, &["3.2"][..])
    );

    let agents = json!([{"url": "https://g.test/", "categories": ["budget"]}]);
    assert_eq!(
        lint(
            V3_2,
            Subject::schema("core/account.json"),
            json!({"governance_agents": agents})
        ),
        ["/governance_agents/0/categories: is a member of 3.0, not of 3.2"]
    );
    // The schema has another path in 3.0.
    assert_eq!(
        lint(
            V3_0,
            Subject::schema("tmp/available-package.json"),
            json!({"format_options": []})
        ),
        ["/format_options: is a member of 3.2, not of 3.0"]
    );
}

#[test]
fn a_deprecated_member_gets_its_replacement_in_the_releases_that_deprecate_it() {
    let bid = buy_of(json!({"bid_price": 4}));
    assert_eq!(
        lint(V3_2, BUY, bid.clone()),
        ["/packages/0/bid_price: is deprecated in 3.2; use `bidding`"]
    );
    assert_eq!(lint(V3_1, BUY, bid), NOTHING);
    assert_eq!(
        lint(V3_2, SEARCH, json!({"filters": {"countries": ["NO"]}})),
        [
            "/filters/countries: is deprecated in 3.2; use `criteria.offer_filters.countries` in `list_products`"
        ]
    );
    // The patch only refers to the member that has the mark.
    assert_eq!(
        lint(
            V3_2,
            BUY,
            buy_of(json!({"targeting_overlay": {"axe_include_segment": "a"}}))
        ),
        ["/packages/0/targeting_overlay/axe_include_segment: is deprecated in 3.2"]
    );
}

#[test]
fn a_deprecated_member_may_stay_if_it_is_required_or_beside_its_replacement() {
    let products = |members| lint(V3_2, CATALOGUE, catalogue(json!([product(members)])));
    assert_eq!(
        products(json!({})),
        ["/products/0/format_ids: is deprecated in 3.2; use `format_options`"]
    );
    let options = json!([{"format_kind": "image", "params": {"width": 1, "height": 1}}]);
    assert_eq!(products(json!({"format_options": options})), NOTHING);

    let subject = Subject::response("get_adcp_capabilities");
    assert_eq!(lint(V3_2, subject, capabilities(json!({}))), NOTHING);

    let report = |rows| {
        let report = delivery(json!({"currency": "EUR", "media_buy_deliveries": rows}));
        lint(V3_2, Subject::response("get_media_buy_delivery"), report).len()
    };
    let row = |members| delivery_row(&["EUR"], members);
    assert_eq!(report(json!([row(json!({"currency": "EUR"}))])), 0);
    assert_eq!(
        report(json!([row(json!({"currency": "EUR"})), row(json!({}))])),
        1
    );
}

#[test]
fn the_arm_that_applies_says_what_is_declared() {
    let price = |option| {
        let subject = Subject::schema("core/pricing-option.json");
        lint(V3_2, subject, option)
    };
    assert_eq!(price(revenue_share()), NOTHING);
    assert_eq!(
        price(with(cpm(), json!({"commission_rate": 0.1}))),
        ["/commission_rate: is declared only for another form of this object"]
    );
    // With its tag misspelt or unknown, no arm applies, and the other members are not blamed.
    let untagged = without(revenue_share(), "pricing_model");
    assert_eq!(
        price(with(
            untagged.clone(),
            json!({"pricing_modle": "revenue_share"})
        )),
        ["/pricing_modle: is not declared here; did you mean `pricing_model`?"]
    );
    assert_eq!(
        price(with(untagged, json!({"pricing_model": "barter"}))),
        NOTHING
    );
}

#[test]
fn a_condition_declares_members_only_while_it_holds() {
    let element = |kind, data| {
        let subject = Subject::schema("sponsored-intelligence/si-ui-element.json");
        lint(V3_2, subject, json!({"type": kind, "data": data}))
    };
    assert_eq!(
        element("link", json!({"url": "https://a.test/", "label": "A"})),
        NOTHING
    );
    assert_eq!(
        element("text", json!({"message": "A", "label": "A"})),
        ["/data/label: is not declared here"]
    );
}

#[test]
fn a_map_has_any_keys_and_its_values_are_read() {
    let image = json!({"asset_type": "image", "url": "https://a.test/", "width": 1, "height": 1, "alt_txt": "A"});
    let assets = json!({"assets": {"hero": image, "Not/Matching": {"any": 1}}});
    assert_eq!(
        lint(
            V3_1,
            Subject::schema("core/creative-asset.json"),
            creative(assets)
        ),
        ["/assets/hero/alt_txt: is not declared here; did you mean `alt_text`?"]
    );
    let features = json!({"our_own_feature": true, "property_list_filterng": true});
    assert_eq!(
        lint(
            V3_1,
            Subject::schema("core/media-buy-features.json"),
            features
        ),
        ["/property_list_filterng: is not declared here; did you mean `property_list_filtering`?"]
    );
}

#[test]
fn what_is_open_on_purpose_stays_quiet() {
    let bag = json!({"filtres": {"any": [{"thing": 1}]}});
    for release in RELEASES.iter() {
        let bags = json!({"ext": bag, "context": bag});
        let request = with(
            buy_of(with(bags.clone(), json!({"targeting_overlay": bags}))),
            bags,
        );
        assert_eq!(lint(release, BUY, request), NOTHING);

        let failure = json!({"errors": [{"code": "X", "message": "Y", "details": bag}]});
        assert_eq!(
            lint(release, Subject::response("create_media_buy"), failure),
            NOTHING
        );

        let control = json!({"scenario": "ours", "params": bag});
        assert_eq!(
            lint(release, Subject::request("comply_test_controller"), control),
            NOTHING
        );

        let brand = json!({"$schema": "https://a.test/brand.json", "house": "a.test"});
        assert_eq!(lint(release, Subject::schema("brand.json"), brand), NOTHING);
    }
    // A condition names one member of this payload.
    let check = json!({"tool": "activate_signal", "purchase_type": "signal_activation", "payload": {"action": "activate", "destinations": []}});
    assert_eq!(
        lint(V3_2, Subject::request("check_governance"), check),
        NOTHING
    );
}

#[test]
fn the_envelope_is_welcome_at_the_root_of_any_message() {
    let envelope = json!({
        "adcp_version": "3.1", "adcp_major_version": 3, "context_id": "c", "task_id": "t", "message": "m",
        "timestamp": JUNE, "replayed": false, "governance_context": "g", "adcp_error": errors()[0],
    });
    for release in RELEASES.iter() {
        let request = |members| {
            lint(
                release,
                Subject::request("get_media_buys"),
                with(envelope.clone(), members),
            )
        };
        assert_eq!(request(json!({"idempotency_key": KEY})), NOTHING);
        assert_eq!(
            request(json!({"push_notification_config": {"url": "https://a.test/", "tokn": "t"}})),
            ["/push_notification_config/tokn: is not declared here; did you mean `token`?"]
        );
        assert_eq!(
            request(json!({"status": "active"})),
            ["/status: is not declared here; did you mean `status_filter`?"]
        );
        let answer = with(
            envelope.clone(),
            json!({"status": "completed", "accounts": []}),
        );
        assert_eq!(
            lint(release, Subject::response("list_accounts"), answer),
            NOTHING
        );
        assert_eq!(lint(release, BUY, buy_of(json!({"task_id": "t"}))).len(), 1);
    }
}

#[test]
fn a_creative_agent_has_members_of_its_own() {
    let request = json!({"include_pricing": true});
    assert_eq!(
        lint(V3_0, Subject::request("list_creative_formats"), request),
        NOTHING
    );
}

#[test]
fn a_result_is_read_as_the_response_of_its_tool() {
    let misspelt = with(
        without(bought(json!({})), "packages"),
        json!({"pakages": []}),
    );
    let expected = "/result/pakages: is not declared here; did you mean `packages`?";
    for release in RELEASES.iter() {
        let pushed = |members| lint(release, WEBHOOK, webhook(members));
        assert_eq!(
            pushed(json!({"result": bought(json!({"status": "completed"}))})),
            NOTHING
        );
        assert_eq!(pushed(json!({"result": misspelt})), [expected]);
        assert_eq!(
            pushed(json!({"status": "working", "result": {"percentge": 5}})),
            ["/result/percentge: is not declared here; did you mean `percentage`?"]
        );
        assert_eq!(
            pushed(json!({"task_type": "vendor_task", "result": misspelt})),
            NOTHING
        );
        assert_eq!(
            pushed(json!({"status": "failed", "result": {"why": "?"}})),
            NOTHING
        );
    }
    assert_eq!(
        lint(V3_2, POLL, task("create_media_buy", misspelt.clone())),
        [expected]
    );
    let nested = task("get_task_status", task("create_media_buy", misspelt));
    assert_eq!(lint(V3_2, POLL, nested), NOTHING);
    assert_eq!(
        lint(
            V3_1,
            POLL,
            task("create_media_buy", bought(json!({"bidding": {}})))
        ),
        ["/result/bidding: is a member of 3.2, not of 3.1"]
    );
}

#[test]
fn a_finding_holds_no_value_and_prints_as_text() {
    let request = json!({"a/\u{1b}[2J\n\u{202e}": SECRET, "breif": SECRET});
    let findings = V3_2.lint(SEARCH, request.to_string()).unwrap();
    assert_eq!(findings[0].pointer, "/a~1\u{1b}[2J\n\u{202e}");
    assert_eq!(
        findings[0].to_string(),
        r"/a~1\u{1b}[2J\n\u{202e}: is not declared here"
    );
    assert!(findings.len() == 2 && !format!("{findings:?}").contains(SECRET));
}

#[test]
fn findings_and_searches_are_bounded() {
    let members = (0..100_010).map(|number| format!(r#""filters{number}":0"#));
    let findings = V3_2
        .lint(SEARCH, format!("{{{}}}", Vec::from_iter(members).join(",")))
        .unwrap();
    let suggested = findings.iter().filter(|it| it.suggestion.is_some());
    assert_eq!((findings.len(), suggested.count()), (100_000, 200));

    // The same slip in each item of a list is one search.
    let packages = vec![package(json!({"pacng": "even"})); 300];
    let findings = V3_2
        .lint(BUY, buy(json!({"packages": packages})).to_string())
        .unwrap();
    assert_eq!(
        findings
            .iter()
            .filter(|it| it.suggestion == Some("pacing"))
            .count(),
        300
    );
}

#[test]
fn what_cannot_be_read_is_an_error() {
    let kind = |subject, json| V3_0.lint(subject, json).unwrap_err().kind();
    assert_eq!(kind(SEARCH, "[]"), ErrorKind::InvalidInput);
    assert_eq!(
        kind(Subject::request("list_products"), "{}"),
        ErrorKind::Unsupported
    );
}

/// The schemas at a path of member names, through any list, union or base.
fn below(schemas: Vec<Schema>, path: &[&str]) -> Vec<Schema> {
    path.iter().fold(schemas, |schemas, step| {
        let forms = schemas.into_iter().flat_map(Schema::forms);
        let keywords = match *step {
            "*" => vec!["/items".to_owned(), "/additionalProperties".to_owned()],
            "definitions" => return forms.collect(),
            _ => vec![
                child("/properties", step),
                child("/definitions", step),
                child("/$defs", step),
                child("/items/properties", step),
            ],
        };
        forms
            .flat_map(|form| Vec::from_iter(keywords.iter().filter_map(|it| form.at(it))))
            .collect()
    })
}

#[test]
fn the_settings_name_what_the_schemas_have() {
    let text = fs::read_to_string(in_repository("codegen/changes/lint.toml")).unwrap();
    let settings: toml::Table = text.parse().unwrap();
    let at = |release: Release, address: &str| {
        let (file, path) = address.split_once('#').unwrap();
        let root = release
            .schema_paths()
            .find(|it| *it == file)
            .map(|it| Schema::load(release, it));
        below(
            Vec::from_iter(root),
            &Vec::from_iter(path.split('/').skip(1)),
        )
    };
    for address in settings["open"].as_array().unwrap() {
        assert!(
            !at(V3_2, address.as_str().unwrap()).is_empty(),
            "{address:?}"
        );
    }
    let mut wrong = Vec::new();
    for (address, replacement) in settings["replacements"].as_table().unwrap() {
        let (holder, member) = address.rsplit_once('/').unwrap();
        let replacement = replacement.as_str().unwrap();
        let (tool, path) = replacement.split_once(' ').unwrap_or((replacement, ""));
        let is_sound = |release: Release| {
            let holders = || at(release, holder).into_iter().flat_map(Schema::forms);
            let is_deprecated =
                holders().any(|it| it.json["properties"][member]["deprecated"] == true);
            let (start, path) = match release
                .tool(tool)
                .and_then(|it| it.schema_path(adcp::Direction::Request))
            {
                Some(request) => (vec![Schema::load(release, request)], path),
                None => (holders().collect(), replacement),
            };
            is_deprecated && !below(start, &Vec::from_iter(path.split_terminator('.'))).is_empty()
        };
        if !RELEASES.iter().any(is_sound) {
            wrong.push(address);
        }
    }
    assert_eq!(wrong, NOTHING);
}
