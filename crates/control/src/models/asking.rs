//! One question to a model, whose answer no agent can forge.
//!
//! Only a box can call a model, with its grant and on its member's budget. So this makes one in which nothing else
//! ever runs.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::proto::{ErrandQuestion, Fault};
use rowhouse_workshop::{DEFAULT_MODEL, Rights};
use tokio::time::timeout;

use super::Registry;
use crate::access::OwnBox;
use crate::fields::guest_words;
use crate::scratch::{NewScratch, Purpose, Scratch, ScratchError, Spent};
use crate::{Control, Error, Result};

/// It is long, as the call waits behind all that people wait for.
const ANSWER_WAIT: Duration = Duration::from_mins(5);

pub(crate) struct Asked {
    pub(crate) text: String,
    /// Its name.
    pub(crate) model: String,
    pub(crate) spent: Spent,
}

impl Control {
    /// It is offered no tools. Without `model`, it is the one that the member has with the agent.
    pub(crate) async fn ask_model(
        self: &Arc<Self>,
        own: &OwnBox,
        model: Option<&str>,
        instructions: &str,
        text: String,
    ) -> Result<Asked> {
        let scratch = self.open_for_asking(own, model).await?;
        let registry = Registry::of(&mut self.store.read(), &own.whose()).await?;
        let chosen = match scratch.rights().models.first().filter(|id| *id != DEFAULT_MODEL) {
            Some(id) => Some(registry.find(id)?),
            None => registry.in_effect(Some(own.agent())),
        };
        let granted = registry.grant_of(own.agent(), Vec::from_iter(chosen)).pop();
        let model = granted.and_then(|it| it.model).ok_or(ScratchError::NoModel)?;
        let name = model.name.clone();

        let held = scratch.hold().await?;
        let question = ErrandQuestion { model: Some(model), instructions: instructions.to_owned(), text };
        let answer = timeout(ANSWER_WAIT, held.guest.errands().ask_model(held.guest.request(question))).await;
        drop(held);
        let spent = scratch.cost().await?;
        scratch.discard().await?;
        let why = match answer {
            Ok(Ok(answer)) => return Ok(Asked { text: answer.into_inner().text, model: name, spent }),
            Ok(Err(status)) => guest_words(status.message()),
            Err(_) => "It took too long.".to_owned(),
        };
        let cause = format!("The model `{name}` gave no answer. {why}");
        Err(Error::ProviderRefused(Fault::new(cause, "Try again, or choose another model.")))
    }

    /// Fails if the member may not use `model`. The box has yet to start.
    pub(crate) async fn open_for_asking(
        self: &Arc<Self>,
        own: &OwnBox,
        model: Option<&str>,
    ) -> Result<Scratch> {
        let rights = Rights { models: vec![DEFAULT_MODEL.to_owned()], ..Rights::default() };
        let new = NewScratch { model: model.map(str::to_owned), ..NewScratch::new(Purpose::Case, rights) };
        self.open_scratch(own, new).await
    }
}
