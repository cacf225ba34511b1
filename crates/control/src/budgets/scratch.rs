//! The budget of one scratch box. It counts every model call of the box, also those that stay out of the org's books.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::{BoxId, ModelCallId};
use rowhouse_contract::proto::reserve_reply::Verdict;
use rowhouse_contract::proto::{Admitted, Fault, Reservation, Usage};
use rowhouse_store::{Reader, ScratchCallRow};
use rowhouse_workshop::RunBudget;
use tokio::time::{Instant, timeout_at};

use super::cap::OVERRUN_TOKENS;
use crate::edges::Change;
use crate::money::{self, Price};
use crate::scratch::{Confinement, ScratchError};
use crate::usage::plausible_tokens;
use crate::{Control, Error, Result};

/// How long a sum waits for running calls to end. The broker settles a call a moment after its reply.
const SETTLING_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spent {
    pub(crate) calls: u64,
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
    /// In billionths of a US dollar. `None` if a model had no price.
    pub(crate) cost: Option<u64>,
}

impl Spent {
    /// What has been added to an earlier sum of the same box.
    pub(crate) fn since(self, earlier: Self) -> Self {
        let calls = self.calls.saturating_sub(earlier.calls);
        let cost = self.cost.zip(earlier.cost).map(|(now, before)| now.saturating_sub(before));
        Self {
            calls,
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            cost: cost.or((calls == 0).then_some(0)),
        }
    }

    async fn settled(reader: &mut Reader, id: &BoxId) -> Result<Self> {
        let row = reader.scratch(id).await?.ok_or(ScratchError::Gone)?;
        Ok(Self {
            calls: row.calls,
            input_tokens: row.input_tokens,
            output_tokens: row.output_tokens,
            cost: row.cost,
        })
    }

    fn with(self, call: &ScratchCallRow) -> Self {
        Self {
            calls: self.calls + 1,
            input_tokens: self.input_tokens.saturating_add(call.input_tokens),
            output_tokens: self.output_tokens.saturating_add(call.output_tokens),
            cost: self.cost.zip(cost_of(call)).map(|(sum, cost)| sum.saturating_add(cost)),
        }
    }

    /// The part of the budget that this uses up, as it is written.
    fn uses_up(self, budget: RunBudget) -> Option<String> {
        let tokens = self.input_tokens.saturating_add(self.output_tokens);
        let in_money = budget.usd.filter(|&usd| self.cost.is_none_or(|cost| money::dollars(cost) >= usd));
        let in_tokens = budget.tokens.filter(|&most| tokens >= most);
        in_money.map(|usd| format!("${usd}")).or(in_tokens.map(|most| format!("{most} tokens")))
    }
}

impl Control {
    /// A call that is still running after a short wait counts with the most that it can use.
    pub(crate) async fn spent_by_scratch(&self, id: &BoxId) -> Result<Spent> {
        let (mut changes, deadline) = (self.admissions.changes.subscribe(), Instant::now() + SETTLING_WAIT);
        loop {
            let running = self.store.read().scratch_calls(id).await?;
            if running.is_empty() || timeout_at(deadline, changes.changed()).await.is_err() {
                return Ok(running
                    .iter()
                    .fold(Spent::settled(&mut self.store.read(), id).await?, Spent::with));
            }
        }
    }

