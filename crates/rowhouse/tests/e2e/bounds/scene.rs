//! The stack that the trials of one subject share.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use rowhouse_testkit::{Gate, Plan, Reply, Request, ScriptedModel, Stack, Wire, World};

use super::rows::Rows;
use super::*;

/// The model begins its reply to a message with these words, and does not finish it before the scene ends.
pub(super) const HOLD: &str = "Hold on";

pub(super) struct Scene {
    /// The operator.
    pub(super) me: Client,
    pub(super) stack: Stack,
    pub(super) model: ScriptedModel,
    members: Cell<usize>,
    gates: Arc<Mutex<Vec<Gate>>>,
    world: Option<World>,
}

pub(super) struct Member {
    client: Client,
    pub(super) id: String,
    pub(super) name: String,
}

impl Scene {
    pub(super) async fn set() -> Self {
        Self::on(Stack::plan()).await
    }

    /// In a private internet, which every box may reach.
    pub(super) async fn in_a_world() -> Option<Self> {
        let world = World::enter()?;
        let scene = Self::on(world.plan()).await;
        ask(&scene.me, "PUT egress/settings", json!({ "scope": "org", "mode": "open" })).await.ok();
        Some(Self { world: Some(world), ..scene })
    }

    pub(super) async fn on(plan: Plan) -> Self {
        let (stack, model) = (plan.start().await, ScriptedModel::start().await);
        stack.add_model(&model, Wire::OpenAi).await;
        let gates = Arc::<Mutex<Vec<Gate>>>::default();
        let kept = gates.clone();
        model.answer_by(move |request| reply_to(request, &kept));
        Self { me: stack.operator(), stack, model, members: Cell::new(0), gates, world: None }
    }

    pub(super) fn world(&self) -> &World {
        self.world.as_ref().unwrap()
    }

    /// A new one, who has used up nothing.
    pub(super) async fn member(&self) -> Member {
        let name = format!("member{}", self.members.replace(self.members.get() + 1));
        let (client, invitation) = self.me.add_invited_member(&name, "member").await;
        Member { client, id: text(&invitation["member"]["id"]).to_owned(), name }
    }

    pub(super) fn rows(&self, table: &'static str, condition: &str) -> Rows<'_> {
        Rows::new(&self.stack, table, condition)
    }

    pub(super) fn rows_of(&self, table: &'static str, member: &Member) -> Rows<'_> {
        self.rows(table, &format!("member_id = '{}'", member.id))
    }

    /// Such as `127.0.0.1:40123`.
    pub(super) fn address(&self) -> &str {
        self.stack.url().trim_start_matches("http://")
    }

    /// Lets the model finish the replies that it holds.
    pub(super) fn release(&self) {
        self.gates.lock().unwrap().clear();
    }

    pub(super) async fn until_called(&self, times: usize) {
        eventually("the model is called", async || (self.model.requests().len() >= times).then_some(()))
            .await;
    }

    pub(super) async fn until_held(&self, replies: usize) {
        eventually("the model holds its reply", async || {
            (self.gates.lock().unwrap().len() >= replies).then_some(())
        })
        .await;
    }
}

/// Besides [`HOLD`], it takes `calls: COUNT TOOL JSON` for so many calls in one reply, and `long: COUNT` for a text.
fn reply_to(request: &Request, gates: &Mutex<Vec<Gate>>) -> Option<Reply> {
    let last = request.transcript().pop()?;
    let message = last.strip_prefix("user: ")?;
    if message.contains(HOLD) {
        let (reply, gate) = Reply::text("At last.").pause_after(1);
        gates.lock().unwrap().push(gate);
        return Some(reply);
    }
    if let Some((_, count)) = message.rsplit_once("long: ") {
        return Some(Reply::text(letters(
            count.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()?,
        )));
    }
    let [count, name, arguments] = message.strip_prefix("calls: ")?.splitn(3, ' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let calls = numbered(arguments, count.parse().ok()?).into_iter();
    Some(calls.fold(Reply::text(""), |reply, it| reply.and_tool(name, serde_json::from_str(&it).unwrap())))
}

impl Deref for Member {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
