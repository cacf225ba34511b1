//! One context and the model that works in it: the conversation's own, or a sub-agent's.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use rowhouse_contract::proto::turn_output::Kind as Output;
use rowhouse_contract::proto::{CompactionTrigger, Fault, HistoryEvent, Model};
use rowhouse_contract::wire::Address;
use rowhouse_llm::{Prompt, Reply, ToolSpec};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::Tools;
use crate::context::{Context, Window, parking, tokens};
use crate::inbox::Receipts;
use crate::model::{ModelClient, NoReply};
use crate::outbox::Outbox;
use crate::subagent::Subagents;
use crate::toolbox::Toolbox;

/// How often one step is tried again after the provider has refused it as too long.
const OVERFLOW_RETRIES: usize = 3;

/// The results of one reply take a third of the room, and in a large window at most this.
const RESULT_TOKENS: usize = 24_000;

/// The newest events that a compaction leaves whole take a quarter of the room, and at most this.
const KEPT_TOKENS: usize = 20_000;

/// The outputs of a call on the side that may wait to be passed on.
const ASIDE_QUEUE: usize = 16;

/// What the dialogues of one turn share.
pub(crate) struct Stage<'a> {
    link: Address,
    pub(crate) tools: Arc<dyn Tools>,
    conversation: String,
    pub(crate) outbox: &'a Outbox,
    pub(crate) receipts: &'a Receipts,
    /// How many there have been.
    pub(crate) side_calls: AtomicUsize,
    pub(crate) subagents: Subagents,
}

impl<'a> Stage<'a> {
    pub(crate) fn new(
        link: Address,
        tools: Arc<dyn Tools>,
        conversation: &str,
        outbox: &'a Outbox,
        receipts: &'a Receipts,
    ) -> Self {
        let (side_calls, subagents) = Default::default();
        Self { link, tools, conversation: conversation.to_owned(), outbox, receipts, side_calls, subagents }
    }
}

pub(crate) struct Dialogue<'a> {
    pub(crate) stage: &'a Stage<'a>,
    /// For a sub-agent, the id of the call that started it.
    pub(crate) parent: Option<&'a str>,
    pub(crate) client: ModelClient,
    pub(crate) window: Window,
    pub(crate) system: String,
    pub(crate) toolbox: Toolbox,
    pub(crate) context: Context,
    /// The tools of the next request.
    offered: Vec<ToolSpec>,
    offered_tokens: usize,
}

impl<'a> Dialogue<'a> {
    pub(crate) fn new(
        stage: &'a Stage<'a>,
        model: &Model,
        system: String,
        toolbox: Toolbox,
        history: Vec<HistoryEvent>,
    ) -> Result<Self, Fault> {
        let (client, context) = (ModelClient::new(stage.link.clone(), model)?, Context::new(history));
        let mut window = Window::of(model);
        if let Some(compaction) = context.last_compaction() {
            window.recall(&compaction.model_id, compaction.learned_tokens);
        }
        let mut dialogue = Self {
            stage,
            parent: None,
            client,
            window,
            system,
            toolbox,
            context,
            offered: Vec::new(),
            offered_tokens: 0,
        };
        dialogue.choose_tools();
        if let Some((reply, before)) = dialogue.context.last_reply().filter(|(it, _)| it.model_id == model.id)
        {
            dialogue.window.calibrate(reply.usage, dialogue.fixed_tokens() + tokens::of_events(before));
        }
        Ok(dialogue)
    }

    /// Asks the model, first making room if need be, and again if the provider finds that there was too little.
    pub(crate) async fn next_reply(&mut self, cancel: &CancellationToken) -> Result<Reply, Fault> {
        self.make_room(CompactionTrigger::Automatic, cancel).await?;
        let mut retries = 0;
        loop {
            let sent = self.request_size();
            let (named, fault) = match self.ask().await {
                Ok(reply) => {
                    self.window.calibrate(reply.message.usage, sent.0);
                    return Ok(reply);
                }
                Err(NoReply::TooLong { window, fault }) if retries < OVERFLOW_RETRIES => (window, fault),
                Err(NoReply::FellBack(_)) => {
                    self.make_room(CompactionTrigger::Automatic, cancel).await?;
                    continue;
                }
                Err(failure) => return Err(failure.into()),
            };
            retries += 1;
            self.window.overflowed(named, sent.0);
            let notice = "The provider refused the request as too long. Making room and trying again";
            self.stage.outbox.notice(format!("{notice} ({retries} of {OVERFLOW_RETRIES}).")).await;
            self.make_room(CompactionTrigger::Overflow, cancel).await?;
            if self.request_size() == sent {
                return Err(fault);
            }
        }
    }

    /// What the messages may take. A system prompt and tools that leave too little are sent all the same.
    pub(crate) fn room(&self) -> usize {
        self.window.input().saturating_sub(self.fixed_tokens()).max(self.window.input() / 4)
    }

    pub(crate) fn room_for_results(&self) -> usize {
        (self.room() / 3).min(RESULT_TOKENS)
    }

    pub(crate) fn cuts_system_prompt(&self) -> bool {
        tokens::of_text(&self.system) > self.room_for_system()
    }

