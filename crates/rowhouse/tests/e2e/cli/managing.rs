use std::os::unix::fs::MetadataExt;

use rowhouse_testkit::{ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

use super::screen::Screen;
use super::{run, run_with_input};

#[tokio::test]
async fn a_member_joins_signs_in_and_is_found_in_the_stated_order() {
    let stack = Stack::start().await;
    let bare = || stack.as_planned().bare_command();
    let name = async |command| run(command, "whoami --json").await.json()["name"].clone();
    run(bare(), "whoami").await.fails_with("rowhouse login");

    let link = run(stack.command(), "member add ada").await;
    let invite = link.ok().trim_end().split_once('#').unwrap().1;
    stack
        .nobody()
        .post("/api/v1/invites/accept", json!({"token": invite, "password": "a long one"}))
        .await
        .ok();
    let login = format!("login {} --name ada", stack.url());
    run_with_input(bare(), &login, b"a wrong one\n").await.fails_with("password");
    run_with_input(bare(), &login, b"a long one\r\n").await.ok();
    let saved = stack.scratch().join(".config/rowhouse/login.toml");
    assert_eq!(saved.metadata().unwrap().mode() & 0o777, 0o600);

    stack.add_member("bob").await;
    let bob = run(stack.command(), "token create --member bob").await.ok().trim_end().to_owned();
    let with = |variables: &[(&str, &str)]| {
        let mut command = stack.command();
        command.envs(variables.iter().copied());
        command
    };
    assert_eq!(name(bare()).await, "ada");
    assert_eq!(name(stack.command()).await, "operator");
    assert_eq!(name(with(&[("ROWHOUSE_URL", stack.url()), ("ROWHOUSE_TOKEN", &bob)])).await, "bob");
    assert_eq!(name(with(&[("ROWHOUSE_TOKEN", &bob)])).await, "bob");
    run(with(&[("ROWHOUSE_URL", "http://other.invalid")]), "whoami")
        .await
        .fails_with("ROWHOUSE_TOKEN is not");

    let unused_proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("http://{}", unused_proxy.local_addr().unwrap());
    assert_eq!(name(with(&[("http_proxy", &proxy), ("ALL_PROXY", &proxy)])).await, "operator");

    run_with_input(bare(), "password", b"a long one\n").await.fails_with("two lines");
    run_with_input(bare(), "password", b"a long one\na newer one\n").await.ok();
    run(bare(), "logout").await.ok();
    assert!(!saved.exists());
    let mut screen = Screen::open(bare(), &format!("login {} --with-password", stack.url()));
    screen.see("Name: ").await;
    screen.press("ada\r").await;
    screen.see("Password: ").await;
    screen.press("a newer one\r").await;
    screen.see("Signed in").await;
    let tokens = run(bare(), "token list --json").await.json();
    assert_eq!(tokens.as_array().unwrap().len(), 1, "`logout` revoked the first");
    run(bare(), &format!("token revoke {}", tokens[0]["id"].as_str().unwrap())).await.ok();
    run(bare(), "whoami").await.fails_with("token");
}

#[tokio::test]
async fn the_operator_sets_up_providers_agents_and_members() {
    let model = ScriptedModel::start().await;
    let plan = Stack::plan().env("ANTHROPIC_API_KEY", ScriptedModel::KEY);
    let stack = plan.env("ANTHROPIC_BASE_URL", model.url(Wire::Anthropic)).start().await;
    let cli = async |line: &str| run(stack.command(), line).await;
    let column = |list: Value, field: &str| {
        list.as_array().unwrap().iter().map(|item| item[field].clone()).collect::<Vec<_>>()
    };
    let name = ScriptedModel::NAME;

    let add = format!(
        "provider add one --api openai --url {} --model {name} --model spare",
        model.url(Wire::OpenAi)
    );
    run_with_input(stack.command(), &format!("{add} --check"), b"wrong").await.fails_with("key");
    let calls = model.requests().len();
    cli(&add).await.ok();
    assert_eq!(model.requests().len(), calls);
    cli("provider check one").await.fails_with("key");
    let key = format!("{}\n", ScriptedModel::KEY);
    run_with_input(stack.command(), "provider set one --new-key", key.as_bytes()).await.ok();
    cli("provider check one").await.ok();
    cli(&format!("provider add two --found-key ANTHROPIC_API_KEY --model {name} --check")).await.ok();
    assert_eq!(column(cli("provider list --json").await.json(), "api"), ["openai", "anthropic"]);

    cli(&format!("model default {name}")).await.fails_with("Several providers");
    cli(&format!("model default two/{name}")).await.ok();
    cli("agent add coder --model spare --tools shell,read --stay-on --persona -- Be brief.").await.ok();
    let agent = cli("agent set coder --json --model default --cpus 0.5").await.json();
    let settings = ["model", "tools", "idle_seconds", "persona", "cpus"].map(|field| agent[field].clone());
    assert_eq!(json!(settings), json!([null, ["shell", "read"], null, "Be brief.", 0.5]));
    cli("provider remove one").await.ok();
    assert_eq!(cli("chat --agent coder -- say: hi").await.ok(), "hi\n");
    assert!(
        cli("box list").await.ok().lines().any(|line| line.contains("coder") && line.contains("running"))
    );
    cli("box stop --agent coder").await.ok();
    assert!(!cli("box list").await.ok().contains("running"));
    assert!(cli("usage").await.ok().contains(name));

    cli("agent remove coder").await.ok();
    cli("member add ada --role viewer").await.ok();
    assert!(cli("member invite ada").await.ok().starts_with("http"));
    assert_eq!(cli("member role ada admin --json").await.json()["role"], "admin");
    cli("member remove ada").await.ok();
    assert_eq!(column(cli("member list --json").await.json(), "name"), ["operator"]);
    assert!(cli("audit list").await.ok().contains("ada"));

    for _ in 0..205 {
        stack.operator().new_conversation().await;
    }
    assert_eq!(cli("conversation list").await.ok().lines().count(), 1 + 205);
}
