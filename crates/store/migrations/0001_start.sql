-- Only TEXT and BIGINT, so that SQLite and PostgreSQL take the same schema.
-- Times are milliseconds since 1970, and flags are 0 or 1.

CREATE TABLE orgs (
    id           TEXT NOT NULL PRIMARY KEY,
    name         TEXT NOT NULL UNIQUE,
    -- Empty until an owner sets one.
    display_name TEXT NOT NULL DEFAULT '',
    created_at   BIGINT NOT NULL
);

CREATE TABLE teams (
    id         TEXT NOT NULL PRIMARY KEY,
    org_id     TEXT NOT NULL REFERENCES orgs (id) ON DELETE CASCADE,
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (org_id, name)
);

CREATE TABLE members (
    id            TEXT NOT NULL PRIMARY KEY,
    org_id        TEXT NOT NULL REFERENCES orgs (id) ON DELETE CASCADE,
    name          TEXT NOT NULL,
    password_hash TEXT,
    is_operator   BIGINT NOT NULL,
    is_owner      BIGINT NOT NULL,
    -- Has had a password or a token, so the account may hold private things.
    claimed       BIGINT NOT NULL,
    suspended     BIGINT NOT NULL DEFAULT 0,
    -- Why single sign-on has signed them out, until they sign in again.
    lapse         TEXT,
    -- Of the email address with which a file invited them, by which a later file knows them.
    address_hash  TEXT,
    -- An IANA name.
    time_zone     TEXT,
    created_at    BIGINT NOT NULL,
    UNIQUE (org_id, name)
);

-- Every member has at least one, and an owner has one in each team of their org.
CREATE TABLE memberships (
    -- The member's own scope and boxes in this team go by it, so whoever comes back to a team starts afresh.
    id          TEXT NOT NULL PRIMARY KEY,
    team_id     TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    member_id   TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    -- A copy, so that a page of a team's members is a stretch of one index.
    member_name TEXT NOT NULL,
    role        TEXT NOT NULL CHECK (role IN ('admin', 'member', 'viewer')),
    -- Counts up for each member. Their first team is the one that they act in unless they name another.
    place       BIGINT NOT NULL,
    UNIQUE (member_id, team_id),
    UNIQUE (team_id, member_name)
);

CREATE TABLE invites (
    member_id  TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    hash       TEXT NOT NULL PRIMARY KEY,
    created_by TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL,
    -- Of a set-up link, the edge that made it.
    edge_id    TEXT
);
CREATE INDEX invites_of_member ON invites (member_id);

CREATE TABLE audit (
    org_id   TEXT NOT NULL REFERENCES orgs (id) ON DELETE CASCADE,
    seq      BIGINT NOT NULL,
    at       BIGINT NOT NULL,
    actor    TEXT NOT NULL,
    action   TEXT NOT NULL,
    subject  TEXT NOT NULL,
    detail   TEXT NOT NULL,
    -- The `mac` of the row before.
    previous TEXT NOT NULL,
    -- Of all the other columns, under a key of the broker's.
    mac      TEXT NOT NULL,
    PRIMARY KEY (org_id, seq)
);

CREATE TABLE providers (
    id             TEXT NOT NULL PRIMARY KEY,
    org_id         TEXT NOT NULL REFERENCES orgs (id) ON DELETE CASCADE,
    scope          TEXT NOT NULL CHECK (scope IN ('org', 'team', 'member')),
    -- The id of its org, team or membership. Its team or member is named below, so that it goes when they do.
    scope_id       TEXT NOT NULL,
    team_id        TEXT REFERENCES teams (id) ON DELETE CASCADE,
    member_id      TEXT REFERENCES members (id) ON DELETE CASCADE,
    name           TEXT NOT NULL,
    api            TEXT NOT NULL,
    url            TEXT NOT NULL,
    -- The operator chose the URL. This is sealed with the key too.
    may_be_private BIGINT NOT NULL,
    -- Only the broker can open it.
    sealed_key     TEXT NOT NULL,
    has_key        BIGINT NOT NULL,
    -- The sealed key cannot tell this, as it also changes with the master key.
    key_set_at     BIGINT NOT NULL DEFAULT 0,
    -- The most calls that it gets at once.
    concurrency    BIGINT,
    created_at     BIGINT NOT NULL,
    UNIQUE (scope_id, name)
);

