//! Agents, providers, models and budgets.

use axum::extract::Path;

use super::*;

#[tokio::test]
async fn agents_and_models_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
        settings_of_an_agent, settings_of_a_provider, settings_of_a_model, lists_of_models, budgets,
        counts_of_models_and_agents,
    );
}

fn provider(scene: &Scene, name: &str) -> Value {
    let url = scene.model.url(rowhouse_testkit::Wire::OpenAi);
    json!({ "name": name, "api": "openai", "url": url, "key": "unused", "models": ["m"], "check": false })
}

async fn settings_of_an_agent(scene: &Scene) {
    let agent = ask(&scene.me, "POST agents", json!({ "name": "trial" })).await.ok();
    let usual =
        ["memory_mib", "cpus", "max_processes", "idle_seconds", "hibernate_seconds"].map(|it| &agent[it]);
    assert_eq!(json!(usual), json!([2048, 2.0, 512, 15 * 60, 8 * 3600]));

    let form = Form::new(&scene.me, "PATCH agents/trial", json!({}));
    form.range("memory_mib", 32, 1 << 20).await;
    for (within, past) in [(0.05, 0.049), (1024.0, 1024.001)] {
        form.border(json!({ "cpus": within }), json!({ "cpus": past }), 422, "from 0.05 to 1024").await;
    }
    form.range("max_processes", 16, 65_536).await;
    form.range("idle_seconds", 1, 30 * 86_400).await;
    form.range("hibernate_seconds", 1, 30 * 86_400).await;
    form.range("step_limit", 1, 1000).await;
    form.range("max_output_tokens", 1, 1_000_000).await;
    form.characters("description", 500).await;
    form.bytes("persona", 64 * KIB, 413, "64 KiB").await;
    // It counts as JSON.
    form.up_to(800, 413, "800 bytes", |size| json!({ "harness_command": [letters(size - 4)] })).await;
}

async fn settings_of_a_provider(scene: &Scene) {
    let form = Form::new(&scene.me, "POST providers", provider(scene, "p#"));
    form.up_to(
        2000,
        422,
        "2000 characters",
        |size| json!({ "url": padded("http://127.0.0.1:1/", size, 'a') }),
    )
    .await;
    form.bytes("key", 8 * KIB, 422, "8192 bytes").await;
    form.up_to(200, 422, "200 characters", |count| json!({ "models": ["é".repeat(count)] })).await;
    form.range("concurrency", 1, 1000).await;
    form.up_to(100, 422, "1 to 100", |count| json!({ "models": numbered("many#", count) })).await;
}

async fn settings_of_a_model(scene: &Scene) {
    let form = Form::new(&scene.me, "PATCH models/many99", json!({}));
    form.range("context_tokens", 1024, 100_000_000).await;
    let models = get(&scene.me, "models?limit=200").await["items"].take();
    let others = models.as_array().unwrap().iter().filter(|model| model["name"] != "many99");
    let ids: Vec<_> = others.map(|model| &model["id"]).collect();
    form.up_to(4, 422, "at most 4", |count| json!({ "fallbacks": ids[..count] })).await;
    let form =
        Form::new(&scene.me, "PUT models/many99/price", json!({ "input_price": 1, "output_price": 1 }));
    form.range("input_price", 0, 10_000).await;
    form.range("output_price", 0, 10_000).await;
}

async fn lists_of_models(scene: &Scene) {
    let list = async |Path((count, size)): Path<(usize, usize)>| {
        let models: Vec<_> = numbered("m#", count).iter().map(|name| json!({ "id": name })).collect();
        let list = json!({ "data": models }).to_string();
        " ".repeat(size - list.len()) + &list
    };
    let origin =
        wire::serve(axum::Router::new().route("/{count}/{size}/v1/models", axum::routing::get(list))).await;
    for (count, size, listed) in [(2001, 100 * KIB, 2000), (1, 8 * MIB, 1), (1, 8 * MIB + 1, 0)] {
        let check = json!({ "api": "openai", "url": format!("{origin}/{count}/{size}/v1"), "key": "unused" });
        let checked = ask(&scene.me, "POST provider-checks", check).await.ok();
        assert_eq!(length(&checked["models"]), listed, "{count} in {size} bytes");
    }
}

async fn budgets(scene: &Scene) {
    up_to(366, 422, "1 to 366", async |days| send(&scene.me, &format!("GET usage?days={days}"), "").await)
        .await;
    for (unit, most) in [("tokens", 1_000_000_000_000_000), ("usd", 100_000_000)] {
        let budget = json!({ "scope": "team", "period": "day", "unit": unit });
        Form::new(&scene.me, "PUT budgets", budget).range("limit", 0, most).await;
    }
}

async fn counts_of_models_and_agents(scene: &Scene) {
    let full = ask(&scene.me, "POST providers", provider(scene, "full")).await.ok();
    let add = async |number| {
        ask(&scene.me, "POST providers/full/models", json!({ "name": format!("m{number}") })).await
    };
    let models = scene.rows("models", &format!("provider_id = '{}'", text(&full["id"])));
    models.hold(100, &[NEW_ID, NEW_NAME], add).await;

    let add = async |number| ask(&scene.me, "POST providers", provider(scene, &format!("new{number}"))).await;
    scene.rows("providers", "TRUE").hold(64, &[NEW_ID, NEW_NAME], add).await;
    let add = async |number| ask(&scene.me, "POST agents", json!({ "name": format!("new{number}") })).await;
    scene.rows("agents", "TRUE").hold(200, &[NEW_ID, NEW_NAME], add).await;
}
