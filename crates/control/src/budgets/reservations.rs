//! Reserving before a model call, and settling after it.
//!
//! A call is admitted only while what was spent, plus the most that the running calls can use, is under every
//! cap. So all calls but the last one admitted fit, however many there are and however they end.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use rowhouse_contract::ids::ModelCallId;
use rowhouse_contract::metrics;
use rowhouse_contract::proto::reserve_reply::Verdict;
use rowhouse_contract::proto::{Admitted, Fault, OpenCalls, Reservation, Usage};
use rowhouse_store::{BoxRow, Holder, MemberRow, Reader, ReservationRow};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::cap::{Cap, Payer};
use super::{BudgetScope, BudgetUnit};
use crate::edges::Change;
use crate::money::Price;
use crate::scopes::Scope;
use crate::time::{millis, now};
use crate::usage::plausible_tokens;
use crate::{Control, Error, Result, lock, watching};

/// How long a call waits for running calls to leave room for it.
const ADMISSION_WAIT: Duration = Duration::from_secs(120);

/// A younger reservation may have been made since the broker listed its open calls, or by one that has yet
/// to announce itself.
const LISTING_AGE: Duration = Duration::from_secs(60);

/// How long an edge that is stopping waits for the calls of its interrupted turns to be settled.
const LAST_SETTLEMENTS: Duration = Duration::from_secs(1);

/// The calls that wait for room.
#[derive(Default)]
pub(crate) struct Admissions {
    pub(super) changes: watch::Sender<()>,
    /// Only the first of a member's calls looks for room, so that a flood neither keeps the database busy nor
    /// gets more turns than another member.
    queues: Mutex<HashMap<Holder, Weak<tokio::sync::Mutex<()>>>>,
}

impl Admissions {
    pub(crate) fn announce(&self) {
        self.changes.send_replace(());
    }

    fn queue(&self, holder: &Holder) -> Arc<tokio::sync::Mutex<()>> {
        let mut queues = lock(&self.queues);
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(holder).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(holder.clone(), Arc::downgrade(&queue));
        queue
    }
}

impl<'a> From<&'a ReservationRow> for Payer<'a> {
    fn from(call: &'a ReservationRow) -> Self {
        Self { org: &call.org_id, team: &call.team_id, member: call.holder.member() }
    }
}

impl Control {
    /// May be dropped: the broker settles every call that it has asked for.
    pub(crate) async fn reserve(self: &Arc<Self>, request: Reservation) -> Result<Verdict> {
        let deadline = Instant::now() + ADMISSION_WAIT;
        let own = self.admit_for_scratch(&request, deadline).await?;
        let Verdict::Admitted(own) = own else {
            metrics::REFUSALS.count("budget");
            return Ok(own);
        };
        Ok(match self.reserve_in_books(request, deadline).await? {
            Verdict::Admitted(books) => Verdict::Admitted(Admitted { capped: own.capped || books.capped }),
            refusal => refusal,
        })
    }

    async fn reserve_in_books(self: &Arc<Self>, request: Reservation, deadline: Instant) -> Result<Verdict> {
        let Some(call) = self.reservation(request).await? else {
            return Ok(Verdict::Admitted(Admitted { capped: false }));
        };
        let queue = self.admissions.queue(&call.holder);
        // Each call ahead gives up before this one's deadline.
        let _first = queue.lock().await;
        let mut changes = self.admissions.changes.subscribe();
        loop {
            let call = call.clone();
            let verdict = self.to_the_end(|control| async move { control.try_to_admit(call).await }).await?;
            if !matches!(verdict, Verdict::Crowded(_))
                || timeout_at(deadline, changes.changed()).await.is_err()
            {
                if !matches!(verdict, Verdict::Admitted(_)) {
                    metrics::REFUSALS.count("budget");
                }
                return Ok(verdict);
            }
        }
    }

    /// For a turn in a room. Its calls may count to the team alone, which must be no way round a member's own cap.
    pub(crate) async fn require_budget_of(&self, member: &MemberRow) -> Result<()> {
        let caps = Cap::all_on(&mut self.store.read(), member.into()).await?;
        match caps.iter().find(|cap| cap.scope == BudgetScope::Member && cap.is_used_up()) {
            Some(cap) => Err(Error::HarnessFailed(cap.refusal_in_room(&member.name))),
            None => Ok(()),
        }
    }

    /// Without `usage`, the call was not made.
    pub(crate) async fn settle(&self, id: &ModelCallId, usage: Option<Usage>) -> Result<()> {
        self.settle_for_scratch(id, usage.as_ref()).await?;
        let mut writer = self.store.write().await?;
        let Some(call) = writer.take_reservation(id).await? else { return Ok(()) };
        let mut charged = None;
        if let Some(usage) = usage {
            let (input_tokens, output_tokens) =
                (plausible_tokens(usage.input_tokens), plausible_tokens(usage.output_tokens));
            let price = Price::stored(call.input_price, call.output_price);
            let cost = price.map(|price| price.cost(input_tokens, output_tokens));
            writer.add_model_call(&call, now(), Usage { input_tokens, output_tokens, ..usage }, cost).await?;
            charged = Some((input_tokens, output_tokens, cost));
        }
        writer.commit().await?;
        if let Some((input_tokens, output_tokens, cost)) = charged {
            watching::count_model_call(&call.model, input_tokens, output_tokens, cost);
        }
        self.announce(Change::Budgets);
        // Apart from the charge, as it needs the broker, which may be stopping. The next call makes up for it.
        self.audit_warnings((&call).into()).await.unwrap_or_else(|error| error.log());
        Ok(())
    }

