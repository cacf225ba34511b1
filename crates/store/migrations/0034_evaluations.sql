-- Suites of cases that a member keeps. Each is for an agent, or for a skill or a workflow with that agent.
CREATE TABLE suites (
    id          TEXT NOT NULL PRIMARY KEY,
    team_id     TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    member_id   TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id    TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    -- A name, since a skill with other files is another row.
    skill       TEXT,
    workflow_id TEXT REFERENCES workflows (id) ON DELETE CASCADE,
    name        TEXT NOT NULL,
    -- TOML.
    body        TEXT NOT NULL,
    cases       BIGINT NOT NULL,
    updated_at  BIGINT NOT NULL,
    UNIQUE (member_id, team_id, name)
);
CREATE INDEX suites_of_agent ON suites (agent_id);
CREATE INDEX suites_of_workflow ON suites (workflow_id) WHERE workflow_id IS NOT NULL;

-- One running of a suite, which need not be a stored one.
CREATE TABLE evaluations (
    id           TEXT NOT NULL PRIMARY KEY,
    team_id      TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    member_id    TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id     TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    -- These three as they were at the time.
    name         TEXT NOT NULL,
    skill        TEXT,
    workflow     TEXT,
    -- A JSON array, with one for each variant.
    labels       TEXT NOT NULL,
    -- The results that it has when it is complete.
    total        BIGINT NOT NULL,
    -- Until then, this says whether it still runs.
    operation_id TEXT REFERENCES operations (id) ON DELETE SET NULL,
    created_at   BIGINT NOT NULL
);
CREATE INDEX evaluations_in_order ON evaluations (member_id, team_id, created_at, id);
CREATE INDEX evaluations_of_agent ON evaluations (agent_id);
CREATE INDEX evaluations_of_operation ON evaluations (operation_id) WHERE operation_id IS NOT NULL;

CREATE TABLE evaluation_results (
    evaluation_id TEXT NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    -- Both counted from 0.
    place         BIGINT NOT NULL,
    variant       BIGINT NOT NULL,
    passed        BIGINT NOT NULL,
    -- JSON.
    body          TEXT NOT NULL,
    PRIMARY KEY (evaluation_id, place)
);
