//! How Rust values become parameters and rows become structs, over the two column types in use.

use rowhouse_contract::ids::{
    AgentId, ApprovalId, AttachmentId, BoxId, BudgetId, BundleId, ConnectorId, ConversationId, ImageId,
    ItemId, MemberId, MembershipId, MemoryId, ModelCallId, ModelId, OrgId, ParcelId, PolicyId, PreviewId,
    ProjectId, ProviderId, RuleId, ScheduleId, SecretId, SshKeyId, TeamId, TokenId, TriggerId, TurnId,
    UnattendedRunId,
};
use rowhouse_contract::ids::{ChatId, CheckpointId, DepotId, RoomId, ThreadId};
use rusqlite::types::Value as Cell;
use sqlx::any::AnyRow;
use sqlx::query::Query;
use sqlx::{Database, Encode, Row as _, Type};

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

pub(crate) enum Row<'a> {
    Sqlite { names: &'a [String], cells: &'a [Cell] },
    Postgres(&'a AnyRow),
}

impl Row<'_> {
    fn is_null(&self, name: &str) -> sqlx::Result<bool> {
        match self {
            Self::Sqlite { names, cells } => Ok(matches!(cell(names, cells, name)?, Cell::Null)),
            Self::Postgres(row) => Ok(sqlx::ValueRef::is_null(&row.try_get_raw(name)?)),
        }
    }

    fn number(&self, name: &str) -> sqlx::Result<i64> {
        match self {
            Self::Sqlite { names, cells } => match cell(names, cells, name)? {
                Cell::Integer(number) => Ok(*number),
                _ => Err(undecodable(name, "it holds no whole number")),
            },
            Self::Postgres(row) => row.try_get(name),
        }
    }

    fn text(&self, name: &str) -> sqlx::Result<String> {
        match self {
            Self::Sqlite { names, cells } => match cell(names, cells, name)? {
                Cell::Text(text) => Ok(text.clone()),
                _ => Err(undecodable(name, "it holds no text")),
            },
            Self::Postgres(row) => row.try_get(name),
        }
    }
}

/// Of two columns with that name it takes the last, as sqlx does on PostgreSQL.
fn cell<'a>(names: &[String], cells: &'a [Cell], name: &str) -> sqlx::Result<&'a Cell> {
    let place = names.iter().rposition(|it| it == name);
    place.and_then(|place| cells.get(place)).ok_or_else(|| sqlx::Error::ColumnNotFound(name.to_owned()))
}

fn undecodable(name: &str, why: impl Into<sqlx::error::BoxDynError>) -> sqlx::Error {
    sqlx::Error::ColumnDecode { index: name.into(), source: why.into() }
}

pub(crate) trait Column: Sized {
    const NULL: Value;

    fn read(row: &Row, name: &str) -> sqlx::Result<Self>;
}

pub(crate) trait Record: Sized {
    fn read(row: &Row) -> sqlx::Result<Self>;
}

/// Defines a struct whose fields are read from the columns of the same names.
macro_rules! record {
    ($(#[$doc:meta])* $vis:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone)]
        $vis struct $name { $($(#[$field_doc])* $vis $field: $type,)* }

        impl $crate::values::Record for $name {
            fn read(row: &$crate::values::Row) -> sqlx::Result<Self> {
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

    fn read(row: &Row, name: &str) -> sqlx::Result<Self> {
        if row.is_null(name)? { Ok(None) } else { T::read(row, name).map(Some) }
    }
}

impl Param for bool {
    fn value(&self) -> Value {
        i64::from(*self).value()
    }
}

impl Column for bool {
    const NULL: Value = Value::Number(None);

    fn read(row: &Row, name: &str) -> sqlx::Result<Self> {
        Ok(i64::read(row, name)? != 0)
    }
}

fn saturated(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

macro_rules! stored_as {
    ($variant:ident($read:ident), |$this:ident| $value:expr, $($type:ty),*) => {$(
        impl Param for $type {
            fn value(&self) -> Value {
                let $this = self;
                $value
            }
        }

        impl Column for $type {
            const NULL: Value = Value::$variant(None);

            fn read(row: &Row, name: &str) -> sqlx::Result<Self> {
                Self::try_from(row.$read(name)?).map_err(|error| undecodable(name, error))
            }
        }
    )*};
}

stored_as!(Number(number), |number| Value::Number(Some(saturated(*number))), i64, u64, u32, usize);
stored_as! {
    Text(text), |text| text.as_str().value(),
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
stored_as!(Text(text), |holder| holder.as_str().value(), crate::Holder);
