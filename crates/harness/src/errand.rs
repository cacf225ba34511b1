//! One small question to a model outside any turn, such as for a title.

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{ErrandAnswer, ErrandQuestion, Fault, HistoryEvent, UserMessage};
use rowhouse_contract::wire::Address;
use rowhouse_llm::Prompt;
use tokio::sync::mpsc;

use crate::model::ModelClient;
use crate::outbox::Outbox;

/// It leaves a model room to reason, and keeps one that rambles from costing much.
const OUTPUT_TOKENS: u32 = 1024;

pub async fn run_errand(link: Address, question: ErrandQuestion) -> Result<ErrandAnswer, Fault> {
    let ErrandQuestion { model, instructions, text } = question;
    let mut model = model.unwrap_or_default();
    if !(1..OUTPUT_TOKENS).contains(&model.max_output_tokens) {
        model.max_output_tokens = OUTPUT_TOKENS;
    }
    model.reasoning_effort.clear();
    model.fallbacks.clear();
    let message = UserMessage { text, ..UserMessage::default() };
    let history = [HistoryEvent { seq: 1, kind: Some(Kind::User(message)) }];
    let prompt = Prompt {
        model: &model,
        system: &instructions,
        tools: &[],
        history: &history,
        reply_limit: None,
        cache_key: "",
    };
    // Nobody watches the reply being written.
    let unheard = Outbox(mpsc::channel(1).0);
    let reply = ModelClient::new(link, &model)?.in_background().ask(&prompt, &unheard).await?;
    Ok(ErrandAnswer { text: reply.message.text })
}
