//! Other people's clients, unchanged.

use rowhouse_testkit::{ScriptedModel, Stack, Wire, needs};
use tokio::process::Command;

#[tokio::test]
async fn the_official_openai_client_chats_with_an_agent() {
    let python = std::env::var_os("ROWHOUSE_TEST_PYTHON");
    if !needs(
        "a Python with `openai` in $ROWHOUSE_TEST_PYTHON, as `cargo xtask test` gives it",
        python.is_some(),
    ) {
        return;
    }
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::Anthropic).await;
    let bob = stack.add_member("bob").await;

    let mut client = Command::new(python.unwrap());
    client.args(["-c", include_str!("openai_chat.py")]).env_clear();
    client.env("OPENAI_BASE_URL", format!("{}/v1", stack.url())).env("OPENAI_API_KEY", bob.token());
    let output = client.output().await.unwrap();
    let expected = "['assistant']\nstop True True\none two three\nNotFoundError\nAuthenticationError\n";
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        expected,
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_eq!(bob.sh("cat answer").await, "42");
    assert_eq!(bob.get("/api/v1/conversations").await.ok()["items"].as_array().unwrap().len(), 1);
}
