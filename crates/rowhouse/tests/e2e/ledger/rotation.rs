//! Replacing the master key leaves nothing under the old one, and a kill at any step loses nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use reqwest::Method;
use rowhouse_testkit::{PLANTED, ScriptedModel, Stack, Wire, eventually, needs_program, processes};
use serde_json::json;
use sqlx::{AssertSqlSafe, Connection};

use super::{audited, begin, database, run_sql, send_secret, share_secret};
use crate::connectors::server::{Server, state_of};
use crate::crashes::await_return;
use crate::web::search;

const ROTATIONS: &str = "/api/v1/key-rotations";
const CONNECTORS: &str = "/api/v1/connectors";

/// The tables whose values `sign_in::checks`, `sign_in::second_factor` and `telegram::linking` take through a rotation.
const TESTED_ELSEWHERE: [&str; 4] = ["identities", "identity_providers", "second_factors", "telegram_bots"];

/// A stack that has a sealed value of each kind, and the servers that they are for.
struct Sealed {
    stack: Stack,
    model: ScriptedModel,
    search: search::Service,
    /// Of a sign-in to a connector that has begun.
    state: String,
}

impl Sealed {
    async fn start() -> Self {
        let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
        stack.add_model(&model, Wire::OpenAi).await;
        stack.add_model(&model, Wire::Anthropic).await;
        share_secret(&stack, &model).await;

        let (operator, server, token) = (stack.operator(), Server::default(), format!("{PLANTED}-access"));
        let origin = server.serve_on_loopback().await;
        server.offer_sign_in(&origin);
        server.script().authorization = format!("Bearer {token}");
        let url = format!("{origin}/mcp");
        crate::push::subscribe(&stack.add_member("ada").await, &origin.replace("http:", "https:")).await;
        operator.post(CONNECTORS, json!({"name": "with-token", "url": url, "token": token})).await.ok();
        let begin_sign_in = async |name: &str| {
            operator.post(CONNECTORS, json!({"name": name, "url": url, "auth": "oauth"})).await.ok();
            state_of(&operator.post(&format!("{CONNECTORS}/{name}/authorization"), json!({})).await.ok())
        };
        let (finished, state) = (begin_sign_in("signed-in").await, begin_sign_in("signing-in").await);
        let search = search::Service::default();
        let service = json!({"kind": "brave", "url": search.serve().await, "key": token, "check": false});
        operator.put(search::SETTINGS, service).await.ok();
        operator.sh("true").await;
        crate::checkpoints::save(&operator, "first").await;
        let sealed = Self { stack, model, search, state };
        sealed.finish_sign_in(&finished).await;
        sealed
    }

    async fn finish_sign_in(&self, state: &str) {
        let code = json!({"state": state, "code": "any"});
        self.stack.operator().post("/api/v1/connector-authorizations", code).await.ok();
    }

