//! The org's, a team's and a member's providers, and which of them is called.

use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Wire, World};
use serde_json::json;

use super::{PROVIDERS, add, model_of, path};
use crate::model_streams::{failure, notices};

const RULES: &str = "/api/v1/model-rules";
const DEFAULT: &str = "/api/v1/default-model";

/// A model that says nothing but `name`.
async fn signing(name: &'static str) -> ScriptedModel {
    let model = ScriptedModel::start().await;
    (0..16).for_each(|_| model.push(Reply::text(name)));
    model
}

async fn answerer(member: &Client) -> String {
    member.chat("Who are you?").await.answer().to_owned()
}

#[tokio::test]
async fn the_narrowest_choice_wins_and_a_retired_model_hands_over() {
    let stack = Stack::start().await;
    let (operator, bob) = (stack.operator(), stack.add_member("bob").await);
    let (mut servers, mut ids) = (Vec::new(), Vec::new());
    for name in ["org", "team", "agent", "member"] {
        let server = signing(name).await;
        ids.push(add(&operator, name, &server.url(Wire::OpenAi), json!({})).await);
        servers.push(server);
    }
    let [org, team, agent, member] = &ids[..] else { unreachable!() };
    assert_eq!(answerer(&bob).await, "org");

    bob.put(DEFAULT, json!({"scope": "team", "model": team})).await.problem(403);
    operator.put(DEFAULT, json!({"scope": "team", "model": team})).await.ok();
    assert_eq!(answerer(&bob).await, "team");
    stack.set_agent(json!({ "model": agent })).await;
    assert_eq!(answerer(&bob).await, "agent");

    let own_choice = json!({"scope": "member", "model": member});
    assert!(bob.put(DEFAULT, own_choice.clone()).await.problem(403).contains("does not let members choose"));
    operator.patch(RULES, json!({"member_choice": true})).await.ok();
    bob.put(DEFAULT, own_choice).await.ok();
    assert_eq!([answerer(&bob).await, answerer(&operator).await], ["member", "agent"]);
    operator.patch(RULES, json!({"member_choice": false})).await.ok();
    assert_eq!(answerer(&bob).await, "agent");

    operator.patch(&path(team), json!({"fallbacks": [agent]})).await.ok();
    let retire = async |id: &str, body| operator.post(&format!("{}/retirement", path(id)), body).await;
    assert!(retire(agent, json!({})).await.problem(409).contains("`assistant`"));
    retire(agent, json!({ "replacement": agent })).await.problem(422);
    retire(agent, json!({ "replacement": member })).await.ok();
    assert_eq!(answerer(&bob).await, "member");
    assert_eq!(model_of(&bob, "team").await["fallbacks"], json!([member]));
    // It is the org's default only by being the oldest, and the next oldest is not what replaces it.
    retire(org, json!({ "replacement": member })).await.ok();
    assert_eq!(model_of(&bob, "member").await["default_of"], json!(["org"]));
}

