//! Ids as types. Each is a prefix and 24 hexadecimal digits, so it is safe as a file name and in a URL.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const ID_BYTES: usize = 12;

#[derive(Debug, thiserror::Error)]
#[error("not an id: expected `{prefix}_` and 24 hexadecimal digits")]
pub struct InvalidId {
    prefix: &'static str,
}

impl From<InvalidId> for tonic::Status {
    fn from(error: InvalidId) -> Self {
        Self::invalid_argument(error.to_string())
    }
}

/// Bytes from the kernel's random source.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the kernel's random source works");
    bytes
}

fn check(text: &str, prefix: &'static str) -> Result<(), InvalidId> {
    text.strip_prefix(prefix)
        .and_then(|rest| rest.strip_prefix('_'))
        .filter(|digits| digits.len() == 2 * ID_BYTES)
        .filter(|digits| digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')))
        .map(drop)
        .ok_or(InvalidId { prefix })
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn random() -> Self {
                Self::from_bytes(&random_bytes::<ID_BYTES>())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }

            fn from_bytes(bytes: &[u8]) -> Self {
                Self(format!("{}_{}", $prefix, hex::encode(&bytes[..ID_BYTES])))
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<Self, InvalidId> {
                check(&text, $prefix).map(|()| Self(text))
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

ids! {
    OrgId = "org";
    TeamId = "team";
    MemberId = "mem";
    /// One member's place in one team.
    MembershipId = "seat";
    TokenId = "tok";
    ProviderId = "prov";
    ModelId = "model";
    AgentId = "agent";
    BoxId = "box";
    /// One run of a box or of the broker, from a start to the next stop.
    RunId = "run";
    ConversationId = "conv";
    ProjectId = "proj";
    /// A note or a fact.
    MemoryId = "memo";
    TurnId = "turn";
    TriggerId = "trig";
    ScheduleId = "sched";
    UnattendedRunId = "job";
    /// One call through the model gateway.
    ModelCallId = "call";
    /// A skill, or a folder of shared files.
    BundleId = "lib";
    SecretId = "sec";
    /// A file that is kept with a conversation.
    AttachmentId = "file";
    RuleId = "rule";
    PolicyId = "pol";
    ApprovalId = "ask";
    /// Of an inbox.
    ItemId = "item";
    ConnectorId = "conn";
    BudgetId = "cap";
    /// One message in the outbox.
    ParcelId = "out";
    RoomId = "room";
    ThreadId = "thr";
    /// What is said in a room or a thread.
    ChatId = "chat";
    PreviewId = "view";
    SshKeyId = "key";
    ImageId = "img";
    CheckpointId = "ckpt";
    /// Where the checkpoints of one box are kept.
    DepotId = "depot";
    /// Slow work on a box or an image.
    OperationId = "op";
    /// A link to a conversation or a screen.
    ShareId = "share";
    WorkflowId = "flow";
    WorkflowRunId = "frun";
    /// A stored suite of cases.
    SuiteId = "suite";
    EvaluationId = "eval";
    /// One job of the Builder's.
    CommissionId = "make";
    ProposalId = "prop";
    /// Something that the Guardian lets pass.
    ExemptionId = "pass";
}

impl BoxId {
    /// The id of a member's own box with an agent: a hash of the box key (org, team, agent, holder, purpose).
    pub fn home(org: &OrgId, team: &TeamId, agent: &AgentId, holder: &MembershipId) -> Self {
        Self::from_bytes(&Sha256::digest(format!("{org}/{team}/{agent}/{holder}/home")))
    }

    /// The id of a box that a team holds, or one of its isolated rooms: an agent's `home`, or with no agent the
    /// `workbench`, or `rooms`, which never runs and whose home the others mount.
    pub fn shared(
        org: &OrgId,
        team: &TeamId,
        agent: Option<&AgentId>,
        room: Option<&RoomId>,
        purpose: &str,
    ) -> Self {
        let (agent, holder) = (agent.map_or("", AgentId::as_str), room.map_or(team.as_str(), RoomId::as_str));
        Self::from_bytes(&Sha256::digest(format!("{org}/{team}/{agent}/{holder}/{purpose}")))
    }

    /// The id of the box in which a local connector runs for this one. With it, the key's purpose is
    /// `connector:ID`.
    pub fn of_connector(&self, connector: &ConnectorId) -> Self {
        Self::from_bytes(&Sha256::digest(format!("{self}/connector:{connector}")))
    }

    /// The id of the box that never runs, and whose home holds what root has changed in this one's image.
    pub fn overlay(&self) -> Self {
        Self::from_bytes(&Sha256::digest(format!("{self}/overlay")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_well_formed_ids_parse() {
        let id = BoxId::random();
        assert_eq!(id.as_str().parse::<BoxId>().unwrap(), id);
        let others = ["", "box_", "box_../../../../../../etc/pw", "box_ABCDEFABCDEFABCDEFABCDEF"];
        for text in others.into_iter().chain([OrgId::random().as_str(), &format!("{id}0")]) {
            assert!(text.parse::<BoxId>().is_err(), "{text}");
        }
    }

    /// Homes on disk are named by this hash, so it can never change.
    #[test]
    fn a_box_id_is_a_fixed_function_of_its_key() {
        let zeros = [0; ID_BYTES];
        let (org, team) = (OrgId::from_bytes(&zeros), TeamId::from_bytes(&zeros));
        let home = |holder| BoxId::home(&org, &team, &AgentId::from_bytes(&zeros), &holder);
        assert_eq!(home(MembershipId::from_bytes(&zeros)).as_str(), "box_a485d91a1b535e9b360d2288");
        assert_ne!(home(MembershipId::from_bytes(&zeros)), home(MembershipId::random()));
    }
}
