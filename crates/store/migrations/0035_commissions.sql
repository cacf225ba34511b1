-- What members have asked the Builder for.
CREATE TABLE commissions (
    id              TEXT NOT NULL PRIMARY KEY,
    team_id         TEXT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    member_id       TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    agent_id        TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    request         TEXT NOT NULL,
    -- The agent asked for it, so the request is in the agent's words.
    by_agent        BIGINT NOT NULL,
    -- The conversation that the Builder took over from.
    origin_id       TEXT REFERENCES conversations (id) ON DELETE SET NULL,
    -- The conversation with the Builder.
    conversation_id TEXT REFERENCES conversations (id) ON DELETE SET NULL,
    state           TEXT NOT NULL,
    -- A message that the Builder is yet to be sent.
    owed            TEXT,
    -- The last event of its conversation that has been acted on.
    heard_seq       BIGINT NOT NULL,
    -- A suite. It cannot change while there is a draft.
    cases           TEXT,
    -- How often the Builder has tried to change it all the same.
    rewrites        BIGINT NOT NULL,
    -- Why it is stuck.
    cause           TEXT,
    created_at      BIGINT NOT NULL,
    changed_at      BIGINT NOT NULL
);
CREATE INDEX commissions_of_member ON commissions (member_id, team_id);
CREATE INDEX commissions_of_agent ON commissions (agent_id);
CREATE INDEX commissions_of_origin ON commissions (origin_id);
CREATE INDEX commissions_of_conversation ON commissions (conversation_id);
CREATE INDEX commissions_at_work ON commissions (changed_at) WHERE state IN ('working', 'testing');

-- What the Builder has handed in since the cases were last open. Only `report` ever changes.
CREATE TABLE commission_drafts (
    commission_id TEXT NOT NULL REFERENCES commissions (id) ON DELETE CASCADE,
    number        BIGINT NOT NULL,
    kind          TEXT NOT NULL,
    name          TEXT NOT NULL,
    text          TEXT NOT NULL,
    summary       TEXT NOT NULL,
    -- Of its kind, its text and the cases.
    digest        TEXT NOT NULL,
    -- The Evaluator's, as JSON.
    report        TEXT,
    PRIMARY KEY (commission_id, number)
);
