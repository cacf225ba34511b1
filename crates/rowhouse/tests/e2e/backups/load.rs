//! A backup that is made while members chat, upload and write.

use std::cell::{Cell, RefCell};

use reqwest::Method;
use rowhouse_testkit::{Answer, Client, ScriptedModel, Stack, Wire, eventually};
use serde_json::Value;

use super::{audit_flaw, back_up, restored};
use crate::attachments::upload;
use crate::cli::run;
use crate::ledger::{audited, items};
use crate::orgs::add_org;

/// One member's work. Each list grows when the server has acknowledged an item.
struct Worker {
    member: Client,
    conversation: String,
    messages: Cell<usize>,
    files: Cell<usize>,
    attachments: RefCell<Vec<Value>>,
}

fn content(kind: &str, number: usize) -> String {
    format!("{kind} number {number} ").repeat(50).trim_end().to_owned()
}

fn file_path(number: usize) -> String {
    format!("/api/v1/agents/assistant/file?path=file-{number}")
}

impl Worker {
    async fn work(&self, is_over: &Cell<bool>) {
        let chat = async {
            while !is_over.get() {
                let receipt =
                    self.member.send(&self.conversation, &content("message", self.messages.get())).await;
                self.messages.update(|count| count + 1);
                self.member.finish(&self.conversation, &receipt).await.answer();
            }
        };
        let write = async {
            while !is_over.get() {
                let number = self.files.get();
                Answer::to(
                    self.member.request(Method::PUT, &file_path(number)).body(content("file", number)),
                )
                .await
                .ok();
                self.files.set(number + 1);
                if number < 40 {
                    let attachment =
                        upload(&self.member, "note.txt", content("attachment", number).as_bytes()).await;
                    self.attachments.borrow_mut().push(attachment);
                }
            }
        };
        tokio::join!(chat, write);
    }

    fn acknowledged(&self) -> [usize; 3] {
        [self.messages.get(), self.files.get(), self.attachments.borrow().len()]
    }

    async fn assert_has(&self, stack: &Stack, [messages, files, attachments]: [usize; 3]) {
        let member = self.member.on(stack);
        let events = member.events(&self.conversation).await;
        let said: Vec<_> =
            events.iter().filter(|event| event["type"] == "user").map(|event| &event["text"]).collect();
        assert!(said.len() >= messages, "{} of {messages} messages", said.len());
        for (number, text) in said.into_iter().enumerate() {
            assert_eq!(*text, content("message", number));
        }
        for number in 0..files {
            assert_eq!(member.get(&file_path(number)).await.ok(), content("file", number));
        }
        let known = self.attachments.borrow().clone();
        for (number, attachment) in known.iter().enumerate() {
            let found = member
                .get(&format!("/api/v1/attachments/{}/content", attachment["id"].as_str().unwrap()))
                .await;
            // A later one may be missing, but never its content alone.
            if number < attachments || found.status != 404 {
                assert_eq!(found.ok(), content("attachment", number));
            }
        }
        assert!(!items(&member, "conversations/search?q=message+number").await.is_empty());
        assert_eq!(member.chat_in(&self.conversation, "say: again").await.answer(), "again");
    }
}

#[tokio::test]
async fn a_backup_under_load_restores_into_an_empty_folder_with_all_that_was_acknowledged() {
    let (mut stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let stranger = add_org(&stack.operator(), "acme", "olga").await;
    stranger.sh("echo theirs >note").await;
    let mut workers = Vec::new();
    for name in ["ada", "bob"] {
        let member = stack.add_member(name).await;
        // Files come and go, and one grows and shrinks, while the home is read.
        let churn = "while :; do mkdir -p churn/$$; seq 20000 >churn/$$/f; seq 9000 >>log; rm -r churn; : >log; sleep 0.02; done";
        member.sh(&format!("sh -c '{churn}' >/dev/null 2>&1 &")).await;
        let conversation = member.new_conversation().await;
        let (messages, files, attachments) = Default::default();
        workers.push(Worker { member, conversation, messages, files, attachments });
    }

    let is_over = Cell::new(false);
    let acknowledged = || workers.iter().map(Worker::acknowledged).collect::<Vec<_>>();
    let backing_up = async {
        let is_busy =
            async || Some(acknowledged()).filter(|all| all.iter().flatten().all(|count| *count >= 3));
        let before = eventually("all are at work", is_busy).await;
        let file = back_up(&stack, "--with-key").await;
        is_over.set(true);
        let went_on = acknowledged().iter().zip(&before).all(|(now, before)| now[1] > before[1]);
        assert!(went_on, "nothing was written during the backup");
        (before, file)
    };
    let load = futures::future::join_all(workers.iter().map(|worker| worker.work(&is_over)));
    let ((before, file), _) = tokio::join!(backing_up, load);
    stack.stop();

    let copy = restored(&file).await;
    for (worker, acknowledged) in workers.iter().zip(before) {
        worker.assert_has(&copy, acknowledged).await;
    }
    assert_eq!(stranger.on(&copy).sh("cat note").await, "theirs");
    assert_eq!(audit_flaw(&copy.operator()).await, None);
    for owner in [copy.operator(), stranger.on(&copy)] {
        eventually("each org is told", async || audited(&owner, "action=backup.restore").await.pop()).await;
    }
    // The homes' archives do not stay.
    let has_archive = || {
        let owners = copy.data().join("edge/objects").read_dir().unwrap();
        owners.flatten().any(|owner| owner.file_name().to_string_lossy().starts_with("box"))
    };
    eventually("the archives are deleted", async || (!has_archive()).then_some(())).await;
}

#[tokio::test]
async fn a_box_over_its_quota_is_backed_up_and_one_that_cannot_be_packed_costs_nobody_else_theirs() {
    let stack = Stack::plan().args(["--max-boxes", "1"]).start().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    let sum = ada.sh("head -c 3M /dev/urandom >large; sha256sum large").await;
    ada.stop_box().await;
    run(stack.command(), "quota set disk_mib 1 --member ada").await.ok();
    let try_to_run = async || {
        let answer =
            ada.post("/api/v1/agents/assistant/exec", serde_json::json!({ "command": ["true"] })).await;
        (answer.status == 507).then_some(())
    };
    eventually("her box is refused", try_to_run).await;
    ada.stop_box().await;
    bob.sh("echo kept >shallow; mkdir -p $(printf 'd/%.0s' $(seq 520))").await;

    let file = stack.scratch().join("backup.age");
    let line = format!("backup {}", file.display());
    run(super::with_passphrase(stack.command()), &line)
        .await
        .fails_with("(bob/assistant): Files or folders were left out");
    assert_eq!(items(&stack.operator(), "backups").await[0]["state"], "incomplete");

    let plan = Stack::plan();
    assert_eq!(super::restore(&plan, &file).await.json()["not_whole_count"], 1);
    let copy = plan.start().await;
    run(copy.command(), "quota remove disk_mib --member ada").await.ok();
    assert_eq!(ada.on(&copy).sh("sha256sum large").await, sum);
    assert_eq!(bob.on(&copy).sh("cat shallow; rm -r d").await, "kept");
    bob.sh("rm -r d").await;
}
