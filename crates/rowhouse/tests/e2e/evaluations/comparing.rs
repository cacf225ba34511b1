//! Two models or two generations, over repeated runs.

use rowhouse_testkit::{Reply, ScriptedModel, Wire};
use serde_json::json;

use super::{Ended, Rig, SIMPLE, verdicts};

#[tokio::test]
async fn two_models_or_generations_are_compared_and_few_runs_prove_nothing() {
    let rig = Rig::start().await;
    let operator = rig.stack.operator();
    let (url, key) = (rig.model.url(Wire::OpenAi), ScriptedModel::KEY);
    let provider =
        json!({ "name": "other", "api": "openai", "url": url, "key": key, "models": ["scripted-small"] });
    operator.post("/api/v1/providers", provider).await.ok();
    for (model, price) in [("scripted", 1000), ("scripted-small", 100)] {
        let price = json!({ "input_price": price, "output_price": price });
        operator.put(&format!("/api/v1/models/{model}/price"), price).await.ok();
    }
    rig.model.answer_by(|request| {
        let is_sullen =
            request.body["model"] == "scripted-small" || request.body.to_string().contains("Be sullen.");
        is_sullen.then(|| Reply::text("No."))
    });

    rig.eval(SIMPLE, "--model scripted-small")
        .await
        .is_refused_with("`scripted-small` is not one that you may use");
    operator.patch("/api/v1/model-rules", json!({ "member_choice": true })).await.ok();
    let compared = rig
        .eval(SIMPLE, "--model scripted --model scripted-small --repeat 4 --jobs 2 --junit junit.xml")
        .await;
    assert_eq!(compared.code, Some(1));
    let tokens = ScriptedModel::INPUT_TOKENS + ScriptedModel::OUTPUT_TOKENS;
    compared.says(&format!("greets scripted passed 4/4 {tokens} ${:.4}", tokens as f64 / 1e3));
    compared.says(&format!("greets scripted-small FAILED 0/4 {tokens} ${:.4}", tokens as f64 / 1e4));
    compared
        .says("scripted passes these cases more often. Chance alone gives such a difference 3% of the time.");
    assert!(rig.junit().contains(r#"<testcase name="greets (run 4)" classname="cases (scripted-small)""#));

    let capped = rig.eval(SIMPLE, "--repeat 2 --max-cost 0.001 --json").await.json();
    assert_eq!(verdicts(&capped["reports"][0]), json!(["greets: passed", "greets: not_run"]));

    let latest = async || operator.get("/api/v1/generations").await.ok()["items"][0]["number"].clone();
    let before = latest().await;
    rig.stack.set_agent(json!({ "persona": "Be sullen." })).await;
    let after = latest().await;
    let options = format!("--generation {before} --generation {after}");
    let compared = Ended::of(rig.begin(&operator, SIMPLE, &options)).await;
    compared.says(&format!("generation {before} with scripted: 1 of 1 passed"));
    compared.says(&format!("generation {after} with scripted: 0 of 1 passed"));
    compared
        .says(&format!("generation {before} with scripted passed more often, but these runs are too few"));
    // Only admins may read what an agent used to be.
    rig.eval(SIMPLE, &options).await.is_refused_with("admin");
}
