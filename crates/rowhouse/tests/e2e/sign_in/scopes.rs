//! What a token's scopes and expiry keep it from.

use std::collections::BTreeSet;

use reqwest::Method;
use rowhouse_testkit::{Answer, Client, PATIENCE, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

use super::bearer;
use crate::cli::run;

const CHAT: &str = "branch_conversation cancel_turn change_conversation compact_conversation create_chat_completion \
    create_conversation decide_approval move_conversation open_approvals_socket open_conversation_socket \
    remove_conversation send_message upload_attachment remove_attachment add_project change_project remove_project \
    send_chat_message mark_chat_read open_chat_socket stop_chat compact_chat incorporate_thread inform_of_thread \
    act_on_item add_reminder mark_items_read open_inbox_socket \
    add_commission cancel_commission cancel_workflow_run decide_workflow_run open_workflow_run_socket review_approval";
const BOX: &str = "attach exec post_mcp remove_file stop_own_box upload_file \
    start_preview restart_preview stop_preview remove_preview add_preview_ticket start_editor \
    attach_to_workbench close_terminal stop_workbench \
    hibernate_own_box start_screen stop_screen watch_screen \
    add_checkpoint restore_checkpoint cancel_operation open_operation_socket \
    attach_in_room exec_in_room remove_room_file upload_room_file";

async fn token(stack: &Stack, by: &Client, terms: Value) -> Client {
    bearer(stack, &by.post("/api/v1/tokens", terms).await.ok())
}

/// Of the operations that change something, those that the scope lets through to their own checks.
async fn changes_open_to(client: &Client, document: &Value) -> BTreeSet<String> {
    let mut open = BTreeSet::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let (id, is_socket) =
                (operation["operationId"].as_str().unwrap(), operation["responses"]["101"].is_object());
            if operation["security"] == json!([]) || id == "sign_out" || method == "get" && !is_socket {
                continue;
            }
            let request =
                client.request(method.to_uppercase().parse().unwrap(), &path.replace(['{', '}'], ""));
            let request =
                if is_socket { request.header("upgrade", "websocket") } else { request.body("not JSON") };
            if !Answer::to(request).await.body.to_string().contains("scopes do not cover") {
                open.insert(id.to_owned());
            }
        }
    }
    open
}

#[tokio::test]
async fn a_scope_holds_on_every_route_even_for_the_operator() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (operator, document) = (stack.operator(), stack.nobody().get("/api/openapi.json").await.ok());
    let with = async |scope: &str| token(&stack, &operator, json!({ "scopes": [scope] })).await;
    let (reader, talker, worker) = (with("read").await, with("chat").await, with("box").await);
    for (client, expected) in [(&reader, ""), (&talker, CHAT), (&worker, BOX)] {
        let expected = expected.split_whitespace().map(str::to_owned).collect();
        assert_eq!(changes_open_to(client, &document).await, expected);
    }

    run(talker.command(), "chat hello").await.ok();
    run(worker.command(), "exec -- true").await.ok();
    for (path, statuses) in [
        ("audit", [200, 403, 403]),
        ("conversations", [200, 200, 403]),
        ("agents/assistant/files", [200, 403, 200]),
    ] {
        for (client, status) in [&reader, &talker, &worker].into_iter().zip(statuses) {
            assert_eq!(client.get(&format!("/api/v1/{path}")).await.status, status, "{path}");
        }
    }
    // It changes nothing, but it is not listed, as it starts a box for each home.
    reader.get("/api/v1/me/export").await.problem(403);
    reader.delete("/api/v1/session").await.ok();
    operator.post("/api/v1/tokens", json!({ "scopes": [] })).await.problem(422);
}

#[tokio::test]
async fn a_token_that_expires_ends_its_streams_and_hands_out_nothing_that_lasts_longer() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    let made = run(ada.command(), "token create --for 1h --json").await.json();
    let hourly = bearer(&stack, &made);
    assert_eq!(hourly.post("/api/v1/tokens", json!({})).await.ok()["expires_at"], made["expires_at"]);
    for (path, body) in [
        ("tokens", json!({ "expires_in_s": 7200 })),
        ("members/ada/invite", json!({})),
        ("mcp-clients", json!({})),
        ("consents", json!({})),
        ("device-decisions", json!({})),
    ] {
        assert_eq!(
            hourly.post(&format!("/api/v1/{path}"), body).await.body["code"],
            "would_outlast",
            "{path}"
        );
    }

    // A slow machine may need more than the first lifetime to open the stream.
    let path = format!("/api/v1/conversations/{}/stream", ada.new_conversation().await);
    for seconds in [2, 30] {
        let brief = token(&stack, &hourly, json!({ "label": "brief", "expires_in_s": seconds })).await;
        let Ok(stream) = brief.request(Method::GET, &path).send().await.unwrap().error_for_status() else {
            continue;
        };
        tokio::time::timeout(PATIENCE, stream.text()).await.expect("the stream ends").unwrap();
        brief.get("/api/v1/me").await.problem(401);
        assert!(!run(ada.command(), "token list").await.ok().contains("brief"));
        return;
    }
    panic!("no stream opened");
}
