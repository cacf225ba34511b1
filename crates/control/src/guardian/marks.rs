//! A box's mark: that it has taken in untrusted content, and from where.

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::note_request::Kind;
use rowhouse_contract::proto::{Guard, NoteRequest};
use rowhouse_contract::text::head;
use rowhouse_store::{BoxRow, MarkSourceRow, Reader, SharedBox, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{Caller, MarkedBox};
use crate::boxes::{tree_id, workbench_id};
use crate::time::now;
use crate::words::words;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit};

/// The newest so many are kept of one box.
const SOURCES: usize = 100;

/// With room for the longest host name.
const NAME_BYTES: usize = 256;

words! {
    /// `provider` is a model call in which the provider itself searched or fetched. `agent` is a marked box that
    /// has run a command in this workbench, or given this run its inputs.
    pub enum SourceKind {
        Agent = "agent",
        Connector = "connector",
        Webhook = "webhook",
        Workflow = "workflow",
        Search = "search",
        Provider = "provider",
        Web = "web",
    }
}

/// Where untrusted content came from.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = MarkSource)]
pub struct Source {
    kind: SourceKind,
    /// The host, the connector, the trigger, the workflow, the agent or the gateway's feature. Empty for a search.
    name: String,
}

/// `rooms` stands for all agents' boxes of a team or an isolated room. `scratch` is a box of the workshop's.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MarkKind {
    Home,
    Scratch,
    Rooms,
    Workbench,
}

/// A box that has taken in untrusted content.
#[derive(Serialize, ToSchema)]
pub struct Mark {
    /// The box's.
    id: String,
    /// Whose box it is: a member's name, `(team NAME)` or `(room SLUG)`.
    member: String,
    /// Its name, `(rooms)` or `(workbench)`.
    agent: String,
    kind: MarkKind,
    /// Newest first.
    read: Vec<Source>,
    /// When the newest of them was added.
    read_at: Timestamp,
}

impl Source {
    pub(crate) fn new(kind: SourceKind, name: &str) -> Self {
        Self { kind, name: head(name, NAME_BYTES).to_owned() }
    }

    pub(super) fn of(row: MarkSourceRow) -> Self {
        Self { kind: SourceKind::of(&row.kind), name: row.name }
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = &self.name;
        match self.kind {
            SourceKind::Web => f.write_str(name),
            SourceKind::Agent => write!(f, "what the agent {name} had read"),
            SourceKind::Connector => write!(f, "the connector {name}"),
            SourceKind::Webhook => write!(f, "the webhook {name}"),
            SourceKind::Workflow => write!(f, "the result of the workflow {name}"),
            SourceKind::Search => f.write_str("a web search"),
            SourceKind::Provider => write!(f, "the model provider's {name}"),
        }
    }
}

/// Where what a box reads is recorded. Shared boxes have their files in common, and so their mark.
fn keeper(row: &BoxRow) -> BoxId {
    if row.holder.is_shared() { tree_id(&row.org_id, &row.team_id, &row.holder) } else { row.id.clone() }
}

/// What the box's actions are held for, newest first. People give the commands in a workbench, so it has no mark
/// until an agent has brought one there.
pub(super) async fn sources_of(reader: &mut Reader, row: &BoxRow) -> Result<Vec<MarkSourceRow>> {
    Ok(reader.mark_sources(&if row.is_workbench() { row.id.clone() } else { keeper(row) }).await?)
}

async fn is_marked(reader: &mut Reader, id: &BoxId) -> Result<bool> {
    let Some(row) = reader.find_box(id).await? else { return Ok(false) };
    Ok(!sources_of(reader, &row).await?.is_empty())
}

/// `None` for the box of a local connector: it acts only on calls that were judged in the agent's box.
pub(crate) async fn guard_of(reader: &mut Reader, row: &BoxRow) -> Result<Option<Guard>> {
    if row.connector_id().is_some() {
        return Ok(None);
    }
    // The number first: with a newer one, sources that were cleared meanwhile would pass for recorded.
    let keeper = keeper(row);
    let (clearings, sources) = (reader.mark_clearings(&keeper).await?, reader.mark_sources(&keeper).await?);
    let names = |kind: SourceKind| {
        sources.iter().filter(|source| source.kind == kind.name()).map(|source| source.name.clone()).collect()
    };
    Ok(Some(Guard { clearings, hosts: names(SourceKind::Web), connectors: names(SourceKind::Connector) }))
}

