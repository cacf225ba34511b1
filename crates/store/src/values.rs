//! How Rust values become parameters and rows become structs, over the two column types in use.

use rowhouse_contract::ids::{
    AgentId, ApprovalId, AttachmentId, BoxId, BudgetId, BundleId, ConnectorId, ConversationId, ImageId,
    ItemId, MemberId, MembershipId, MemoryId, ModelCallId, ModelId, OrgId, ParcelId, PolicyId, PreviewId,
    ProjectId, ProviderId, RuleId, ScheduleId, SecretId, SshKeyId, TeamId, TokenId, TriggerId, TurnId,
    UnattendedRunId,
};
use rowhouse_contract::ids::{ChatId, CheckpointId, DepotId, RoomId, ThreadId};
use sqlx::any::AnyRow;
use sqlx::query::Query;
use sqlx::{Database, Encode, Row, Type};

/// Even a NULL has a type, as PostgreSQL needs.
pub(crate) enum Value {
    Text(Option<String>),
    Number(Option<i64>),
}

pub(crate) trait Param: Sync {
    fn value(&self) -> Value;
}

pub(crate) fn bind<D: Database>(sql: &'static str, params: &[&dyn Param]) -> Query<'static, D, D::Arguments>
where
    Option<String>: Encode<'static, D> + Type<D>,
    Option<i64>: Encode<'static, D> + Type<D>,
{
    params.iter().fold(sqlx::query(sql), |query, param| match param.value() {
        Value::Text(text) => query.bind(text),
        Value::Number(number) => query.bind(number),
    })
}

pub(crate) trait Column: Sized {
    const NULL: Value;

    fn read(row: &AnyRow, name: &str) -> sqlx::Result<Self>;
}

pub(crate) trait Record: Sized {
    fn read(row: &AnyRow) -> sqlx::Result<Self>;
}

/// Defines a struct whose fields are read from the columns of the same names.
macro_rules! record {
    ($(#[$doc:meta])* $vis:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone)]
        $vis struct $name { $($(#[$field_doc])* $vis $field: $type,)* }

        impl $crate::values::Record for $name {
            fn read(row: &sqlx::any::AnyRow) -> sqlx::Result<Self> {
                Ok(Self { $($field: $crate::values::Column::read(row, stringify!($field))?,)* })
            }
        }
    };
}
pub(crate) use record;

record! {
    /// The result of a query for one number.
    pub(crate) struct Number {
        number: u64,
    }
}

impl Param for &str {
    fn value(&self) -> Value {
        // PostgreSQL refuses NUL in text. Content is stored as JSON, so this alters only names and titles.
        Value::Text(Some(self.replace('\0', "\u{fffd}")))
    }
}

impl<T: Param> Param for &T {
    fn value(&self) -> Value {
        T::value(self)
    }
}

impl<T: Param + Column> Param for Option<T> {
    fn value(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::value)
    }
}

impl<T: Column> Column for Option<T> {
    const NULL: Value = T::NULL;

    fn read(row: &AnyRow, name: &str) -> sqlx::Result<Self> {
        if sqlx::ValueRef::is_null(&row.try_get_raw(name)?) { Ok(None) } else { T::read(row, name).map(Some) }
    }
}

impl Param for bool {
    fn value(&self) -> Value {
        i64::from(*self).value()
    }
}

impl Column for bool {
    const NULL: Value = Value::Number(None);

    fn read(row: &AnyRow, name: &str) -> sqlx::Result<Self> {
        Ok(i64::read(row, name)? != 0)
    }
}

fn saturated(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

macro_rules! stored_as {
    ($variant:ident($stored:ty), |$this:ident| $value:expr, $($type:ty),*) => {$(
        impl Param for $type {
            fn value(&self) -> Value {
                let $this = self;
                $value
            }
        }

        impl Column for $type {
            const NULL: Value = Value::$variant(None);

            fn read(row: &AnyRow, name: &str) -> sqlx::Result<Self> {
                Self::try_from(row.try_get::<$stored, _>(name)?)
                    .map_err(|error| sqlx::Error::ColumnDecode { index: name.into(), source: error.into() })
            }
        }
    )*};
}

stored_as!(Number(i64), |number| Value::Number(Some(saturated(*number))), i64, u64, u32, usize);
stored_as! {
    Text(String), |text| text.as_str().value(),
    ScheduleId, UnattendedRunId,
    rowhouse_contract::ids::OperationId,
    SshKeyId, TriggerId, ImageId,
    PreviewId, rowhouse_contract::ids::ExemptionId,
    ChatId, RoomId, ThreadId,
    CheckpointId, DepotId,
    rowhouse_contract::ids::WorkflowId, rowhouse_contract::ids::WorkflowRunId,
    rowhouse_contract::ids::CommissionId,
    rowhouse_contract::ids::SuiteId, rowhouse_contract::ids::EvaluationId,
    rowhouse_contract::ids::ProposalId,
    rowhouse_contract::ids::ShareId,
    String, AgentId, BoxId, ConnectorId, ConversationId, MemberId, ModelCallId, ModelId, OrgId, ProviderId, TeamId, TokenId, TurnId,
    ApprovalId, AttachmentId, BudgetId, BundleId, ItemId, PolicyId, RuleId, SecretId,
    MembershipId, MemoryId, ParcelId, ProjectId
}
stored_as!(Text(String), |holder| holder.as_str().value(), crate::Holder);
