//! One cap as it stands for one member, and the words for it.

use rowhouse_contract::ids::{MemberId, OrgId, TeamId};
use rowhouse_contract::proto::Fault;
use rowhouse_store::{BudgetRow, MemberRow, Reader, ReservationRow, Spenders, Sums};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::time::{DAY, now};
use crate::{Result, Timestamp, money};

/// From this share of a cap on, people are warned.
const WARNING_PERCENT: u128 = 80;

/// The most by which the last call may overrun a cap: enough for an ordinary one that sets no limit. A box chooses
/// a call's size, and could otherwise use up the org's budget through the last token of its own.
pub(super) const OVERRUN_TOKENS: u64 = 400_000;

/// An enum whose variants have the same names in the API, the database and sentences.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $first:ident = $first_name:literal, $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum $type { $first, $($variant,)* }

        impl $type {
            pub(crate) fn name(self) -> &'static str {
                match self { Self::$first => $first_name, $(Self::$variant => $name,)* }
            }

            /// The schema lets in no other names.
            pub(crate) fn stored(name: &str) -> Self {
                match name { $($name => Self::$variant,)* _ => Self::$first }
            }
        }
    };
}

named!(BudgetScope { Org = "org", Team = "team", Member = "member", });
named! {
    /// In UTC.
    BudgetPeriod { Day = "day", Month = "month", }
}
named!(BudgetUnit { Tokens = "tokens", Usd = "usd", });

impl BudgetPeriod {
    /// Where the period that holds `at` begins, and where the next does.
    fn around(self, at: i64) -> (i64, i64) {
        let date = jiff::tz::Offset::UTC.to_datetime(Timestamp(at).instant()).date();
        let (passed, length) = match self {
            Self::Day => (0, 1),
            Self::Month => (date.day() - 1, date.days_in_month()),
        };
        let start = (at / DAY - i64::from(passed)) * DAY;
        (start, start + i64::from(length) * DAY)
    }
}

impl BudgetUnit {
    fn of(self, sums: Sums) -> u64 {
        if self == Self::Tokens { sums.tokens } else { sums.cost }
    }

    fn written(self, amount: u64) -> String {
        if self == Self::Tokens { format!("{amount} tokens") } else { money::written(amount) }
    }
}

/// Who a call counts to.
#[derive(Clone, Copy)]
pub(crate) struct Payer<'a> {
    pub(crate) org: &'a OrgId,
    pub(crate) team: &'a TeamId,
    /// `None` for a shared box's call that counts to the team and the org alone.
    pub(crate) member: Option<&'a MemberId>,
}

impl<'a> From<&'a MemberRow> for Payer<'a> {
    fn from(member: &'a MemberRow) -> Self {
        Self { org: &member.org_id, team: &member.team_id, member: Some(&member.id) }
    }
}

pub(super) struct Cap {
    pub(super) row: BudgetRow,
    pub(super) scope: BudgetScope,
    pub(super) period: BudgetPeriod,
    pub(super) unit: BudgetUnit,
    pub(super) period_start: i64,
    pub(super) resets_at: Timestamp,
    pub(super) spent: u64,
    spenders: Spenders,
}

impl Cap {
    /// A cap on each member is measured for `member`.
    pub(super) async fn measure(reader: &mut Reader, row: BudgetRow, member: &MemberId) -> Result<Self> {
        Self::measure_for(reader, row, Some(member)).await
    }

    async fn measure_for(reader: &mut Reader, row: BudgetRow, member: Option<&MemberId>) -> Result<Self> {
        let (scope, period, unit) = (
            BudgetScope::stored(&row.scope),
            BudgetPeriod::stored(&row.period),
            BudgetUnit::stored(&row.unit),
        );
        let holder = row.member_id.as_ref().or(member).filter(|_| scope == BudgetScope::Member).cloned();
        let spenders = Spenders { org: row.org_id.clone(), team: row.team_id.clone(), holder };
        let (period_start, next) = period.around(now());
        let spent = unit.of(reader.spent(&spenders, period_start).await?);
        Ok(Self { row, scope, period, unit, period_start, resets_at: Timestamp(next), spent, spenders })
    }

    pub(super) async fn all_on(reader: &mut Reader, payer: Payer<'_>) -> Result<Vec<Self>> {
        let mut caps = Vec::new();
        for row in reader.budgets(payer.org, payer.team, payer.member).await? {
            if payer.member.is_some() || BudgetScope::stored(&row.scope) != BudgetScope::Member {
                caps.push(Self::measure_for(reader, row, payer.member).await?);
            }
        }
        Ok(caps)
    }

