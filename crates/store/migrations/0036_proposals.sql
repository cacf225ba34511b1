-- When the Optimizer looks at what a member has in a team.
CREATE TABLE reviews (
    member_id TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    team_id   TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    -- NULL if they have turned the weekly one off.
    next_at   BIGINT,
    last_at   BIGINT,
    PRIMARY KEY (member_id, team_id)
);
CREATE INDEX reviews_by_due_time ON reviews (next_at) WHERE next_at IS NOT NULL;

CREATE TABLE proposals (
    id         TEXT NOT NULL PRIMARY KEY,
    member_id  TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    team_id    TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    -- A hash of what it is about, by which a later review knows it.
    about      TEXT NOT NULL,
    state      TEXT NOT NULL CHECK (state IN ('open', 'rejected', 'accepted', 'dismissed', 'undone')),
    -- JSON: its evidence and its change. It quotes the member's content, so it becomes NULL in time.
    finding    TEXT,
    created_at BIGINT NOT NULL,
    -- When it was decided or, until then, last found.
    changed_at BIGINT NOT NULL,
    UNIQUE (member_id, team_id, about)
);

-- The grants that have been used. Where boxes went is kept for too short a time to tell that.
CREATE TABLE used_grants (
    member_id TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    team_id   TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    -- The id of a rule, a secret or a connector; or that of a workflow, and one of its rights.
    name      TEXT NOT NULL,
    PRIMARY KEY (member_id, team_id, name)
);
CREATE INDEX workflow_runs_of_box ON workflow_runs (box_id) WHERE box_id IS NOT NULL;
