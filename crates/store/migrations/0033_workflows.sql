CREATE TABLE workflows (
    id           TEXT NOT NULL PRIMARY KEY,
    team_id      TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    member_id    TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id     TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    name         TEXT NOT NULL,
    -- The one that new runs get.
    version      BIGINT NOT NULL,
    activated_at BIGINT NOT NULL,
    -- When its last good run started, or else when it was made.
    previous_at  BIGINT NOT NULL,
    created_at   BIGINT NOT NULL,
    UNIQUE (member_id, team_id, name)
);
CREATE INDEX workflows_of_agent ON workflows (agent_id);

-- A row never changes.
CREATE TABLE workflow_versions (
    workflow_id TEXT NOT NULL REFERENCES workflows (id) ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    text        TEXT NOT NULL,
    origin      TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (workflow_id, number)
);

-- The queue, and the history.
CREATE TABLE workflow_runs (
    id          TEXT NOT NULL PRIMARY KEY,
    workflow_id TEXT NOT NULL REFERENCES workflows (id) ON DELETE CASCADE,
    version     BIGINT NOT NULL,
    team_id     TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    member_id   TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id    TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    source      TEXT NOT NULL,
    -- Of the schedule, trigger or conversation, which the run outlasts.
    source_id   TEXT,
    -- A JSON object.
    inputs      TEXT NOT NULL,
    payload     TEXT,
    channels    TEXT,
    due_at      BIGINT NOT NULL,
    late        BIGINT NOT NULL,
    queued_at   BIGINT NOT NULL,
    state       TEXT NOT NULL,
    -- When a queued one may go on, and when a question counts as refused. NULL in the other states.
    wake_at     BIGINT,
    -- The edge that has it while it is running.
    edge_id     TEXT,
    -- How often an edge has taken it. Only the latest claim may write.
    claims      BIGINT NOT NULL,
    -- No reference: the audit log goes on naming the box after it is discarded.
    box_id      TEXT,
    started_at  BIGINT,
    previous_at BIGINT,
    -- Of the step that is running.
    deadline    BIGINT,
    -- What it waits for, as JSON.
    question    TEXT,
    ended_at    BIGINT,
    result      TEXT,
    cause       TEXT,
    remedy      TEXT
);
CREATE INDEX workflow_runs_in_order ON workflow_runs (workflow_id, due_at, id);
CREATE INDEX workflow_runs_of_source ON workflow_runs (source_id, due_at, id) WHERE source_id IS NOT NULL;
CREATE INDEX workflow_runs_by_wake_time ON workflow_runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX running_workflow_runs ON workflow_runs (member_id) WHERE state = 'running';
CREATE INDEX workflow_runs_of_member ON workflow_runs (member_id, ended_at);
CREATE INDEX workflow_runs_of_agent ON workflow_runs (agent_id);

-- A step has a row from when the run reaches it.
CREATE TABLE workflow_steps (
    run_id          TEXT NOT NULL REFERENCES workflow_runs (id) ON DELETE CASCADE,
    -- Counted from 0.
    place           BIGINT NOT NULL,
    name            TEXT NOT NULL,
    kind            TEXT NOT NULL,
    state           TEXT NOT NULL,
    tries           BIGINT NOT NULL,
    -- Of those tries.
    cut_offs        BIGINT NOT NULL,
    -- What it was given, for a person to read.
    input           TEXT NOT NULL,
    output          TEXT,
    -- The end of a script's standard error.
    log             TEXT NOT NULL,
    cause           TEXT,
    remedy          TEXT,
    conversation_id TEXT REFERENCES conversations (id) ON DELETE SET NULL,
    tokens          BIGINT NOT NULL,
    -- In billionths of a dollar. NULL if a model has no price.
    cost            BIGINT,
    started_at      BIGINT NOT NULL,
    ended_at        BIGINT,
    PRIMARY KEY (run_id, place)
);
CREATE INDEX workflow_steps_of_conversation ON workflow_steps (conversation_id) WHERE conversation_id IS NOT NULL;

-- The run whose question, result or failure an item is.
ALTER TABLE inbox_items ADD COLUMN workflow_run_id TEXT REFERENCES workflow_runs (id) ON DELETE SET NULL;
CREATE INDEX inbox_of_workflow_run ON inbox_items (workflow_run_id) WHERE workflow_run_id IS NOT NULL;

-- A schedule or a trigger with a workflow has no prompt. `inputs` is a JSON object, without the defaults.
ALTER TABLE schedules ADD COLUMN workflow_id TEXT REFERENCES workflows (id) ON DELETE CASCADE;
ALTER TABLE schedules ADD COLUMN inputs TEXT NOT NULL DEFAULT '{}';
-- The `[schedule]` of its workflow's definition made it.
ALTER TABLE schedules ADD COLUMN declared BIGINT NOT NULL DEFAULT 0;
CREATE INDEX schedules_of_workflow ON schedules (workflow_id) WHERE workflow_id IS NOT NULL;
ALTER TABLE triggers ADD COLUMN workflow_id TEXT REFERENCES workflows (id) ON DELETE CASCADE;
ALTER TABLE triggers ADD COLUMN inputs TEXT NOT NULL DEFAULT '{}';
CREATE INDEX triggers_of_workflow ON triggers (workflow_id) WHERE workflow_id IS NOT NULL;