    /// A call whose words the member does not watch being written.
    pub(crate) async fn ask_aside(
        &mut self,
        system: &str,
        tools: &[ToolSpec],
        history: &[HistoryEvent],
    ) -> Result<Reply, NoReply> {
        loop {
            let (model, reply_limit) = (self.client.model().clone(), self.window.reply_limit());
            let prompt = Prompt { model: &model, system, tools, history, reply_limit, cache_key: "" };
            let reply = quietly(&mut self.client, &prompt, self.stage.outbox, self.parent.is_some()).await;
            self.window.follow(self.client.model());
            let window = Some(self.client.model().context_tokens).filter(|&tokens| tokens > 0);
            match reply {
                // The caller cut its question to a larger window, and some servers would cut the rest unasked.
                Err(NoReply::FellBack(fault))
                    if window.is_some() && tokens::of_events(history) > self.window.input() =>
                {
                    return Err(NoReply::TooLong { window, fault });
                }
                Err(NoReply::FellBack(_)) => {}
                reply => return reply,
            }
        }
    }

    async fn ask(&mut self) -> Result<Reply, NoReply> {
        let prompt = Prompt {
            model: &self.client.model().clone(),
            system: &self.system,
            tools: &self.offered,
            history: self.context.events(),
            reply_limit: self.window.reply_limit(),
            cache_key: &self.stage.conversation,
        };
        let reply = match self.parent {
            None => self.client.ask(&prompt, self.stage.outbox).await,
            Some(_) => quietly(&mut self.client, &prompt, self.stage.outbox, true).await,
        };
        self.window.follow(self.client.model());
        reply
    }

    async fn make_room(
        &mut self,
        trigger: CompactionTrigger,
        cancel: &CancellationToken,
    ) -> Result<(), Fault> {
        let tools = &*self.stage.tools;
        self.system = parking::fit(std::mem::take(&mut self.system), self.room_for_system(), tools).await;
        self.choose_tools();
        if !self.context.exceeds(self.room()) {
            return Ok(());
        }
        let oldest = self.context.oldest((self.room() / 4).min(KEPT_TOKENS), self.room() / 2);
        if !oldest.is_empty() {
            if self.parent.is_none() && trigger == CompactionTrigger::Automatic {
                self.stage
                    .outbox
                    .notice("The context window is nearly full. Compacting the conversation.")
                    .await;
            }
            self.compact(oldest, trigger, "", cancel).await?;
            // What refusals have taught the client refers to places in the old context.
            self.client = ModelClient::new(self.stage.link.clone(), self.client.model())?;
            self.choose_tools();
        }

        // What no compaction can shorten is a message that has yet to be answered, and its files.
        let hidden = self.context.hide_files(self.room());
        if hidden > 0 && self.parent.is_none() {
            let notice = format!(
                "The context window has no room for {hidden} of the pictures and PDFs, so the model gets only \
                 their paths. Send fewer at a time."
            );
            self.stage.outbox.notice(notice).await;
        }
        let (room, used) = (self.room(), tokens::of_events(self.context.events()));
        if used > room {
            let texts = self.context.unanswered();
            let others = used - texts.iter().map(|text| tokens::of_text(text)).sum::<usize>();
            let allowance = parking::Allowance::new(room.saturating_sub(others) / 2, texts.len());
            for text in texts {
                *text = allowance.fit(std::mem::take(text), tools).await;
            }
        }
        Ok(())
    }

    fn choose_tools(&mut self) {
        self.offered = match self.client.model().tool_less {
            true => Vec::new(),
            false => self.toolbox.offer(self.context.events(), &self.window),
        };
        self.offered_tokens = self.offered.iter().map(tokens::of_tool).sum();
    }

    fn room_for_system(&self) -> usize {
        self.window.input() / 2
    }

    fn fixed_tokens(&self) -> usize {
        tokens::of_text(&self.system) + self.offered_tokens
    }

    /// The tokens that the next request holds, and those that it asks for.
    fn request_size(&self) -> (usize, Option<u32>) {
        (self.fixed_tokens() + tokens::of_events(self.context.events()), self.window.reply_limit())
    }
}

/// Passes on all but the deltas. A sub-agent's fallback is its own, so the edge is not to stamp replies with it.
async fn quietly(
    client: &mut ModelClient,
    prompt: &Prompt<'_>,
    outbox: &Outbox,
    is_subagent: bool,
) -> Result<Reply, NoReply> {
    let (sender, mut outputs) = mpsc::channel(ASIDE_QUEUE);
    let ask = async move { client.ask(prompt, &Outbox(sender)).await };
    let pass_on = async {
        while let Some(output) = outputs.recv().await {
            match output.kind {
                Some(Output::Delta(_)) | None => {}
                Some(Output::Fallback(fallback)) if is_subagent => {
                    outbox
                        .notice(format!("{} A sub-agent goes on with a fallback model.", fallback.cause))
                        .await;
                }
                Some(kind) => outbox.send(kind).await,
            }
        }
    };
    tokio::join!(ask, pass_on).0
}