CREATE TABLE models (
    id               TEXT NOT NULL PRIMARY KEY,
    org_id           TEXT NOT NULL REFERENCES orgs (id) ON DELETE CASCADE,
    provider_id      TEXT NOT NULL REFERENCES providers (id) ON DELETE CASCADE,
    name             TEXT NOT NULL,
    -- Counts up within the org, in the order of adding.
    ordinal          BIGINT NOT NULL,
    -- In millionths of a US dollar for a million tokens. Both are set, or neither.
    input_price      BIGINT,
    output_price     BIGINT,
    context_tokens   BIGINT,
    tool_less        BIGINT NOT NULL DEFAULT 0,
    takes_pictures   BIGINT NOT NULL DEFAULT 1,
    reasoning_effort TEXT,
    -- Ids with spaces between them. One that outlives its model is skipped.
    fallbacks        TEXT NOT NULL DEFAULT '',
    UNIQUE (provider_id, name)
);

-- What an org leaves to its teams and members. Without a row, nothing.
CREATE TABLE model_rules (
    org_id           TEXT NOT NULL PRIMARY KEY REFERENCES orgs (id) ON DELETE CASCADE,
    team_providers   BIGINT NOT NULL,
    member_providers BIGINT NOT NULL,
    member_choice    BIGINT NOT NULL
);

CREATE TABLE agents (
    id                TEXT NOT NULL PRIMARY KEY,
    team_id           TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    name              TEXT NOT NULL,
    description       TEXT NOT NULL,
    persona           TEXT NOT NULL,
    model_id          TEXT REFERENCES models (id),
    -- Names with spaces between them.
    tools             TEXT NOT NULL,
    step_limit        BIGINT NOT NULL,
    max_output_tokens BIGINT,
    memory_mib        BIGINT NOT NULL,
    cpu_millis        BIGINT NOT NULL,
    max_processes     BIGINT NOT NULL,
    idle_seconds      BIGINT,
    idle_mode         TEXT NOT NULL CHECK (idle_mode IN ('hibernate', 'stop')),
    hibernate_seconds BIGINT NOT NULL,
    harness           TEXT NOT NULL,
    -- A JSON list of words.
    harness_command   TEXT NOT NULL,
    harness_changed_at BIGINT,
    -- The name of an image. NULL for the default.
    image             TEXT,
    root              BIGINT NOT NULL,
    image_changed_at  BIGINT,
    created_at        BIGINT NOT NULL,
    updated_at        BIGINT NOT NULL,
    UNIQUE (team_id, name)
);

-- The key that each box's id was made from.
CREATE TABLE boxes (
    id       TEXT NOT NULL PRIMARY KEY,
    org_id   TEXT NOT NULL REFERENCES orgs (id),
    team_id  TEXT NOT NULL REFERENCES teams (id),
    -- NULL for a workbench and for a tree.
    agent_id TEXT REFERENCES agents (id),
    -- The id of a member, of the team, or of an isolated room.
    holder   TEXT NOT NULL,
    -- A copy of the holder's name, so that a page of a team's boxes is a stretch of one index.
    member   TEXT NOT NULL,
    purpose  TEXT NOT NULL,
    -- It has started since it was last reset, so storage must have its home.
    has_home BIGINT NOT NULL DEFAULT 0,
    -- Of a scratch box its own id, and of a local connector's that of the scratch box which it serves.
    scratch_id TEXT
);
CREATE UNIQUE INDEX box_keys ON boxes (team_id, agent_id, holder, purpose, COALESCE(scratch_id, ''));
CREATE INDEX boxes_of_scratch ON boxes (scratch_id) WHERE scratch_id IS NOT NULL;

