-- What grants are made of.

-- An org, team, agent or member that something has been set for, with its egress settings.
-- All that has a scope refers to this table, and so goes when its owner does.
CREATE TABLE scopes (
    -- The owner's own id. A member has a scope in each of their teams, with the id of that membership.
    id        TEXT NOT NULL PRIMARY KEY,
    kind      TEXT NOT NULL CHECK (kind IN ('org', 'team', 'agent', 'member')),
    org_id    TEXT NOT NULL REFERENCES orgs (id) ON DELETE CASCADE,
    -- Of a team, and of an agent.
    team_id   TEXT REFERENCES teams (id) ON DELETE CASCADE,
    agent_id  TEXT REFERENCES agents (id) ON DELETE CASCADE,
    member_id TEXT REFERENCES members (id) ON DELETE CASCADE,
    mode      TEXT CHECK (mode IN ('open', 'ask', 'closed')),
    approver  TEXT CHECK (approver IN ('member', 'admin')),
    locked    BIGINT NOT NULL
);
CREATE INDEX scopes_of_team ON scopes (team_id);

-- An agent's choice is part of the agent.
CREATE TABLE default_models (
    scope_id TEXT NOT NULL PRIMARY KEY REFERENCES scopes (id) ON DELETE CASCADE,
    model_id TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE
);

-- Where a member's last turn with an agent could go, so that they are told when that changes.
CREATE TABLE known_providers (
    member_id TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id  TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    -- One on each line.
    urls      TEXT NOT NULL,
    PRIMARY KEY (member_id, agent_id)
);

CREATE TABLE egress_rules (
    id         TEXT NOT NULL PRIMARY KEY,
    scope_id   TEXT NOT NULL REFERENCES scopes (id) ON DELETE CASCADE,
    deny       BIGINT NOT NULL,
    host       TEXT NOT NULL,
    -- With spaces between them. Like `path`, empty for any.
    methods    TEXT NOT NULL,
    path       TEXT NOT NULL,
    expires_at BIGINT,
    uses_left  BIGINT,
    origin     TEXT NOT NULL CHECK (origin IN ('admin_approval', 'own_approval', 'direct')),
    -- The member's name at the time.
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (scope_id, deny, host, methods, path)
);

-- Addresses that are not public, and that the operator lets boxes reach.
CREATE TABLE openings (
    id         TEXT NOT NULL PRIMARY KEY,
    host       TEXT NOT NULL,
    -- NULL for every team, or every agent.
    team_id    TEXT REFERENCES teams (id) ON DELETE CASCADE,
    agent_id   TEXT REFERENCES agents (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL
);

CREATE TABLE secrets (
    id            TEXT NOT NULL PRIMARY KEY,
    scope_id      TEXT NOT NULL REFERENCES scopes (id) ON DELETE CASCADE,
    name          TEXT NOT NULL,
    -- Only the broker can open it, and only with the binding that it was sealed with: the two columns above
    -- and the four below.
    sealed_value  TEXT NOT NULL,
    -- This list and those below have spaces between their items.
    hosts         TEXT NOT NULL,
    header        TEXT,
    query         TEXT,
    plain_http    BIGINT NOT NULL,
    preset        TEXT CHECK (preset IN ('github', 'gitlab')),
    placeholder   TEXT NOT NULL,
    revision      TEXT NOT NULL,
    -- NULL for every agent. Ids are never used again, so one that outlives its owner grants nothing.
    agent_ids     TEXT,
    connector_ids TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    updated_at    BIGINT NOT NULL,
    UNIQUE (scope_id, name)
);

CREATE TABLE git_identities (
    member_id TEXT NOT NULL PRIMARY KEY REFERENCES members (id) ON DELETE CASCADE,
    name      TEXT NOT NULL,
    email     TEXT NOT NULL
);

-- A subject can have two in one scope: an approval for an hour lies over the policy that asked.
CREATE TABLE policies (
    id         TEXT NOT NULL PRIMARY KEY,
    scope_id   TEXT NOT NULL REFERENCES scopes (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL CHECK (kind IN ('tool', 'connector', 'secret', 'gateway')),
    subject    TEXT NOT NULL,
    effect     TEXT NOT NULL CHECK (effect IN ('allow', 'ask', 'deny')),
    locked     BIGINT NOT NULL,
    expires_at BIGINT,
    uses_left  BIGINT,
    origin     TEXT NOT NULL CHECK (origin IN ('admin_approval', 'own_approval', 'direct')),
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (scope_id, kind, subject, origin)
);

CREATE TABLE approvals (
    id          TEXT NOT NULL PRIMARY KEY,
    box_id      TEXT NOT NULL REFERENCES boxes (id) ON DELETE CASCADE,
    -- The name of the local connector whose box that is.
    connector   TEXT,
    -- Asks of one box that have the same are merged.
    fingerprint TEXT NOT NULL,
    -- The first of those asks, as JSON.
    ask         TEXT NOT NULL,
    -- What may be decided and by whom, which follows every change of the settings.
    approver    TEXT NOT NULL CHECK (approver IN ('member', 'admin')),
    can_last    BIGINT NOT NULL,
    can_widen   BIGINT NOT NULL,
    -- JSON: a second model's opinion, if one was asked for.
    review      TEXT,
    -- `unused` is approved for one use that has yet to come.
    state       TEXT NOT NULL CHECK (state IN ('pending', 'unused', 'approved', 'denied', 'expired')),
    created_at  BIGINT NOT NULL,
    -- When it was made or, once it is not pending, decided.
    changed_at  BIGINT NOT NULL
);
CREATE INDEX approvals_of_box ON approvals (box_id, fingerprint);
CREATE INDEX approvals_by_state ON approvals (state, changed_at);
