//! Tasks that a ledger keeps.

mod handles;
mod lists;
mod polls;

use adcp::{Json, RELEASES, Subject, V3_0, V3_2};
use adcp_agent::{AdcpError, Ledger, Task};
use serde_json::{Value, json};

use crate::idempotency::rig::*;
use crate::support::{confirmation, model, value, with};

fn submit_next(rig: &Rig) {
    (rig.handlers).next(async |context| Ok(value(&context.start_task()?.submitted::<Json>()?)));
}

async fn start(rig: &Rig, tool: &str, request: Value) -> Task {
    submit_next(rig);
    let reply = rig.call(tool, request).await;
    assert_eq!(reply["status"], "submitted", "{reply}");
    let found = rig
        .ledger
        .task(Some(rig.caller), reply["task_id"].as_str().unwrap());
    found.await.unwrap().unwrap()
}

/// A poll with the result, which must be valid in the buyer's release.
async fn poll(rig: &Rig, id: &str) -> Value {
    let question = json!({"task_id": id, "include_result": true});
    let task = rig.call("get_task_status", question).await;
    let subject = if rig.release == V3_0 {
        Subject::schema("core/tasks-get-response.json")
    } else {
        Subject::response("get_task_status")
    };
    assert_eq!(
        rig.release.validate(subject, task.to_string()).unwrap(),
        [],
        "{task}"
    );
    task
}

fn data(data: Value) -> Json {
    model(data)
}
