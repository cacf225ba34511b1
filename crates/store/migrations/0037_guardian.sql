-- The Guardian: which boxes have taken in untrusted content, and what it lets pass all the same.

-- A box is marked while it has a row here. Those of shared boxes are kept with their tree, as they share its files.
CREATE TABLE mark_sources (
    box_id  TEXT NOT NULL REFERENCES boxes (id) ON DELETE CASCADE,
    kind    TEXT NOT NULL CHECK (kind IN ('agent', 'connector', 'webhook', 'workflow', 'search', 'provider', 'web')),
    name    TEXT NOT NULL,
    read_at BIGINT NOT NULL,
    PRIMARY KEY (box_id, kind, name)
);

-- A broker cuts the connections that were opened under an earlier number.
CREATE TABLE mark_clearings (
    box_id TEXT NOT NULL PRIMARY KEY REFERENCES boxes (id) ON DELETE CASCADE,
    number BIGINT NOT NULL
);

-- The tools that a connector has ever listed without the hint that they only read.
CREATE TABLE writing_tools (
    connector_id TEXT NOT NULL REFERENCES connectors (id) ON DELETE CASCADE,
    -- The connector's. Rows of another count for nothing.
    revision     TEXT NOT NULL,
    tool         TEXT NOT NULL,
    PRIMARY KEY (connector_id, tool)
);

CREATE TABLE exemptions (
    id         TEXT NOT NULL PRIMARY KEY,
    -- It is for all boxes of a member's scope, or for one box.
    scope_id   TEXT REFERENCES scopes (id) ON DELETE CASCADE,
    box_id     TEXT REFERENCES boxes (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL CHECK (kind IN ('connector', 'secret')),
    subject    TEXT NOT NULL,
    -- Empty for any.
    host       TEXT NOT NULL,
    expires_at BIGINT,
    -- The member's name at the time.
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    CHECK ((scope_id IS NULL) <> (box_id IS NULL))
);
CREATE INDEX exemptions_of_scope ON exemptions (scope_id);
CREATE INDEX exemptions_of_box ON exemptions (box_id);

-- The model that reviews each action of a member's that is held.
CREATE TABLE reviewers (
    scope_id TEXT NOT NULL PRIMARY KEY REFERENCES scopes (id) ON DELETE CASCADE,
    model_id TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE
);