    /// Charges in full the calls that nobody will settle, as nobody knows what became of them.
    pub(crate) async fn charge_abandoned(&self, open: OpenCalls) -> Result<()> {
        let roster = self.brokers.roster().await?;
        for call in self.store.read().reservations().await? {
            let is_young = now() - call.at < millis(LISTING_AGE);
            let is_open = match &roster {
                _ if call.broker_run == open.broker_run => {
                    is_young || open.call_ids.contains(&call.id.to_string())
                }
                Some(brokers) => is_young || brokers.iter().any(|broker| broker.run == call.broker_run),
                None => false,
            };
            if !is_open {
                let ReservationRow { input_tokens, output_tokens, .. } = call;
                self.settle(&call.id, Some(Usage { input_tokens, output_tokens, estimated: true })).await?;
            }
        }
        Ok(())
    }

    /// What is still open after this is charged in full at the next start.
    pub(crate) async fn await_settlements(&self) {
        // The broker settles with any edge, and the calls of the others' turns are not about to end.
        if self.edges.count_others().await.is_ok_and(|others| others > 0) {
            return;
        }
        let (mut changes, deadline) =
            (self.admissions.changes.subscribe(), Instant::now() + LAST_SETTLEMENTS);
        while self.store.read().reservations().await.is_ok_and(|open| !open.is_empty())
            && timeout_at(deadline, changes.changed()).await.is_ok()
        {}
    }

    /// The call keeps the price that the model has now. One to a member's own provider stays out of the books:
    /// the org does not pay for it, and a server of the member's could report enough to use up a shared budget.
    async fn reservation(&self, request: Reservation) -> Result<Option<ReservationRow>> {
        let (mut reader, model) = (self.store.read(), request.model.unwrap_or_default());
        let from = self.box_row(&request.box_id).await?;
        let model = reader.model(&from.org_id, &model.id).await?.ok_or(Error::NotFound("model"))?;
        if Scope::of(&model.scope) == Scope::Member {
            return Ok(None);
        }
        let (input_tokens, output_tokens) =
            (plausible_tokens(request.input_tokens), plausible_tokens(request.output_tokens));
        let price = Price::stored(model.input_price, model.output_price);
        Ok(Some(ReservationRow {
            id: request.call_id.parse().map_err(|_| Error::invalid("call_id", "must be the id of a call"))?,
            broker_run: request.broker_run,
            holder: payer_of(&mut reader, &from).await?,
            org_id: from.org_id,
            team_id: from.team_id,
            at: now(),
            model: model.name,
            input_tokens,
            output_tokens,
            input_price: model.input_price,
            output_price: model.output_price,
            cost: price.map(|price| price.cost(input_tokens, output_tokens)),
        }))
    }

    async fn try_to_admit(&self, call: ReservationRow) -> Result<Verdict> {
        let mut writer = self.store.write().await?;
        // If the broker asks again because an answer was lost, the call must not wait for itself.
        writer.take_reservation(&call.id).await?;
        let mut caps = Cap::all_on(&mut writer, (&call).into()).await?;
        // A call that is known to be free cannot overrun a cap in money.
        caps.retain(|cap| cap.unit == BudgetUnit::Tokens || call.cost != Some(0) || cap.row.amount == 0);
        if let Some(cap) = caps.iter().filter(|cap| cap.is_used_up()).max_by_key(|cap| cap.resets_at.0) {
            return Ok(Verdict::Refused(cap.refusal()));
        }
        if let Some(cap) = caps.iter().find(|cap| cap.unit == BudgetUnit::Usd && call.cost.is_none()) {
            return Ok(Verdict::Refused(unpriced(cap, &call.model)));
        }
        if let Some(cap) = caps.iter().find(|cap| !cap.could_take(&call)) {
            return Ok(Verdict::Refused(too_large(cap)));
        }
        for cap in &caps {
            if !cap.has_room(&mut writer, &call).await? {
                return Ok(Verdict::Crowded(crowded(cap)));
            }
        }
        writer.add_reservation(&ReservationRow { at: now(), ..call }).await?;
        writer.commit().await?;
        Ok(Verdict::Admitted(Admitted { capped: !caps.is_empty() }))
    }
}

/// Nothing outside a shared box can tell which of its turns makes a call. So the call counts to a person only while
/// all of those turns are theirs, and otherwise to the box's holder.
async fn payer_of(reader: &mut Reader, from: &BoxRow) -> Result<Holder> {
    if !from.holder.is_shared() {
        return Ok(from.holder.clone());
    }
    let running = reader.running_conversations_in(&from.holder, from.agent_id.as_ref()).await?;
    let first = running.first().and_then(|row| row.asked_by.as_ref());
    let only = first.filter(|first| running.iter().all(|row| row.asked_by.as_ref() == Some(*first)));
    Ok(only.map_or_else(|| from.holder.clone(), Holder::from))
}

fn unpriced(cap: &Cap, model: &str) -> Fault {
    Fault::new(
        format!("{} is in money, and the model `{model}` has no price, so it was not called.", cap.title()),
        "An owner can give it one in the web app, or with `rowhouse provider price`. A free model's price is 0.",
    )
}

fn too_large(cap: &Cap) -> Fault {
    Fault::new(
        format!("{} has too little left for a call as large as this one could be.", cap.title()),
        "Start a new conversation, or lower the call's `max_tokens` and `n`.",
    )
}

fn crowded(cap: &Cap) -> Fault {
    Fault::new(
        format!("{} has no room for this call until other calls have ended.", cap.title()),
        "Try again in a moment. With a limit on their output, calls hold less of a budget while they run.",
    )
}
