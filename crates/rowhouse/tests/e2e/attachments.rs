//! Files on their way from a member to a model, and from an agent to its member.

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use rowhouse_testkit::{Answer, Client, Reply, ScriptedModel, Stack, Turn, Wire, eventually};
use serde_json::{Value, json};

use crate::cli::run;
use crate::tools::Agent;

pub(crate) const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR, and the rest";
const PDF: &[u8] = b"%PDF-1.7\nand the rest";

const ATTACHMENTS: &str = "/api/v1/attachments";

async fn try_upload(member: &Client, name: &str, bytes: &[u8]) -> Answer {
    Answer::to(member.request(Method::POST, ATTACHMENTS).query(&[("name", name)]).body(bytes.to_vec())).await
}

pub(crate) async fn upload(member: &Client, name: &str, bytes: &[u8]) -> Value {
    try_upload(member, name, bytes).await.ok()
}

fn path_of(file: &Value, rest: &str) -> String {
    format!("{ATTACHMENTS}/{}{rest}", file["id"].as_str().unwrap())
}

async fn send(member: &Client, conversation: &str, text: &str, files: &[&Value]) -> Answer {
    let ids: Vec<_> = files.iter().map(|file| &file["id"]).collect();
    member
        .post(
            &format!("/api/v1/conversations/{conversation}/messages"),
            json!({"text": text, "attachments": ids}),
        )
        .await
}

async fn chat(member: &Client, text: &str, files: &[&Value]) -> Turn {
    let conversation = member.new_conversation().await;
    member.finish(&conversation, &send(member, &conversation, text, files).await.ok()).await
}

async fn seeing(wire: Wire) -> Agent {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, wire).await;
    stack.change_model(json!({"takes_pictures": true})).await;
    Agent { member: stack.operator(), stack, model }
}

/// How often the last request to the model held these bytes.
fn shown(agent: &Agent, bytes: &[u8]) -> usize {
    agent.model.last_request().body.to_string().matches(&BASE64_STANDARD.encode(bytes)).count()
}

async fn is_awake(member: &Client) -> bool {
    member.get("/api/v1/boxes").await.ok()["items"]
        .as_array()
        .unwrap()
        .iter()
        .any(|it| it["state"] == "running")
}

fn stored_objects(stack: &Stack) -> usize {
    let owners = std::fs::read_dir(stack.data().join("edge/objects")).unwrap();
    owners.filter_map(|owner| owner.unwrap().path().read_dir().ok()).flatten().count()
}

#[tokio::test]
async fn a_model_sees_what_is_attached_or_read_in_this_turn_and_in_later_ones() {
    for wire in [Wire::OpenAi, Wire::Anthropic] {
        let agent = seeing(wire).await;
        let member = &agent.member;
        let picture = upload(member, "../../.ssh/cat.txt", PNG).await;
        assert_eq!((&picture["name"], &picture["media_type"]), (&json!("cat.txt"), &json!("image/png")));
        let (pdf, table) =
            (upload(member, "a b.pdf", PDF).await, upload(member, "取.csv", b"a,b\n1,2").await);
        assert!(!is_awake(member).await);

        agent.model.push(
            Reply::tool("read", json!({"path": table["path"]}))
                .and_tool("read", json!({"path": picture["path"]})),
        );
        let turn = chat(member, "", &[&picture, &pdf, &table]).await;
        turn.answer();
        assert_eq!(turn.events[0]["attachments"], json!([picture, pdf, table]));
        assert!(agent.model.last_request().transcript().contains(&"result: a,b\n1,2".to_owned()));
        assert_eq!([PNG, PDF, b"a,b\n1,2"].map(|bytes| shown(&agent, bytes)), [2, 1, 0]);

        // The log is the truth, whatever becomes of the box's copies.
        member.sh("rm -r attachments").await;
        member.stop_box().await;
        member.chat_in(&turn.conversation, "And now?").await.answer();
        assert_eq!([PNG, PDF].map(|bytes| shown(&agent, bytes)), [2, 1]);
        assert_eq!(member.sh("ls").await, "");

        agent.model.push(Reply::error(400, "invalid_request_error", "This model takes no PDF."));
        member.chat_in(&turn.conversation, "Again.").await.answer();
        assert_eq!([PNG, PDF].map(|bytes| shown(&agent, bytes)), [2, 0]);
        agent.stack.change_model(json!({"takes_pictures": false})).await;
        member.chat_in(&turn.conversation, "Once more.").await.answer();
        assert_eq!([PNG, PDF].map(|bytes| shown(&agent, bytes)), [0, 0]);
        assert!(agent.model.last_request().body.to_string().contains("cat.txt. It is not shown to you]"));
    }
}