#[tokio::test]
async fn a_member_s_own_provider_is_public_and_theirs_alone() {
    let Some(world) = World::enter() else { return };
    let (shared, teams, own) = (signing("org").await, signing("team").await, signing("own").await);
    world.site("team.example.com", teams.router());
    world.site("bobs-secret.example.com", own.router());
    let stack = world.stack().await;
    stack.add_model(&shared, Wire::OpenAi).await;
    let (operator, admin) = (stack.operator(), stack.add_member_as("adam", "admin").await);
    let (bob, eve) = (stack.add_member("bob").await, stack.add_member("eve").await);
    let url = "https://bobs-secret.example.com/v1";

    for (who, scope) in [(&bob, "member"), (&admin, "team")] {
        let check = json!({"scope": scope, "api": "openai", "url": url});
        assert!(who.post("/api/v1/provider-checks", check).await.problem(403).contains("does not let"));
    }
    admin.patch(RULES, json!({"member_providers": true})).await.problem(403);
    operator.patch(RULES, json!({"team_providers": true, "member_providers": true})).await.ok();
    add(&admin, "teams", "https://team.example.com/v1", json!({"scope": "team"})).await;
    let id = add(&bob, "bobs-secret", url, json!({"scope": "member", "check": true, "concurrency": 1})).await;
    assert_eq!([answerer(&bob).await, answerer(&eve).await], ["own", "team"]);

    for other in [&operator, &admin, &eve] {
        other.patch(&path(&id), json!({})).await.problem(404);
        other.get(&format!("{PROVIDERS}/bobs-secret/offered-models")).await.problem(404);
        other.delete(&format!("{PROVIDERS}/bobs-secret")).await.problem(404);
        other.put(DEFAULT, json!({"scope": "member", "model": id})).await.problem(422);
        for list in ["providers", "models", "model-queues"] {
            assert!(!other.get(&format!("/api/v1/{list}")).await.ok().to_string().contains("bobs-secret"));
        }
    }
    operator.patch("/api/v1/agents/assistant", json!({ "model": id })).await.problem(422);
    let org_model = model_of(&operator, "openai").await["id"].take();
    operator.patch(&path(org_model.as_str().unwrap()), json!({"fallbacks": [id]})).await.problem(422);
    // Nor is a fallback a way to a model that a member may not choose.
    bob.patch(&path(&id), json!({"fallbacks": [org_model]})).await.problem(403);
    let audit = operator.get("/api/v1/audit").await.ok().to_string();
    assert!(audit.contains("their own") && !audit.contains("bobs-secret"), "{audit}");

    // Not even the operator's own may be private.
    let calls = shared.requests().len();
    add(&operator, "mine", &shared.url(Wire::OpenAi), json!({"scope": "member"})).await;
    assert!(failure(&operator.chat("Hello").await).contains("not public"));
    assert_eq!(shared.requests().len(), calls);

    let nothing = json!({"scope": "team", "period": "day", "unit": "tokens", "limit": 0});
    let budget = operator.put("/api/v1/budgets", nothing).await.ok();
    assert!(failure(&eve.chat("Hello").await).contains("budget"));
    assert_eq!(answerer(&bob).await, "own");
    assert_eq!(bob.get("/api/v1/usage").await.ok()["items"], json!([]));
    operator.delete(&format!("/api/v1/budgets/{}", budget["id"].as_str().unwrap())).await.ok();

    operator.patch(RULES, json!({"team_providers": false, "member_providers": false})).await.ok();
    assert_eq!(answerer(&bob).await, "org");
    assert_eq!(bob.get(PROVIDERS).await.ok()["items"][0]["allowed"], false);
    bob.get(&format!("{PROVIDERS}/bobs-secret/offered-models")).await.problem(403);
    operator.delete("/api/v1/members/bob").await.ok();
}

#[tokio::test]
async fn a_member_is_told_once_when_their_words_can_go_to_another_server() {
    let Some(world) = World::enter() else { return };
    let (shared, teams) = (signing("org").await, signing("team").await);
    world.site("team.example.com", teams.router());
    world.site("elsewhere.example.com", teams.router());
    let stack = world.stack().await;
    stack.add_model(&shared, Wire::OpenAi).await;
    let (admin, bob) = (stack.add_member_as("adam", "admin").await, stack.add_member("bob").await);
    stack.operator().patch(RULES, json!({"team_providers": true})).await.ok();
    let told = async |member: &Client| notices(&member.chat("Hello").await).concat();
    assert_eq!(told(&bob).await, "");

    // Its model has the name of the org's, so nothing else shows the change.
    add(&admin, "teams", "https://team.example.com/v1", json!({"scope": "team"})).await;
    for member in [&bob, &stack.add_member("newcomer").await] {
        assert!(told(member).await.contains("the team's provider `teams`, at team.example.com"));
        assert_eq!(told(member).await, "");
    }
    let moved = json!({"url": "https://elsewhere.example.com/v1", "key": ScriptedModel::KEY});
    admin.patch(&format!("{PROVIDERS}/teams"), moved).await.ok();
    assert!(told(&bob).await.contains("at elsewhere.example.com"));
}