    pub(super) fn is_used_up(&self) -> bool {
        self.spent >= self.row.amount
    }

    pub(super) fn runs_low(&self) -> bool {
        u128::from(self.spent) * 100 >= u128::from(self.row.amount) * WARNING_PERCENT
    }

    /// Whether the call can be admitted once no other is running.
    pub(super) fn could_take(&self, call: &ReservationRow) -> bool {
        self.spent.saturating_add(self.must_fit(call)) < self.row.amount
    }

    /// Whether it can even if every running call uses all that it may.
    pub(super) async fn has_room(&self, reader: &mut Reader, call: &ReservationRow) -> Result<bool> {
        let reserved = self.unit.of(reader.reserved(&self.spenders).await?);
        Ok(self.spent.saturating_add(reserved).saturating_add(self.must_fit(call)) < self.row.amount)
    }

    /// The part of a call that is beyond what may overrun a cap.
    fn must_fit(&self, call: &ReservationRow) -> u64 {
        let tokens = call.input_tokens + call.output_tokens;
        let excess = tokens.saturating_sub(OVERRUN_TOKENS);
        match self.unit {
            BudgetUnit::Tokens => excess,
            BudgetUnit::Usd => {
                let cost = u128::from(call.cost.unwrap_or_default()) * u128::from(excess);
                u64::try_from(cost / u128::from(tokens.max(1))).unwrap_or(u64::MAX)
            }
        }
    }

    /// Whom it caps, for the audit log.
    pub(super) fn subject(&self) -> &str {
        match self.scope {
            BudgetScope::Member => self.row.member.as_deref().unwrap_or("each member"),
            BudgetScope::Team => "the team",
            BudgetScope::Org => "the org",
        }
    }

    /// Such as `$5.00 a day`.
    pub(super) fn terms(&self) -> String {
        format!("{} a {}", self.unit.written(self.row.amount), self.period.name())
    }

    pub(super) fn standing(&self) -> String {
        format!("{} spent of {}", self.unit.written(self.spent), self.terms())
    }

    /// The start of a sentence to a member whom it binds.
    pub(super) fn title(&self) -> String {
        let whose = match self.scope {
            BudgetScope::Member => "Your",
            BudgetScope::Team => "The team's",
            BudgetScope::Org => "The org's",
        };
        format!("{whose} budget of {}", self.terms())
    }

    pub(super) fn warning(&self) -> String {
        let state = if self.is_used_up() { "is used up" } else { "is running low" };
        format!("{} {state}, with {} spent. {}", self.title(), self.unit.written(self.spent), self.reset())
    }

    pub(super) fn refusal(&self) -> Fault {
        let who = match self.scope {
            _ if self.row.own => "You",
            BudgetScope::Org => "An owner",
            _ => "An admin",
        };
        Fault::new(
            format!("{} is used up, so the model was not called.", self.title()),
            format!("{} {who} can raise it in the web app, or with `rowhouse budget set`.", self.reset()),
        )
    }

    /// For a whole room to read, so without the amount.
    pub(super) fn refusal_in_room(&self, member: &str) -> Fault {
        Fault::new(
            format!("The budget of {member}, who asked, is used up, so the model was not called."),
            format!("{} Until then, someone else can ask.", self.reset()),
        )
    }

    fn reset(&self) -> String {
        format!("It starts afresh on {} at 00:00 UTC.", self.resets_at.day())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_calendar_days_and_months_in_utc() {
        let cases = [
            (BudgetPeriod::Day, "2026-12-31T23:59:59.999Z", "2026-12-31", "2027-01-01"),
            (BudgetPeriod::Day, "2026-03-01T00:30:00+01:00", "2026-02-28", "2026-03-01"),
            (BudgetPeriod::Month, "2028-02-29T12:00:00Z", "2028-02-01", "2028-03-01"),
            (BudgetPeriod::Month, "2026-12-01T00:00:00Z", "2026-12-01", "2027-01-01"),
        ];
        let millis = |time: &str| time.parse::<jiff::Timestamp>().unwrap().as_millisecond();
        for (period, at, first, next) in cases {
            let midnight = |day| millis(&format!("{day}T00:00:00Z"));
            assert_eq!(period.around(millis(at)), (midnight(first), midnight(next)), "{at}");
        }
    }
}