#[tokio::test]
async fn a_file_comes_with_a_steering_message_a_command_or_an_openai_request() {
    let agent = seeing(Wire::OpenAi).await;
    let (member, conversation) = (&agent.member, agent.member.new_conversation().await);
    let (reply, gate) = Reply::text("Still writing.").pause_after(1);
    agent.model.push(reply);
    let receipt = member.send(&conversation, "Begin.").await;
    eventually("the model is asked", async || agent.model.requests().pop()).await;
    let largest = [PNG, &vec![7; 3_750_000 - PNG.len()]].concat();
    let (late, too_large) = (upload(member, "late.png", &largest).await, [&largest[..], &[0]].concat());
    let too_large = upload(member, "huge.png", &too_large).await;
    assert_eq!(send(member, &conversation, "This too.", &[&late, &too_large]).await.ok()["steered"], true);
    gate.open();
    member.finish(&conversation, &receipt).await.answer();
    assert_eq!(shown(&agent, &largest), 1);
    let error = agent.call("read", json!({"path": too_large["path"]})).await.unwrap_err();
    assert!(error.contains("too large to look at"), "{error}");

    let file = agent.stack.scratch().join("report.pdf");
    std::fs::write(&file, PDF).unwrap();
    run(agent.stack.command(), &format!("chat --attach {} Summarise.", file.display())).await.ok();
    assert_eq!(shown(&agent, PDF), 1);
    run(agent.stack.command(), "chat --attach /none.pdf Hello").await.fails_with("Cannot attach /none.pdf");

    let url = |media_type: &str, bytes| format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(bytes));
    let messages = json!([
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url("image/png", PNG)}}]},
        {"role": "assistant", "content": "A cat."},
        {"role": "user", "content": [{"type": "file", "file": {"filename": "vet.pdf", "file_data": url("application/pdf", PDF)}}]},
    ]);
    member.post("/v1/chat/completions", json!({"model": "assistant", "messages": messages})).await.ok();
    assert_eq!([PNG, PDF].map(|bytes| shown(&agent, bytes)), [1, 1]);
}

#[tokio::test]
async fn a_shared_file_is_an_inert_copy_that_opens_while_the_box_sleeps() {
    let agent = Agent::start().await;
    let member = &agent.member;
    let page = "<link rel=preconnect href=//example.com><script>run()</script>";
    member
        .sh(&format!("echo '{page}' > \"$(printf '.\\033a\".html')\"; truncate -s 101M big; mkfifo pipe"))
        .await;
    for (path, why) in
        [("big", "larger than 100 MiB"), ("pipe", "pipe"), ("none", "does not exist"), (".", "folder")]
    {
        let error = agent.call("share", json!({ "path": path })).await.unwrap_err();
        assert!(error.contains(why), "{error}");
    }
    agent.model.push(Reply::tool("share", json!({"path": ".\u{1b}a\".html"})));
    let turn = member.chat("Hand it over.").await;
    let file = &turn.of_type("shared")[0]["file"];
    assert_eq!(
        (&file["name"], &turn.of_type("tool_result")[0]["is_error"]),
        (&json!("._a\".html"), &json!(false))
    );
    member.sh("rm .*.html").await;
    assert!(is_awake(member).await);
    member.stop_box().await;

    let download = member.get(&path_of(file, "/content")).await;
    assert_eq!(download.headers["content-type"], "application/octet-stream");
    assert_eq!(download.headers["content-disposition"], "attachment; filename*=UTF-8''._a%22.html");
    assert_eq!(download.ok(), format!("{page}\n"));
    let preview = member.get(&path_of(file, "/preview")).await;
    assert!(
        preview.headers["content-security-policy"]
            .to_str()
            .unwrap()
            .starts_with("sandbox; default-src 'none';")
    );
    assert!(!preview.ok().as_str().unwrap().contains("<link"));

    let (id, folder) = (file["id"].as_str().unwrap(), agent.stack.scratch());
    let get = format!("attachment get {id} {}", folder.display());
    run(agent.stack.command(), &get).await.ok();
    assert_eq!(std::fs::read_to_string(folder.join("_a\".html")).unwrap(), format!("{page}\n"));
    run(agent.stack.command(), &get).await.fails_with("is there already");
    let shown = run(agent.stack.command(), &format!("conversation show {}", turn.conversation)).await;
    assert!(shown.ok().contains(&format!("rowhouse attachment get {id}")));
    assert!(!is_awake(member).await);
}

