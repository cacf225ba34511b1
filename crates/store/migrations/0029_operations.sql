-- Slow work that goes on after its request has been answered.
CREATE TABLE operations (
    id          TEXT NOT NULL PRIMARY KEY,
    kind        TEXT NOT NULL,
    subject     TEXT NOT NULL,
    -- Whoever may work in this box sees it. NULL for the operator's.
    box_id      TEXT REFERENCES boxes (id) ON DELETE CASCADE,
    -- A member's name. NULL if Rowhouse began it.
    started_by  TEXT,
    -- Only one that has this runs at a time.
    claim       TEXT,
    edge_id     TEXT NOT NULL,
    state       TEXT NOT NULL CHECK (state IN ('running', 'succeeded', 'failed', 'cancelled', 'interrupted')),
    cancellable BIGINT NOT NULL,
    cancelling  BIGINT NOT NULL,
    step        TEXT NOT NULL,
    -- Of that step.
    done_bytes  BIGINT,
    total_bytes BIGINT,
    -- JSON: what it made, or why it did not. NULL while it runs.
    ending      TEXT,
    started_at  BIGINT NOT NULL,
    ended_at    BIGINT
);
CREATE INDEX operations_of_box ON operations (box_id, started_at);
CREATE INDEX operations_by_end ON operations (ended_at);
CREATE UNIQUE INDEX operation_claims ON operations (claim) WHERE ended_at IS NULL;

CREATE TABLE operation_events (
    operation_id TEXT NOT NULL REFERENCES operations (id) ON DELETE CASCADE,
    seq          BIGINT NOT NULL,
    -- Otherwise it is a line of the log.
    is_step      BIGINT NOT NULL,
    text         TEXT NOT NULL,
    at           BIGINT NOT NULL,
    PRIMARY KEY (operation_id, seq)
);

-- The box in which an image is built, and where it may go. A row outlasts its box, whose last visits are audited late.
CREATE TABLE image_builds (
    -- It has its grant for as long as this is in `spare_image_files`.
    box_id     TEXT NOT NULL PRIMARY KEY,
    org_id     TEXT NOT NULL REFERENCES orgs (id) ON DELETE CASCADE,
    name       TEXT NOT NULL,
    -- Host patterns, with spaces between them.
    hosts      TEXT NOT NULL,
    -- They need not be public.
    is_private BIGINT NOT NULL,
    started_at BIGINT NOT NULL
);
