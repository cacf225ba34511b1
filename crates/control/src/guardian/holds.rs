//! Whether an ask needs approval because of what its box has read.

use rowhouse_contract::ids::BoxId;
use rowhouse_store::{BoxRow, MarkSourceRow, Reader};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::exemptions::covers;
use super::marks::{Source, sources_of};
use crate::Result;
use crate::approvals::Ask;
use crate::grants::Standing;
use crate::time::now;

/// The sources that a card names.
const NAMED_SOURCES: usize = 8;

/// Why the Guardian holds a request: what its box had read when it asked.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = GuardianHold)]
pub struct Hold {
    /// Newest first.
    read: Vec<Source>,
    /// How many older sources are left out.
    more: usize,
}

impl Hold {
    /// `None` if the box has no mark.
    pub(crate) async fn of_box(reader: &mut Reader, id: &BoxId) -> Result<Option<Self>> {
        let Some(row) = reader.find_box(id).await? else { return Ok(None) };
        let sources = sources_of(reader, &row).await?;
        Ok((!sources.is_empty()).then(|| Self::naming(sources)))
    }

    fn naming(sources: Vec<MarkSourceRow>) -> Self {
        let more = sources.len().saturating_sub(NAMED_SOURCES);
        Self { read: sources.into_iter().take(NAMED_SOURCES).map(Source::of).collect(), more }
    }
}

impl std::fmt::Display for Hold {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.read.iter().map(Source::to_string).collect::<Vec<_>>().join(", "))?;
        if self.more > 0 { write!(f, " and {} more", self.more) } else { Ok(()) }
    }
}

/// `None` if the Guardian has nothing against it. What was held once stays so, though the mark be cleared meanwhile.
pub(crate) async fn hold(
    reader: &mut Reader,
    asker: &BoxRow,
    standing: &Standing,
    ask: &Ask,
) -> Result<Option<Hold>> {
    if !ask.sends {
        return Ok(None);
    }
    let sources = sources_of(reader, asker).await?;
    if sources.is_empty() && ask.held.is_none() {
        return Ok(None);
    }
    let scope = standing.member.as_ref().map(|member| member.membership_id.as_str());
    let exemptions = reader.exemptions_of(scope, Some(&asker.id), now()).await?;
    let passes = |subject: &String| {
        exemptions.iter().any(|exemption| covers(exemption, ask, subject))
            || is_among_sends(standing, ask, subject)
    };
    if ask.subjects().all(passes) {
        return Ok(None);
    }
    Ok(ask.held.clone().or(Some(Hold::naming(sources))))
}

/// Whether the box's own grant, which its member has approved, names this very request.
fn is_among_sends(standing: &Standing, ask: &Ask, secret: &str) -> bool {
    let (Some(rights), Some(method), Some(target), Some(path)) =
        (standing.rights(), &ask.method, ask.target(), &ask.path)
    else {
        return false;
    };
    rights.has_send(method, &target, path, secret)
}