#[tokio::test]
async fn a_file_is_its_members_alone_and_goes_with_its_last_conversation() {
    let agent = Agent::start().await;
    let ada = agent.stack.add_member("ada").await;
    let (file, twin) = (upload(&ada, "note", b"private").await, upload(&ada, "note", b"private").await);
    let others = agent.member.new_conversation().await;
    send(&agent.member, &others, "Read it.", &[&file]).await.problem(404);
    assert!(agent.member.events(&others).await.is_empty());
    send(&ada, &ada.new_conversation().await, "Many.", &[&file; 21]).await.problem(409);
    try_upload(&ada, "big", &vec![0; (100 << 20) + 1]).await.problem(413);

    let first = chat(&ada, "One.", &[&file]).await;
    // A box that will not take a file does not stop the turn.
    ada.sh("rm -r attachments; touch attachments").await;
    let second = chat(&ada, "Two.", &[&file]).await;
    second.answer();
    assert!(
        second.of_type("notice")[0]["text"]
            .as_str()
            .unwrap()
            .starts_with("note could not be put in the box.")
    );

    ada.delete(&format!("/api/v1/conversations/{}", first.conversation)).await.ok();
    assert_eq!(ada.get(&path_of(&file, "/content")).await.ok(), "private");
    ada.delete(&format!("/api/v1/conversations/{}", second.conversation)).await.ok();
    ada.get(&path_of(&file, "/content")).await.problem(404);
    assert_eq!(ada.get(&path_of(&twin, "/content")).await.ok(), "private");
    assert_eq!(stored_objects(&agent.stack), 1);
    run(ada.command(), &format!("attachment remove {}", twin["id"].as_str().unwrap())).await.ok();
    assert_eq!(run(ada.command(), "attachment list --json").await.json(), json!([]));
    assert_eq!(stored_objects(&agent.stack), 0);
}

#[tokio::test]
async fn a_message_can_be_retried_after_one_of_its_files_was_deleted() {
    let agent = Agent::start().await;
    let member = &agent.member;
    let (wrong, right) = (upload(member, "wrong", b"a").await, upload(member, "right", b"b").await);
    let original = chat(member, "Compare.", &[&wrong, &right]).await.conversation;
    member.delete(&path_of(&wrong, "")).await.ok();

    let branch =
        member.post(&format!("/api/v1/conversations/{original}/branches"), json!({"seq": 1})).await.ok();
    assert_eq!(member.events(branch["id"].as_str().unwrap()).await[0]["attachments"], json!([right]));
}

#[tokio::test]
async fn a_retry_keeps_the_work_done_on_a_file_and_brings_back_one_that_is_gone() {
    let agent = Agent::start().await;
    let member = &agent.member;
    let (essay, notes) = (upload(member, "essay", b"first ").await, upload(member, "notes", b"notes").await);
    let original = chat(member, "Improve it.", &[&essay, &notes]).await.conversation;
    member.sh("printf 'better ' > $(ls attachments/*/essay); rm attachments/*/notes").await;

    member.post(&format!("/api/v1/conversations/{original}/branches"), json!({"seq": 1})).await.ok();
    eventually("the model is asked again", async || (agent.model.requests().len() > 1).then_some(())).await;
    assert_eq!(member.sh("cat attachments/*/essay attachments/*/notes").await, "better notes");
}

#[tokio::test]
async fn a_branch_does_not_keep_the_files_of_later_messages() {
    let agent = Agent::start().await;
    let member = &agent.member;
    let (early, late) = (upload(member, "early", b"a").await, upload(member, "late", b"b").await);
    let original = chat(member, "One.", &[&early]).await.conversation;
    let path = format!("/api/v1/conversations/{original}");
    let second = member.chat_in(&original, "Two.").await.events[0]["seq"].clone();
    member
        .post(&format!("{path}/messages"), json!({"text": "Three.", "attachments": [late["id"]]}))
        .await
        .ok();

    member.post(&format!("{path}/branches"), json!({ "seq": second })).await.ok();
    member.delete(&path).await.ok();
    assert_eq!(member.get("/api/v1/attachments").await.ok()["items"], json!([early]));
}