    async fn assert_all_opens(&self) {
        assert_eq!(self.stack.operator().chat("say: open").await.answer(), "open");
        assert_eq!(
            self.model.last_request().headers["authorization"],
            format!("Bearer {}", ScriptedModel::KEY)
        );
        send_secret(&self.stack.operator(), &self.model).await;
        assert_eq!(self.model.last_request().headers["authorization"], format!("{PLANTED}-token"));
        self.stack.operator().chat(r#"call: web_search {"query": "tea"}"#).await.answer();
        assert!(self.search.take().concat().contains(&format!("[{PLANTED}-access]")));
        for connector in ["with-token", "signed-in"] {
            self.stack.operator().get(&format!("{CONNECTORS}/{connector}/tools")).await.ok();
        }
    }

    fn in_broker_folder(&self, name: &str) -> PathBuf {
        self.stack.data().join("broker").join(name)
    }

    /// The newest first.
    fn keys(&self) -> Vec<String> {
        let file = fs::read_to_string(self.in_broker_folder("master.key")).unwrap();
        file.lines().map(|line| line.split(' ').nth(1).unwrap().to_owned()).collect()
    }

    /// The values of each column that the schema calls sealed.
    async fn texts(&self) -> BTreeMap<String, Vec<String>> {
        let (mut database, mut texts) = (database(&self.stack).await, BTreeMap::new());
        let sql = match self.stack.postgres() {
            Some(_) => {
                "SELECT table_name::text, column_name::text FROM information_schema.columns
                 WHERE column_name LIKE '%sealed%'"
            }
            None => {
                "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
                 WHERE t.type = 'table' AND c.name LIKE '%sealed%'"
            }
        };
        let columns: Vec<(String, String)> = sqlx::query_as(sql).fetch_all(&mut database).await.unwrap();
        for (table, column) in
            columns.into_iter().filter(|(table, _)| !TESTED_ELSEWHERE.contains(&table.as_str()))
        {
            let sql = AssertSqlSafe(format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL"));
            texts.insert(
                format!("{table}.{column}"),
                sqlx::query_scalar(sql).fetch_all(&mut database).await.unwrap(),
            );
        }
        database.close().await.unwrap();
        texts
    }

    async fn has_none_of(&self, old: &BTreeMap<String, Vec<String>>) -> bool {
        let now = self.texts().await;
        old.iter().all(|(column, old)| {
            now[column].len() == old.len() && now[column].iter().all(|text| !old.contains(text))
        })
    }

    fn files_hold(&self, text: &str) -> bool {
        let files =
            ["broker", "edge"].into_iter().flat_map(|part| self.stack.data().join(part).read_dir().unwrap());
        let mut contents = files.filter_map(|file| fs::read(file.unwrap().path()).ok());
        contents.any(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    }
}

#[tokio::test]
async fn rotation_reseals_every_kind_of_value_and_destroys_the_old_key() {
    if !needs_program("curl") {
        return;
    }
    let mut sealed = Sealed::start().await;
    sealed.assert_all_opens().await;
    let (old_key, old) = (sealed.keys().remove(0), sealed.texts().await);
    assert!(old.values().all(|texts| !texts.is_empty()), "this test needs a value of each kind: {old:?}");
    let in_files = old.values().flatten().filter(|_| sealed.stack.postgres().is_none());
    let traces: Vec<&String> = in_files.chain([&old_key]).collect();
    assert!(traces.iter().all(|trace| sealed.files_hold(trace)));

    let outcome = sealed.stack.operator().post(ROTATIONS, json!({})).await.ok();
    assert_eq!(outcome, json!({"resealed": old.values().flatten().count(), "unreadable": 0}));
    assert!(sealed.has_none_of(&old).await && sealed.keys().len() == 1);
    assert!(!traces.iter().any(|trace| sealed.files_hold(trace)));
    sealed.assert_all_opens().await;
    sealed.finish_sign_in(&sealed.state).await;
    let operator = sealed.stack.operator();
    assert_eq!(audited(&operator, "action=key.rotate&actor=operator").await.len(), 1);

    // Not even the broker that ran all the while can open an old text, and such a text stops no rotation.
    let stale = &old["providers.sealed_key"][0];
    run_sql(&sealed.stack, &format!("UPDATE providers SET sealed_key = '{stale}' WHERE name = 'openai'"))
        .await;
    assert_eq!(operator.post(ROTATIONS, json!({})).await.ok()["unreadable"], 1);
    assert!(operator.chat("Hello").await.end()["cause"].as_str().unwrap().contains("cannot be unsealed"));

    // Sessions with connectors are gone after a restart, so their tokens must be opened anew.
    operator.patch("/api/v1/providers/openai", json!({"key": ScriptedModel::KEY})).await.ok();
    sealed.stack.restart().await;
    sealed.assert_all_opens().await;
    assert_eq!(sealed.stack.operator().post("/api/v1/audit/verification", json!({})).await.ok()["ok"], true);
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    WritingTheNewKey,
    Resealing,
    DestroyingTheOldKey,
}

/// A folder in the place of the key file's draft holds up the broker, and a lock on the database the edge.
#[tokio::test]
async fn a_kill_at_each_step_of_a_rotation_loses_nothing() {
    if !needs_program("curl") {
        return;
    }
    let mut sealed = Sealed::start().await;
    let draft = sealed.in_broker_folder("master.key.new");
    let steps = [Step::WritingTheNewKey, Step::Resealing, Step::DestroyingTheOldKey];
    for (step, victim) in
        steps.into_iter().flat_map(|step| ["broker", "edge", "all"].map(|victim| (step, victim)))
    {
        let (old_keys, old) = (sealed.keys(), sealed.texts().await);
        let rotate = sealed.stack.operator().request(Method::POST, ROTATIONS);
        let mut lock = database(&sealed.stack).await;
        if step == Step::WritingTheNewKey {
            fs::create_dir(&draft).unwrap();
            assert_eq!(rotate.send().await.unwrap().status(), 503);
        } else {
            // With PostgreSQL's write lock held, a rotation would not even get its lease.
            let halt = match sealed.stack.postgres() {
                Some(_) => "BEGIN; LOCK TABLE providers IN SHARE MODE",
                None => begin(&sealed.stack),
            };
            sqlx::raw_sql(halt).execute(&mut lock).await.unwrap();
            tokio::spawn(rotate.send());
            eventually("there are two keys", async || (sealed.keys().len() == 2).then_some(())).await;
        }
        if step == Step::DestroyingTheOldKey {
            fs::create_dir(&draft).unwrap();
            sqlx::raw_sql("ROLLBACK").execute(&mut lock).await.unwrap();
            eventually("all is resealed", async || sealed.has_none_of(&old).await.then_some(())).await;
        }

        let pid = sealed.stack.service(victim);
        match pid {
            Some(pid) => processes::kill(pid),
            None => sealed.stack.kill(),
        }
        lock.close().await.unwrap();
        _ = fs::remove_dir(&draft);
        match pid {
            Some(pid) => await_return(&sealed.stack, victim, pid).await,
            None => sealed.stack.restart().await,
        }

        eventually("one key is left", async || (sealed.keys().len() == 1).then_some(())).await;
        let began = step != Step::WritingTheNewKey;
        assert_eq!(
            (sealed.keys() != old_keys, sealed.has_none_of(&old).await),
            (began, began),
            "{step:?} {victim}"
        );
        sealed.assert_all_opens().await;
    }
    sealed.finish_sign_in(&sealed.state).await;
    let verdict = sealed.stack.operator().post("/api/v1/audit/verification", json!({})).await.ok();
    assert_eq!(verdict["ok"], true);
}
