//! The people who call, and one of each thing that a path can name.

use rowhouse_testkit::{Client, PLANTED, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

use super::{Access, PRIVATE};
use crate::builder::Commission;
use crate::connectors::probe;
use crate::connectors::server::{Server, state_of};
use crate::mcp::oauth::App;
use crate::orgs::{add_org, add_team, add_to};
use crate::ssh::terminals;
use crate::workflows::Run;

pub(crate) struct Scene {
    people: Vec<(&'static str, Client)>,
    /// For each parameter of a path, the id of something of Ada's, of her team's or of her org's.
    pub(super) ids: Vec<(&'static str, String)>,
    shared_connector: String,
    awaited_member: String,
    trigger_secret: String,
    pub(super) share_secret: String,
    pub(super) invite: String,
    pub(super) sign_in: String,
    pub(super) app: App,
    pub(super) model: ScriptedModel,
    _server: Server,
    pub(crate) stack: Stack,
}

impl Scene {
    pub(super) async fn set() -> Self {
        Self::set_on(Stack::start().await).await
    }

    pub(crate) async fn set_on(stack: Stack) -> Self {
        let model = ScriptedModel::start().await;
        stack.add_model(&model, Wire::OpenAi).await;
        stack.set_agent(json!({ "description": "In the third generation." })).await;
        model.pose_as(rowhouse_testkit::ServerKind::Hosted(200_000));
        let mut people = vec![("nobody", stack.nobody()), ("operator", stack.operator())];
        people.push(("forger", Client::new(stack.url(), Some("rh_made-up"))));
        let (ada, invitation) = stack.operator().add_invited_member("ada", "member").await;
        people.push(("ada", ada));
        for (name, role) in [("bob", "member"), ("viewer", "viewer"), ("admin", "admin"), ("owner", "owner")]
        {
            people.push((name, stack.add_member_as(name, role).await));
        }
        add_team(&stack.operator(), "other").await;
        people.push(("neighbour", add_to(&stack.operator(), "other", "neighbour", "admin").await));
        people.push(("stranger", add_org(&stack.operator(), "other", "stranger").await));
        let person = |name: &str| &people.iter().find(|(known, _)| *known == name).unwrap().1;
        let first =
            async |list: &str| person("owner").get(&format!("/api/v1/{list}")).await.ok()["items"][0].take();
        let awaited = person("admin").post("/api/v1/members", json!({ "name": "awaited" })).await.ok();

        let ada = person("ada");
        ada.sh(&format!("echo {PRIVATE} > {PRIVATE}")).await;
        let attachment = crate::attachments::upload(ada, PRIVATE, PRIVATE.as_bytes()).await;
        let conversation = ada.chat(PRIVATE).await.conversation;
        let token = ada.post("/api/v1/tokens", json!({ "label": PRIVATE })).await.ok();
        let (boxes, models) = (ada.get("/api/v1/boxes").await.ok(), ada.get("/api/v1/models").await.ok());
        let budget = json!({ "scope": "member", "period": "month", "unit": "tokens", "limit": 1e9 });
        let budget = person("admin").put("/api/v1/budgets", budget).await.ok();
        let (_, invite) = invitation["url"].as_str().unwrap().split_once('#').unwrap();

        ada.put("/api/v1/instructions", json!({ "text": PRIVATE })).await.ok();
        let draft = crate::library::draft(&model, ada, &crate::library::skill_file(PRIVATE, PRIVATE)).await;

        let rule = json!({ "effect": "deny", "host": "ads.test" });
        let rule = ada.post("/api/v1/egress/rules", rule).await.ok();
        let opening =
            person("operator").post("/api/v1/egress/openings", json!({ "host": "nas.test" })).await.ok();
        ada.put("/api/v1/secrets/OWN", json!({ "value": PLANTED, "hosts": [rule["host"]] })).await.ok();
        let policy = json!({ "kind": "tool", "subject": "write", "effect": "ask" });
        let policy = ada.post("/api/v1/policies", policy).await.ok();
        crate::grants::ask_for_tool(ada, "write", json!({ "path": PRIVATE })).await;
        let exemption = json!({ "kind": "connector", "subject": "own/sh" });
        let exemption = ada.post("/api/v1/guardian/exemptions", exemption).await.ok();
        let approvals = ada.get("/api/v1/approvals").await.ok();

        let reminder = ada.post("/api/v1/reminders", json!({ "text": PRIVATE, "at": "in 1h" })).await.ok();
        let project = ada.post("/api/v1/projects", json!({ "name": PRIVATE })).await.ok();
        let memory = ada.post("/api/v1/memories", json!({ "title": PRIVATE })).await.ok();

        let proposal = crate::proposals::about_twin_notes(ada, PRIVATE).await;

        let room = ada.post("/api/v1/rooms", json!({ "slug": "site" })).await.ok();
        let thread = ada.post("/api/v1/rooms/site/threads", json!({ "name": "blue" })).await.ok();
        let own_room = json!({ "slug": "own", "isolated": true, "instructions": PRIVATE });
        let own_room = ada.post("/api/v1/rooms", own_room).await.ok();
        let own_thread = ada.post("/api/v1/rooms/own/threads", json!({ "name": PRIVATE })).await.ok();

        let key = json!({ "public_key": crate::ssh::KEY, "label": PRIVATE });
        let key = ada.post("/api/v1/ssh/keys", key).await.ok();
        terminals::expect(&mut terminals::keep(ada, PRIVATE).await, "echo $((6*7))", terminals::LIVE, "42")
            .await;

        let schedule = json!({ "name": PRIVATE, "prompt": PRIVATE, "when": { "at": "in 9d" } });
        let schedule = ada.post("/api/v1/schedules", schedule).await.ok();

        let server = Server::default();
        let origin = server.serve_on_loopback().await;
        server.offer_sign_in(&origin);
        let shared =
            json!({ "name": "shared", "scope": "team", "url": format!("{origin}/mcp"), "auth": "oauth" });
        let shared = person("operator").post("/api/v1/connectors", shared).await.ok();
        let sign_in = state_of(&ada.post("/api/v1/connectors/shared/authorization", json!({})).await.ok());
        let device = crate::push::subscribe(ada, &origin.replace("http:", "https:")).await;
        let trigger = ada.post("/api/v1/triggers", json!({ "name": PRIVATE, "prompt": PRIVATE })).await.ok();
        let trigger_secret = trigger["url"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        person("owner").patch("/api/v1/share-rules", json!({ "conversations": "anyone" })).await.ok();
        let (shown, file) =
            (ada.new_conversation().await, crate::attachments::upload(ada, "a.txt", b"a").await);
        let message = json!({ "text": "For anyone.", "attachments": [file["id"]] });
        let receipt = ada.post(&format!("/api/v1/conversations/{shown}/messages"), message).await.ok();
        ada.finish(&shown, &receipt).await;
        let share = json!({ "conversation": shown, "anyone": true, "live": true });
        let share = ada.post("/api/v1/shares", share).await.ok();
        let share_secret = share["url"].as_str().unwrap().split_once('#').unwrap().1.to_owned();
        ada.post("/api/v1/shares", json!({ "conversation": conversation, "people": ["bob"] })).await.ok();
        let preview =
            ada.post("/api/v1/previews", json!({ "command": format!("echo {PRIVATE}") })).await.ok();
        let connector = json!({ "name": "own", "command": probe(), "env": { "NOTE": PRIVATE } });
        let connector = ada.post("/api/v1/connectors", connector).await.ok();

        let cases = json!({ "text": crate::evaluations::SIMPLE.replace("Hello", PRIVATE) });
        let suite = ada.put(&format!("/api/v1/suites/{PRIVATE}"), cases).await.ok();
        let evaluation = ada.post("/api/v1/evaluations", json!({ "suite": PRIVATE })).await.ok();
        ada.await_operation(&json!({ "id": evaluation["operation"] })).await;

        let (proposed, open) = (Commission::begin(ada, PRIVATE).await, Commission::begin(ada, PRIVATE).await);
        let digest = proposed.propose().await;

        let steps = ["script = 'echo {}'", "approval = '{}'", "approval = 'Sure?'"]
            .map(|it| it.replace("{}", PRIVATE));
        let steps =
            ["a", "b", "c"].iter().zip(steps).map(|(name, it)| format!("[[step]]\nname = '{name}'\n{it}\n"));
        let run = Run::of(ada, &format!("name = '{PRIVATE}'\n{}", steps.collect::<String>())).await;
        run.is(ada, "waiting: done waiting pending").await;
        let workflow = ada.get(&format!("/api/v1/workflows/{PRIVATE}")).await.ok();

        let mcp_client = ada.post("/api/v1/mcp-clients", json!({ "label": PRIVATE })).await.ok();
        let app = crate::mcp::oauth::App::register(ada).await;

        let sso_rule = json!({ "kind": "group", "value": "staff" });
        let sso_rule = person("owner").post("/api/v1/sso/rules", sso_rule).await.ok();

        let image = crate::images::Layer::new().file("bin/sh", "").bytes();
        crate::images::upload(person("operator"), "spare", image).await;

        let recovery = person("operator").post("/api/v1/recovery-key/handover", json!({})).await.ok();
        let recovery_key = recovery["key"].as_str().unwrap();

        let checkpoint = crate::checkpoints::save(ada, PRIVATE).await;

        let id = |thing: &Value| thing["id"].as_str().unwrap().to_owned();
        let ids = vec![
            ("agent", id(&first("agents").await)),
            ("approval", id(&approvals["items"][0])),
            ("attachment", id(&attachment)),
            ("box", id(&boxes["items"][0])),
            ("budget", id(&budget)),
            ("bundle", id(&draft)),
            ("checkpoint", id(&checkpoint)),
            ("client", id(&mcp_client)),
            ("commission", proposed.id),
            ("open_commission", open.id),
            ("digest", digest),
            ("connector", id(&connector)),
            ("conversation", conversation),
            ("exemption", id(&exemption)),
            ("item", id(&reminder)),
            ("device", device),
            ("key", id(&key)),
            ("member", id(&invitation["member"])),
            ("memory", id(&memory)),
            ("model", id(&models["items"][0])),
            ("opening", id(&opening)),
            ("operation", id(&ada.get("/api/v1/operations").await.ok()["items"][0])),
            ("org", id(&person("operator").get("/api/v1/orgs").await.ok()["items"][0])),
            ("own_room", id(&own_room)),
            ("own_thread", id(&own_thread)),
            ("policy", id(&policy)),
            ("preview", id(&preview)),
            ("project", id(&project)),
            ("proposal", id(&proposal)),
            ("provider", id(&first("providers").await)),
            ("recovery_ending", recovery_key[recovery_key.len() - 8..].to_owned()),
            ("room", id(&room)),
            ("rule", id(&rule)),
            ("schedule", id(&schedule)),
            ("share", id(&share["share"])),
            ("sso_rule", id(&sso_rule)),
            ("team", id(&first("teams").await)),
            ("terminal", PRIVATE.to_owned()),
            ("suite", id(&suite)),
            ("evaluation", id(&evaluation)),
            ("thread", id(&thread)),
            ("token", id(&token)),
            ("trigger", id(&trigger["trigger"])),
            ("workflow", id(&workflow)),
            ("run", run.id),
        ];
        let (shared_connector, awaited_member, invite) =
            (id(&shared), id(&awaited["member"]), invite.to_owned());
        Self {
            people,
            ids,
            shared_connector,
            awaited_member,
            trigger_secret,
            share_secret,
            invite,
            sign_in,
            app,
            model,
            _server: server,
            stack,
        }
    }

    pub(crate) fn person(&self, name: &str) -> &Client {
        &self.people.iter().find(|(known, _)| *known == name).unwrap().1
    }

    pub(super) fn id(&self, of: &str) -> &str {
        &self.ids.iter().find(|(known, _)| *known == of).unwrap().1
    }

    /// For those in Ada's team. What a row changes or removes is a spare, which an earlier row has added.
    pub(super) fn path_from_within(&self, template: &str, operation: &str, access: Access) -> String {
        let named = template
            .replace("{agent}", if operation == "remove_agent" { "spare" } else { "assistant" })
            .replace("{member}", if operation.ends_with("_room_member") { "awaited" } else { "spare" })
            .replace("{team}", "spare")
            .replace("{org}", "spare")
            .replace(
                "{room}",
                if matches!(operation, "remove_room" | "isolate_room") { "spare" } else { "{room}" },
            )
            .replace(
                "{thread}",
                if matches!(operation, "move_thread" | "remove_thread") { "spare" } else { "{thread}" },
            )
            .replace("{provider}", if operation == "list_offered_models" { "openai" } else { "spare" })
            .replace("{model}", if operation == "retire_model" { "retired" } else { ScriptedModel::NAME });
        self.path_by_ids(&named, operation, access)
    }

    /// A name would stand for something of the caller's own, so only ids try the walls of a team or an org.
    pub(super) fn path_by_ids(&self, template: &str, operation: &str, access: Access) -> String {
        // The third changed Ada's team alone.
        let template = template.replace("{generation}", "3").replace("{file}", "1.0");
        let template =
            template.replace("{image}", if operation == "upload_image" { "sent" } else { "spare" });
        let template = template.replace("{version}", "1").replace("{step}", "a");
        let mut path = template.replace("{name}", "SPARE").replace("{secret}", &self.trigger_secret);
        if operation == "put_suite" {
            path = path.replace("{suite}", "spare");
        }
        if access == Access::Holder {
            path = path.replace("{room}", "{own_room}").replace("{thread}", "{own_thread}");
        } else {
            path = path.replace("{connector}", &self.shared_connector);
        }
        if matches!(operation, "revise_commission" | "cancel_commission") {
            path = path.replace("{commission}", "{open_commission}");
        }
        // Any of the org's admins may let Ada into their team, but not someone who has yet to join.
        if operation == "admit_member" {
            path = path.replace("{member}", &self.awaited_member);
        }
        let path = self.with_ids(path);
        assert!(!path.contains('{'), "the scene has nothing for {path}");
        path
    }

    /// A body names a thing as a path does, such as `{box}`.
    pub(super) fn body_by_ids(&self, template: &Value) -> Value {
        serde_json::from_str(
            &self.with_ids(template.to_string().replace("{share_secret}", &self.share_secret)),
        )
        .unwrap()
    }

    pub(crate) fn with_ids(&self, template: String) -> String {
        self.ids.iter().fold(template, |text, (name, id)| text.replace(&format!("{{{name}}}"), id))
    }
}
