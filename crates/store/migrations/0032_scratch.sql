-- Boxes with a purpose and a grant of their own: for a workflow's run, for a case, and for the Builder.

CREATE TABLE scratches (
    box_id        TEXT NOT NULL PRIMARY KEY REFERENCES boxes (id) ON DELETE CASCADE,
    -- The id of the run or the commission that it is for. A case's box has the edge that uses it instead.
    owner         TEXT UNIQUE,
    edge_id       TEXT,
    -- JSON: its purpose, its rights, and what it has in the place of the agent's definition.
    confinement   TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    -- The sums of its model calls that have ended, also those to a member's own provider.
    calls         BIGINT NOT NULL DEFAULT 0,
    input_tokens  BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    -- NULL once a call had no price.
    cost          BIGINT DEFAULT 0,
    CHECK ((owner IS NULL) = (edge_id IS NOT NULL))
);

-- Its model calls that are running, each with the most that it can use.
CREATE TABLE scratch_calls (
    id            TEXT NOT NULL PRIMARY KEY,
    box_id        TEXT NOT NULL REFERENCES scratches (box_id) ON DELETE CASCADE,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    input_price   BIGINT,
    output_price  BIGINT
);
CREATE INDEX scratch_calls_of_box ON scratch_calls (box_id);

-- A skill that is on trial in it, and in nobody's library.
CREATE TABLE scratch_skills (
    box_id TEXT NOT NULL PRIMARY KEY REFERENCES scratches (box_id) ON DELETE CASCADE,
    -- In hexadecimal.
    zip    TEXT NOT NULL
);

-- Whose a discarded one was, and those of its connectors, for a day. The broker tells of a box's traffic afterwards.
CREATE TABLE past_scratch_boxes (
    id            TEXT NOT NULL PRIMARY KEY,
    membership_id TEXT NOT NULL REFERENCES memberships (id) ON DELETE CASCADE,
    agent         TEXT NOT NULL,
    purpose       TEXT NOT NULL,
    connector     TEXT,
    scratch_id    TEXT NOT NULL,
    discarded_at  BIGINT NOT NULL
);
CREATE INDEX past_scratch_boxes_of_membership ON past_scratch_boxes (membership_id);
