//! What a provider answers.

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::{Api, DeltaKind, HistoryEvent, Model, Usage, UserMessage};
use rowhouse_llm::history::assign_call_ids;
use rowhouse_llm::{Dialect, Meter, Prompt, Refusal, Reply, ReplyError, ReplyReader, Wire};

const REQUEST_BYTES: usize = 400;

/// Far more than a dialect has settings.
const ADAPTATIONS: usize = 100;

/// The deltas add up to the reply, and the reply can be sent back in the next request.
pub(crate) fn stream(wire: Wire, pieces: &[&[u8]]) -> (Result<Reply, ReplyError>, Usage) {
    let mut meter = Meter::new(wire, REQUEST_BYTES);
    pieces.iter().for_each(|piece| meter.push(piece));
    let reply = read(wire, pieces);
    if let Ok(Reply { message, .. }) = &reply {
        let (model, mut message) = (model(wire), message.clone());
        assign_call_ids(&mut message, &[], wire);
        prompt(&model, &history([Kind::Assistant(message)])).body(&dialect(&model));
    }
    (reply, meter.finish())
}

/// A provider that always refuses in the same words cannot have a request rephrased without end.
pub(crate) fn refusal(body: &[u8]) {
    let (refusal, history) = (Refusal::new(400, body), history([]));
    refusal.fault("model");
    refusal.named_window();
    for model in [Wire::OpenAi, Wire::Anthropic, Wire::Responses].map(model) {
        let (mut dialect, prompt) = (dialect(&model), prompt(&model, &history));
        assert!((0..ADAPTATIONS).any(|_| dialect.adapt(&refusal, &prompt).is_none()));
        prompt.body(&dialect);
    }
}

fn read(wire: Wire, pieces: &[&[u8]]) -> Result<Reply, ReplyError> {
    let (mut reader, mut deltas) = (ReplyReader::new(wire, REQUEST_BYTES), Vec::new());
    for piece in pieces {
        deltas.extend(reader.push(piece)?);
    }
    let (reply, last) = reader.finish()?;
    deltas.extend(last);
    for (kind, whole) in
        [(DeltaKind::Text, &reply.message.text), (DeltaKind::Reasoning, &reply.message.reasoning)]
    {
        let pieces = deltas.iter().filter(|delta| delta.kind() == kind).map(|delta| delta.text.as_str());
        assert_eq!(pieces.collect::<String>(), *whole);
    }
    Ok(reply)
}

fn model(wire: Wire) -> Model {
    Model {
        api: Api::from(wire).into(),
        reasoning_effort: "low".into(),
        takes_pictures: true,
        ..Model::default()
    }
}

fn dialect(model: &Model) -> Dialect {
    Dialect::new(model).expect("the model has an API")
}

fn history<const N: usize>(after_the_question: [Kind; N]) -> Vec<HistoryEvent> {
    let question = Kind::User(UserMessage { text: "Why?".into(), ..UserMessage::default() });
    let kinds = [question].into_iter().chain(after_the_question);
    kinds.zip(1..).map(|(kind, seq)| HistoryEvent { seq, kind: Some(kind) }).collect()
}

fn prompt<'a>(model: &'a Model, history: &'a [HistoryEvent]) -> Prompt<'a> {
    Prompt { model, system: "Be brief.", tools: &[], history, reply_limit: None, cache_key: "key" }
}