impl Control {
    /// Call it before the box gets the content, and once the box has its row.
    pub(crate) async fn mark_box(&self, id: &BoxId, source: Source) -> Result<()> {
        let mut reader = self.store.read();
        let keeper = keeper(&reader.find_box(id).await?.ok_or(Error::NotFound("box"))?);
        if reader.mark_sources(&keeper).await?.into_iter().any(|known| Source::of(known) == source) {
            return Ok(());
        }
        let row = MarkSourceRow { kind: source.kind.to_string(), name: source.name, read_at: now() };
        let mut writer = self.store.write().await?;
        writer.add_mark_source(&keeper, &row, SOURCES).await?;
        Ok(writer.commit().await?)
    }

    /// For before an agent's shared box has a command run in its workbench.
    pub(crate) async fn carry_mark_to_workbench(&self, from: &BoxRow) -> Result<()> {
        let (org, team, holder) = (&from.org_id, &from.team_id, &from.holder);
        let workbench = SharedBox { org, team, holder, agent: None, purpose: BoxRow::WORKBENCH };
        self.carry_mark(from, &self.register_shared(workbench).await?).await
    }

    /// For before `to` is given something that an agent's box has written. It does nothing if that has no mark.
    pub(crate) async fn carry_mark(&self, from: &BoxRow, to: &BoxId) -> Result<()> {
        let mut writer = self.store.write().await?;
        let mut sources = sources_of(&mut writer, from).await?;
        if !sources.is_empty() {
            sources.push(MarkSourceRow {
                kind: SourceKind::Agent.to_string(),
                name: from.agent.clone(),
                read_at: now(),
            });
        }
        for source in sources {
            writer.add_mark_source(to, &source, SOURCES).await?;
        }
        Ok(writer.commit().await?)
    }

    /// What a broker has seen.
    pub(crate) async fn note(&self, NoteRequest { box_id, kind }: NoteRequest) -> Result<()> {
        let row = self.box_row(&box_id).await?;
        match kind.ok_or_else(|| Error::invalid("kind", "must say what was seen"))? {
            Kind::Host(host) => self.mark_box(&row.id, Source::new(SourceKind::Web, &host)).await,
            Kind::Connector(name) => self.mark_box(&row.id, Source::new(SourceKind::Connector, &name)).await,
            Kind::WritingTools(tools) => self.note_writing_tools(tools).await,
        }
    }

    /// Of the boxes that the caller works in.
    pub async fn marks(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Mark>> {
        let mut reader = self.store.read();
        let mut boxes = reader.marked_boxes(caller.member()).await?;
        boxes.retain(|row| !row.holder.is_shared() || caller.role().may_work());
        let Page { items: boxes, next_cursor } =
            page.slice(boxes, |row| format!("{}.{}.{}", u8::from(row.holder.is_shared()), row.agent, row.id));
        let mut items = Vec::new();
        for row in boxes {
            let sources = reader.mark_sources(&row.id).await?;
            let Some(newest) = sources.first() else { continue };
            items.push(Mark {
                id: row.id.to_string(),
                kind: match row.purpose.as_str() {
                    BoxRow::HOME => MarkKind::Home,
                    BoxRow::TREE => MarkKind::Rooms,
                    BoxRow::WORKBENCH => MarkKind::Workbench,
                    _ => MarkKind::Scratch,
                },
                member: row.member,
                agent: row.agent,
                read_at: Timestamp(newest.read_at),
                read: sources.into_iter().map(Source::of).collect(),
            });
        }
        Ok(Page { items, next_cursor })
    }

    /// The box's open connections are cut, as they would go on bringing what no mark tells of.
    pub async fn clear_mark(&self, which: &MarkedBox) -> Result<()> {
        let (row, mut writer) = (which.row(), self.store.write().await?);
        let subject = format!("{}/{}", row.member, row.agent);
        audit::record(&mut writer, which.actor(), "guardian.clear", &subject, "").await?;
        self.commit_clearing(writer, row).await
    }

    /// For after a box's home was deleted. A shared box keeps its mark, as it keeps its rooms.
    pub(crate) async fn clear_mark_of_reset(&self, row: &BoxRow) -> Result<()> {
        if row.holder.is_shared() || !is_marked(&mut self.store.read(), &row.id).await? {
            return Ok(());
        }
        self.commit_clearing(self.store.write().await?, row).await
    }

    /// What the box has asked for so far was asked under the mark, so none of it is let through by this.
    async fn commit_clearing(&self, mut writer: Writer, row: &BoxRow) -> Result<()> {
        let mut boxes = vec![row.clone()];
        if row.holder.is_shared() {
            writer.clear_mark(&workbench_id(&row.org_id, &row.team_id, &row.holder)).await?;
            boxes = writer.boxes_of_holder(&row.holder).await?;
        }
        writer.clear_mark(&keeper(row)).await?;
        let dropped = self.drop_held_approvals(&mut writer, &boxes).await?;
        writer.commit().await?;
        self.grants_changed().await;
        self.refuse_held(&dropped);
        Ok(())
    }
}
