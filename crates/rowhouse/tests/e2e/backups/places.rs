//! Backups between SQLite and PostgreSQL, between a folder and S3, and between users.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use rowhouse_testkit::{Client, Postgres, S3, ScriptedModel, Stack, Wire};

use super::{audit_flaw, back_up, restore};
use crate::attachments::upload;
use crate::ledger::items;

struct Belongings {
    ada: Client,
    attachment: String,
    text: String,
}

impl Belongings {
    async fn make(stack: &Stack, model: &ScriptedModel) -> Self {
        stack.add_model(model, Wire::OpenAi).await;
        let ada = stack.add_member("ada").await;
        ada.chat("run: echo quinces >note").await.answer();
        // More than one part of a backup holds.
        let text = "0123456789".repeat(450_000) + ".";
        let id = upload(&ada, "long.txt", text.as_bytes()).await["id"].take();
        Self { ada, attachment: format!("/api/v1/attachments/{}/content", id.as_str().unwrap()), text }
    }

    async fn assert_on(&self, stack: &Stack) {
        let ada = self.ada.on(stack);
        assert_eq!(items(&ada, "conversations/search?q=echo+quinces").await.len(), 1);
        assert!(ada.get(&self.attachment).await.ok() == self.text);
        assert!(ada.chat("run: cat note").await.answer().contains("quinces"));
        upload(&ada, "more.txt", b"more").await;
        assert_eq!(audit_flaw(&stack.operator()).await, None);
    }
}

#[tokio::test]
async fn a_backup_goes_from_sqlite_to_postgresql_and_s3_and_back() {
    if !(Postgres::is_installed() && S3::is_installed()) {
        return;
    }
    let (postgres, s3, model) = tokio::join!(Postgres::start(), S3::start(), ScriptedModel::start());
    let first = Stack::plan().sqlite().start().await;
    let belongings = Belongings::make(&first, &model).await;
    let file = back_up(&first, "--with-key").await;

    let plan = s3.serve(Stack::plan().database(&postgres.url()));
    restore(&plan, &file).await.ok();
    let second = plan.start().await;
    belongings.assert_on(&second).await;
    let another = Stack::plan().database(&postgres.url());
    restore(&another, &file).await.fails_with("has tables in it");
    assert!(!another.data_path().exists());

    let plan = Stack::plan().sqlite();
    restore(&plan, &back_up(&second, "--with-key").await).await.ok();
    belongings.assert_on(&plan.start().await).await;
}

#[tokio::test]
async fn what_root_restores_for_an_ordinary_user_is_that_users() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let belongings = Belongings::make(&stack, &model).await;
    let file = back_up(&stack, "--with-key").await;

    let plan = Stack::plan().sqlite().unprivileged();
    let mut as_its_user = std::process::Command::new("mkdir");
    let owner = std::fs::metadata(plan.data_path().parent().unwrap()).unwrap();
    assert!(as_its_user.uid(owner.uid()).gid(owner.gid()).arg(plan.data_path()).status().unwrap().success());
    let objects = plan.data_path().join("elsewhere");
    let mut as_tester = std::process::Command::new(rowhouse_testkit::binary());
    as_tester.args(plan.restore_command(&file).get_args()).env_clear().env("ROWHOUSE_OBJECTS", &objects);
    crate::cli::run(super::with_passphrase(as_tester), "--json").await.ok();
    belongings.assert_on(&plan.env("ROWHOUSE_OBJECTS", objects).start().await).await;
}
