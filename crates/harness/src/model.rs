//! Gets one reply from the model, trying again, or another model, where that may help.

use std::time::Duration;

use rowhouse_contract::proto::history_event::Kind;
use rowhouse_contract::proto::turn_output::Kind as Output;
use rowhouse_contract::proto::{Fallback, Fault, Model};
use rowhouse_contract::wire::Address;
use rowhouse_llm::history::assign_call_ids;
use rowhouse_llm::{Adaptation, Dialect, Prompt, REQUEST_BYTES, Refusal, Reply, ReplyError};

use crate::gateway::{self, Failure};
use crate::outbox::Outbox;

/// The wait before each retry of one request, unless the provider names its own.
const RETRY_WAITS: [Duration; 5] = [
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
    Duration::from_secs(8),
];

/// The longest `Retry-After` that is sat out. A longer one ends the turn.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// How often one request is rephrased, which is more than any known server needs.
const ADAPTATIONS: usize = 6;

pub(crate) struct ModelClient {
    link: Address,
    model: Model,
    /// Keeps what the provider's refusals have taught, for the rest of the turn.
    dialect: Dialect,
    is_background: bool,
}

pub(crate) enum NoReply {
    /// The request does not fit the model's window, which the provider may have named.
    TooLong {
        window: Option<u32>,
        fault: Fault,
    },
    /// The client has taken the next model, whose window and abilities may call for another request.
    FellBack(Fault),
    Failed(Fault),
}

impl From<Fault> for NoReply {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl From<NoReply> for Fault {
    fn from(failure: NoReply) -> Self {
        let (NoReply::TooLong { fault, .. } | NoReply::FellBack(fault) | NoReply::Failed(fault)) = failure;
        fault
    }
}

impl ModelClient {
    pub(crate) fn new(link: Address, model: &Model) -> Result<Self, Fault> {
        Ok(Self { link, model: model.clone(), dialect: Dialect::new(model)?, is_background: false })
    }

    /// Its calls wait behind those that people wait for.
    pub(crate) fn in_background(self) -> Self {
        Self { is_background: true, ..self }
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// Streams a reply to `outbox` as deltas, and returns it ready to be stored.
    pub(crate) async fn ask(&mut self, prompt: &Prompt<'_>, outbox: &Outbox) -> Result<Reply, NoReply> {
        let (mut retries, mut adaptations) = (0, 0);
        loop {
            let body = prompt.body(&self.dialect).to_string();
            if body.len() > REQUEST_BYTES {
                let cause = format!("The conversation is larger than {} MiB.", REQUEST_BYTES >> 20);
                return Err(NoReply::TooLong {
                    window: None,
                    fault: Fault::new(cause, "Start a new conversation."),
                });
            }
            let call =
                gateway::call(&self.link, &self.model, self.dialect.wire(), body, self.is_background, outbox);
            let failure = match call.await {
                Ok(reply) => return Ok(self.stamp(reply, prompt)),
                Err(failure) => failure,
            };

            if adaptations < ADAPTATIONS
                && let Some(adaptation) =
                    failure.refusal().and_then(|refusal| self.dialect.adapt(refusal, prompt))
            {
                adaptations += 1;
                announce(adaptation, &failure, outbox).await;
                continue;
            }

            let fault = failure.fault(&prompt.model.name);
            if let Some(refusal) = failure.refusal().filter(|refusal| refusal.is_context_overflow()) {
                return Err(NoReply::TooLong { window: refusal.named_window(), fault });
            }
            if failure.allows_fallback() && self.fall_back(&fault, outbox).await? {
                return Err(NoReply::FellBack(fault));
            }
            let Some(&usual) = RETRY_WAITS.get(retries).filter(|_| failure.is_transient()) else {
                return Err(fault.into());
            };
            let wait = failure.retry_after().unwrap_or(usual);
            if wait > LONGEST_WAIT {
                let minutes = wait.as_secs().div_ceil(60);
                return Err(Fault::new(
                    fault.cause,
                    format!("Try again in {minutes} minutes, as the provider asks."),
                )
                .into());
            }
            retries += 1;
            let (seconds, most) = (wait.as_secs_f32(), RETRY_WAITS.len());
            outbox
                .notice(format!("{} Trying again in {seconds} s ({retries} of {most}).", fault.cause))
                .await;
            tokio::time::sleep(wait).await;
        }
    }

    /// Takes the next model of the chain for the rest of the turn, if there is one.
    async fn fall_back(&mut self, why: &Fault, outbox: &Outbox) -> Result<bool, Fault> {
        let Some((next, rest)) = self.model.fallbacks.split_first() else { return Ok(false) };
        self.model = Model { fallbacks: rest.to_vec(), ..next.clone() };
        self.dialect = Dialect::new(&self.model)?;
        let fallback = Fallback { model_id: self.model.id.clone(), cause: why.cause.clone() };
        outbox.send(Output::Fallback(fallback)).await;
        Ok(true)
    }

    fn stamp(&self, mut reply: Reply, prompt: &Prompt<'_>) -> Reply {
        let from_users = prompt.history.iter().filter(|event| matches!(event.kind, Some(Kind::User(_))));
        reply.message.seen_through = from_users.map(|event| event.seq).max().unwrap_or_default();
        reply.message.model_id.clone_from(&prompt.model.id);
        assign_call_ids(&mut reply.message, prompt.history, self.dialect.wire());
        reply
    }
}

/// Rephrasing is not worth the member's attention, unless deltas were sent that a notice must void.
async fn announce(adaptation: Adaptation, failure: &Failure, outbox: &Outbox) {
    let text = match (adaptation, failure) {
        (Adaptation::ReplayStripped, _) => {
            "The provider refused the request. Trying again without the model's earlier reasoning."
        }
        (Adaptation::EffortDropped, _) => {
            "The model does not take the reasoning effort that is set for it. Trying again without."
        }
        (Adaptation::Rephrased, Failure::Reply { .. }) => {
            "The provider refused the request. Trying again in another form."
        }
        (Adaptation::Rephrased, _) => return,
    };
    outbox.notice(text).await;
}

impl Failure {
    fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused { refusal, .. } | Self::Reply { error: ReplyError::Refused(refusal), .. } => {
                Some(refusal)
            }
            Self::Reply { .. } | Self::NoBroker => None,
        }
    }

    fn is_transient(&self) -> bool {
        match self {
            Self::NoBroker | Self::Reply { error: ReplyError::Cut, .. } => true,
            _ => self.refusal().is_some_and(Refusal::is_transient),
        }
    }

    /// Whether another model may take over. Once one has written a byte, the reply stays its own.
    fn allows_fallback(&self) -> bool {
        match self {
            Self::NoBroker | Self::Reply { has_begun: true, .. } => false,
            _ => self.refusal().is_none_or(Refusal::blames_provider),
        }
    }

    fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused { retry_after, .. } => *retry_after,
            Self::Reply { .. } | Self::NoBroker => None,
        }
    }

    fn fault(&self, model: &str) -> Fault {
        match self {
            Self::NoBroker => Fault::new(
                "The broker, which carries a box's calls to the model, did not answer.",
                "Try again. If it goes on, the operator should look at the server's log.",
            ),
            Self::Refused { refusal, .. } => refusal.fault(model),
            Self::Reply { error, .. } => error.fault(model),
        }
    }
}