-- What root has changed outside a box's home. Each is the home of a box that never runs and has no row of its own.
CREATE TABLE overlays (
    id      TEXT NOT NULL PRIMARY KEY,
    box_id  TEXT NOT NULL UNIQUE REFERENCES boxes (id) ON DELETE CASCADE,
    -- The digest of the image that it lies on.
    content TEXT NOT NULL
);

-- Boxes whose homes the orchestrator has yet to delete.
CREATE TABLE discarded_boxes (
    id           TEXT NOT NULL PRIMARY KEY,
    discarded_at BIGINT NOT NULL
);

CREATE TABLE conversations (
    id           TEXT NOT NULL PRIMARY KEY,
    team_id      TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    -- NULL for an agent's context in a chat, which so is in no query of a member's own.
    member_id    TEXT REFERENCES members (id) ON DELETE CASCADE,
    -- That chat, and the id of the team or isolated room in whose box the agent works.
    chat_id      TEXT,
    shared_holder TEXT,
    -- Who asked for its last turn.
    asked_by     TEXT REFERENCES members (id) ON DELETE SET NULL,
    agent_id     TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    -- No reference, as `projects` is made later. Deleting a project clears it.
    project_id   TEXT,
    -- The scratch box in which its turns run, if not in the holder's own. No reference, as it outlives that box.
    scratch_id   TEXT,
    title        TEXT NOT NULL,
    -- The title is the start of a message, and a model is yet to be asked for a better one.
    wants_title  BIGINT NOT NULL DEFAULT 1,
    pinned       BIGINT NOT NULL DEFAULT 0,
    archived     BIGINT NOT NULL DEFAULT 0,
    -- The events before `branched_at` are copies of another conversation's.
    branched_from TEXT REFERENCES conversations (id) ON DELETE SET NULL,
    branched_at  BIGINT,
    last_seq     BIGINT NOT NULL,
    open_turn    TEXT,
    -- The edge that runs the open turn, and whether it has been asked to cancel it.
    turn_edge    TEXT,
    cancelling   BIGINT NOT NULL DEFAULT 0,
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL,
    -- What a client added to the agent's persona.
    instructions TEXT NOT NULL,
    CHECK ((member_id IS NULL) = (shared_holder IS NOT NULL) AND (chat_id IS NULL) = (shared_holder IS NULL))
);
CREATE UNIQUE INDEX conversations_of_chat ON conversations (chat_id, agent_id) WHERE chat_id IS NOT NULL;
CREATE INDEX conversations_of_asker ON conversations (asked_by) WHERE asked_by IS NOT NULL;
CREATE INDEX open_shared_turns ON conversations (shared_holder) WHERE open_turn IS NOT NULL;
CREATE INDEX conversations_by_activity ON conversations (member_id, team_id, archived, pinned, updated_at, id);
CREATE INDEX branches ON conversations (branched_from) WHERE branched_from IS NOT NULL;
CREATE INDEX conversations_of_agent ON conversations (agent_id, member_id, updated_at);
CREATE INDEX conversations_of_scratch ON conversations (scratch_id) WHERE scratch_id IS NOT NULL;
CREATE INDEX open_turns ON conversations (member_id) WHERE open_turn IS NOT NULL;

CREATE TABLE events (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    seq             BIGINT NOT NULL,
    turn_id         TEXT NOT NULL,
    at              BIGINT NOT NULL,
    kind            TEXT NOT NULL,
    -- Of the body, in bytes, so that a read can be budgeted before it is made.
    size            BIGINT NOT NULL,
    -- JSON, which escapes the NUL that PostgreSQL's TEXT cannot hold.
    body            TEXT NOT NULL,
    PRIMARY KEY (conversation_id, seq)
);

CREATE TABLE model_calls (
    id            TEXT NOT NULL PRIMARY KEY,
    team_id       TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    -- No reference: what a member used still counts after they are removed.
    holder        TEXT NOT NULL,
    at            BIGINT NOT NULL,
    model         TEXT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    -- In billionths of a US dollar. NULL if the model had no price.
    cost          BIGINT,
    estimated     BIGINT NOT NULL
);
CREATE INDEX model_calls_by_time ON model_calls (team_id, at);
