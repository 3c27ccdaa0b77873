//! The routes that a saved task takes to a client which has discovered nothing.

use adcp_agent::Transport::Mcp;

use super::*;
use crate::polling::task;
use crate::support::scripted::Scripted;
use crate::support::{client, reloaded, value};

#[tokio::test]
async fn a_saved_buy_names_the_options_that_discovery_gave() {
    let seller = Scripted::mcp(&["3.1"], |heard| match heard.tool() {
        "get_products" => {
            // The second discovery no longer offers the option that is bought.
            let (name, id) = match heard.arguments()["brief"] == "boots" {
                true => ("mrec", "box"),
                false => ("square", "tile"),
            };
            let options = json!({"format_options": [image(name, [300, 250], &[own(id)])]});
            heard.payload(products(&[product("guides", options)]))
        }
        "get_task_status" => {
            let result = bought("guides", json!({"format_ids": [own("box"), own("tile")]}));
            heard.payload(task("completed", json!({"result": result})))
        }
        _ => heard.payload(json!({"status": "submitted", "task_id": "t-1"})),
    })
    .await;
    let first = client(Mcp, &seller.origin);
    let call = async |tool, request: Value| {
        (first.call_json(tool, request.to_string(), CallOptions::new())).await
    };
    for words in ["boots", "tents"] {
        let found = call("get_products", with(brief(), json!({"brief": words}))).await;
        assert!(!found.is_failed(), "{found:?}");
    }
    let pending = call("create_media_buy", buy("guides", json!({}))).await;

    let done = client(Mcp, &seller.origin).poll(reloaded(&pending)).await;
    assert_eq!(
        done.to_json().unwrap(),
        first.poll(pending).await.to_json().unwrap()
    );
    assert_eq!(
        value(&done.into_data().unwrap())["packages"][0]["format_option_refs"],
        json!([reference("mrec"), reference("square")])
    );
}
