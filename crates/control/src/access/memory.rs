//! Who may read and write which memory.
//!
//! Writing takes a [`Space`], and the only way to a shared one starts from a [`Caller`]. A box has an
//! [`Agency`] instead, so nothing that steers an agent can make it share.

use rowhouse_contract::ids::{AgentId, MemberId, ProjectId};
use rowhouse_store::{MemberRow, MemoryRow, ProjectRow, Reader, Sight};

use super::{Agency, Caller, OwnBox, Role};
use crate::memory::MemoryScope;
use crate::{Control, Error, Result};

/// The memory of one member, project or team, which a member may write to.
#[derive(Clone)]
pub(crate) struct Space {
    id: String,
    scope: MemoryScope,
    writer: MemberRow,
    project: Option<ProjectRow>,
}

impl Space {
    fn new(writer: &MemberRow, scope: MemoryScope, project: Option<ProjectRow>) -> Self {
        let id = match (&project, scope) {
            (Some(project), _) => project.id.to_string(),
            (None, MemoryScope::Team) => writer.team_id.to_string(),
            // One for each team, as another team's admins choose what their agents do with what they can read.
            (None, _) => format!("{}/{}", writer.team_id, writer.id),
        };
        Self { id, scope, writer: writer.clone(), project }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn scope(&self) -> MemoryScope {
        self.scope
    }

    pub(crate) fn writer(&self) -> &MemberRow {
        &self.writer
    }

    /// `None` if it is shared.
    pub(crate) fn holder(&self) -> Option<&MemberId> {
        (self.scope != MemoryScope::Team).then_some(&self.writer.id)
    }

    pub(crate) fn project(&self) -> Option<&ProjectId> {
        self.project.as_ref().map(|project| &project.id)
    }

    /// The agent whose removal takes this memory along.
    pub(crate) fn agent(&self) -> Option<&AgentId> {
        self.project.as_ref().map(|project| &project.agent_id)
    }

    pub(crate) fn sight(&self) -> Sight<'_> {
        Sight { team: &self.writer.team_id, member: &self.writer.id, spaces: Some([&self.id; 3]) }
    }
}

/// The memory that someone may read: all that a member may, or a part of that.
pub struct Reach {
    member: MemberRow,
    /// The narrowest first. `None` stands for all.
    spaces: Option<[String; 3]>,
}

impl Reach {
    /// What an agent recalls: its project's, its holder's and the team's.
    fn at_work(member: &MemberRow, project: Option<&ProjectId>) -> Self {
        let [own, team] = [MemoryScope::Member, MemoryScope::Team].map(|it| Space::new(member, it, None).id);
        let narrowest = project.map_or_else(|| own.clone(), ProjectId::to_string);
        Self { member: member.clone(), spaces: Some([narrowest, own, team]) }
    }

    pub(crate) fn sight(&self) -> Sight<'_> {
        let spaces = self.spaces.as_ref().map(|spaces| spaces.each_ref().map(String::as_str));
        Sight { team: &self.member.team_id, member: &self.member.id, spaces }
    }

    /// The ids of its spaces, each once, the narrowest first.
    pub(crate) async fn spaces(&self, reader: &mut Reader) -> Result<Vec<String>> {
        let (mut spaces, rest) = match &self.spaces {
            Some(spaces) => (Vec::new(), Some(spaces.clone())),
            None => {
                let projects = reader.projects(&self.member.team_id, &self.member.id).await?;
                let ids = projects.iter().map(|project| project.id.to_string()).collect();
                (ids, Self::at_work(&self.member, None).spaces)
            }
        };
        spaces.extend(rest.into_iter().flatten());
        spaces.dedup();
        Ok(spaces)
    }

    /// What is shared is changed by whoever shared it, or by an admin.
    pub(crate) fn may_change(&self, row: &MemoryRow) -> bool {
        row.author_id.as_ref() == Some(&self.member.id)
            || (row.member_id.is_none() && Role::of(&self.member) >= Role::Admin)
    }

    pub(crate) fn may_move(&self, row: &MemoryRow) -> bool {
        row.author_id.as_ref() == Some(&self.member.id) && Role::of(&self.member).may_work()
    }
}

