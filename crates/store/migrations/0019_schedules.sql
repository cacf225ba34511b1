CREATE TABLE schedules (
    id            TEXT NOT NULL PRIMARY KEY,
    team_id       TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    member_id     TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id      TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    project_id    TEXT REFERENCES projects (id) ON DELETE CASCADE,
    name          TEXT NOT NULL,
    -- The name as it is compared.
    name_key      TEXT NOT NULL,
    prompt        TEXT NOT NULL,
    -- A cron expression; or else an interval, which counts from `anchor`; or else it runs once, at `anchor`.
    cron          TEXT,
    every_minutes BIGINT,
    anchor        BIGINT NOT NULL,
    time_zone     TEXT NOT NULL,
    -- Names with spaces between them. NULL for wherever the member can be reached.
    channels      TEXT,
    limit_minutes BIGINT NOT NULL,
    -- Its agent made it, and no person has changed it since.
    by_agent      BIGINT NOT NULL,
    paused        BIGINT NOT NULL,
    -- Its runs that have failed in a row.
    failures      BIGINT NOT NULL,
    -- NULL while it is paused, and after its last run.
    next_at       BIGINT,
    created_at    BIGINT NOT NULL,
    UNIQUE (member_id, team_id, name_key)
);
CREATE INDEX schedules_by_due_time ON schedules (next_at) WHERE next_at IS NOT NULL;
CREATE INDEX schedules_of_agent ON schedules (agent_id);
CREATE INDEX schedules_of_project ON schedules (project_id) WHERE project_id IS NOT NULL;

-- Unattended runs: the queue, and the history.
CREATE TABLE runs (
    id              TEXT NOT NULL PRIMARY KEY,
    source          TEXT NOT NULL,
    -- Of a schedule, a trigger or a briefing. Whoever removes that removes its runs.
    source_id       TEXT NOT NULL,
    team_id         TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    member_id       TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id        TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    -- No reference, as whoever removes the project must also stop its runs.
    project_id      TEXT,
    title           TEXT NOT NULL,
    -- Empty unless it is queued, so that it is deleted with its conversation.
    prompt          TEXT NOT NULL,
    channels        TEXT,
    -- In milliseconds.
    time_limit      BIGINT NOT NULL,
    due_at          BIGINT NOT NULL,
    late            BIGINT NOT NULL,
    state           TEXT NOT NULL,
    queued_at       BIGINT NOT NULL,
    -- The edge that has claimed it.
    edge_id         TEXT,
    started_at      BIGINT,
    deadline        BIGINT,
    ended_at        BIGINT,
    conversation_id TEXT REFERENCES conversations (id) ON DELETE SET NULL,
    -- NULL until it has a conversation, 0 until it ends, and then that of its turn's last event.
    last_seq        BIGINT,
    cause           TEXT,
    remedy          TEXT
);
CREATE INDEX runs_of_source ON runs (source_id, due_at, id);
CREATE INDEX queued_runs ON runs (due_at, id) WHERE state = 'queued';
CREATE INDEX running_runs ON runs (member_id, deadline) WHERE state = 'running';
CREATE INDEX runs_of_member ON runs (member_id);
CREATE INDEX runs_of_agent ON runs (agent_id);
CREATE INDEX runs_of_project ON runs (project_id) WHERE project_id IS NOT NULL;
CREATE INDEX runs_of_conversation ON runs (conversation_id) WHERE conversation_id IS NOT NULL;

-- When an edge first started on this database after it came out of a backup, or NULL until then. Its original may
-- have run all that was due before.
CREATE TABLE restores (
    at BIGINT
);
