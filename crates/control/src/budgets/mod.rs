//! Caps on what boxes spend on models, and who may set them. Every cap that covers a call binds it, so no
//! cap can lift another.

mod cap;
mod reservations;
mod scratch;
mod warnings;

use rowhouse_contract::ids::BudgetId;
use rowhouse_store::BudgetRow;
use serde::{Deserialize, Serialize};
use serde_json::Number;
use utoipa::ToSchema;

use self::cap::Cap;
pub use self::cap::{BudgetPeriod, BudgetScope, BudgetUnit};
pub(crate) use self::reservations::Admissions;
pub(crate) use self::scratch::Spent;
use crate::access::{Audience, Caller};
use crate::edges::Change;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields, money};

/// The largest cap in tokens. Every whole number up to it is exact in JSON.
const MAX_TOKENS: f64 = 1e15;

#[derive(Serialize, ToSchema)]
pub struct Budget {
    id: String,
    scope: BudgetScope,
    /// In the scope `member`, null means each member.
    #[schema(required)]
    member: Option<String>,
    /// The member set it on themselves.
    own: bool,
    period: BudgetPeriod,
    unit: BudgetUnit,
    #[schema(value_type = f64)]
    limit: Number,
    /// In this period. For a cap on each member, it is the caller's.
    #[schema(value_type = f64)]
    used: Number,
    resets_at: Timestamp,
    /// 80% or more is used.
    warning: bool,
    editable: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBudget {
    scope: BudgetScope,
    /// In the scope `member`, a name. Without one, the cap is on each member.
    member: Option<String>,
    period: BudgetPeriod,
    unit: BudgetUnit,
    /// Tokens or US dollars. Zero stops all calls.
    #[schema(minimum = 0)]
    limit: f64,
}

impl Control {
    /// Widest first: those that bind the caller, or all of the team's and the org's.
    pub async fn budgets(&self, audience: &Audience, page: &PageRequest) -> Result<Page<Budget>> {
        let (mut reader, caller) = (self.store.read(), audience.caller());
        let rows = reader.budgets(&caller.member().org_id, audience.team(), audience.member()).await?;
        let Page { items: rows, next_cursor } = page.slice(rows, place);
        let mut items = Vec::new();
        for row in rows {
            items.push(view(Cap::measure(&mut reader, row, &caller.member().id).await?, caller));
        }
        Ok(Page { items, next_cursor })
    }

    /// Replaces the cap that differs only in its limit.
    pub async fn set_budget(&self, caller: &Caller, request: NewBudget) -> Result<Budget> {
        let NewBudget { scope, member, period, unit, limit } = request;
        let (me, mut writer) = (caller.member(), self.store.write().await?);
        let member = match member.as_deref().map(fields::folded) {
            Some(_) if scope != BudgetScope::Member => {
                return Err(Error::invalid("member", "goes only with the scope `member`"));
            }
            Some(name) => Some(writer.member(&me.team_id, &name).await?.ok_or(Error::NotFound("member"))?),
            None => None,
        };
        let mut row = BudgetRow {
            id: BudgetId::random(),
            org_id: me.org_id.clone(),
            scope: scope.name().into(),
            team_id: (scope != BudgetScope::Org).then(|| me.team_id.clone()),
            own: member.as_ref().is_some_and(|member| member.id == me.id) && caller.admin().is_err(),
            member_id: member.as_ref().map(|member| member.id.clone()),
            member: member.map(|member| member.name),
            period: period.name().into(),
            unit: unit.name().into(),
            amount: checked_amount(unit, limit)?,
        };
        may_change(caller, &row)?;
        let others = writer.budgets(&me.org_id, &me.team_id, row.member_id.as_ref()).await?;
        if let Some(like) = others.into_iter().find(|other| place(other) == place(&row)) {
            row.id = like.id;
        }
        writer.put_budget(&row).await?;
        let cap = Cap::measure(&mut writer, row, &me.id).await?;
        audit::record(&mut writer, me, "budget.set", cap.subject(), &cap.terms()).await?;
        writer.commit().await?;
        self.announce(Change::Budgets);
        Ok(view(cap, caller))
    }

    pub async fn remove_budget(&self, caller: &Caller, id: &str) -> Result<()> {
        let (me, audience) = (caller.member(), caller.audience(caller.admin().is_ok())?);
        let mut writer = self.store.write().await?;
        let visible = writer.budgets(&me.org_id, &me.team_id, audience.member()).await?;
        let row = visible.into_iter().find(|row| row.id.as_str() == id).ok_or(Error::NotFound("budget"))?;
        may_change(caller, &row)?;
        writer.remove_budget(&row.id).await?;
        let cap = Cap::measure(&mut writer, row, &me.id).await?;
        audit::record(&mut writer, me, "budget.remove", cap.subject(), &cap.terms()).await?;
        writer.commit().await?;
        self.announce(Change::Budgets);
        Ok(())
    }
}

fn may_change(caller: &Caller, budget: &BudgetRow) -> Result<()> {
    match BudgetScope::stored(&budget.scope) {
        _ if budget.own && budget.member_id.as_ref() == Some(&caller.member().id) => {
            caller.role().require_work()
        }
        _ if budget.own => Err(Error::NeedsRole("the member who set this cap on themselves")),
        BudgetScope::Org => caller.owner().map(drop),
        BudgetScope::Team | BudgetScope::Member => caller.admin().map(drop),
    }
}

fn checked_amount(unit: BudgetUnit, limit: f64) -> Result<u64> {
    match unit {
        BudgetUnit::Usd => money::checked_cap("limit", limit),
        BudgetUnit::Tokens if limit.fract() != 0.0 => {
            Err(Error::invalid("limit", "must be a whole number of tokens"))
        }
        BudgetUnit::Tokens => Ok(fields::within("limit", limit, 0.0..=MAX_TOKENS)? as u64),
    }
}

/// Sorts a team's budgets, of which no two have the same.
fn place(row: &BudgetRow) -> String {
    let (width, member) = (BudgetScope::stored(&row.scope) as u8, row.member.as_deref().unwrap_or_default());
    format!("{width},{member},{},{},{}", row.period, row.unit, row.own)
}

fn view(cap: Cap, caller: &Caller) -> Budget {
    let number = |amount: u64| match cap.unit {
        BudgetUnit::Tokens => amount.into(),
        BudgetUnit::Usd => {
            Number::from_f64(money::dollars(amount)).expect("a quotient of integers is finite")
        }
    };
    Budget {
        id: cap.row.id.to_string(),
        scope: cap.scope,
        member: cap.row.member.clone(),
        own: cap.row.own,
        period: cap.period,
        unit: cap.unit,
        limit: number(cap.row.amount),
        used: number(cap.spent),
        resets_at: cap.resets_at,
        warning: cap.runs_low(),
        editable: may_change(caller, &cap.row).is_ok(),
    }
}
