-- With whom an org's members may share. An org without a row has the defaults.
CREATE TABLE share_rules (
    org_id        TEXT NOT NULL PRIMARY KEY REFERENCES orgs (id) ON DELETE CASCADE,
    conversations TEXT NOT NULL,
    screens       TEXT NOT NULL,
    max_days      BIGINT NOT NULL
);

-- Links by which others read a member's conversation, or watch the screen of their box.
CREATE TABLE shares (
    id              TEXT NOT NULL PRIMARY KEY,
    membership_id   TEXT NOT NULL REFERENCES memberships (id) ON DELETE CASCADE,
    agent_id        TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    -- NULL for the screen.
    conversation_id TEXT REFERENCES conversations (id) ON DELETE CASCADE,
    -- The last event that it shows. NULL if it shows what comes later too.
    through_seq     BIGINT,
    with_work       BIGINT NOT NULL,
    -- A column of its own, so that a share whose last named person has left is for nobody.
    for_anyone      BIGINT NOT NULL,
    -- Of the secret in its link.
    hash            TEXT NOT NULL UNIQUE,
    created_at      BIGINT NOT NULL,
    expires_at      BIGINT NOT NULL,
    -- When a stranger's visit was last audited.
    opened_at       BIGINT
);
CREATE INDEX shares_of_membership ON shares (membership_id);
CREATE INDEX shares_of_agent ON shares (agent_id);
CREATE INDEX shares_of_conversation ON shares (conversation_id) WHERE conversation_id IS NOT NULL;

CREATE TABLE share_people (
    share_id  TEXT NOT NULL REFERENCES shares (id) ON DELETE CASCADE,
    member_id TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    -- When their visit was last audited.
    opened_at BIGINT,
    PRIMARY KEY (share_id, member_id)
);
CREATE INDEX share_people_by_member ON share_people (member_id);