    /// Any other box is admitted. As with every budget, all calls but the last one admitted fit.
    pub(super) async fn admit_for_scratch(
        self: &Arc<Self>,
        request: &Reservation,
        deadline: Instant,
    ) -> Result<Verdict> {
        let mut reader = self.store.read();
        let id: BoxId = request.box_id.parse().map_err(|_| Error::NotFound("box"))?;
        let Some(confinement) = Confinement::load(&mut reader, &id).await? else {
            return Ok(Verdict::Admitted(Admitted { capped: false }));
        };
        let (budget, from) = (confinement.rights.budget, self.box_row(&request.box_id).await?);
        let model = request.model.as_ref().map_or("", |model| model.id.as_str());
        let model = reader.model(&from.org_id, model).await?.ok_or(Error::NotFound("model"))?;
        let call = ScratchCallRow {
            id: request.call_id.parse().map_err(|_| Error::invalid("call_id", "must be the id of a call"))?,
            box_id: id,
            input_tokens: plausible_tokens(request.input_tokens),
            output_tokens: plausible_tokens(request.output_tokens),
            input_price: model.input_price,
            output_price: model.output_price,
        };
        if budget.usd.is_some() && cost_of(&call).is_none() {
            return Ok(Verdict::Refused(unpriced(&model.name)));
        }
        let mut changes = self.admissions.changes.subscribe();
        loop {
            let call = call.clone();
            let attempt =
                move |control: Arc<Self>| async move { control.try_for_scratch(&call, budget).await };
            let verdict = self.to_the_end(attempt).await?;
            if !matches!(verdict, Verdict::Crowded(_))
                || timeout_at(deadline, changes.changed()).await.is_err()
            {
                return Ok(verdict);
            }
        }
    }

    async fn try_for_scratch(&self, call: &ScratchCallRow, budget: RunBudget) -> Result<Verdict> {
        let mut writer = self.store.write().await?;
        // If the broker asks again because an answer was lost, the call must not wait for itself.
        writer.remove_scratch_call(&call.id).await?;
        let spent = Spent::settled(&mut writer, &call.box_id).await?;
        if let Some(amount) = spent.uses_up(budget) {
            return Ok(Verdict::Refused(Fault::new(
                format!("This box's own budget of {amount} is used up."),
                "Raise `budget` in the `[grant]`, or ask for less in one run.",
            )));
        }
        let spent = spent.with(&must_fit(call));
        if spent.uses_up(budget).is_some() {
            return Ok(Verdict::Refused(Fault::new(
                "This box's own budget has too little left for a call as large as this one could be.",
                "Lower the call's `max_tokens` and `n`, or raise `budget` in the `[grant]`.",
            )));
        }
        if writer.scratch_calls(&call.box_id).await?.iter().fold(spent, Spent::with).uses_up(budget).is_some()
        {
            return Ok(Verdict::Crowded(Fault::new(
                "This box's own budget has no room for this call until its other calls have ended.",
                "Make one call at a time, or raise `budget` in the `[grant]`.",
            )));
        }
        writer.add_scratch_call(call).await?;
        writer.commit().await?;
        Ok(Verdict::Admitted(Admitted { capped: budget != RunBudget::default() }))
    }

    /// Does nothing for the call of any other box.
    pub(super) async fn settle_for_scratch(&self, id: &ModelCallId, usage: Option<&Usage>) -> Result<()> {
        if self.store.read().scratch_call(id).await?.is_none() {
            return Ok(());
        }
        let mut writer = self.store.write().await?;
        let Some(mut call) = writer.scratch_call(id).await? else { return Ok(()) };
        writer.remove_scratch_call(id).await?;
        if let Some(usage) = usage {
            call.input_tokens = plausible_tokens(usage.input_tokens);
            call.output_tokens = plausible_tokens(usage.output_tokens);
            writer.charge_scratch(&call, cost_of(&call)).await?;
        }
        writer.commit().await?;
        self.announce(Change::Budgets);
        Ok(())
    }
}

/// The part of a call that is beyond what may overrun a budget.
fn must_fit(call: &ScratchCallRow) -> ScratchCallRow {
    let excess = (call.input_tokens + call.output_tokens).saturating_sub(OVERRUN_TOKENS);
    let output_tokens = excess.min(call.output_tokens);
    ScratchCallRow { input_tokens: excess - output_tokens, output_tokens, ..call.clone() }
}

fn cost_of(call: &ScratchCallRow) -> Option<u64> {
    Price::stored(call.input_price, call.output_price)
        .map(|it| it.cost(call.input_tokens, call.output_tokens))
}

fn unpriced(model: &str) -> Fault {
    Fault::new(
        format!(
            "This box's own budget is in money, and the model `{model}` has no price, so it was not called."
        ),
        "Give the budget in `tokens`, or have an owner set a price with `rowhouse provider price`.",
    )
}
