//! The link that resets a password.

use rowhouse_testkit::Stack;
use serde_json::json;

use super::second_factor::App;
use super::{Browser, audited, bearer, fragment, join};
use crate::cli::run;
use crate::ledger::run_sql;

#[tokio::test]
async fn only_the_servers_own_shell_resets_a_password_and_that_is_audited() {
    let stack = Stack::start().await;
    let mut ada = join(&stack, "ada", "member").await;
    App::of(&mut ada).await;
    let operators_token = bearer(&stack, &stack.operator().post("/api/v1/tokens", json!({})).await.ok());
    run(operators_token.command(), "reset-password ada").await.fails_with("server's own shell");
    run(stack.command(), "reset-password nobody").await.fails_with("no such member");

    let link =
        async |member: &str| run(stack.command(), &format!("reset-password {member} --json")).await.json();
    let mut browser = Browser::new(&stack);
    let mut accept = async |link| {
        browser
            .post("/password-resets/accept", json!({ "token": fragment(link), "password": "a new password" }))
            .await
    };
    let expired = link("ada").await;
    run_sql(&stack, "UPDATE password_resets SET expires_at = expires_at - 3600000").await;
    accept(&expired).await.problem(404);
    let (replaced, good) = (link("ada").await, link("default/Ada").await);
    accept(&replaced).await.problem(404);
    assert!(ada.is_signed_in().await);
    assert_eq!(accept(&good).await.ok()["name"], "ada");
    accept(&good).await.problem(404);

    assert!(!ada.is_signed_in().await);
    ada.sign_in("ada", None).await.problem(401);
    ada.post("/session", json!({ "name": "ada", "password": "a new password" })).await.ok();
    assert_eq!(
        audited(&stack, "password.").await[2..],
        [
            "operator | password.reset_link | ada | from the server's shell",
            "ada | password.reset | ada | from 127.0.0.1; the second factor is off"
        ]
    );
    assert!(!stack.stored().contains(fragment(&link("ada").await)));
}