/// A note or fact that the caller may read, as it was when access was checked.
pub struct SeenMemory {
    reach: Reach,
    row: MemoryRow,
}

impl SeenMemory {
    /// All that the caller may read.
    pub(crate) fn reach(&self) -> &Reach {
        &self.reach
    }

    pub(crate) fn row(&self) -> &MemoryRow {
        &self.row
    }

    /// The space that `row` is in, if the caller may change it there. A viewer may still delete their own.
    pub(crate) async fn space_to_change(&self, reader: &mut Reader, row: &MemoryRow) -> Result<Space> {
        if !self.reach.may_change(row) {
            return Err(Error::NeedsRole("an admin, or whoever shared it,"));
        }
        let me = &self.reach.member;
        let project = match &row.project_id {
            Some(id) => reader.project(&me.team_id, &me.id, id.as_str()).await?,
            None => None,
        };
        Ok(Space::new(me, MemoryScope::of(&row.scope), project))
    }
}

impl Control {
    /// With neither a scope nor a project, all that the caller may read.
    pub async fn reach(
        &self,
        caller: &Caller,
        scope: Option<MemoryScope>,
        project: Option<&str>,
    ) -> Result<Reach> {
        let spaces = match (scope, project) {
            (None, None) => None,
            _ => {
                let Space { id, .. } = self.named_space(caller, scope, project).await?;
                Some([id.clone(), id.clone(), id])
            }
        };
        Ok(Reach { member: caller.member().clone(), spaces })
    }

    /// No role opens another member's own memory.
    pub async fn seen_memory(&self, caller: &Caller, id: &str) -> Result<SeenMemory> {
        let reach = self.reach(caller, None, None).await?;
        let row =
            self.store.read().memory(reach.sight(), id).await?.ok_or(Error::NotFound("note or fact"))?;
        Ok(SeenMemory { reach, row })
    }

    /// With neither a scope nor a project, the caller's own.
    pub(crate) async fn space(
        &self,
        caller: &Caller,
        scope: Option<MemoryScope>,
        project: Option<&str>,
    ) -> Result<Space> {
        let space = self.named_space(caller, scope, project).await?;
        caller.role().require_work().map(|()| space)
    }

    async fn named_space(
        &self,
        caller: &Caller,
        scope: Option<MemoryScope>,
        project: Option<&str>,
    ) -> Result<Space> {
        match (scope, project) {
            (None | Some(MemoryScope::Project), Some(project)) => {
                let project = self.own_project(caller, project).await?.row().clone();
                Ok(Space::new(caller.member(), MemoryScope::Project, Some(project)))
            }
            (Some(MemoryScope::Project), None) => {
                Err(Error::invalid("project", "must be given with the scope `project`"))
            }
            (_, Some(_)) => Err(Error::invalid("project", "goes only with the scope `project`")),
            (scope, None) => Ok(Space::new(caller.member(), scope.unwrap_or(MemoryScope::Member), None)),
        }
    }
}

impl Agency {
    pub(crate) fn reach(&self) -> Reach {
        Reach::at_work(self.holder(), self.project_id())
    }

    pub(crate) fn own_space(&self) -> Space {
        Space::new(self.holder(), MemoryScope::Member, None)
    }

    /// `None` outside a project.
    pub(crate) async fn project_space(&self, reader: &mut Reader) -> Result<Option<Space>> {
        let (Some(id), holder) = (self.project_id(), self.holder()) else { return Ok(None) };
        let project = reader.project(&holder.team_id, &holder.id, id.as_str()).await?;
        Ok(project.map(|project| Space::new(holder, MemoryScope::Project, Some(project))))
    }

    fn project_id(&self) -> Option<&ProjectId> {
        self.conversation()?.project_id.as_ref()
    }
}

impl OwnBox {
    pub(crate) fn own_space(&self) -> Space {
        Space::new(self.caller().member(), MemoryScope::Member, None)
    }
}
