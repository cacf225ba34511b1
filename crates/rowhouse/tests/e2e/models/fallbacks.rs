//! When another model takes over, and when it must not.

use rowhouse_testkit::{Reply, ScriptedModel, Stack, Wire, eventually};
use serde_json::json;

use super::{add, path};
use crate::model_streams::{failure, notices};

#[tokio::test]
async fn a_fallback_takes_over_only_before_the_first_byte_and_pays_its_own_price() {
    let (stack, main, spare) =
        (Stack::start().await, ScriptedModel::start().await, ScriptedModel::start().await);
    let (member, url) = (stack.operator(), main.url(Wire::OpenAi));
    let first = add(&member, "first", &url, json!({"models": ["missing"]})).await;
    let second = add(&member, "second", &url, json!({})).await;
    let third = add(&member, "third", &spare.url(Wire::Anthropic), json!({"api": "anthropic"})).await;
    member.patch(&path(&first), json!({"fallbacks": [first]})).await.problem(422);
    member.patch(&path(&first), json!({"fallbacks": [second, third]})).await.ok();
    for (id, price) in [(&first, 1000), (&second, 1000), (&third, 1)] {
        let price = json!({"input_price": price, "output_price": price});
        member.put(&format!("{}/price", path(id)), price).await.ok();
    }

    main.push(Reply::error(404, "not_found_error", "Gone."));
    let turn = member.chat("run: echo fell").await;
    assert_eq!(turn.answer().trim(), "The tool said: fell");
    let [one, two] = notices(&turn)[..] else { panic!("{:#?}", turn.events) };
    assert!(
        one.starts_with("Switched from `missing` to `scripted`.") && two.contains("Gone."),
        "{one} {two}"
    );
    assert!(turn.of_type("assistant").iter().all(|reply| reply["model"] == "scripted"));
    // The rest of the turn stayed with the model that worked.
    assert_eq!((main.requests().len(), spare.requests().len()), (2, 2));
    eventually("two calls of 18 tokens are charged at a dollar a million", async || {
        let day = member.get("/api/v1/usage").await.ok()["items"][0].take();
        (day["calls"] == 2).then(|| assert_eq!(day["cost"], 0.000_036, "{day}"))
    })
    .await;

    // Here both have one name and one wire, so only their ids tell them apart.
    let twin = add(&member, "twin", &spare.url(Wire::OpenAi), json!({})).await;
    member.patch(&path(&second), json!({"fallbacks": [twin]})).await.ok();
    stack.set_agent(json!({ "model": second })).await;
    let overloaded = "data: {\"error\": {\"type\": \"overloaded_error\", \"message\": \"Full\"}}\n\n";
    main.push(Reply::raw_stream([overloaded]));
    assert_eq!((member.chat("say: Twin").await.answer(), spare.requests().len()), ("Twin", 3));

    // A smaller window is budgeted for before the request goes to its model, which might cut it unasked.
    member.patch(&path(&twin), json!({"context_tokens": 8000})).await.ok();
    main.push(Reply::error(404, "not_found_error", "Gone."));
    member.chat(&"word ".repeat(12_000)).await.answer();
    let sizes = [&main, &spare].map(|model| model.last_request().body.to_string().len());
    assert!(sizes[0] > 60_000 && sizes[1] < 4 * 8000, "{sizes:?}");
    let calls = spare.requests().len();

    let half = "data: {\"choices\": [{\"delta\": {\"content\": \"Half\"}}]}\n\n";
    main.push(Reply::raw_stream([half, overloaded]));
    let retried = member.chat("say: Whole").await;
    assert!(retried.answer() == "Whole" && notices(&retried)[0].contains("Trying again"), "{retried:?}");
    main.push(Reply::error(400, "invalid_request_error", "Not like that."));
    assert!(failure(&member.chat("Go.").await).contains("Not like that."));
    let nothing = json!({"scope": "team", "period": "day", "unit": "tokens", "limit": 0});
    member.put("/api/v1/budgets", nothing).await.ok();
    let stopped = member.chat("Go.").await;
    assert!(failure(&stopped).contains("budget") && notices(&stopped).is_empty(), "{stopped:?}");
    assert_eq!(spare.requests().len(), calls);
}
