//! Whatever ends a share also cuts what is open through it.

use std::time::Duration;

use super::*;
use crate::backups::{back_up, restored};
use crate::cli::run;
use crate::edges::Pair;

/// A live share of a new conversation, which someone follows.
struct Followed {
    link: Link,
    conversation: String,
    viewer: Client,
    socket: Socket,
}

impl Followed {
    async fn start(member: &Client, viewer: &Client, mut request: Value) -> Self {
        let conversation = member.new_conversation().await;
        (request["conversation"], request["live"]) = (json!(conversation), json!(true));
        let link = Link::make(member, request).await;
        Self { socket: link.socket(viewer, "socket").await, link, conversation, viewer: viewer.clone() }
    }

    async fn is_cut(&mut self, status: u16) {
        hear(&mut self.socket, None).await;
        self.link.open(&self.viewer).await.problem(status);
    }

    async fn goes_on(&mut self, member: &Client, text: &str) {
        member.chat_in(&self.conversation, text).await;
        hear(&mut self.socket, Some(text)).await;
    }
}

#[tokio::test]
async fn a_stream_is_cut_by_revocation_expiry_deletion_and_the_loss_of_either_person() {
    let crate::tools::Agent { stack, member: operator, model: _model } =
        crate::tools::Agent::on(Stack::plan().movable_clock().start().await).await;
    allow_anyone(&stack).await;
    let (stranger, ada, bob) = (stack.nobody(), stack.add_member("ada").await, stack.add_member("bob").await);
    let for_anyone =
        async |member: &Client| Followed::start(member, &stranger, json!({ "anyone": true })).await;
    let mut kept = for_anyone(&ada).await;

    let mut revoked = for_anyone(&ada).await;
    revoked.link.revoke(&ada).await.ok();
    revoked.is_cut(404).await;

    let mut brief = Followed::start(&ada, &stranger, json!({ "anyone": true, "expires_in_s": 3600 })).await;
    stack.clock().advance(Duration::from_hours(1));
    brief.is_cut(404).await;

    let mut deleted = for_anyone(&ada).await;
    ada.delete(&format!("/api/v1/conversations/{}", deleted.conversation)).await.ok();
    deleted.is_cut(404).await;

    let (mut for_bob, mut of_bob) =
        (Followed::start(&ada, &bob, json!({ "people": ["bob"] })).await, for_anyone(&bob).await);
    operator.put("/api/v1/members/bob/suspension", json!({})).await.ok();
    for_bob.is_cut(401).await;
    operator.delete("/api/v1/members/bob/suspension").await.ok();
    of_bob.is_cut(404).await;

    kept.goes_on(&ada, "Still here.").await;
    operator.patch("/api/v1/members/ada", json!({ "role": "viewer" })).await.ok();
    kept.is_cut(404).await;
    operator.patch("/api/v1/members/ada", json!({ "role": "member" })).await.ok();
    let mut last = for_anyone(&ada).await;
    operator.delete("/api/v1/members/ada").await.ok();
    last.is_cut(404).await;
}

#[tokio::test]
async fn tighter_rules_end_shares_for_good_whether_they_are_set_or_rolled_back_to() {
    let stack = Stack::plan().movable_clock().start().await;
    let (owner, stranger, ada) = (stack.operator(), stack.nobody(), stack.add_member("ada").await);
    let rules = async |change: &str| run(owner.command(), &format!("share rules {change}")).await;
    assert_eq!(
        rules("--json").await.json(),
        json!({ "conversations": "named", "screens": "named", "max_days": 30 })
    );
    rules("--max-days 0").await.fails_with("from 1 to 365");
    let first = owner.get("/api/v1/generations").await.ok()["items"][0]["number"].take();
    rules("--conversations anyone --screens nobody").await.ok();
    run(ada.command(), "share screen --with ada").await.fails_with("does not let a screen be shared");
    let exported = owner.get("/api/v1/config").await.ok().to_string();
    assert!(exported.contains(r#"[share_rules]\nconversations = \"anyone\""#), "{exported}");

    let mut named = Followed::start(&ada, &ada, json!({ "people": ["ada"] })).await;
    let mut public = Followed::start(&ada, &stranger, json!({ "anyone": true })).await;
    let rollback =
        async |request: Value| owner.post(&format!("/api/v1/generations/{first}/rollback"), request).await;
    let preview = rollback(json!({ "preview": true })).await.ok();
    assert_eq!(
        preview["notices"],
        json!([{ "kind": "lost", "text": "Shares that these rules end or shorten: 1." }])
    );
    public.link.open(&stranger).await.ok();
    rollback(json!({ "accept_losses": true })).await.ok();
    public.is_cut(404).await;

    let file = json!({ "path": "org.toml", "text": "[share_rules]\nconversations = \"Anyone\"\n" });
    owner.post("/api/v1/config", json!({ "files": [file] })).await.ok();
    public.link.open(&stranger).await.problem(404);
    let mut public = Followed::start(&ada, &stranger, json!({ "anyone": true })).await;
    rules("--conversations named --max-days 1").await.ok();
    public.is_cut(404).await;

    named.link.open(&ada).await.ok();
    stack.clock().advance(Duration::from_hours(24));
    named.is_cut(404).await;
    assert_eq!(ada.get(SHARES).await.ok()["items"], json!([]));
}

#[tokio::test]
async fn a_restore_brings_back_the_rules_and_no_share() {
    let stack = Stack::start().await;
    allow_anyone(&stack).await;
    let link = Link::make(&stack.operator(), json!({ "screen": "assistant", "anyone": true })).await;
    let copy = restored(&back_up(&stack, "--with-key").await).await;
    link.open(&stack.nobody()).await.ok();
    link.open(&copy.nobody()).await.problem(404);
    assert_eq!(copy.operator().get(RULES).await.ok()["screens"], "anyone");
}

#[tokio::test]
async fn a_share_that_is_revoked_at_one_edge_is_cut_at_the_other() {
    let Some(pair) = Pair::start().await else { return };
    let ([ada, _], [_, bob]) = (pair.member("ada").await, pair.member("bob").await);
    let mut followed = Followed::start(&ada, &bob, json!({ "people": ["bob"] })).await;
    followed.goes_on(&ada, "Across the edges.").await;
    assert_eq!(ada.get(SHARES).await.ok()["items"][0]["people"], json!(["bob"]));
    followed.link.revoke(&ada).await.ok();
    followed.is_cut(404).await;
}
