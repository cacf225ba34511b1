//! A scripted model that can be made to misbehave.

use std::sync::{Arc, Mutex};

use rowhouse_testkit::{Gate, Reply, ScriptedModel};

/// The start of a reply on OpenAI's wire.
const FIRST_WORD: &str = "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":\"Unfinished \"}}]}\n\n";

#[derive(Clone, Copy, Default)]
pub(super) enum Manner {
    #[default]
    Well,
    Stalls,
    BreaksOff,
}

pub(super) struct Provider {
    pub(super) model: ScriptedModel,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    manner: Manner,
    spoiled: usize,
    stalled: Vec<Gate>,
}

impl Provider {
    pub(super) async fn start() -> Self {
        let (model, state) = (ScriptedModel::start().await, Arc::new(Mutex::new(State::default())));
        model.keep_no_requests();
        let shared = Arc::clone(&state);
        model.answer_by(move |request| {
            let mut state = shared.lock().unwrap();
            let reply = match state.manner {
                Manner::Well => return None,
                Manner::BreaksOff => Reply::raw_stream([FIRST_WORD]),
                Manner::Stalls => {
                    let (reply, gate) = request.default_reply().pause_after(1);
                    state.stalled.push(gate);
                    reply
                }
            };
            state.spoiled += 1;
            Some(reply)
        });
        Self { model, state }
    }

    /// Replies that have stalled go on.
    pub(super) fn behave(&self, manner: Manner) {
        *self.state.lock().unwrap() = State { manner, ..State::default() };
    }

    /// The replies that its present manner has spoiled.
    pub(super) fn spoiled(&self) -> usize {
        self.state.lock().unwrap().spoiled
    }
}
